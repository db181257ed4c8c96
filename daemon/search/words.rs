//! From text to the terms of the index. Records, queries and excerpts all go through here, so they
//! cannot disagree on what a word is.
//!
//! A change to these rules needs a migration that has everything indexed again.

use std::{borrow::Cow, iter};

use compact_str::CompactString;
use foldhash::HashMap;
use itertools::Itertools;
use snowball_stemmers_rs::{Algorithm, Stemmer};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

pub use super::english::is_stop_word;
use super::{english, languages};

/// Room for a SHA-256 in hex. Anything longer is data, and is known by its start.
const LONGEST_TERM: usize = 64;
/// The stemmer leaves a shorter word alone.
const SHORTEST_STEMMED: usize = 3;
/// Bounds the memory of an [`Indexer`].
const CACHED_WORDS: usize = 56_000;
/// Starts a stem of [`foreign_stems`], which must not meet an English term. No word has it.
pub const FOREIGN: char = '§';
const WORDS_SAMPLED: usize = 24;

/// A run of letters and digits, or one character of a script that is written without spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word<'a> {
    pub text: &'a str,
    /// Its offset in the text that was split.
    pub start: usize,
}

/// Text as an FTS5 table with `tokenize = 'ascii'` takes it.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Indexable {
    pub terms: String,
    pub words: u32,
}

pub fn split(text: &str) -> impl Iterator<Item = Word<'_>> {
    let mut end = 0;
    iter::from_fn(move || {
        let start = end + text[end..].find(char::is_alphanumeric)?;
        end = start + word_length(&text[start..]);
        Some(Word { text: &text[start..end], start })
    })
}

/// The length in bytes of the word that a text starts with.
fn word_length(text: &str) -> usize {
    // Nearly every word is ASCII and ends at ASCII, and needs no decoding.
    let plain = text.bytes().position(|byte| !byte.is_ascii_alphanumeric()).unwrap_or(text.len());
    if text.as_bytes().get(plain).is_none_or(u8::is_ascii) {
        return plain;
    }
    let stands_alone = text.starts_with(is_unspaced);
    let goes_on =
        |next: char| is_mark(next) || next.is_alphanumeric() && !stands_alone && !is_unspaced(next);
    text.char_indices().skip(1).find(|&(_, next)| !goes_on(next)).map_or(text.len(), |(at, _)| at)
}

/// Prepares a batch of texts for the index. Most words recur, and stemming is most of the work.
#[derive(Default)]
pub struct Indexer {
    /// The term of each word seen. Both lie in the table itself, which spares two cache misses.
    known: HashMap<CompactString, CompactString>,
}

impl Indexer {
    /// The parts of identifiers follow the text, so a phrase is found however it is capitalised.
    pub fn indexable(&mut self, text: &str) -> Indexable {
        let (mut terms, mut parts) = (String::with_capacity(text.len() + 1), String::new());
        let mut words = 0;
        for word in split(text) {
            words += 1;
            self.append(word, &mut terms);
            if word.has_parts() {
                word.parts().for_each(|part| self.append(part, &mut parts));
            }
        }
        Indexable { terms: terms + &parts, words }
    }

    fn append(&mut self, word: Word<'_>, terms: &mut String) {
        if word.is_its_own_term() {
            terms.push_str(word.text);
        } else if let Some(term) = self.known.get(word.text) {
            terms.push_str(term);
        } else {
            let term = word.term();
            terms.push_str(&term);
            if self.known.len() == CACHED_WORDS {
                self.known.clear();
            }
            self.known.insert(word.text.into(), term.into());
        }
        terms.push(' ');
    }
}

/// The stems of prose in Latin script that is not English, to be indexed after its terms.
pub fn foreign_stems(text: &str) -> String {
    let Some(stemmer) = foreign_stemmer(text) else { return String::new() };
    split(text).filter_map(|word| word.foreign_stem(&stemmer)).map(|stem| stem + " ").collect()
}

