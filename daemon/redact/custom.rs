//! The user's own patterns.
//!
//! They hold for the whole process. Text is redacted in parsers, in the log and before each model
//! call, and a setting that had to be handed to each of those could be left out of the next one.

use std::{
    borrow::Cow,
    sync::{PoisonError, RwLock},
};

use itertools::Itertools;
use regex::{Captures, Regex};
use serde::Deserialize;

use super::MARK;

static IN_FORCE: RwLock<Vec<Pattern>> = RwLock::new(Vec::new());

/// A regular expression for a secret. If it has a group named `secret`, only that goes.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let regex = Regex::new(&text).map_err(|error| error.to_string())?;
        if regex.is_match("") {
            return Err(format!("{text:?} also matches an empty text. Use + where it has *."));
        }
        Ok(Self(regex))
    }
}

impl Pattern {
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    fn apply<'a>(&self, text: Cow<'a, str>) -> Cow<'a, str> {
        if !self.0.is_match(&text) {
            return text;
        }
        let replace = |found: &Captures| {
            let whole = found.get_match();
            let secret = found.name("secret").unwrap_or(whole);
            let (before, after) = (secret.start() - whole.start(), secret.end() - whole.start());
            let mark = if secret.is_empty() { "" } else { MARK };
            [&whole.as_str()[..before], mark, &whole.as_str()[after..]].concat()
        };
        // Earlier marks are passed over, so that redacting twice changes nothing.
        text.split(MARK).map(|part| self.0.replace_all(part, replace)).join(MARK).into()
    }
}

/// Replaces the patterns that [`super::redact`] applies after the built-in rules.
pub fn use_patterns(patterns: &[Pattern]) {
    *IN_FORCE.write().unwrap_or_else(PoisonError::into_inner) = patterns.to_vec();
}

pub(super) fn redact(text: Cow<'_, str>) -> Cow<'_, str> {
    let patterns = IN_FORCE.read().unwrap_or_else(PoisonError::into_inner);
    patterns.iter().fold(text, |text, pattern| pattern.apply(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_removes_its_match_or_its_group_and_spares_marks() {
        for (pattern, text, kept) in [
            (r"ACME-\d+", "ACME-12 and ACME-7", "[REDACTED] and [REDACTED]"),
            (r"pin (?<secret>\d+)!", "the pin 4471!", "the pin [REDACTED]!"),
            ("[A-Z]{8}", "ABCDEFGH [REDACTED]", "[REDACTED] [REDACTED]"),
        ] {
            let pattern = Pattern::try_from(pattern.to_owned()).unwrap();
            assert_eq!(pattern.apply(text.into()), kept);
            assert_eq!(pattern.apply(kept.into()), kept);
        }
    }
}
