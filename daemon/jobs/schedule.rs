//! The loop that starts work unasked: a pass at the start, then whatever falls due.
//!
//! The cron scheduler only wakes it each minute. What is due is worked out from wall-clock times in
//! the database, so sleep, downtime, a new time zone and an edited config all come to the same
//! thing.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use chrono::{Local, Utc};
use stillroom::time::Time;
use tokio::time::timeout;
use tokio_cron_scheduler::{Job, JobScheduler};

use super::{Jobs, SyncScope, Work, background::Cause};
use crate::{
    fault::explain,
    knowledge::{distill, draw},
    progress::Reporter,
    store::jobs::schedules,
};

/// The scheduler's cron lines start with seconds.
const EVERY_MINUTE: &str = "0 * * * * *";
/// After the clock is set back, the scheduler's next tick may be hours away.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// A schedule that is on.
pub struct ScheduledRun {
    pub work: Work,
    pub line: String,
    /// In the past, if the run has yet to start or to end.
    pub due: Time,
}

/// Runs until the daemon stops, and then waits for the jobs that it started.
pub async fn run_schedule(jobs: Arc<Jobs>) -> Result<()> {
    let (mut scheduler, ticked) = (JobScheduler::new().await?, Arc::clone(&jobs));
    scheduler.add(Job::new(EVERY_MINUTE, move |_, _| ticked.wake())?).await?;
    scheduler.start().await?;
    jobs.stop.run_until_cancelled(jobs.keep_schedule()).await;
    jobs.background.close();
    jobs.background.wait().await;
    Ok(scheduler.shutdown().await?)
}

impl Jobs {
    /// Has what is due start now, and not at the next check.
    pub fn wake(&self) {
        self.wakeup.notify_one();
    }

    async fn keep_schedule(self: &Arc<Self>) {
        let mut last_check = Utc::now();
        if let Err(error) = self.catch_up(&Reporter::default()).await {
            tracing::warn!("the start-up pass failed: {}", explain(&error));
        }
        self.store.shrink().await;
        loop {
            let now = Utc::now();
            let recheck = self.start_due(last_check, now).await.unwrap_or_else(|error| {
                tracing::warn!("cannot tell which jobs are due: {}", explain(&error));
                None
            });
            last_check = now;
            let sleep = recheck.map_or(LONGEST_SLEEP, |it| it.min(LONGEST_SLEEP));
            let _ = timeout(sleep, self.wakeup.notified()).await;
        }
    }

    /// Returns how soon a queued session should be checked again, if there is one.
    async fn start_due(self: &Arc<Self>, last_check: Time, now: Time) -> Result<Option<Duration>> {
        // A job settles in the database before it leaves the queue. Reading the queue first
        // therefore never takes one that has just ended for one that has yet to start.
        let live = self.queue.entries();
        // A line that was edited since the last check may have matched in between.
        for ScheduledRun { work, due, .. } in self.scheduled_runs(last_check.min(now)).await? {
            let is_waiting = due <= now && live.iter().all(|job| job.work != work);
            if is_waiting && self.may_run_automatically(&work).await? {
                self.start(work, Cause::Schedule);
            }
        }
        self.capture_ended_sessions(&live).await?;
        self.draw_stopped_sessions(&live).await
    }

    /// In the pipeline's order. A schedule that is new or was edited counts from `start`.
    pub(super) async fn scheduled_runs(&self, start: Time) -> Result<Vec<ScheduledRun>> {
        let config = self.config.current();
        let mut runs = Vec::new();
        for (work, line) in [
            (Work::Sync(SyncScope::default()), &config.schedule.sync),
            // The default selection leaves old history alone.
            (Work::Draw(draw::Selection::default()), &config.schedule.draw),
            (Work::Brew { max: None }, &config.schedule.brew),
            (Work::Distill(distill::Selection::default()), &config.schedule.distill),
        ] {
            let Some(line) = line.as_ref().filter(|_| config.draw.auto || !work.calls_model())
            else {
                schedules::remove(&self.store, work.kind()).await?;
                continue;
            };
            let from = schedules::follow(&self.store, work.kind(), line.as_str(), start).await?;
            if let Some(due) = line.next_after(from, &Local) {
                runs.push(ScheduledRun { work, line: line.as_str().to_owned(), due });
            }
        }
        Ok(runs)
    }
}
