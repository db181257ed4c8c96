//! Writes front matter, and edits it key by key as text. [`Fields`] reads it.

mod fields;

use std::ops::Range;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::Value;
use stillroom::time::{self, Time};

pub use self::fields::Fields;

/// A key, and its value unless it is left out.
pub type Field = (&'static str, Option<Yaml>);

/// What follows a key's colon, without the final line break.
#[derive(Clone, Debug, PartialEq)]
pub struct Yaml(String);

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

/// A note's four parts, which together are its whole text.
pub struct Envelope<'a> {
    opening: &'a str,
    pub yaml: &'a str,
    closing: &'a str,
    pub body: &'a str,
}

impl<'a> Envelope<'a> {
    pub fn open(text: &'a str) -> Result<Self> {
        let mut lines = text.split_inclusive('\n');
        let opening = lines.next().filter(is_fence).context("it has no front matter")?;
        let length = lines.take_while_ref(|line| !is_fence(line)).map(str::len).sum();
        let closing = lines.next().context("its front matter has no closing `---`")?;
        let (yaml, rest) = text[opening.len()..].split_at(length);
        Ok(Self { opening, yaml, closing, body: &rest[closing.len()..] })
    }

    /// Whether a text is meant to have front matter.
    pub fn begins(text: &str) -> bool {
        text.lines().next().is_some_and(|line| is_fence(&line))
    }

    /// The whole text, with other YAML.
    pub fn around(&self, yaml: &str) -> String {
        [self.opening, yaml, self.closing, self.body].concat()
    }
}

/// The line end that a text uses first.
pub fn newline(text: &str) -> &'static str {
    let first = text.split_inclusive('\n').next();
    if first.is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" }
}

pub fn render(fields: &[Field], body: &str) -> String {
    let present = fields.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
    let yaml = present.map(|(key, Yaml(value))| format!("{key}:{value}\n")).join("");
    let body = if body.is_empty() { String::new() } else { format!("\n{body}\n") };
    format!("---\n{yaml}---\n{body}")
}

/// Rewrites the keys that differ between `before` and `after`, and the body if one is given.
pub fn edit(text: &str, before: &[Field], after: &[Field], body: Option<&str>) -> Result<String> {
    let envelope = Envelope::open(text)?;
    let newline = newline(text);
    let mut lines: Vec<String> = envelope.yaml.lines().map(str::to_owned).collect();
    // A new key goes right after the one that comes before it in our order.
    let mut next = 0;
    for ((key, value), (_, old_value)) in after.iter().zip(before) {
        let found = entry(&lines, key);
        if value == old_value {
            next = found.map_or(next, |range| range.end);
            continue;
        }
        let range = found.unwrap_or(next..next);
        let comments = lines[range.clone()].iter().filter_map(|line| comment(line));
        let mut replacement: Vec<String> = comments.map(str::to_owned).collect();
        if let Some(Yaml(value)) = value {
            replacement.extend(format!("{key}:{value}").lines().map(str::to_owned));
        }
        next = range.start + replacement.len();
        lines.splice(range, replacement);
    }
    let yaml = lines.iter().map(|line| format!("{line}{newline}")).join("");
    let body = match body {
        Some(body) => format!("\n{body}\n").replace('\n', newline),
        None => envelope.body.to_owned(),
    };
    Ok([envelope.opening, &yaml, envelope.closing, &body].concat())
}

/// Sets or removes one key of some YAML. Its comments, and all other lines, stay as they are.
/// A new key goes after the key `after`, or else last.
pub fn set(
    yaml: &str,
    key: &str,
    value: Option<Yaml>,
    after: Option<&str>,
    newline: &str,
) -> String {
    let mut lines: Vec<String> = yaml.split_inclusive('\n').map(str::to_owned).collect();
    let vacancy = after.and_then(|key| entry(&lines, key)).map_or(lines.len(), |range| range.end);
    let range = entry(&lines, key).unwrap_or(vacancy..vacancy);
    let mut comments = lines[range.clone()].iter().map(|line| comment(line.trim_end()));
    let mut written = Vec::new();
    if let Some(Yaml(value)) = value {
        written.extend(format!("{key}:{value}").lines().map(str::to_owned));
        if let Some(beside) = comments.next().flatten() {
            written[0] += &format!(" {beside}");
        }
    }
    written.extend(comments.flatten().map(str::to_owned));
    lines.splice(range, written.into_iter().map(|line| line + newline));
    lines.concat()
}

