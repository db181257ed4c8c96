//! The parts of Codex's records that we read, across its four generations.

use std::{collections::BTreeMap, sync::LazyLock};

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::logs::{
    Bulk,
    json::{Text, parse_raw},
};

/// Tool output, and sealed reasoning.
pub static BULK: LazyLock<Bulk> = LazyLock::new(|| {
    Bulk::after(&[r#"(?:output|aggregated_output|formatted_output|encrypted_content)":""#])
});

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
    pub subagent_history_start_ordinal: Option<u64>,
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
#[derive(Default, Deserialize)]
pub struct Event<'a> {
    #[serde(rename = "type", default, borrow)]
    pub kind: Text<'a>,
    pub turn_id: Option<String>,
    pub phase: Option<String>,
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub call_id: Option<&'a RawValue>,
    #[serde(rename = "kind", borrow)]
    pub message_kind: Option<&'a RawValue>,
    #[serde(borrow)]
    pub message: Option<&'a RawValue>,
    #[serde(borrow)]
    pub images: Option<&'a RawValue>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    #[serde(borrow)]
    pub command: Option<&'a RawValue>,
    #[serde(borrow)]
    pub source: Option<&'a RawValue>,
    #[serde(borrow)]
    pub item: Option<&'a RawValue>,
    #[serde(borrow)]
    success: Option<&'a RawValue>,
    #[serde(borrow)]
    status: Option<&'a RawValue>,
    #[serde(borrow)]
    stdout: Option<&'a RawValue>,
    #[serde(borrow)]
    changes: Option<&'a RawValue>,
}

impl Event<'_> {
    pub fn file_changes(&self) -> serde_json::Result<FileChanges> {
        Ok(FileChanges {
            success: parse_raw(self.success)?,
            status: parse_raw(self.status)?,
            stdout: parse_raw(self.stdout)?,
            changes: parse_raw(self.changes)?,
        })
    }
}

/// A `patch_apply_end` event or a `FileChange` item.
pub struct FileChanges {
    pub success: Option<bool>,
    pub status: Option<String>,
    pub stdout: Option<String>,
    pub changes: BTreeMap<String, FileChange>,
}

#[derive(Deserialize)]
pub struct FileChange {
    pub move_path: Option<String>,
}

/// A `response_item`: what the model saw or said.
#[derive(Deserialize)]
pub struct Item<'a> {
    #[serde(rename = "type", default, borrow)]
    pub kind: Text<'a>,
    pub id: Option<String>,
    pub role: Option<String>,
    pub phase: Option<String>,
    pub name: Option<String>,
    pub call_id: Option<String>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    #[serde(borrow)]
    pub arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    pub input: Option<&'a RawValue>,
    #[serde(borrow)]
    pub action: Option<&'a RawValue>,
    #[serde(borrow)]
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