/// Detecting a language is slow, so it is tried only where the first words show a sign of one.
pub fn foreign_stemmer(text: &str) -> Option<Stemmer> {
    let is_a_sign = |word: Word<'_>| !word.text.is_ascii() || languages::is_common_word(word.text);
    split(text).take(WORDS_SAMPLED).any(is_a_sign).then(|| languages::stemmer_of(text))?
}

/// The start of a term that all of its words share. Stemming rewrites at most its last two letters.
pub fn stable_prefix(term: &str) -> &str {
    &term[..term.floor_char_boundary(term.len().saturating_sub(2).clamp(1, 3))]
}

/// Takes away case, accents and differences of width.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let unaccented = text.nfkd().filter(|&it| !is_optional_mark(it));
    let plain = |letter| match letter {
        'ς' => 'σ',
        'ø' => 'o',
        'ł' => 'l',
        'đ' => 'd',
        'ı' => 'i',
        other => other,
    };
    unaccented.flat_map(char::to_lowercase).map(plain).nfc().collect::<String>().replace('ß', "ss")
}

/// Accents, and the vowel marks of Hebrew, Arabic and Hindi that people often leave out.
fn is_optional_mark(character: char) -> bool {
    matches!(character, '\u{300}'..='\u{36f}' | '\u{640}' | '\u{93c}')
        || matches!(character, '\u{590}'..='\u{6ff}') && is_combining_mark(character)
}

impl<'a> Word<'a> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    /// The word folded, but not stemmed.
    pub fn folded(self) -> String {
        let mut folded = fold(&self.text[..self.text.floor_char_boundary(LONGEST_TERM)]);
        // A character such as ⑴ unfolds to punctuation, at which the tokenizer would split.
        if !self.text.is_ascii() {
            folded.retain(|it| !it.is_ascii() || it.is_ascii_alphanumeric());
        }
        folded
    }

    /// What all forms of the word have in common.
    pub fn term(self) -> String {
        if let Some(stemmer) = languages::stemmer_by_script(self.text) {
            return self.stem(&stemmer);
        }
        let folded = self.folded();
        if folded.len() < SHORTEST_STEMMED || !folded.bytes().all(|byte| byte.is_ascii_lowercase())
        {
            return folded;
        }
        Stemmer::create(Algorithm::English).stem(english::base_form(&folded)).into_owned()
    }

    /// What [`foreign_stems`] would make of the word in any language.
    pub fn foreign_stems(self) -> impl Iterator<Item = String> {
        languages::latin_stemmers().filter_map(move |it| self.foreign_stem(&it)).unique()
    }

    pub fn foreign_stem(self, stemmer: &Stemmer) -> Option<String> {
        let is_latin = |it: char| it.is_alphabetic() && it < '\u{250}' || is_optional_mark(it);
        let is_word = (SHORTEST_STEMMED..LONGEST_TERM).contains(&self.text.len());
        (is_word && self.text.chars().all(is_latin))
            .then(|| format!("{FOREIGN}{}", self.stem(stemmer)))
    }

    /// Stemmers go by accents, so those are folded afterwards.
    fn stem(self, stemmer: &Stemmer) -> String {
        let letters = self.text.to_lowercase().nfc().take(LONGEST_TERM).collect::<String>();
        let stem = Word { text: &stemmer.stem(&letters), start: 0 }.folded();
        if stem.is_empty() { self.folded() } else { stem }
    }

    /// Spares short words, numbers and hashes the work of [`Self::term`], which would not change them.
    fn is_its_own_term(self) -> bool {
        let bytes = self.text.as_bytes();
        (bytes.len() < SHORTEST_STEMMED || bytes.iter().any(u8::is_ascii_digit))
            && bytes.len() <= LONGEST_TERM
            && bytes.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'))
    }

    /// Whether the word's term could have any of these as its [`stable_prefix`]. It is much quicker
    /// to tell than the term itself.
    pub fn may_open_with(self, prefixes: &[String]) -> bool {
        // Some stemmers of other scripts take off prefixes.
        if languages::stemmer_by_script(self.text).is_some() {
            return true;
        }
        let is_plain = self.text.bytes().all(|byte| byte.is_ascii_lowercase());
        let folded = if is_plain { Cow::from(self.text) } else { self.folded().into() };
        // Openings are so short that a loop beats a call to `memcmp`.
        let opens = |form: &str, prefix: &str| {
            form.len() >= prefix.len() && form.bytes().zip(prefix.bytes()).all(|(a, b)| a == b)
        };
        let base = english::base_form(&folded);
        prefixes.iter().any(|prefix| opens(&folded, prefix) || opens(base, prefix))
    }

    pub fn is_unspaced(self) -> bool {
        self.text.starts_with(is_unspaced)
    }

    pub fn has_parts(self) -> bool {
        self.humps().next().is_some()
    }

    /// `parse`, `HTTP` and `Header` for `parseHTTPHeader`. An ordinary word is its only part.
    pub fn parts(self) -> impl Iterator<Item = Word<'a>> {
        self.humps().chain([self.text.len()]).scan(0, move |from, to| {
            let from = std::mem::replace(from, to);
            Some(Word { text: &self.text[from..to], start: self.start + from })
        })
    }

    /// The offsets at which a capital starts a new part.
    fn humps(self) -> impl Iterator<Item = usize> {
        let bytes = if self.text.len() > LONGEST_TERM { &[] } else { self.text.as_bytes() };
        (1..bytes.len()).filter(move |&at| {
            // The `s` of `URLs` starts nothing.
            let starts_a_word = || match &bytes[at + 1..] {
                [] | [b's'] => false,
                [next, ..] => next.is_ascii_lowercase(),
            };
            bytes[at].is_ascii_uppercase()
                && (!bytes[at - 1].is_ascii_uppercase() || starts_a_word())
        })
    }
}

