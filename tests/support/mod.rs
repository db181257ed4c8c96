//! What every suite needs: a scratch installation, agent logs to feed it, and a model to ask.

mod command;
mod home;
mod log;
mod model;

use std::{
    thread,
    time::{Duration, Instant},
};

pub use self::{
    command::Invocation,
    home::Home,
    log::{Log, age},
    model::Fault,
};

/// How long anything may take before it counts as hung. No test measures speed with it.
const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `condition` holds. `what` completes "gave up waiting for …".
#[track_caller]
pub fn wait_for(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
