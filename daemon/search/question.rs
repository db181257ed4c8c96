//! What a query asks for: its terms, and the part that each plays. Pure.

use std::{cmp::Reverse, ops::Range};

use chrono::{Local, NaiveDate, NaiveTime};
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::{
    dates, english, languages,
    words::{self, Word},
};
use crate::store::nanos;

/// Each term costs a look-up, so a pasted page is known by this many of its words.
const MAX_TERMS: usize = 24;
const LONGEST_PHRASE: usize = 32;
/// More words than this are prose or a pasted message, not a list of keywords.
const MAX_KEYWORDS: usize = 5;
/// A longer run of characters without spaces is a clause, not a word.
const LONGEST_UNSPACED_WORD: usize = 4;
/// A path that matches nothing is looked for by its file name, with up to this many folders.
const NEAREST_FOLDERS: usize = 2;
/// The lengths to which git shortens a hash.
const SHORT_HASH: Range<usize> = 7..13;

#[derive(Clone, Debug)]
pub struct Question {
    pub terms: Vec<Term>,
    /// Folded. A text that has all of these anywhere has every keyword, as in knowbrew.
    pub substrings: Vec<String>,
    /// A sentence also wants partial matches. Keywords want them only if there are no others.
    pub is_sentence: bool,
    /// The times that it names, in nanoseconds.
    pub periods: Vec<Range<i64>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    /// Any of these will do.
    pub spellings: Vec<Spelling>,
    pub role: Role,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Spelling {
    /// One or more terms of the index, side by side.
    Phrase(Vec<String>),
    /// Likewise, but the last is only the start of a term.
    Prefix(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A record is a complete match if it has all of these.
    Keyword,
    /// A keyword in double quotes, which counts for more.
    Quotation,
    /// A piece of a keyword, which makes a partial match.
    Piece,
    /// Two words that stand side by side in a sentence. It only adds to the score of a match.
    Pair,
    /// The whole query word for word, as an error message would be found.
    Verbatim,
}

/// What stands between spaces, or between double quotes.
struct Keyword<'a> {
    text: &'a str,
    words: Vec<Word<'a>>,
    is_quoted: bool,
}

impl Question {
    /// Returns nothing for a text without keywords. With `is_unfinished`, the last may be only the
    /// start of a word, as it is while someone types.
    pub fn parse(text: &str, is_unfinished: bool, today: NaiveDate) -> Option<Self> {
        let text = &text.nfc().collect::<String>();
        let substrings = most_telling(text.split_whitespace().collect(), |it| it);
        if substrings.is_empty() {
            return None;
        }
        // A lone accent folds to nothing or to a space, which every text has.
        let substrings = substrings.into_iter().map(words::fold).filter(|it| !it.trim().is_empty());
        let mut keywords = keywords(text);
        let is_sentence = keywords.len() > MAX_KEYWORDS
            || keywords.len() > 1 && keywords.iter().any(Keyword::is_filler)
            || keywords.iter().any(Keyword::is_clause);
        let verbatim = Some(words::split(text).take(LONGEST_PHRASE + 1).collect_vec())
            .filter(|words| keywords.len() > 1 && words.len() <= LONGEST_PHRASE);
        let pairs =
            split_pairs(text).take(if is_sentence && verbatim.is_some() { MAX_TERMS } else { 0 });
        let unfinished = keywords.pop_if(|it| is_unfinished && !it.is_quoted);
        if unfinished.is_some() || !keywords.iter().all(Keyword::is_filler) {
            keywords.retain(|it| !it.is_filler());
        }
        let keywords = most_telling(keywords, |it| it.text);

        let whole = keywords.iter().map(Keyword::term);
        let pieces = keywords.iter().flat_map(|it| it.pieces(is_sentence)).take(MAX_TERMS);
        let terms = whole
            .chain(unfinished.map(|it| Term::unfinished(&it.words)))
            .chain(pieces.map(|words| Term::new(&words, Role::Piece)))
            .chain(verbatim.map(|words| Term::new(&words, Role::Verbatim)))
            .chain(pairs.map(|words| Term::new(&words, Role::Pair)));
        let days = dates::named(&words::split(text).map(Word::folded).collect_vec(), today);
        Some(Self {
            terms: terms.unique_by(|term| term.spellings[0].clone()).collect(),
            substrings: substrings.collect(),
            is_sentence,
            periods: days.into_iter().take(MAX_TERMS).map(period).collect(),
        })
    }

