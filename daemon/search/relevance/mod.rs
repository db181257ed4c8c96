//! Whether a claim bears on a prompt. Pure.
//!
//! A search ranks, and its reader skips what is beside the point. Nobody skips an injection, so a
//! score here has a meaning of its own: below [`ENOUGH`], even the best claim is left out.
//!
//! The evidence is a phrase from the claim's When list, and words shared with its statement. Both
//! count for less the more of the prompt is about something else, and much less if the person
//! often types them: "commit" as a whole prompt is a request, and the project's name in passing is
//! not. `docs/recall.md` says what the weights were tuned on.

mod terms;

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

pub use self::terms::Tokenizer;
use self::terms::{Term, Worth};
use super::vectors::Similarity;

/// The lowest score at which a claim is injected. One rare word gives about this much, if no other
/// claim has it and the prompt is short.
const ENOUGH: f32 = 0.9;
/// A claim that scores less than this share of the best one is probably about something else.
const NEAR_THE_BEST: f32 = 0.95;
/// The best score below [`NEAR_THE_BEST`] shows what a chance match gives. This share of it is
/// added to [`ENOUGH`].
const CHANCE: f32 = 0.3;

/// A statement opens with what it is about.
const OPENING_TERMS: usize = 3;
const IN_OPENING: f32 = 1.15;
const IN_RATIONALE: f32 = 0.6;
/// The bonus for two terms that are adjacent in both the prompt and the claim.
const NEIGHBOURS: f32 = 0.3;
/// A word that no claim has says less about which of them is meant.
const IN_NO_CLAIM: f32 = 0.5;

/// What a phrase of a When list gives, and what it gains from the worth of its words.
const PHRASE: f32 = 1.0;
const PER_PHRASE_WORTH: f32 = 0.5;
/// What is left of the statement's score if the claim has phrases and the prompt has none of them.
const WITHOUT_PHRASE: f32 = 0.6;

/// A word in one of this many prompts counts half.
const HALVING_RARITY: f32 = 20.0;
/// How much of the prompt the evidence must explain: see [`Focus`].
const STATEMENT_FOCUS: Focus = Focus { least: 1.0 / 3.0, per_share: 300.0, most_added: 1.0 };
const PHRASE_FOCUS: Focus = Focus { least: 0.1, per_share: 20.0, most_added: 0.5 };

/// A claim that is closer in meaning than this gains. Any two texts about one project come near it.
const NEUTRAL_CLOSENESS: f32 = 0.55;
const PER_CLOSENESS: f32 = 5.0;

/// The request stands at one end of a long prompt, most often the first. What is pasted between
/// would match by chance. Phrases count only in the head.
const HEAD_TERMS: usize = 35;
const TAIL_TERMS: usize = 25;
/// A few claims cannot tell which words are rare, so they are judged as part of this many.
const FEWEST_CLAIMS: usize = 100;
/// Likewise, a short history is taken to have this many more prompts.
const UNSEEN_PROMPTS: usize = 20;

/// Evidence is scaled by a power of the share of the prompt that it explains. The power grows
/// with the share of earlier prompts that held the same terms.
struct Focus {
    least: f32,
    per_share: f32,
    most_added: f32,
}

/// What a claim is compared by.
#[derive(Clone)]
pub struct ClaimTerms {
    /// Those of the statement in their order, then those of the rationale.
    terms: Box<[Term]>,
    in_statement: usize,
    phrases: Box<[Box<[Term]>]>,
}

impl ClaimTerms {
    pub fn new<'a>(
        tokenizer: &mut Tokenizer,
        statement: &str,
        rationale: &str,
        phrases: impl Iterator<Item = &'a str>,
    ) -> Self {
        let mut terms = |text: &str| {
            tokenizer.terms(text).into_iter().map(|(term, _)| term).collect::<Box<_>>()
        };
        let (statement, rationale) = (terms(statement), terms(rationale));
        let phrases = phrases.map(terms).filter(|phrase| !phrase.is_empty()).collect();
        Self {
            in_statement: statement.len(),
            terms: [statement, rationale].concat().into(),
            phrases,
        }
    }
}

