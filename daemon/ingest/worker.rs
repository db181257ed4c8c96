//! The one task that reads logs: a step at a time, with live changes ahead of the backfill.

use std::{
    mem,
    path::{Path, PathBuf},
    sync::Arc,
    thread::available_parallelism,
    time::Duration,
};

use anyhow::{Result, bail};
use futures_util::future::try_join_all;
use indexmap::IndexMap;
use itertools::Itertools;
use tokio::{
    task::spawn_blocking,
    time::{Instant, sleep, timeout},
};

use super::{
    Ingest,
    apply_privacy::apply_privacy,
    archive,
    commit::{self, Reopened},
    compact,
    inbox::Waiter,
    plan::{PendingLog, plan},
    reader::{self, Batch, Reading},
    watch::{ActiveLogs, Databases, LogWatch},
};
use crate::{
    config::{Config, ConfigFile, Feature},
    fault::explain,
    fs::paths::normalize,
    logs::{
        formats::{Storage, layout_of},
        source::{LogFile, Root, is_there},
    },
    privacy::UnsavedStates,
    search::words::Indexer,
    store::{
        Store,
        history::logs::{self, Log},
        jobs::stages::{self, Backlog, Stage},
    },
};

/// Where file events can be relied on, polling is only a fallback and the main idle cost, so it is
/// done less often.
const POLL: Duration = Duration::from_millis(if cfg!(target_os = "linux") { 900 } else { 400 });
/// An agent writes several records in a burst, and they are best read together.
const BURST: Duration = Duration::from_millis(10);
/// How soon to scan again after a failure, or where there are no file events.
const RESCAN: Duration = Duration::from_secs(5);
/// More readers would only wait for the one writer.
const MAX_THREADS: usize = 3;
/// Each copy to the archive waits for the disk, so live turns are copied together.
const ARCHIVE_WITHIN: Duration = Duration::from_secs(10);

pub struct Worker {
    store: Store,
    config: Arc<ConfigFile>,
    /// The settings of the last scan.
    settings: Arc<Config>,
    handle: Ingest,
    roots: Vec<Root>,
    watch: LogWatch,
    active: ActiveLogs,
    databases: Databases,
    /// The most urgent last.
    queue: IndexMap<PathBuf, PendingLog>,
    /// Read, and written while the next step is read. Empty whenever the queue is.
    unwritten: Vec<Reading>,
    /// How many threads read at once.
    threads: usize,
    /// One for each of them, kept from one step to the next and no longer.
    indexers: Vec<Indexer>,
    /// Logs that the scan did not find. They are dropped only once the queue is empty, so that a
    /// log under a new name takes over first.
    gone: Vec<String>,
    /// When turns are next compacted and archived, once the queue is empty.
    upkeep_due: Option<Instant>,
    unsaved: UnsavedStates,
    waiters: Vec<Waiter>,
    scan_due: Option<Instant>,
    bytes_done: u64,
    /// Whether anything has been done since the stage's state was last recorded.
    worked: bool,
}

impl Worker {
    pub fn new(store: Store, config: Arc<ConfigFile>, handle: Ingest) -> Self {
        Self {
            store,
            settings: config.current(),
            config,
            roots: Vec::new(),
            watch: LogWatch::new(Arc::clone(&handle.inbox)),
            active: ActiveLogs::default(),
            databases: Databases::default(),
            queue: IndexMap::new(),
            unwritten: Vec::new(),
            threads: available_parallelism().map_or(1, usize::from).min(MAX_THREADS),
            indexers: Vec::new(),
            gone: Vec::new(),
            upkeep_due: None,
            unsaved: UnsavedStates::default(),
            waiters: Vec::new(),
            scan_due: None,
            bytes_done: 0,
            worked: false,
            handle,
        }
    }

    pub async fn run(mut self) {
        loop {
            let outcome = self
                .work_off()
                .await
                .map_err(|error| format!("cannot index the logs: {}", explain(&error)));
            if outcome.is_err() {
                self.queue.clear();
                self.unwritten.clear();
                self.scan_due = Some(Instant::now() + RESCAN);
            }
            if mem::take(&mut self.worked) || outcome.is_err() {
                self.bytes_done = 0;
                self.publish();
                self.handle.grown.notify_one();
                stages::record(
                    &self.store,
                    Stage::Ingest,
                    outcome.as_ref().err().map(String::as_str),
                )
                .await;
            }
            for waiter in self.waiters.drain(..) {
                // A caller that has left needs no answer.
                let _ = waiter.send(outcome.clone());
            }
            if timeout(POLL, self.handle.inbox.wait()).await.is_ok() {
                sleep(BURST).await;
            }
        }
    }

