//! Picks the part of a hit that shows why it matched. Pure.

use std::{cmp::Reverse, ops::Range, sync::OnceLock};

use itertools::Itertools;
use regex::{Regex, RegexBuilder};
use stillroom::text::{cut_end, one_line};

use super::{
    question::{Question, Role, Spelling},
    words::{self, Word},
};

const BYTES: usize = 160;
const BYTES_BEFORE: usize = 50;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Excerpt {
    /// One line.
    pub text: String,
    /// The bytes of `text` that match, in order and apart.
    pub highlights: Vec<Range<usize>>,
}

pub struct Excerpter {
    question: Option<Question>,
    /// Only words that start so are worth stemming.
    prefixes: Vec<String>,
    /// Few hits need it, and it is slow to build.
    substrings: OnceLock<Option<Regex>>,
}

/// An occurrence of one of the question's terms.
struct Mark {
    bytes: Range<usize>,
    term: usize,
}

impl Excerpter {
    pub fn new(mut question: Option<Question>) -> Self {
        question.iter_mut().for_each(|it| it.terms.retain(|term| term.role != Role::Pair));
        let spellings = question.iter().flat_map(|it| &it.terms).flat_map(|it| &it.spellings);
        let terms = spellings.flat_map(Spelling::terms);
        let terms = terms.filter(|term| !term.starts_with(words::FOREIGN));
        let prefixes = terms.map(|term| words::stable_prefix(term).to_owned()).unique().collect();
        Self { question, prefixes, substrings: OnceLock::new() }
    }

    /// The stretch of `fields` with the most terms, or else the start of the first that has text.
    pub fn excerpt(&self, fields: &[&str]) -> Excerpt {
        self.matching(fields).unwrap_or_else(|| {
            let first = fields.iter().map(|it| it.trim()).find(|it| !it.is_empty());
            let text = one_line(&cut_end(first.unwrap_or_default(), BYTES));
            Excerpt { text, highlights: Vec::new() }
        })
    }

    /// The stretch of `fields` with the most terms. Of two as good, the earlier.
    pub fn matching(&self, fields: &[&str]) -> Option<Excerpt> {
        self.best_of(fields).map(|(_, excerpt)| excerpt)
    }

    /// The same, with the index of its field.
    pub fn best_of(&self, fields: &[&str]) -> Option<(usize, Excerpt)> {
        self.question.as_ref()?;
        let lines = fields.iter().map(|field| one_line(field)).collect_vec();
        let best = |mark: fn(&Self, &str) -> Vec<Mark>| {
            let marked = lines.iter().enumerate().filter_map(|(field, line)| {
                let marks = mark(self, line);
                Some((densest(&marks)?, field, marks))
            });
            let ((_, at), field, marks) = marked.min_by_key(|((terms, _), ..)| Reverse(*terms))?;
            Some((field, around(&lines[field], at, &marks)))
        };
        [Self::word_marks, Self::stem_marks, Self::substring_marks].into_iter().find_map(best)
    }

    /// All of a short text, if anything in it matches.
    pub fn whole(&self, text: &str) -> Option<Excerpt> {
        self.question.as_ref()?;
        let text = one_line(text);
        let marks = Some(self.word_marks(&text)).filter(|marks| !marks.is_empty());
        let marks = marks.unwrap_or_else(|| self.substring_marks(&text));
        let highlights = joined(marks.into_iter().map(|mark| mark.bytes));
        (!highlights.is_empty()).then_some(Excerpt { text, highlights })
    }

    fn word_marks(&self, line: &str) -> Vec<Mark> {
        let whole = words::split(line).collect_vec();
        let mut marks = self.marks_among(&whole);
        for word in whole.iter().filter(|word| word.has_parts()) {
            marks.extend(self.marks_among(&word.parts().collect_vec()));
        }
        marks.sort_by_key(|mark| mark.bytes.start);
        marks
    }

    fn marks_among(&self, words: &[Word<'_>]) -> Vec<Mark> {
        let term = |word: &Word| word.may_open_with(&self.prefixes).then(|| word.term());
        let found = words.iter().map(|word| term(word).unwrap_or_default()).collect_vec();
        let starts = found.iter().positions(|term| !term.is_empty()).collect_vec();
        let mut marks = Vec::new();
        for (term, asked) in self.question.iter().flat_map(|it| &it.terms).enumerate() {
            for (spelling, at) in asked.spellings.iter().cartesian_product(starts.iter().copied()) {
                if let Some(length) = length_at_start(spelling, &found[at..]) {
                    marks.push(Mark { bytes: words[at].start..words[at + length - 1].end(), term });
                }
            }
        }
        marks
    }

    /// Other forms of the keywords, in a language that is not English.
    fn stem_marks(&self, line: &str) -> Vec<Mark> {
        let Some(stemmer) = words::foreign_stemmer(line) else { return Vec::new() };
        let mark = |word: Word<'_>| {
            let stem = Spelling::Phrase(vec![word.foreign_stem(&stemmer)?]);
            let term =
                self.question.as_ref()?.terms.iter().position(|it| it.spellings.contains(&stem))?;
            Some(Mark { bytes: word.start..word.end(), term })
        };
        words::split(line).filter_map(mark).collect()
    }