/// Which claims have each term, so that a prompt is compared with those alone.
#[derive(Clone)]
pub struct ClaimIndex {
    by_text: InvertedIndex,
    by_phrase: InvertedIndex,
}

impl ClaimIndex {
    pub fn new<'a>(claims: impl ExactSizeIterator<Item = &'a ClaimTerms> + Clone) -> Self {
        Self {
            by_text: InvertedIndex::new(claims.clone().map(|it| it.terms.iter().copied())),
            by_phrase: InvertedIndex::new(
                claims.map(|it| it.phrases.iter().map(|phrase| phrase[0])),
            ),
        }
    }

    /// The positions of the claims that share a term with a prompt, in order.
    pub fn sharing(&self, prompt: &Prompt<'_>) -> impl Iterator<Item = usize> {
        let indexes = [&self.by_text, &self.by_phrase].into_iter();
        indexes
            .cartesian_product(&prompt.terms)
            .map(|(index, it)| index.having(it.term))
            .kmerge()
            .dedup()
    }
}

/// What a person has typed before.
pub struct History(InvertedIndex);

impl History {
    pub fn new(prompts: &[String]) -> Self {
        let mut tokenizer = Tokenizer::default();
        Self(InvertedIndex::new(
            prompts.iter().map(|it| tokenizer.terms(it).into_iter().map(|(term, _)| term)),
        ))
    }
}

/// The positions of some texts, by the terms that they have.
#[derive(Clone)]
struct InvertedIndex {
    texts: usize,
    /// Sorted, and each once.
    postings: Box<[(Term, u32)]>,
}

impl InvertedIndex {
    fn new(texts: impl ExactSizeIterator<Item = impl Iterator<Item = Term>>) -> Self {
        let count = texts.len();
        let postings =
            texts.zip(0..).flat_map(|(terms, position)| terms.map(move |term| (term, position)));
        Self { texts: count, postings: postings.sorted_unstable().dedup().collect() }
    }

    fn having(&self, term: Term) -> impl ExactSizeIterator<Item = usize> {
        let from = &self.postings[self.postings.partition_point(|&(it, _)| it < term)..];
        let own = &from[..from.partition_point(|&(it, _)| it == term)];
        own.iter().map(|&(_, position)| position as usize)
    }
}

pub struct Prompt<'a> {
    /// Each term once. There are no more than the bits of a `u64`, which stand for sets of them.
    terms: Vec<PromptTerm<'a>>,
    positions: HashMap<Term, usize>,
    head: Vec<Term>,
    earlier_prompts: usize,
    total_weight: f32,
    head_worth: f32,
}

struct PromptTerm<'a> {
    term: Term,
    word: &'a str,
    /// By its worth, and its rarity among the claims.
    weight: f32,
    /// From 1 for a word that the person has not typed before, toward 0.
    novelty: f32,
    /// The earlier prompts that have it.
    earlier: FixedBitSet,
    /// The terms that stand next to it.
    neighbours: u64,
}

impl<'a> Prompt<'a> {
    /// `among` are the claims that it will be compared with.
    pub fn new(text: &'a str, among: &[&ClaimIndex], History(history): &History) -> Self {
        let mut order = Tokenizer::default().terms(text);
        if order.len() > HEAD_TERMS + TAIL_TERMS {
            order.drain(HEAD_TERMS..order.len() - TAIL_TERMS);
        }
        let prompt_term = |&(term, word)| {
            let mut earlier = FixedBitSet::with_capacity(history.texts);
            earlier.extend(history.having(term));
            let novelty = 1.0 / (1.0 + HALVING_RARITY * share(&earlier, history.texts));
            PromptTerm { term, word, weight: weight(term, among), novelty, earlier, neighbours: 0 }
        };
        let mut terms = order.iter().unique_by(|(term, _)| term).map(prompt_term).collect_vec();
        let positions: HashMap<_, _> = terms.iter().map(|it| it.term).zip(0..).collect();
        let pairs = order.iter().map(|(term, _)| positions[term]).tuple_windows::<(usize, usize)>();
        for (one, other) in pairs.filter(|(one, other)| one != other) {
            terms[one].neighbours |= 1 << other;
            terms[other].neighbours |= 1 << one;
        }
        let head = order.iter().take(HEAD_TERMS).map(|&(term, _)| term).collect_vec();
        let total_weight = terms.iter().map(|it| it.weight).sum();
        Self {
            terms,
            positions,
            earlier_prompts: history.texts,
            total_weight,
            head_worth: total_worth(&head),
            head,
        }
    }

