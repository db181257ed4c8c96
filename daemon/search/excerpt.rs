//! Picks the part of a hit that shows why it matched.

use itertools::Itertools;
use regex::{Regex, RegexBuilder};
use stillroom::text::{cut_end, one_line};

use super::terms::words;

const BYTES_BEFORE: usize = 50;
const BYTES: usize = 160;
/// The index matches word forms, so a keyword that is not there as typed is tried by its start.
const STEM_CHARACTERS: usize = 4;

pub struct Excerpter {
    /// From the strictest to the loosest.
    patterns: Vec<Regex>,
}

impl Excerpter {
    pub fn new(keywords: &[String]) -> Self {
        let any_of = |characters| {
            let start =
                |word: &str| regex::escape(&word.chars().take(characters).collect::<String>());
            let pattern =
                Some(words(keywords).map(start).join("|")).filter(|pattern| !pattern.is_empty())?;
            RegexBuilder::new(&pattern).case_insensitive(true).build().ok()
        };
        Self { patterns: [usize::MAX, STEM_CHARACTERS].into_iter().filter_map(any_of).collect() }
    }

    /// The text around the first match in `fields`, or else the start of the first that has text.
    pub fn excerpt(&self, fields: &[&str]) -> String {
        let mut candidates = self.patterns.iter().cartesian_product(fields);
        let found =
            candidates.find_map(|(pattern, &field)| Some((field, pattern.find(field)?.start())));
        let first =
            || (fields.iter().copied().find(|field| !field.is_empty()).unwrap_or_default(), 0);
        let (field, at) = found.unwrap_or_else(first);
        let mut start = field.floor_char_boundary(at.saturating_sub(BYTES_BEFORE));
        if start > 0 {
            start += field[start..at].find(' ').unwrap_or(0);
        }
        let ellipsis = if start > 0 { "…" } else { "" };
        format!("{ellipsis}{}", one_line(&cut_end(&field[start..], BYTES)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_excerpt_starts_on_a_word_shortly_before_the_match() {
        let answer = format!("{}we\nRetry twice", "padding ".repeat(40));
        let excerpt = Excerpter::new(&["retries".to_owned()]).excerpt(&["no match", &answer]);
        assert_eq!(excerpt, format!("…{}we Retry twice", "padding ".repeat(5)));
    }

    #[test]
    fn without_keywords_it_is_the_start() {
        assert_eq!(Excerpter::new(&[]).excerpt(&["", "the summary"]), "the summary");
    }
}
