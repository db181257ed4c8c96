//! Saves what can be saved from a line that crashes or cut characters have damaged.

use serde_json::value::RawValue;
use stillroom::{json, text::without_bom};

/// Bounds the search for whole records in a torn line.
const MAX_ATTEMPTS: usize = 2_000;

/// Makes a line valid text: drops NULs and a byte order mark, and replaces half characters.
pub fn mend(line: &[u8]) -> String {
    without_bom(&json::mend(line).replace('\0', "")).to_owned()
}

/// Finds the whole records in a line, and says whether they are all of it.
pub fn split(line: &str) -> (Vec<&str>, bool) {
    let (mut records, mut whole) = (Vec::new(), true);
    let mut rest = line.trim();
    for _ in 0..MAX_ATTEMPTS {
        if rest.is_empty() {
            return (records, whole);
        }
        if let Some(record) = leading_record(rest) {
            records.push(record);
            rest = rest[record.len()..].trim_start();
        } else {
            whole = false;
            let next = rest.match_indices("{\"").find(|&(at, _)| at > 0);
            rest = next.map_or("", |(at, _)| &rest[at..]);
        }
    }
    (records, false)
}

/// An object nested in a torn record is told from a record by what follows it.
fn leading_record(text: &str) -> Option<&str> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let record = values.next()?.ok()?.get();
    let nested = text[record.len()..].trim_start().starts_with([',', '}', ']']);
    (record.starts_with('{') && !nested).then_some(record)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_half_characters_are_replaced() {
        let line = br#"{"a":"\ud83d \ud83d\ude00 \\ud83d"}"#;
        assert_eq!(mend(line), "{\"a\":\"\u{fffd} \\ud83d\\ude00 \\\\ud83d\"}");
    }

    #[test]
    fn joined_records_are_all_kept() {
        assert_eq!(split(r#"{"a":1}{"b":2}"#), (vec![r#"{"a":1}"#, r#"{"b":2}"#], true));
    }

    #[test]
    fn the_record_after_a_torn_one_is_kept_and_its_parts_are_not() {
        assert_eq!(
            split(r#"{"a":{"n":1},"b":"to{"c":{"d":2}}"#),
            (vec![r#"{"c":{"d":2}}"#], false)
        );
        assert_eq!(split("[1]"), (vec![], false));
    }
}
