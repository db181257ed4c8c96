//! Claude Code's session logs.
//!
//! Records are read by allow-list: the other types repeat prompts and carry injected context.

mod queue;
mod record;
mod speaker;
#[cfg(test)]
mod tests;
mod tools;

use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Result;
use stillroom::time::Time;

pub use self::speaker::is_from_a_machine;
use self::{
    queue::Queue,
    record::{Attachment, Block, Record, blocks, without_foreign_message},
    speaker::{Speech, classify},
    tools::Calls,
};
use super::{
    Bulk, IMAGE, Layout, Read, Shape,
    json::{element, parse_raw},
    layout::lines,
};
use crate::{
    digest,
    logs::{
        Kind, OWN_RUN_MARK, Recent, Session, Starter, Tokens,
        recorder::{Prompt, Recorder},
        turn::fallback_id,
    },
};

pub const LAYOUT: Layout = Layout {
    storage: |path| lines(path).filter(|_| !is_no_log(path)),
    skips_folder: is_no_log,
    ..Layout::of_lines(1)
};

/// How the types of records start that are bookkeeping, or second copies of what others hold.
const NOISE: &[&str] = &[
    "agent-",
    "api-request",
    "call-started",
    "cost-state",
    "declined-call",
    "file-history-",
    "last-prompt",
    "progress",
    "summary",
    "system",
    "tools-used",
];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Claude {
    /// In a subagent's file the sidechain is the conversation. Elsewhere it is noise.
    subagent_file: bool,
    /// Once the model has answered in this session, the history that a fork copied is over.
    past_copied_history: bool,
    /// Prompts seen, by id and text: some versions write a stretch of records twice.
    seen: Recent<i64, ()>,
    replaying: bool,
    /// The position of each turn, by the record that its prompt follows.
    turns_by_parent: Recent<i64, u32>,
    /// A slash command that may be built in.
    command: Option<Prompt>,
    calls: Calls,
    queue: Queue,
    /// The latest message of the model, and its tokens. Each of its records repeats them.
    usage: (String, Tokens),
}

/// A record with its bytes on disk, which name a turn when the record has no id.
struct Line<'a> {
    record: Record<'a>,
    on_disk: &'a [u8],
    at: Option<Time>,
}

impl Line<'_> {
    fn id(&self) -> String {
        let id = self.record.uuid.as_deref().filter(|id| !id.is_empty());
        id.map_or_else(|| fallback_id(self.on_disk), str::to_owned)
    }

    fn prompt(&self, text: &str) -> Option<Prompt> {
        Prompt::typed(&self.id(), self.at, text)
    }
}

/// Spilled tool output, and the journal of a workflow.
fn is_no_log(path: &Path) -> bool {
    let mut names = path.iter().rev();
    match [names.next(), names.next()].map(|name| name?.to_str()) {
        [Some("tool-results"), _] | [_, Some("tool-results")] => true,
        [Some("journal.jsonl"), _] => names.next().is_some_and(|name| name == "workflows"),
        _ => false,
    }
}

impl Claude {
    pub fn new(stem: &str) -> Self {
        Self { subagent_file: stem.starts_with("agent-"), ..Self::default() }
    }

