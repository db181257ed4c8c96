//! The event that an agent sends to a hook. The format is theirs, so it is read tolerantly.

use std::io::Read;

use serde::Deserialize;
use serde_json::{Deserializer, Value};

use super::files::{self, Mention};

/// A Stop event carries the agent's whole last message, and a tool's event all of its output.
const LARGEST_PAYLOAD: u64 = 16 << 20;

/// Claude Code sends these as prompts, but no person wrote them.
const NOT_A_PROMPT: &str = "<task-notification";

/// An empty text was absent.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// As the agent spells it, which an answer must repeat.
    pub name: String,
    pub session: String,
    pub subagent: String,
    pub cwd: String,
    pub log: String,
    pub kind: Kind,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub enum Kind {
    SessionStart {
        source: String,
    },
    Prompt(String),
    /// A tool reads or edits these.
    Files(Vec<Mention>),
    Compaction,
    Stop {
        log: String,
    },
    SessionEnd {
        log: String,
    },
    #[default]
    Other,
}

/// Only these fields are kept in memory. One of the wrong type counts as absent.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    hook_event_name: Value,
    session_id: Value,
    agent_id: Value,
    cwd: Value,
    source: Value,
    prompt: Value,
    transcript_path: Value,
    tool_input: Value,
}

impl Event {
    /// Reads one JSON value, without waiting for the input to close. Empty input is `None`.
    pub fn read(input: impl Read) -> serde_json::Result<Option<Self>> {
        let payload = Deserializer::from_reader(input.take(LARGEST_PAYLOAD)).into_iter().next();
        Ok(payload.transpose()?.map(Self::from_payload))
    }

    fn from_payload(payload: Payload) -> Self {
        let (name, log) = (text(payload.hook_event_name), text(payload.transcript_path));
        let kind = match name.as_str() {
            "SessionStart" => Kind::SessionStart { source: text(payload.source) },
            "UserPromptSubmit" => match text(payload.prompt) {
                prompt if prompt.trim_start().starts_with(NOT_A_PROMPT) => Kind::Other,
                prompt => Kind::Prompt(prompt),
            },
            "PreToolUse" | "PostToolUse" => Kind::Files(files::named_by(&payload.tool_input)),
            "PreCompact" | "PostCompact" => Kind::Compaction,
            "Stop" if !log.is_empty() => Kind::Stop { log: log.clone() },
            "SessionEnd" if !log.is_empty() => Kind::SessionEnd { log: log.clone() },
            _ => Kind::Other,
        };
        let [session, subagent, cwd] =
            [payload.session_id, payload.agent_id, payload.cwd].map(text);
        Self { name, session, subagent, cwd, log, kind }
    }
}

fn text(value: Value) -> String {
    if let Value::String(text) = value { text } else { String::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(input: &str) -> Option<Event> {
        Event::read(input.as_bytes()).unwrap()
    }

    #[test]
    fn a_field_of_the_wrong_type_counts_as_absent() {
        let start = read(r#"{"hook_event_name": "SessionStart", "cwd": 7, "new": {}}"#).unwrap();
        assert_eq!((&*start.cwd, start.kind), ("", Kind::SessionStart { source: String::new() }));
        let stop = r#"{"hook_event_name": "Stop", "transcript_path": null}"#;
        assert_eq!(read(stop).unwrap().kind, Kind::Other);
    }

    #[test]
    fn junk_is_not_mistaken_for_empty_input() {
        assert_eq!(read(" \n"), None);
        assert_eq!(read("[1]"), Some(Event::default()));
        assert!(Event::read(&b"{\"hook_"[..]).is_err());
    }
}
