//! Writes what was read. Cursors commit with their events, so a crash neither repeats nor loses one.

use std::{collections::HashMap, mem, ops::Range};

use anyhow::Result;
use itertools::Itertools;
use sqlx::SqliteConnection;
use stillroom::time::Time;

use super::{
    append::{self, Append, OnReread},
    reader::Reading,
};
use crate::{
    config::Privacy,
    logs::{
        Starter, Turn, feedstock_id,
        formats::layout_of,
        source::{self, believable},
    },
    origin::origins,
    privacy::{Blocklist, Provenance, UnsavedStates, exclusions},
    search,
    store::{
        Store,
        history::{
            archive, copies,
            filing::{self, Filing, TurnHead},
            identities::{self, Origin},
            logs::{self, Log, LogId},
            turns::{Key, Role},
        },
        nanos,
        privacy::scrub,
    },
};

/// Whether other logs must now be read again.
#[must_use]
pub struct Reopened(pub bool);

/// While the archive is on, a turn stays when its log no longer has it.
pub async fn readings(
    store: &Store,
    readings: &mut [Reading],
    privacy: &Privacy,
    unsaved: &mut UnsavedStates,
    archive_is_on: bool,
) -> Result<Reopened> {
    keep_first_ids(store, readings).await?;
    let folders = all_turns(readings).filter_map(|turn| turn.place.cwd.as_deref()).unique();
    let folders = folders.collect_vec();
    let origins = origins(store, folders.clone()).await?;
    if !privacy.exclude_repositories.is_empty() {
        let edited = readings.iter().flat_map(|it| &it.prepared).flat_map(|it| it.edited_folders());
        exclusions::check(store, privacy, &edited.unique().collect_vec()).await?;
    }
    let blocklist = Blocklist::for_new_turns(store, privacy, &folders).await?;

    let mut db = store.write().await?;
    let (mut appends, mut filings, mut withdrawn) = (Vec::new(), Vec::new(), Vec::new());
    for Reading { log, changes, prepared, resumed, .. } in &mut *readings {
        let count = changes.turns.len();
        let admitted = changes.turns.iter().zip(mem::take(prepared));
        let admitted = admitted
            .filter(|(turn, _)| !blocklist.blocks(&provenance(turn, log, &origins)))
            .collect_vec();
        let blocked = admitted.len() < count;
        unsaved.withhold(&log.head.path, log.head.cursor.offset, &mut log.parser, blocked);

        let settled_at = nanos(source::idle_at(log.head.cursor.stamp));
        let filing = Filing {
            log: logs::save(&mut db, log).await?,
            pass: log.pass,
            settled_at,
            kept: false,
        };
        if *resumed {
            if let Some(position) = changes.withdrawn_from {
                withdrawn.extend(filing::at_positions(&mut db, filing, position..u32::MAX).await?);
            }
            filing::postpone_settling(&mut db, filing).await?;
        }
        appends.extend(admitted.into_iter().map(|(turn, prepared)| Append {
            head: head(turn, log, &origins),
            filing: Filing { settled_at: if turn.finished { 0 } else { settled_at }, ..filing },
            prepared: prepared.without_blocked_text(&turn.session.id, &blocklist),
        }));
        filings.push(filing);
    }
    let (withdrawn, withdrawn_ids): (Vec<_>, Vec<_>) = withdrawn.into_iter().unzip();
    if !withdrawn.is_empty() {
        archive::remove(store, &withdrawn_ids.iter().map(String::as_str).collect_vec()).await?;
        erase(&mut db, &withdrawn).await?;
    }
    let on_reread = if archive_is_on { OnReread::KeepLonger } else { OnReread::Replace };
    append::write(&mut db, appends, on_reread).await?;

    let mut reopened = false;
    for (reading, filing) in readings.iter().zip(filings) {
        reopened |= revise(&mut db, reading, filing, archive_is_on).await?.0;
    }
    let sessions = readings.iter().filter_map(|reading| reading.log.session.as_deref());
    filing::apply_reverts(&mut db, &sessions.collect_vec()).await?;
    db.commit().await?;
    Ok(Reopened(reopened))
}

/// Deals with a log that is no longer in the sources.
pub async fn deletion(store: &Store, path: &str, archive_is_on: bool) -> Result<Reopened> {
    let mut db = store.write().await?;
    let Some(log) = logs::find(&mut db, path).await? else { return Ok(Reopened(false)) };
    let reopened = retire_passes_before(&mut db, log, i64::MAX, archive_is_on).await?;
    logs::remove(&mut db, log).await?;
    db.commit().await?;
    Ok(reopened)
}

