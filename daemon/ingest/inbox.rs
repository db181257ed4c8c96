//! Hints for the worker. They merge instead of queueing, so none is dropped and they stay bounded.

use std::{
    collections::HashSet,
    mem,
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

use tokio::sync::{Notify, oneshot};

/// Past this many changed files, looking at everything is no slower.
const MAX_PATHS: usize = 4_096;

pub type Waiter = oneshot::Sender<Result<(), String>>;

#[derive(Default)]
pub struct Inbox {
    hints: Mutex<Hints>,
    posted: Notify,
}

#[derive(Default)]
pub struct Hints {
    pub paths: HashSet<PathBuf>,
    pub scan: bool,
    /// To be told once a scan made after their arrival has been worked off.
    pub waiters: Vec<Waiter>,
}

impl Inbox {
    pub fn notice(&self, path: PathBuf) {
        self.post(|hints| {
            if hints.paths.len() < MAX_PATHS {
                hints.paths.insert(path);
            } else {
                hints.scan = true;
            }
        });
    }

    pub fn request_scan(&self) {
        self.post(|hints| hints.scan = true);
    }

    pub fn request_catch_up(&self) -> oneshot::Receiver<Result<(), String>> {
        let (waiter, outcome) = oneshot::channel();
        self.post(|hints| {
            hints.scan = true;
            hints.waiters.push(waiter);
        });
        outcome
    }

    pub fn take(&self) -> Hints {
        mem::take(&mut self.hints.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub async fn wait(&self) {
        self.posted.notified().await;
    }

    fn post(&self, change: impl FnOnce(&mut Hints)) {
        change(&mut self.hints.lock().unwrap_or_else(PoisonError::into_inner));
        self.posted.notify_one();
    }
}
