//! What a person has put between `<private>` and `</private>`. Such tags may nest.

use std::{borrow::Cow, ops::Range};

use itertools::Itertools;
use memchr::memchr_iter;

use super::hide;

const OPENING: &str = "<private>";
const CLOSING: &str = "</private>";

/// A tag that nothing closes hides the rest of the text, unless it is only quoted as code.
pub fn redact(text: &str) -> Cow<'_, str> {
    let (mut open, mut hidden) = (Vec::new(), Vec::new());
    for at in memchr_iter(b'<', text.as_bytes()) {
        if starts_with_tag(&text[at..], OPENING) {
            open.push(at);
        } else if starts_with_tag(&text[at..], CLOSING) {
            let end = at + CLOSING.len();
            let is_quoted = text[..at].ends_with('`') && text[end..].starts_with('`');
            hidden.extend(open.pop_if(|_| !is_quoted).map(|start| start..end));
        }
    }
    if !open.is_empty() {
        let code = code_spans(text);
        let is_code = |at: &usize| {
            code.get(code.partition_point(|span| span.end <= *at)).is_some_and(|it| it.contains(at))
        };
        hidden.extend(open.into_iter().find(|at| !is_code(at)).map(|start| start..text.len()));
    }
    hidden.sort_by_key(|range| range.start);
    let outermost = hidden.into_iter().dedup_by(|outer, next| outer.contains(&next.start));
    hide(text.into(), &outermost.collect_vec())
}

fn starts_with_tag(text: &str, tag: &str) -> bool {
    text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag))
}

/// From each run of backticks to the next, which covers both inline code and fences.
fn code_spans(text: &str) -> Vec<Range<usize>> {
    let runs = memchr_iter(b'`', text.as_bytes()).filter(|&at| !text[..at].ends_with('`'));
    runs.tuples().map(|(start, end)| start..end).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outermost_tags_count() {
        for (text, kept) in [
            ("<PRIVATE>a</PRIVATE> b <private>c</private>", "[REDACTED] b [REDACTED]"),
            ("a <private>b <private>c</private> d</private> e", "a [REDACTED] e"),
        ] {
            assert_eq!(redact(text), kept);
        }
    }

    #[test]
    fn an_unclosed_tag_hides_the_rest_unless_it_is_code() {
        for (text, kept) in [
            ("</private> a <private> b\nc", "</private> a [REDACTED]"),
            ("a <private>b <private>c</private> d", "a [REDACTED]"),
            ("`a` <private>b `c`", "`a` [REDACTED]"),
            ("it`s <private>b", "it`s [REDACTED]"),
            ("`<private>a</private>` b", "`[REDACTED]` b"),
            ("`<private>` as in <private>a</private> b", "`<private>` as in [REDACTED] b"),
            ("`<private>` as in <private>a", "`<private>` as in [REDACTED]"),
        ] {
            assert_eq!(redact(text), kept);
        }
        for text in ["`<private>` ends at `</private>`.", "```xml\n<a><private>\n```\nWhy?"] {
            assert_eq!(redact(text), text);
        }
    }
}
