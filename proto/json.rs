//! JSON that both programs read or write.
//!
//! Most of this is how a field of the API's messages is spelled when a command prints it.
//! `build.rs` lists the messages, and attaches these functions to their fields.

use prost_types::Timestamp;
use serde::{Serialize, Serializer};

use crate::{time, v1::Warning};

/// Replaces the half characters that an agent leaves when it cuts a text, which `serde_json`
/// refuses: bytes that are not UTF-8, and escaped surrogates without their other half.
pub fn mend(json: &[u8]) -> String {
    let text = String::from_utf8_lossy(json);
    let unit = |at: &str| u16::from_str_radix(at.strip_prefix(r"\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(text.len()), &*text);
    while let Some(start) = rest.find('\\') {
        let (before, escape) = rest.split_at(start);
        mended.push_str(before);
        let (length, is_whole) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, true),
            (Some(0xd800..0xe000), _) => (6, false),
            // The text after an escaped backslash is no escape.
            _ => (if escape.starts_with(r"\\") { 2 } else { 1 }, true),
        };
        mended.push_str(if is_whole { &escape[..length] } else { "\u{fffd}" });
        rest = &escape[length..];
    }
    mended + rest
}

pub fn timestamp<S: Serializer>(time: &Option<Timestamp>, to: S) -> Result<S::Ok, S::Error> {
    time.and_then(time::from_wire).map(time::format).serialize(to)
}

pub fn null_if_empty<S: Serializer>(text: &str, to: S) -> Result<S::Ok, S::Error> {
    (!text.is_empty()).then_some(text).serialize(to)
}

/// The name of the value of `E` that a field holds as a number.
pub fn name<E, S>(number: &i32, to: S) -> Result<S::Ok, S::Error>
where
    E: Serialize + TryFrom<i32>,
    S: Serializer,
{
    E::try_from(*number).ok().serialize(to)
}

impl Serialize for Warning {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { path, reason } = self;
        let message =
            if path.is_empty() { reason.clone() } else { format!("skipped: {path}: {reason}") };
        serde_json::json!({ "message": message, "path": path, "reason": reason }).serialize(to)
    }
}
