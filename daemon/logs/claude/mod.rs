//! Claude Code's session logs.
//!
//! Records are read by allow-list: the other types repeat prompts and carry injected context.

mod record;
mod speaker;

use std::mem;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Result;

pub use self::record::BULK;
use self::{
    record::{Answers, Attachment, Block, Record, blocks, without_foreign_message},
    speaker::{Speech, classify},
};
use super::{
    OWN_RUN_MARK, Recent, Said,
    dialogue::{self, Command, Dialogue, Prompt},
    parse_raw,
    turn::{Session, fallback_id},
};
use crate::redact::redact;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Claude {
    /// In a subagent's file the sidechain is the conversation. Elsewhere it is noise.
    subagent_file: bool,
    /// Once the model has answered in this session, the history that a fork copied is over.
    past_copied_history: bool,
    /// Prompts seen, by id and text: some versions write a stretch of records twice.
    seen: Recent<String, ()>,
    replaying: bool,
    /// Tool calls whose results have yet to come, by id.
    calls: Recent<String, Call>,
    /// A slash command that may be built in.
    command: Option<Prompt>,
    /// Mid-turn messages known from the queue alone. Most versions go on to log an attachment.
    absorbed: Vec<Prompt>,
    /// The gists of mid-turn messages whose attachment came before the queue's record.
    attached: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
enum Call {
    Edit(String),
    Shell(Command),
    Skill(String),
    Question,
}

/// A record with its bytes on disk, which name a turn when the record has no id.
struct Line<'a> {
    record: Record<'a>,
    on_disk: &'a [u8],
}

impl Line<'_> {
    fn prompt(&self, text: &str, dialogue: &mut Dialogue) -> Option<Prompt> {
        let id = self.record.uuid.as_deref().filter(|id| !id.is_empty());
        let at = dialogue.tick(self.record.timestamp.as_deref());
        Prompt::new(id.map_or_else(|| fallback_id(self.on_disk), str::to_owned), at, text)
    }
}

impl Claude {
    pub fn new(stem: &str) -> Self {
        Self { subagent_file: stem.starts_with("agent-"), ..Self::default() }
    }

    pub fn read(&mut self, json: &str, on_disk: &[u8], dialogue: &mut Dialogue) -> Result<()> {
        let line = match serde_json::from_str(json) {
            Ok(record) => Line { record, on_disk },
            Err(error) => {
                return self.read(&without_foreign_message(json).ok_or(error)?, on_disk, dialogue);
            }
        };
        let record = &line.record;
        let sidechain = record.is_sidechain == Some(true);
        if record.entrypoint.as_deref() == Some(OWN_RUN_MARK) || sidechain && !self.subagent_file {
            return Ok(());
        }
        dialogue.tick(record.timestamp.as_deref());
        dialogue.locate(record.cwd.as_deref(), record.git_branch.as_deref(), None);
        if let Some(entrypoint) = record.entrypoint.as_deref() {
            dialogue.session.headless = entrypoint.starts_with("sdk-");
        }
        if sidechain {
            dialogue.session.subagent = true;
            dialogue.session.parent = record.session_id.as_deref().map(str::to_owned);
        } else if let Some(parent) = record.copied_from().filter(|_| !self.past_copied_history) {
            // `--fork-session` marks only the answers, so the prompts before them are taken back.
            dialogue.session.parent = Some(parent.to_owned());
            dialogue.withdraw_from(0);
            dialogue.remark(|| Some(Said::Withdrawn));
            (self.command, self.absorbed) = (None, Vec::new());
            return Ok(());
        }
        match (&*record.kind, record.subtype.as_deref()) {
            ("user", _) => self.read_user(&line, dialogue)?,
            ("assistant", _) => self.read_assistant(record, dialogue)?,
            ("attachment", _) => self.read_attachment(&line, dialogue)?,
            ("queue-operation", _) => self.read_queue(&line, dialogue)?,
            ("system", Some("local_command")) => self.command = None,
            ("system", Some("turn_duration" | "stop_hook_summary")) if !self.replaying => {
                self.open_absorbed(dialogue);
                stop(dialogue, Dialogue::finish);
            }
            _ => {}
        }
        Ok(())
    }