    /// Whether it is all filler, as "yes, go on" is.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn score(&self, claim: &ClaimTerms, similarity: Option<&Similarity>) -> f32 {
        let by_meaning = similarity
            .map_or(0.0, |it| PER_CLOSENESS * (it.closeness - NEUTRAL_CLOSENESS).max(0.0));
        let by_statement = self.by_statement(claim) + by_meaning;
        match self.phrases_of(claim).map(|phrase| self.by_phrase(phrase)).reduce(f32::max) {
            Some(by_phrase) => by_phrase + by_statement,
            None if claim.phrases.is_empty() => by_statement,
            None => by_statement * WITHOUT_PHRASE,
        }
    }

    /// Why a claim scores, for a person to read.
    pub fn reason(&self, claim: &ClaimTerms) -> String {
        let word = |term| self.terms[self.positions[term]].word;
        if let Some(phrase) = self.phrases_of(claim).next() {
            return format!(
                "its When list has words of the prompt: {}",
                phrase.iter().map(word).join(" ")
            );
        }
        match self
            .terms
            .iter()
            .filter(|it| claim.terms.contains(&it.term))
            .map(|it| it.word)
            .join(", ")
        {
            words if words.is_empty() => "it is close to the prompt in meaning".to_owned(),
            words => format!("it shares words with the prompt: {words}"),
        }
    }

    fn phrases_of<'c>(&self, claim: &'c ClaimTerms) -> impl Iterator<Item = &'c [Term]> {
        let phrases = claim.phrases.iter().map(|phrase| &**phrase);
        phrases.filter(|&phrase| self.head.windows(phrase.len()).any(|it| it == phrase))
    }

    fn by_phrase(&self, phrase: &[Term]) -> f32 {
        let (worth, terms) =
            (total_worth(phrase), phrase.iter().fold(0, |set, it| set | 1 << self.positions[it]));
        (PHRASE + PER_PHRASE_WORTH * worth)
            * self.scale(&PHRASE_FOCUS, terms, worth / self.head_worth)
    }

    fn by_statement(&self, claim: &ClaimTerms) -> f32 {
        let (mut seen, mut previous, mut paired) = (0_u64, 0_u64, 0_u64);
        let (mut evidence, mut explained, mut counts_alone) = (0.0, 0.0, false);
        for (position, term) in claim.terms.iter().enumerate() {
            let Some(&index) = self.positions.get(term) else {
                previous = 0;
                continue;
            };
            let (PromptTerm { weight, novelty, neighbours, .. }, bit) =
                (&self.terms[index], 1 << index);
            let is_in_statement = position < claim.in_statement;
            if is_in_statement && neighbours & previous != 0 && (bit | previous) & !paired != 0 {
                evidence += NEIGHBOURS * novelty;
                paired |= bit | previous;
            }
            if seen & bit == 0 {
                let weight = if is_in_statement { *weight } else { weight * IN_RATIONALE };
                let is_in_opening = is_in_statement && position < OPENING_TERMS;
                evidence += novelty * if is_in_opening { weight * IN_OPENING } else { weight };
                explained += weight;
                counts_alone |= term.worth() >= Worth::Ordinary;
            }
            (seen, previous) = (seen | bit, bit);
        }
        if seen.count_ones() < 2 && !counts_alone {
            return 0.0;
        }
        evidence * self.scale(&STATEMENT_FOCUS, seen, explained / self.total_weight)
    }

    /// What is left of the evidence of a set of terms that explain this share of the prompt.
    fn scale(&self, focus: &Focus, set: u64, explained: f32) -> f32 {
        let terms = self.terms.iter().enumerate().filter(|(index, _)| set & 1 << index != 0);
        let mut earlier = FixedBitSet::with_capacity(self.earlier_prompts);
        earlier.insert_range(..);
        terms.for_each(|(_, it)| earlier.intersect_with(&it.earlier));
        let added = focus.per_share * share(&earlier, self.earlier_prompts);
        explained.powf(focus.least + added.min(focus.most_added))
    }
}

