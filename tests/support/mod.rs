//! What every suite needs: a scratch installation, agent logs to feed it, and a model to ask.

mod command;
mod daemon;
mod home;
mod log;
mod model;
mod other_agents;

use std::{
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

pub use self::{
    command::Invocation,
    daemon::{pid, runtime},
    home::Home,
    log::{Log, age},
    model::Fault,
    other_agents::{OPENCODE_DB, Session},
};

pub const CLIENT: &str = env!("CARGO_BIN_EXE_stillroom");
pub const DAEMON: &str = env!("CARGO_BIN_EXE_stillroomd");

/// A config under which history goes with its log.
pub const NO_ARCHIVE: &str = "[index]\narchive = false\n";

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

/// The string at `key` in each item of a list.
#[track_caller]
pub fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}