    fn substring_marks(&self, line: &str) -> Vec<Mark> {
        let pattern = self.substrings.get_or_init(|| {
            let question = self.question.as_ref().filter(|it| !it.is_sentence)?;
            let any = question.substrings.iter().map(|it| regex::escape(it)).join("|");
            RegexBuilder::new(&any).case_insensitive(true).build().ok()
        });
        let found = pattern.iter().flat_map(|pattern| pattern.find_iter(line));
        found.filter(|it| !it.is_empty()).map(|it| Mark { bytes: it.range(), term: 0 }).collect()
    }
}

/// How many terms a spelling takes up, if `terms` start with it.
fn length_at_start(spelling: &Spelling, terms: &[String]) -> Option<usize> {
    match spelling {
        Spelling::Phrase(phrase) => terms.starts_with(phrase).then_some(phrase.len()),
        Spelling::Prefix(phrase) => {
            let (last, before) = phrase.split_last()?;
            (terms.starts_with(before) && terms.get(before.len())?.starts_with(last.as_str()))
                .then_some(phrase.len())
        }
    }
}

/// The most different terms that fit in one excerpt, and where the first of them starts.
fn densest(marks: &[Mark]) -> Option<(usize, usize)> {
    let windows = marks.iter().enumerate().map(|(at, first)| {
        let end = first.bytes.start + BYTES - BYTES_BEFORE;
        let within = marks[at..].iter().take_while(|mark| mark.bytes.start < end);
        (within.map(|mark| mark.term).sorted().dedup().count(), first.bytes.start)
    });
    windows.min_by_key(|&(terms, _)| Reverse(terms))
}

/// Starts on a word shortly before `at`, and does not end inside a match.
fn around(line: &str, at: usize, marks: &[Mark]) -> Excerpt {
    let lead = if line.len() <= BYTES { at } else { BYTES_BEFORE };
    let mut start = line.floor_char_boundary(at.saturating_sub(lead));
    if start > 0 {
        start += line[start..at].find(' ').map_or(0, |space| space + 1);
    }
    let cut = line.floor_char_boundary(start + BYTES);
    let shown =
        marks.iter().map(|it| it.bytes.clone()).filter(|it| (start..cut).contains(&it.start));
    let shown = joined(shown);
    let end = shown.last().map_or(cut, |last| last.end.max(cut));
    let end = line.floor_char_boundary(end.min(start + 2 * BYTES));

    let (before, after) =
        (if start > 0 { "…" } else { "" }, if end < line.len() { "…" } else { "" });
    let shift = |offset: usize| offset.min(end) - start + before.len();
    Excerpt {
        text: format!("{before}{}{after}", &line[start..end]),
        highlights: shown.into_iter().map(|bytes| shift(bytes.start)..shift(bytes.end)).collect(),
    }
}

/// Joins those that touch, of ranges in the order of their starts.
fn joined(ranges: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let join = |a: Range<usize>, b: Range<usize>| {
        if b.start <= a.end { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) }
    };
    ranges.coalesce(join).collect()
}

#[cfg(test)]
mod tests {
    use chrono::NaiveDate;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// The excerpt, with its highlights in brackets.
    fn shown(query: &str, fields: &[&str]) -> String {
        let excerpter = Excerpter::new(Question::parse(query, false, NaiveDate::default()));
        let Excerpt { mut text, highlights } = excerpter.excerpt(fields);
        for bytes in highlights.into_iter().rev() {
            text.insert(bytes.end, ']');
            text.insert(bytes.start, '[');
        }
        text
    }

    #[test]
    fn the_excerpt_starts_on_a_word_shortly_before_the_most_terms() {
        let answer = format!("twice {}we\nRetry it twice", "padding ".repeat(40));
        let expected = format!("…{}we [Retry] it [twice]", "padding ".repeat(5));
        assert_eq!(shown("twice retries", &["retry", &answer]), expected);
    }

    #[test]
    fn phrases_and_parts_of_words_are_marked() {
        assert_eq!(shown("to_string", &["go to readToString"]), "go to read[ToString]");
        assert_eq!(shown("gresql", &["PostgreSQL"]), "Post[greSQL]");
        assert_eq!(shown("金額", &["額と金額"]), "額と[金額]");
    }

    #[test]
    fn a_word_is_marked_whatever_stemming_does_to_its_start_or_end() {
        for (asked, word) in [("die", "dying"), ("buy", "bought"), ("possible", "possibility")] {
            assert_eq!(shown(asked, &[word]), format!("[{word}]"));
        }
    }

    #[test]
    fn without_keywords_it_is_the_start() {
        assert_eq!(shown("", &["\n", "the summary"]), "the summary");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_word_of_any_text_is_found_in_it(text in "[aB1é金ｶﾞİ⑴ '\"/.\\n\u{301}-]{1,300}", pick: usize) {
            let words = words::split(&text).collect_vec();
            prop_assume!(!words.is_empty());
            prop_assert!(shown(words[pick % words.len()].text, &[&text]).contains('['));
            prop_assert!(shown(&text, &[&text]).contains('['));
        }
    }

    proptest! {
        #![proptest_config(crate::mutation::config())]

        #[test]
        fn fuzz_any_query_marks_whole_characters_of_any_text(
            query in crate::mutation::damaged_text(&["why \"read_to_string\" on 3 March 2026?", "金額 café"]),
            text in crate::mutation::damaged_text(&["readToString fails in src/café.rs 金額"]),
        ) {
            prop_assert!(shown(&query, &[&text, &query]).len() < 10 * (text.len() + query.len() + 1));
        }
    }
}
