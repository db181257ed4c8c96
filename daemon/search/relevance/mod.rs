//! Whether a claim bears on a prompt. Pure.
//!
//! A search ranks, and its reader skips what is beside the point. Nobody skips an injection, so a
//! score here has a meaning of its own: below [`ENOUGH`], even the best claim is left out. The
//! weights were tuned on `shop` and `podcasts` in `tests/samples/prompts`.

mod terms;

use itertools::Itertools;

pub use self::terms::Reader;
use self::terms::{Term, Worth};
use super::vectors::Similarity;

/// What one rare word gives, if no other claim has it and the prompt is short.
const ENOUGH: f32 = 0.9;
/// A claim that scores less than this share of the best one is probably about something else.
const NEAR_THE_BEST: f32 = 0.9;
/// The best of those others shows what chance gives, and this share of its score raises the bar.
const CHANCE: f32 = 0.2;

/// A statement opens with what it is about.
const OPENING_TERMS: usize = 3;
const IN_OPENING: f32 = 1.15;
const IN_RATIONALE: f32 = 0.6;
/// For two terms that are neighbours on both sides.
const PHRASE: f32 = 0.3;
/// A word that no claim has says less about which of them is meant.
const IN_NO_CLAIM: f32 = 0.5;

/// A claim that is closer in meaning than this gains, and one that is not loses.
const NEUTRAL_CLOSENESS: f32 = 0.35;
const PER_CLOSENESS: f32 = 2.4;

/// The request stands at one end of a long prompt. What is pasted between would match by chance.
const TERMS_AT_EACH_END: usize = 25;
/// A few claims cannot tell which words are rare, so they are judged as part of this many.
const FEWEST_CLAIMS: usize = 100;

/// What a claim is compared by.
#[derive(Clone)]
pub struct Gist {
    /// Those of the statement in their order, then those of the rationale.
    terms: Box<[Term]>,
    in_statement: usize,
}

impl Gist {
    pub fn new(reader: &mut Reader, statement: &str, rationale: &str) -> Self {
        let (statement, rationale) = (reader.terms(statement), reader.terms(rationale));
        let terms = statement.iter().chain(&rationale).map(|&(term, _)| term).collect();
        Self { terms, in_statement: statement.len() }
    }
}

pub struct Prompt<'a> {
    /// Each term once, and no more than fit the bits of a `u64`.
    clues: Vec<Clue<'a>>,
    /// For the last byte of each term, which clues end in it. It spares a search of the clues.
    by_last_byte: [u64; 256],
    total_weight: f32,
}

struct Clue<'a> {
    term: Term,
    word: &'a str,
    weight: f32,
    /// One bit for each clue that stands next to this one.
    neighbours: u64,
}

impl<'a> Prompt<'a> {
    /// `among` are the claims that it will be compared with.
    pub fn new(text: &'a str, among: &[&Concordance]) -> Self {
        let mut terms = Reader::default().terms(text);
        if terms.len() > 2 * TERMS_AT_EACH_END {
            terms.drain(TERMS_AT_EACH_END..terms.len() - TERMS_AT_EACH_END);
        }
        let clue = |&(term, word)| Clue { term, word, weight: weight(term, among), neighbours: 0 };
        let clues = terms.iter().unique_by(|(term, _)| term).map(clue).collect_vec();
        let mut by_last_byte = [0; 256];
        for (index, clue) in clues.iter().enumerate() {
            by_last_byte[last_byte(clue.term)] |= 1 << index;
        }
        let total_weight = clues.iter().map(|clue| clue.weight).sum();
        let mut prompt = Self { clues, by_last_byte, total_weight };
        let order = terms.iter().filter_map(|&(term, _)| prompt.find(term)).collect_vec();
        for (one, other) in order.into_iter().tuple_windows().filter(|(one, other)| one != other) {
            prompt.clues[one].neighbours |= 1 << other;
            prompt.clues[other].neighbours |= 1 << one;
        }
        prompt
    }

    /// Whether it is all filler, as "yes, go on" is.
    pub fn is_empty(&self) -> bool {
        self.clues.is_empty()
    }

    /// The evidence that the shared terms give, less as the prompt has more that is unexplained.
    pub fn score(&self, gist: &Gist) -> f32 {
        // Each of these has a bit for each clue.
        let (mut seen, mut previous, mut in_phrases) = (0_u64, 0_u64, 0_u64);
        let (mut evidence, mut explained, mut counts_alone) = (0.0, 0.0, false);
        for (position, &term) in gist.terms.iter().enumerate() {
            let Some(index) = self.find(term) else {
                previous = 0;
                continue;
            };
            let (Clue { weight, neighbours, .. }, bit) = (&self.clues[index], 1 << index);
            let is_in_statement = position < gist.in_statement;
            if is_in_statement && neighbours & previous != 0 && (bit | previous) & !in_phrases != 0
            {
                evidence += PHRASE;
                in_phrases |= bit | previous;
            }
            if seen & bit == 0 {
                let weight = if is_in_statement { *weight } else { weight * IN_RATIONALE };
                let is_in_opening = is_in_statement && position < OPENING_TERMS;
                evidence += if is_in_opening { weight * IN_OPENING } else { weight };
                explained += weight;
                counts_alone |= term.worth() >= Worth::Ordinary;
            }
            (seen, previous) = (seen | bit, bit);
        }
        if seen.count_ones() < 2 && !counts_alone {
            return 0.0;
        }
        evidence * (explained / self.total_weight).cbrt()
    }

