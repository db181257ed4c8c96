//! Removes secrets from text. Everything taken from a log passes through here before it is kept.

mod custom;
mod known;
mod look;
mod name;
mod named;
mod private;
#[cfg(test)]
mod tests;

use std::{
    borrow::Cow,
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use regex::{Captures, Regex, RegexSet};

pub use self::custom::{Pattern, use_patterns};

pub const MARK: &str = "[REDACTED]";

/// Finds the secret in a match, if it is one. It is also given the whole text.
type Judge = fn(&Captures, &str) -> Option<Range<usize>>;

struct Rules {
    /// Tells in one pass which rules a text needs. Most need none.
    any: RegexSet,
    each: Vec<Rule>,
}

struct Rule {
    pattern: String,
    /// Compiled for the first text that needs it.
    regex: OnceLock<Regex>,
    judge: Judge,
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let each: Vec<_> = known::patterns()
        .map(|pattern| Rule::new(pattern, known::secret))
        .chain([
            Rule::new(known::URL.to_owned(), known::url_password),
            Rule::new(named::with_a_sign(), named::secret),
            Rule::new(named::with_a_space(), named::secret),
        ])
        .collect();
    let any = RegexSet::new(each.iter().map(|rule| &rule.pattern)).expect("the rules are valid");
    Rules { any, each }
});

/// Replaces each secret with a fixed mark.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = private::redact(text);
    // Unlike the list of matches, this allocates nothing.
    if RULES.any.is_match(&text) {
        for rule in RULES.any.matches(&text) {
            let secrets = RULES.each[rule].secrets(&text);
            text = hide(text, &secrets);
        }
    }
    custom::redact(text)
}

/// Puts the mark in place of ranges that are in order and apart.
fn hide<'a>(text: Cow<'a, str>, secrets: &[Range<usize>]) -> Cow<'a, str> {
    if secrets.is_empty() {
        return text;
    }
    let (mut kept, mut copied_to) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        kept.extend([&text[copied_to..secret.start], MARK]);
        copied_to = secret.end;
    }
    (kept + &text[copied_to..]).into()
}

impl Rule {
    fn new(pattern: String, judge: Judge) -> Self {
        Self { pattern, regex: OnceLock::new(), judge }
    }

    fn secrets(&self, text: &str) -> Vec<Range<usize>> {
        let regex = self.regex.get_or_init(|| Regex::new(&self.pattern).expect("a valid rule"));
        let (mut secrets, mut from) = (Vec::new(), 0);
        while let Some(found) = regex.captures_at(text, from) {
            match (self.judge)(&found, text).filter(|it| !is_a_stand_in(&text[it.clone()])) {
                Some(secret) => {
                    from = secret.end;
                    secrets.push(secret);
                }
                // What looked like a value may hold the next match.
                None => from = found.name("value").map_or(found.get_match().end(), |it| it.start()),
            }
        }
        secrets
    }
}

/// `$TOKEN` and `${TOKEN}` say where a secret is, not what it is.
fn is_a_stand_in(value: &str) -> bool {
    let names_a_variable = |name: &str| {
        name.starts_with(['{', '(']) || name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    };
    value.starts_with("[REDACTED") || value.strip_prefix('$').is_some_and(names_a_variable)
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