    fn read_user(&mut self, line: &Line, dialogue: &mut Dialogue) -> Result<()> {
        let record = &line.record;
        if record.is_flagged_as_machine() {
            return Ok(());
        }
        let blocks = record.blocks();
        if blocks.iter().any(|block| block.is("tool_result")) {
            return self.read_results(record, dialogue);
        }
        self.command = None;
        match classify(blocks, record.origin.as_ref()) {
            Speech::Person(text) if record.prompt_source.as_deref() != Some("system") => {
                if let Some(prompt) = line.prompt(&text, dialogue) {
                    self.open_absorbed(dialogue);
                    self.attached.clear();
                    self.open(prompt, record, dialogue);
                }
            }
            Speech::Command(text) => self.command = line.prompt(&text, dialogue),
            Speech::Interruption if !self.replaying => {
                self.open_absorbed(dialogue);
                stop(dialogue, Dialogue::cut_short);
            }
            _ => {}
        }
        Ok(())
    }

    fn read_results(&mut self, record: &Record, dialogue: &mut Dialogue) -> Result<()> {
        for block in record.blocks() {
            let Some(id) = block.tool_use_id.as_deref() else { continue };
            let succeeded = block.is_error != Some(true);
            let has_answers = record.tool_use_result.is_some_and(|raw| raw.get().starts_with('{'));
            if has_answers && matches!(self.calls.get(id), Some(Call::Question)) {
                let Answers { answers } = parse_raw(record.tool_use_result)?;
                answers
                    .values()
                    .filter_map(|answer| answer.as_str())
                    .for_each(|text| dialogue.input(text));
            }
            match self.calls.remove(id) {
                Some(Call::Edit(path)) if succeeded => {
                    dialogue.edited(&path);
                    dialogue.remark(|| Some(Said::Edit(path)));
                }
                Some(Call::Skill(name)) if succeeded => dialogue.remark(|| Some(Said::Skill(name))),
                Some(Call::Shell(command)) if record.tool_denial_kind.is_none() => {
                    dialogue.ran(command)
                }
                _ => {}
            }
        }
        if let Some(reason) = record.user_feedback.as_ref().filter(|_| !self.replaying) {
            dialogue.input(reason);
        }
        Ok(())
    }

    fn read_assistant(&mut self, record: &Record, dialogue: &mut Dialogue) -> Result<()> {
        let (message, blocks) = (record.message.as_ref(), record.blocks());
        let calls: Vec<_> =
            blocks.iter().map(|block| call(block, dialogue)).flatten_ok().try_collect()?;
        if message.and_then(|message| message.model.as_deref()) == Some("<synthetic>") {
            // The CLI itself, reporting an API error or filling in after a killed run.
            stop(dialogue, Dialogue::cut_short);
            return Ok(());
        }
        if let Some(command) = self.command.take() {
            self.open(command, record, dialogue);
        }
        if self.replaying {
            return Ok(());
        }
        self.past_copied_history = true;
        self.open_absorbed(dialogue);
        for (id, call) in calls {
            self.calls.insert(id, call);
        }
        let text = blocks.iter().filter_map(Block::text).join("\n");
        dialogue.answer(&text);
        dialogue.remark(|| Some(Said::Reply { text: dialogue::message(&text)?, phase: None }));
        dialogue
            .remark(|| blocks.iter().any(|block| block.is("tool_use")).then_some(Said::ToolCall));
        let stop_reason = message.and_then(|message| message.stop_reason.as_deref());
        if !text.is_empty() && stop_reason == Some("end_turn") {
            stop(dialogue, Dialogue::finish);
        }
        Ok(())
    }