    pub fn names_time(&self, at: i64) -> bool {
        self.periods.iter().any(|period| period.contains(&at))
    }

    pub fn keywords(&self) -> impl Iterator<Item = &Term> {
        self.terms.iter().filter(|term| term.role.is_keyword())
    }
}

impl Role {
    pub fn is_keyword(self) -> bool {
        matches!(self, Self::Keyword | Self::Quotation)
    }
}

impl Term {
    /// `readToString` is spelled as one word, and as the three of `read_to_string`.
    fn new(words: &[Word<'_>], role: Role) -> Self {
        let whole = words.iter().map(|word| word.term()).collect();
        let apart = words.iter().flat_map(|word| word.parts()).map(Word::term).collect();
        Self { spellings: [whole, apart].into_iter().dedup().map(Spelling::Phrase).collect(), role }
    }

    /// The index holds stems, so what was typed may also be longer than its word's term.
    fn unfinished(words: &[Word<'_>]) -> Self {
        let mut term = Self::new(words, Role::Keyword);
        let Some((last, before)) = words.split_last() else { return term };
        let (typed, before) = (last.folded(), before.iter().map(|word| word.term()).collect_vec());
        let ending_in = |last: &str| [&before[..], &[last.to_owned()]].concat();
        // One letter starts too many words to be worth their look-up.
        if typed.len() > 1 {
            term.spellings.push(Spelling::Prefix(ending_in(&typed)));
        }
        let finished = english::with_ending_finished(&typed);
        let stems = finished.map(|word| Word { text: &word, start: 0 }.term());
        // The prefix covers the others.
        let stems = stems.filter(|stem| !stem.starts_with(&typed)).unique();
        term.spellings.extend(stems.map(|stem| Spelling::Phrase(ending_in(&stem))));
        term
    }
}

impl Spelling {
    /// Its term, if it is one whole word.
    pub fn word(&self) -> Option<&str> {
        match self {
            Self::Phrase(terms) => terms.iter().exactly_one().ok().map(String::as_str),
            Self::Prefix(_) => None,
        }
    }

    pub fn terms(&self) -> &[String] {
        let (Self::Phrase(terms) | Self::Prefix(terms)) = self;
        terms
    }
}

impl<'a> Keyword<'a> {
    /// Returns nothing for bare punctuation.
    fn new(text: &'a str, is_quoted: bool) -> Option<Self> {
        let mut words = words::split(text).take(LONGEST_PHRASE).collect_vec();
        // The end of "cache's" or "didn't".
        if !is_quoted && words.len() > 1 {
            words.pop_if(|last| text[..last.start].ends_with(['\'', '’']) && is_stop_word(*last));
        }
        (!words.is_empty()).then_some(Self { text, words, is_quoted })
    }

    /// Unless it is quoted, its other forms will do too.
    fn term(&self) -> Term {
        if self.is_quoted {
            return Term::new(&self.words, Role::Quotation);
        }
        let mut term = Term::new(&self.words, Role::Keyword);
        let end = self.words.last().map_or(0, |last| last.end());
        if let Some(root) = languages::without_ending(&self.text[..end]) {
            let root = words::split(root).map(Word::term).collect_vec();
            term.spellings.extend((!root.is_empty()).then_some(Spelling::Phrase(root)));
        }
        if let [word] = self.words[..] {
            term.spellings.extend(word.foreign_stems().map(|stem| Spelling::Phrase(vec![stem])));
            term.spellings.extend(hash_spellings(&word.folded()));
        }
        term
    }

    fn is_filler(&self) -> bool {
        !self.is_quoted && matches!(self.words[..], [word] if is_stop_word(word))
    }

    fn is_clause(&self) -> bool {
        let unspaced = self.words.iter().filter(|word| word.is_unspaced());
        !self.is_quoted && unspaced.count() > LONGEST_UNSPACED_WORD
    }

    /// What may match when the whole does not: the end of a path, and in a sentence the words of
    /// a compound. Among keywords those would only bring in other ids that share a part.
    fn pieces(&self, is_sentence: bool) -> Vec<Vec<Word<'a>>> {
        if self.is_quoted {
            return Vec::new();
        }
        let mut pieces = self.path_ends();
        if is_sentence {
            let parts = self.words.iter().flat_map(|word| word.parts());
            let telling = parts.filter(|&part| !part.is_unspaced() && !is_stop_word(part));
            pieces.extend(telling.map(|part| vec![part]));
            // Nothing marks the words of a clause, but most are two characters long.
            let pairs = self.words.windows(2).filter(|pair| pair.iter().all(|it| it.is_unspaced()));
            pieces.extend(pairs.filter(|pair| !pair.iter().all(is_grammar)).map(<[_]>::to_vec));
            // In Japanese, what stands alone between grammar is a noun or the root of a verb.
            let runs = self.words.split(|word| is_grammar(word) || !word.is_unspaced());
            pieces.extend(runs.filter(|run| run.len() == 1).map(<[_]>::to_vec));
        }
        pieces
    }

    /// `pool.rs`, `db/pool.rs` and `src/db/pool.rs` for `/shop/src/db/pool.rs:42`. A record scores
    /// for each that it has, which tells the many files of one name apart.
    fn path_ends(&self) -> Vec<Vec<Word<'a>>> {
        let text = self.text;
        let starts = text.rmatch_indices(['/', '\\']).map(|(at, _)| at + 1).chain([0]);
        let starts = starts.take(NEAREST_FOLDERS + 1).collect_vec();
        let name = text[starts[0]..].split(':').next().unwrap_or_default();
        if !name.trim_end_matches('.').contains('.') {
            return Vec::new();
        }
        let end = starts[0] + name.len();
        let words_from =
            |start: usize| words::split(&text[start..end]).take(LONGEST_PHRASE).collect_vec();
        starts.into_iter().map(words_from).take_while(|words| !words.is_empty()).collect()
    }
}

/// Neighbouring words of which at least one says something.
fn split_pairs(text: &str) -> impl Iterator<Item = [Word<'_>; 2]> {
    let pairs = words::split(text).tuple_windows().map(|(first, second)| [first, second]);
    pairs.filter(|pair| !pair.iter().all(|&it| is_stop_word(it) || it.is_unspaced()))
}

/// The longer and the shorter forms of a commit's hash. Nothing for any other word.
fn hash_spellings(word: &str) -> Vec<Spelling> {
    let is_hex = word.len() >= SHORT_HASH.start && word.bytes().all(|it| it.is_ascii_hexdigit());
    if !is_hex || word.bytes().map(|it| it.is_ascii_digit()).all_equal() {
        return Vec::new();
    }
    let shorter = SHORT_HASH.filter(|&length| length < word.len());
    let shorter = shorter.map(|length| Spelling::Phrase(vec![word[..length].to_owned()]));
    shorter.chain([Spelling::Prefix(vec![word.to_owned()])]).collect()
}

/// A quote without its pair is punctuation like any other.
fn keywords(text: &str) -> Vec<Keyword<'_>> {
    let stretches = text.split(['"', '“', '”']).collect_vec();
    let mut keywords = Vec::new();
    for (at, stretch) in stretches.iter().enumerate() {
        if at % 2 == 1 && at + 1 < stretches.len() {
            keywords.extend(Keyword::new(stretch, true));
        } else {
            keywords.extend(stretch.split_whitespace().filter_map(|it| Keyword::new(it, false)));
        }
    }
    keywords
}

