//! Writes values so that every YAML reader takes them alike.

use itertools::Itertools;
use serde_json::Value;
use stillroom::time::{self, Time};

/// What follows a key's colon, without the final line break.
#[derive(Clone, Debug, PartialEq)]
pub struct Yaml(pub(super) String);

impl Yaml {
    pub fn literal(value: impl std::fmt::Display) -> Self {
        Self(format!(" {value}"))
    }

    pub fn text(text: &str) -> Self {
        Self::literal(scalar(text))
    }

    pub fn time(at: Time) -> Self {
        Self::literal(time::format(at))
    }

    pub fn link(name: &str) -> Self {
        Self::text(&format!("[[{name}]]"))
    }

    pub fn links<'a>(names: impl IntoIterator<Item = &'a String>) -> Self {
        Self::texts(names.into_iter().map(|name| format!("[[{name}]]")))
    }

    pub fn texts(items: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let list =
            items.into_iter().map(|item| format!("\n  - {}", scalar(item.as_ref()))).join("");
        if list.is_empty() { Self::literal("[]") } else { Self(list) }
    }

    /// A list on one line, in brackets.
    pub fn inline(items: &[Value]) -> Self {
        let item = |item: &Value| match item {
            Value::String(text) if !text.contains([',', ':', '[', ']', '{', '}']) => scalar(text),
            // JSON is YAML too.
            other => other.to_string(),
        };
        Self::literal(format!("[{}]", items.iter().map(item).join(", ")))
    }

    pub fn nested(key: &str, text: &str) -> Self {
        Self(format!("\n  {key}: {}", scalar(text)))
    }

    /// Leaves an empty list out.
    pub fn unless_empty(self) -> Option<Self> {
        (self != Self::literal("[]")).then_some(self)
    }
}

/// Text as it is, unless some YAML reader could take it for something else.
/// The choice between the two kinds of quotes is knowbrew's.
pub(super) fn scalar(text: &str) -> String {
    const WORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_special = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    let is_typed = WORDS.contains(&text.to_lowercase().as_str())
        || text.replace('_', "").parse::<f64>().is_ok()
        || ["0x", "0o", "0b"].iter().any(|radix| text.to_lowercase().starts_with(radix))
        || text.chars().all(|c| c.is_ascii_digit() || ":-+.TZ ".contains(c));
    let is_plain = text.starts_with(|first: char| first.is_alphanumeric() || first == '/')
        && !text.ends_with([':', ' '])
        && !text.contains(": ")
        && !text.contains(" #");
    if !is_typed && !text.starts_with("[[") && !text.contains(is_special) {
        return if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "''")) };
    }
    let escape = |c| match c {
        '"' | '\\' => format!("\\{c}"),
        c if is_special(c) => format!("\\u{:04x}", u32::from(c)),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).join(""))
}
