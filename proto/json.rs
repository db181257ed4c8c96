//! How the fields of the API's messages are spelled when a command prints them as JSON.
//!
//! `build.rs` lists the messages, and attaches these functions to their fields.

use prost_types::Timestamp;
use serde::{Serialize, Serializer};

use crate::{time, v1::Warning};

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
