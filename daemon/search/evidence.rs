//! Where a question's terms occur, and the scores that follow from it. Pure.
//!
//! A score joins BM25 over the whole record with that of its best passage, since in a long turn
//! most words of any question occur somewhere.

use itertools::{EitherOrBoth, Itertools};

use super::{
    keys::{Key, KeySet},
    positions::{self, Position},
    question::Role,
};

/// BM25's `k1`: at this many occurrences a term has half of its worth.
const SATURATION: f32 = 0.9;
/// BM25's `b`: how far a record's length counts against it.
const LENGTH_PENALTY: f32 = 0.4;

/// The best passage's weight in a score grows with the mean length of records. It tends to
/// `PASSAGE_SHARE`, and is half of that at `PASSAGE_MATTERS_FROM` words.
const PASSAGE_SHARE: f32 = 0.55;
const PASSAGE_MATTERS_FROM: f32 = 100.0;

/// The name of each column of an index, and what an occurrence in it counts for.
pub type Columns = &'static [(&'static str, f32)];

pub struct Evidence {
    records: usize,
    columns: Columns,
    terms: Vec<Weighed>,
    /// The records that have every keyword.
    complete: KeySet,
    /// The records that have any term.
    partial: KeySet,
    is_sentence: bool,
}

struct Weighed {
    role: Role,
    worth: f32,
    postings: Postings,
}

/// Where a term occurs, in the order of the keys.
#[derive(Default)]
pub struct Postings {
    /// How often in each record that has it.
    counts: Vec<(Key, f32)>,
    /// Empty for a term that is too common to be worth reading them.
    positions: Vec<Position>,
}

impl Evidence {
    pub fn new(records: usize, columns: Columns, complete: KeySet, is_sentence: bool) -> Self {
        Self { records, columns, terms: Vec::new(), complete, partial: KeySet::new(), is_sentence }
    }

    pub fn add(&mut self, role: Role, postings: Postings) {
        let share = match role {
            Role::Quotation => 2.0,
            Role::Keyword => 1.0,
            Role::Piece | Role::Verbatim => 0.5,
            Role::Pair => 0.3,
        };
        let with = postings.counts.len().max(1) as f32;
        let without = (self.records as f32 - with).max(0.0);
        let rarity = ((without + 0.5) / (with + 0.5)).ln_1p();
        self.partial.extend(postings.keys());
        self.terms.push(Weighed { role, worth: share * rarity, postings });
    }

    pub fn add_complete(&mut self, keys: impl Iterator<Item = Key>) {
        self.complete.extend(keys);
    }

    pub fn has_complete(&self) -> bool {
        !self.complete.is_clear()
    }

    pub fn is_complete(&self, key: Key) -> bool {
        self.complete.contains(key)
    }

    /// Whether a record leads those that lack a keyword. In a sentence no word is required.
    pub fn leads(&self, key: Key) -> bool {
        !self.is_sentence && self.is_complete(key)
    }

    /// Whether records that lack a keyword count, among those that pass the filters.
    pub fn takes_partial(&self, admitted: &KeySet) -> bool {
        self.is_sentence || self.complete.is_disjoint(admitted)
    }

    pub fn matches(&self, admitted: &KeySet) -> KeySet {
        if self.takes_partial(admitted) {
            &self.any_match() & admitted
        } else {
            &self.complete & admitted
        }
    }

    pub fn any_match(&self) -> KeySet {
        &self.complete | &self.partial
    }

    /// From 0 to about 1: the share of the question that is met by a text in which each term has
    /// the given frequency. Being a share, it can be compared between kinds of record.
    pub fn score(&self, frequency: impl Fn(&Postings) -> f32) -> f32 {
        let met = self.terms.iter().map(|term| term.worth * saturated(frequency(&term.postings)));
        met.fold(0.0, |sum, it| sum + it) / self.ideal()
    }

    /// Such a score, joined with that of the record's best passage.
    pub fn with_passage(&self, score: f32, key: Key, usual_length: f32) -> f32 {
        let passage = self.best_passage(key, |column, counts| {
            let met = self
                .terms
                .iter()
                .zip(counts)
                .map(|(term, &count)| term.worth * positions::saturated(count));
            // Column weights mostly offset repetition, which matters little within one passage, so
            // they are flattened towards 1.
            let weight = self.columns[usize::from(column)].1;
            met.sum::<f32>() * if weight > 1.0 { weight.sqrt() } else { weight.powf(0.2) }
        });
        let share = PASSAGE_SHARE * usual_length / (usual_length + PASSAGE_MATTERS_FROM);
        score + share * (passage / self.ideal() - score)
    }

