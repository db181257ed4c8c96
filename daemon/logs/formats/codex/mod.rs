//! Codex's rollouts: bare, early, legacy and paginated, told apart by shape and never by version.
//!
//! A message is stored twice, as an event and as an item that the model saw. Only events tell a
//! person from an injection, so items make turns only until the first event of their kind.

mod envelope;
mod lineage;
mod record;
mod speaker;
#[cfg(test)]
mod tests;
mod tools;

use itertools::Itertools;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Result;
use stillroom::time::Time;

use self::{
    envelope::{Envelope, Payload},
    lineage::{Lineage, time_in_id},
    record::{Event, Header, Item, Part, TokenCount, TurnContext, joined},
    tools::Calls,
};
pub use self::{speaker::is_from_a_machine, tools::edits_of_patch};
use super::{
    Bulk, IMAGE, Layout, Read, Shape,
    json::{field, loose, output_text, parse_raw, wrapped},
    layout::stem,
};
use crate::{
    digest,
    logs::{
        self, Kind, OWN_RUN_MARK, Starter, Tokens,
        recorder::{Prompt, Recorder},
        turn::{FALLBACK_PREFIX, fallback_id},
    },
};

pub const LAYOUT: Layout =
    Layout { session: |path| session_in_name(stem(path)), ..Layout::of_lines(1) };

/// The prefix of the ids of turns that were imported from another agent's session.
const IMPORTED: &str = "external-import-";
const END_OF_IMPORT: &str = "<EXTERNAL SESSION IMPORTED>";
/// ag-ledger passes over these altogether. Other injections count as opening a turn.
const UNCOUNTED_STARTS: [&str; 2] = ["# AGENTS.md instructions", "<skill>"];
/// More turns than a person undoes at once.
const MAX_UNDONE: usize = 100;

/// Parts of the types of events and items that are bookkeeping, reasoning, other tools' output, or
/// second copies of what other records hold. They are compared without case and underscores.
const NOISE: &[&str] = &[
    "additionaltools",
    "collab",
    "compact",
    "execcommand",
    "ghostsnapshot",
    "hook",
    "image",
    "itemstarted",
    "reasoning",
    "review",
    "search",
    "settings",
    "subagentactivity",
    "toolcall",
    "turndiff",
    "warning",
];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Codex {
    has_header: bool,
    own_run: bool,
    lineage: Lineage,
    has_prompt_events: bool,
    has_answer_events: bool,
    /// A digest of the reply that an item gave, in case an event follows that repeats it.
    reply_of_item: Option<i64>,
    last_said_commentary: bool,
    /// Whether the log marks where turns start and end. If not, any answer may be the last.
    has_task_events: bool,
    /// The id that the latest `turn_context` or `task_started` named.
    task: Option<String>,
    /// The id for the next prompt that has none of its own.
    waiting_id: Option<String>,
    /// The id of the open turn until it is answered. With `waiting_id`, this is knowbrew's rule.
    unanswered_id: Option<String>,
    /// The first turn opened from an item whose event may still follow.
    provisional_from: Option<u32>,
    /// Whether the open turn's prompt has yet to come as an item.
    awaits_item: bool,
    /// The positions of the latest prompts that have not been undone.
    undoable: Vec<u32>,
    /// The gist of the thread's goal, and whether work on it has yet to begin.
    goal: Option<(i64, bool)>,
    calls: Calls,
    /// The thread's total so far. An event that does not change it is a repeat.
    tokens: Tokens,
}

struct Line<'a> {
    on_disk: &'a [u8],
    at: Option<Time>,
}

/// `rollout-2026-12-25T11-36-19-<thread>[_<segment>]` names its thread.
pub fn session_in_name(stem: &str) -> &str {
    let Some(name) = stem.strip_prefix("rollout-").and_then(|name| name.split('_').next()) else {
        return stem;
    };
    let dashes: Vec<_> = name.rmatch_indices('-').collect();
    if dashes.len() < 6 { stem } else { &name[dashes[4].0 + 1..] }
}

