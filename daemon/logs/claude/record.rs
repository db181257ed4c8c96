//! The parts of Claude Code's records that we read. Tool output is skipped without being decoded.

use std::{collections::BTreeMap, fmt, sync::LazyLock};

use indexmap::IndexMap;
use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use serde_json::value::RawValue;

use crate::logs::{
    Bulk,
    json::{Text, parse_raw},
};

/// Tool output, the files that a tool has read or changed, and sealed thinking.
pub static BULK: LazyLock<Bulk> = LazyLock::new(|| {
    Bulk::after(&[
        r#"tool_result","content":""#,
        r#"filePath":"[^"\\]*","content":""#,
        r#"(?:stdout|originalFile|signature)":""#,
    ])
});

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Record<'a> {
    #[serde(rename = "type", default)]
    pub kind: Text<'a>,
    pub subtype: Option<Text<'a>>,
    pub uuid: Option<Text<'a>>,
    pub timestamp: Option<Text<'a>>,
    pub session_id: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
    pub git_branch: Option<Text<'a>>,
    pub entrypoint: Option<Text<'a>>,
    pub is_sidechain: Option<bool>,
    pub is_meta: Option<bool>,
    pub is_compact_summary: Option<bool>,
    pub is_visible_in_transcript_only: Option<bool>,
    pub origin: Option<Origin>,
    pub prompt_source: Option<Text<'a>>,
    pub forked_from: Option<Fork>,
    pub request_session_id: Option<Text<'a>>,
    pub user_feedback: Option<Text<'a>>,
    pub tool_denial_kind: Option<Text<'a>>,
    pub reason: Option<Text<'a>>,
    pub message: Option<Message<'a>>,
    pub attachment: Option<&'a RawValue>,
    pub content: Option<&'a RawValue>,
    pub tool_use_result: Option<&'a RawValue>,
}

impl Record<'_> {
    pub fn blocks(&self) -> &[Block<'_>] {
        self.message.as_ref().map_or(&[], |message| &message.content.0)
    }

    /// Whether a flag says that the CLI wrote this `user` record.
    pub fn is_flagged_as_machine(&self) -> bool {
        [self.is_meta, self.is_compact_summary, self.is_visible_in_transcript_only]
            .contains(&Some(true))
    }

    /// The session that a fork copied this record from.
    pub fn copied_from(&self) -> Option<&str> {
        let requested =
            self.request_session_id.as_deref().filter(|&id| Some(id) != self.session_id.as_deref());
        self.forked_from.as_ref().map(|fork| fork.session_id.as_str()).or(requested)
    }
}

/// Outside the dialogue, a `message` may have any shape. Returns such a record without it.
pub fn without_foreign_message(json: &str) -> Option<String> {
    let mut fields: IndexMap<String, &RawValue> = serde_json::from_str(json).ok()?;
    fields.shift_remove("message")?;
    let kind: String = parse_raw(fields.get("type").copied()).ok()?;
    serde_json::to_string(&fields).ok().filter(|_| kind != "user" && kind != "assistant")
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

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Message<'a> {
    pub model: Option<Text<'a>>,
    pub stop_reason: Option<Text<'a>>,
    #[serde(default)]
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
#[serde(bound(deserialize = "'de: 'a"))]
pub struct Block<'a> {
    #[serde(rename = "type", default)]
    kind: Text<'a>,
    text: Option<Text<'a>>,
    pub id: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    pub tool_use_id: Option<Text<'a>>,
    pub is_error: Option<bool>,
    input: Option<&'a RawValue>,
}

impl Block<'_> {
    pub fn is(&self, kind: &str) -> bool {
        &*self.kind == kind
    }

    pub fn text(&self) -> Option<&str> {
        self.text.as_deref().filter(|text| self.is("text") && !text.trim().is_empty())
    }

    /// The first of these inputs of a tool call that is a string.
    /// The model wrote them, so another shape is no fault of the log.
    pub fn input(&self, keys: &[&str]) -> serde_json::Result<Option<String>> {
        let inputs: BTreeMap<String, &RawValue> = parse_raw(self.input).unwrap_or_default();
        let mut values = keys.iter().filter_map(|&key| inputs.get(key).copied());
        parse_raw(values.find(|value| value.get().starts_with('"')))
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
        let (kind, text) = (Text("text".into()), Some(Text(text.to_owned().into())));
        Ok(vec![Block { kind, text, ..Block::default() }])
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
