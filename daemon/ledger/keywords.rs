//! Finds the rows that have some words, anywhere in their message or request and in any case.

use std::{path::Path, sync::LazyLock};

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
    format!("(?i-u){}", word.chars().take(MAX_SCANNED_CHARACTERS).map(spellings).format(""))
}

fn spellings(small: char) -> String {
    /// The capitals that no small letter turns into, such as `İ`, `ẞ` and the sign for ohms.
    static ODD_CAPITALS: LazyLock<Vec<char>> = LazyLock::new(|| {
        let round_trip = |it: char| it.to_lowercase().flat_map(char::to_uppercase).eq([it]);
        ('\u{80}'..'\u{2200}').filter(|&it| it.to_lowercase().ne([it]) && !round_trip(it)).collect()
    });
    let spell = |it: char| {
        let plain = regex::escape(&it.to_string());
        let units =
            it.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\u{unit:04x}")).join("");
        if it.is_ascii_alphanumeric() { plain } else { format!(r"\\?(?u-i:{plain})|{units}") }
    };
    let odd = ODD_CAPITALS.iter().copied().filter(|it| it.to_lowercase().next() == Some(small));
    let capital = small.to_uppercase().exactly_one().ok().filter(|it| !it.is_ascii());
    let cases = [small].into_iter().chain(capital).chain(odd).unique();
    // In lower case, `İ` is `i` and this dot.
    let optional = if small == '\u{307}' { "?" } else { "" };
    format!("(?:{}){optional}", cases.map(spell).format("|"))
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
        fn fuzz_the_scanner_misses_no_row(word in r#"[aBi1éÉßẞΣςЖжİıſǅ\u{2126}\u{212a}額😀/"\\<.]{1,5}"#, kept in 1..8_usize) {
            let row = Row::new(NaiveDateTime::default(), "/w", "s", &format!("- {word} -"));
            let keywords = Keywords(vec![word.to_lowercase().chars().take(kept).collect()]);
            prop_assert!(keywords.are_in(&row));
            let (scanner, unescaped) = (keywords.scanner().unwrap(), serde_json::to_string(&row).unwrap());
            for line in [row.line(), unescaped.replace('/', r"\/"), unescaped] {
                prop_assert!(scanner.admits(line.as_bytes()), "{line}");
            }
            prop_assert!(!scanner.admits(b"{}"), "it admits anything");
        }
    }
}
