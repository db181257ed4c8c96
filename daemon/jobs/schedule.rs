//! The loop that starts work unasked: a pass at the start, then whatever falls due.
//!
//! Timers only make it look. What is due is worked out from wall-clock times in the database, so
//! sleep, downtime, a new time zone and an edited config all come to the same thing.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use chrono::{Local, Utc};
use stillroom::time::Time;
use tokio::time::sleep;

use super::{Jobs, SyncScope, Work, background::Cause, tick};
use crate::{
    fault::explain,
    knowledge::{distill, draw},
    progress::Reporter,
    store::jobs::schedules,
};

/// Nothing tells us of an edited config, a clock that jumps or a machine that wakes. This is how
/// long they can go unnoticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

/// When to look again.
#[derive(Default)]
struct Outlook {
    session_recheck: Option<Duration>,
    appointment_is_near: bool,
}

pub async fn run_schedule(jobs: Arc<Jobs>) -> Result<()> {
    jobs.stop.run_until_cancelled(jobs.keep_schedule()).await;
    jobs.background.close();
    jobs.background.wait().await;
    Ok(())
}

impl Jobs {
    /// Has what is due start now, and not at the next look.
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
            let outlook = self.start_due(last_check, now).await.unwrap_or_else(|error| {
                tracing::warn!("cannot tell which jobs are due: {}", explain(&error));
                Outlook::default()
            });
            last_check = now;
            let rest = outlook.session_recheck.map_or(LONGEST_SLEEP, |it| it.min(LONGEST_SLEEP));
            tokio::select! {
                () = self.wakeup.notified() => {}
                () = sleep(rest) => {}
                // If this fails, the run starts late by at most one rest.
                Ok(()) = tick::next_minute(), if outlook.appointment_is_near => {}
            }
        }
    }

    async fn start_due(self: &Arc<Self>, last_check: Time, now: Time) -> Result<Outlook> {
        // A job settles in the database before it leaves the queue. Reading the queue first
        // therefore never takes one that has just ended for one that has yet to start.
        let live = self.queue.entries();
        let mut appointment_is_near = false;
        // A line that was edited since the last look may have matched in between.
        for ScheduledRun { work, due, .. } in self.scheduled_runs(last_check.min(now)).await? {
            if due > now {
                appointment_is_near |= due <= now + LONGEST_SLEEP;
            } else if live.iter().all(|job| job.work != work)
                && self.may_run_automatically(&work).await?
            {
                self.start(work, Cause::Schedule);
            }
        }
        self.capture_ended_sessions(&live).await?;
        let session_recheck = self.draw_stopped_sessions(&live).await?;
        Ok(Outlook { session_recheck, appointment_is_near })
    }
}

/// A schedule that is on.
pub struct ScheduledRun {
    pub work: Work,
    pub line: String,
    /// In the past, if the run has yet to start or to end.
    pub due: Time,
}

impl Jobs {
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
                schedules::forget(&self.store, work.kind()).await?;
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