/// Without asking the index, the best guess at rare words is long ones and those with a digit.
fn most_telling<'a, T>(mut items: Vec<T>, text: impl Fn(&T) -> &'a str) -> Vec<T> {
    const WORTH_OF_A_DIGIT: usize = 6;
    if items.len() > MAX_TERMS {
        items.sort_by_cached_key(|item| {
            let has_digit = text(item).contains(|it: char| it.is_ascii_digit());
            Reverse(text(item).len() + WORTH_OF_A_DIGIT * usize::from(has_digit))
        });
    }
    items.into_iter().unique_by(|item| text(item)).take(MAX_TERMS).collect()
}

fn is_stop_word(word: Word<'_>) -> bool {
    words::is_stop_word(&word.folded())
}

fn is_grammar(word: &Word<'_>) -> bool {
    word.text.starts_with(languages::is_hiragana)
}

fn period(days: Range<NaiveDate>) -> Range<i64> {
    let start = |day: NaiveDate| {
        let midnight = day.and_time(NaiveTime::MIN);
        let local = midnight.and_local_timezone(Local).earliest();
        nanos(local.map_or(midnight.and_utc(), |it| it.to_utc()))
    };
    start(days.start)..start(days.end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::excerpt::Excerpter;

    fn parse(text: &str) -> Question {
        Question::parse(text, false, NaiveDate::default()).unwrap()
    }

    fn terms(text: &str, role: Role) -> String {
        let plain = |it: &Spelling| Some(it.terms().join(" ")).filter(|it| !it.starts_with('§'));
        let shown =
            |term: &Term| format!("({:?})", term.spellings.iter().filter_map(plain).format(" OR "));
        parse(text).terms.iter().filter(|term| term.role == role).map(shown).join(" ")
    }

    #[test]
    fn stop_words_count_only_when_quoted_or_alone() {
        assert_eq!(
            terms("Why didn't the cache's \"to do\" work?", Role::Keyword),
            r#"("cach") ("work")"#
        );
        assert_eq!(terms("a “to do” list", Role::Quotation), r#"("to do")"#);
        assert_eq!(terms("the who", Role::Keyword), r#"("the") ("who")"#);
    }

    #[test]
    fn syntax_is_taken_as_text() {
        assert_eq!(terms("a:b* NEAR(x \"y", Role::Keyword), r#"("a b") ("near x") ("y")"#);
        assert!(parse("* -").terms.is_empty());
        assert!(Question::parse(" ", false, NaiveDate::default()).is_none());
    }

    #[test]
    fn only_a_sentence_takes_compounds_apart() {
        assert_eq!(terms("maxAge", Role::Keyword), r#"("maxag" OR "max age")"#);
        assert_eq!(terms("maxAge src/db.rs:42", Role::Piece), r#"("db rs") ("src db rs")"#);
        assert_eq!(terms("what is maxAge", Role::Piece), r#"("max") ("age")"#);
        assert_eq!(terms("金額はどれ", Role::Piece), r#"("金 額") ("額 は")"#);
    }

    #[test]
    fn an_unfinished_word_finds_what_it_starts_and_nothing_shorter() {
        let finds = |typed: &str, text: &str| {
            let question = Question::parse(typed, true, NaiveDate::default());
            Excerpter::new(question).whole(text).is_some()
        };
        for word in ["running", "retries", "retrying", "configuration", "deployments", "timeout"] {
            for length in 2..=word.len() {
                let question = Question::parse(&word[..length], true, NaiveDate::default());
                let term = Word { text: word, start: 0 }.term();
                let is_met = |spelling: &Spelling| match spelling {
                    Spelling::Phrase(terms) => terms[0] == term,
                    Spelling::Prefix(terms) => term.starts_with(&terms[0]),
                };
                let spellings = question.unwrap().terms.remove(0).spellings;
                assert!(spellings.iter().any(is_met), "{word} at {length}: {spellings:?}");
            }
        }
        assert!(finds("net/po", "net/pool.rs"));
        assert!(!finds("timeout", "in time") && !finds("postgres", "a post"));
    }

    #[test]
    fn a_pasted_page_keeps_its_most_telling_words() {
        let filler = ('a'..='z').cartesian_product('a'..='z').map(|(a, b)| format!("x{a}{b}"));
        let page = format!("{} E0277", filler.format(" "));
        assert_eq!(parse(&page).keywords().count(), MAX_TERMS);
        assert!(terms(&page, Role::Keyword).contains("e0277"));
    }
}
