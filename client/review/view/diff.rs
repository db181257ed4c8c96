//! Which words a new claim drops from an old one, and which it adds.

use std::sync::LazyLock;

use ratatui::style::Style;
use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{
    style::{ADDED, PLAIN, REMOVED},
    text::Prose,
};

/// The old text with what goes struck out, and the new with what comes in bold.
pub fn words(old: &str, new: &str) -> [Prose; 2] {
    let [old, new] = [old, new].map(split);
    let [old_keys, new_keys] =
        [&old, &new].map(|words| words.iter().map(|word| word.trim_end()).collect::<Vec<_>>());
    let (mut removal, mut addition) = (Prose::default(), Prose::default());
    for change in capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
        let (tag, in_old, in_new) = change.as_tag_tuple();
        let is_kept = tag == DiffTag::Equal;
        removal = extend(removal, &old[in_old], if is_kept { PLAIN } else { REMOVED });
        addition = extend(addition, &new[in_new], if is_kept { PLAIN } else { ADDED });
    }
    [removal, addition]
}

/// Words, each with the space after it. Where a script has no spaces, each character is one.
fn split(text: &str) -> Vec<&str> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+|\S)\s*")
            .expect("the pattern is valid")
    });
    WORD.find_iter(text).map(|word| word.as_str()).collect()
}

fn extend(prose: Prose, words: &[&str], style: Style) -> Prose {
    let text = words.concat();
    let (solid, space) = text.split_at(text.trim_end().len());
    prose.then(solid, style).then(space, PLAIN)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(old: &str, new: &str) -> [Vec<String>; 2] {
        words(old, new).map(|prose| {
            let spans = prose.wrapped(200).remove(0).spans.into_iter();
            spans.filter(|span| span.style != PLAIN).map(|span| span.content.into()).collect()
        })
    }

    #[test]
    fn only_the_words_that_differ_stand_out() {
        assert_eq!(changed("Retry 3 times.", "Retry up to 5 times."), [["3"], ["up to 5"]]);
        assert_eq!(changed("金額は小数で持つ。", "金額は整数で持つ。"), [["小"], ["整"]]);
    }
}
