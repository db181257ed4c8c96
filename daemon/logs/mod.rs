//! Turns an agent's log into turns, one line at a time.
//!
//! Nothing here does I/O or reads a clock. A [`Parser`] can be saved between any two lines and
//! resumed later with the same result, and neither its state nor its output holds a secret.

mod bulk;
mod claude;
mod codex;
mod damage;
mod dialogue;
mod json;
mod recent;
mod remark;
pub mod source;
mod turn;

use serde::{Deserialize, Serialize};
use stillroom::agents::Agent;

use self::{bulk::Bulk, claude::Claude, codex::Codex, dialogue::Dialogue, json::parse_raw};
pub use self::{
    dialogue::Changes,
    recent::Recent,
    remark::{Remark, Said},
    turn::{Place, Session, Turn, feedstock_id},
};

/// Raise this when parsing changes: logs read by an older parser are then read again.
pub const VERSION: i64 = 1;

/// The element that injected context is wrapped in. Its content is never a person's words.
pub const INJECTION_TAG: &str = "stillroom-context";

/// How the wrapped text of a recap starts.
pub const RECAP_HEADING: &str = "# stillroom recap";

/// What a log of one of our own model runs names as its origin.
pub const OWN_RUN_MARK: &str = "stillroom";

/// Reads one log.
#[derive(Debug, Serialize, Deserialize)]
pub struct Parser {
    format: Format,
    dialogue: Dialogue,
}

#[derive(Debug, Serialize, Deserialize)]
enum Format {
    Claude(Claude),
    Codex(Codex),
}

/// A line, or a part of one, that held no readable record.
#[derive(Debug, PartialEq, Eq)]
pub struct BadLine;

impl Parser {
    /// `stem` is the file's name without extensions. It names a session that the log does not.
    pub fn new(agent: Agent, stem: &str) -> Self {
        let (format, session) = match agent {
            Agent::Claude => (Format::Claude(Claude::new(stem)), stem),
            Agent::Codex => (Format::Codex(Codex::default()), codex::session_in_name(stem)),
        };
        Self { format, dialogue: Dialogue::new(session) }
    }

    /// Has the parser keep [`Remark`]s in place of turns, for the caller to take after each line.
    pub fn with_remarks(mut self) -> Self {
        self.dialogue.remarks = Some(Vec::new());
        self
    }

    pub fn take_remarks(&mut self) -> Vec<Remark> {
        self.dialogue.remarks.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// The session that the latest line belongs to.
    pub fn session(&self) -> &Session {
        &self.dialogue.session
    }

    /// Where the latest line took place.
    pub fn place(&self) -> &Place {
        &self.dialogue.place
    }

    /// Takes the next line. Whatever can be saved from a damaged one is used.
    pub fn read_line(&mut self, line: &[u8]) -> Result<(), BadLine> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let emptied = self.bulk().map_or(line.into(), |bulk| bulk.emptied(line));
        let sound = str::from_utf8(&emptied).ok().filter(|text| text.starts_with('{'));
        if line.trim_ascii().is_empty() || sound.is_some_and(|text| self.read(text, line).is_ok()) {
            return Ok(());
        }
        let mended = damage::mend(line);
        let (records, mut whole) = damage::split(&mended);
        for record in &records {
            let on_disk = if whole && records.len() == 1 { line } else { record.as_bytes() };
            whole &= self.read(record, on_disk).is_ok();
        }
        whole.then_some(()).ok_or(BadLine)
    }

    fn bulk(&self) -> Option<&'static Bulk> {
        match &self.format {
            Format::Claude(_) => Some(&claude::BULK),
            Format::Codex(format) => format.bulk(),
        }
    }

    /// A format changes nothing when it fails, so a record can be tried again once mended.
    fn read(&mut self, record: &str, on_disk: &[u8]) -> serde_json::Result<()> {
        match &mut self.format {
            Format::Claude(format) => format.read(record, on_disk, &mut self.dialogue),
            Format::Codex(format) => format.read(record, on_disk, &mut self.dialogue),
        }
    }

    /// The number of turns that [`Self::take_changes`] would hand over, give or take the open one.
    pub fn buffered_turns(&self) -> usize {
        self.dialogue.buffered()
    }

    /// What the lines since the last call added or took back.
    pub fn take_changes(&mut self) -> Changes {
        self.dialogue.take_changes()
    }
}

#[cfg(test)]
pub mod tests;
