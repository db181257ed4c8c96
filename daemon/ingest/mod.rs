//! Keeps the index in step with the agents' logs. Logs are only ever read.
//!
//! One worker does all the reading and writing. Everyone else leaves hints in its inbox.

mod append;
mod apply_privacy;
mod archive;
mod commit;
mod compact;
mod health;
mod inbox;
mod plan;
mod reader;
mod watch;
mod worker;

use std::{path::PathBuf, pin::pin, sync::Arc};

use anyhow::{Context, Result, anyhow};
use tokio_util::sync::CancellationToken;

use self::{inbox::Inbox, worker::Worker};
use crate::{
    config::{ConfigFile, Privacy},
    fault::Warning,
    progress::{Progress, Reporter},
    store::{Store, jobs::stages::Backlog, privacy::forgotten},
};

/// A cheap handle on the worker.
#[derive(Clone)]
pub struct Ingest {
    inbox: Arc<Inbox>,
    grown: Arc<tokio::sync::Notify>,
    state: tokio::sync::watch::Sender<State>,
}

/// What the worker tells of itself.
#[derive(Clone, Debug, Default)]
struct State {
    backlog: Backlog,
    /// False until the worker first reports, when an empty backlog does not yet mean "caught up".
    has_scanned: bool,
    bytes_done: u64,
    bytes_left: u64,
    /// Folders that cannot be listed.
    unlisted: Vec<Warning>,
    /// Why the folders cannot be watched.
    unwatched: Option<Warning>,
    /// What an archive that is turned off still holds.
    leftovers: Option<Warning>,
}

impl Ingest {
    /// Returns the handle, and the worker for the caller to run.
    pub fn new(
        store: Store,
        config: Arc<ConfigFile>,
        stop: CancellationToken,
    ) -> (Self, impl Future<Output = ()>) {
        let ingest = Self {
            inbox: Arc::default(),
            grown: Arc::default(),
            state: tokio::sync::watch::Sender::default(),
        };
        let worker = Worker::new(store, config, ingest.clone());
        (ingest, async move { stop.run_until_cancelled(worker.run()).await.unwrap_or_default() })
    }

    /// Hints that a file has changed.
    pub fn notice(&self, path: PathBuf) {
        self.inbox.notice(path);
    }

    /// Returns once everything that was in the logs at the time of the call is indexed.
    pub async fn catch_up(&self, reporter: &Reporter) -> Result<()> {
        let mut state = self.state.subscribe();
        let mut done = pin!(self.inbox.request_catch_up());
        loop {
            tokio::select! {
                outcome = &mut done => return outcome.context("the daemon is stopping")?.map_err(|error| anyhow!(error)),
                Ok(()) = state.changed() => {
                    let State { bytes_done, bytes_left, .. } = *state.borrow_and_update();
                    if bytes_left > 0 {
                        let (done, total) = (bytes_done, bytes_done + bytes_left);
                        let activity = "Indexing logs".to_owned();
                        reporter.send_replace(Progress { activity, done, total, in_bytes: true, ..Progress::default() });
                    }
                }
            }
        }
    }

    /// Returns once nothing that these keys rule out is left in the index.
    pub async fn privacy_applied(&self, store: &Store, privacy: &Privacy) -> Result<()> {
        let (due, mut state) = (privacy.digest(), self.state.subscribe());
        let reporter = Reporter::default();
        // It asks for a scan only once it is polled.
        let mut catching_up = pin!(self.catch_up(&reporter));
        while !due.is_empty() && !forgotten::applied(store).await?.settings.starts_with(&due) {
            tokio::select! {
                caught_up = &mut catching_up => return caught_up,
                changed = state.changed() => changed?,
            }
        }
        Ok(())
    }

    pub fn backlog(&self) -> Backlog {
        self.state.borrow().backlog
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let state = self.state.borrow();
        [&state.unlisted[..], state.unwatched.as_slice(), state.leftovers.as_slice()].concat()
    }

    /// Returns once the sources have been scanned, and no log waits to be read.
    pub async fn wait_until_idle(&self) {
        let mut state = self.state.subscribe();
        // The sender lives in `self`, so waiting cannot fail.
        let _ = state.wait_for(|state| state.has_scanned && state.backlog.waiting == 0).await;
    }

    /// Waits until the worker has emptied its queue since the last call. Only one task may call
    /// this, since each signal wakes one waiter.
    pub async fn wait_for_new_events(&self) {
        self.grown.notified().await;
    }
}