fn unread(kind: &str) -> Shape {
    let plain = kind.to_ascii_lowercase().replace('_', "");
    let is_noise = NOISE.iter().any(|part| plain.contains(part));
    if is_noise { Shape::Known } else { Shape::Unknown(kind.to_owned()) }
}

impl Codex {
    pub fn bulk(&self, line: &[u8]) -> &'static Bulk {
        record::bulk(line)
    }

    pub fn read(&mut self, json: &str, on_disk: &[u8], recorder: &mut Recorder) -> Read {
        let Envelope { timestamp, ordinal, is_compaction, payload } = Envelope::parse(json)?;
        if self.own_run || is_compaction {
            return Ok(Shape::Known);
        }
        recorder.ordinal = ordinal;
        let line = Line { on_disk, at: recorder.set_time(timestamp.as_deref()) };
        match payload {
            Payload::Header(header) => self.read_header(*header, &line, recorder),
            Payload::Context(context) => self.read_context(context, &line, recorder),
            Payload::Event(event) => return self.read_event(*event, &line, recorder),
            Payload::Item(item) => return self.read_item(&item, &line, recorder),
            Payload::Noise => {}
            Payload::Unknown(kind) => return Ok(Shape::Unknown(kind)),
        }
        Ok(Shape::Known)
    }

    fn read_header(&mut self, mut header: Header, line: &Line, recorder: &mut Recorder) {
        let Some(id) = header.id.take().or(header.session_id.take()) else { return };
        if !self.has_header {
            self.has_header = true;
            self.own_run = header.thread_source.as_deref() == Some(OWN_RUN_MARK);
            self.lineage = Lineage::of(&header, &id, line.at);
            recorder.session.id = id;
            recorder.session.parent = header.parent().map(str::to_owned);
            recorder.session.subagent = header.is_subagent();
            recorder.session.headless = header.source == "exec";
            let base = header.history_base.as_ref();
            recorder.beginning.reverts_to = base.and_then(|base| base.end_ordinal_exclusive);
        } else if id != recorder.session.id {
            return self.lineage.see_parent_header();
        }
        let git = header.git.unwrap_or_default();
        let remote = git.repository_url.or(git.repo_url);
        recorder.set_place(header.cwd.as_deref(), git.branch.as_deref(), remote.as_deref());
    }

    fn read_context(&mut self, context: TurnContext, line: &Line, recorder: &mut Recorder) {
        let TurnContext { turn_id, cwd } = context;
        if turn_id.is_some() {
            self.enter_task(turn_id.clone(), line, recorder);
        }
        if self.is_kept(recorder) {
            recorder.set_place(cwd.as_deref(), None, None);
            if turn_id.is_some() && turn_id != self.unanswered_id {
                (self.waiting_id, self.unanswered_id) = (turn_id, None);
            }
        }
    }

    fn enter_task(&mut self, id: Option<String>, line: &Line, recorder: &mut Recorder) {
        if id != self.task {
            self.lineage.see_turn(id.as_deref(), line.at);
            let goal_waits = self.goal.is_some_and(|(_, waits)| waits);
            if self.task.is_some() && !goal_waits {
                recorder.finish();
            }
            self.task = id;
        }
    }

    fn is_imported(&self) -> bool {
        self.task.as_ref().is_some_and(|id| id.starts_with(IMPORTED))
    }

    /// Notes whether the record is a copy. A fork's copies are kept, and a subagent's are not.
    fn is_kept(&self, recorder: &mut Recorder) -> bool {
        recorder.copying = self.lineage.is_copy(recorder.ordinal) || self.is_imported();
        !(recorder.copying && recorder.session.subagent)
    }

    fn read_event(&mut self, mut event: Event, line: &Line, recorder: &mut Recorder) -> Read {
        if let Some(item) = event.item.filter(|_| &*event.kind == "item_completed") {
            event = Event { turn_id: event.turn_id, ..serde_json::from_str(item.get())? };
        }
        match &*event.kind {
            "task_started" => {
                self.has_task_events = true;
                self.enter_task(event.turn_id.clone(), line, recorder);
            }
            "user_message" | "UserMessage" => {
                self.lineage.see_turn(event.turn_id.as_deref().or(self.task.as_deref()), line.at);
            }
            _ => {}
        }
        if !self.is_kept(recorder) {
            return Ok(Shape::Known);
        }
        match &*event.kind {
            "user_message" | "UserMessage" => self.read_prompt(&event, line, recorder)?,
            "agent_message" | "AgentMessage" => {
                let text = parse_raw::<String>(event.message)?
                    + &joined(&parse_raw::<Vec<_>>(event.content)?);
                self.has_answer_events = true;
                let is_repeat = self.reply_of_item.take() == Some(digest::number(text.trim()));
                if !is_repeat && text != END_OF_IMPORT {
                    self.reply(&text, event.phase.as_deref(), recorder);
                }
            }
            "Plan" => {
                self.last_said_commentary = false;
                recorder.record(Kind::Plan, "", &parse_raw::<String>(event.text)?);
            }
            "patch_apply_end" | "FileChange" => self.calls.read_file_changes(&event, recorder),
            // A `!command` is read from its item.
            "CommandExecution" if loose(event.source) == "user_shell" => {}
            "CommandExecution" => self.calls.read_execution(&event, recorder),
            "mcp_tool_call_end" | "McpToolCall" => tools::read_mcp_call(&event, recorder),
            "token_count" => self.count_tokens(parse_raw(event.info).unwrap_or_default(), recorder),
            "thread_name_updated" => {
                recorder.record_once(Kind::Title, &output_text(&loose(event.thread_name)));
            }
            "thread_goal_updated" => {
                self.set_goal(field(&loose(event.goal), "objective"), line, recorder);
            }
            "thread_rolled_back" => self.undo(parse_raw(event.num_turns)?, recorder),
            "error" => recorder.failed("model", &output_text(&loose(event.message))),
            "task_complete" | "turn_aborted" => self.end_task(&event, recorder),
            "task_started" => {}
            other => return Ok(unread(other)),
        }
        Ok(Shape::Known)
    }

    fn end_task(&mut self, event: &Event, recorder: &mut Recorder) {
        (self.unanswered_id, self.provisional_from) = (None, None);
        self.goal = self.goal.map(|(gist, _)| (gist, false));
        // An error, such as a usage limit, completes the task too.
        if event.error.is_some() {
            recorder.failed("model", &output_text(&loose(event.error)));
        }
        recorder.stop(&*event.kind == "turn_aborted" || self.last_said_commentary);
    }

    fn read_prompt(&mut self, event: &Event, line: &Line, recorder: &mut Recorder) -> Result<()> {
        let parts: Vec<Part> = parse_raw(event.content)?;
        let text = parse_raw::<String>(event.message)? + &joined(&parts);
        let has_image = parts.iter().any(Part::is_image)
            || !parse_raw::<Vec<IgnoredAny>>(event.images)?.is_empty();
        if parse_raw::<Option<String>>(event.message_kind)?.is_some_and(|kind| kind != "plain") {
            return Ok(());
        }
        self.has_prompt_events = true;
        if let Some(position) = self.provisional_from.take() {
            recorder.withdraw_from(position);
            self.undoable.retain(|&undoable| undoable < position);
        }
        let prompt = if text.trim().is_empty() {
            // knowbrew sees no turn here, so this one must not use up an id.
            Prompt::typed(&fallback_id(line.on_disk), line.at, IMAGE).filter(|_| has_image)
        } else {
            let waiting = self.waiting_id.take();
            let id = event.turn_id.clone().filter(|id| !id.is_empty()).or(waiting);
            let id = id.unwrap_or_else(|| fallback_id(line.on_disk));
            self.unanswered_id = Some(id.clone());
            self.prompt(&id, &text, line, recorder)
        };
        match prompt {
            Some(prompt) => {
                self.begin_turn(recorder);
                recorder.begin_turn(prompt);
                self.awaits_item = true;
            }
            None => recorder.finish(),
        }
        Ok(())
    }

    fn prompt(&self, id: &str, text: &str, line: &Line, recorder: &Recorder) -> Option<Prompt> {
        let copied_at = self.task.as_deref().and_then(time_in_id).filter(|_| recorder.copying);
        let at = copied_at.or(line.at);
        match speaker::author(text) {
            (_, words) if self.is_imported() => {
                Some(Prompt::automatic(Starter::Import, id, at, words))
            }
            (Starter::Person, words) => Prompt::typed(id, at, words),
            (starter, words) => Some(Prompt::automatic(starter, id, at, words)),
        }
    }

    fn begin_turn(&mut self, recorder: &Recorder) {
        if self.undoable.len() == MAX_UNDONE {
            self.undoable.remove(0);
        }
        self.undoable.push(recorder.next_position());
    }

    fn undo(&mut self, turns: usize, recorder: &mut Recorder) {
        let undone = self.undoable.split_off(self.undoable.len().saturating_sub(turns));
        if let Some(&position) = undone.first().filter(|_| !recorder.session.subagent) {
            recorder.rewind_to(position);
        }
    }

    /// A goal has no prompt event. One that is set while a turn runs may be the model's own.
    fn set_goal(&mut self, objective: &str, line: &Line, recorder: &mut Recorder) {
        let Some(goal) = Prompt::typed(&fallback_id(line.on_disk), line.at, objective) else {
            return;
        };
        let gist = goal.digest();
        if self.goal.is_some_and(|(known, _)| known == gist) {
            return;
        }
        let running = recorder.open_turn().filter(|turn| !turn.finished).map(|turn| turn.gist);
        self.goal = Some((gist, running.is_none()));
        match running {
            None => {
                self.provisional_from = None;
                self.begin_turn(recorder);
                recorder.begin_turn(goal);
            }
            Some(prompt) if prompt == gist => {}
            Some(_) if self.calls.is_setting_a_goal() => recorder.record(Kind::Plan, "", objective),
            Some(_) => recorder.record(Kind::Input, "", objective),
        }
    }

    /// Codex sends the model back to a goal until it is met. Returns whether this is the first time.
    fn pursue_goal(&mut self, objective: &str, line: &Line, recorder: &mut Recorder) -> bool {
        self.set_goal(objective, line, recorder);
        let Some((gist, is_first)) = self.goal else { return false };
        self.goal = Some((gist, false));
        if recorder.open_turn().is_none_or(|turn| turn.gist != gist && turn.finished) {
            let id = fallback_id(line.on_disk);
            recorder.begin_turn(Prompt::automatic(Starter::Harness, &id, line.at, objective));
        }
        is_first
    }

    fn count_tokens(&mut self, count: TokenCount, recorder: &mut Recorder) {
        if count.total_token_usage != self.tokens && count.total_token_usage != Tokens::default() {
            self.tokens = count.total_token_usage;
            recorder.add_tokens(count.last_token_usage);
        }
    }

    fn read_item(&mut self, item: &Item, line: &Line, recorder: &mut Recorder) -> Read {
        let is_kept = self.is_kept(recorder);
        match (&*item.kind, item.role.as_deref()) {
            ("message", Some("user")) => {
                self.read_user_item(item, &parse_raw::<Vec<_>>(item.content)?, line, recorder);
            }
            ("message", Some("assistant")) => {
                self.read_assistant_item(item, &parse_raw::<Vec<_>>(item.content)?, recorder);
            }
            ("message", _) => {}
            _ if !is_kept => {}
            ("agent_message", _) => {
                let text = joined(&parse_raw::<Vec<_>>(item.content)?);
                let text = text.split_once("\nPayload:").map_or(&*text, |(_, payload)| payload);
                let kind = if recorder.session.subagent { Kind::Notice } else { Kind::Report };
                recorder.record_once(kind, text);
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                self.calls.read_output(item, recorder);
            }
            (kind, _) if kind.ends_with("_call") => {
                self.calls.read_call(item, recorder);
                if !recorder.copying {
                    recorder.called();
                }
            }
            (other, _) => return Ok(unread(other)),
        }
        Ok(Shape::Known)
    }

    fn read_user_item(
        &mut self,
        item: &Item,
        parts: &[Part],
        line: &Line,
        recorder: &mut Recorder,
    ) {
        let blocks = || parts.iter().filter_map(Part::text);
        let typed = || blocks().filter(|block| !speaker::is_injected(block));
        let mut words =
            Some(typed().collect::<String>()).filter(|_| !item.is_labelled_as_injected());
        if self.is_kept(recorder) {
            for block in blocks() {
                let goal =
                    speaker::goal(block).filter(|goal| self.pursue_goal(goal, line, recorder));
                words = goal.map(str::to_owned).or(words);
                self.awaits_item |= goal.is_some();
                read_injection(block, recorder);
            }
        }

        let is_counted = blocks().next().is_some_and(|first| {
            !UNCOUNTED_STARTS.iter().any(|start| first.trim_start().starts_with(start))
        });
        let words = words.as_deref().map(speaker::author);
        let words = words.filter(|&(starter, _)| starter == Starter::Person).unwrap_or_default().1;
        let input = if recorder.copying {
            logs::Event::new(Kind::CopiedInput, "", "")
        } else {
            logs::Event::new(Kind::ModelInput, "", words)
        };
        // Words must be filed under their own turn, which may be the next.
        let is_of_the_open_turn = input.text.is_empty()
            || std::mem::take(&mut self.awaits_item)
                && recorder
                    .open_turn()
                    .is_some_and(|turn| !turn.finished && turn.gist == digest::number(&input.text));
        match (is_counted, is_of_the_open_turn) {
            (false, _) => {}
            (true, true) => recorder.add(input),
            (true, false) => recorder.hold(input),
        }

        if !self.has_prompt_events && self.is_kept(recorder) {
            let mut text = typed().join("\n");
            if text.is_empty() && parts.iter().any(Part::is_image) {
                text = IMAGE.to_owned();
            }
            let own_id = item.id.as_ref().map(|id| format!("{FALLBACK_PREFIX}{id}"));
            let id = own_id.unwrap_or_else(|| fallback_id(line.on_disk));
            let prompt = (!text.is_empty()).then(|| self.prompt(&id, &text, line, recorder));
            if let Some(prompt) = prompt.flatten() {
                self.provisional_from.get_or_insert(recorder.next_position());
                self.begin_turn(recorder);
                recorder.begin_provisional_turn(prompt);
            }
        }
    }

    fn read_assistant_item(&mut self, item: &Item, parts: &[Part], recorder: &mut Recorder) {
        let phase = item.phase.as_deref();
        if self.is_kept(recorder) {
            if !self.has_answer_events {
                let text = joined(parts);
                self.reply_of_item = Some(digest::number(text.trim()));
                self.reply(&text, phase, recorder);
            }
            self.unanswered_id.take_if(|_| phase == Some("final_answer"));
        }
        let text: String = parts.iter().filter_map(|part| part.text.as_deref()).collect();
        match (text.trim().is_empty(), recorder.copying) {
            (true, _) => {}
            (false, true) => recorder.record(Kind::CopiedOutput, "", ""),
            (false, false) => recorder.record(Kind::ModelOutput, phase.unwrap_or_default(), &text),
        }
    }

    fn reply(&mut self, text: &str, phase: Option<&str>, recorder: &mut Recorder) {
        (self.provisional_from, self.awaits_item) = (None, false);
        self.last_said_commentary = phase == Some("commentary");
        recorder.record(Kind::Reply, "", text);
        if phase.map_or(!self.has_task_events, |phase| phase != "commentary") {
            recorder.finish();
        }
    }
}

/// What is worth keeping of the text that Codex writes in the user's role.
fn read_injection(block: &str, recorder: &mut Recorder) {
    if recorder.place.cwd.is_none() {
        recorder.set_place(speaker::cwd_in_environment(block), None, None);
    }
    if let Some(status) = wrapped(block, "subagent_notification") {
        tools::record_reports(&serde_json::from_str(status).unwrap_or_default(), recorder);
    }
    let shell = wrapped(block, "user_shell_command");
    if let Some(command) = shell.and_then(|inside| wrapped(inside, "command")) {
        recorder.record(Kind::Shell, "", command);
    }
}
