//! Jobs that no caller waits for: those of the schedule, of the hooks, and retries. They are
//! postponed while a spent budget, a usage limit or a broken config would make them fail.

use std::{
    collections::HashMap,
    sync::{Arc, MutexGuard, PoisonError},
};

use anyhow::Result;
use chrono::{Local, NaiveDate, TimeDelta, Utc};
use stillroom::time::Time;

use super::{
    Jobs, Work,
    queue::{QueuedJob, Ticket},
    work::{Outcome, Shortfall},
};
use crate::{
    almanac::scribe,
    config::Backend,
    fault::explain,
    knowledge::Caller,
    progress::Reporter,
    store::{
        almanac::captures::{self, EndedSession},
        jobs::{
            Origin, schedules,
            stops::{self, Stop},
        },
        spend,
    },
};

/// Why a job runs. That decides whose API keys it uses, and what is marked as done when it ends.
pub enum Cause {
    Schedule,
    FullBatch(Stop),
    PausedSession(Stop),
    EndedSession(EndedSession),
    /// Holds the caller's variables.
    Retry(HashMap<String, String>),
}

impl Jobs {
    /// Queues a job. It has its place by the time that this returns.
    pub(super) fn start(self: &Arc<Self>, work: Work, cause: Cause) -> QueuedJob {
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
                jobs.stop.run_until_cancelled(jobs.run_and_settle(&ticket, &cause)).await
            {
                tracing::warn!("job {}: {}", ticket.entry.id, explain(&error));
            }
        });
        entry
    }

    async fn run_and_settle(&self, ticket: &Ticket, cause: &Cause) -> Result<()> {
        let job = &ticket.entry;
        // The reason to run may have passed while the job waited.
        let had_turn = job.cancel.run_until_cancelled(ticket.turn()).await.is_some();
        if had_turn
            && !matches!(cause, Cause::Retry(_))
            && !self.may_run_automatically(&job.work).await?
        {
            return Ok(());
        }
        let result = self.run_in_turn(ticket, self.perform(job, cause)).await;
        let is_complete = match &result {
            // The work stays due, and starts again once the limits have changed.
            Ok(Shortfall { postponed: Some(reason), .. }) => {
                return self.postpone(reason.clone()).await;
            }
            Ok(Shortfall { failure, .. }) => failure.is_none(),
            Err(_) => false,
        };
        // A job that failed or was cancelled is settled too, or it would start again at once.
        match cause {
            Cause::Schedule => schedules::advance(&self.store, job.work.kind()).await?,
            Cause::FullBatch(stop) if is_complete => {
                stops::mark_batch_drawn(&self.store, stop).await?
            }
            Cause::FullBatch(stop) | Cause::PausedSession(stop) => {
                stops::remove(&self.store, stop).await?;
            }
            Cause::EndedSession(ended) => captures::dequeue(&self.store, ended).await?,
            Cause::Retry(_) => {}
        }
        result.map(drop)
    }

    async fn perform(&self, job: &QueuedJob, cause: &Cause) -> Result<Shortfall> {
        let variables = if let Cause::Retry(callers) = cause { Some(callers) } else { None };
        let caller = Caller { variables, reporter: &job.reporter };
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

/// After this long, automatic work is tried again even if the limits are the same: a smaller job
/// may fit the budget, and one that does not makes no call.
const LONGEST_POSTPONEMENT: TimeDelta = TimeDelta::hours(1);

/// Set when a job has to leave work for later. It lasts until the limits change.
pub struct Postponement {
    reason: String,
    since: Time,
    limits: BudgetState,
}

/// All that decides whether a call is admitted, apart from its size.
#[derive(PartialEq)]
struct BudgetState {
    day: NaiveDate,
    daily_tokens: u64,
    backend: Option<Backend>,
    paused_until: Vec<Time>,
}

impl Jobs {
    pub(super) async fn may_run_automatically(&self, work: &Work) -> Result<bool> {
        let is_on = match work {
            _ if !work.calls_model() => return Ok(true),
            Work::Wiki(_) => captures::is_on(&self.store).await?,
            _ => self.config.current().draw.auto,
        };
        let is_blocked = work.blocker(&self.config.current()).is_some();
        Ok(is_on && !is_blocked && self.why_postponed().await?.is_none())
    }

    pub(super) async fn postpone(&self, reason: String) -> Result<()> {
        let limits = self.limits().await?;
        *self.postponement() = Some(Postponement { reason, since: Utc::now(), limits });
        Ok(())
    }

    /// Why automatic work waits, if it does.
    pub(super) async fn why_postponed(&self) -> Result<Option<String>> {
        if let Some(reason) = self.config.bar_to_models() {
            return Ok(Some(reason));
        }
        let limits = self.limits().await?;
        let mut postponement = self.postponement();
        postponement.take_if(|it| {
            it.limits != limits || (Utc::now() - it.since).abs() > LONGEST_POSTPONEMENT
        });
        Ok(postponement.as_ref().map(|it| it.reason.clone()))
    }

    async fn limits(&self) -> Result<BudgetState> {
        let (config, pauses) = (self.config.current(), spend::pauses(&self.store).await?);
        Ok(BudgetState {
            day: Local::now().date_naive(),
            daily_tokens: config.llm.daily_tokens,
            backend: config.llm.backend,
            paused_until: pauses.iter().map(|pause| pause.until).collect(),
        })
    }

    fn postponement(&self) -> MutexGuard<'_, Option<Postponement>> {
        self.postponement.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