    fn read_attachment(&mut self, line: &Line, dialogue: &mut Dialogue) -> Result<()> {
        let attachment: Attachment = parse_raw(line.record.attachment)?;
        let typed = attachment.command_mode.as_deref().is_none_or(|mode| mode == "prompt");
        if attachment.kind == "queued_command"
            && typed
            && let Speech::Person(text) =
                classify(&blocks(attachment.prompt)?, attachment.origin.as_ref())
            && let Some(prompt) = line.prompt(&text, dialogue)
        {
            match self.absorbed.iter().position(|queued| queued.gist() == prompt.gist()) {
                Some(twin) => drop(self.absorbed.remove(twin)),
                None => self.attached.push(prompt.gist()),
            }
            self.open(prompt, &line.record, dialogue);
        }
        Ok(())
    }

    fn read_queue(&mut self, line: &Line, dialogue: &mut Dialogue) -> Result<()> {
        if line.record.reason.as_deref() == Some("absorbed_mid_turn")
            && let Speech::Person(text) = classify(&blocks(line.record.content)?, None)
            && let Some(prompt) = line.prompt(&text, dialogue)
        {
            match self.attached.iter().position(|gist| *gist == prompt.gist()) {
                Some(twin) => drop(self.attached.remove(twin)),
                None => self.absorbed.push(prompt),
            }
        }
        Ok(())
    }

    /// Opens the mid-turn messages for which no attachment came.
    fn open_absorbed(&mut self, dialogue: &mut Dialogue) {
        for prompt in mem::take(&mut self.absorbed) {
            if self.is_new(&prompt) {
                ask(prompt, dialogue);
            }
        }
    }

    fn open(&mut self, prompt: Prompt, record: &Record, dialogue: &mut Dialogue) {
        // A record without an id cannot be told from a person who repeats themselves.
        if record.uuid.is_some() && !self.is_new(&prompt) {
            self.replaying = dialogue.open_id() != Some(prompt.id());
            return;
        }
        self.replaying = false;
        let session = &dialogue.session;
        if let Some(id) =
            record.session_id.as_deref().filter(|id| *id != session.id && !session.subagent)
        {
            // Old versions resume into a new file that starts with the earlier session's records.
            let earlier = dialogue.open_id().map(|_| session.id.clone());
            dialogue.session = Session {
                id: id.to_owned(),
                parent: earlier.or(session.parent.clone()),
                ..session.clone()
            };
        }
        ask(prompt, dialogue);
    }

    fn is_new(&mut self, prompt: &Prompt) -> bool {
        self.seen.insert(format!("{} {}", prompt.id(), prompt.gist()), ()).is_none()
    }
}

fn ask(prompt: Prompt, dialogue: &mut Dialogue) {
    if let Some(remarks) = &mut dialogue.remarks {
        remarks.push(prompt.remark());
    }
    dialogue.ask(prompt);
}

fn stop(dialogue: &mut Dialogue, how: fn(&mut Dialogue)) {
    how(dialogue);
    dialogue.remark(|| Some(Said::Stop));
}

fn call(block: &Block, dialogue: &Dialogue) -> Result<Option<(String, Call)>> {
    let redacted = |text: String| redact(&text).into_owned();
    let call = match block.name.as_deref().filter(|_| block.is("tool_use")) {
        Some("Edit" | "MultiEdit" | "Write" | "NotebookEdit") => {
            block.input(&["file_path", "notebook_path"])?.map(redacted).map(Call::Edit)
        }
        Some("Bash") if dialogue.wants_turns() => {
            block.input(&["command"])?.map(|command| Call::Shell(Command::new(&command)))
        }
        // Early versions call the name `command`.
        Some("Skill") => block.input(&["skill", "command"])?.map(redacted).map(Call::Skill),
        Some("AskUserQuestion") => Some(Call::Question),
        _ => None,
    };
    Ok(block.id.as_deref().map(str::to_owned).zip(call))
}
