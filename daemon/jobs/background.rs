//! Jobs that no caller waits for: those of the schedule, of the hooks, and retries.

use std::{collections::HashMap, sync::Arc};

use anyhow::Result;

use super::{
    Jobs, Work,
    queue::{Entry, Ticket},
    work::{Outcome, Shortfall},
};
use crate::{
    almanac::scribe,
    fault::explain,
    knowledge::Caller,
    progress::Reporter,
    store::{
        almanac::captures::{self, EndedSession},
        jobs::{
            Origin, schedules,
            stops::{self, Stop},
        },
    },
};

/// Why a job runs. That decides whose keys it has, and what is settled when it ends.
pub enum Cause {
    Schedule,
    FullBatch(Stop),
    PausedSession(Stop),
    EndedSession(EndedSession),
    /// Holds the caller's values for [`stillroom::MODEL_VARIABLES`].
    Retry(HashMap<String, String>),
}

impl Jobs {
    /// Queues a job. It has its place by the time that this returns.
    pub(super) fn start(self: &Arc<Self>, work: Work, cause: Cause) -> Entry {
        let origin = match cause {
            Cause::Schedule => Origin::Schedule,
            Cause::FullBatch(_) | Cause::PausedSession(_) | Cause::EndedSession(_) => Origin::Hook,
            Cause::Retry(_) => Origin::Retry,
        };
        let ticket = self.queue.join(work, origin, Reporter::default());
        let (entry, jobs) = (ticket.entry.clone(), Arc::clone(self));
        self.background.spawn(async move {
            // A job that the daemon's exit cuts short settles nothing, and so is due again.
            if let Some(Err(error)) =
                jobs.stop.run_until_cancelled(jobs.see_through(&ticket, &cause)).await
            {
                tracing::warn!("job {}: {}", ticket.entry.id, explain(&error));
            }
        });
        entry
    }

    async fn see_through(&self, ticket: &Ticket, cause: &Cause) -> Result<()> {
        let job = &ticket.entry;
        // The reason to run may have passed while the job waited.
        let had_turn = job.cancel.run_until_cancelled(ticket.turn()).await.is_some();
        if had_turn && !matches!(cause, Cause::Retry(_)) && !self.may_run_unasked(&job.work).await?
        {
            return Ok(());
        }
        let result = self.run_in_turn(ticket, self.perform(job, cause)).await;
        let is_whole = match &result {
            // The work stays due, and starts again once the hold is over.
            Ok(Shortfall { postponed: Some(reason), .. }) => {
                return self.hold_back(reason.clone()).await;
            }
            Ok(Shortfall { failure, .. }) => failure.is_none(),
            Err(_) => false,
        };
        // A job that failed or was cancelled is settled too, or it would start again at once.
        match cause {
            Cause::Schedule => schedules::advance(&self.store, job.work.kind()).await?,
            Cause::FullBatch(stop) if is_whole => {
                stops::mark_batch_drawn(&self.store, stop).await?
            }
            Cause::FullBatch(stop) | Cause::PausedSession(stop) => {
                stops::remove(&self.store, stop).await?;
            }
            Cause::EndedSession(ended) => captures::settle(&self.store, ended).await?,
            Cause::Retry(_) => {}
        }
        result.map(drop)
    }

    async fn perform(&self, job: &Entry, cause: &Cause) -> Result<Shortfall> {
        let variables = match cause {
            _ if !job.work.calls_model() => HashMap::new(),
            Cause::Retry(callers) => {
                self.config.model_variables()?.into_iter().chain(callers.clone()).collect()
            }
            _ => self.config.model_variables()?,
        };
        let caller = Caller { variables: &variables, reporter: &job.reporter };
        Ok(match job.work.clone() {
            Work::Sync(scope) => self.sync(scope, &job.reporter).await?.shortfall(),
            Work::Draw(selection) => self.knowledge.draw(selection, caller).await?.shortfall(),
            Work::Brew { max } => self.knowledge.brew(max, caller).await?.shortfall(),
            Work::Distill(selection) => {
                self.knowledge.distill(selection, caller).await?.shortfall()
            }
            Work::Wiki(wiki_task) => {
                let Caller { variables, reporter } = caller;
                let caller = scribe::Caller { variables, reporter, listener: None };
                self.scribe.run(&wiki_task, caller).await?.shortfall()
            }
        })
    }
}
