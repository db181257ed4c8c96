//! Which logs a pass covers, and the closeout that ends a sync.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, ensure};
use chrono::{TimeDelta, Utc};
use itertools::Itertools;
use stillroom::{agents::Agent, time::Time};
use tokio::{sync::oneshot, task::spawn_blocking};

use super::{
    Book, Ledger, Place,
    closeout::{Closeout, Failure},
    day_files,
    row::log_number,
    state_file::StateFile,
};
use crate::{
    config::{Config, sources_in},
    fault::{Fault, Warning},
    fs::{paths::resolve_links, stamp::Stamp},
    logs::source::{LogFile, Root, Source, Survey, survey},
    progress::Reporter,
    store::{
        jobs::stages::Backlog,
        ledger::{cursors, rows},
        nanos,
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
    /// A survey that is being made anyway. If it fails, or is of other folders, the sync makes one.
    pub survey: Option<oneshot::Receiver<Arc<Survey>>>,
}

impl Scope {
    async fn take_survey(&mut self) -> Result<Arc<Survey>> {
        let roots = self.sources.iter().map(Root::of).collect_vec();
        if let Some(offered) = self.survey.take()
            && let Ok(survey) = offered.await
            && survey.roots == roots
        {
            return Ok(survey);
        }
        Ok(spawn_blocking(move || Arc::new(survey(&roots))).await?)
    }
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

/// The sources for ag-ledger's own command. The first is its "session root".
pub fn sources_for(
    config: &Config,
    session_root: Option<PathBuf>,
    codex_home: Option<PathBuf>,
) -> Result<Vec<Source>> {
    let explicit = session_root.is_some() || codex_home.is_some();
    let sources = match session_root {
        Some(folder) => vec![Source { agent: Agent::Codex, folder }],
        None => {
            let of =
                |agent| config.sources.iter().filter(move |source| source.agent == agent).cloned();
            let codex = codex_home.map_or_else(
                || config.usual_sources(Agent::Codex),
                |home| sources_in(Agent::Codex, &home),
            );
            codex.into_iter().chain(of(Agent::Claude)).collect()
        }
    };
    let sources = sources
        .into_iter()
        .map(|source| Source { folder: resolve_links(&source.folder), ..source })
        .collect_vec();
    // Someone who uses Claude Code alone has no Codex folder, and nothing is wrong with that.
    let first = sources.first().map_or(Path::new(""), |source| &source.folder);
    let usable =
        if explicit { first.is_dir() } else { sources.iter().any(|source| source.folder.is_dir()) };
    ensure!(usable, Fault::Invalid(format!("Session root does not exist: {}", first.display())));
    Ok(sources)
}

impl Ledger {
    /// Derives the rows for what ingest has seen change, and makes no closeout.
    /// Returns nothing if there was nothing to do.
    pub async fn keep_up(&self) -> Result<Option<Vec<Failure>>> {
        let _deriving = self.deriving.lock().await;
        let book = self.book(self.live_place()).await?;
        let behind = self.behind(&book).await?;
        if behind.is_empty() {
            return Ok(None);
        }
        let path = book.place.state_file.clone();
        let (files, state) = spawn_blocking(move || {
            let files = behind
                .iter()
                .filter_map(|(path, agent, _)| LogFile::at(Path::new(path), *agent))
                .collect();
            // A state file that cannot be read is for the next sync to report.
            (files, StateFile::read(&path).ok().flatten().unwrap_or_default())
        })
        .await?;
        Ok(Some(self.follow(&book, &state, files, &Reporter::default()).await?.failures))
    }

    /// The logs that the live ledger has yet to read.
    pub async fn backlog(&self) -> Result<Backlog> {
        let behind = self.behind(&self.book(self.live_place()).await?).await?;
        Ok(Backlog {
            waiting: behind.len() as u64,
            oldest: behind.first().map(|&(.., changed)| changed),
        })
    }

    /// The configured sources: the last day of them, or all.
    pub fn scope(&self, all: bool) -> Scope {
        let lookback = if all { TimeDelta::MAX } else { DEFAULT_LOOKBACK };
        Scope {
            sources: self.config.current().sources.clone(),
            lookback,
            list_logs: false,
            survey: None,
        }
    }

    pub async fn sync(
        &self,
        place: Place,
        mut scope: Scope,
        reporter: &Reporter,
    ) -> Result<Report> {
        let _deriving = self.deriving.lock().await;
        let book = self.book(place).await?;
        let stored = self.read_state(&book.place).await?;
        let since = self.since(&book, &scope.sources, scope.lookback).await?;
        let (survey, heads) =
            tokio::join!(scope.take_survey(), cursors::heads(&self.store, book.id));
        let (Survey { files: on_disk, began_at: began, .. }, mut heads) = (&*survey?, heads?);
        let by_watcher = cursors::unreported(&self.store, book.id).await?;

        // As with ag-ledger, deleting the state file has the logs read again.
        let state_is_new = stored.is_none();
        let mut state = stored.unwrap_or_default();
        let stale = heads.extract_if(.., |head| match on_disk.get(&head.path) {
            Some(file) => state_is_new && file.stamp.modified() >= since,
            None => !Path::new(&head.path).exists(),
        });
        cursors::forget(&self.store, book.id, &stale.map(|head| head.path).collect_vec()).await?;

        let heads: HashMap<_, _> = heads.iter().map(|head| (head.path.as_str(), head)).collect();
        let (mut considered, mut unread) = (Vec::new(), Vec::new());
        for (key, file) in on_disk {
            let head = heads.get(key.as_str());
            let is_due = head.and_then(|head| head.due_at).is_some_and(|due| due <= nanos(*began));
            if is_due || file.stamp.modified() >= since {
                considered.push((key, file));
                let is_read = !is_due && head.is_some_and(|head| head.stamp == file.stamp);
                unread.extend((!is_read).then(|| file.clone()));
            }
        }
        unread.sort_by(|one, other| reading_order(one).cmp(&reading_order(other)));
        let tally = self.follow(&book, &state, unread, reporter).await?;
        let mut failures = tally.failures;
        if let Err(error) = self.import(&book).await {
            tracing::warn!("cannot index the ledger: {error:#}");
        }

        considered.retain(|&(key, _)| failures.iter().all(|failure| failure.path != *key));
        let (unchanged, processed): (Vec<_>, Vec<_>) =
            considered.into_iter().partition(|&(key, file)| {
                state.files.get(key).is_some_and(|entry| entry.matches(file.stamp))
            });
        for &(key, file) in if scope.list_logs { &processed[..] } else { &[] } {
            let derived = rows::from_log(&self.store, book.id, log_number(&file.path));
            let rows = self.rows_at(&book, derived.await?).await?;
            let keys = rows.iter().filter_map(|(_, row)| row.text("source_key")).map(str::to_owned);
            let entry = state.files.entry(key.clone()).or_default();
            (entry.size, entry.mtime_ns) = (file.stamp.size, file.stamp.modified_ns);
            entry.emitted_source_keys.extend(keys);
        }

        let complete_before = if failures.is_empty() { *began } else { since };
        let appended = cursors::unreported(&self.store, book.id).await?;
        let closeout = self.close_out(&book.place, state, appended, &mut failures).await?;
        cursors::close_out(&self.store, book.id, &sources_key(&scope.sources), complete_before)
            .await?;
        Ok(Report {
            processed: processed.len() as u64,
            unchanged: unchanged.len() as u64,
            appended,
            // The watcher's rows are reported as appended, and not a second time as present.
            already_present: tally.already_present.saturating_sub(by_watcher),
            failures,
            closeout,
            skipped: if processed.is_empty() { Vec::new() } else { self.bad_lines(&book).await? },
        })
    }

    /// The last closeout, even one that could not be stored.
    pub async fn closeout(&self, place: &Place) -> Result<Closeout> {
        let stored = self.read_state(place).await?.unwrap_or_default().closeout;
        Ok(self.unstored.lock().await.get(&place.state_file).cloned().unwrap_or(stored))
    }

    async fn close_out(
        &self,
        place: &Place,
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

    async fn read_state(&self, place: &Place) -> Result<Option<StateFile>> {
        let path = place.state_file.clone();
        spawn_blocking(move || StateFile::read(&path)).await?
    }

    pub(super) async fn import(&self, book: &Book) -> Result<()> {
        let _files = self.files.lock().await;
        day_files::import(&self.store, book.id, &book.place.data()).await
    }

    async fn behind(&self, book: &Book) -> Result<Vec<(String, Agent, Time)>> {
        let since = self.since(book, &self.config.current().sources, DEFAULT_LOOKBACK).await?;
        let behind = cursors::behind(&self.store, book.id, since, Utc::now()).await?;
        Ok(behind.into_iter().map(|(path, agent, changed)| (path, agent, changed.into())).collect())
    }

    /// Where the lookback begins, or the gap since the last sync, which may have been ag-ledger's.
    async fn since(&self, book: &Book, sources: &[Source], lookback: TimeDelta) -> Result<Time> {
        let mut last_sync = cursors::last_sync(&self.store, book.id, &sources_key(sources)).await?;
        if last_sync.is_none() {
            // Kept from first sight, since a sync of any other sources rewrites the state file.
            let written = Stamp::read(&book.place.state_file).ok().map(Stamp::modified);
            last_sync = cursors::inherited_sync(&self.store, book.id, written).await?;
        }
        let start = Utc::now().checked_sub_signed(lookback).unwrap_or(Time::MIN_UTC);
        Ok(last_sync.map_or(start, |last| last.min(start)))
    }
}

/// Codex's paths start with their date. Claude Code's do not, and a parent must come before its fork.
fn reading_order(file: &LogFile) -> (Option<i64>, &Path) {
    ((file.agent == Agent::Claude).then_some(file.stamp.modified_ns), &file.path)
}

fn sources_key(sources: &[Source]) -> String {
    sources
        .iter()
        .map(|source| resolve_links(&source.folder).display().to_string())
        .sorted()
        .join("\n")
}
