//! The ledger's part in exclusions and `forget`. A barred turn gives no new row, and the rows that
//! it gave before stay in their files, which only their owner may shorten.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use itertools::Itertools;
use stillroom::time;
use tokio::task::spawn_blocking;

use super::{Ledger, Row, day_files, derive::Candidate, stretch::Stretch};
use crate::{
    origin::origins,
    privacy::{Screen, Trace},
    store::{Store, identities::Origin},
};

/// A row, and where it stands.
pub struct Located {
    pub path: PathBuf,
    pub line: u64,
    pub row: Row,
}

impl Ledger {
    /// The rows of the live ledger that a screen bars.
    ///
    /// It first waits for any pass over the logs, so that no such row is added afterwards.
    pub async fn rows_barred_by(&self, screen: &Screen) -> Result<Vec<Located>> {
        let _deriving = self.deriving.lock().await;
        let data = self.live_place().data();
        let mut barred = Vec::new();
        for name in day_files::list(&data)?.into_keys().sorted() {
            let path = data.join(name);
            let rows = spawn_blocking(move || read(&path)).await??;
            let folders =
                rows.iter().filter_map(|it| it.row.text("workspace")).unique().collect_vec();
            let origins = origins(&self.store, folders).await?;
            let bars = |row: &Row| trace(row, &origins).is_some_and(|trace| screen.bars(&trace));
            barred.extend(rows.into_iter().filter(|it| bars(&it.row)));
        }
        Ok(barred)
    }

    /// Takes what is excluded or forgotten out of all that is about to be written.
    pub(super) async fn screen(&self, stretches: &mut [Stretch]) -> Result<()> {
        let screen = Screen::load(&self.store, &self.config.current().privacy).await?;
        for Stretch { followed, candidates, waiting, .. } in stretches {
            let barred = screen_out(&self.store, &screen, candidates).await?
                | screen_out(&self.store, &screen, waiting).await?;
            let mut unsaved = self.unsaved.lock().await;
            unsaved.withhold(&followed.path, followed.cursor.offset, &mut followed.deriver, barred);
        }
        Ok(())
    }
}

/// Drops the candidates that a screen bars, and says whether there were any.
async fn screen_out(
    store: &Store,
    screen: &Screen,
    candidates: &mut Vec<Candidate>,
) -> sqlx::Result<bool> {
    if screen.is_open() {
        return Ok(false);
    }
    let folders =
        candidates.iter().filter_map(|it| it.row.text("workspace")).unique().collect_vec();
    let origins = origins(store, folders).await?;
    let bars = |Candidate { row, scene, .. }: &Candidate| {
        trace(row, &origins).is_some_and(|trace| {
            screen.bars(&Trace {
                delegated_by: scene.delegated_by.as_deref(),
                folders: [row.text("workspace"), scene.cwd.as_deref()],
                remote: scene.remote.as_deref().or(trace.remote),
                ..trace
            })
        })
    };
    let count = candidates.len();
    candidates.retain(|candidate| !bars(candidate));
    Ok(candidates.len() < count)
}

fn trace<'a>(row: &'a Row, origins: &'a HashMap<String, Origin>) -> Option<Trace<'a>> {
    let at =
        row.text("source_time").and_then(time::parse).or_else(|| time::from_local(row.time))?;
    let session = row.text("session").unwrap_or_default();
    let trace = Trace::in_folder(session, at, row.text("workspace"), origins);
    Some(Trace { turn_id: row.text("source_turn_id"), ..trace })
}

fn read(path: &Path) -> Result<Vec<Located>> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let located =
        |(line, text)| Some(Located { path: path.into(), line, row: Row::parse(text).ok()? });
    Ok((1..).zip(bytes.split(|&byte| byte == b'\n')).filter_map(located).collect())
}
