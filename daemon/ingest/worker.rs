//! The one task that reads logs: a step at a time, with live changes ahead of the backfill.

use std::{
    mem,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, bail};
use indexmap::IndexMap;
use tokio::{
    task::spawn_blocking,
    time::{Instant, sleep, timeout},
};

use super::{
    Ingest, archive,
    commit::{self, Reopened},
    comply::comply,
    inbox::{Onlooker, Waiter},
    plan::{Unread, plan},
    reader::Reading,
    step::{self, Step},
    watch::{ActiveLogs, Watch},
};
use crate::{
    config::{Config, ConfigFile, Feature},
    fault::explain,
    fs::paths::normalize,
    logs::source::{LogFile, Root, log_stem, survey},
    privacy::{Blocklist, UnsavedStates},
    search::words::Indexer,
    store::{
        Store,
        history::logs::{self, Log},
        jobs::stages::{self, Backlog, Stage},
    },
};

/// Where file events can be relied on, polling is only a net beneath them, and the main idle cost.
const POLL: Duration = Duration::from_millis(if cfg!(target_os = "linux") { 900 } else { 400 });
/// An agent writes several records in a burst, and they are best read together.
const BURST: Duration = Duration::from_millis(10);
/// How soon to survey again after a failure, or where there are no file events.
const RESURVEY: Duration = Duration::from_secs(5);

