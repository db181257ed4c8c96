//! Changes YAML key by key, as text, so that a person's other keys, comments and layout survive.

use std::{ops::Range, sync::LazyLock};

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use super::{Envelope, Field, Yaml, newline};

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
        let replacement = rewritten(&lines[range.clone()], key, value.as_ref());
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
    let written = rewritten(&lines[range.clone()], key, value.as_ref());
    lines.splice(range, written.into_iter().map(|line| line + newline));
    lines.concat()
}

/// What replaces the `old` lines of a key, without line ends. Its spelling and comments stay.
fn rewritten(old: &[String], key: &str, value: Option<&Yaml>) -> Vec<String> {
    let key = old.first().and_then(|line| key_of(line)).unwrap_or(key);
    let mut comments = old.iter().map(|line| comment(line.trim_end()));
    let mut written = Vec::new();
    if let Some(Yaml(value)) = value {
        written.extend(format!("{key}:{value}").lines().map(str::to_owned));
        if let Some(beside) = comments.next().flatten() {
            written[0] += &format!(" {beside}");
        }
    }
    written.extend(comments.flatten().map(str::to_owned));
    written
}

/// The lines of a top-level key and its value.
pub fn entry(lines: &[String], key: &str) -> Option<Range<usize>> {
    let names = |line: &String| key_of(line).is_some_and(|it| it.eq_ignore_ascii_case(key));
    let is_filler = |line: &String| line.trim().is_empty() || line.trim_start().starts_with('#');
    let continues =
        |line: &&String| is_filler(line) || line.starts_with([' ', '\u{a0}', '\t', '-', ']']);
    let start = lines.iter().position(names)?;
    let following = lines[start + 1..].iter().take_while(continues);
    let last = following.positions(|line| !is_filler(line)).last();
    Some(start..start + 1 + last.map_or(0, |last| last + 1))
}

/// The key that a line sets, as it is spelled and indented there.
pub fn key_of(line: &str) -> Option<&str> {
    line.split_once(':').map(|(key, _)| key.trim_end().trim_matches(['"', '\'']))
}

/// The comment that a line holds or ends with.
pub fn comment(line: &str) -> Option<&str> {
    // A quote opens a string only where a value starts, so an apostrophe in plain text opens none.
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:^|[:-]\s|[\[{,])\s*(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')|(?:^|\s)(#.*)"#)
            .expect("the pattern is valid")
    });
    TOKEN.captures_iter(line).find_map(|token| token.get(1)).map(|comment| comment.as_str())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::fs::front_matter::{Fields, render};

    #[test]
    fn an_edit_keeps_what_the_user_wrote() {
        let text =
            "---\r\ntags: [a]\r\nOK: false # for now\r\nList:\r\n- x\r\n\r\n# mine\r\n---\r\nBody";
        let list = Some(Yaml::texts(["x"]));
        let before = [("ok", Some(Yaml::literal(false))), ("new", None), ("list", list)];
        let after =
            [("ok", Some(Yaml::literal(true))), ("new", Some(Yaml::link("n"))), ("list", None)];
        assert_eq!(
            edit(text, &before, &after, None).unwrap(),
            "---\r\ntags: [a]\r\nOK: true # for now\r\nnew: \"[[n]]\"\r\n\r\n# mine\r\n---\r\nBody"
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

    #[test]
    fn a_comment_starts_outside_quotes_whatever_they_hold() {
        for value in [
            r#""The kiln's""#,
            r#"'A 12" kiln'"#,
            "The kiln's",
            r#""a \" # b""#,
            "['it''s # b', C#]",
        ] {
            assert_eq!(comment(&format!("key: {value} # mine")), Some("# mine"), "{value}");
            assert_eq!(comment(&format!("  - {value}")), None, "{value}");
        }
    }
}
