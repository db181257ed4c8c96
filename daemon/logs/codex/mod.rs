//! Codex's rollouts: bare, early, legacy and paginated, told apart by shape and never by version.
//!
//! A message is stored twice, as an event and as an item that the model saw. Only events tell a
//! person from an injection, so items count only until the first event of their kind.

mod envelope;
mod lineage;
mod record;
mod remarks;
mod speaker;
mod tools;

use itertools::Itertools;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Result, Value};
use stillroom::time::Time;

use self::{
    envelope::{Envelope, Payload},
    lineage::Lineage,
    record::{BULK, Event, Header, Item, Part, TurnContext, joined},
    tools::{Call, Patch},
};
use super::{
    Bulk, OWN_RUN_MARK, Recent, Said,
    dialogue::{Command, Dialogue, Prompt},
    parse_raw,
    turn::{FALLBACK_PREFIX, fallback_id},
};

/// Stands for a message that is only a picture.
const IMAGE: &str = "[Image]";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Codex {
    has_header: bool,
    own_run: bool,
    lineage: Lineage,
    has_prompt_events: bool,
    has_answer_events: bool,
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
    patches: Recent<String, Patch>,
}

struct Line<'a> {
    on_disk: &'a [u8],
    at: Option<Time>,
    ordinal: Option<u64>,
}

/// `rollout-2026-12-25T11-36-19-<thread>[_<segment>]` names its thread.
pub fn session_in_name(stem: &str) -> &str {
    let Some(name) = stem.strip_prefix("rollout-").and_then(|name| name.split('_').next()) else {
        return stem;
    };
    let dashes: Vec<_> = name.rmatch_indices('-').collect();
    if dashes.len() < 6 { stem } else { &name[dashes[4].0 + 1..] }
}

