//! pi's sessions. The entries of a file form a tree, in which a rewind starts another branch.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use stillroom::text::without_elements;

use super::{
    IMAGE, Layout, Read, Shape,
    calls::{Call, Calls, Tool},
    json::{Text, field, loose, output_text, sum},
    layout::stem,
};
use crate::{
    digest,
    logs::{
        Kind, Recent, Tokens,
        recorder::{Prompt, Recorder},
        turn::fallback_id,
    },
};

pub const LAYOUT: Layout = Layout { session: |path| session_in(stem(path)), ..Layout::of_lines(1) };

/// The latest that a header is known to name.
const KNOWN_VERSION: u64 = 3;

/// Settings, summaries, and what extensions add.
const NOISE: &[&str] = &[
    "branch_summary",
    "compaction",
    "context_edit",
    "custom",
    "custom_message",
    "label",
    "model_change",
    "thinking_level_change",
    "usage",
];
const NOISY_ROLES: &[&str] =
    &["branchSummary", "compactionSummary", "custom", "hookMessage", "system"];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Pi {
    calls: Calls,
    /// The latest entry. Like the keys below, it is a digest of an id.
    leaf: Option<i64>,
    /// The position of each turn, by the entry that its prompt follows.
    turns_by_parent: Recent<i64, u32>,
    /// How many turns had begun at each of the latest entries.
    turns_so_far: Recent<i64, u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(rename = "type", borrow)]
    kind: Text<'a>,
    /// The first version gives one to the header alone.
    id: Option<Text<'a>>,
    parent_id: Option<Text<'a>>,
    timestamp: Option<Text<'a>>,
    message: Option<Message<'a>>,
    name: Option<Text<'a>>,
    version: Option<u64>,
    cwd: Option<Text<'a>>,
    /// The path of the log that this one was forked from.
    #[serde(alias = "branchedFrom")]
    parent_session: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    #[serde(borrow)]
    role: Text<'a>,
    content: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    stop_reason: Option<Text<'a>>,
    error_message: Option<Text<'a>>,
    tool_call_id: Option<Text<'a>>,
    is_error: Option<bool>,
    command: Option<Text<'a>>,
}

impl Pi {
    pub fn read(&mut self, json: &str, on_disk: &[u8], recorder: &mut Recorder) -> Read {
        let entry: Entry = serde_json::from_str(json)?;
        recorder.set_time(entry.timestamp.as_deref());
        if &*entry.kind == "session" {
            return Ok(read_header(&entry, recorder));
        }
        // A block within a torn entry has an id too, but no time.
        let id = entry.id.as_deref().filter(|_| entry.timestamp.is_some());
        let parent = digest::number(entry.parent_id.as_deref().unwrap_or_default());
        if id.is_some() && self.leaf.is_some_and(|leaf| leaf != parent) {
            self.branch_from(parent, recorder);
        }
        let position = recorder.next_position();
        let shape = match (&*entry.kind, &entry.message) {
            ("message", Some(message)) => {
                let id = || id.map_or_else(|| fallback_id(on_disk), str::to_owned);
                self.read_message(message, id, recorder)
            }
            ("session_info", _) => {
                recorder.record_once(Kind::Title, entry.name.as_deref().unwrap_or_default());
                Shape::Known
            }
            (kind, _) => Shape::known_if(NOISE.contains(&kind), kind),
        };
        if let Some(id) = id.map(digest::number) {
            self.leaf = Some(id);
            self.turns_so_far.insert(id, recorder.next_position());
            if recorder.next_position() > position {
                self.turns_by_parent.insert(parent, position);
            }
        }
        Ok(shape)
    }

    fn branch_from(&self, parent: i64, recorder: &mut Recorder) {
        let is_root = parent == digest::number("");
        let known = self.turns_so_far.get(&parent).or(self.turns_by_parent.get(&parent));
        if let Some(position) = known.copied().or(is_root.then_some(0)) {
            recorder.rewind_to(position);
        }
    }

