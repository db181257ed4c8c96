//! How ids, agents and times are put into words.

use chrono::{Local, Utc};
use prost_types::Timestamp;
use stillroom::{
    text::counted,
    time,
    v1::{Agent, Closeout},
};

/// A kind and eight hex digits, as in `fs-1a2b3c4d`. The daemon takes it for the whole id.
pub fn short_id(id: &str) -> &str {
    match id.get(..11) {
        Some(start) if start.bytes().skip(3).all(|byte| byte.is_ascii_hexdigit()) => start,
        // A person named this note, and its start may say little.
        _ => id,
    }
}

pub fn agent(agent: Agent) -> &'static str {
    match agent {
        Agent::Claude => "claude",
        Agent::Codex => "codex",
        Agent::Unspecified => "unknown",
    }
}

pub fn closeout(state: Closeout) -> &'static str {
    match state {
        Closeout::Settled => "settled",
        Closeout::LiveFrontier => "live_frontier",
        Closeout::Blocked | Closeout::Unspecified => "blocked",
    }
}

/// The local date and time, or nothing.
pub fn local_time(time: Option<Timestamp>) -> String {
    let local = time.and_then(time::from_wire).map(|time| time.with_timezone(&Local));
    local.map(|time| time.format("%Y-%m-%d %H:%M").to_string()).unwrap_or_default()
}

pub fn ago(time: Option<Timestamp>) -> String {
    let Some(time) = time.and_then(time::from_wire) else { return "never".into() };
    match u64::try_from((Utc::now() - time).num_seconds()) {
        Ok(seconds @ 1..) => format!("{} ago", duration(seconds)),
        _ => "just now".into(),
    }
}

/// A length of time in its largest whole unit.
pub fn duration(seconds: u64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) =
        units.into_iter().find(|&(size, _)| seconds >= size).unwrap_or((1, "second"));
    counted(seconds / size, unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_generated_ids_are_shortened() {
        assert_eq!(short_id("kn-2365b125-6510-4f96-a860-4a0fa94899cb"), "kn-2365b125");
        assert_eq!(short_id("kn-money-is-in-cents"), "kn-money-is-in-cents");
    }

    #[test]
    fn durations_round_down() {
        assert_eq!([59, 60, 7300].map(duration), ["59 seconds", "1 minute", "2 hours"]);
    }
}
