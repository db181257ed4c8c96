//! Where a question's terms occur, and the BM25 scores that follow from it. Pure.

use itertools::{EitherOrBoth, Itertools};

use super::{
    keys::{Key, KeySet},
    question::Role,
};

/// BM25's `k1`: at this many occurrences a term has half of its worth.
const SATURATION: f32 = 0.9;
/// BM25's `b`: how far a record's length counts against it.
const LENGTH_PENALTY: f32 = 0.4;

pub struct Evidence {
    records: usize,
    /// Each with its worth.
    terms: Vec<(f32, Postings)>,
    /// The records that have every keyword.
    complete: KeySet,
    /// The records that have any term.
    partial: KeySet,
    is_sentence: bool,
}

/// How often a term occurs in each record that has it, in the order of their keys.
#[derive(Default)]
pub struct Postings(Vec<(Key, f32)>);

impl Evidence {
    pub fn new(records: usize, complete: KeySet, is_sentence: bool) -> Self {
        Self { records, terms: Vec::new(), complete, partial: KeySet::new(), is_sentence }
    }

    pub fn add(&mut self, role: Role, postings: Postings) {
        let share = match role {
            Role::Quotation => 2.0,
            Role::Keyword => 1.0,
            Role::Piece | Role::Verbatim => 0.5,
        };
        let with = postings.0.len().max(1) as f32;
        let without = (self.records as f32 - with).max(0.0);
        let rarity = ((without + 0.5) / (with + 0.5)).ln_1p();
        self.partial.extend(postings.keys());
        self.terms.push((share * rarity, postings));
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

    /// From 0 to 1: the share of the question that is met by a text in which each term has the
    /// given frequency. Being a share, it can be compared between kinds of record.
    pub fn score(&self, frequency: impl Fn(&Postings) -> f32) -> f32 {
        let met = self.terms.iter().map(|(worth, postings)| worth * saturated(frequency(postings)));
        met.fold(0.0, |sum, it| sum + it) / self.ideal()
    }

    /// The score of each key as if all records were of one length. It is cheap enough for all.
    pub fn rough_scores(&self) -> Vec<f32> {
        let mut scores = vec![0.0; self.partial.len().max(self.complete.len())];
        let ideal = self.ideal();
        for (worth, postings) in &self.terms {
            for &(key, count) in &postings.0 {
                scores[key] += worth * saturated(count) / ideal;
            }
        }
        scores
    }

    fn ideal(&self) -> f32 {
        self.terms.iter().map(|(worth, _)| worth).sum::<f32>().max(f32::MIN_POSITIVE)
    }
}

impl Postings {
    /// The occurrences in a record, scaled by its length over the usual length.
    pub fn frequency(&self, key: Key, relative_length: f32) -> f32 {
        let count = self.0.binary_search_by_key(&key, |it| it.0).map_or(0.0, |at| self.0[at].1);
        count / (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * relative_length)
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.0.iter().map(|it| it.0)
    }

    /// Joins two spellings of a term. They may match the same text, so counts are not added.
    pub fn or(self, other: Self) -> Self {
        let both = self.0.into_iter().merge_join_by(other.0, |a, b| a.0.cmp(&b.0));
        let larger = |pair: EitherOrBoth<(Key, f32)>| pair.reduce(|a, b| (a.0, a.1.max(b.1)));
        Self(both.map(larger).collect())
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
        Self(rows.into_iter().coalesce(add).collect())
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