    /// The prompt's words that a claim has too.
    pub fn shared_words(&self, gist: &Gist) -> Vec<&'a str> {
        let shared = self.clues.iter().filter(|clue| gist.terms.contains(&clue.term));
        shared.map(|clue| clue.word).collect()
    }

    fn find(&self, term: Term) -> Option<usize> {
        let mut candidates = self.by_last_byte[last_byte(term)];
        while candidates != 0 {
            let index = candidates.trailing_zeros() as usize;
            if self.clues[index].term == term {
                return Some(index);
            }
            candidates &= candidates - 1;
        }
        None
    }
}

/// What an embedding model adds to a score, or takes from it.
pub fn by_meaning(similarity: &Similarity) -> f32 {
    PER_CLOSENESS * (similarity.closeness - NEUTRAL_CLOSENESS)
}

/// The few that are good enough, the best first.
pub fn best<T>(scored: impl Iterator<Item = (f32, T)>, most: usize) -> Vec<T> {
    let scored = scored.filter(|(score, _)| *score > 0.0).collect_vec();
    let scores = || scored.iter().map(|&(score, _)| score);
    let near = scores().fold(0.0, f32::max) * NEAR_THE_BEST;
    let by_chance = scores().filter(|&score| score < near).fold(0.0, f32::max);
    let bar = near.max(ENOUGH + CHANCE * by_chance);
    let passing = scored.into_iter().filter(|(score, _)| *score >= bar);
    let ranked = passing.sorted_by(|one, other| other.0.total_cmp(&one.0));
    ranked.take(most).map(|(_, it)| it).collect()
}

/// The most goes to a rare word that one claim has.
fn weight(term: Term, among: &[&Concordance]) -> f32 {
    let claims = among.iter().map(|it| it.claims).sum::<usize>().max(FEWEST_CLAIMS);
    let having: usize = among.iter().map(|it| it.having(term).len()).sum();
    let rarity = |having: usize| ((claims + 1) as f32 / (having as f32 + 0.5)).ln();
    let worth = match term.worth() {
        Worth::Everyday => 0.45,
        Worth::Technical => 0.8,
        Worth::Ordinary => 0.9,
        Worth::Rare => 1.2,
    };
    worth * if having == 0 { IN_NO_CLAIM } else { rarity(having) / rarity(1) }
}

fn last_byte(Term(bits): Term) -> usize {
    (bits >> 2) as usize % 256
}

/// A claim is known here by its position among the gists that this was made from.
#[derive(Clone)]
pub struct Concordance {
    claims: usize,
    /// Sorted, and each once.
    occurrences: Box<[(Term, u32)]>,
}

impl Concordance {
    pub fn new<'a>(gists: impl ExactSizeIterator<Item = &'a Gist>) -> Self {
        let claims = gists.len();
        let in_claim = |(gist, position): (&'a Gist, u32)| {
            gist.terms.iter().map(move |&term| (term, position))
        };
        let mut occurrences = gists.zip(0..).flat_map(in_claim).collect_vec();
        occurrences.sort_unstable();
        occurrences.dedup();
        Self { claims, occurrences: occurrences.into() }
    }

    /// The claims that share a term with a prompt, in order. All others score nothing.
    pub fn sharing(&self, prompt: &Prompt<'_>) -> impl Iterator<Item = usize> {
        prompt.clues.iter().map(|clue| self.having(clue.term)).kmerge().dedup()
    }

    fn having(&self, term: Term) -> impl ExactSizeIterator<Item = usize> {
        let from = &self.occurrences[self.occurrences.partition_point(|&(it, _)| it < term)..];
        let own = &from[..from.partition_point(|&(it, _)| it == term)];
        own.iter().map(|&(_, position)| position as usize)
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn a_claim_is_found_once_however_many_terms_it_shares() {
        let gists = [("Round each invoice.", "Invoices vary."), ("Use tabs.", ""), ("No.", "VAT")]
            .map(|(statement, rationale)| Gist::new(&mut Reader::default(), statement, rationale));
        let concordance = Concordance::new(gists.iter());
        let prompt = Prompt::new("Is VAT rounded on an invoice?", &[&concordance]);
        assert_eq!(concordance.sharing(&prompt).collect_vec(), [0, 2]);
    }
}
