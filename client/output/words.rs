//! How ids, paths, agents and times are put into words.

use std::{env, path::Path, sync::LazyLock};

use chrono::{Local, Utc};
use indicatif::HumanCount;
use itertools::Itertools;
use prost_types::Timestamp;
use serde::Serialize;
use serde_json::json;
use stillroom::{
    agents::Agent,
    text::counted,
    time::{self, Time},
    v1::{self, Closeout, Turn, Warning},
};
use uuid::Uuid;

const FOUR_WEEKS: u64 = 28 * 86_400;

/// A kind and eight hex digits, as in `fs-1a2b3c4d`. The daemon takes it for the whole id.
pub fn short_id(id: &str) -> &str {
    match id.get(..11) {
        Some(start) if start.bytes().skip(3).all(|byte| byte.is_ascii_hexdigit()) => start,
        // A person named this note, and its start may say little.
        _ => id,
    }
}

/// Enough of a session's UUID to tell it from all others, which commands take for the whole.
pub fn short_session(id: &str) -> &str {
    match Uuid::try_parse(id).map(|uuid| uuid.get_version_num()) {
        // These start with the time, which sessions that began together share.
        Ok(7) => &id[..18],
        Ok(_) => &id[..8],
        Err(_) => id,
    }
}

/// With `~` for the home folder, wherever a word starts with that.
pub fn with_tilde(text: &str) -> String {
    static HOME: LazyLock<String> =
        LazyLock::new(|| env::home_dir().unwrap_or_default().to_string_lossy().into_owned());
    abbreviate(text, &HOME)
}

fn abbreviate(text: &str, home: &str) -> String {
    match home.trim_end_matches('/') {
        "" => text.to_owned(),
        home => format!(" {text}").replace(&format!(" {home}/"), " ~/").split_off(1),
    }
}

/// A line for each file, as [`within`] has it.
pub fn files(files: &[String], folder: &str) -> String {
    files.iter().map(|file| within(file, folder)).join("\n")
}

/// A path, relative to `folder` if it is in there.
pub fn within(file: &str, folder: &str) -> String {
    let file = Path::new(file);
    with_tilde(&file.strip_prefix(folder).unwrap_or(file).to_string_lossy())
}

/// The last part of a path.
pub fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The name of a turn's repository, or else of its folder.
pub fn place(turn: &Turn) -> &str {
    base_name(if turn.repo_root.is_empty() { &turn.cwd } else { &turn.repo_root })
}

/// A warning for a place that has no room for its whole path.
pub fn brief(Warning { path, reason }: &Warning) -> String {
    match base_name(path) {
        "" => reason.clone(),
        name => format!("{name}: {reason}"),
    }
}

/// "1,200 turns in 3 sessions".
pub fn turns_in_sessions(turns: u64, sessions: u64) -> String {
    format!("{} in {}", many(turns, "turn"), many(sessions, "session"))
}

/// Like [`counted`], with separators between thousands.
pub fn many(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

pub fn agent(agent: v1::Agent) -> &'static str {
    Agent::from_wire(agent).map_or("unknown", Agent::name)
}

/// An enum's value, as the JSON names it.
pub fn name(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().to_owned()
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

/// How long ago, or how soon. Past a few weeks, the date says more.
pub fn ago(time: Option<Timestamp>) -> String {
    time.and_then(time::from_wire).map_or_else(|| "never".into(), |time| relative(time, Utc::now()))
}

fn relative(time: Time, now: Time) -> String {
    let seconds = (now - time).num_seconds();
    match seconds.unsigned_abs() {
        0 => "just now".into(),
        FOUR_WEEKS.. => time.with_timezone(&Local).format("%Y-%m-%d").to_string(),
        ahead if seconds < 0 => format!("in {}", duration(ahead)),
        past => format!("{} ago", duration(past)),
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
    fn paths_lose_only_what_goes_without_saying() {
        let said = abbreviate("/home/a/x, /home/a/y /home/ab/z /mnt/home/a/w", "/home/a/");
        assert_eq!(said, "~/x, ~/y /home/ab/z /mnt/home/a/w");
        assert_eq!(abbreviate("/etc/x", "/"), "/etc/x");
        assert_eq!(files(&["/w/a.rs".into(), "/wb/c.rs".into()], "/w"), "a.rs\n/wb/c.rs");
    }

    #[test]
    fn a_session_keeps_enough_to_be_told_apart() {
        assert_eq!(short_session("f5abe3f2-13c5-414d-83eb-daefe962b69c"), "f5abe3f2");
        assert_eq!(short_session("019cd6a1-7b30-7c52-a1f4-0c9e5d2b8f11"), "019cd6a1-7b30-7c52");
        assert_eq!(short_session("agent-a1b2c3d4e5"), "agent-a1b2c3d4e5");
    }

    #[test]
    fn near_times_are_relative_and_far_ones_are_dates() {
        let now = time::parse("2026-03-15T12:00").unwrap();
        let said = ["2026-03-15T09:00", "2026-03-15T12:20", "2026-01-10T12:00"]
            .map(|time| relative(time::parse(time).unwrap(), now));
        assert_eq!(said, ["3 hours ago", "in 20 minutes", "2026-01-10"]);
    }

    #[test]
    fn durations_round_down() {
        assert_eq!([59, 60, 7300].map(duration), ["59 seconds", "1 minute", "2 hours"]);
    }
}
