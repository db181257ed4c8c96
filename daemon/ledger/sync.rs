//! Which logs a pass covers, and the closeout that ends a sync.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use chrono::{TimeDelta, Utc};
use itertools::Itertools;
use stillroom::{agents::Agent, time::Time};
use tokio::task::spawn_blocking;

use super::{
    Ledger, LedgerPaths, Listing, OpenLedger,
    closeout::{Blocker, Closeout, Failure},
    row::log_number,
    state_file::StateFile,
};
use crate::{
    config::{Config, sources_in},
    fault::{Fault, Warning},
    fs::{paths::resolve_links, stamp::Stamp},
    logs::source::{Root, Source, scan},
    progress::Reporter,
    store::{
        jobs::stages::Backlog,
        ledger::{
            cursors::{self, KnownLog},
            rows,
        },
    },
};

const DEFAULT_LOOKBACK: TimeDelta = TimeDelta::hours(24);

/// What a sync covers, besides any gap since the last one.
pub struct Scope {
    pub sources: Vec<Source>,
    pub lookback: TimeDelta,
    /// Whether to list each log in the state file, as ag-ledger does. That costs a tenth of the
    /// ledger's size again, so only its own command does it.
    pub list_logs: bool,
}

pub struct Report {
    pub processed: u64,
    pub unchanged: u64,
    pub appended: u64,
    pub already_present: u64,
    pub failures: Vec<Failure>,
    pub closeout: Closeout,
    /// Lines of the day files that are no rows.
    pub skipped: Vec<Warning>,
}

/// The sources for ag-ledger's own command. The first is its "session root". `agent_home` is the
/// folder of the agent that ag-ledger read, if the caller has moved that.
pub fn sources_for(
    config: &Config,
    session_root: Option<PathBuf>,
    agent_home: Option<PathBuf>,
) -> Result<Vec<Source>> {
    let agent = Agent::OF_AG_LEDGER;
    let is_explicit = session_root.is_some() || agent_home.is_some();
    let sources = match session_root {
        Some(folder) => vec![Source { agent, folder }],
        None => {
            let own =
                agent_home.map_or_else(|| config.usual_sources(agent), |it| sources_in(agent, &it));
            let others = config.sources.iter().filter(|source| source.agent != agent);
            own.into_iter().chain(others.cloned()).collect()
        }
    };
    let resolved = |source: Source| Source { folder: resolve_links(&source.folder), ..source };
    let sources = sources.into_iter().map(resolved).collect_vec();
    // Someone who uses another agent has no such folder, and nothing is wrong with that.
    let first = sources.first().map_or(Path::new(""), |source| &source.folder);
    let usable = if is_explicit {
        first.is_dir()
    } else {
        sources.iter().any(|source| source.folder.is_dir())
    };
    ensure!(usable, Fault::Invalid(format!("Session root does not exist: {}", first.display())));
    Ok(sources)
}

impl Ledger {
    /// Derives the rows for the events that are new, and makes no closeout.
    /// Returns nothing if there was nothing to do.
    pub async fn keep_up(&self) -> Result<Option<Vec<Failure>>> {
        let _deriving = self.deriving.lock().await;
        let ledger = self.open(self.live_place()).await?;
        let behind = self.behind(&ledger).await?;
        if behind.is_empty() {
            return Ok(None);
        }
        // A state file that cannot be read is for the next sync to report.
        let state = self.read_state(&ledger.place).await.ok().flatten().unwrap_or_default();
        Ok(Some(self.project(&ledger, &state, behind, &Reporter::default()).await?.failures))
    }

    /// The logs that the live ledger has yet to take in.
    pub async fn backlog(&self) -> Result<Backlog> {
        let behind = self.behind(&self.open(self.live_place()).await?).await?;
        let oldest = behind.iter().map(|log| log.stamp.modified()).min();
        Ok(Backlog { waiting: behind.len() as u64, oldest })
    }

