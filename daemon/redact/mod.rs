//! Removes secrets from text. Everything taken from a log passes through here before it is kept.
//!
//! A secret is found by a [`known`] form or place, as the value of a telling name ([`named`]), or by
//! its own look ([`unnamed`]).

mod custom;
mod known;
mod look;
mod name;
mod named;
mod private;
#[cfg(test)]
mod tests;
mod unnamed;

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
    /// The rules' cues. One pass tells which rules a text needs, and most need none.
    cues: RegexSet,
    each: Vec<Rule>,
}

struct Rule {
    /// A short pattern that every match contains. A set of whole patterns has too many states.
    cue: String,
    pattern: String,
    /// Compiled for the first text that needs it.
    regex: OnceLock<Regex>,
    judge: Judge,
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let each: Vec<_> = known::rules().chain(named::rules()).collect();
    let cues = RegexSet::new(each.iter().map(|rule| &rule.cue)).expect("the cues are valid");
    Rules { cues, each }
});

thread_local! {
    /// A set caches megabytes of states for each thread that uses it. Those of a clone go with the
    /// thread, and so a daemon at rest does not keep them.
    static CUES: RegexSet = RULES.cues.clone();
}

/// Replaces each secret with a fixed mark.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = private::redact(text);
    for rule in CUES.with(|cues| cues.matches(&text)) {
        let secrets = RULES.each[rule].secrets(&text);
        text = hide(text, &secrets);
    }
    let secrets = unnamed::secrets(&text);
    custom::redact(hide(text, &secrets))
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
    fn new(cue: &str, pattern: String, judge: Judge) -> Self {
        Self { cue: cue.into(), pattern, regex: OnceLock::new(), judge }
    }

    fn secrets(&self, text: &str) -> Vec<Range<usize>> {
        let regex = self.regex.get_or_init(|| Regex::new(&self.pattern).expect("a valid rule"));
        let (mut secrets, mut from) = (Vec::new(), 0);
        while let Some(found) = regex.captures_at(text, from) {
            match (self.judge)(&found, text).filter(|it| !look::is_a_placeholder(&text[it.clone()]))
            {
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

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}
