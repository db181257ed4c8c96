//! What a person has put between `<private>` and `</private>`. Such tags may nest.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use itertools::Itertools;
use memchr::memchr_iter;
use regex::Regex;

use super::hide;

const OPENING: &str = "<private>";
const CLOSING: &str = "</private>";

/// A tag that nothing closes hides what follows it, unless it is only quoted as code.
pub fn redact(text: &str) -> Cow<'_, str> {
    let (mut open, mut hidden) = (Vec::new(), Vec::new());
    for at in memchr_iter(b'<', text.as_bytes()) {
        if starts_with_tag(&text[at..], OPENING) {
            // As in `PKey<Private>`.
            let is_a_type = text[at..].starts_with("<Private>")
                && text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == ':');
            open.push((at, is_a_type));
        } else if starts_with_tag(&text[at..], CLOSING) {
            let end = at + CLOSING.len();
            let is_quoted = text[..at].ends_with('`') && text[end..].starts_with('`');
            hidden.extend(open.pop_if(|_| !is_quoted).map(|(start, _)| start..end));
        }
    }
    let open = open.into_iter().filter(|(_, is_a_type)| !is_a_type).map(|(at, _)| at).collect_vec();
    if !open.is_empty() {
        let code = code_spans(text);
        let is_code = |at: &usize| {
            code.get(code.partition_point(|span| span.end <= *at)).is_some_and(|it| it.contains(at))
        };
        let mut end = 0;
        for start in open.into_iter().filter(|at| !is_code(at)) {
            if start >= end {
                end = unclosed_end(text, start);
                hidden.push(start..end);
            }
        }
    }
    hidden.sort_by_key(|range| range.start);
    let merged = hidden.into_iter().coalesce(|first, next| {
        if first.contains(&next.start) {
            Ok(first.start..first.end.max(next.end))
        } else {
            Err((first, next))
        }
    });
    hide(text.into(), &merged.collect_vec())
}

/// A tag that starts a line hides the rest of the text. Any other hides the rest of its line, since
/// macOS writes `<private>` in its logs, and a question may follow a pasted line.
fn unclosed_end(text: &str, start: usize) -> usize {
    let before = text[..start].trim_end_matches([' ', '\t']);
    let starts_a_line = before.is_empty() || before.ends_with('\n');
    let line_end = text[start..].find(['\r', '\n']).filter(|_| !starts_a_line);
    line_end.map_or(text.len(), |length| start + length)
}

fn starts_with_tag(text: &str, tag: &str) -> bool {
    text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag))
}

/// Fences and inline code. Inline code hugs its backticks and stands apart from the words around
/// it, so a stray backtick pairs with nothing.
fn code_spans(text: &str) -> Vec<Range<usize>> {
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s:```.*?```)|(?-u:\B)`+[^`\s](?:[^`\n]*[^`\s])?`+(?-u:\B)")
            .expect("a valid pattern")
    });
    CODE.find_iter(text).map(|span| span.range()).collect()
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
    fn an_unclosed_tag_hides_its_line_or_the_rest_unless_it_is_code() {
        for (text, kept) in [
            ("</private> a\n <private> b\nc", "</private> a\n [REDACTED]"),
            ("<private>a\nb", "[REDACTED]"),
            (
                "deny file-read <private> for uid 501\nWhy does my app fail?",
                "deny file-read [REDACTED]\nWhy does my app fail?",
            ),
            ("a <private> b <private>\nc <private> d\ne", "a [REDACTED]\nc [REDACTED]\ne"),
            ("a <private>b <private>c\nd</private> e", "a [REDACTED] e"),
            ("it`s <private>topsecret and `x` ", "it`s [REDACTED]"),
            ("a ` b <private>c ` d", "a ` b [REDACTED]"),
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