    /// From 0 to 1: the largest share of the keywords' worth that one passage of a record has.
    pub fn coverage(&self, key: Key) -> f32 {
        let worth = |term: &Weighed| if term.role.is_keyword() { term.worth } else { 0.0 };
        let elsewhere =
            |term: &Weighed| term.postings.positions.is_empty() && term.postings.count(key) > 0.0;
        let met = self.best_passage(key, |_, counts| {
            let terms = self.terms.iter().zip(counts);
            terms
                .filter(|&(term, &count)| count > 0 || elsewhere(term))
                .map(|(term, _)| worth(term))
                .sum()
        });
        met / self.terms.iter().map(worth).sum::<f32>().max(f32::MIN_POSITIVE)
    }

    fn best_passage(&self, key: Key, value: impl Fn(u8, &[u32]) -> f32) -> f32 {
        let terms = self.terms.iter().map(|it| positions::in_record(&it.postings.positions, key));
        positions::best_passage(&terms.collect_vec(), value)
    }

    /// The score of each key as if all records were of one length. It is cheap enough for all.
    pub fn rough_scores(&self) -> Vec<f32> {
        let mut scores = vec![0.0; self.partial.len().max(self.complete.len())];
        let ideal = self.ideal();
        for Weighed { worth, postings, .. } in &self.terms {
            for &(key, count) in &postings.counts {
                scores[key] += worth * saturated(count) / ideal;
            }
        }
        scores
    }

    fn ideal(&self) -> f32 {
        let expected = self.terms.iter().filter(|term| term.role != Role::Pair);
        expected.map(|term| term.worth).sum::<f32>().max(f32::MIN_POSITIVE)
    }
}

impl Postings {
    /// `positions` must be sorted.
    pub fn at(positions: Vec<Position>, columns: Columns) -> Self {
        let weighed = positions.iter().map(|it| (it.key, columns[usize::from(it.text.1)].1));
        Self { counts: weighed.collect::<Self>().counts, positions }
    }

    /// For a phrase with a word whose positions were not read: takes it to stand, in the records
    /// that have it, wherever another of its words does.
    pub fn near(self, word: &[Position]) -> Self {
        let positions = self.keys().flat_map(|key| positions::in_record(word, key)).copied();
        Self { positions: positions.collect(), ..self }
    }

    /// The occurrences in a record, scaled by its length over the usual length.
    pub fn frequency(&self, key: Key, relative_length: f32) -> f32 {
        self.count(key) / (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * relative_length)
    }

    fn count(&self, key: Key) -> f32 {
        self.counts.binary_search_by_key(&key, |it| it.0).map_or(0.0, |at| self.counts[at].1)
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.counts.iter().map(|it| it.0)
    }

    /// Joins two spellings of a term. They may match the same text, so counts are not added.
    pub fn or(self, other: Self) -> Self {
        if self.counts.is_empty() || other.counts.is_empty() {
            return if self.counts.is_empty() { other } else { self };
        }
        let both = self.counts.into_iter().merge_join_by(other.counts, |a, b| a.0.cmp(&b.0));
        let larger = |pair: EitherOrBoth<(Key, f32)>| pair.reduce(|a, b| (a.0, a.1.max(b.1)));
        let positions = self.positions.into_iter().merge(other.positions).dedup().collect();
        Self { counts: both.map(larger).collect(), positions }
    }
}

/// Adds up occurrences. FTS5 gives them in the order of their keys, but for rows that were appended.
impl FromIterator<(Key, f32)> for Postings {
    fn from_iter<I: IntoIterator<Item = (Key, f32)>>(occurrences: I) -> Self {
        let add = |a: (Key, f32), b: (Key, f32)| {
            if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) }
        };
        let mut rows = occurrences.into_iter().coalesce(add).collect_vec();
        rows.sort_by_key(|row| row.0);
        Self { counts: rows.into_iter().coalesce(add).collect(), positions: Vec::new() }
    }
}

/// The mean of some lengths, and never 0.
pub fn usual_length(lengths: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = lengths.len().max(1) as f32;
    (lengths.sum::<f32>() / count).max(1.0)
}

fn saturated(frequency: f32) -> f32 {
    frequency / (frequency + SATURATION)
}
