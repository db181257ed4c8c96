//! Makes events of what a format reports, and files each under the turn that is open.

use std::{mem, ops::Range};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use stillroom::{text::cut_end, time::Time};

use super::{
    Event, Kind, OWN_RUN_FOLDER, Place, RECAP_HEADING, Recent, Session, Starter, Tokens, Turn,
    event::{MAX_MESSAGE_BYTES, without_escapes},
    tool_output,
    turn::FALLBACK_PREFIX,
};
use crate::{
    digest,
    fs::git,
    redact::{self, redact},
};

/// The most that one turn keeps of commands, errors and added lines.
const MAX_WORK_BYTES: usize = 8 << 20;
/// Bounds the saved state while no turn is open.
const MAX_HELD: usize = 4_096;
/// Of a command, as the subject of its failure.
const COMMAND_NAME_BYTES: usize = 200;

/// The id of a subagent's only turn.
pub const DELEGATED_ID: &str = "delegated";
/// Stands for a message that is only a pasted recap.
const RECAP: &str = "[Recap]";

/// The effect of some lines on the turns of a log, in the order in which it is to be applied.
#[derive(Debug, Default)]
pub struct Changes {
    /// Turns from this position on, handed over earlier, proved not to be turns.
    pub withdrawn_from: Option<u32>,
    /// New turns, and one that grew.
    pub turns: Vec<Turn>,
    /// Turns before this position proved to be copies.
    pub copied_before: Option<u32>,
    /// The positions of turns that a person undid.
    pub rewound: Vec<Range<u32>>,
    /// How often a message or a turn passed its limit.
    pub cuts: u32,
}

/// A message that opens a turn.
#[derive(Debug, Serialize, Deserialize)]
pub struct Prompt {
    event: Event,
    started_by: Starter,
}

impl Prompt {
    /// Returns nothing if no words are left once our own injections are taken out.
    pub fn typed(id: &str, at: Option<Time>, text: &str) -> Option<Self> {
        let mut event = Event { at, ..Event::new(Kind::Prompt, id, text) };
        if event.text.is_empty() && text.contains(RECAP_HEADING) {
            // A person pasted it to have the agent go on, so the work that follows needs a turn.
            RECAP.clone_into(&mut event.text);
        }
        (!event.text.is_empty()).then_some(Self { event, started_by: Starter::Person })
    }

    /// One that no person wrote.
    pub fn automatic(started_by: Starter, id: &str, at: Option<Time>, text: &str) -> Self {
        Self { event: Event { at, ..Event::new(Kind::Trigger, id, text) }, started_by }
    }

    pub fn id(&self) -> &str {
        &self.event.subject
    }

    pub fn text(&self) -> &str {
        &self.event.text
    }

    pub fn digest(&self) -> i64 {
        digest::number(self.text())
    }
}

/// What the log says of itself.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Beginning {
    /// The time of its first record.
    pub at: Option<Time>,
    /// If it goes on from an earlier log of its session: the first ordinal of that log to be undone.
    pub reverts_to: Option<u32>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Recorder {
    pub session: Session,
    pub place: Place,
    pub beginning: Beginning,
    /// Whether the records being read were copied from another session.
    pub copying: bool,
    now: Option<Time>,
    open: Option<Turn>,
    next_position: u32,
    work_bytes: usize,
    /// Whether a [`Kind::Call`] has been recorded since the agent last spoke, so that a run of tool
    /// calls gives one such event.
    calling: bool,
    /// Events that wait for a turn to open, or to see whether one does.
    held: Vec<Event>,
    /// What the ledger needs of provisional turns, for the turn that replaces them.
    provisional: Vec<Event>,
    /// How often each turn id has occurred.
    ids: Recent<i64, u32>,
    /// The same for prompts sent at one instant: the oldest logs give all turns the same time.
    simultaneous: (Option<Time>, Recent<i64, u32>),
    /// What logs say again and again, and is kept once.
    repeated: Recent<i64, ()>,
    /// The line being read, and the ordinal of its record.
    #[serde(skip)]
    pub line: i64,
    #[serde(skip)]
    pub ordinal: Option<u32>,
    #[serde(skip)]
    open_changed: bool,
    #[serde(skip)]
    changes: Changes,
}

