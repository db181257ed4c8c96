//! `index.archive`: keeps a copy of each turn in the durable database, so that it outlives both its
//! log and the index.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;
use sqlx::SqliteConnection;
use stillroom::text::counted;

use super::{
    append::{self, Append, OnReread, Prepared},
    commit,
};
use crate::{
    config::Config,
    fault::Warning,
    fs::stamp::Stamp,
    logs::source::LogFile,
    privacy::Blocklist,
    search::words::Indexer,
    store::{
        Store,
        history::{
            archive::{self, ArchivedTurn},
            events,
            filing::{self, Filing},
            logs::{self, ARCHIVED_PASS, Log, LogId},
        },
        privacy::{forgotten::TurnMetadata, scrub},
    },
};

/// Bounds the memory of one transaction.
pub const TURNS_AT_ONCE: u32 = 500;

/// Brings the index and the archive in line with the setting, if either is new.
pub async fn follow_setting(store: &Store, config: &Config) -> Result<()> {
    if archive::was_on(store).await? == Some(config.archive) {
        return Ok(());
    }
    if config.archive {
        restore(store, &Blocklist::load(store, &config.privacy).await?).await?;
    } else {
        wind_down(store).await?;
    }
    let mut db = store.write().await?;
    archive::record_setting(&mut db, config.archive).await?;
    Ok(db.commit().await?)
}

/// Copies what has changed since it was last copied.
pub async fn copy(store: &Store) -> sqlx::Result<()> {
    while archive::copy_some(store, TURNS_AT_ONCE).await? {}
    Ok(())
}

/// What to tell someone who has turned the archive off.
pub async fn leftovers(store: &Store) -> sqlx::Result<Option<Warning>> {
    let turns = archive::count_gone(store).await?;
    let reason = format!(
        "the archive still holds {} from deleted logs. Set index.archive = true to search there, \
         or erase it with `stillroom forget --before DATE`.",
        counted(turns, "turn")
    );
    Ok((turns > 0).then(|| Warning::new("", reason)))
}

/// Turns the archive off. Copies of turns that a log still has are dropped, so that they do not
/// outlive it. Turns whose log is already gone stay in the archive, but leave the index.
async fn wind_down(store: &Store) -> Result<()> {
    let kept = archive::kept_in_index(&mut *store.reader().acquire().await?).await?;
    if !kept.is_empty() {
        copy(store).await?;
    }
    let mut db = store.write().await?;
    commit::erase(&mut db, &kept).await?;
    archive::copy_all_again(&mut db).await?;
    db.commit().await?;
    if archive::drop_all_but_gone(store).await? {
        let mut db = store.write().await?;
        scrub::request(&mut db).await?;
        db.commit().await?;
    }
    Ok(())
}

/// Puts back what the index lacks, as after a rebuild. A log that still has a turn takes it over.
async fn restore(store: &Store, blocklist: &Blocklist) -> Result<()> {
    let (mut last, mut indexer) = (String::new(), Indexer::default());
    loop {
        let mut turns = archive::heads_after(store, None, &last, TURNS_AT_ONCE).await?;
        let Some(turn) = turns.last() else { return Ok(()) };
        last.clone_from(&turn.head.id);

        let ids = turns.iter().map(|turn| turn.head.id.as_str()).collect_vec();
        let present = filing::filed(&mut *store.reader().acquire().await?, &ids).await?;
        let present: HashSet<_> = present.into_iter().map(|turn| turn.id).collect();
        turns.retain(|turn| {
            !present.contains(&turn.head.id)
                && !blocklist.blocks(&(&TurnMetadata::from(&turn.head)).into())
        });
        archive::fill_in_parts(store, &mut turns).await?;

        let mut db = store.write().await?;
        let (mut appends, mut logs) = (Vec::new(), HashMap::new());
        for turn in turns {
            let Ok(events) = events::unpack(&turn.parts, 0) else {
                tracing::warn!("the archived events of {} are damaged", turn.head.id);
                continue;
            };
            let log = match logs.get(&turn.log) {
                Some(&log) => log,
                None => log_of(&mut db, &turn).await?,
            };
            logs.insert(turn.log, log);
            let filing = Filing { log, pass: ARCHIVED_PASS, settled_at: 0, kept: turn.gone };
            let prepared = Prepared::new(0, events, &mut indexer);
            appends.push(Append { head: turn.head, filing, prepared });
        }
        let keys = append::write(&mut db, appends, OnReread::KeepLonger).await?;
        archive::mark_copied(&mut db, &keys).await?;
        db.commit().await?;
    }
}

/// A new row counts as unread, so that the log is read whole if it is there.
async fn log_of(db: &mut SqliteConnection, turn: &ArchivedTurn) -> sqlx::Result<LogId> {
    if let Some(log) = logs::find(db, &turn.log).await? {
        return Ok(log);
    }
    let stamp = Stamp { modified_ns: turn.head.changed_at, ..Stamp::default() };
    let file = LogFile { path: turn.log.clone().into(), agent: turn.head.agent, stamp };
    let mut log =
        Log { pass: ARCHIVED_PASS, began_at: turn.began_at, ..Log::unread(&file, turn.born_at) };
    (log.head.version, log.session) = (0, Some(turn.head.session.clone()));
    logs::save(db, &log).await
}
