//! The parts of Claude Code's records that we read. Tool output is skipped without being decoded.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use serde_json::value::RawValue;

use crate::transcript::parse_raw;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record<'a> {
    #[serde(rename = "type", default, borrow)]
    pub kind: Cow<'a, str>,
    pub subtype: Option<String>,
    pub uuid: Option<String>,
    pub timestamp: Option<String>,
    pub session_id: Option<String>,
    pub cwd: Option<String>,
    pub git_branch: Option<String>,
    pub entrypoint: Option<String>,
    pub is_sidechain: Option<bool>,
    pub is_meta: Option<bool>,
    pub is_compact_summary: Option<bool>,
    pub is_visible_in_transcript_only: Option<bool>,
    pub origin: Option<Origin>,
    pub prompt_source: Option<String>,
    pub forked_from: Option<Fork>,
    pub request_session_id: Option<String>,
    pub user_feedback: Option<String>,
    pub tool_denial_kind: Option<String>,
    pub reason: Option<String>,
    #[serde(borrow)]
    pub message: Option<&'a RawValue>,
    #[serde(borrow)]
    pub attachment: Option<&'a RawValue>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    #[serde(borrow)]
    pub tool_use_result: Option<&'a RawValue>,
}

impl Record<'_> {
    /// Whether a flag says that the CLI wrote this `user` record.
    pub fn is_flagged_as_machine(&self) -> bool {
        [self.is_meta, self.is_compact_summary, self.is_visible_in_transcript_only]
            .contains(&Some(true))
    }

    /// The session that a fork copied this record from.
    pub fn copied_from(&self) -> Option<&str> {
        let requested =
            self.request_session_id.as_ref().filter(|&id| Some(id) != self.session_id.as_ref());
        self.forked_from.as_ref().map(|fork| &fork.session_id).or(requested).map(String::as_str)
    }
}

#[derive(Deserialize)]
pub struct Origin {
    #[serde(default)]
    pub kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fork {
    pub session_id: String,
}

#[derive(Default, Deserialize)]
pub struct Message<'a> {
    pub model: Option<String>,
    pub stop_reason: Option<String>,
    #[serde(borrow, default)]
    pub content: Content<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attachment<'a> {
    #[serde(rename = "type", default)]
    pub kind: String,
    pub command_mode: Option<String>,
    pub origin: Option<Origin>,
    #[serde(borrow)]
    pub prompt: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
pub struct Block<'a> {
    #[serde(rename = "type", default)]
    pub kind: String,
    pub text: Option<String>,
    pub id: Option<String>,
    pub name: Option<String>,
    pub tool_use_id: Option<String>,
    pub is_error: Option<bool>,
    #[serde(borrow)]
    pub input: Option<&'a RawValue>,
}

impl Block<'_> {
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref().filter(|text| self.kind == "text" && !text.trim().is_empty())
    }
}

/// A list of blocks, or a string that stands for one text block.
///
/// An untagged enum would do, but it first copies everything, tool output included.
#[derive(Default)]
pub struct Content<'a>(pub Vec<Block<'a>>);

impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor).map(Self)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Vec<Block<'de>>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string or a list of blocks")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(vec![Block { kind: "text".to_owned(), text: Some(text.to_owned()), ..Block::default() }])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(blocks))
    }
}

pub fn blocks(content: Option<&RawValue>) -> serde_json::Result<Vec<Block<'_>>> {
    parse_raw(content).map(|Content(blocks)| blocks)
}

#[derive(Default, Deserialize)]
pub struct Answers {
    #[serde(default)]
    pub answers: serde_json::Map<String, serde_json::Value>,
}
