//! Writes what was read. Cursors commit with their turns, so a crash neither repeats nor loses one.

use std::collections::{HashMap, HashSet};

use itertools::{Either, Itertools};
use sqlx::SqliteConnection;
use stillroom::{agents::Agent, time::Time};

use super::reader::Reading;
use crate::{
    logs::{Turn, source},
    origin::origins,
    privacy::{Blocklist, Provenance, UnsavedStates},
    search::{self, turns::Words},
    store::{
        Store,
        history::{
            dialogue::{self, Entry, Twin, Written},
            identities::{self, Origin},
            logs::{self, Log, LogId},
            turns::{Key, Role},
            yields,
        },
        nanos,
        privacy::scrub,
    },
};

/// Whether other logs must now be read again.
#[must_use]
pub struct Reopened(pub bool);

pub async fn readings(
    store: &Store,
    readings: &mut [Reading],
    blocklist: &Blocklist,
    unsaved: &mut UnsavedStates,
) -> sqlx::Result<Reopened> {
    keep_first_ids(store, readings).await?;
    let folders: Vec<_> =
        all_turns(readings).filter_map(|turn| turn.place.cwd.as_deref()).unique().collect();
    let origins = origins(store, folders).await?;
    for Reading { log, turns, .. } in &mut *readings {
        let count = turns.len();
        turns.retain(|(turn, _)| !blocklist.blocks(&trace(turn, log, &origins)));
        let barred = turns.len() < count;
        unsaved.withhold(&log.head.path, log.head.cursor.offset, &mut log.parser, barred);
    }

    let mut db = store.write().await?;
    let (mut reopened, mut written) = (false, Vec::new());
    let repeated = repeated_ids(&mut db, readings, &origins).await?;
    for reading in &*readings {
        reopened |= write(&mut db, reading, &origins, &repeated, &mut written).await?.0;
    }
    // All at once, since FTS5 writes out a segment whenever another statement comes in between.
    let (drawn, undrawn): (Vec<_>, Vec<_>) = written.into_iter().partition_map(|(it, words)| {
        if it.has_feedstock { Either::Left(it.key) } else { Either::Right((it.key, words)) }
    });
    search::turns::index(&mut db, undrawn).await?;
    search::turns::reindex(&mut db, &drawn).await?;
    db.commit().await?;
    Ok(Reopened(reopened))
}

/// Forgets the dialogue of a log that was deleted.
pub async fn deletion(store: &Store, path: &str) -> sqlx::Result<Reopened> {
    let mut db = store.write().await?;
    let Some(log) = logs::find(&mut db, path).await? else { return Ok(Reopened(false)) };
    let reopened = forget_passes_before(&mut db, log, i64::MAX).await?;
    logs::delete(&mut db, log).await?;
    scrub::request(&mut db).await?;
    db.commit().await?;
    Ok(reopened)
}

fn trace<'a>(turn: &'a Turn, log: &Log, origins: &'a HashMap<String, Origin>) -> Provenance<'a> {
    Provenance::of_turn(turn, Time::from_timestamp_nanos(log.born_at), origins)
}

fn all_turns(readings: &[Reading]) -> impl Iterator<Item = &Turn> {
    readings.iter().flat_map(|reading| &reading.turns).map(|(turn, _)| turn)
}

/// A rewritten log gives new ids to turns that had none of their own, and the vault cites the old.
async fn keep_first_ids(store: &Store, readings: &mut [Reading]) -> sqlx::Result<()> {
    let first_ids = identities::first_turn_ids(store, &all_turns(readings).collect_vec()).await?;
    for (turn, _) in readings.iter_mut().flat_map(|reading| &mut reading.turns) {
        if let Some(id) = first_ids.get(&(turn.session.id.clone(), turn.signature.clone())) {
            turn.id.clone_from(id);
        }
    }
    Ok(())
}

