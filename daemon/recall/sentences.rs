//! Shortens prose between its sentences, since half of one can say the opposite. Pure.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

const MARK: &str = "[…]";

/// As many of the first sentences as fit in about `bytes`, with the cut marked.
pub fn start(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{} {MARK}", head(text, bytes)).into()
}

/// The same from both ends: requests and conclusions tend to sit there.
pub fn both_ends(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    let head = head(text, bytes / 2);
    let earliest = text.ceil_char_boundary(text.len() - (bytes - head.len()));
    let next_sentence = breaks(text).find(|&at| at >= earliest && at < text.trim_end().len());
    match next_sentence.or_else(|| is_one_sentence(text).then_some(earliest)) {
        Some(at) => format!("{head}\n{MARK}\n{}", text[at..].trim()).into(),
        None => start(text, bytes),
    }
}

/// A first sentence that is too long by itself is cut between words, if it has any.
fn head(text: &str, bytes: usize) -> &str {
    let most = text.floor_char_boundary(bytes);
    let sentence = breaks(text).take_while(|&at| at <= most).last();
    text[..sentence.or_else(|| text[..most].rfind(' ')).unwrap_or(most)].trim_end()
}

fn is_one_sentence(text: &str) -> bool {
    breaks(text.trim_end()).next().is_none()
}

/// Where sentences and lines end. The number of a list's item ends none.
fn breaks(text: &str) -> impl Iterator<Item = usize> {
    static END: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^\s*[0-9]+\. |(?<end>[.!?]["')*`]*\s|[。！？\n])"#)
            .expect("a valid pattern")
    });
    END.captures_iter(text).filter_map(|found| Some(found.name("end")?.end()))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn cuts_fall_between_sentences() {
        let text = "Use v1.2 now. Do not deploy on Friday. Ask first! Then merge.";
        assert_eq!(start(text, 30), "Use v1.2 now. […]");
        assert_eq!(both_ends(text, 40), "Use v1.2 now.\n[…]\nAsk first! Then merge.");
        assert_eq!(start("Steps:\n1. Stop the old one first", 20), "Steps: […]");
        assert_eq!(start("金額は整数。小数は禁止。", 25), "金額は整数。 […]");
        assert_eq!(start("one long sentence", 10), "one long […]");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_fits(text in "[a1 .。金\n]{0,60}", bytes in 0..80_usize) {
            for cut in [start(&text, bytes), both_ends(&text, bytes)] {
                prop_assert!(cut.len() <= bytes + MARK.len() + 2);
                prop_assert_eq!(cut.contains(MARK), text.len() > bytes);
            }
        }
    }
}