    /// The configured sources: the last day of them, or all.
    pub fn scope(&self, all: bool) -> Scope {
        let lookback = if all { TimeDelta::MAX } else { DEFAULT_LOOKBACK };
        Scope { sources: self.config.current().sources.clone(), lookback, list_logs: false }
    }

    /// The index must hold all that was in the logs at the time `began`.
    pub async fn sync(
        &self,
        place: LedgerPaths,
        scope: Scope,
        began: Time,
        reporter: &Reporter,
    ) -> Result<Report> {
        let _deriving = self.deriving.lock().await;
        let ledger = self.open(place).await?;
        let stored = self.read_state(&ledger.place).await?;
        let since = self.since(&ledger, &scope.sources, scope.lookback).await?;
        let by_watcher = cursors::unreported(&self.store, ledger.id).await?;
        let mut logs = self.logs_in(&ledger, &scope.sources, since).await?;
        if stored.is_none() {
            // As with ag-ledger, deleting the state file has the logs gone through again.
            let paths = logs.iter().map(|log| log.path.as_str()).collect_vec();
            cursors::reset(&self.store, ledger.id, &paths).await?;
            logs.iter_mut().for_each(|log| (log.is_behind, log.inherited_lines) = (true, 0));
        }
        let mut state = stored.unwrap_or_default();

        let unreadable = logs.extract_if(.., |log| log.error.is_some());
        let mut failures = unreadable.map(|log| unreadable_log(log, &ledger.place)).collect_vec();
        let behind = logs.iter().filter(|log| log.is_behind).cloned().collect();
        let tally = self.project(&ledger, &state, behind, reporter).await?;
        failures.extend(tally.failures);
        let listing = self.import(&ledger).await.unwrap_or_else(|error| {
            tracing::warn!("cannot index the ledger: {error:#}");
            Listing::default()
        });

        logs.retain(|log| failures.iter().all(|failure| failure.path != log.path));
        let (unchanged, processed): (Vec<_>, Vec<_>) = logs.into_iter().partition(|log| {
            state.files.get(&log.path).is_some_and(|entry| entry.matches(log.stamp))
        });
        for log in if scope.list_logs { &processed[..] } else { &[] } {
            let derived = rows::from_log(&self.store, ledger.id, log_number(Path::new(&log.path)));
            let rows = self.rows_at(&ledger, derived.await?).await?;
            let keys = rows.iter().filter_map(|(_, row)| row.text("source_key")).map(str::to_owned);
            let entry = state.files.entry(log.path.clone()).or_default();
            (entry.size, entry.mtime_ns) = (log.stamp.size, log.stamp.modified_ns);
            entry.emitted_source_keys.extend(keys);
        }

        let complete_before = if failures.is_empty() { began } else { since };
        let appended = cursors::unreported(&self.store, ledger.id).await?;
        let closeout = self.close_out(&ledger.place, state, appended, &mut failures).await?;
        cursors::close_out(&self.store, ledger.id, &sources_key(&scope.sources), complete_before)
            .await?;
        Ok(Report {
            processed: processed.len() as u64,
            unchanged: unchanged.len() as u64,
            appended,
            // The watcher's rows are reported as appended, and not a second time as present.
            already_present: tally.already_present.saturating_sub(by_watcher),
            failures,
            closeout,
            skipped: if processed.is_empty() {
                Vec::new()
            } else {
                self.bad_lines(&ledger, &listing).await?
            },
        })
    }