/// The ids of the few turns that may have a twin. This spares the others a query each.
async fn repeated_ids(
    db: &mut SqliteConnection,
    readings: &[Reading],
    origins: &HashMap<String, Origin>,
) -> sqlx::Result<HashSet<String>> {
    let mut turns = Vec::new();
    for Reading { log, turns: read, .. } in readings {
        for (turn, _) in read {
            turns.push((nanos(trace(turn, log, origins).at), turn.id.as_str()));
        }
    }
    let in_the_index = dialogue::known_ids(db, &turns).await?;
    let in_this_step = turns.into_iter().duplicates().map(|(_, id)| id.to_owned());
    Ok(in_this_step.chain(in_the_index).collect())
}

async fn write<'a>(
    db: &mut SqliteConnection,
    reading: &'a Reading,
    origins: &HashMap<String, Origin>,
    repeated: &HashSet<String>,
    written: &mut Vec<(Written, &'a Words)>,
) -> sqlx::Result<Reopened> {
    let Reading { log, turns, withdrawn_from, resumed, yielded } = reading;
    let id = logs::save(db, log).await?;
    let idle_at = nanos(source::idle_at(log.head.cursor.stamp));
    if *resumed {
        if let Some(position) = *withdrawn_from {
            let withdrawn = dialogue::from_position(db, id, log.pass, position).await?;
            forget(db, &withdrawn).await?;
        }
        dialogue::postpone_settling(db, id, idle_at).await?;
    }

    for (turn, words) in turns {
        let Provenance { at, root, remote, .. } = trace(turn, log, origins);
        let at = nanos(at);
        let (role, copied_from) = role(db, log, turn, at, repeated).await?;
        let entry = Entry {
            turn,
            agent: log.head.agent,
            log: id,
            pass: log.pass,
            role,
            parent_session: turn.session.parent.as_deref().or(copied_from.as_deref()),
            at,
            settled_at: if turn.finished { 0 } else { idle_at },
            repo: remote,
            repo_root: root,
        };
        written.extend(dialogue::put(db, &entry).await?.map(|it| (it, words)));
    }

    if *yielded {
        yields::record(db, id).await?;
    }

    let reread_to_the_end = log.pass > 0 && log.head.caught_up && log.head.error.is_none();
    if reread_to_the_end {
        forget_passes_before(db, id, log.pass).await
    } else {
        Ok(Reopened(false))
    }
}

/// Claude Code can copy a turn into a fork unmarked. Then the pair is settled here, the same way
/// whichever arrives first. For a copy, also returns the session it was copied from.
async fn role(
    db: &mut SqliteConnection,
    log: &Log,
    turn: &Turn,
    at: i64,
    repeated: &HashSet<String>,
) -> sqlx::Result<(Role, Option<String>)> {
    if turn.session.subagent {
        return Ok((Role::Delegated, None));
    }
    if log.head.agent == Agent::Claude
        && repeated.contains(&turn.id)
        && let Some(twin) = dialogue::twin(db, turn, at).await?
    {
        if is_original(&twin, log, turn) {
            return Ok((Role::Copy, Some(twin.session)));
        }
        dialogue::mark_as_copy(db, twin.key, &turn.session.id).await?;
    }
    Ok((Role::Own, None))
}

/// A known parent is the original. Failing that, the older log is.
fn is_original(twin: &Twin, log: &Log, turn: &Turn) -> bool {
    let session = &turn.session;
    let twin_is_child = twin.parent_session.as_ref() == Some(&session.id);
    let turn_is_child = session.parent.as_ref() == Some(&twin.session);
    (twin_is_child, twin.began_at, twin.born_at, &twin.session)
        < (turn_is_child, log.began_at, log.born_at, &session.id)
}

async fn forget_passes_before(
    db: &mut SqliteConnection,
    log: LogId,
    pass: i64,
) -> sqlx::Result<Reopened> {
    let stale = dialogue::older_than(db, log, pass).await?;
    forget(db, &stale).await?;
    // A turn is filed under one log, but a copy of that log may still have it.
    Ok(Reopened(!stale.is_empty() && logs::reopen_copies_of(db, log).await?))
}

pub async fn forget(db: &mut SqliteConnection, turns: &[Key]) -> sqlx::Result<()> {
    dialogue::forget(db, turns).await?;
    search::turns::reindex(db, turns).await
}
