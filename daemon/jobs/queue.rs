//! The queue of jobs. A job waits for its turn, runs unless it is cancelled, and enters the history.
//! Model work runs one job at a time, in the order asked.

use std::sync::atomic::{AtomicI64, Ordering};

use anyhow::Result;
use chrono::Utc;
use stillroom::time::Time;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{
    Jobs, Work,
    work::{Outcome, Shortfall},
};
use crate::{
    fault::{Fault, explain},
    progress::{Progress, Reporter},
    redact::redact,
    store::jobs::{self, Ended, Ending, JobId, Origin, stages},
};

pub struct Queue {
    /// In order of arrival.
    entries: watch::Sender<Vec<QueuedJob>>,
    last_id: AtomicI64,
}

#[derive(Clone)]
pub struct QueuedJob {
    pub id: JobId,
    pub work: Work,
    pub origin: Origin,
    pub queued_at: Time,
    pub reporter: Reporter,
    pub cancel: CancellationToken,
}

/// A place in the queue. Dropping it gives the place up, so a job that is dropped blocks nothing.
pub struct Ticket {
    pub entry: QueuedJob,
    entries: watch::Sender<Vec<QueuedJob>>,
}

impl Queue {
    pub fn new(last_id: JobId) -> Self {
        Self { entries: watch::Sender::default(), last_id: last_id.into() }
    }

    pub fn join(&self, work: Work, origin: Origin, reporter: Reporter) -> Ticket {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let cancel = CancellationToken::new();
        let entry = QueuedJob { id, work, origin, queued_at: Utc::now(), reporter, cancel };
        self.entries.send_modify(|entries| entries.push(entry.clone()));
        Ticket { entry, entries: self.entries.clone() }
    }

    pub fn entries(&self) -> Vec<QueuedJob> {
        self.entries.borrow().clone()
    }

    /// Tells a job to stop, and returns once it has left.
    pub async fn cancel(&self, job: &QueuedJob) {
        job.cancel.cancel();
        wait_until(&self.entries, |entries| entries.iter().all(|entry| entry.id != job.id)).await;
    }
}

impl QueuedJob {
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

async fn wait_until(
    entries: &watch::Sender<Vec<QueuedJob>>,
    condition: impl Fn(&[QueuedJob]) -> bool,
) {
    // This fails only without a sender, and one is borrowed here.
    let _ = entries.subscribe().wait_for(|entries| condition(entries)).await;
}

impl Jobs {
    /// Runs `task`, which does `work`, as the job of a caller who waits for it.
    pub async fn run<R: Outcome>(
        &self,
        work: Work,
        reporter: &Reporter,
        task: impl Future<Output = Result<R>>,
    ) -> Result<R> {
        let ticket = self.queue.join(work, Origin::Command, reporter.clone());
        self.run_in_turn(&ticket, task).await
    }

    pub(super) async fn run_in_turn<R: Outcome>(
        &self,
        ticket: &Ticket,
        task: impl Future<Output = Result<R>>,
    ) -> Result<R> {
        let job = &ticket.entry;
        let attempt = async {
            if ticket.must_wait() {
                let activity = "Waiting for an earlier job".to_owned();
                job.reporter.send_replace(Progress { activity, ..Progress::default() });
                ticket.turn().await;
            }
            if job.work.reads_turns() {
                self.ingest.catch_up(&job.reporter).await?;
            }
            if let Some(reason) = job.work.blocker(&self.config.current()) {
                return Err(Fault::Precondition(reason).into());
            }
            task.await
        };
        let Some(result) = job.cancel.run_until_cancelled(attempt).await else {
            self.record(job, Ending::Cancelled, None).await;
            let reason = format!("job {} was cancelled. Finished work is kept.", job.id);
            return Err(Fault::Precondition(reason).into());
        };
        let Shortfall { failure, postponed } = match &result {
            Ok(report) => report.shortfall(),
            // A mistyped command is no failure to keep: its caller is told, and no retry can help.
            Err(error) if job.origin == Origin::Command && is_bad_request(error) => return result,
            Err(error) => Shortfall { failure: Some(explain(error)), postponed: None },
        };
        if let Some(stage) = job.work.model_stage() {
            stages::record(&self.store, stage, failure.as_deref()).await;
        }
        let ending = match (&failure, &postponed) {
            (Some(_), _) => Ending::Failed,
            (None, Some(_)) => Ending::Postponed,
            (None, None) => Ending::Done,
        };
        self.record(job, ending, failure.or(postponed).as_deref()).await;
        result
    }

    /// A failure to record a job is only logged: the job's own result matters more.
    async fn record(&self, job: &QueuedJob, ending: Ending, error: Option<&str>) {
        let saved = async {
            let ended = Ended {
                id: job.id,
                work: serde_json::to_string(&job.work)?,
                origin: job.origin,
                ending,
                error: error.map(|error| redact(error).into_owned()),
                queued_at: job.queued_at,
                ended_at: Utc::now(),
                standing: ending == Ending::Failed,
            };
            anyhow::Ok(jobs::record(&self.store, &ended).await?)
        };
        if let Err(error) = saved.await {
            tracing::warn!("cannot record job {}: {}", job.id, explain(&error));
        }
    }
}

fn is_bad_request(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Fault::Invalid(_) | Fault::NotFound(_)))
}
