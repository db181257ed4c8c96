//! Each agent's way of writing a log. Another agent takes one module here, and one variant of
//! [`Format`].
//!
//! Nothing here does I/O or reads a clock. A [`Parser`] can be saved between any two lines and
//! resumed later with the same result, and neither its state nor its output holds a secret.

mod bulk;
mod claude;
mod codex;
mod damage;
mod json;
#[cfg(test)]
pub mod tests;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stillroom::agents::Agent;

use self::{bulk::Bulk, claude::Claude, codex::Codex};
use super::{
    Changes, Session,
    recorder::{Beginning, Recorder},
};

/// A string with this many words is something that was said, and no name or id.
const WORDS_IN_PROSE: usize = 4;

/// Reads one log.
#[derive(Debug, Serialize, Deserialize)]
pub struct Parser {
    format: Format,
    recorder: Recorder,
}

#[derive(Debug, Serialize, Deserialize)]
enum Format {
    Claude(Box<Claude>),
    Codex(Box<Codex>),
}

/// What a format makes of a record that is valid JSON.
type Read = serde_json::Result<Shape>;

enum Shape {
    /// It was read, or is known to hold nothing worth keeping.
    Known,
    /// The record's type, which is new to us.
    Unknown(String),
}

/// Why a line, or a part of one, gave nothing.
#[derive(Debug, PartialEq, Eq)]
pub enum Unread {
    /// It held no readable record.
    Damaged,
    /// It holds text, in a record of this unknown type.
    Unknown(String),
}

/// Logs that another version of their format has read are read again.
pub fn version(agent: Agent) -> i64 {
    /// Raise this for a change to what all formats share: events, the recorder, redaction.
    const SHARED: i64 = 1;
    SHARED
        + match agent {
            Agent::Claude => claude::VERSION,
            Agent::Codex => codex::VERSION,
        }
}

/// Whether a file or a folder among an agent's logs holds JSON Lines of some other kind.
pub fn is_no_log(path: &Path) -> bool {
    claude::is_no_log(path)
}

/// Whether what a hook is given as a prompt came from another agent, a scheduler or the CLI itself.
pub fn is_from_a_machine(prompt: &str) -> bool {
    claude::is_from_a_machine(prompt) || codex::is_from_a_machine(prompt)
}

impl Parser {
    /// `stem` is the file's name without extensions. It names a session that the log does not.
    pub fn new(agent: Agent, stem: &str) -> Self {
        let (format, session) = match agent {
            Agent::Claude => (Format::Claude(Claude::new(stem).into()), stem),
            Agent::Codex => (Format::Codex(Box::default()), codex::session_in_name(stem)),
        };
        Self { format, recorder: Recorder::new(session) }
    }

    /// Takes the next line, which has this number. Whatever can be saved of a damaged one is used.
    pub fn read_line(&mut self, number: i64, line: &[u8]) -> Result<(), Unread> {
        self.recorder.line = number;
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let emptied = self.bulk(line).emptied(line);
        let sound = str::from_utf8(&emptied).ok().filter(|text| text.starts_with('{'));
        match sound.map(|text| self.read(text, line)) {
            Some(Ok(Shape::Unknown(shape))) if holds_prose(&emptied) => Err(Unread::Unknown(shape)),
            Some(Ok(_)) => Ok(()),
            _ => self.read_damaged(line),
        }
    }

    /// The session that the latest line belongs to.
    pub fn session(&self) -> &Session {
        &self.recorder.session
    }

    pub fn beginning(&self) -> Beginning {
        self.recorder.beginning
    }

    /// The number of turns that [`Self::take_changes`] would hand over, give or take the open one.
    pub fn buffered_turns(&self) -> usize {
        self.recorder.buffered_turns()
    }

    /// What the lines since the last call added or took back.
    pub fn take_changes(&mut self) -> Changes {
        self.recorder.take_changes()
    }

    fn read_damaged(&mut self, line: &[u8]) -> Result<(), Unread> {
        let mended = damage::mend(line);
        let (records, mut whole) = damage::split(&mended);
        for record in &records {
            let on_disk = if whole && records.len() == 1 { line } else { record.as_bytes() };
            whole &= self.read(record, on_disk).is_ok();
        }
        whole.then_some(()).ok_or(Unread::Damaged)
    }

    fn bulk(&self, line: &[u8]) -> &'static Bulk {
        match &self.format {
            Format::Claude(format) => format.bulk(line),
            Format::Codex(format) => format.bulk(line),
        }
    }

    /// A format changes nothing when it fails, so a record can be tried again once mended.
    fn read(&mut self, record: &str, on_disk: &[u8]) -> Read {
        match &mut self.format {
            Format::Claude(format) => format.read(record, on_disk, &mut self.recorder),
            Format::Codex(format) => format.read(record, on_disk, &mut self.recorder),
        }
    }
}

/// This knows no format, so it also sees what a format overlooks.
fn holds_prose(record: &[u8]) -> bool {
    fn any(value: &Value) -> bool {
        match value {
            Value::String(text) => text.split_whitespace().nth(WORDS_IN_PROSE - 1).is_some(),
            Value::Array(values) => values.iter().any(any),
            Value::Object(fields) => fields.values().any(any),
            _ => false,
        }
    }
    serde_json::from_slice(record).is_ok_and(|value| any(&value))
}
