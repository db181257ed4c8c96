//! Sessions that a Stop hook has queued, and when each is drawn.
//!
//! Stop fires before the agent has written its answer. So the session is queued, not a turn, and
//! what there is to draw is read from the index when the time comes.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
use chrono::Utc;
use stillroom::time::Time;

use super::{Jobs, Work, background::Cause, queue::QueuedJob};
use crate::{
    fs::paths::resolve_links,
    knowledge::draw::{Selection, TURNS_PER_DRAFT},
    progress::Reporter,
    store::jobs::stops::{self, Stop, Undrawn},
};

const SHORTEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq, Eq)]
enum SessionAction {
    Wait(Duration),
    DrawBatch,
    DrawRest,
    Dequeue,
}

impl Jobs {
    /// Takes note that an agent has ended a turn in `log`.
    pub async fn turn_ended(&self, log: PathBuf) -> Result<()> {
        self.ingest.notice(log.clone());
        if self.config.current().draw.auto {
            // The index knows a log by its real path.
            let log = tokio::task::spawn_blocking(move || resolve_links(&log)).await?;
            stops::queue(&self.store, &log.to_string_lossy()).await?;
            self.wake();
        }
        Ok(())
    }

    /// Starts the draws that are due and not among `live`. Returns how soon a session is to be
    /// looked at again, if any is.
    pub(super) async fn draw_stopped_sessions(
        self: &Arc<Self>,
        live: &[QueuedJob],
    ) -> Result<Option<Duration>> {
        let mut waits = Vec::new();
        for stop in stops::queued(&self.store).await? {
            waits.extend(self.draw_if_due(stop, live).await?);
        }
        Ok(waits.into_iter().min())
    }

    async fn draw_if_due(
        self: &Arc<Self>,
        stop: Stop,
        live: &[QueuedJob],
    ) -> Result<Option<Duration>> {
        let work =
            Work::Draw(Selection { paths: vec![(&stop.log).into()], ..Selection::default() });
        let action = if !self.config.current().draw.auto {
            SessionAction::Dequeue
        } else if !self.may_run_automatically(&work).await? {
            return Ok(None);
        } else if live.iter().any(|job| job.work == work) {
            SessionAction::Wait(SHORTEST_WAIT)
        } else {
            self.next_action(&stop).await?
        };
        let cause = match action {
            SessionAction::Wait(wait) => return Ok(Some(wait)),
            SessionAction::Dequeue => {
                stops::remove(&self.store, &stop).await?;
                return Ok(None);
            }
            SessionAction::DrawBatch => Cause::FullBatch(stop),
            SessionAction::DrawRest => Cause::PausedSession(stop),
        };
        self.start(work, cause);
        Ok(Some(SHORTEST_WAIT))
    }

    async fn next_action(&self, stop: &Stop) -> Result<SessionAction> {
        match self.action_by_index(stop).await? {
            // The index may only be behind.
            SessionAction::Dequeue => {
                self.ingest.catch_up(&Reporter::default()).await?;
                self.action_by_index(stop).await
            }
            action => Ok(action),
        }
    }

    async fn action_by_index(&self, stop: &Stop) -> Result<SessionAction> {
        let turns = stops::undrawn(&self.store, &stop.log).await?;
        Ok(action(stop, turns, self.config.current().schedule.session_pause, Utc::now()))
    }
}

fn action(stop: &Stop, turns: Undrawn, pause: Duration, now: Time) -> SessionAction {
    // After the clock is set back, the last activity lies in the future. That counts as quiet.
    let last_active = stop.stopped_at.max(turns.log_modified);
    let quiet_for = (now - last_active).abs().to_std().unwrap_or_default();
    // An unfinished turn is waited for: its end is written, or it counts as ended when idle.
    let has_paused = quiet_for >= pause && turns.unfinished == 0;
    // Turns that cannot be drawn keep a batch full, so one stop gives at most one such draw.
    let batch_is_full = turns.finished >= TURNS_PER_DRAFT as u64 && !stop.batch_drawn;
    match (has_paused, batch_is_full) {
        (true, _) if turns.finished == 0 => SessionAction::Dequeue,
        (true, _) => SessionAction::DrawRest,
        (false, true) => SessionAction::DrawBatch,
        // The Stop hook fires just before its turn is written, so check soon, then less and less often.
        (false, false) => {
            let until_pause = pause.checked_sub(quiet_for).unwrap_or(Duration::MAX);
            SessionAction::Wait(quiet_for.min(until_pause).max(SHORTEST_WAIT))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_is_drawn_once_it_pauses_or_a_batch_fills() {
        let at = |seconds| Time::UNIX_EPOCH + Duration::from_secs(seconds);
        let wait = |seconds| SessionAction::Wait(Duration::from_secs(seconds));
        let full = TURNS_PER_DRAFT as u64;
        for (stopped, written, finished, unfinished, batch_drawn, expected) in [
            (0, 0, 1, 0, false, SessionAction::DrawRest),
            (60, 0, 1, 0, false, wait(1)),
            (52, 0, 1, 0, false, wait(8)),
            (0, 5, 1, 0, false, wait(5)),
            (900, 900, 1, 0, false, SessionAction::DrawRest),
            (30, 30, 1, 1, false, wait(30)),
            (900, 900, 1, 1, false, wait(840)),
            (0, 0, 0, 0, false, SessionAction::Dequeue),
            (59, 59, full, 1, false, SessionAction::DrawBatch),
            (59, 59, full, 0, true, wait(1)),
            (0, 0, 1, 0, true, SessionAction::DrawRest),
        ] {
            let stop = Stop { log: String::new(), stopped_at: at(stopped), batch_drawn };
            let turns = Undrawn { log_modified: at(written), finished, unfinished };
            assert_eq!(action(&stop, turns, Duration::from_secs(60), at(60)), expected);
        }
    }
}
