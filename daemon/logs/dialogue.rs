//! Builds turns from what a format reports. All text enters here, and is redacted here.

use std::{mem, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};
use stillroom::{
    text::{cut_end, cut_middle},
    time::Time,
};

use super::{
    INJECTION_TAG, RECAP_HEADING,
    recent::Recent,
    remark::{Remark, Said},
    turn::{Place, Session, Turn},
};
use crate::{digest, fs::git, redact::redact};

/// Far above real use: the longest message in a census of public logs had 23 kB.
const MOST_MESSAGE_BYTES: usize = 1 << 20;
/// A longer command is mostly a file in a heredoc.
const MOST_COMMAND_BYTES: usize = 500;
const MOST_COMMANDS: usize = 1_000;

/// The id of a subagent's only turn.
const DELEGATED_ID: &str = "delegated";

/// Stands for a message that is only a pasted recap.
const RECAP: &str = "[Recap]";

/// The effect of some lines on the turns of a log.
#[derive(Debug, Default)]
pub struct Changes {
    /// Turns from this position on, handed over earlier, proved not to be this log's own.
    pub withdrawn_from: Option<u32>,
    /// New turns, and the latest state of one that grew.
    pub turns: Vec<Turn>,
    /// The time of the log's first record.
    pub began_at: Option<Time>,
}

/// A message that opens a turn.
#[derive(Debug, Serialize, Deserialize)]
pub struct Prompt {
    id: String,
    at: Option<Time>,
    text: String,
}

impl Prompt {
    /// Returns nothing if no words are left once our own injections are taken out.
    pub fn new(id: String, at: Option<Time>, text: &str) -> Option<Self> {
        Some(Self { id, at, text: own_words(text)? })
    }

