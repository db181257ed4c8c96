//! A job's life: it waits for its turn, runs unless it is cancelled, and enters the history.

use anyhow::Result;
use chrono::Utc;

use super::{
    Jobs, Work,
    queue::{Entry, Ticket},
    work::{Outcome, Shortfall},
};
use crate::{
    fault::{Fault, explain},
    progress::{Progress, Reporter},
    redact::redact,
    store::jobs::{self, Ended, Ending, Origin, stages},
};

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
            if job.work.calls_model()
                && let Some(reason) = self.config.bar_to_models()
            {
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
    async fn record(&self, job: &Entry, ending: Ending, error: Option<&str>) {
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
