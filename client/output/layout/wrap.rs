//! Where lines break. Paths, addresses and commands in backticks stay whole, so that they can be
//! copied. Styles in the text take no room.

use std::iter;

use textwrap::{
    core::{Word, break_words},
    wrap_algorithms::wrap_first_fit,
};
use unicode_width::UnicodeWidthChar;

/// A longer word is data, whatever slashes it has.
const LONGEST_PATH: usize = 300;
/// No line starts with one of these.
const CLOSING_MARKS: &str = "、。，．：；！？）」』】";

/// Keeps the text's own line breaks, and carries on each line's indent, bullet or quote mark.
pub fn text(text: &str, width: usize) -> Vec<String> {
    let paragraph = |line: &str| {
        let body = line.trim_start_matches([' ', '>']);
        let body = body.strip_prefix("- ").or_else(|| body.strip_prefix("* ")).unwrap_or(body);
        let (lead, body) = line.split_at((line.len() - body.len()).min(width / 2));
        let indent = lead.replace(['-', '*'], " ");
        let leads = iter::once(lead).chain(iter::repeat(indent.as_str()));
        let lines = leads.zip(lines(body, width - lead.len(), 0));
        lines.map(|(lead, line)| format!("{lead}{line}")).collect::<Vec<_>>()
    };
    text.split('\n').flat_map(paragraph).collect()
}

/// At least one line, of which all but the first are indented.
pub fn lines(text: &str, width: usize, indent: usize) -> Vec<String> {
    let narrower = width - indent;
    let fitting = |piece| {
        let word = Word::from(piece);
        let is_path = word.word.contains('/') && word.word.len() <= LONGEST_PATH;
        if is_path { vec![word] } else { break_words([word], narrower) }
    };
    let words: Vec<_> = pieces(text, narrower).into_iter().flat_map(fitting).collect();
    let mut wrapped = Vec::new();
    for words in wrap_first_fit(&words, &[width as f64, narrower as f64]) {
        let line: String = words.iter().flat_map(|word| [word.word, word.whitespace]).collect();
        let lead = " ".repeat(if wrapped.is_empty() { 0 } else { indent });
        wrapped.push(lead + line.trim_end());
    }
    wrapped
}

/// The stretches between which a line may break, each with the spaces after it.
fn pieces(text: &str, width: usize) -> Vec<&str> {
    let (mut pieces, mut start, mut command_end, mut previous) = (Vec::new(), 0, 0, '\n');
    for (at, letter) in text.char_indices() {
        if at >= command_end {
            if may_break(previous, letter) {
                pieces.push(&text[start..at]);
                start = at;
            }
            // It needs room for its backticks and for some punctuation.
            if letter == '`'
                && let Some(length) = text[at + 1..].find('`').filter(|length| length + 4 <= width)
            {
                command_end = at + length + 2;
            }
        }
        previous = letter;
    }
    pieces.push(&text[start..]);
    pieces
}

/// After a space, or anywhere in a script that has none.
fn may_break(before: char, after: char) -> bool {
    let is_wide = |letter: char| letter.width() == Some(2);
    before == ' ' && after != ' '
        || is_wide(before) && is_wide(after) && !CLOSING_MARKS.contains(after)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use textwrap::core::display_width;

    use super::*;

    #[test]
    fn a_line_goes_on_under_its_bullet_or_quote_mark() {
        let wrapped = text("- one two three\n\n> four five six", 12);
        assert_eq!(wrapped, ["- one two", "  three", "", "> four five", "> six"]);
    }

    #[test]
    fn japanese_fills_its_lines_and_a_path_stays_whole() {
        assert_eq!(lines("Say: 金額は整数。", 15, 0), ["Say: 金額は整", "数。"]);
        assert_eq!(lines("in /a/rather/long/path", 10, 2), ["in", "  /a/rather/long/path"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn text_without_paths_fits_and_loses_nothing(
            prose in "[ab `*金。é\n-]{0,80}",
            width in 4..30_usize,
        ) {
            let wrapped = text(&prose, width);
            prop_assert!(wrapped.iter().all(|line| display_width(line) <= width));
            prop_assert_eq!(wrapped.concat().replace(' ', ""), prose.replace([' ', '\n'], ""));
        }
    }
}