    async fn work_off(&mut self) -> Result<()> {
        loop {
            self.take_hints().await?;
            let Reopened(reopened) = if !self.queue.is_empty() {
                self.publish();
                self.read_step().await?
            } else {
                let Some(path) = self.gone.pop() else { return self.upkeep().await };
                self.drop_missing_log(&path).await?
            };
            self.worked = true;
            if reopened {
                self.handle.inbox.request_scan();
            } else if self.queue.is_empty() && self.gone.is_empty() && !self.waiters.is_empty() {
                // A log that never stops growing must not keep a `sync` waiting.
                return self.upkeep().await;
            }
        }
    }

    async fn upkeep(&mut self) -> Result<()> {
        if self.upkeep_due.take_if(|due| *due <= Instant::now()).is_some() {
            compact::quiet_turns(&self.store).await?;
            if self.settings.archive {
                archive::copy(&self.store).await?;
            }
        }
        Ok(())
    }

    /// Drops a log that the scan did not find, unless it has come back since. While the config
    /// names no sources, a log that still exists outside this daemon's default ones stays too: it
    /// belongs to another profile. The archive keeps the turns only of a log that was deleted.
    async fn drop_missing_log(&self, key: &str) -> Result<Reopened> {
        let path = Path::new(key);
        let (still_counts, is_deleted) = match self.in_sources(path) {
            Some(file) => (file.is_some(), !path.exists()),
            None => (!self.settings.names_sources && is_there(path), !is_there(path)),
        };
        if still_counts {
            return Ok(Reopened(false));
        }
        commit::deletion(&self.store, key, self.settings.archive && is_deleted).await
    }

    async fn take_hints(&mut self) -> Result<()> {
        let mut hints = self.handle.inbox.take();
        self.waiters.append(&mut hints.waiters);
        hints.paths.extend(self.active.changed().map(Path::to_owned));
        let earlier = mem::replace(&mut self.settings, self.config.current());
        if let Some(reason) = self.settings.blocker(Feature::Ingest) {
            bail!("{reason}");
        }
        hints.scan |= !Arc::ptr_eq(&earlier, &self.settings);
        hints.scan |= self.follow_roots() || self.scan_due.is_some_and(|due| due <= Instant::now());

        hints.paths.retain(|path| !self.databases.contains(path));
        let mut sessions = self.databases.changed().await;
        let named: Vec<_> = hints.paths.iter().filter_map(|path| self.in_sources(path)).collect();
        named.iter().flatten().for_each(|file| self.active.add(file));
        if hints.scan || named.iter().any(Option::is_none) || sessions.is_none() {
            self.scan().await?;
            sessions = None;
        }
        for file in named.into_iter().flatten().chain(sessions.into_iter().flatten()) {
            let bytes = self.queue.shift_remove(&file.path).map_or(0, |queued| queued.bytes);
            self.queue.insert(file.path.clone(), PendingLog { file, bytes });
        }
        Ok(())
    }

    /// Says whether a source folder appeared, was replaced or was reconfigured.
    fn follow_roots(&mut self) -> bool {
        let roots: Vec<_> = self.settings.sources.iter().map(Root::of).collect();
        mem::replace(&mut self.roots, roots) != self.roots
    }

    /// `None` if the path is not that of a log in the sources. `Some(None)` if it is, but the file
    /// is gone or is a database, so that a scan is needed.
    fn in_sources(&self, path: &Path) -> Option<Option<LogFile>> {
        let under_a_root = |path: PathBuf| {
            let root = self.roots.iter().rfind(|root| path.starts_with(&root.folder))?;
            match (layout_of(root.agent).storage)(&path)? {
                Storage::Lines | Storage::Document => Some(LogFile::at(&path, root.agent)),
                // Only a scan finds what a database holds.
                Storage::Database | Storage::Session => Some(None),
            }
        };
        under_a_root(normalize(path)).or_else(|| under_a_root(path.canonicalize().ok()?))
    }

