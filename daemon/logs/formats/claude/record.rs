//! The parts of Claude Code's records that we read. Tool output is decoded only on demand.

use std::{fmt, sync::LazyLock};

use indexmap::IndexMap;
use memchr::memmem::Finder;
use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor, value::SeqAccessDeserializer},
};
use serde_json::value::RawValue;

use crate::logs::{
    Tokens,
    formats::{
        Bulk,
        json::{Text, parse_raw},
    },
};

/// The second copy of a tool's output, the files that it read or changed, and sealed thinking.
const NEVER_READ: [&str; 2] =
    [r#"filePath":"[^"\\]*","content":""#, r#"(?:stdout|originalFile|signature)":""#];

/// What a line holds that nothing reads. A tool's output is read if it is awaited, or an error.
pub fn bulk(line: &[u8], awaits_output: bool) -> &'static Bulk {
    static LESS: LazyLock<Bulk> = LazyLock::new(|| Bulk::after(&NEVER_READ));
    static MORE: LazyLock<Bulk> = LazyLock::new(|| {
        Bulk::after(&[&NEVER_READ[..], &[r#"tool_result","content":""#]].concat())
    });
    static ERROR: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""is_error":true"#));
    if awaits_output || ERROR.find(line).is_some() { &LESS } else { &MORE }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Record<'a> {
    #[serde(rename = "type", default)]
    pub kind: Text<'a>,
    pub subtype: Option<Text<'a>>,
    pub uuid: Option<Text<'a>>,
    pub parent_uuid: Option<Text<'a>>,
    pub timestamp: Option<Text<'a>>,
    pub session_id: Option<Text<'a>>,
    pub cwd: Option<Text<'a>>,
    pub git_branch: Option<Text<'a>>,
    pub entrypoint: Option<Text<'a>>,
    pub is_sidechain: Option<bool>,
    pub is_meta: Option<bool>,
    pub is_compact_summary: Option<bool>,
    pub is_visible_in_transcript_only: Option<bool>,
    pub is_api_error_message: Option<bool>,
    pub origin: Option<Origin>,
    pub prompt_source: Option<Text<'a>>,
    pub forked_from: Option<Fork>,
    pub request_session_id: Option<Text<'a>>,
    pub user_feedback: Option<Text<'a>>,
    pub tool_denial_kind: Option<Text<'a>>,
    pub plan_content: Option<Text<'a>>,
    pub operation: Option<Text<'a>>,
    pub reason: Option<Text<'a>>,
    pub ai_title: Option<Text<'a>>,
    pub custom_title: Option<Text<'a>>,
    pub pr_url: Option<Text<'a>>,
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

    pub fn is_from_the_model(&self) -> bool {
        let model = self.message.as_ref().and_then(|message| message.model.as_deref());
        &*self.kind == "assistant" && model != Some("<synthetic>")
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
    pub id: Option<Text<'a>>,
    pub model: Option<Text<'a>>,
    pub stop_reason: Option<Text<'a>>,
    #[serde(default)]
    pub content: Content<'a>,
    usage: Option<&'a RawValue>,
}

impl Message<'_> {
    pub fn tokens(&self) -> Tokens {
        #[derive(Default, Deserialize)]
        struct Usage {
            input_tokens: Option<u32>,
            cache_creation_input_tokens: Option<u32>,
            cache_read_input_tokens: Option<u32>,
            output_tokens: Option<u32>,
        }
        let usage: Usage = parse_raw(self.usage).unwrap_or_default();
        let read =
            [usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens];
        Tokens {
            input_tokens: read.into_iter().flatten().map(i64::from).sum(),
            output_tokens: usage.output_tokens.unwrap_or(0).into(),
        }
    }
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
    pub input: Option<&'a RawValue>,
    pub content: Option<&'a RawValue>,
}

impl Block<'_> {
    pub fn is(&self, kind: &str) -> bool {
        &*self.kind == kind
    }

    pub fn text(&self) -> Option<&str> {
        self.text.as_deref().filter(|text| self.is("text") && !text.trim().is_empty())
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
