//! What a person has put between `<private>` and `</private>`. Such tags may nest.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use super::MARK;

static TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("(?i-u)</?private>").expect("a valid pattern"));

/// A tag that nothing closes is ordinary text.
pub fn redact(text: &str) -> Cow<'_, str> {
    let (mut kept, mut copied_to) = (String::new(), 0);
    let (mut depth, mut outermost) = (0_usize, None);
    for tag in TAG.find_iter(text) {
        if !tag.as_str().starts_with("</") {
            if depth == 0 {
                outermost = Some(tag.start());
            }
            depth += 1;
        } else if depth > 0 {
            if let Some(start) = outermost.take() {
                kept.extend([&text[copied_to..start], MARK]);
            }
            (depth, copied_to) = (depth - 1, tag.end());
        }
    }
    if copied_to == 0 { text.into() } else { (kept + &text[copied_to..]).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outermost_tags_count() {
        for (text, kept) in [
            ("<PRIVATE>a</PRIVATE> b <private>c</private>", "[REDACTED] b [REDACTED]"),
            ("a <private>b <private>c</private> d</private> e", "a [REDACTED] e"),
            ("a <private>b <private>c</private> d", "a [REDACTED] d"),
            ("</private> a <private> b", "</private> a <private> b"),
        ] {
            assert_eq!(redact(text), kept);
        }
    }
}