impl Recorder {
    pub fn new(session: &str) -> Self {
        let session = Session { id: session.to_owned(), ..Session::default() };
        Self { session, ..Self::default() }
    }

    /// Sets the current time from a record's timestamp. A record with none takes that of the one
    /// before.
    pub fn set_time(&mut self, timestamp: Option<&str>) -> Option<Time> {
        let storable = |time: &Time| time.timestamp_nanos_opt().is_some();
        self.now = timestamp.and_then(stillroom::time::parse).filter(storable).or(self.now);
        self.beginning.at = self.beginning.at.or(self.now);
        self.now
    }

    /// Sets the folder, branch and remote. Each keeps its value until a record gives a new one.
    pub fn set_place(&mut self, cwd: Option<&str>, branch: Option<&str>, remote: Option<&str>) {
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

    pub fn open_turn(&self) -> Option<&Turn> {
        self.open.as_ref()
    }

    pub fn next_position(&self) -> u32 {
        self.next_position
    }

    /// Ends the open turn and opens the next. A subagent's later prompts join its only turn.
    pub fn begin_turn(&mut self, prompt: Prompt) {
        let folder = self.session.cwd.as_deref().and_then(|cwd| cwd.rsplit('/').next());
        if folder.is_some_and(|name| name.starts_with(OWN_RUN_FOLDER)) {
            return;
        }
        let gist = prompt.digest();
        let Prompt { mut event, mut started_by } = prompt;
        event.line = self.line;
        if self.session.subagent {
            (event.kind, started_by) = (Kind::Trigger, Starter::Agent);
            if self.open.is_some() {
                return self.push(event);
            }
        }
        self.finish();
        if let (Some(turn), true) = (self.open.take(), self.open_changed) {
            self.changes.turns.push(turn);
        }
        let at = event.at;
        if self.simultaneous.0 != at {
            self.simultaneous = (at, Recent::default());
        }
        let millis = at.map(|at| at.timestamp_millis());
        let signature = digest::short(format!("{millis:?}\0{}", event.text));
        let id = match self.session.subagent {
            true => DELEGATED_ID.to_owned(),
            false => numbered(&mut self.ids, &event.subject),
        };
        self.open = Some(Turn {
            id,
            signature: numbered(&mut self.simultaneous.1, &signature),
            gist,
            session: self.session.clone(),
            position: self.next_position,
            ordinal: self.ordinal,
            at,
            changed_at: at,
            place: self.place.clone(),
            started_by,
            copied: self.copying,
            ..Turn::default()
        });
        (self.next_position, self.work_bytes) = (self.next_position + 1, 0);
        self.push(event);
    }

    /// Opens a turn that [`Self::withdraw_from`] may take back until it is answered.
    pub fn begin_provisional_turn(&mut self, prompt: Prompt) {
        self.provisional.extend(self.held.iter().cloned());
        self.begin_turn(prompt);
        self.change(|turn| turn.provisional = !turn.session.subagent);
    }

    /// A message that no person wrote. It opens a turn only if the agent was at rest.
    pub fn notify(&mut self, prompt: Prompt) {
        if self.open.as_ref().is_some_and(|turn| !turn.finished) && !self.session.subagent {
            self.add(Event { kind: Kind::Notice, subject: String::new(), ..prompt.event });
        } else {
            self.begin_turn(prompt);
        }
    }

    /// Records an event, unless nothing is left of its subject and its text.
    pub fn record(&mut self, kind: Kind, subject: &str, text: &str) {
        self.add(Event::new(kind, subject, text));
    }

    /// The same, for what a log repeats, such as its title.
    pub fn record_once(&mut self, kind: Kind, text: &str) {
        let text = text.trim();
        if !text.is_empty() && self.repeated.insert(digest::number(text), ()).is_none() {
            self.record(kind, "", text);
        }
    }

    /// Records an event that was made earlier, as for a call whose result was awaited.
    pub fn add(&mut self, mut event: Event) {
        (event.line, event.at) = (self.line, self.now);
        if event.kind.is_shown() && event.text.is_empty() && event.subject.is_empty() {
            return;
        }
        let is_work = event.kind.is_shown() && !matches!(event.kind, Kind::Title | Kind::Shell);
        if is_work && self.open.as_ref().is_none_or(|turn| turn.copied && !self.copying) {
            // Such as a subagent's, whose task is encrypted, or that of a fork before any prompt.
            let id = format!("{FALLBACK_PREFIX}line-{}", self.line);
            self.begin_turn(Prompt::automatic(Starter::Harness, &id, self.now, ""));
        }
        if self.open.is_none() {
            return self.hold(event);
        }
        if event.kind == Kind::Reply {
            self.provisional.clear();
            self.change(|turn| (turn.provisional, turn.cut_short) = (false, false));
        }
        if let Some(event) = self.within_bounds(event) {
            self.push(event);
        }
    }

    /// Keeps an event back until the next, so that it goes with the turn that the next may open.
    pub fn hold(&mut self, event: Event) {
        let event = Event { line: self.line, at: self.now, ..event };
        let is_a_repeat = matches!(event.kind, Kind::CopiedInput | Kind::CopiedOutput)
            && self.held.last().is_some_and(|last| last.kind == event.kind);
        if !is_a_repeat && self.held.len() < MAX_HELD {
            self.held.push(event);
        }
    }

    /// The agent called a tool, of whatever kind.
    pub fn called(&mut self) {
        if !self.calling {
            self.record(Kind::Call, "", "");
        }
    }

    /// What a shell command printed, and whether it failed.
    pub fn command_finished(&mut self, command: &str, output: &str, failed: bool) {
        if !failed && !tool_output::needs_output(command) {
            return;
        }
        let output = without_escapes(output);
        let is_ours = tool_output::is_our_own(command);
        if failed && !is_ours {
            self.failed(command, &output);
        } else if !is_ours && !tool_output::only_reads(command) {
            self.record(Kind::Errors, "", &tool_output::error_lines(&output));
        }
        let mut commits = tool_output::commits(command, &output);
        if commits.is_empty() && !failed && !output.contains("nothing to commit") {
            commits.extend(tool_output::commit_subject(command).map(|subject| ("", subject)));
        }
        for (hash, subject) in commits {
            self.record(Kind::Commit, hash, subject);
        }
        if let Some(address) = tool_output::pull_request(command, &output) {
            self.record_once(Kind::PullRequest, address);
        }
    }

    /// `call` is a tool's name, or a command that is already redacted.
    pub fn failed(&mut self, call: &str, output: &str) {
        let failure = Event::new(Kind::Failure, &cut_end(call, COMMAND_NAME_BYTES), output);
        let mut errors = String::new();
        if output.len() > Kind::Failure.max_bytes() {
            let all = tool_output::error_lines(&without_escapes(output));
            errors = all.lines().filter(|line| !failure.text.contains(line)).join("\n");
        }
        self.add(failure);
        self.record(Kind::Errors, "", &errors);
    }

    /// What a person answered. Often only the question shows that it is a secret. Several questions
    /// and their answers may each stand on a line.
    pub fn answered(&mut self, questions: &str, answers: &str) {
        let asked =
            questions.lines().map(|it| it.trim_end_matches(|it: char| !it.is_alphanumeric()));
        let is_secret = |answer: &str| {
            !answer.trim().contains(' ')
                && asked.clone().any(|it| !redact(&format!("{it}: {answer}")).ends_with(answer))
        };
        let mut lines = answers.lines().map(|it| if is_secret(it) { redact::MARK } else { it });
        self.record(Kind::Input, "", &lines.join("\n"));
    }

    pub fn add_tokens(&mut self, Tokens { input_tokens, output_tokens }: Tokens) {
        if let Some(Turn { tokens, .. }) = self.open.as_mut().filter(|_| !self.copying) {
            tokens.input_tokens = tokens.input_tokens.saturating_add(input_tokens);
            tokens.output_tokens = tokens.output_tokens.saturating_add(output_tokens);
            self.open_changed = true;
        }
    }

    pub fn finish(&mut self) {
        self.end(false);
    }

    /// The agent had only seemed to finish.
    pub fn reopen_turn(&mut self) {
        self.change(|turn| turn.finished = false);
    }

    /// The log says that the agent has stopped. If `cut_short`, it did not get to finish.
    pub fn stop(&mut self, cut_short: bool) {
        self.end(cut_short);
        if !self.copying {
            self.record(Kind::Stop, "", "");
        }
    }

    /// Takes back the provisional turns from a position on.
    pub fn withdraw_from(&mut self, position: u32) {
        if position >= self.next_position {
            return;
        }
        self.held.splice(..0, self.provisional.drain(..));
        (self.open, self.next_position) = (None, position);
        self.simultaneous = Default::default();
        self.changes.turns.retain(|turn| turn.position < position);
        let earliest = self.changes.withdrawn_from.map_or(position, |other| other.min(position));
        self.changes.withdrawn_from = Some(earliest);
    }

    /// All turns so far are copies of those of another session.
    pub fn copied_so_far(&mut self) {
        if let Some(turn) = self.open.as_mut().filter(|turn| !turn.copied) {
            (turn.copied, self.open_changed) = (true, true);
            turn.session.parent.clone_from(&self.session.parent);
            self.changes.copied_before = Some(self.next_position);
        }
    }

    /// A person undid the turns from a position on.
    pub fn rewind_to(&mut self, position: u32) {
        self.changes.rewound.push(position..self.next_position);
    }

    /// The number of turns that [`Self::take_changes`] would hand over, give or take the open one.
    pub fn buffered_turns(&self) -> usize {
        self.changes.turns.len()
    }

    pub fn take_changes(&mut self) -> Changes {
        let mut changes = mem::take(&mut self.changes);
        if let (Some(open), true) = (&mut self.open, mem::take(&mut self.open_changed)) {
            let events = mem::take(&mut open.events);
            let count = events.len() as u32;
            changes.turns.push(Turn { events, ..open.clone() });
            open.earlier_events += count;
        }
        changes
    }

    /// Past the bound, an edit still names its file.
    fn within_bounds(&mut self, mut event: Event) -> Option<Event> {
        if !matches!(event.kind, Kind::Command | Kind::Failure | Kind::Errors | Kind::Edit) {
            return Some(event);
        }
        if self.work_bytes <= MAX_WORK_BYTES {
            self.work_bytes += event.subject.len() + event.text.len();
            if self.work_bytes <= MAX_WORK_BYTES {
                return Some(event);
            }
            self.changes.cuts += 1;
            self.record(Kind::Cut, "", "Later commands, errors and added lines are not kept.");
        }
        event.text.clear();
        (event.kind == Kind::Edit).then_some(event)
    }

    fn push(&mut self, event: Event) {
        self.changes.cuts +=
            u32::from(event.kind.is_shown() && event.text.len() > MAX_MESSAGE_BYTES);
        self.calling = match event.kind {
            Kind::Call => true,
            Kind::Prompt | Kind::Trigger | Kind::Reply => false,
            kind => self.calling && kind.is_shown(),
        };
        // A title may be logged hours after the work.
        let is_news = event.kind.is_shown() && event.kind != Kind::Title;
        if let Some(turn) = &mut self.open {
            turn.events.append(&mut self.held);
            turn.events.push(event);
            self.open_changed = true;
            if is_news {
                turn.changed_at = turn.changed_at.max(self.now);
                turn.place.branch.clone_from(&self.place.branch);
            }
        }
    }

    fn end(&mut self, cut_short: bool) {
        if self.open.as_ref().is_some_and(|turn| !turn.finished) {
            self.change(|turn| (turn.finished, turn.cut_short) = (true, cut_short));
        }
    }

    fn change(&mut self, change: impl FnOnce(&mut Turn)) {
        if let Some(turn) = &mut self.open {
            change(turn);
            turn.changed_at = turn.changed_at.max(self.now);
            self.open_changed = true;
        }
    }
}

/// `name` the first time, then `name.2`, `name.3` and so on.
fn numbered(counts: &mut Recent<i64, u32>, name: &str) -> String {
    let key = digest::number(name);
    let count = counts.get(&key).map_or(1, |count| count + 1);
    counts.insert(key, count);
    if count == 1 { name.to_owned() } else { format!("{name}.{count}") }
}
