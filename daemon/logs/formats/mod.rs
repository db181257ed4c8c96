//! Each agent's way of writing a log. To add an agent, add a module here and a variant of
//! [`Format`].
//!
//! Nothing here does I/O or reads a clock. A [`Parser`] can be saved between any two lines and
//! resumed later with the same result, and neither its state nor its output holds a secret.

mod bulk;
mod calls;
mod claude;
mod codex;
mod copilot;
mod damage;
mod gemini;
mod json;
mod layout;
mod opencode;
mod pending;
mod pi;
mod qwen;
#[cfg(test)]
pub mod tests;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stillroom::agents::Agent;

pub use self::layout::{Layout, Storage};
use self::{
    bulk::Bulk, claude::Claude, codex::Codex, copilot::Copilot, gemini::Gemini, opencode::Opencode,
    pi::Pi, qwen::Qwen,
};
use super::{
    Changes, Session,
    recorder::{Beginning, Recorder},
};

/// A string with this many words is something that was said, and no name or id.
const WORDS_IN_PROSE: usize = 4;

/// Stands for a message that is only a picture.
const IMAGE: &str = "[Image]";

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
    Pi(Box<Pi>),
    Copilot(Copilot),
    Gemini(Box<Gemini>),
    Opencode(Opencode),
    Qwen(Box<Qwen>),
}

/// What a format makes of a record that is valid JSON.
type Read = serde_json::Result<Shape>;

enum Shape {
    /// It was read, or is known to hold nothing worth keeping.
    Known,
    /// The record's type, which is new to us.
    Unknown(String),
    /// It was read, and says that the log is in this later version of its format.
    Newer(u64),
}

impl Shape {
    fn known_if(is_known: bool, kind: &str) -> Self {
        if is_known { Self::Known } else { Self::Unknown(kind.to_owned()) }
    }

    fn of_version(version: Option<u64>, known: u64) -> Self {
        version.filter(|&version| version > known).map_or(Self::Known, Self::Newer)
    }
}

/// Why a line, or a part of one, gave nothing.
#[derive(Debug, PartialEq, Eq)]
pub enum LineError {
    /// It held no readable record.
    Damaged,
    /// It holds text, in a record of this unknown type. Or it names an unknown version.
    Unknown(String),
}

/// Logs that another version of their format has read are read again.
pub fn version(agent: Agent) -> i64 {
    /// Raise this for a change to what all formats share: events, the recorder, redaction.
    const SHARED: i64 = 1;
    SHARED + layout_of(agent).version
}

pub fn layout_of(agent: Agent) -> &'static Layout {
    match agent {
        Agent::Claude => &claude::LAYOUT,
        Agent::Codex => &codex::LAYOUT,
        Agent::Pi => &pi::LAYOUT,
        Agent::Copilot => &copilot::LAYOUT,
        Agent::Gemini => &gemini::LAYOUT,
        Agent::Opencode => &opencode::LAYOUT,
        Agent::Qwen => &qwen::LAYOUT,
    }
}

/// Whether what a hook is given as a prompt came from another agent, a scheduler or the CLI itself.
pub fn is_from_a_machine(prompt: &str) -> bool {
    claude::is_from_a_machine(prompt) || codex::is_from_a_machine(prompt)
}

impl Parser {
    /// The path gives the session's id, for a log that does not state one.
    pub fn new(agent: Agent, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let format = match agent {
            Agent::Claude => Format::Claude(Claude::new(layout::stem(path)).into()),
            Agent::Codex => Format::Codex(Box::default()),
            Agent::Pi => Format::Pi(Box::default()),
            Agent::Copilot => Format::Copilot(Copilot::new(path)),
            Agent::Gemini => Format::Gemini(Gemini::new(path).into()),
            Agent::Opencode => Format::Opencode(Opencode::default()),
            Agent::Qwen => Format::Qwen(Box::default()),
        };
        Self { format, recorder: Recorder::new((layout_of(agent).session)(path)) }
    }

    /// Names the session's working directory, for a log that does not.
    pub fn locate(&mut self, cwd: &str) {
        self.recorder.set_place(Some(cwd), None, None);
    }

    /// Takes the next line, which has this number. Whatever can be saved of a damaged one is used.
    pub fn read_line(&mut self, number: i64, line: &[u8]) -> Result<(), LineError> {
        self.recorder.line = number;
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let emptied = self.bulk(line).map_or(line.into(), |bulk| bulk.emptied(line));
        let sound = str::from_utf8(&emptied).ok().filter(|text| text.starts_with('{'));
        match sound.map(|text| self.read(text, line)) {
            Some(Ok(Shape::Unknown(shape))) if holds_prose(&emptied) => {
                Err(LineError::Unknown(shape))
            }
            Some(Ok(Shape::Newer(version))) => {
                Err(LineError::Unknown(format!("version {version}")))
            }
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

    fn read_damaged(&mut self, line: &[u8]) -> Result<(), LineError> {
        let mended = damage::mend(line);
        let (records, mut whole) = damage::split(&mended);
        for record in &records {
            let on_disk = if whole && records.len() == 1 { line } else { record.as_bytes() };
            whole &= self.read(record, on_disk).is_ok();
        }
        whole.then_some(()).ok_or(LineError::Damaged)
    }

    fn bulk(&self, line: &[u8]) -> Option<&'static Bulk> {
        match &self.format {
            Format::Claude(format) => Some(format.bulk(line)),
            Format::Codex(format) => Some(format.bulk(line)),
            _ => None,
        }
    }

    /// A format changes nothing when it fails, so a record can be tried again once mended.
    fn read(&mut self, record: &str, on_disk: &[u8]) -> Read {
        match &mut self.format {
            Format::Claude(format) => format.read(record, on_disk, &mut self.recorder),
            Format::Codex(format) => format.read(record, on_disk, &mut self.recorder),
            Format::Pi(format) => format.read(record, on_disk, &mut self.recorder),
            Format::Copilot(format) => format.read(record, on_disk, &mut self.recorder),
            Format::Gemini(format) => format.read(record, &mut self.recorder),
            Format::Qwen(format) => format.read(record, &mut self.recorder),
            Format::Opencode(format) => format.read(record, &mut self.recorder),
        }
    }
}

/// Whether any string in a record looks like prose. It assumes no format, so it works on records of
/// unknown types.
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

/// Whether a message starts with a command such as `/help`, and not with a path.
fn is_slash_command(text: &str) -> bool {
    let name = text.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
    name.is_some_and(|name| !name.contains('/'))
}