    pub fn bulk(&self, line: &[u8]) -> &'static Bulk {
        record::bulk(line, self.calls.awaits_output())
    }

    pub fn read(&mut self, json: &str, on_disk: &[u8], recorder: &mut Recorder) -> Read {
        let record: Record = match serde_json::from_str(json) {
            Ok(record) => record,
            Err(error) => {
                return self.read(&without_foreign_message(json).ok_or(error)?, on_disk, recorder);
            }
        };
        let sidechain = record.is_sidechain == Some(true);
        if record.entrypoint.as_deref() == Some(OWN_RUN_MARK) || sidechain && !self.subagent_file {
            return Ok(Shape::Known);
        }
        let line = Line { at: recorder.set_time(record.timestamp.as_deref()), record, on_disk };
        let record = &line.record;
        recorder.set_place(record.cwd.as_deref(), record.git_branch.as_deref(), None);
        if let Some(entrypoint) = record.entrypoint.as_deref() {
            recorder.session.headless = entrypoint.starts_with("sdk-");
        }
        self.trace_origin(record, recorder);

        match (&*record.kind, record.subtype.as_deref()) {
            ("user", _) => self.read_user(&line, recorder),
            ("assistant", _) => self.read_assistant(record, recorder),
            ("attachment", _) => return self.read_attachment(&line, recorder),
            ("queue-operation", _) => self.read_queue(&line, recorder)?,
            ("system", Some("local_command")) => self.end_command(recorder),
            ("system", Some("turn_duration" | "stop_hook_summary")) => self.stop(false, recorder),
            ("ai-title" | "custom-title", _) => {
                let title = record.custom_title.as_deref().or(record.ai_title.as_deref());
                recorder.record_once(Kind::Title, title.unwrap_or_default());
            }
            ("pr-link", _) if recorder.open_turn().is_some() => {
                recorder.record_once(Kind::PullRequest, record.pr_url.as_deref().unwrap_or(""));
            }
            (kind, _) if NOISE.iter().any(|start| kind.starts_with(start)) => {}
            (kind, _) => return Ok(Shape::Unknown(kind.to_owned())),
        }
        Ok(Shape::Known)
    }

    /// Notes whether a record is a subagent's, or one that a fork copied.
    fn trace_origin(&mut self, record: &Record, recorder: &mut Recorder) {
        if record.is_sidechain == Some(true) {
            recorder.session.subagent = true;
            recorder.session.parent = record.session_id.as_deref().map(str::to_owned);
        } else if let Some(parent) = record.copied_from().filter(|_| !self.past_copied_history) {
            recorder.session.parent = Some(parent.to_owned());
            // `--fork-session` marks only the answers, so the prompts before them are copies too.
            recorder.copied_so_far();
            recorder.copying = true;
        } else if record.is_from_the_model() {
            recorder.copying = false;
        }
    }

    fn read_user(&mut self, line: &Line, recorder: &mut Recorder) {
        let record = &line.record;
        let speech = classify(record.blocks(), record.origin.as_ref());
        if record.blocks().iter().any(|block| block.is("tool_result")) {
            if !self.replaying {
                self.calls.read_results(record, recorder);
                if let (Speech::Person(text), false) = (&speech, record.is_flagged_as_machine()) {
                    // A picture beside a result is the tool's.
                    recorder.record(Kind::Input, "", text.strip_prefix(IMAGE).unwrap_or(text));
                }
            }
            return;
        }
        match speech {
            Speech::Relayed(text) => self.read_typed(&text, line, recorder),
            Speech::Automatic(starter, text) => self.read_automatic(starter, &text, line, recorder),
            Speech::Notification(text) => self.read_notification(&text, recorder),
            _ if record.is_flagged_as_machine() => {}
            Speech::Person(text) if record.prompt_source.as_deref() != Some("system") => {
                self.read_typed(&text, line, recorder);
            }
            Speech::Person(text) => self.read_automatic(Starter::Harness, &text, line, recorder),
            Speech::Command(text) => self.command = line.prompt(&text),
            Speech::Interruption => self.stop(true, recorder),
            Speech::CliText => self.end_command(recorder),
        }
    }

    fn read_automatic(
        &mut self,
        starter: Starter,
        text: &str,
        line: &Line,
        recorder: &mut Recorder,
    ) {
        self.command = None;
        let prompt = Prompt::automatic(starter, &line.id(), line.at, text);
        if self.begin(&prompt, &line.record, recorder) {
            recorder.notify(prompt);
        }
    }

    /// The slash command proved to be built in, as `/compact keep the notes` is.
    fn end_command(&mut self, recorder: &mut Recorder) {
        if let Some(command) = self.command.take().filter(|it| speaker::has_prose(it.text())) {
            recorder.record_once(Kind::Shell, command.text());
        }
    }

    fn read_typed(&mut self, text: &str, line: &Line, recorder: &mut Recorder) {
        self.command = None;
        let plan = line.record.plan_content.as_deref();
        let text = plan.map_or(text.into(), |plan| speaker::without_plan(text, plan));
        let Some(prompt) = line.prompt(&text) else { return };
        self.queue.remove(&prompt);
        self.open_absorbed(recorder);
        if self.open(prompt, &line.record, recorder) {
            self.calls = Calls::default();
            recorder.record(Kind::Plan, "", plan.unwrap_or_default());
        }
    }

    /// A background task has ended. Only a subagent's has a result.
    fn read_notification(&self, text: &str, recorder: &mut Recorder) {
        if let Some(result) = element(text, "result").filter(|_| !self.replaying) {
            recorder.record_once(Kind::Report, result);
        }
    }

    fn read_assistant(&mut self, record: &Record, recorder: &mut Recorder) {
        let text = record.blocks().iter().filter_map(Block::text).join("\n");
        if !record.is_from_the_model() {
            // The CLI itself, reporting an API error or filling in after a killed run.
            if record.is_api_error_message == Some(true) && !self.replaying {
                recorder.failed("model", &text);
            }
            return recorder.stop(true);
        }
        if let Some(command) = self.command.take()
            && self.begin(&command, record, recorder)
        {
            recorder.begin_turn(command);
        }
        if self.replaying {
            return;
        }
        self.past_copied_history |= !recorder.copying;
        self.open_absorbed(recorder);
        recorder.record(Kind::Reply, "", &text);
        for block in record.blocks().iter().filter(|block| block.is("tool_use")) {
            self.calls.read_call(block, recorder);
        }
        let Some(message) = &record.message else { return };
        self.count_tokens(message.id.as_deref().unwrap_or_default(), message.tokens(), recorder);
        if !text.is_empty() && message.stop_reason.as_deref() == Some("end_turn") {
            recorder.stop(false);
        }
    }

    /// A message's early records may have a placeholder, so the largest count stands.
    fn count_tokens(&mut self, message: &str, tokens: Tokens, recorder: &mut Recorder) {
        if self.usage.0 != message {
            self.usage = (message.to_owned(), Tokens::default());
        }
        let counted = &mut self.usage.1;
        let grow = |counted: &mut i64, now: i64| {
            let more = now.saturating_sub(*counted).max(0);
            *counted += more;
            more
        };
        recorder.add_tokens(Tokens {
            input_tokens: grow(&mut counted.input_tokens, tokens.input_tokens),
            output_tokens: grow(&mut counted.output_tokens, tokens.output_tokens),
        });
    }

    fn read_attachment(&mut self, line: &Line, recorder: &mut Recorder) -> Read {
        let attachment: Attachment = parse_raw(line.record.attachment)?;
        if attachment.kind != "queued_command" {
            // The others are context for the model, unless one looks like a message.
            let is_context = attachment.prompt.is_none() && attachment.origin.is_none();
            let shape = || Shape::Unknown(format!("attachment/{}", attachment.kind));
            return Ok(if is_context { Shape::Known } else { shape() });
        }
        let typed = attachment.command_mode.as_deref().is_none_or(|mode| mode == "prompt");
        match classify(&blocks(attachment.prompt)?, attachment.origin.as_ref()) {
            Speech::Person(text) | Speech::Relayed(text) if typed => {
                if let Some(prompt) = line.prompt(&text) {
                    self.queue.attached(&prompt);
                    self.open(prompt, &line.record, recorder);
                }
            }
            Speech::Automatic(starter, text) if !self.replaying => {
                recorder.notify(Prompt::automatic(starter, &line.id(), line.at, &text));
            }
            Speech::Notification(text) => self.read_notification(&text, recorder),
            _ => {}
        }
        Ok(Shape::Known)
    }

    fn read_queue(&mut self, line: &Line, recorder: &mut Recorder) -> Result<()> {
        let record = &line.record;
        let prompt = match classify(&blocks(record.content)?, None) {
            Speech::Person(text) if speaker::is_queued_message(&text) => line.prompt(&text),
            Speech::Relayed(text) => line.prompt(&text),
            Speech::Notification(text) => {
                // Some versions log it nowhere else.
                self.read_notification(&text, recorder);
                None
            }
            _ => None,
        };
        match (record.operation.as_deref(), record.reason.as_deref()) {
            (_, Some("absorbed_mid_turn")) => self.queue.absorb(prompt),
            (Some("enqueue"), _) => self.queue.enqueue(prompt),
            (Some("remove"), None) if record.content.is_some() => self.queue.absorb(prompt),
            (Some("remove"), None) => self.queue.absorb_next(),
            (Some("popAll"), _) => self.queue.clear(),
            _ => self.queue.dequeue(),
        }
        Ok(())
    }

    fn stop(&mut self, cut_short: bool, recorder: &mut Recorder) {
        self.command.take_if(|_| cut_short);
        if !self.replaying {
            self.open_absorbed(recorder);
            recorder.stop(cut_short);
        }
    }

    /// Opens the mid-turn messages for which no attachment came.
    fn open_absorbed(&mut self, recorder: &mut Recorder) {
        for prompt in self.queue.take_absorbed() {
            if self.is_new(&prompt) {
                recorder.begin_turn(prompt);
            }
        }
    }

    /// Opens a person's turn, and says whether it is a new one.
    fn open(&mut self, prompt: Prompt, record: &Record, recorder: &mut Recorder) -> bool {
        let is_new = self.begin(&prompt, record, recorder);
        if is_new {
            self.note_rewind(record, recorder);
            recorder.begin_turn(prompt);
        }
        is_new
    }

    /// Prepares for a message, unless the log has had it before.
    fn begin(&mut self, prompt: &Prompt, record: &Record, recorder: &mut Recorder) -> bool {
        // A record without an id cannot be told from a person who repeats themselves.
        if record.uuid.is_some() && !self.is_new(prompt) {
            self.replaying = recorder.open_turn().is_none_or(|turn| turn.id != prompt.id());
            return false;
        }
        self.replaying = false;
        recorder.copying &= record.copied_from().is_some();
        let session = &recorder.session;
        if let Some(id) =
            record.session_id.as_deref().filter(|id| *id != session.id && !session.subagent)
        {
            // Old versions resume into a new file that starts with the earlier session's records.
            let earlier = recorder.open_turn().map(|_| session.id.clone());
            let parent = earlier.or(session.parent.clone());
            recorder.session = Session { id: id.to_owned(), parent, ..session.clone() };
            self.turns_by_parent = Recent::default();
        }
        true
    }

    /// Nothing marks a rewind. The next prompt just follows the same record as an earlier one.
    fn note_rewind(&mut self, record: &Record, recorder: &mut Recorder) {
        let position = recorder.next_position();
        let parent = match record.parent_uuid.as_deref() {
            _ if recorder.session.subagent || record.uuid.is_none() => return,
            Some(parent) => digest::number(parent),
            // Only a first prompt follows nothing, in a log that links its prompts at all.
            None if position == 0 || self.turns_by_parent.len() > 1 => 0,
            None => return,
        };
        if let Some(earlier) = self.turns_by_parent.insert(parent, position) {
            recorder.rewind_to(earlier);
        }
    }

    fn is_new(&mut self, prompt: &Prompt) -> bool {
        self.seen.insert(digest::number(prompt.id()).wrapping_add(prompt.digest()), ()).is_none()
    }
}
