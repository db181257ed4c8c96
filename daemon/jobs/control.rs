//! What a person can do with jobs: list, cancel and retry them.

use std::{collections::HashMap, slice, sync::Arc};

use anyhow::{Context, Result, bail};
use chrono::Utc;
use stillroom::time::Time;

use super::{Jobs, Work, background::Cause, queue::QueuedJob, schedule::ScheduledRun};
use crate::{
    fault::{Fault, Warning},
    knowledge::draw::Selection,
    progress::Progress,
    store::{
        jobs::{
            self, Ended, Ending, JobId, Origin,
            stops::{self, Stop},
        },
        knowledge::parked,
        resolve_prefix,
    },
};

pub struct Overview {
    /// Running and queued, in order of arrival.
    pub live: Vec<Job>,
    /// The failures that nothing has yet put right, newest first.
    pub failed: Vec<Job>,
    /// The rest of the history, newest first.
    pub ended: Vec<Job>,
    pub next: Vec<ScheduledRun>,
    pub sessions: Vec<Stop>,
    /// Why automatic model work waits, if it does.
    pub postponed: Option<String>,
    pub warnings: Vec<Warning>,
}

pub struct Job {
    pub id: JobId,
    pub work: Work,
    pub origin: Origin,
    pub queued_at: Time,
    pub state: State,
}

pub enum State {
    Queued,
    Running(Progress),
    Ended { ending: Ending, at: Time, error: Option<String> },
}

impl Jobs {
    pub async fn overview(&self) -> Result<Overview> {
        // A job is recorded before it leaves the queue, so in this order none is missed.
        let mut entries = self.queue.entries();
        let history = jobs::history(&self.store).await?;
        entries.retain(|entry| history.iter().all(|ended| ended.id != entry.id));
        let (failed, ended): (Vec<_>, Vec<_>) = history.into_iter().partition(|job| job.standing);

        let mut warnings = self.config.warnings();
        if self.config.current().draw.auto
            && let Err(error) = self.config.recorded_variables()
        {
            warnings.push(Warning::new("", format!("{error:#}")));
        }
        Ok(Overview {
            live: entries.iter().map(|entry| Job::live(entry, &entries)).collect(),
            failed: failed.into_iter().map(Job::ended).collect::<Result<_>>()?,
            ended: ended.into_iter().map(Job::ended).collect::<Result<_>>()?,
            next: self.scheduled_runs(Utc::now()).await?,
            sessions: stops::queued(&self.store).await?,
            postponed: self.why_postponed().await?,
            warnings,
        })
    }

    /// Stops a job and waits until it is gone, or takes a failed one off the list.
    pub async fn cancel(&self, id: JobId) -> Result<Job> {
        if let Some(entry) = self.queue.entries().iter().find(|entry| entry.id == id) {
            self.queue.cancel(entry).await;
            return Job::ended(self.recorded(id).await?);
        }
        let job = self.recorded(id).await?;
        if !job.standing {
            bail!(Fault::Precondition(format!("job {id} has already ended.")));
        }
        jobs::dismiss(&self.store, id).await?;
        Job::ended(job)
    }

    /// Queues the work of a job that did not succeed again.
    pub async fn retry(
        self: &Arc<Self>,
        id: JobId,
        variables: HashMap<String, String>,
    ) -> Result<Job> {
        let refusal =
            |state| Fault::Precondition(format!("job {id} {state}, so there is nothing to retry."));
        let is_live = self.queue.entries().iter().any(|entry| entry.id == id);
        let Job { work, state, .. } = match self.recorded(id).await {
            Err(_) if is_live => bail!(refusal("has not ended")),
            job => Job::ended(job?)?,
        };
        if matches!(state, State::Ended { ending: Ending::Done, .. }) {
            bail!(refusal("succeeded"));
        }
        Ok(self.start_again(work, variables))
    }

    /// Unparks a turn, given its id or the start of it, and queues a draw of that turn alone.
    pub async fn retry_turn(
        self: &Arc<Self>,
        typed: &str,
        variables: HashMap<String, String>,
    ) -> Result<Job> {
        let parked = parked::list(&self.store).await?.into_iter().map(|parked| parked.turn);
        let matches = parked.filter(|turn| turn.starts_with(typed)).collect();
        let turn = resolve_prefix(typed, matches, "parked turn", "jobs")?;
        parked::unpark(&self.store, slice::from_ref(&turn)).await?;
        // With a `max`, the turn is taken however old its log is.
        let selection = Selection { turn: Some(turn), max: Some(1), ..Selection::default() };
        Ok(self.start_again(Work::Draw(selection), variables))
    }

    fn start_again(self: &Arc<Self>, work: Work, variables: HashMap<String, String>) -> Job {
        let entry = self.start(work, Cause::Retry(variables));
        Job::live(&entry, &self.queue.entries())
    }

    async fn recorded(&self, id: JobId) -> Result<Ended> {
        let missing =
            || Fault::NotFound(format!("no job has the id {id}. `stillroom jobs` lists them."));
        Ok(jobs::get(&self.store, id).await?.ok_or_else(missing)?)
    }
}

impl Job {
    fn live(entry: &QueuedJob, queue: &[QueuedJob]) -> Self {
        let state = if entry.waits_among(queue) {
            State::Queued
        } else {
            State::Running(entry.reporter.borrow().clone())
        };
        let &QueuedJob { id, origin, queued_at, .. } = entry;
        Self { id, work: entry.work.clone(), origin, queued_at, state }
    }

    fn ended(job: Ended) -> Result<Self> {
        let Ended { id, work, origin, ending, error, queued_at, ended_at: at, .. } = job;
        let work = serde_json::from_str(&work).with_context(|| format!("cannot read job {id}"))?;
        Ok(Self { id, work, origin, queued_at, state: State::Ended { ending, at, error } })
    }
}
