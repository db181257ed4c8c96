//! Empties the strings that make up most of a log and that nothing reads, such as tool output.
//!
//! A JSON parser stops at every escape in them, and source code has one every 16 bytes. Looking
//! only for the closing quote is several times quicker.

use std::borrow::Cow;

use regex::bytes::{Regex, RegexBuilder};
use wide::u8x64;

/// A shorter line has too little to empty.
const MIN_LINE_BYTES: usize = 500;
const BLOCK: usize = 64;

/// Where such strings start in one format.
pub struct Bulk(Regex);

impl Bulk {
    /// Each pattern runs from the first letter of a name to the opening quote of a value. A quote
    /// inside a string is escaped, so no text can pass for one.
    ///
    /// The name's own opening quote is checked apart: the search would stop at every quote for it.
    pub fn after(patterns: &[&str]) -> Self {
        Self(RegexBuilder::new(&patterns.join("|")).unicode(false).build().expect("valid patterns"))
    }

    pub fn emptied<'a>(&self, line: &'a [u8]) -> Cow<'a, [u8]> {
        let (mut kept, mut rest, mut from) = (Vec::new(), line, 0);
        while rest.len() >= MIN_LINE_BYTES
            && let Some(opening) = self.0.find_at(rest, from)
        {
            let (before, value) = rest.split_at(opening.end());
            from = before.len();
            if rest[..opening.start()].ends_with(b"\"") {
                let Some(length) = string_length(value) else { break };
                kept.extend_from_slice(before);
                (rest, from) = (&value[length..], 0);
            }
        }
        if kept.is_empty() { line.into() } else { [&kept, rest].concat().into() }
    }
}

/// The number of bytes before the first quote that is not escaped.
fn string_length(text: &[u8]) -> Option<usize> {
    let closes = |&at: &usize| {
        let backslashes = text[..at].iter().rev().take_while(|&&byte| byte == b'\\');
        text[at] == b'"' && backslashes.count() % 2 == 0
    };
    let (blocks, rest) = text.as_chunks::<BLOCK>();
    for (index, block) in blocks.iter().enumerate() {
        let mut quotes = doubtful_quotes(u8x64::from_array(*block));
        while quotes != 0 {
            let at = index * BLOCK + quotes.trailing_zeros() as usize;
            if closes(&at) {
                return Some(at);
            }
            quotes &= quotes - 1;
        }
    }
    (text.len() - rest.len()..text.len()).find(closes)
}

/// A bit for each quote, less those that the block itself shows to follow a lone backslash.
fn doubtful_quotes(block: u8x64) -> u64 {
    let backslashes = block.simd_eq(u8x64::splat(b'\\')).to_bitmask();
    let lone = backslashes & (!backslashes << 1);
    block.simd_eq(u8x64::splat(b'"')).to_bitmask() & !(lone << 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::mutation;

    proptest! {
        #![proptest_config(mutation::config())]

        #[test]
        fn fuzz_only_the_named_strings_are_emptied(text in r#"([a"\\\n]|"bulk":"){0,200}"#) {
            let padding = "p".repeat(MIN_LINE_BYTES);
            let record = |bulk| json!([{"bulk": bulk, "no bulk": text}, {"bulk": bulk}, padding]);
            let line = record(text.as_str()).to_string();
            let emptied = Bulk::after(&[r#"bulk":""#]).emptied(line.as_bytes());
            prop_assert_eq!(serde_json::from_slice::<Value>(&emptied).unwrap(), record(""));
        }
    }
}