impl Codex {
    /// Nothing while a patch awaits its output, which names the files that it changed.
    pub fn bulk(&self) -> Option<&'static Bulk> {
        self.patches.is_empty().then(|| &*BULK)
    }

    pub fn read(&mut self, json: &str, on_disk: &[u8], dialogue: &mut Dialogue) -> Result<()> {
        let Envelope { timestamp, ordinal, is_compaction, payload } = Envelope::parse(json)?;
        if self.own_run || is_compaction {
            return Ok(());
        }
        let line = Line { on_disk, at: dialogue.tick(timestamp.as_deref()), ordinal };
        match payload {
            Payload::Header(header) => self.read_header(*header, &line, dialogue),
            Payload::Context(context) => self.read_context(context, &line, dialogue),
            Payload::Event(event) => self.read_event(event, &line, dialogue)?,
            Payload::Item(item) => self.read_item(item, &line, dialogue)?,
            Payload::Other => {}
        }
        Ok(())
    }

    fn read_header(&mut self, mut header: Header, line: &Line, dialogue: &mut Dialogue) {
        let Some(id) = header.id.take().or(header.session_id.take()) else { return };
        if !self.has_header {
            self.has_header = true;
            self.own_run = header.thread_source.as_deref() == Some(OWN_RUN_MARK);
            self.lineage = Lineage::of(&header, &id, line.at);
            dialogue.session.id = id;
            dialogue.session.parent = header.parent().map(str::to_owned);
            dialogue.session.subagent = header.is_subagent();
            dialogue.session.headless = header.source == "exec";
        } else if id != dialogue.session.id {
            return self.lineage.see_parent_header();
        }
        let git = header.git.unwrap_or_default();
        let remote = git.repository_url.or(git.repo_url);
        dialogue.locate(header.cwd.as_deref(), git.branch.as_deref(), remote.as_deref());
    }

    fn read_context(&mut self, context: TurnContext, line: &Line, dialogue: &mut Dialogue) {
        let TurnContext { turn_id, cwd } = context;
        if turn_id.is_some() {
            self.enter_task(turn_id.clone(), line, dialogue);
        }
        if !self.lineage.is_copy(line.ordinal) {
            dialogue.locate(cwd.as_deref(), None, None);
            if turn_id.is_some() && turn_id != self.unanswered_id {
                (self.waiting_id, self.unanswered_id) = (turn_id, None);
            }
        }
    }

    fn enter_task(&mut self, id: Option<String>, line: &Line, dialogue: &mut Dialogue) {
        if id != self.task {
            self.lineage.see_turn(id.as_deref(), line.at);
            if self.task.is_some() {
                dialogue.finish();
            }
            self.task = id;
        }
    }

    fn read_event(&mut self, mut event: Event, line: &Line, dialogue: &mut Dialogue) -> Result<()> {
        if let Some(item) = event.item.filter(|_| &*event.kind == "item_completed") {
            let turn_id = event.turn_id;
            event = serde_json::from_str(item.get())?;
            event.turn_id = turn_id;
        }
        match &*event.kind {
            "task_started" => {
                self.has_task_events = true;
                self.enter_task(event.turn_id.clone(), line, dialogue);
            }
            "user_message" | "UserMessage" => {
                self.lineage.see_turn(event.turn_id.as_deref().or(self.task.as_deref()), line.at);
            }
            _ => {}
        }
        if self.lineage.is_copy(line.ordinal) {
            return Ok(());
        }
        match &*event.kind {
            "user_message" | "UserMessage" => self.read_prompt(&event, line, dialogue)?,
            "agent_message" | "AgentMessage" => {
                let text = parse_raw::<String>(event.message)?
                    + &joined(&parse_raw::<Vec<_>>(event.content)?);
                self.has_answer_events = true;
                self.answer(&text, event.phase.as_deref(), dialogue);
            }
            "patch_apply_end" | "FileChange" if dialogue.wants_turns() => {
                let changes = event.file_changes()?;
                self.patches.remove(&parse_raw::<String>(event.call_id.or(event.id))?);
                tools::edited(&changes).into_iter().for_each(|path| dialogue.edited(path));
            }
            // A `!command` is the person's, and belongs to no turn.
            "CommandExecution"
                if dialogue.wants_turns() && parse_raw::<Value>(event.source)? != "user_shell" =>
            {
                if let Some(script) = tools::script(&parse_raw(event.command)?)
                    && !script.contains("*** Begin Patch")
                {
                    dialogue.ran(Command::new(&script));
                }
            }
            "task_complete" | "turn_aborted" => {
                (self.unanswered_id, self.provisional_from) = (None, None);
                // An error, such as a usage limit, completes the task too.
                if &*event.kind == "turn_aborted" || self.last_said_commentary {
                    dialogue.cut_short();
                } else {
                    dialogue.finish();
                }
                dialogue.remark(|| Some(Said::Stop));
            }
            _ => {}
        }
        Ok(())
    }

    fn read_prompt(&mut self, event: &Event, line: &Line, dialogue: &mut Dialogue) -> Result<()> {
        let parts: Vec<Part> = parse_raw(event.content)?;
        let text = parse_raw::<String>(event.message)? + &joined(&parts);
        let has_image = parts.iter().any(Part::is_image)
            || !parse_raw::<Vec<IgnoredAny>>(event.images)?.is_empty();
        if parse_raw::<Option<String>>(event.message_kind)?.is_some_and(|kind| kind != "plain") {
            return Ok(());
        }
        self.has_prompt_events = true;
        if let Some(position) = self.provisional_from.take() {
            dialogue.withdraw_from(position);
        }
        let prompt = if text.trim().is_empty() {
            // knowbrew sees no turn here, so this one must not use up an id.
            Prompt::new(fallback_id(line.on_disk), line.at, IMAGE).filter(|_| has_image)
        } else {
            let waiting = self.waiting_id.take();
            let id = event.turn_id.clone().filter(|id| !id.is_empty()).or(waiting);
            let id = self.unanswered_id.insert(id.unwrap_or_else(|| fallback_id(line.on_disk)));
            Prompt::new(id.clone(), line.at, speaker::typed_part(&text))
        };
        match prompt {
            Some(prompt) => dialogue.ask(prompt),
            None => dialogue.leave_turn(),
        }
        Ok(())
    }

    fn read_item(&mut self, item: Item, line: &Line, dialogue: &mut Dialogue) -> Result<()> {
        let copied = self.lineage.is_copy(line.ordinal);
        let said = if dialogue.wants_turns() { None } else { remarks::of(&item, copied)? };
        if !copied {
            self.apply_item(item, line, dialogue)?;
        }
        dialogue.remark(|| said);
        Ok(())
    }

    fn apply_item(&mut self, item: Item, line: &Line, dialogue: &mut Dialogue) -> Result<()> {
        match (&*item.kind, item.role.as_deref()) {
            ("message", Some("user")) if !self.has_prompt_events => {
                self.read_user_item(&item, line, dialogue)?
            }
            ("message", Some("assistant")) => {
                if !self.has_answer_events {
                    self.answer(
                        &joined(&parse_raw::<Vec<_>>(item.content)?),
                        item.phase.as_deref(),
                        dialogue,
                    );
                }
                if item.phase.as_deref() == Some("final_answer") {
                    self.unanswered_id = None;
                }
            }
            _ if !dialogue.wants_turns() => {}
            ("function_call_output" | "custom_tool_call_output", _) => {
                let call_id = item.call_id.unwrap_or_default();
                if let Some(patch) = self.patches.get(&call_id) {
                    patch
                        .edited(&parse_raw(item.output)?)
                        .iter()
                        .for_each(|path| dialogue.edited(path));
                    self.patches.remove(&call_id);
                }
            }
            _ => match tools::call(&item, dialogue.cwd())? {
                Some(Call::Shell(command)) => dialogue.ran(command),
                Some(Call::Patch(patch)) => {
                    if let Some(id) = item.call_id {
                        self.patches.insert(id, patch);
                    }
                }
                None => {}
            },
        }
        Ok(())
    }

    fn read_user_item(&mut self, item: &Item, line: &Line, dialogue: &mut Dialogue) -> Result<()> {
        let parts: Vec<Part> = parse_raw(item.content)?;
        let blocks = || parts.iter().filter_map(Part::text);
        if dialogue.cwd().is_none() {
            dialogue.locate(blocks().find_map(speaker::cwd_in_environment), None, None);
        }
        let mut text = blocks().filter(|block| !speaker::is_injected(block)).join("\n");
        if text.is_empty() && parts.iter().any(Part::is_image) {
            text = IMAGE.to_owned();
        }
        let id = item
            .id
            .as_ref()
            .map_or_else(|| fallback_id(line.on_disk), |id| format!("{FALLBACK_PREFIX}{id}"));
        if let Some(prompt) = Prompt::new(id, line.at, speaker::typed_part(&text)) {
            self.provisional_from.get_or_insert(dialogue.next_position());
            dialogue.ask_provisionally(prompt);
        }
        Ok(())
    }

    fn answer(&mut self, text: &str, phase: Option<&str>, dialogue: &mut Dialogue) {
        self.provisional_from = None;
        self.last_said_commentary = phase == Some("commentary");
        dialogue.answer(text);
        if phase.map_or(!self.has_task_events, |phase| phase != "commentary") {
            dialogue.finish();
        }
    }
}