    async fn scan(&mut self) -> Result<()> {
        // `Reopened` asks for a scan, and this is one, so it can be ignored.
        let _ = self.write().await?;
        apply_privacy(&self.store, &self.settings.privacy).await?;
        // Wakes whoever waits in `privacy_applied`.
        self.handle.state.send_modify(|_| ());
        archive::follow_setting(&self.store, &self.settings).await?;
        let (roots, watch) = (self.roots.clone(), self.watch.clone());
        let scanning = spawn_blocking(move || watch.scan(&roots));
        let (scan, known) = tokio::join!(scanning, logs::heads(&self.store));
        let (scan, unwatched) = scan?;
        self.scan_due = unwatched.as_ref().map(|_| Instant::now() + RESCAN);
        self.active = ActiveLogs::among(scan.plain_files());
        self.databases = Databases::of(&scan);
        let mut plan = plan(&scan, known?);

        if !plan.moved.is_empty() {
            let mut db = self.store.write().await?;
            for (from, to) in &plan.moved {
                if !logs::rename(&mut db, from, to).await? {
                    plan.gone.push(from.clone());
                    self.handle.inbox.notice(to.into());
                }
            }
            db.commit().await?;
        }
        self.queue =
            plan.unread.into_iter().map(|unread| (unread.file.path.clone(), unread)).collect();
        self.gone = plan.gone;
        (self.worked, self.upkeep_due) = (true, Some(Instant::now()));
        let leftovers =
            if self.settings.archive { None } else { archive::leftovers(&self.store).await? };
        self.handle.state.send_modify(|state| {
            state.unlisted.clone_from(&scan.warnings);
            state.unwatched = unwatched;
            state.leftovers = leftovers;
        });
        Ok(())
    }

    async fn read_step(&mut self) -> Result<Reopened> {
        let next = self.queue.values().rev().take(reader::MAX_LOGS);
        let files = next.map(|unread| unread.file.clone()).collect_vec();
        let mut saved = self.saved_states(&files).await?;
        let share = |first| files.iter().skip(first).step_by(self.threads).cloned().collect_vec();
        let shares = (0..self.threads.min(files.len())).map(share).collect_vec();
        let read = |files: &Vec<LogFile>| {
            let keys = files.iter().map(LogFile::key).collect_vec();
            let saved = saved.extract_if(.., |log| keys.contains(&log.head.path)).collect();
            let (files, indexer) = (files.clone(), self.indexers.pop().unwrap_or_default());
            spawn_blocking(move || Batch::read(&files, saved, indexer))
        };
        let reading = try_join_all(shares.iter().map(read));
        let writing = async {
            let is_backfill = !self.unwritten.is_empty();
            let reopened = self.write().await?;
            if is_backfill && self.settings.archive {
                // Its waits for the disk cost nothing while the next step is read.
                archive::copy(&self.store).await?;
            }
            anyhow::Ok(reopened)
        };
        let (reopened, batches) = tokio::join!(writing, reading);
        if let Reopened(true) = reopened? {
            // The step is dropped, as it may start from a cursor that no longer holds.
            return Ok(Reopened(true));
        }
        for (files, batch) in shares.iter().zip(batches?) {
            self.unwritten.extend(batch.readings);
            self.indexers.push(batch.indexer);
            for file in &files[..batch.finished] {
                self.bytes_done += self.queue.shift_remove(&file.path).map_or(0, |it| it.bytes);
            }
            let unfinished = files.get(batch.finished);
            if let Some(unread) = unfinished.and_then(|file| self.queue.get_mut(&file.path)) {
                let read = batch.bytes_of_unfinished.min(unread.bytes);
                (unread.bytes, self.bytes_done) = (unread.bytes - read, self.bytes_done + read);
            }
        }
        if !self.queue.is_empty() {
            return Ok(Reopened(false));
        }
        // There is no next step to write this one.
        self.indexers.clear();
        self.write().await
    }

    /// What is stored of these logs, and then what is about to be.
    async fn saved_states(&self, files: &[LogFile]) -> sqlx::Result<Vec<Log>> {
        let keys: Vec<_> = files.iter().map(LogFile::key).collect();
        let mut saved = logs::by_paths(&self.store, &keys).await?;
        for log in &mut saved {
            self.unsaved.restore(&log.head.path, log.head.cursor.offset, &mut log.parser);
        }
        let unwritten = self.unwritten.iter().map(|reading| &reading.log);
        saved.extend(unwritten.filter(|log| keys.contains(&log.head.path)).cloned());
        Ok(saved)
    }

    async fn write(&mut self) -> Result<Reopened> {
        let mut readings = mem::take(&mut self.unwritten);
        if readings.is_empty() {
            return Ok(Reopened(false));
        }
        self.upkeep_due.get_or_insert(Instant::now() + ARCHIVE_WITHIN);
        let (privacy, archive_is_on) = (&self.settings.privacy, self.settings.archive);
        commit::readings(&self.store, &mut readings, privacy, &mut self.unsaved, archive_is_on)
            .await
    }

    fn publish(&self) {
        let oldest = self.queue.values().map(|unread| unread.file.stamp.modified()).min();
        self.handle.state.send_modify(|state| {
            state.backlog = Backlog { waiting: self.queue.len() as u64, oldest };
            state.has_scanned = true;
            state.bytes_done = self.bytes_done;
            state.bytes_left = self.queue.values().map(|unread| unread.bytes).sum();
        });
    }
}
