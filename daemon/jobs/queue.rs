//! The jobs that are queued or running. Model work runs one job at a time, in the order asked.

use std::sync::atomic::{AtomicI64, Ordering};

use chrono::Utc;
use stillroom::time::Time;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::Work;
use crate::{
    progress::Reporter,
    store::jobs::{JobId, Origin},
};

pub struct Queue {
    /// In order of arrival.
    entries: watch::Sender<Vec<Entry>>,
    last_id: AtomicI64,
}

#[derive(Clone)]
pub struct Entry {
    pub id: JobId,
    pub work: Work,
    pub origin: Origin,
    pub queued_at: Time,
    pub reporter: Reporter,
    pub cancel: CancellationToken,
}

/// A place in the queue. Dropping it gives the place up, so a job that is dropped blocks nothing.
pub struct Ticket {
    pub entry: Entry,
    entries: watch::Sender<Vec<Entry>>,
}

impl Queue {
    pub fn new(last_id: JobId) -> Self {
        Self { entries: watch::Sender::default(), last_id: last_id.into() }
    }

    pub fn join(&self, work: Work, origin: Origin, reporter: Reporter) -> Ticket {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let cancel = CancellationToken::new();
        let entry = Entry { id, work, origin, queued_at: Utc::now(), reporter, cancel };
        self.entries.send_modify(|entries| entries.push(entry.clone()));
        Ticket { entry, entries: self.entries.clone() }
    }

    pub fn entries(&self) -> Vec<Entry> {
        self.entries.borrow().clone()
    }

    /// Tells a job to stop, and returns once it has left.
    pub async fn cancel(&self, job: &Entry) {
        job.cancel.cancel();
        wait_until(&self.entries, |entries| entries.iter().all(|entry| entry.id != job.id)).await;
    }
}

impl Entry {
    /// Whether one of `entries` has to end before this can start.
    pub fn waits_among(&self, entries: &[Self]) -> bool {
        let mut earlier = entries.iter().take_while(|entry| entry.id != self.id);
        self.work.calls_model() && earlier.any(|entry| entry.work.calls_model())
    }
}

impl Ticket {
    pub fn must_wait(&self) -> bool {
        self.entry.waits_among(&self.entries.borrow())
    }

    pub async fn turn(&self) {
        wait_until(&self.entries, |entries| !self.entry.waits_among(entries)).await;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.entries.send_modify(|entries| entries.retain(|entry| entry.id != self.entry.id));
    }
}

async fn wait_until(entries: &watch::Sender<Vec<Entry>>, condition: impl Fn(&[Entry]) -> bool) {
    // This fails only without a sender, and one is borrowed here.
    let _ = entries.subscribe().wait_for(|entries| condition(entries)).await;
}
