//! The ledger's part in exclusions and `forget`. A barred turn gives no new row, and the rows that
//! it gave before stay in their files, which only their owner may shorten.

use std::{collections::HashMap, path::PathBuf};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time;
use tokio::task::spawn_blocking;

use super::{Ledger, Row, day_files, derive::Candidate, project::Projected};
use crate::{
    origin::origins,
    privacy::{Blocklist, Provenance},
    store::history::identities::Origin,
};

/// A row, and where it stands.
pub struct Located {
    pub path: PathBuf,
    pub line: u64,
    pub row: Row,
}

impl Ledger {
    /// The rows of the live ledger that a blocklist blocks.
    ///
    /// It first waits for any pass over the logs, so that no such row is added afterwards.
    pub async fn rows_blocked_by(&self, blocklist: &Blocklist) -> Result<Vec<Located>> {
        let _deriving = self.deriving.lock().await;
        let data = self.live_place().data();
        let mut barred = Vec::new();
        for name in day_files::list(&data)?.into_keys().sorted() {
            let path = data.join(name);
            let file = path.clone();
            let rows = spawn_blocking(move || day_files::read(&file)).await??;
            let origins = origins(&self.store, workspaces(rows.iter().map(|(_, row)| row))).await?;
            for (line, row) in rows {
                if trace(&row, &origins).is_some_and(|trace| blocklist.blocks(&trace)) {
                    barred.push(Located { path: path.clone(), line: line.cast_unsigned(), row });
                }
            }
        }
        Ok(barred)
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
        trace(row, origins).is_some_and(|trace| {
            blocklist.blocks(&Provenance {
                delegated_by: whereabouts.delegated_by.as_deref(),
                folders: [row.text("workspace"), whereabouts.cwd.as_deref()],
                remote: whereabouts.remote.as_deref().or(trace.remote),
                ..trace
            })
        })
    };
    let count = candidates.len();
    candidates.retain(|candidate| !blocks(candidate));
    candidates.len() < count
}

fn trace<'a>(row: &'a Row, origins: &'a HashMap<String, Origin>) -> Option<Provenance<'a>> {
    let at =
        row.text("source_time").and_then(time::parse).or_else(|| time::from_local(row.time))?;
    let session = row.text("session").unwrap_or_default();
    let trace = Provenance::in_folder(session, at, row.text("workspace"), origins);
    Some(Provenance { turn_id: row.text("source_turn_id"), ..trace })
}
