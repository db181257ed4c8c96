//! Brings what is already stored in line with a new `forget`, or with edited `[privacy]` keys.
//!
//! Every step is safe to run twice, and the last one records that all are done.

use std::path::Path;

use anyhow::Result;

use super::commit;
use crate::{
    config::Privacy,
    privacy::Blocklist,
    redact::redact,
    store::{
        Store,
        history::{
            archive::{self, ArchivedTurn},
            turns,
        },
        knowledge::{injections, vault},
        privacy::forgotten::{self, Compliance},
    },
};

pub async fn comply(store: &Store, privacy: &Privacy) -> Result<()> {
    let due = Compliance { settings: privacy.digest(), forgotten: forgotten::count(store).await? };
    let done = forgotten::compliance(store).await?;
    if due == done {
        return Ok(());
    }
    if due.forgotten < done.forgotten {
        forgotten::mark_loss(store)?;
    }
    let forgotten = Blocklist::forgotten(store).await?;
    let blocklist = forgotten.clone().and_excluded(privacy);
    let has_new_settings = due.settings != done.settings;

    for source in archive::sources(store).await? {
        // An exclusion may be a slip, and can be lifted, so it destroys no last copy.
        let has_log = Path::new(&source.path).exists();
        let blocklist = if has_log { &blocklist } else { &forgotten };
        let mut turns = archive::turns(store, &source.path).await?;
        let count = turns.len();
        turns.retain(|turn| !blocklist.blocks(&(&turn.outline).into()));
        let redacted = turns.iter_mut().map(redact_again).filter(|&changed| changed).count();
        if has_new_settings && !has_log {
            // It is restored in its new form.
            let _ = commit::deletion(store, &source.path).await?;
        }
        if redacted > 0 || turns.len() < count {
            archive::put(store, &[(source, turns)]).await?;
        }
    }

    let mut barred = forgotten::indexed(store, |turn| blocklist.blocks(&turn.into())).await?;
    let keys: Vec<_> = barred.iter().filter_map(|turn| turn.key).collect();
    let mut sessions = blocklist.blocked_recipients(store).await?;
    sessions.extend(barred.iter().map(|turn| turn.session.clone()));
    // An excluded turn stays listed by its feedstock, which is the user's to delete.
    barred.retain(|turn| forgotten.blocks(&turn.into()));
    let notes: Vec<_> = barred.into_iter().filter_map(|turn| turn.note).collect();

    let mut db = store.write().await?;
    commit::forget(&mut db, &keys).await?;
    injections::forget(&mut db, &sessions).await?;
    for note in &notes {
        turns::remove_feedstock(&mut db, note).await?;
        vault::remove_note(&mut db, note).await?;
    }
    forgotten::record_compliance(&mut db, &due, has_new_settings).await?;
    Ok(db.commit().await?)
}

/// Says whether a pattern that was added since has found anything.
fn redact_again(turn: &mut ArchivedTurn) -> bool {
    let ArchivedTurn { outline, branch, prompt, answer, inputs, files, commands, .. } = turn;
    let optional = [answer, branch, &mut outline.cwd, &mut outline.session_cwd, &mut outline.repo];
    let texts = [inputs, files, commands].into_iter().flatten().chain([prompt]);
    let mut changed = false;
    for text in texts.chain(optional.into_iter().flatten()) {
        let redacted = redact(text).into_owned();
        changed |= redacted != *text;
        *text = redacted;
    }
    changed
}