/// Whether meaning speaks for a claim.
pub fn is_close(similarity: &Similarity) -> bool {
    similarity.closeness > NEUTRAL_CLOSENESS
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

/// The share of earlier prompts in a set. One is left out, since it may be the prompt itself.
fn share(prompts: &FixedBitSet, total: usize) -> f32 {
    prompts.count_ones(..).saturating_sub(1) as f32 / (total + UNSEEN_PROMPTS) as f32
}

/// The most goes to a rare word that one claim has.
fn weight(term: Term, among: &[&ClaimIndex]) -> f32 {
    let claims = among.iter().map(|it| it.by_text.texts).sum::<usize>().max(FEWEST_CLAIMS);
    let having: usize = among.iter().map(|it| it.by_text.having(term).len()).sum();
    let rarity = |having: usize| ((claims + 1) as f32 / (having as f32 + 0.5)).ln();
    worth(term) * if having == 0 { IN_NO_CLAIM } else { rarity(having) / rarity(1) }
}

fn total_worth(terms: &[Term]) -> f32 {
    terms.iter().unique().map(|&term| worth(term)).sum()
}

fn worth(term: Term) -> f32 {
    match term.worth() {
        Worth::Everyday => 0.45,
        Worth::Technical => 0.8,
        Worth::Ordinary => 0.9,
        Worth::Rare => 1.2,
    }
}

/// For each text, how much it shares with the one of `others` that is most like it, from 0 to 1.
pub fn likeness<'a>(texts: impl Iterator<Item = &'a str>, others: &[&str]) -> Vec<f32> {
    let mut tokenizer = Tokenizer::default();
    let mut terms = |text: &str| -> HashSet<Term> {
        tokenizer.terms(text).into_iter().map(|(term, _)| term).collect()
    };
    let others = others.iter().map(|other| terms(other)).collect_vec();
    let cosine = |a: &HashSet<Term>, b: &HashSet<Term>| {
        a.intersection(b).count() as f32 / ((a.len() * b.len()).max(1) as f32).sqrt()
    };
    let best = |own| others.iter().map(|other| cosine(&own, other)).fold(0.0, f32::max);
    texts.map(terms).map(best).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_given(statement: &str, when: &[&str], prompt: &str, history: &[&str]) -> bool {
        let claims =
            [ClaimTerms::new(&mut Tokenizer::default(), statement, "", when.iter().copied())];
        let index = ClaimIndex::new(claims.iter());
        let history = history.iter().cycle().take(50).map(|&it| it.to_owned()).collect_vec();
        let prompt = Prompt::new(prompt, &[&index], &History::new(&history));
        !best(index.sharing(&prompt).map(|at| (prompt.score(&claims[at], None), at)), 3).is_empty()
    }

    #[test]
    fn a_phrase_brings_a_claim_that_shares_no_word_with_the_prompt() {
        let is_given = |prompt| is_given("Tag first.", &["cut a release"], prompt, &[]);
        assert!(is_given("Time for cutting the release candidate"));
        assert!(!is_given("Release the lock, and cut the log"));
    }

    #[test]
    fn what_a_person_always_types_counts_only_as_the_whole_request() {
        let (claim, in_passing) =
            ("Zebrafish runs on Tuesdays.", "rename the zebrafish invoice table and its indexes");
        for when in [&["zebrafish"][..], &[]] {
            assert!(is_given(claim, when, "is zebrafish slow?", &["hello"]));
            assert!(!is_given(claim, when, in_passing, &["look at zebrafish", "hello"]));
        }
        assert!(is_given(claim, &["zebrafish"], "zebrafish", &["look at zebrafish"]));
    }
}
