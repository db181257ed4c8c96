//! The loop that starts work unasked: a pass at the start, then whatever falls due.
//!
//! The scheduler only ticks. What is due is worked out from wall-clock times in the database, so
//! sleep, downtime, a new time zone and an edited config all come to the same thing.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use chrono::Utc;
use stillroom::time::Time;
use tokio_cron_scheduler::{Job, JobScheduler};

use super::{Jobs, background::Cause};
use crate::progress::Reporter;

/// The scheduler's cron lines start with seconds.
const EVERY_MINUTE: &str = "0 * * * * *";
/// How often to look while a session waits to be drawn.
const SESSION_RECHECK: Duration = Duration::from_secs(1);

pub async fn run_schedule(jobs: Arc<Jobs>) -> Result<()> {
    let ticked = Arc::clone(&jobs);
    let mut scheduler = JobScheduler::new().await?;
    scheduler.add(Job::new(EVERY_MINUTE, move |_, _| ticked.wake())?).await?;
    scheduler.start().await?;

    jobs.stop.run_until_cancelled(jobs.keep_schedule()).await;
    jobs.background.close();
    jobs.background.wait().await;
    Ok(scheduler.shutdown().await?)
}

impl Jobs {
    /// Has what is due start now, and not at the next tick.
    pub fn wake(&self) {
        self.bell.notify_one();
    }

    async fn keep_schedule(self: &Arc<Self>) {
        let mut last_look = Utc::now();
        if let Err(error) = self.catch_up(&Reporter::default()).await {
            tracing::warn!("the start-up pass failed: {error:#}");
        }
        loop {
            let now = Utc::now();
            let sessions_wait = self.start_due(last_look, now).await.unwrap_or_else(|error| {
                tracing::warn!("cannot tell which jobs are due: {error:#}");
                false
            });
            last_look = now;
            tokio::select! {
                () = self.bell.notified() => {}
                () = tokio::time::sleep(SESSION_RECHECK), if sessions_wait => {}
            }
        }
    }

    /// Returns whether a session still waits to be drawn.
    async fn start_due(self: &Arc<Self>, last_look: Time, now: Time) -> Result<bool> {
        // A job settles in the database before it leaves the queue. Reading the queue first
        // therefore never takes one that has just ended for one that has yet to start.
        let live = self.queue.entries();
        // A line that was edited since the last look may have matched in between.
        for appointment in self.timetable(last_look.min(now)).await? {
            if appointment.due <= now
                && live.iter().all(|job| job.work != appointment.work)
                && self.may_run_unasked(&appointment.work).await?
            {
                self.start(appointment.work, Cause::Schedule);
            }
        }
        self.capture_ended_sessions(&live).await?;
        self.draw_stopped_sessions(&live).await
    }
}