/// Whether a character belongs to the one before it, as half-width voicing marks do, and the later
/// letters of a decomposed Korean syllable.
fn is_mark(character: char) -> bool {
    !character.is_ascii()
        && (is_combining_mark(character)
            || matches!(character, '\u{ff9e}' | '\u{ff9f}' | '\u{1160}'..='\u{11ff}'))
}

/// With each of these characters a word of its own, a phrase finds their words at any length.
fn is_unspaced(character: char) -> bool {
    !character.is_ascii()
        && matches!(character,
            '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{ff66}'..='\u{ff9f}' // kana
            | '\u{0e00}'..='\u{0eff}' | '\u{1780}'..='\u{17ff}' // Thai, Lao and Khmer
            | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}' // han
            | '\u{1100}'..='\u{115f}' | '\u{ac00}'..='\u{d7af}' // hangul, which joins particles
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        Indexer::default().indexable(text).terms.trim_end().to_owned()
    }

    #[test]
    fn forms_of_a_word_share_a_term() {
        for [one, other] in [
            ["Retries", "retrying"],
            ["chose", "choosing"],
            ["Café", "cafe\u{301}"],
            ["Łódź", "lodz"],
            ["ＳＱＬ", "sql"],
            ["ガ", "ｶﾞ"],
            ["캐시", "\u{110f}\u{1162}\u{1109}\u{1175}"],
            ["Straße", "STRASSE"],
            ["Очередь", "очереди"],
            ["αρχείο", "αρχεία"],
            ["फ़ाइलों", "फाइल"],
            ["المَلَف", "ملف"],
            ["שָׁלוֹם", "שלום"],
        ] {
            assert_eq!(terms(one), terms(other));
        }
        assert_ne!(terms("ガ"), terms("カ"));
    }

    #[test]
    fn the_parts_of_identifiers_follow_the_text() {
        assert_eq!(terms("getHTTPPort, URLs or a_b"), "gethttpport url or a b get http port");
        assert_eq!(terms("getPort getPort"), "getport getport get port get port");
    }

    #[test]
    fn latin_is_freed_from_the_cjk_around_it() {
        assert_eq!(terms("額はsqlで"), "額 は sql で");
    }

    #[test]
    fn a_word_is_indexed_by_the_term_that_a_query_asks_for() {
        let hash = "1f".repeat(LONGEST_TERM);
        for text in ["is", "Is", "ran", "e0277", "E0277", "é1", "naïve", &hash] {
            assert_eq!(terms(text), Word { text, start: 0 }.term());
        }
    }
}