pub struct Worker {
    store: Store,
    config: Arc<ConfigFile>,
    /// The settings of the last survey.
    settings: Arc<Config>,
    handle: Ingest,
    roots: Vec<Root>,
    watch: Watch,
    active: ActiveLogs,
    /// The most urgent last.
    queue: IndexMap<PathBuf, Unread>,
    /// Read, and written while the next step is read. Empty whenever the queue is.
    unwritten: Vec<Reading>,
    /// Kept from one step to the next, and no longer.
    indexer: Indexer,
    /// Forgotten only once the queue is empty, so that a log under a new name takes over first.
    gone: Vec<String>,
    /// Set by a survey. The archive is seen to once the queue is empty.
    archive_due: bool,
    unsaved: UnsavedStates,
    waiters: Vec<Waiter>,
    survey_due: Option<Instant>,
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
            handle,
            roots: Vec::new(),
            watch: Watch::default(),
            active: ActiveLogs::default(),
            queue: IndexMap::new(),
            unwritten: Vec::new(),
            indexer: Indexer::default(),
            gone: Vec::new(),
            archive_due: false,
            unsaved: UnsavedStates::default(),
            waiters: Vec::new(),
            survey_due: None,
            bytes_done: 0,
            worked: false,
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
                self.survey_due = Some(Instant::now() + RESURVEY);
            }
            if mem::take(&mut self.worked) || outcome.is_err() {
                self.bytes_done = 0;
                self.publish();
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
            if timeout(POLL, self.handle.inbox.rung()).await.is_ok() {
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
                self.keep_archive().await?;
                let Some(path) = self.gone.pop() else { return Ok(()) };
                self.forget(&path).await?
            };
            self.worked = true;
            if reopened {
                self.handle.inbox.request_survey();
            } else if self.queue.is_empty() && self.gone.is_empty() && !self.waiters.is_empty() {
                // A log that never stops growing must not keep a `sync` waiting.
                return self.keep_archive().await;
            }
        }
    }

    /// Runs before any log is forgotten, and takes those that the archive keeps off that list.
    async fn keep_archive(&mut self) -> Result<()> {
        if !mem::take(&mut self.archive_due) {
            return Ok(());
        }
        if !self.settings.archive {
            return Ok(archive::wind_down(&self.store).await?);
        }
        let deleted: Vec<_> = self.gone.extract_if(.., |path| !Path::new(path).exists()).collect();
        let blocklist = Blocklist::load(&self.store, &self.settings.privacy).await?;
        Ok(archive::keep_up(&self.store, &deleted, &blocklist).await?)
    }

    /// The log may be back since the survey. Or it may lie in a default source of an earlier daemon,
    /// which another profile's `CLAUDE_CONFIG_DIR` hides from this one.
    async fn forget(&self, key: &str) -> sqlx::Result<Reopened> {
        let path = Path::new(key);
        let still_counts = match self.in_sources(path) {
            Some(file) => file.is_some(),
            None => !self.settings.names_sources && path.exists(),
        };
        if still_counts { Ok(Reopened(false)) } else { commit::deletion(&self.store, key).await }
    }

    async fn take_hints(&mut self) -> Result<()> {
        let mut hints = self.handle.inbox.take();
        self.waiters.append(&mut hints.waiters);
        hints.paths.extend(self.active.changed().map(Path::to_owned));
        let earlier = mem::replace(&mut self.settings, self.config.current());
        if let Some(reason) = self.settings.blocker(Feature::Ingest) {
            bail!("{reason}");
        }
        hints.survey |= !Arc::ptr_eq(&earlier, &self.settings);
        hints.survey |=
            self.follow_roots() || self.survey_due.is_some_and(|due| due <= Instant::now());

        let named: Vec<_> = hints.paths.iter().filter_map(|path| self.in_sources(path)).collect();
        if hints.survey || named.iter().any(Option::is_none) {
            self.survey(hints.onlookers).await?;
        }
        for file in named.into_iter().flatten() {
            self.active.add(&file);
            let bytes = self.queue.shift_remove(&file.path).map_or(0, |queued| queued.bytes);
            self.queue.insert(file.path.clone(), Unread { file, bytes });
        }
        Ok(())
    }

    /// Watches anew if a source folder appeared, was replaced or was reconfigured, and says so.
    fn follow_roots(&mut self) -> bool {
        let roots: Vec<_> = self.settings.sources.iter().map(Root::of).collect();
        let changed = roots != self.roots;
        if changed {
            self.watch = Watch::new(&roots, Arc::clone(&self.handle.inbox));
            self.roots = roots;
        }
        changed
    }

    /// For the path of a log in the sources: the log, or nothing if it is no longer there.
    fn in_sources(&self, path: &Path) -> Option<Option<LogFile>> {
        log_stem(path)?;
        let under_a_root = |path: PathBuf| {
            let root = self.roots.iter().rfind(|root| path.starts_with(&root.folder))?;
            Some(LogFile::at(&path, root.agent))
        };
        under_a_root(normalize(path)).or_else(|| under_a_root(path.canonicalize().ok()?))
    }

    async fn survey(&mut self, onlookers: Vec<Onlooker>) -> Result<()> {
        // This survey is the one that any reopened logs need.
        let _ = self.write().await?;
        self.survey_due = (!self.watch.failures.is_empty()).then(|| Instant::now() + RESURVEY);
        comply(&self.store, &self.settings.privacy).await?;
        let roots = self.roots.clone();
        let surveying = spawn_blocking(move || {
            let survey = Arc::new(survey(&roots));
            onlookers.into_iter().for_each(|onlooker| drop(onlooker.send(Arc::clone(&survey))));
            survey
        });
        let (survey, known) = tokio::join!(surveying, logs::heads(&self.store));
        let survey = survey?;
        self.active = ActiveLogs::among(survey.files.values());
        let plan = plan(&survey, known?);

        if !plan.moved.is_empty() {
            let mut db = self.store.write().await?;
            for (from, to) in &plan.moved {
                logs::rename(&mut db, from, to).await?;
            }
            db.commit().await?;
        }
        self.queue =
            plan.unread.into_iter().map(|unread| (unread.file.path.clone(), unread)).collect();
        self.gone = plan.gone;
        (self.worked, self.archive_due) = (true, true);
        let leftovers =
            if self.settings.archive { None } else { archive::leftovers(&self.store).await? };
        self.handle.state.send_modify(|state| {
            state.unlisted.clone_from(&survey.warnings);
            state.unwatched.clone_from(&self.watch.failures);
            state.leftovers = leftovers;
        });
        Ok(())
    }

    async fn read_step(&mut self) -> Result<Reopened> {
        let next = self.queue.values().rev().take(step::MOST_LOGS);
        let files: Vec<_> = next.map(|unread| unread.file.clone()).collect();
        let saved = self.saved_states(&files).await?;
        let indexer = mem::take(&mut self.indexer);
        let reading = spawn_blocking(move || Step::read(&files, saved, indexer));
        let (reopened, step) = tokio::join!(self.write(), reading);
        if let Reopened(true) = reopened? {
            // The step is dropped, as it may start from a cursor that no longer holds.
            return Ok(Reopened(true));
        }
        let Step { readings, finished, bytes_of_unfinished, indexer } = step?;
        self.unwritten = readings;

        let finished = self.queue.drain(self.queue.len() - finished..);
        self.bytes_done += finished.map(|(_, unread)| unread.bytes).sum::<u64>();
        match self.queue.last_mut() {
            Some((_, unread)) => {
                let read = bytes_of_unfinished.min(unread.bytes);
                (unread.bytes, self.bytes_done) = (unread.bytes - read, self.bytes_done + read);
                self.indexer = indexer;
                Ok(Reopened(false))
            }
            // There is no next step to write this one.
            None => self.write().await,
        }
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
        let blocklist = Blocklist::load(&self.store, &self.settings.privacy).await?;
        let reopened =
            commit::readings(&self.store, &mut readings, &blocklist, &mut self.unsaved).await?;
        self.handle.grown.notify_one();
        Ok(reopened)
    }

    fn publish(&self) {
        let oldest = self.queue.values().map(|unread| unread.file.stamp.modified()).min();
        self.handle.state.send_modify(|state| {
            state.backlog = Backlog { waiting: self.queue.len() as u64, oldest };
            state.bytes_done = self.bytes_done;
            state.bytes_left = self.queue.values().map(|unread| unread.bytes).sum();
        });
    }
}
