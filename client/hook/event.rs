//! The event that an agent sends to a hook. The format is theirs, so it is read tolerantly.

use std::io::Read;

use serde_json::{Deserializer, Value};

/// A Stop event carries the agent's whole last message.
const LARGEST_PAYLOAD: u64 = 16 << 20;

#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    SessionStart { cwd: Option<String> },
    Stop { log: Option<String> },
    SessionEnd { log: Option<String> },
    Other,
}

impl Event {
    /// Reads one JSON value, without waiting for the input to close. Empty input is `None`.
    pub fn read(input: impl Read) -> serde_json::Result<Option<Self>> {
        let payload = Deserializer::from_reader(input.take(LARGEST_PAYLOAD)).into_iter().next();
        Ok(payload.transpose()?.as_ref().map(Self::from_payload))
    }

    fn from_payload(payload: &Value) -> Self {
        let text = |key| payload[key].as_str().filter(|text| !text.is_empty());
        match text("hook_event_name") {
            Some("SessionStart") => Self::SessionStart { cwd: text("cwd").map(Into::into) },
            Some("Stop") => Self::Stop { log: text("transcript_path").map(Into::into) },
            Some("SessionEnd") => Self::SessionEnd { log: text("transcript_path").map(Into::into) },
            _ => Self::Other,
        }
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
        let start = r#"{"hook_event_name": "SessionStart", "cwd": 7, "new": {}}"#;
        assert_eq!(read(start), Some(Event::SessionStart { cwd: None }));
        let stop = r#"{"hook_event_name": "Stop", "transcript_path": null}"#;
        assert_eq!(read(stop), Some(Event::Stop { log: None }));
    }

    #[test]
    fn junk_is_not_mistaken_for_empty_input() {
        assert_eq!(read(" \n"), None);
        assert_eq!(read("[1]"), Some(Event::Other));
        assert!(Event::read(&b"{\"hook_"[..]).is_err());
    }
}
