//! From text to the terms that carry its meaning, each with what it is worth as evidence. Pure.

use std::{collections::HashMap, sync::LazyLock};

use itertools::Itertools;
use regex::Regex;

use crate::search::words::{self, Word};

/// A checksum of a stem, with its [`Worth`] in the lowest two bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Worth {
    Everyday = 0,
    Technical = 1,
    Ordinary = 2,
    Rare = 3,
}

impl Term {
    fn new(stem: &str, worth: Worth) -> Self {
        Self(crc32fast::hash(stem.as_bytes()) << 2 | worth as u32)
    }

    pub fn worth(self) -> Worth {
        match self.0 & 3 {
            0 => Worth::Everyday,
            1 => Worth::Technical,
            2 => Worth::Ordinary,
            _ => Worth::Rare,
        }
    }
}

/// `vocabulary.txt`, by stem.
#[derive(Default)]
struct Vocabulary {
    /// None for a filler.
    worths: HashMap<String, Option<Worth>>,
    alike: HashMap<String, String>,
    compounds: HashMap<(Term, Term), Term>,
}

/// A word as it is read on its own.
#[derive(Clone, Copy)]
struct ParsedWord {
    term: Term,
    is_filler: bool,
}

static VOCABULARY: LazyLock<Vocabulary> =
    LazyLock::new(|| Vocabulary::parse(include_str!("vocabulary.txt")));

impl Vocabulary {
    fn parse(text: &str) -> Self {
        let (mut vocabulary, mut section) = (Self::default(), "");
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            if line.starts_with('[') {
                section = line;
                continue;
            }
            let stems = words::split(line).map(Word::term).collect_vec();
            let worth = match (section, stems.as_slice()) {
                ("[everyday]", _) => Some(Worth::Everyday),
                ("[technical]", _) => Some(Worth::Technical),
                ("[ordinary]", _) => Some(Worth::Ordinary),
                ("[alike]", [first, others @ ..]) => {
                    vocabulary.alike.extend(others.iter().map(|it| (it.clone(), first.clone())));
                    continue;
                }
                ("[compounds]", [first, second, whole]) => {
                    let [first, second, whole] =
                        [first, second, whole].map(|stem| vocabulary.read(stem).term);
                    vocabulary.compounds.insert((first, second), whole);
                    continue;
                }
                _ => None,
            };
            for stem in stems {
                vocabulary.worths.entry(stem).or_insert(worth);
            }
        }
        vocabulary
    }

    fn read(&self, stem: &str) -> ParsedWord {
        let stem = self.alike.get(stem).map_or(stem, String::as_str);
        let number = stem.trim_end_matches('s');
        let is_number = !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit());
        // "429s" is 429. A small number is in many a sentence.
        let (stem, worth) = match stem.chars().count() {
            0 | 1 => (stem, None),
            _ if is_number && number.len() < 3 => (number, Some(Worth::Everyday)),
            _ if is_number => (number, Some(Worth::Ordinary)),
            _ => (stem, self.worths.get(stem).copied().unwrap_or(Some(Worth::Rare))),
        };
        let term = Term::new(stem, worth.unwrap_or(Worth::Everyday));
        ParsedWord { term, is_filler: worth.is_none() }
    }
}

/// Reads texts. It remembers each word, because stemming is most of the work.
#[derive(Default)]
pub struct Tokenizer(HashMap<String, ParsedWord>);

impl Tokenizer {
    /// The terms of a text in their order, each with the words that it was read from.
    pub fn terms<'a>(&mut self, text: &'a str) -> Vec<(Term, &'a str)> {
        static ADDRESS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"[a-z]+://[^\s`'")>]+"#).expect("the pattern is valid"));
        // An address is one term: its parts are in every other address.
        let (mut terms, mut start) = (Vec::new(), 0);
        for address in ADDRESS.find_iter(text) {
            self.add_words(&text[start..address.start()], &mut terms);
            let bare = address.as_str().trim_end_matches(['/', '.', ',']).trim_end_matches(".git");
            terms.push((Term::new(bare, Worth::Rare), bare));
            start = address.end();
        }
        self.add_words(&text[start..], &mut terms);
        terms
    }

    fn add_words<'a>(&mut self, text: &'a str, terms: &mut Vec<(Term, &'a str)>) {
        let mut words = words::split(text).flat_map(parts).peekable();
        while let Some(word) = words.next() {
            let with = |next: &Word<'_>| &text[word.start..next.end()];
            if word.is_unspaced() {
                // With no spaces to go by, each two characters count as a word.
                let next = words.peek().filter(|it| it.is_unspaced() && it.start == word.end());
                terms.extend(next.map(with).and_then(bigram));
                continue;
            }
            let ParsedWord { term, is_filler } = self.read(word);
            let compound = words.peek().and_then(|next| {
                Some((*VOCABULARY.compounds.get(&(term, self.read(*next).term))?, with(next)))
            });
            if let Some(compound) = compound {
                terms.push(compound);
                words.next();
            } else if !is_filler {
                terms.push((term, word.text));
            }
        }
    }

    fn read(&mut self, word: Word<'_>) -> ParsedWord {
        if let Some(&known) = self.0.get(word.text) {
            return known;
        }
        *self.0.entry(word.text.to_owned()).or_insert(VOCABULARY.read(&word.term()))
    }
}

/// `OrderState` is two words, but `GraphQL` and `iOS` are one each.
fn parts(word: Word<'_>) -> impl Iterator<Item = Word<'_>> {
    let is_plain = |part: Word<'_>| part.text.len() > 2 && part.text.contains(char::is_lowercase);
    let is_phrase = word.has_parts() && word.parts().all(is_plain);
    let parts = is_phrase.then(|| word.parts()).into_iter().flatten();
    parts.chain((!is_phrase).then_some(word))
}

/// Hiragana spell Japanese grammar. Katakana spell long words, of which two letters say little.
fn bigram(pair: &str) -> Option<(Term, &str)> {
    let has = |script: std::ops::RangeInclusive<char>| pair.contains(|it| script.contains(&it));
    let worth = if has('\u{30a0}'..='\u{30ff}') { Worth::Everyday } else { Worth::Technical };
    (!has('\u{3040}'..='\u{309f}')).then(|| (Term::new(&words::fold(pair), worth), pair))
}

#[cfg(test)]
mod tests {

    use super::*;

    fn terms(text: &str) -> Vec<Term> {
        Tokenizer::default().terms(text).into_iter().map(|(term, _)| term).collect()
    }

    #[test]
    fn spellings_of_one_thing_give_one_term() {
        for (one, other) in [
            ("Please fix the time zones", "timezone"),
            ("DB deployment", "databases deploying"),
            ("OrderState", "order_states"),
            ("GraphQL 429s", "graphql 429"),
            ("住所を", "の住所"),
        ] {
            assert!(!terms(one).is_empty());
            assert_eq!(terms(one), terms(other), "{one}");
        }
    }
}