/// Erases all that these turns have from a log.
pub async fn erase(db: &mut SqliteConnection, turns: &[Key]) -> Result<()> {
    if !turns.is_empty() {
        filing::erase(db, turns).await?;
        copies::after_erasing(db).await?;
        search::turns::reindex(db, turns).await?;
    }
    Ok(())
}

/// Applies what the new lines say of earlier turns.
async fn revise(
    db: &mut SqliteConnection,
    Reading { log, changes, parent, .. }: &Reading,
    filing: Filing,
    archive_is_on: bool,
) -> Result<Reopened> {
    if let Some(position) = changes.copied_before {
        let copies = keys_at(db, filing, 0..position).await?;
        copies::mark(db, &copies, parent.as_deref()).await?;
    }
    for positions in &changes.rewound {
        let rewound = keys_at(db, filing, positions.clone()).await?;
        filing::rewind(db, &rewound).await?;
    }
    let is_read_to_its_end = log.head.caught_up && log.head.error.is_none();
    if is_read_to_its_end && log.revision > 0 {
        if layout_of(log.head.agent).rewinds_by_deleting && log.head.cursor.stamp.size > 0 {
            let undone = filing::older_than(db, filing.log, log.pass).await?;
            filing::rewind(db, &undone).await?;
        }
        return retire_passes_before(db, filing.log, log.pass, archive_is_on).await;
    }
    Ok(Reopened(false))
}

async fn keys_at(
    db: &mut SqliteConnection,
    filing: Filing,
    positions: Range<u32>,
) -> sqlx::Result<Vec<Key>> {
    let turns = filing::at_positions(db, filing, positions).await?;
    Ok(turns.into_iter().map(|(key, _)| key).collect())
}

/// Keeps or erases the turns that a log had in earlier passes, and has no more.
async fn retire_passes_before(
    db: &mut SqliteConnection,
    log: LogId,
    pass: i64,
    archive_is_on: bool,
) -> Result<Reopened> {
    let lost = filing::older_than(db, log, pass).await?;
    if lost.is_empty() {
        return Ok(Reopened(false));
    }
    if archive_is_on {
        filing::keep(db, &lost).await?;
    } else {
        erase(db, &lost).await?;
        scrub::request(db).await?;
    }
    // A turn is filed under one log, but a copy of that log may still have it.
    Ok(Reopened(logs::reopen_copies_of(db, log).await?))
}

fn provenance<'a>(
    turn: &'a Turn,
    log: &Log,
    origins: &'a HashMap<String, Origin>,
) -> Provenance<'a> {
    let provenance = Provenance::of_turn(turn, Time::from_timestamp_nanos(log.born_at), origins);
    Provenance { at: believable(provenance.at, log.head.cursor.stamp.modified()), ..provenance }
}

fn head(turn: &Turn, log: &Log, origins: &HashMap<String, Origin>) -> TurnHead {
    let Provenance { at, root, remote, .. } = provenance(turn, log, origins);
    let Turn { session, place, .. } = turn;
    TurnHead {
        id: feedstock_id(log.head.agent, &session.id, &turn.id),
        agent: log.head.agent,
        session: session.id.clone(),
        turn_id: turn.id.clone(),
        at: nanos(at),
        changed_at: nanos(
            turn.changed_at.map_or(at, |time| believable(time, log.head.cursor.stamp.modified())),
        ),
        position: turn.position,
        ordinal: turn.ordinal,
        gist: turn.gist,
        version: log.head.version,
        role: match turn.started_by {
            _ if session.subagent => Role::Delegated,
            Starter::Person => Role::Own,
            _ => Role::Automatic,
        },
        started_by: turn.started_by,
        headless: session.headless,
        copied: turn.copied,
        rewound: turn.rewound,
        cut_short: turn.cut_short,
        tokens: turn.tokens,
        session_cwd: session.cwd.clone(),
        parent_session: session.parent.clone(),
        cwd: place.cwd.clone(),
        repo: remote.map(str::to_owned),
        repo_root: root.map(str::to_owned),
        branch: place.branch.clone(),
    }
}

fn all_turns(readings: &[Reading]) -> impl Iterator<Item = &Turn> {
    readings.iter().flat_map(|reading| &reading.changes.turns)
}

/// A rewritten log gives new ids to turns that had none of their own, and the vault cites the old.
async fn keep_first_ids(store: &Store, readings: &mut [Reading]) -> sqlx::Result<()> {
    let first_ids = identities::first_turn_ids(store, &all_turns(readings).collect_vec()).await?;
    for turn in readings.iter_mut().flat_map(|reading| &mut reading.changes.turns) {
        if let Some(id) = first_ids.get(&(turn.session.id.clone(), turn.signature.clone())) {
            turn.id.clone_from(id);
        }
    }
    Ok(())
}