    pub fn remark(&self) -> Remark {
        Remark {
            at: self.at,
            said: Said::Prompt { words: self.text.clone(), turn_id: Some(self.id.clone()) },
        }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// A short stand-in for the text, to recognise it later.
    pub fn gist(&self) -> String {
        digest::short(&self.text)[..8].to_owned()
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Dialogue {
    pub session: Session,
    pub place: Place,
    began_at: Option<Time>,
    now: Option<Time>,
    open: Option<Turn>,
    next_position: u32,
    /// How often each turn id has occurred.
    ids: Recent<String, u32>,
    /// The same for prompts sent at one instant: the oldest logs give all turns the same time.
    simultaneous: (Option<Time>, Recent<String, u32>),
    /// Absent if the reader wants turns.
    pub remarks: Option<Vec<Remark>>,
    #[serde(skip)]
    open_changed: bool,
    #[serde(skip)]
    changes: Changes,
}

impl Dialogue {
    pub fn new(session: &str) -> Self {
        Self {
            session: Session { id: session.to_owned(), ..Session::default() },
            ..Self::default()
        }
    }

    /// Moves the clock to a record's time. A record with none takes that of the one before.
    pub fn tick(&mut self, timestamp: Option<&str>) -> Option<Time> {
        self.now = timestamp.and_then(stillroom::time::parse).or(self.now);
        self.began_at = self.began_at.or(self.now);
        self.now
    }

    /// Each value holds until a record gives a new one.
    pub fn locate(&mut self, cwd: Option<&str>, branch: Option<&str>, remote: Option<&str>) {
        let remote = remote.map(git::without_credentials);
        let Place { cwd: old_cwd, branch: old_branch, remote: old_remote } = &mut self.place;
        for (old, new) in [(old_cwd, cwd), (old_branch, branch), (old_remote, remote.as_deref())] {
            if let Some(new) = new.filter(|&new| !new.is_empty() && old.as_deref() != Some(new)) {
                *old = Some(redact(new).into_owned());
            }
        }
        if self.session.cwd.is_none() {
            self.session.cwd.clone_from(&self.place.cwd);
        }
    }

    /// Keeps a remark, which is made only if anyone wants it.
    pub fn remark(&mut self, said: impl FnOnce() -> Option<Said>) {
        if let Some(remarks) = &mut self.remarks {
            remarks.extend(said().map(|said| Remark { at: self.now, said }));
        }
    }

    /// A reader of remarks has no use for what a turn holds, and is spared decoding and redacting it.
    pub fn wants_turns(&self) -> bool {
        self.remarks.is_none()
    }

    pub fn cwd(&self) -> Option<&str> {
        self.place.cwd.as_deref()
    }

    pub fn open_id(&self) -> Option<&str> {
        self.open.as_ref().map(|turn| turn.id.as_str())
    }

    pub fn next_position(&self) -> u32 {
        self.next_position
    }

    /// Ends the open turn and opens the next. A subagent keeps its first prompt as its task.
    pub fn ask(&mut self, Prompt { id, at, text }: Prompt) {
        if self.session.subagent && self.open.is_some() {
            return;
        }
        self.leave_turn();
        if self.simultaneous.0 != at {
            self.simultaneous = (at, Recent::default());
        }
        let signature = digest::short(format!("{:?}\0{text}", at.map(|at| at.timestamp_millis())));
        self.open = Some(Turn {
            id: numbered(
                &mut self.ids,
                if self.session.subagent { DELEGATED_ID.to_owned() } else { id },
            ),
            signature: numbered(&mut self.simultaneous.1, signature),
            session: self.session.clone(),
            position: self.next_position,
            at,
            changed_at: at,
            place: self.place.clone(),
            prompt: if self.wants_turns() { text } else { String::new() },
            ..Turn::default()
        });
        self.next_position += 1;
        self.open_changed = self.wants_turns();
    }

    /// Opens a turn that [`Self::withdraw_from`] may take back until it is answered.
    pub fn ask_provisionally(&mut self, prompt: Prompt) {
        self.ask(prompt);
        self.change(|turn| turn.provisional = turn.answer.is_none());
    }

    /// Ends the open turn for good: what follows answers something that no person asked.
    pub fn leave_turn(&mut self) {
        if self.session.subagent {
            return;
        }
        self.finish();
        if let (Some(turn), true) = (self.open.take(), self.open_changed) {
            self.changes.turns.push(turn);
        }
    }

    pub fn answer(&mut self, text: &str) {
        if self.wants_turns()
            && let Some(text) = message(text)
        {
            self.change(|turn| {
                (turn.answer, turn.provisional, turn.cut_short) = (Some(text), false, false)
            });
        }
    }

    pub fn input(&mut self, text: &str) {
        if let Some(text) = message(text) {
            self.change(|turn| turn.inputs.push(text));
        }
    }

    pub fn edited(&mut self, path: &str) {
        self.change(|turn| push_once(&mut turn.files, redact(path).into_owned()));
    }

    pub fn ran(&mut self, Command(command): Command) {
        self.change(|turn| {
            if turn.commands.len() < MOST_COMMANDS {
                push_once(&mut turn.commands, command);
            }
        });
    }

    pub fn finish(&mut self) {
        if self.open.as_ref().is_some_and(|turn| !turn.finished) {
            self.change(|turn| turn.finished = true);
        }
    }

    /// Ends a turn that the agent did not get to finish.
    pub fn cut_short(&mut self) {
        if self.open.as_ref().is_some_and(|turn| !turn.finished) {
            self.change(|turn| (turn.finished, turn.cut_short) = (true, true));
        }
    }

    /// Takes back the turns from a position on.
    pub fn withdraw_from(&mut self, position: u32) {
        if position >= self.next_position {
            return;
        }
        self.open = None;
        self.next_position = position;
        self.simultaneous = Default::default();
        self.changes.turns.retain(|turn| turn.position < position);
        let earliest = self.changes.withdrawn_from.map_or(position, |other| other.min(position));
        self.changes.withdrawn_from = Some(earliest);
    }

    pub fn buffered(&self) -> usize {
        self.changes.turns.len()
    }

    pub fn take_changes(&mut self) -> Changes {
        let mut changes = Changes { began_at: self.began_at, ..mem::take(&mut self.changes) };
        if mem::take(&mut self.open_changed) {
            changes.turns.extend(self.open.clone());
        }
        changes
    }

    fn change(&mut self, change: impl FnOnce(&mut Turn)) {
        if !self.wants_turns() {
            return;
        }
        if self.session.subagent && self.open.is_none() {
            // Codex encrypts a subagent's task, so its work starts with no prompt.
            self.ask(Prompt { id: String::new(), at: self.now, text: String::new() });
        }
        if let Some(turn) = &mut self.open {
            change(turn);
            turn.changed_at = turn.changed_at.max(self.now);
            self.open_changed = true;
        }
    }
}

/// A shell command, redacted and cut, and so fit to be saved while its result is awaited.
#[derive(Debug, Serialize, Deserialize)]
pub struct Command(String);

impl Command {
    pub fn new(text: &str) -> Self {
        Self(cut_end(&redact(text.trim()), MOST_COMMAND_BYTES).into_owned())
    }
}

/// A message without our own injections.
pub fn own_words(text: &str) -> Option<String> {
    static INJECTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?s)<{INJECTION_TAG}>\r?\n.*?</{INJECTION_TAG}>"))
            .expect("a valid pattern")
    });
    // A person pasted it to have the agent go on, so the work that follows needs a turn.
    let recap = || text.contains(RECAP_HEADING).then(|| RECAP.to_owned());
    message(&INJECTION.replace_all(text, "")).or_else(recap)
}

/// Redacts before cutting, since half a secret would no longer be recognised.
pub fn message(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty()).then(|| cut_middle(&redact(text), MOST_MESSAGE_BYTES).into_owned())
}

/// `name` the first time, then `name.2`, `name.3` and so on.
fn numbered(counts: &mut Recent<String, u32>, name: String) -> String {
    let count = counts.get(&name).map_or(1, |count| count + 1);
    counts.insert(name.clone(), count);
    if count == 1 { name } else { format!("{name}.{count}") }
}

fn push_once(list: &mut Vec<String>, item: String) {
    if !item.is_empty() && !list.contains(&item) {
        list.push(item);
    }
}
