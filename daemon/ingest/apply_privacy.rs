//! Brings what is already stored in line with a new `forget`, or with edited `[privacy]` keys.
//!
//! Every step is safe to run twice, and the last one records that all are done.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::{
    append::{self, Append, OnReread, Prepared},
    archive::TURNS_AT_ONCE,
    commit,
};
use crate::{
    config::Privacy,
    logs::{Event, source::is_there},
    privacy::{Blocklist, exclusions},
    redact::redact,
    search::words::Indexer,
    store::{
        Store,
        history::{
            archive,
            events::{self, Part},
            filing::{self, TurnHead},
            turns::{self, Key},
        },
        knowledge::{injections, withheld},
        privacy::{
            exclusions::add_session_folders,
            forgotten::{self, AppliedPrivacy, TurnMetadata},
            lookup::Lookup,
        },
    },
};

pub async fn apply_privacy(store: &Store, privacy: &Privacy) -> Result<()> {
    exclusions::check_all(store, privacy).await?;
    let settings = exclusions::digest(store, privacy).await?;
    let due = AppliedPrivacy { settings, forgotten: forgotten::count(store).await? };
    let done = forgotten::applied(store).await?;
    if due == done {
        return Ok(());
    }
    // Rules are only ever added, so a lower count means that some were lost.
    if due.forgotten < done.forgotten {
        forgotten::mark_loss(store).await?;
    }
    // These are read first, so that each is also in the blocklist.
    let new_rules = forgotten::unapplied(store).await?;
    let forgotten = Blocklist::forgotten(store).await?;
    let blocklist = Blocklist::load(store, privacy).await?;
    let has_new_settings = due.settings != done.settings;
    let lookup = Blocklist::parse(&new_rules)?.lookup().filter(|_| !has_new_settings);
    let lookup = lookup.as_ref();

    apply_to_archive(store, [&forgotten, &blocklist], lookup, has_new_settings).await?;
    redact_index(store, &blocklist, lookup, has_new_settings).await?;

    let blocked = forgotten::indexed(store, lookup, |turn| blocklist.blocks(&turn.into())).await?;
    let keys: Vec<_> = blocked.iter().filter_map(|turn| turn.key).collect();
    if privacy.excludes_anything() {
        let moved_on = blocked.iter().filter(|turn| turn.session_cwd != turn.cwd);
        let folders = moved_on.filter_map(|turn| Some((&turn.session, turn.session_cwd.as_ref()?)));
        add_session_folders(store, &folders.unique().collect_vec()).await?;
    }
    let mut sessions = blocklist.blocked_recipients(store).await?;
    sessions.extend(blocked.iter().map(|turn| turn.session.clone()));
    let notes: Vec<_> = blocked.into_iter().filter_map(|turn| turn.note).collect();

    let mut db = store.write().await?;
    forgotten::drop_states(&mut db, lookup).await?;
    commit::erase(&mut db, &keys).await?;
    injections::forget(&mut db, &sessions).await?;
    for note in &notes {
        turns::remove_feedstock(&mut db, note).await?;
        withheld::mark(&mut db, note).await?;
    }
    forgotten::record_applied(&mut db, &due, &new_rules, has_new_settings).await?;
    Ok(db.commit().await?)
}

async fn apply_to_archive(
    store: &Store,
    [forgotten, blocklist]: [&Blocklist; 2],
    lookup: Option<&Lookup>,
    has_new_settings: bool,
) -> Result<()> {
    // An exclusion that takes a turn out of the index must find its last copy here.
    if archive::was_on(store).await? == Some(true) {
        super::archive::copy(store).await?;
    }
    let mut last = String::new();
    loop {
        let turns = archive::heads_after(store, lookup, &last, TURNS_AT_ONCE).await?;
        let Some(turn) = turns.last() else { return Ok(()) };
        last.clone_from(&turn.head.id);
        let (blocked, mut turns): (Vec<_>, Vec<_>) = turns.into_iter().partition(|turn| {
            // An exclusion may be a mistake, and can be lifted, so unlike `forget` it never deletes
            // the only copy of a turn.
            let outline = TurnMetadata::from(&turn.head);
            forgotten.blocks(&(&outline).into())
                || blocklist.blocks(&(&outline).into())
                    && !turn.gone
                    && is_there(Path::new(&turn.log))
        });
        archive::remove(store, &blocked.iter().map(|turn| &*turn.head.id).collect_vec()).await?;
        if has_new_settings {
            archive::fill_in_parts(store, &mut turns).await?;
            turns.retain_mut(|turn| {
                // A damaged turn is never served, and may yet be salvaged by hand.
                let Ok(mut events) = events::unpack(&turn.parts, 0) else { return false };
                // A turn that is excluded as a whole is kept as it is.
                let is_served = !blocklist.blocks(&(&TurnMetadata::from(&turn.head)).into());
                let changed = redact_again(&mut turn.head, &mut events)
                    | (is_served && blocklist.blank_events(&turn.head.session, &mut events));
                if changed {
                    turn.parts = vec![Part::pack(0, &events)];
                }
                changed
            });
            archive::put(store, &turns).await?;
        }
    }
}

/// With no new settings, only sessions that have lost a turn can change.
async fn redact_index(
    store: &Store,
    blocklist: &Blocklist,
    lookup: Option<&Lookup>,
    has_new_settings: bool,
) -> Result<()> {
    let (mut last, mut indexer) = (Key::default(), Indexer::default());
    loop {
        let mut db = store.write().await?;
        let mut turns = filing::heads_after(&mut db, lookup, last, TURNS_AT_ONCE).await?;
        let Some(turn) = turns.last() else { return Ok(()) };
        last = turn.key;
        turns.retain(|turn| has_new_settings || blocklist.has_a_turn_of(&turn.head.session));
        let keys = turns.iter().map(|turn| turn.key).collect_vec();
        let mut all_events = events::load(&mut db, &keys).await?;
        let (mut changed, mut appends) = (Vec::new(), Vec::new());
        for filing::HeadRow { key, mut head, filing } in turns {
            let mut events = all_events.remove(&key).unwrap_or_default();
            if redact_again(&mut head, &mut events)
                | blocklist.blank_events(&head.session, &mut events)
            {
                changed.push(key);
                appends.push(Append {
                    head,
                    filing,
                    prepared: Prepared::new(0, events, &mut indexer),
                });
            }
        }
        filing::unplace(&mut db, &changed).await?;
        append::write(&mut db, appends, OnReread::Replace).await?;
        db.commit().await?;
    }
}

/// Says whether a pattern that was added since has found anything.
fn redact_again(head: &mut TurnHead, events: &mut [Event]) -> bool {
    let mut changed = events.iter_mut().map(Event::redact_again).filter(|&it| it).count() > 0;
    let places = [&mut head.branch, &mut head.cwd, &mut head.session_cwd, &mut head.repo];
    for place in places.into_iter().flatten() {
        let redacted = redact(place).into_owned();
        changed |= redacted != *place;
        *place = redacted;
    }
    changed
}
