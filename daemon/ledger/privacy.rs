//! The ledger's part in exclusions and `forget`. A blocked turn gives no new row, and its earlier
//! rows are not served. `forget` also takes them out of their files.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time;
use tokio::task::spawn_blocking;

use super::{AppendLock, Ledger, Row, day_files, derive::Candidate, project::Projected};
use crate::{
    origin::origins,
    privacy::{Blocklist, Provenance},
    store::{history::identities::Origin, ledger::cursors},
};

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
            let data = self.place(Some(root), None).data();
            for name in day_files::list_with_copies(&data)?.into_keys().sorted() {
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
