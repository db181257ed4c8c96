//! One thing that happened in a turn. All text that is kept of a log is the text of an event, and
//! is cleaned, redacted and bounded here.

use std::{borrow::Cow, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};
use stillroom::{text::cut_middle, time::Time};

use super::INJECTION_TAG;
use crate::redact::redact;

/// Far above real use: the longest message in a census of public logs had 23 kB.
pub(super) const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// Room for the longest path.
const MAX_SUBJECT_BYTES: usize = 4_096;

/// The archive holds these as JSON, so a field or a kind may be added but not changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub kind: Kind,
    /// The line of the log, from 1.
    #[serde(default)]
    pub line: i64,
    /// Missing only if no record so far had a time.
    #[serde(default, with = "chrono::serde::ts_nanoseconds_option")]
    pub at: Option<Time>,
    /// What the event is about. Each [`Kind`] says what that is, if it has one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subject: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The message with which a person started the turn. The subject is the id of its record.
    Prompt,
    /// What a person typed within the turn: an answer, a note, a reason for refusing a call.
    Input,
    /// A command that a person ran, with no reply from the agent.
    Shell,

    /// Like a prompt, but no person wrote it.
    Trigger,
    /// A message from a teammate or a scheduler that arrived within the turn.
    Notice,

    /// The agent's narration or answer.
    Reply,
    /// What the agent asked the person.
    Question,
    Plan,
    /// A whole task list, or one task, whose number and status are then the subject.
    Task,
    /// The task that a subagent was given. The subject is a short description.
    Delegation,
    /// A subagent's result.
    Report,
    /// The subject is the agent's description of it.
    Command,
    /// The output of a call that failed. The subject is the command, or the tool.
    Failure,
    /// The lines that look like errors, from a command that did not fail.
    Errors,
    /// The lines that were added. The subject is the file.
    Edit,
    /// The first line of its message. The subject is the short hash, if git printed it.
    Commit,
    /// Its address.
    PullRequest,
    /// Its name.
    Skill,
    /// The session's new title.
    Title,
    /// The turn has passed its bound, and later commands, errors and added lines are left out.
    Cut,

    // The rest are for the ledger, and are neither searched nor shown.
    /// The agent has called a tool since it last spoke.
    Call,
    /// The agent has stopped, though it may go on.
    Stop,
    /// A message in the user's role as the model got it, where a log has that apart. ag-ledger's
    /// rows cite these. The text is what a person typed of it, which may be nothing.
    ModelInput,
    /// A reply as the model gave it, where a log has that apart. The subject is its phase.
    ModelOutput,
    /// Stands for such a message or reply that a fork copied. It gives no row, but ag-ledger's
    /// numbering of turns depends on it.
    CopiedInput,
    CopiedOutput,
}

impl Kind {
    /// As the archive and the API spell it.
    pub fn name(self) -> String {
        serde_json::to_value(self)
            .ok()
            .and_then(|name| name.as_str().map(str::to_owned))
            .unwrap_or_default()
    }

    pub fn is_typed(self) -> bool {
        matches!(self, Self::Prompt | Self::Input | Self::Shell)
    }

    pub fn opens_a_turn(self) -> bool {
        matches!(self, Self::Prompt | Self::Trigger)
    }

    pub fn is_shown(self) -> bool {
        !matches!(
            self,
            Self::Call
                | Self::Stop
                | Self::ModelInput
                | Self::ModelOutput
                | Self::CopiedInput
                | Self::CopiedOutput
        )
    }

    pub(super) fn max_bytes(self) -> usize {
        match self {
            Self::Command | Self::Failure | Self::Commit | Self::Title => 2_000,
            Self::Errors => 1_000,
            Self::Edit | Self::Task => 8_000,
            Self::Delegation | Self::Report | Self::Notice => 32_000,
            _ => MAX_MESSAGE_BYTES,
        }
    }
}

impl Event {
    /// An event with no place in a log yet.
    pub fn new(kind: Kind, subject: &str, text: &str) -> Self {
        // An id names a record in ledger rows and in forget rules, and must stay as it is.
        let subject = if kind.opens_a_turn() {
            cut_middle(subject, MAX_SUBJECT_BYTES).into_owned()
        } else {
            clean(subject, MAX_SUBJECT_BYTES)
        };
        Self { kind, line: 0, at: None, subject, text: clean(text, kind.max_bytes()) }
    }

    /// Applies patterns that were added since it was made, and says whether one found anything.
    pub fn redact_again(&mut self) -> bool {
        let subject = (!self.kind.opens_a_turn()).then_some(&mut self.subject);
        let mut changed = false;
        for text in subject.into_iter().chain([&mut self.text]) {
            let redacted = redact(text).into_owned();
            changed |= redacted != *text;
            *text = redacted;
        }
        changed
    }
}

/// A summary of some events of one turn: the prompt, the answer, and the files and commands.
#[derive(Debug, Default, PartialEq)]
pub struct TurnSummary<'a> {
    /// What opened the turn, whoever wrote it.
    pub prompt: &'a str,
    /// The agent's last text.
    pub answer: Option<&'a str>,
    pub inputs: Vec<&'a str>,
    /// Each once, like the commands.
    pub files: Vec<&'a str>,
    pub commands: Vec<&'a str>,
    pub title: Option<&'a str>,
}

impl<'a> TurnSummary<'a> {
    pub fn of(events: &'a [Event]) -> Self {
        let all = |kind| events.iter().filter(move |event| event.kind == kind);
        let texts = |kind| all(kind).map(|event| event.text.as_str());
        let opening = events.iter().find(|event| event.kind.opens_a_turn());
        Self {
            prompt: opening.map_or("", |event| &event.text),
            answer: texts(Kind::Reply).next_back(),
            inputs: texts(Kind::Input).collect(),
            files: all(Kind::Edit).map(|event| event.subject.as_str()).unique().collect(),
            commands: texts(Kind::Command).unique().collect(),
            title: texts(Kind::Title).next_back().filter(|title| !title.is_empty()),
        }
    }
}

/// Terminal escapes go first, since one can hide a secret as well as a word. The cut comes last,
/// since half a secret would no longer be recognised.
fn clean(text: &str, max_bytes: usize) -> String {
    static INJECTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?s)<{INJECTION_TAG}>\r?\n.*?</{INJECTION_TAG}>"))
            .expect("a valid pattern")
    });
    if text.is_empty() {
        return String::new();
    }
    let text = without_escapes(text);
    cut_middle(&redact(INJECTION.replace_all(&text, "").trim()), max_bytes).into_owned()
}

pub(super) fn without_escapes(text: &str) -> Cow<'_, str> {
    // Unlike a terminal, this does not swallow the text after an escape that was cut short.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z]|[=>78cM])",
        )
        .expect("a valid pattern")
    });
    ESCAPE.replace_all(text, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_hide_neither_a_word_nor_a_secret() {
        let printed = "\x1b[1;31merror\x1b(B\x1b[0m: \x1b]8;;file:///a\x07PASSWORD\x1b[0m=hunter22";
        assert_eq!(Event::new(Kind::Failure, "", printed).text, "error: PASSWORD=[REDACTED]");
    }

    #[test]
    fn a_cut_keeps_both_ends_and_is_marked() {
        let text =
            Event::new(Kind::Failure, "", &format!("first {} last", "x ".repeat(9_000))).text;
        assert!(text.starts_with("first") && text.ends_with("last") && text.contains("[…]"));
        assert!(text.len() < 2_010);
    }
}
