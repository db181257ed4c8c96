//! The ledger's part in exclusions and `forget`. A blocked turn gives no new row, and its earlier
//! rows are not served. `forget` also takes them out of their files.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use chrono::TimeDelta;
use itertools::Itertools;
use stillroom::time::{self, Time};
use tokio::task::spawn_blocking;

use super::{
    AppendLock, Ledger, LedgerPaths, Listing, Row, day_files, derive::Candidate,
    project::Projected, row::padded,
};
use crate::{
    origin::origins,
    privacy::{Blocklist, Provenance},
    store::{
        history::identities::Origin,
        ledger::{cursors, rows},
        privacy::lookup::Lookup,
    },
};

/// A row's time is local, in a zone that it does not name.
const MAX_UTC_OFFSET: TimeDelta = TimeDelta::hours(15);

/// A row, and where it stands.
pub struct LocatedRow {
    pub path: PathBuf,
    pub line: u64,
    pub row: Row,
}

impl Ledger {
    /// The rows that a blocklist blocks, in every ledger that we know and in sync tools' copies.
    ///
    /// It first waits for any pass over the logs, so that no such row is added afterwards.
    pub async fn rows_blocked_by(&self, blocklist: &Blocklist) -> Result<Vec<LocatedRow>> {
        let _deriving = self.deriving.lock().await;
        let roots = cursors::roots(&self.store).await?.into_iter().map(PathBuf::from);
        let mut blocked = Vec::new();
        for root in [self.live_place().root].into_iter().chain(roots).unique() {
            let place = self.place(Some(root), None);
            let data = place.data();
            for name in self.files_to_read(place, blocklist).await?.into_iter().sorted() {
                let path = data.join(name);
                let file = path.clone();
                let rows = spawn_blocking(move || day_files::read(&file)).await??;
                let origins = origins(&self.store, workspaces(rows.iter().map(|it| &it.1))).await?;
                let rows = rows.into_iter().filter(|(_, row)| is_blocked(row, blocklist, &origins));
                blocked.extend(rows.map(|(line, row)| LocatedRow {
                    path: path.clone(),
                    line: line.cast_unsigned(),
                    row,
                }));
            }
        }
        Ok(blocked)
    }

    /// The day files that may have a blocked row, and all copies of day files.
    async fn files_to_read(
        &self,
        place: LedgerPaths,
        blocklist: &Blocklist,
    ) -> Result<Vec<String>> {
        let ledger = self.open(place).await?;
        let Listing { days, copies } = self.import(&ledger).await?;
        let Some(Lookup { ids, periods }) = blocklist.lookup() else {
            return Ok([days, copies].concat());
        };
        let local = |nanos, offset| padded(Time::from_timestamp_nanos(nanos).naive_utc() + offset);
        let widen = |(first, last)| [local(first, -MAX_UTC_OFFSET), local(last, MAX_UTC_OFFSET)];
        let periods =
            periods.into_iter().sorted().map(widen).coalesce(join_overlapping).collect_vec();
        Ok([rows::days_with(&self.store, ledger.id, &ids, &periods).await?, copies].concat())
    }

    /// Takes rows out of their files. This is the only edit that is ever made to one.
    pub async fn remove(&self, rows: &[LocatedRow]) -> Result<()> {
        for in_file in rows.chunk_by(|one, next| one.path == next.path) {
            let path = in_file[0].path.clone();
            let Some(data) = path.parent().map(Path::to_owned) else { continue };
            let rows = in_file.iter().map(|it| it.row.clone()).collect_vec();
            let _files = self.files.lock().await;
            spawn_blocking(move || AppendLock::take(data)?.remove(&path, &rows)).await??;
        }
        Ok(())
    }

    /// Drops the rows that must not be served.
    pub(super) async fn retain_served<K>(&self, rows: &mut Vec<(K, Row)>) -> Result<()> {
        let (config, folders) = (self.config.current(), workspaces(rows.iter().map(|it| &it.1)));
        let (blocklist, origins) =
            Blocklist::for_folders(&self.store, &config.privacy, folders).await?;
        rows.retain(|(_, row)| !is_blocked(row, &blocklist, &origins));
        Ok(())
    }

    /// Takes what is excluded or forgotten out of all that is about to be written. Stored events
    /// have been through the same rules, but those may have changed since.
    pub(super) async fn drop_blocked(&self, logs: &mut [Projected]) -> Result<()> {
        let blocklist = Blocklist::load(&self.store, &self.config.current().privacy).await?;
        if blocklist.is_empty() {
            return Ok(());
        }
        let all = logs.iter().flat_map(|it| it.candidates.iter().chain(&it.waiting));
        let origins = origins(&self.store, workspaces(all.map(|it| &it.row))).await?;
        for Projected { cursor, candidates, waiting } in logs {
            if retain_allowed(&blocklist, &origins, candidates)
                | retain_allowed(&blocklist, &origins, waiting)
            {
                cursor.state.clear();
            }
        }
        Ok(())
    }
}

/// The turns of a session would otherwise each have the same rows looked at.
fn join_overlapping(
    one: [String; 2],
    next: [String; 2],
) -> Result<[String; 2], ([String; 2], [String; 2])> {
    if next[0] > one[1] {
        return Err((one, next));
    }
    let ([first, last], [_, other]) = (one, next);
    Ok([first, last.max(other)])
}

fn workspaces<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<&'a str> {
    rows.filter_map(|row| row.text("workspace")).unique().collect()
}

/// Drops the candidates that a blocklist blocks, and says whether there were any.
fn retain_allowed(
    blocklist: &Blocklist,
    origins: &HashMap<String, Origin>,
    candidates: &mut Vec<Candidate>,
) -> bool {
    let blocks = |Candidate { row, whereabouts, .. }: &Candidate| {
        provenance(row, origins).is_some_and(|located| {
            blocklist.blocks(&Provenance {
                delegated_by: whereabouts.delegated_by.as_deref(),
                folders: [row.text("workspace"), whereabouts.cwd.as_deref()],
                remote: whereabouts.remote.as_deref().or(located.remote),
                ..located
            })
        })
    };
    let count = candidates.len();
    candidates.retain(|candidate| !blocks(candidate));
    candidates.len() < count
}

fn is_blocked(row: &Row, blocklist: &Blocklist, origins: &HashMap<String, Origin>) -> bool {
    provenance(row, origins).is_some_and(|located| blocklist.blocks(&located))
}

fn provenance<'a>(row: &'a Row, origins: &'a HashMap<String, Origin>) -> Option<Provenance<'a>> {
    let at =
        row.text("source_time").and_then(time::parse).or_else(|| time::from_local(row.time))?;
    let session = row.text("session").unwrap_or_default();
    let located = Provenance::in_folder(session, at, row.text("workspace"), origins);
    Some(Provenance { turn_id: row.text("source_turn_id"), ..located })
}
