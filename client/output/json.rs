//! The pieces of JSON that several replies share.

use prost_types::Timestamp;
use serde_json::{Value, json};
use stillroom::{time, v1::Span};

pub fn pretty(value: &Value) -> String {
    format!("{value:#}\n")
}

/// Takes those of `keys` out of an object that hold nothing.
pub fn without_empty(mut object: Value, keys: &[&str]) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, value| !(keys.contains(&key.as_str()) && is_empty(value)));
    }
    object
}

/// The keys of one object, and then those of another.
pub fn merged(mut first: Value, second: Value) -> Value {
    if let (Some(fields), Value::Object(more)) = (first.as_object_mut(), second) {
        fields.extend(more);
    }
    first
}

/// Adds an excerpt to a hit, with its highlights as `[start, end]` in characters.
pub fn with_excerpt(mut hit: Value, excerpt: &str, highlights: &[Span]) -> Value {
    let characters = |bytes: u32| excerpt.get(..bytes as usize).map(|start| start.chars().count());
    let span = |span: &Span| json!([characters(span.start), characters(span.end)]);
    hit["excerpt"] = excerpt.into();
    if !excerpt.is_empty() && !highlights.is_empty() {
        hit["highlights"] = highlights.iter().map(span).collect();
    }
    hit
}

pub fn timestamp(time: Option<Timestamp>) -> Value {
    time.and_then(time::from_wire).map(time::format).into()
}

pub fn text_or_null(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { text.into() }
}

pub fn is_empty(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_keys_are_dropped_and_the_order_is_kept() {
        let object = json!({ "z": [], "y": "", "x": 0, "w": null });
        assert_eq!(without_empty(object, &["z", "x", "w"]).to_string(), r#"{"y":"","x":0}"#);
    }
}
