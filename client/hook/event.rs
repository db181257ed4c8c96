//! The event that an agent sends to a hook. The format is theirs, so it is read tolerantly.

use std::io::{self, BufRead};

use serde::Deserialize;
use serde_json::{Deserializer, Value};
use stillroom::{json, text::without_elements};

use super::files::{self, Mention};

/// A Stop event carries the agent's whole last message, and a tool's event all of its output.
const LARGEST_PAYLOAD: u64 = 16 << 20;

/// A field that the agent left out is an empty string.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Event {
    /// As the agent spells it, which an answer must repeat.
    pub name: String,
    pub session: String,
    pub subagent: String,
    pub cwd: String,
    /// The path of the session's log.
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
    Stop,
    SessionEnd,
    #[default]
    Other,
}

/// Only these fields are kept in memory. A number counts as its text, and any other wrong type as
/// absent.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    hook_event_name: Value,
    session_id: Value,
    agent_id: Value,
    /// Copilot CLI gives a subagent a session of its own, and names the person's here.
    parent_agent_id: Value,
    /// Cursor runs Claude Code's hooks, and sends events of its own.
    cursor_version: Value,
    cwd: Value,
    source: Value,
    prompt: Value,
    transcript_path: Value,
    tool_input: Value,
}

impl Event {
    /// Reads one JSON value, without waiting for the input to close. Empty input is `None`.
    pub fn read(input: impl BufRead) -> io::Result<Option<Self>> {
        let (mut input, mut bytes) = (input.take(LARGEST_PAYLOAD), Vec::new());
        loop {
            let length = input.fill_buf().inspect(|more| bytes.extend_from_slice(more))?.len();
            input.consume(length);
            if length > 0 && !bytes.trim_ascii_end().ends_with(b"}") {
                continue;
            }
            match Deserializer::from_str(&json::mend(&bytes)).into_iter().next().transpose() {
                Err(error) if error.is_eof() && length > 0 => {}
                payload => return Ok(payload?.map(Self::from_payload)),
            }
        }
    }

    fn from_payload(payload: Payload) -> Self {
        let (name, log) = (text(payload.hook_event_name), text(payload.transcript_path));
        let is_delegated = !payload.parent_agent_id.is_null();
        let kind = match name.as_str() {
            _ if !payload.cursor_version.is_null() => Kind::Other,
            "UserPromptSubmit" | "Stop" if is_delegated => Kind::Other,
            // Gemini CLI puts what an earlier hook gave before the prompt.
            "BeforeAgent" => Kind::Prompt(without_elements(&text(payload.prompt), "hook_context")),
            "SessionStart" => Kind::SessionStart { source: text(payload.source) },
            "UserPromptSubmit" => Kind::Prompt(text(payload.prompt)),
            "PreToolUse" | "PostToolUse" | "AfterTool" => {
                Kind::Files(files::named_by(&payload.tool_input))
            }
            "PreCompact" | "PostCompact" => Kind::Compaction,
            "Stop" | "AfterAgent" => Kind::Stop,
            "SessionEnd" => Kind::SessionEnd,
            _ => Kind::Other,
        };
        let session = if is_delegated { payload.parent_agent_id } else { payload.session_id };
        let [session, subagent, cwd] = [session, payload.agent_id, payload.cwd].map(text);
        Self { name, session, subagent, cwd, log, kind }
    }
}

fn text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(input: &str) -> Option<Event> {
        Event::read(input.as_bytes()).unwrap()
    }

    #[test]
    fn a_field_of_the_wrong_type_counts_as_absent() {
        let start = read(r#"{"hook_event_name": "SessionStart", "cwd": [], "new": {}}"#).unwrap();
        assert_eq!((&*start.cwd, start.kind), ("", Kind::SessionStart { source: String::new() }));
        let stop = r#"{"hook_event_name": "Stop", "transcript_path": null}"#;
        assert_eq!(read(stop).unwrap().log, "");
    }

    #[test]
    fn half_a_character_and_a_number_for_a_text_are_taken() {
        let event =
            br#"{"hook_event_name": "UserPromptSubmit", "session_id": 7, "prompt": "a\ud83d"#;
        let event = Event::read(&[event, &b"\xf0\x9f\"}"[..]].concat()[..]).unwrap().unwrap();
        assert_eq!((&*event.session, event.kind), ("7", Kind::Prompt("a\u{fffd}\u{fffd}".into())));
    }

    #[test]
    fn junk_is_not_mistaken_for_empty_input() {
        assert_eq!(read(" \n"), None);
        assert_eq!(read("[1]").unwrap().kind, Kind::Other);
        assert!(Event::read(&b"{\"hook_"[..]).is_err());
    }
}
