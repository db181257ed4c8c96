//! A line of a rollout. Its type says how to read its payload, and so the line is read only once.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::record::{Event, Header, Item, TurnContext};
use crate::logs::formats::json::Text;

const NOISE: &[&str] =
    &["compacted", "inter_agent_communication_metadata", "token_usage_record", "world_state"];

pub struct Envelope<'a> {
    pub timestamp: Option<Text<'a>>,
    pub ordinal: Option<u32>,
    pub is_compaction: bool,
    pub payload: Payload<'a>,
}

pub enum Payload<'a> {
    Header(Box<Header>),
    Context(TurnContext),
    Event(Box<Event<'a>>),
    Item(Item<'a>),
    /// Bookkeeping, or a second copy of what other records hold.
    Noise,
    Unknown(String),
}

impl<'a> Envelope<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        let Fields { kind, timestamp, ordinal, metadata, payload, early_payload } =
            serde_json::from_str(json)?;
        let payload = match (payload, early_payload) {
            (Some(payload), _) => payload,
            (None, Some(raw)) => Kind(kind.as_deref().unwrap_or_default()).deserialize(raw)?,
            // The oldest logs have no envelope: a line is its own payload.
            (None, None) if kind.is_none() => Payload::Header(serde_json::from_str(json)?),
            (None, None) => Payload::Item(serde_json::from_str(json)?),
        };
        let is_compaction = metadata.is_some_and(|it| it.compaction_output == Some(true));
        Ok(Self { timestamp, ordinal, is_compaction, payload })
    }
}

/// A record's type.
struct Kind<'a>(&'a str);

impl<'de> DeserializeSeed<'de> for Kind<'_> {
    type Value = Payload<'de>;

    fn deserialize<D: Deserializer<'de>>(self, payload: D) -> Result<Self::Value, D::Error> {
        let known = match self.0 {
            "session_meta" => Option::deserialize(payload)?.map(Payload::Header),
            "turn_context" => Option::deserialize(payload)?.map(Payload::Context),
            "event_msg" => Option::deserialize(payload)?.map(Payload::Event),
            "response_item" => Option::deserialize(payload)?.map(Payload::Item),
            other => {
                IgnoredAny::deserialize(payload)?;
                (!NOISE.contains(&other)).then(|| Payload::Unknown(other.to_owned()))
            }
        };
        Ok(known.unwrap_or(Payload::Noise))
    }
}

#[derive(Deserialize)]
struct Metadata {
    compaction_output: Option<bool>,
}

#[derive(Default)]
struct Fields<'a> {
    kind: Option<Text<'a>>,
    timestamp: Option<Text<'a>>,
    ordinal: Option<u32>,
    metadata: Option<Metadata>,
    payload: Option<Payload<'a>>,
    /// One that came ahead of its type, as after a tool has sorted the keys.
    early_payload: Option<&'a RawValue>,
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<Text>()? {
            match (&*key, self.kind.as_deref()) {
                ("type", _) => self.kind = map.next_value()?,
                ("timestamp", _) => self.timestamp = map.next_value()?,
                ("ordinal", _) => self.ordinal = map.next_value()?,
                ("metadata", _) => self.metadata = map.next_value()?,
                ("payload", Some(kind)) => self.payload = Some(map.next_value_seed(Kind(kind))?),
                ("payload", None) => self.early_payload = map.next_value()?,
                _ => map.next_value().map(|IgnoredAny| ())?,
            }
        }
        Ok(self)
    }
}
