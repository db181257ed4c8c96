//! The parts of Codex's records that we read, across its four generations.

use std::sync::LazyLock;

use itertools::Itertools;
use memchr::memmem;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::logs::{
    Tokens,
    formats::{Bulk, json::Text},
};

/// What a line holds that nothing reads: sealed reasoning, and second copies of a tool's output.
pub fn bulk(line: &[u8]) -> &'static Bulk {
    static LESS: LazyLock<Bulk> =
        LazyLock::new(|| Bulk::after(&[r#"(?:formatted_output|encrypted_content)":""#]));
    static MORE: LazyLock<Bulk> =
        LazyLock::new(|| Bulk::after(&[r#"(?:aggregated_output|formatted_output|stdout)":""#]));
    let start = &line[..line.len().min(200)];
    if memmem::find(start, br#""type":"exec_command_end""#).is_some() { &MORE } else { &LESS }
}

#[derive(Deserialize)]
pub struct Header {
    pub id: Option<String>,
    pub session_id: Option<String>,
    pub cwd: Option<String>,
    pub git: Option<Git>,
    #[serde(default)]
    pub source: Value,
    pub thread_source: Option<String>,
    pub forked_from_id: Option<String>,
    pub parent_thread_id: Option<String>,
    pub subagent_history_start_ordinal: Option<u32>,
    pub history_base: Option<HistoryBase>,
}

/// The part of another log that this one goes on from.
#[derive(Deserialize)]
pub struct HistoryBase {
    pub end_ordinal_exclusive: Option<u32>,
}

impl Header {
    pub fn is_subagent(&self) -> bool {
        let names = [self.thread_source.as_deref(), self.source.as_str()];
        names.into_iter().flatten().any(|name| name.eq_ignore_ascii_case("subagent"))
            || !self.source["subagent"].is_null()
    }

    pub fn parent(&self) -> Option<&str> {
        let spawner = self.source["subagent"]["thread_spawn"]["parent_thread_id"].as_str();
        self.parent_thread_id.as_deref().or(spawner).or(self.forked_from_id.as_deref())
    }
}

#[derive(Default, Deserialize)]
pub struct Git {
    pub branch: Option<String>,
    pub repository_url: Option<String>,
    pub repo_url: Option<String>,
}

#[derive(Deserialize)]
pub struct TurnContext {
    pub turn_id: Option<String>,
    pub cwd: Option<String>,
}

/// An `event_msg`, or the item inside one. Fields whose shape varies with the type stay raw.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Event<'a> {
    #[serde(rename = "type", default)]
    pub kind: Text<'a>,
    pub turn_id: Option<String>,
    pub phase: Option<String>,
    #[serde(rename = "kind")]
    pub message_kind: Option<&'a RawValue>,
    pub id: Option<&'a RawValue>,
    pub call_id: Option<&'a RawValue>,
    pub message: Option<&'a RawValue>,
    pub images: Option<&'a RawValue>,
    pub content: Option<&'a RawValue>,
    pub text: Option<&'a RawValue>,
    pub command: Option<&'a RawValue>,
    pub source: Option<&'a RawValue>,
    pub item: Option<&'a RawValue>,
    pub success: Option<&'a RawValue>,
    pub status: Option<&'a RawValue>,
    pub stdout: Option<&'a RawValue>,
    pub changes: Option<&'a RawValue>,
    pub exit_code: Option<&'a RawValue>,
    pub aggregated_output: Option<&'a RawValue>,
    pub info: Option<&'a RawValue>,
    pub goal: Option<&'a RawValue>,
    pub thread_name: Option<&'a RawValue>,
    pub num_turns: Option<&'a RawValue>,
    pub error: Option<&'a RawValue>,
    pub result: Option<&'a RawValue>,
    pub server: Option<&'a RawValue>,
    pub tool: Option<&'a RawValue>,
    pub invocation: Option<&'a RawValue>,
}

/// The `info` of a `token_count` event.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TokenCount {
    pub total_token_usage: Tokens,
    pub last_token_usage: Tokens,
}

/// A `response_item`: what the model saw or said.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Item<'a> {
    #[serde(rename = "type", default)]
    pub kind: Text<'a>,
    pub id: Option<String>,
    pub role: Option<String>,
    pub phase: Option<String>,
    pub name: Option<String>,
    pub call_id: Option<String>,
    pub content: Option<&'a RawValue>,
    pub arguments: Option<&'a RawValue>,
    pub input: Option<&'a RawValue>,
    pub action: Option<&'a RawValue>,
    pub output: Option<&'a RawValue>,
    #[serde(rename = "internal_chat_message_metadata_passthrough")]
    labels: Option<Labels>,
}

#[derive(Deserialize)]
struct Labels {
    content_item_kinds: Option<Vec<String>>,
}

impl Item<'_> {
    /// Recent versions say where each part of a message came from.
    pub fn is_labelled_as_injected(&self) -> bool {
        let kinds = self.labels.as_ref().and_then(|labels| labels.content_item_kinds.as_deref());
        let injected = |kind: &String| kind != "unknown" && !kind.starts_with("user.");
        kinds.is_some_and(|kinds| !kinds.is_empty() && kinds.iter().all(injected))
    }
}

#[derive(Deserialize)]
pub struct Part {
    #[serde(rename = "type", default)]
    pub kind: String,
    pub text: Option<String>,
}

impl Part {
    pub fn text(&self) -> Option<&str> {
        let textual = matches!(self.kind.as_str(), "text" | "Text" | "input_text" | "output_text");
        self.text.as_deref().filter(|text| textual && !text.trim().is_empty())
    }

    pub fn is_image(&self) -> bool {
        self.kind.ends_with("image")
    }
}

pub fn joined(parts: &[Part]) -> String {
    parts.iter().filter_map(Part::text).join("\n")
}