    /// The logs of some folders that changed since a time, or whose rows have become due. The index
    /// knows those in the daemon's own sources, and any other folder is looked at.
    async fn logs_in(
        &self,
        ledger: &OpenLedger,
        sources: &[Source],
        since: Time,
    ) -> Result<Vec<KnownLog>> {
        let own = self.config.current().sources.iter().map(Root::of).collect_vec();
        let (inside, outside): (Vec<_>, Vec<_>) = sources.iter().map(Root::of).partition(|root| {
            own.iter().any(|own| own.agent == root.agent && root.folder.starts_with(&own.folder))
        });
        let mut logs = cursors::logs(&self.store, ledger.id, since, false).await?;
        logs.retain(|log| inside.iter().any(|root| Path::new(&log.path).starts_with(&root.folder)));
        if !outside.is_empty() {
            let files = spawn_blocking(move || scan(&outside).files).await?;
            let mut seen: HashMap<_, _> = cursors::all(&self.store, ledger.id).await?;
            for (path, file) in files {
                let (stamp, is_due) = seen.remove(&path).unwrap_or_default();
                if is_due || file.stamp.modified() >= since {
                    logs.push(KnownLog::outside(path, &file, is_due || stamp != file.stamp));
                }
            }
        }
        Ok(logs)
    }

    /// The last closeout, even one that could not be stored.
    pub async fn closeout(&self, place: &LedgerPaths) -> Result<Closeout> {
        let stored = self.read_state(place).await?.unwrap_or_default().closeout;
        Ok(self.unstored.lock().await.get(&place.state_file).cloned().unwrap_or(stored))
    }

    async fn close_out(
        &self,
        place: &LedgerPaths,
        mut state: StateFile,
        appended: u64,
        failures: &mut Vec<Failure>,
    ) -> Result<Closeout> {
        let mut unstored = self.unstored.lock().await;
        let previous = unstored.remove(&place.state_file).unwrap_or(state.closeout);
        state.closeout = previous.next(appended, failures);
        let path = place.state_file.clone();
        match spawn_blocking(move || state.write(&path).map(|()| state.closeout)).await? {
            Ok(closeout) => Ok(closeout),
            Err(blocker) => {
                failures.push(Failure::new(
                    Failure::PERSIST_CLOSEOUT,
                    &place.state_file,
                    &blocker,
                    place,
                ));
                let closeout = previous.next(appended, failures);
                unstored.insert(place.state_file.clone(), closeout.clone());
                Ok(closeout)
            }
        }
    }

    async fn read_state(&self, place: &LedgerPaths) -> Result<Option<StateFile>> {
        let path = place.state_file.clone();
        spawn_blocking(move || StateFile::read(&path)).await?
    }

    async fn behind(&self, ledger: &OpenLedger) -> Result<Vec<KnownLog>> {
        let since = self.since(ledger, &self.config.current().sources, DEFAULT_LOOKBACK).await?;
        let mut behind = cursors::logs(&self.store, ledger.id, since, true).await?;
        behind.retain(|log| log.error.is_none());
        Ok(behind)
    }

    /// Where the lookback begins, or the gap since the last sync, which may have been ag-ledger's.
    async fn since(
        &self,
        ledger: &OpenLedger,
        sources: &[Source],
        lookback: TimeDelta,
    ) -> Result<Time> {
        let mut last_sync =
            cursors::last_sync(&self.store, ledger.id, &sources_key(sources)).await?;
        if last_sync.is_none() {
            // Kept from first sight, since a sync of any other sources rewrites the state file.
            let written = Stamp::read(&ledger.place.state_file).ok().map(Stamp::modified);
            last_sync = cursors::inherited_sync(&self.store, ledger.id, written).await?;
        }
        let start = Utc::now().checked_sub_signed(lookback).unwrap_or(Time::MIN_UTC);
        Ok(last_sync.map_or(start, |last| last.min(start)))
    }
}

fn unreadable_log(log: KnownLog, place: &LedgerPaths) -> Failure {
    let described = || io::Error::other(log.error.unwrap_or_default());
    let error = log.errno.map_or_else(described, io::Error::from_raw_os_error);
    let blocker = Blocker { path: log.path.into(), error };
    Failure::new(Failure::SYNC_LOG, &blocker.path, &blocker, place)
}

fn sources_key(sources: &[Source]) -> String {
    sources
        .iter()
        .map(|source| resolve_links(&source.folder).display().to_string())
        .sorted()
        .join("\n")
}
