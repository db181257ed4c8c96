//! Sessions that a Stop hook has queued, and when each is drawn.
//!
//! Stop fires before the agent has written its answer. So the session is queued, not a turn, and
//! what there is to draw is read from the index when the time comes.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
use chrono::Utc;
use stillroom::time::Time;

use super::{Jobs, Work, background::Cause, queue::Entry};
use crate::{
    knowledge::draw::{Selection, TURNS_PER_BATCH},
    progress::Reporter,
    store::stops::{self, Stop, Undrawn},
};

#[derive(Debug, PartialEq, Eq)]
enum Step {
    Wait,
    DrawBatch,
    DrawRest,
    Forget,
}

impl Jobs {
    /// Takes note that an agent has ended a turn in `log`.
    pub async fn turn_ended(&self, log: PathBuf) -> Result<()> {
        self.ingest.notice(log.clone());
        if self.config.current().draw.auto {
            // The index knows a log by its real path.
            let log = tokio::fs::canonicalize(&log).await.unwrap_or(log);
            stops::queue(&self.store, &log.to_string_lossy()).await?;
            self.wake();
        }
        Ok(())
    }

    /// Starts the draws that are due and not among `live`. Returns whether a session is to be
    /// looked at again soon.
    pub(super) async fn draw_stopped_sessions(self: &Arc<Self>, live: &[Entry]) -> Result<bool> {
        let is_on = self.config.current().draw.auto;
        let mut any_queued = false;
        for stop in stops::queued(&self.store).await? {
            let work =
                Work::Draw(Selection { paths: vec![(&stop.log).into()], ..Selection::default() });
            if !is_on {
                stops::remove(&self.store, &stop).await?;
                continue;
            }
            if !self.may_run_unasked(&work).await? {
                continue;
            }
            any_queued = true;
            if live.iter().any(|job| job.work == work) {
                continue;
            }
            let mut step = self.next_step(&stop).await?;
            if step == Step::Forget {
                // The index may only be behind.
                self.ingest.catch_up(&Reporter::default()).await?;
                step = self.next_step(&stop).await?;
            }
            match step {
                Step::Wait => {}
                Step::DrawBatch => drop(self.start(work, Cause::FullBatch(stop))),
                Step::DrawRest => drop(self.start(work, Cause::PausedSession(stop))),
                Step::Forget => stops::remove(&self.store, &stop).await?,
            }
        }
        Ok(any_queued)
    }

    async fn next_step(&self, stop: &Stop) -> Result<Step> {
        let turns = stops::undrawn(&self.store, &stop.log).await?;
        Ok(step(stop, turns, self.config.current().schedule.session_pause, Utc::now()))
    }
}

fn step(stop: &Stop, turns: Undrawn, pause: Duration, now: Time) -> Step {
    let quiet_for = (now - stop.stopped_at.max(turns.log_modified)).to_std().unwrap_or_default();
    // An unfinished turn is waited for: its end is written, or it counts as ended when idle.
    let has_paused = quiet_for >= pause && turns.unfinished == 0;
    // Turns that cannot be drawn keep a batch full, so one stop gives at most one such draw.
    let batch_is_full = turns.finished >= TURNS_PER_BATCH as u64 && !stop.batch_drawn;
    match (has_paused, batch_is_full) {
        (true, _) if turns.finished == 0 => Step::Forget,
        (true, _) => Step::DrawRest,
        (false, true) => Step::DrawBatch,
        (false, false) => Step::Wait,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_is_drawn_once_it_pauses_or_a_batch_fills() {
        let at = |seconds| Time::UNIX_EPOCH + Duration::from_secs(seconds);
        let full = TURNS_PER_BATCH as u64;
        for (stopped, written, finished, unfinished, batch_drawn, expected) in [
            (0, 0, 1, 0, false, Step::DrawRest),
            (1, 0, 1, 0, false, Step::Wait),
            (0, 1, 1, 0, false, Step::Wait),
            (0, 0, 1, 1, false, Step::Wait),
            (0, 0, 0, 0, false, Step::Forget),
            (59, 59, full, 1, false, Step::DrawBatch),
            (59, 59, full, 0, true, Step::Wait),
            (0, 0, 1, 0, true, Step::DrawRest),
        ] {
            let stop = Stop { log: String::new(), stopped_at: at(stopped), batch_drawn };
            let turns = Undrawn { log_modified: at(written), finished, unfinished };
            assert_eq!(step(&stop, turns, Duration::from_secs(60), at(60)), expected);
        }
    }
}
