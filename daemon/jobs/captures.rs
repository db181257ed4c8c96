//! Sessions that have ended, and their capture into a wiki.
//!
//! Some agents report the end of a session through a hook. A session of any other agent counts as
//! ended once its log is quiet, and so does one that may have ended while no daemon ran.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use stillroom::time::Time;

use super::{Jobs, Work, background::Cause, queue::QueuedJob};
use crate::{almanac::scribe::WikiTask, progress::Reporter, store::almanac::captures};

/// Every Stop hook causes a scan for quiet logs, so a scan normally covers only this span. Once in
/// each such span it covers all time, to find logs that were indexed late.
const LOOK_BACK: TimeDelta = TimeDelta::hours(1);

impl Jobs {
    /// Takes note that the session in `log` has ended.
    pub async fn session_ended(&self, log: PathBuf) -> Result<()> {
        // The index knows a log by its real path.
        let log = tokio::fs::canonicalize(&log).await.unwrap_or(log);
        captures::queue(&self.store, &log.to_string_lossy()).await?;
        self.wake();
        Ok(())
    }

    /// Starts the captures that are due and not among `live`.
    pub(super) async fn capture_ended_sessions(self: &Arc<Self>, live: &[QueuedJob]) -> Result<()> {
        self.queue_quiet_sessions().await?;
        if self.why_postponed().await?.is_some() {
            return Ok(());
        }
        let mut is_caught_up = false;
        for ended in captures::queued(&self.store).await? {
            let mut capture = self.scribe.capture_for(&ended.log).await?;
            if capture.is_none() && !is_caught_up {
                // The index may only be behind.
                self.ingest.catch_up(&Reporter::default()).await?;
                is_caught_up = true;
                capture = self.scribe.capture_for(&ended.log).await?;
            }
            match capture.map(WikiTask::Capture).map(Work::Wiki) {
                None => captures::dequeue(&self.store, &ended).await?,
                Some(work) if live.iter().any(|job| job.work == work) => {}
                Some(work) => drop(self.start(work, Cause::EndedSession(ended))),
            }
        }
        Ok(())
    }

    async fn queue_quiet_sessions(&self) -> Result<()> {
        let (now, idle) = (Utc::now(), TimeDelta::from_std(self.config.current().almanac.idle));
        let Some(quiet_since) = idle.ok().and_then(|idle| now.checked_sub_signed(idle)) else {
            return Ok(());
        };
        let mut last_full_scan = self.last_full_scan.lock().await;
        let start = start_of_scan(*last_full_scan, now, quiet_since);
        let span = start.unwrap_or(Time::MIN_UTC)..quiet_since;
        captures::queue_quiet(&self.store, span, self.opened_at).await?;
        if start.is_none() {
            captures::prune_marks(&self.store).await?;
            *last_full_scan = Some(now);
        }
        Ok(())
    }
}

/// How far back to look for logs that fell quiet. `None` means with no limit.
fn start_of_scan(last_full_scan: Option<Time>, now: Time, quiet_since: Time) -> Option<Time> {
    last_full_scan.filter(|&at| (now - at).abs() < LOOK_BACK)?;
    quiet_since.checked_sub_signed(LOOK_BACK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_goes_all_the_way_back_only_at_first_and_then_hourly() {
        let at = |minutes| Time::UNIX_EPOCH + TimeDelta::minutes(minutes);
        let start = |last: Option<i64>| start_of_scan(last.map(at), at(600), at(570));
        let lasts = [None, Some(541), Some(540), Some(900)];
        assert_eq!(lasts.map(start), [None, Some(at(510)), None, None]);
    }
}