fn is_fence(line: &&str) -> bool {
    line.trim_start_matches('\u{feff}').trim_end() == "---"
}

/// The lines of a top-level key and its value.
pub fn entry(lines: &[String], key: &str) -> Option<Range<usize>> {
    let names = |line: &String| {
        line.split_once(':').is_some_and(|(it, _)| it.trim_end().trim_matches(['"', '\'']) == key)
    };
    let is_filler = |line: &String| line.trim().is_empty() || line.trim_start().starts_with('#');
    let continues =
        |line: &&String| is_filler(line) || line.starts_with([' ', '\u{a0}', '\t', '-', ']']);
    let start = lines.iter().position(names)?;
    let following = lines[start + 1..].iter().take_while(continues);
    let last = following.positions(|line| !is_filler(line)).last();
    Some(start..start + 1 + last.map_or(0, |last| last + 1))
}

/// The comment that a line holds or ends with.
pub fn comment(line: &str) -> Option<&str> {
    let starts_comment = |before: &str| {
        let unquoted = ['"', '\''].iter().all(|&quote| before.matches(quote).count() % 2 == 0);
        unquoted && (before.is_empty() || before.ends_with([' ', '\t']))
    };
    line.match_indices('#').find(|&(at, _)| starts_comment(&line[..at])).map(|(at, _)| &line[at..])
}

/// Text as it is, unless some YAML reader could take it for something else.
/// The choice between the two kinds of quotes is knowbrew's.
fn scalar(text: &str) -> String {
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

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn an_edit_keeps_what_the_user_wrote() {
        let text = "\u{feff}---\r\ntags: [a]\r\nok: false # ask Ann\r\nlist:\r\n- x\r\n\r\n# mine\r\n---\r\nBody";
        let list = Some(Yaml::texts(["x"]));
        let before = [("ok", Some(Yaml::literal(false))), ("new", None), ("list", list)];
        let after =
            [("ok", Some(Yaml::literal(true))), ("new", Some(Yaml::link("n"))), ("list", None)];
        assert_eq!(
            edit(text, &before, &after, None).unwrap(),
            "\u{feff}---\r\ntags: [a]\r\n# ask Ann\r\nok: true\r\nnew: \"[[n]]\"\r\n\r\n# mine\r\n---\r\nBody"
        );
    }

    const KEYS: [&str; 3] = ["first", "second", "third"];

    fn values() -> impl Strategy<Value = [Vec<String>; 3]> {
        let text = prop_oneof![".{1,12}", "[-:#'\"0-9a-fx_. \\[\\]\n]{1,8}", "true|No|null|~|1e3"]
            .prop_filter("trimmed", |text| !text.is_empty() && text.trim() == text);
        prop::array::uniform3(prop::collection::vec(text, 0..3))
    }

    fn fields(values: &[Vec<String>; 3]) -> Vec<Field> {
        let yaml = |texts: &Vec<String>| match texts.as_slice() {
            [text] => Some(Yaml::text(text)),
            texts => Yaml::texts(texts).unless_empty(),
        };
        KEYS.into_iter().zip(values.iter().map(yaml)).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_edit_reads_back_and_spares_foreign_keys(before in values(), after in values()) {
            let foreign = "# a comment\ntags:\n  - first: x\n";
            let text = render(&fields(&before), "Body").replace("---\n\nBody", &format!("{foreign}---\n\nBody"));
            let edited = edit(&text, &fields(&before), &fields(&after), None).unwrap();
            let (read, body) = Fields::parse(&edited).unwrap();
            prop_assert_eq!(KEYS.map(|key| read.texts(key).unwrap()), after);
            prop_assert_eq!(body, "Body");
            prop_assert!(edited.contains(foreign));
        }
    }
}
