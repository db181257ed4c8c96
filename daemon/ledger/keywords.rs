//! Finds the rows that have some words, anywhere in their message or request and in any case.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use regex::bytes::Regex;

use super::{Row, day_files};

/// Of a longer word, only the start is looked for in the files.
const MAX_SCANNED_CHARACTERS: usize = 32;

pub struct Keywords(Vec<String>);

/// Tells from a line's bytes whether it could have the keywords, many times faster than parsing it.
pub struct Scanner(Vec<Regex>);

impl Keywords {
    pub fn new(keywords: &[String]) -> Self {
        Self(keywords.iter().flat_map(|it| it.split_whitespace()).map(str::to_lowercase).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_in(&self, row: &Row) -> bool {
        let text = ["msg", "request"].iter().filter_map(|key| row.text(key)).join("\n");
        let text = text.to_lowercase();
        self.0.iter().all(|word| text.contains(word))
    }

    /// The longest word is tried first, since it is likely to be the rarest.
    pub fn scanner(&self) -> Result<Scanner> {
        let words = self.0.iter().sorted_by_key(|word| word.len()).rev();
        Ok(Scanner(words.map(|word| Regex::new(&pattern(word))).try_collect()?))
    }
}

impl Scanner {
    /// The name and line of each row in these day files that could match. This blocks.
    pub fn scan(&self, data: &Path, names: &[String]) -> Result<Vec<(String, i64)>> {
        let mut found = Vec::new();
        for name in names {
            day_files::for_each_line(&data.join(name), |position, line| {
                found.extend(self.admits(line).then(|| (name.clone(), position.line)));
            })?;
        }
        Ok(found)
    }

    fn admits(&self, line: &[u8]) -> bool {
        self.0.iter().all(|word| word.is_match(line))
    }
}

/// Matches a lower-case word inside a JSON string, where most characters may be escaped.
fn pattern(word: &str) -> String {
    // The one capital whose lower case is two characters.
    let word = word.replace("i\u{307}", "İ");
    let spellings = |character: char| {
        if character.is_ascii_alphanumeric() {
            return character.to_string();
        }
        let cases = [character.to_string(), character.to_uppercase().to_string()];
        let escaped =
            cases.map(|it| it.encode_utf16().map(|unit| format!(r"\\u{unit:04x}")).join(""));
        let plain = regex::escape(&character.to_string());
        format!(r"(?u:\\?{plain}|{})", escaped.join("|"))
    };
    format!("(?i-u){}", word.chars().take(MAX_SCANNED_CHARACTERS).map(spellings).format(""))
}

#[cfg(test)]
mod tests {
    use chrono::NaiveDateTime;
    use proptest::prelude::*;

    use super::*;
    use crate::mutation;

    proptest! {
        #![proptest_config(mutation::config())]

        #[test]
        fn fuzz_the_scanner_misses_no_row(word in r#"[aB1éÉßΣςЖжİ額😀/"\\<.]{1,5}"#) {
            let row = Row::new(NaiveDateTime::default(), "/w", "s", &format!("- {word} -"));
            let keywords = Keywords::new(&[word]);
            prop_assert!(keywords.are_in(&row));
            let (scanner, unescaped) = (keywords.scanner().unwrap(), serde_json::to_string(&row).unwrap());
            for line in [row.line(), unescaped.replace('/', r"\/"), unescaped] {
                prop_assert!(scanner.admits(line.as_bytes()), "{line}");
            }
            prop_assert!(!scanner.admits(b"{}"), "it admits anything");
        }
    }
}