    fn read_message(
        &mut self,
        message: &Message,
        id: impl FnOnce() -> String,
        recorder: &mut Recorder,
    ) -> Shape {
        match &*message.role {
            "user" => {
                let (text, skill) = typed(&loose(message.content));
                if let Some(prompt) = Prompt::typed(&id(), recorder.set_time(None), &text) {
                    self.calls = Calls::default();
                    recorder.begin_turn(prompt);
                    recorder.record(Kind::Skill, "", &skill);
                }
            }
            "assistant" => self.read_answer(message, recorder),
            "toolResult" => {
                if let Some(call) = message.tool_call_id.as_ref().and_then(|it| self.calls.take(it))
                {
                    let output = || output_text(&loose(message.content)).into_owned();
                    call.end(message.is_error == Some(true), output, recorder);
                }
            }
            "bashExecution" => {
                recorder.record(Kind::Shell, "", message.command.as_deref().unwrap_or_default());
            }
            role => return Shape::known_if(NOISY_ROLES.contains(&role), role),
        }
        Shape::Known
    }

    fn read_answer(&mut self, message: &Message, recorder: &mut Recorder) {
        let (content, usage) = (loose(message.content), loose(message.usage));
        recorder.record(Kind::Reply, "", &text_of(&content));
        for block in blocks(&content, "toolCall") {
            let (id, name) = (field(block, "id"), field(block, "name"));
            self.calls.push(id, Call::begin(name, tool(name), &block["arguments"], recorder));
        }
        recorder.add_tokens(Tokens {
            input_tokens: sum(&usage, &["/input", "/cacheRead", "/cacheWrite"]),
            output_tokens: sum(&usage, &["/output"]),
        });
        match message.stop_reason.as_deref() {
            Some("stop") => recorder.stop(false),
            Some("aborted" | "length") => recorder.stop(true),
            Some("error") => {
                recorder.failed("model", message.error_message.as_deref().unwrap_or_default());
                recorder.stop(true);
            }
            _ => {}
        }
    }
}

fn read_header(header: &Entry, recorder: &mut Recorder) -> Shape {
    if let Some(id) = header.id.as_deref() {
        id.clone_into(&mut recorder.session.id);
    }
    let parent = header.parent_session.as_deref().map(|log| session_in(stem(log.as_ref())));
    recorder.session.parent = parent.map(str::to_owned);
    recorder.set_place(header.cwd.as_deref(), None, None);
    Shape::of_version(header.version, KNOWN_VERSION)
}

/// A log's name is a time, an underscore and the session's id.
fn session_in(stem: &str) -> &str {
    stem.split_once('_').map_or(stem, |(_, id)| id)
}

fn tool(name: &str) -> Tool {
    match name {
        "bash" | "powershell" => Tool::Shell,
        "edit" | "write" => Tool::Edit,
        // The name that extensions give it. None is built in.
        "subagent" => Tool::Delegate,
        _ => Tool::Other,
    }
}

/// What a person typed of a message, and the skill that they named. pi puts in the text of that
/// skill, and of the files on its command line.
fn typed(content: &Value) -> (String, String) {
    let text = text_of(content);
    let skill = text.strip_prefix("<skill name=\"").and_then(|rest| rest.split('"').next());
    let words = match skill {
        Some(name) => format!("/skill:{name} {}", without_elements(&text, "skill").trim()),
        None if text.starts_with("<file name=\"") => without_elements(&text, "file"),
        None => text.clone(),
    };
    let is_picture = words.trim().is_empty() && blocks(content, "image").next().is_some();
    (if is_picture { IMAGE.into() } else { words }, skill.unwrap_or_default().into())
}

fn text_of(content: &Value) -> String {
    let texts = blocks(content, "text").map(|block| field(block, "text"));
    texts.chain(content.as_str()).join("\n")
}

fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}
