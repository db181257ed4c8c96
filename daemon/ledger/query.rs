//! `filter`: the rows that match, as the day files stand at this moment.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    thread::available_parallelism,
};

use anyhow::Result;
use futures_util::future::try_join_all;
use stillroom::places::Environment;
use tokio::task::spawn_blocking;

use super::{Ledger, LedgerPaths, Listing, OpenLedger, Row, keywords::Keywords};
use crate::{
    fault::Warning,
    fs::{conflicts, paths::resolve_links},
    privacy::Blocklist,
    store::ledger::rows::{self, Conditions, RowKey},
};

/// The rows that are in memory at once.
pub const PAGE: usize = 500;

pub type FolderTest = Box<dyn Fn(&Path) -> bool + Send>;

pub struct Filter {
    pub conditions: Conditions,
    pub workspace: Option<String>,
    /// What a relative workspace counts from.
    pub cwd: PathBuf,
    /// Which workspaces count. It may block.
    pub within: Option<FolderTest>,
    pub keywords: Vec<String>,
    /// Keeps the latest so many.
    pub limit: Option<usize>,
    /// Whether the latest are the last in the files, as for ag-ledger, whatever their times.
    pub file_order: bool,
}

impl Ledger {
    /// The keys of the matching rows, for [`Self::rows`], and the lines that are no rows.
    pub async fn filter(
        &self,
        place: LedgerPaths,
        filter: Filter,
    ) -> Result<(Vec<RowKey>, Vec<Warning>)> {
        let Filter { mut conditions, workspace, cwd, within, keywords, limit, file_order } = filter;
        let ledger = self.open(place).await?;
        let listing = self.import(&ledger).await?;
        if workspace.is_some() || within.is_some() {
            let mut known = rows::workspaces(&self.store, ledger.id).await?;
            let config = Arc::clone(&self.config);
            let compare = move || {
                known.retain(|it| within.as_ref().is_none_or(|within| within(it.as_ref())));
                match workspace {
                    Some(wanted) => same_folders(&wanted, known, &cwd, config.environment()),
                    None => known,
                }
            };
            conditions.workspaces = Some(spawn_blocking(compare).await?);
        }
        let by_time = limit.is_some() && !file_order;
        let limit = limit.unwrap_or(usize::MAX);
        let blocklist = Blocklist::load(&self.store, &self.config.current().privacy).await?;
        let keywords = Keywords::new(&keywords);
        let takes_all = keywords.is_empty() && blocklist.is_empty();
        // Otherwise ever more of the latest rows are read.
        let mut window = if takes_all { limit } else { limit.max(PAGE) };
        let mut keys = loop {
            let keys = rows::matching(&self.store, ledger.id, &conditions, by_time, window).await?;
            if takes_all {
                break keys;
            }
            let found = self.last_with_words(&ledger, &keys, &keywords, limit).await?;
            if found.len() >= limit || keys.len() < window {
                break found;
            }
            if keywords.is_empty() || conditions.lines.is_some() {
                window = window.saturating_mul(16);
            } else {
                conditions.lines = Some(scan(&ledger, &listing.days, &keywords).await?);
            }
        };
        keys.drain(..keys.len().saturating_sub(limit));
        Ok((keys, self.bad_lines(&ledger, &listing).await?))
    }

    /// Brings the index up to date with a ledger's day files.
    pub async fn refresh(&self, place: LedgerPaths) -> Result<()> {
        self.import(&self.open(place).await?).await.map(drop)
    }

    pub(super) async fn bad_lines(
        &self,
        ledger: &OpenLedger,
        listing: &Listing,
    ) -> Result<Vec<Warning>> {
        let data = ledger.place.data();
        let warning =
            |(name, line, problem)| Warning::new(data.join(format!("{name}:{line}")), problem);
        let copies =
            listing.copies.iter().map(|name| Warning::new(data.join(name), conflicts::IGNORED));
        Ok(rows::problems(&self.store, ledger.id)
            .await?
            .into_iter()
            .map(warning)
            .chain(copies)
            .collect())
    }

    pub async fn rows(&self, place: LedgerPaths, keys: &[RowKey]) -> Result<Vec<(RowKey, Row)>> {
        let (ledger, locations) = (self.open(place).await?, rows::locate(&self.store, keys).await?);
        let rows = self.rows_at(&ledger, locations).await?.into_iter();
        Ok(rows.map(|(key, row)| (key, row.redacted())).collect())
    }

    /// The rows that have every word and may be served. Goes backwards, to stop as soon as there are enough.
    async fn last_with_words(
        &self,
        ledger: &OpenLedger,
        keys: &[RowKey],
        keywords: &Keywords,
        enough: usize,
    ) -> Result<Vec<RowKey>> {
        let mut found = Vec::new();
        for page in keys.rchunks(PAGE) {
            let mut rows = self.rows_at(ledger, rows::locate(&self.store, page).await?).await?;
            self.retain_served(&mut rows).await?;
            found.extend(
                rows.iter().rev().filter(|(_, row)| keywords.are_in(row)).map(|&(key, _)| key),
            );
            if found.len() >= enough {
                break;
            }
        }
        found.reverse();
        Ok(found)
    }
}

/// The lines of some day files that could have the keywords. Every core takes a share.
async fn scan(
    ledger: &OpenLedger,
    days: &[String],
    keywords: &Keywords,
) -> Result<Vec<(String, i64)>> {
    let share = days.len().div_ceil(available_parallelism().map_or(1, usize::from)).max(1);
    let scan = async |names: &[String]| {
        let (scanner, data, names) = (keywords.scanner()?, ledger.place.data(), names.to_vec());
        spawn_blocking(move || scanner.scan(&data, &names)).await?
    };
    Ok(try_join_all(days.chunks(share).map(scan).collect::<Vec<_>>()).await?.concat())
}

/// Those of `known` that name the same folder as `wanted`. This blocks.
fn same_folders(
    wanted: &str,
    mut known: Vec<String>,
    cwd: &Path,
    environment: &Environment,
) -> Vec<String> {
    let resolve = |path: &str| resolve_links(&environment.resolve(Path::new(path), cwd));
    let folder = resolve(wanted);
    known.retain(|workspace| workspace == wanted || resolve(workspace) == folder);
    known
}
