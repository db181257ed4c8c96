//! Limits how fast agents' CLIs are started, across all jobs.
//!
//! Calls that fail at once cost no tokens, so the budget would not slow a loop of them.

use std::{
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

/// So many may start at once, after a rest.
const BURST: u32 = 100;
/// The rest start this far apart. Real calls take longer, even several at a time.
const SPACING: Duration = Duration::from_secs(1);

/// Returns once one more process may start.
pub async fn await_turn() {
    static PACE: Mutex<Pace> = Mutex::new(Pace { rested_at: None });
    let wait = PACE.lock().unwrap_or_else(PoisonError::into_inner).book(Instant::now());
    if !wait.is_zero() {
        tokio::time::sleep(wait).await;
    }
}

struct Pace {
    /// When a whole burst is allowed again.
    rested_at: Option<Instant>,
}

impl Pace {
    /// Books a start, and says how long it has to wait.
    fn book(&mut self, now: Instant) -> Duration {
        let rested_at = self.rested_at.map_or(now, |at| at.max(now)) + SPACING;
        self.rested_at = Some(rested_at);
        (rested_at - now).saturating_sub(BURST * SPACING)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_a_burst_processes_start_one_a_second_and_no_rest_earns_more() {
        let (mut pace, start) = (Pace { rested_at: None }, Instant::now());
        for now in [start, start + Duration::from_hours(1)] {
            let waits: Vec<_> = (0..BURST + 2).map(|_| pace.book(now).as_secs()).collect();
            assert_eq!(waits[BURST as usize - 1..], [0, 1, 2]);
        }
    }
}
