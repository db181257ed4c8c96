//! Hints for the worker. They merge instead of queueing, so none is dropped and they stay bounded.

use std::{
    collections::HashSet,
    mem,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use tokio::sync::{Notify, oneshot};

use crate::logs::source::Survey;

/// Past this many changed files, looking at everything is no slower.
const MOST_PATHS: usize = 4_096;

pub type Waiter = oneshot::Sender<Result<(), String>>;
pub type Onlooker = oneshot::Sender<Arc<Survey>>;

#[derive(Default)]
pub struct Inbox {
    hints: Mutex<Hints>,
    bell: Notify,
}

#[derive(Default)]
pub struct Hints {
    pub paths: HashSet<PathBuf>,
    pub survey: bool,
    /// To be told once a survey made after their arrival has been worked off.
    pub waiters: Vec<Waiter>,
    /// To be shown the survey.
    pub onlookers: Vec<Onlooker>,
}

impl Inbox {
    pub fn notice(&self, path: PathBuf) {
        self.post(|hints| {
            if hints.paths.len() < MOST_PATHS {
                hints.paths.insert(path);
            } else {
                hints.survey = true;
            }
        });
    }

    pub fn request_survey(&self) {
        self.post(|hints| hints.survey = true);
    }

    pub fn request_catch_up(
        &self,
        onlooker: Option<Onlooker>,
    ) -> oneshot::Receiver<Result<(), String>> {
        let (waiter, outcome) = oneshot::channel();
        self.post(|hints| {
            hints.survey = true;
            hints.waiters.push(waiter);
            hints.onlookers.extend(onlooker);
        });
        outcome
    }

    pub fn take(&self) -> Hints {
        mem::take(&mut self.hints.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub async fn rung(&self) {
        self.bell.notified().await;
    }

    fn post(&self, change: impl FnOnce(&mut Hints)) {
        change(&mut self.hints.lock().unwrap_or_else(PoisonError::into_inner));
        self.bell.notify_one();
    }
}
