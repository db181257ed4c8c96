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
    sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError},
};

use regex::{Captures, Regex};
use regex_automata::{
    Input, MatchKind, PatternSet,
    meta::{self, Cache},
};

pub use self::custom::{Pattern, use_patterns};

pub const MARK: &str = "[REDACTED]";

/// Finds the secret in a match, if it is one. It is also given the whole text.
type Judge = fn(&Captures, &str) -> Option<Range<usize>>;

struct Rules {
    /// The rules' cues. One pass tells which rules a text needs, and most need none.
    cues: meta::Regex,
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
    let cues: Vec<_> = each.iter().map(|rule| &rule.cue).collect();
    let all = meta::Config::new().match_kind(MatchKind::All);
    let cues = meta::Builder::new().configure(all).build_many(&cues).expect("the cues are valid");
    Rules { cues, each }
});

/// The states that the search for cues has worked out. Each cache takes milliseconds to warm and
/// megabytes to keep, so there are only as many as are in use at once, and not one for each thread.
static CACHES: Mutex<Vec<Cache>> = Mutex::new(Vec::new());

fn caches() -> MutexGuard<'static, Vec<Cache>> {
    CACHES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a daemon that has come to rest.
pub fn drop_caches() {
    caches().clear();
}

/// The numbers of the rules whose cue is in a text.
fn cued(text: &str) -> PatternSet {
    let (cached, mut found) = (caches().pop(), PatternSet::new(RULES.each.len()));
    let mut cache = cached.unwrap_or_else(|| RULES.cues.create_cache());
    RULES.cues.which_overlapping_matches_with(&mut cache, &Input::new(text), &mut found);
    caches().push(cache);
    found
}

/// Replaces each secret with a fixed mark.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut text = private::redact(text);
    for rule in cued(&text).iter() {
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
