//! What the formats use to read a record in one pass, and without copying it.

use std::{borrow::Cow, ops::Deref};

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Result, Value, value::RawValue};

use super::damage;

/// A string that is copied only if it has escapes. Inside an `Option`, a bare `Cow` always copies.
#[derive(Default, Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Parses a field that was left raw because its shape depends on its neighbours.
pub fn parse_raw<'a, T: Deserialize<'a> + Default>(raw: Option<&'a RawValue>) -> Result<T> {
    raw.map_or_else(|| Ok(T::default()), |raw| serde_json::from_str(raw.get()))
}

/// A tool's input or output. A model or a tool made it, so an odd one is no fault of the log.
/// Output that was cut to a length often ends in half a character.
pub fn loose(raw: Option<&RawValue>) -> Value {
    let mended = |raw: &RawValue| serde_json::from_str(&damage::mend(raw.get().as_bytes()));
    parse_raw(raw).ok().or_else(|| mended(raw?).ok()).unwrap_or_default()
}

/// A string field. Empty if it is missing or has another type.
pub fn field<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_default()
}

/// The items of a field that is a list.
pub fn items<'a>(object: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    object[key].as_array().into_iter().flatten()
}

/// The text of a tool's output: a string, or a list of parts.
pub fn output_text(output: &Value) -> Cow<'_, str> {
    match output {
        Value::String(text) => text.into(),
        Value::Array(parts) => parts.iter().map(output_text).join("\n").into(),
        _ => {
            let mut inner =
                ["output", "text", "content", "message"].map(|key| &output[key]).into_iter();
            inner.find(|value| !value.is_null()).map(output_text).unwrap_or_default()
        }
    }
}

/// Every string within a value, each on a line of its own.
pub fn strings(value: &Value) -> String {
    let inner = match value {
        Value::String(text) => return text.clone(),
        Value::Array(values) => values.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => Vec::new(),
    };
    inner.into_iter().map(strings).filter(|text| !text.is_empty()).join("\n")
}

/// The sum of the counts at some JSON pointers.
pub fn sum(object: &Value, pointers: &[&str]) -> i64 {
    let counts = pointers.iter().filter_map(|pointer| object.pointer(pointer)?.as_i64());
    counts.fold(0, i64::saturating_add)
}

/// A task list in Markdown, from items that each have a text under one of `keys`, and a `status`.
/// An empty list has a text too, since it replaces the list before it.
pub fn checklist<'a>(tasks: impl Iterator<Item = &'a Value>, keys: &[&str]) -> String {
    let line = |task: &Value| {
        let is_closed = matches!(field(task, "status"), "completed" | "cancelled");
        let text = keys.iter().find_map(|&key| task[key].as_str()).unwrap_or_default();
        format!("- [{}] {text}", if is_closed { 'x' } else { ' ' })
    };
    tasks.map(line).reduce(|list, line| list + "\n" + &line).unwrap_or_else(|| "No tasks.".into())
}

/// The content of the first element with this tag, which may have attributes.
pub fn element<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let opening = format!("<{tag}");
    let mut after_name = text.match_indices(&opening).map(|(at, _)| &text[at + opening.len()..]);
    let (_, rest) = after_name.find(|rest| rest.starts_with(['>', ' ', '\n']))?.split_once('>')?;
    Some(rest.split_once(&format!("</{tag}>"))?.0.trim())
}

/// The same, if the text starts with that element.
pub fn wrapped<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    text.trim_start().strip_prefix('<')?.starts_with(tag).then(|| element(text, tag))?
}
