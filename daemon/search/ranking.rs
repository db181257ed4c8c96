//! From scored candidates to the order of the results. Pure.

use std::cmp::Ordering;

use itertools::Itertools;

use super::question::Question;

/// What being from a time that the question names adds, as a share of the best score.
pub(super) const DATE_BOOST: f32 = 0.5;
/// The share of its score that the oldest candidate loses. A decision may have been reversed since.
const AGE_PENALTY: f32 = 0.05;

/// What a way of searching found among the records that pass the filters.
#[derive(Clone, Default)]
pub struct Candidates<K> {
    /// At least as many as were asked for, if there are so many. Their order only settles ties.
    pub list: Vec<Candidate<K>>,
    /// All matches, listed or not.
    pub total: u64,
}

#[derive(Clone)]
pub struct Candidate<K> {
    pub key: K,
    /// From 0 to about 1, without the boost for its date.
    pub score: f32,
    /// Whether it has every keyword, of a query that is not a sentence.
    pub is_complete: bool,
    /// Whether it is a note that has most of the question in one passage.
    pub is_answer: bool,
    /// Whether it is from a time that the question names.
    pub is_dated: bool,
    /// In nanoseconds.
    pub at: i64,
}

/// A result's standing, which can be compared between kinds of record.
#[derive(Clone, Copy, Debug)]
pub struct Rank {
    pub is_complete: bool,
    pub is_answer: bool,
    pub score: f32,
    pub at: i64,
}

impl<K> Candidates<K> {
    pub fn best(self, limit: u32) -> Vec<(K, Rank)> {
        let boost = DATE_BOOST * self.list.iter().map(|it| it.score).fold(0.0, f32::max);
        let times = self.list.iter().map(|it| it.at).minmax();
        let (oldest, newest) = times.into_option().unwrap_or_default();
        let ranked = self.list.into_iter().map(|it| {
            let age = newest.abs_diff(it.at) as f32 / newest.abs_diff(oldest).max(1) as f32;
            let score =
                it.score * (1.0 - AGE_PENALTY * age) + if it.is_dated { boost } else { 0.0 };
            (
                it.key,
                Rank { is_complete: it.is_complete, is_answer: it.is_answer, score, at: it.at },
            )
        });
        first(ranked.collect(), limit)
    }

    /// The best by their scores as they stand, with no regard to keywords, dates or age.
    pub fn best_scored(self, limit: u32) -> Vec<(K, Rank)> {
        let rank = |Candidate { key, is_answer, score, at, .. }| {
            (key, Rank { is_complete: false, is_answer, score, at })
        };
        first(self.list.into_iter().map(rank).collect(), limit)
    }
}

fn first<K>(mut ranked: Vec<(K, Rank)>, limit: u32) -> Vec<(K, Rank)> {
    ranked.sort_by(|a, b| a.1.best_first(&b.1));
    ranked.truncate(limit as usize);
    ranked
}

impl<K> Candidate<K> {
    /// A record that none of the question's words found.
    pub fn unmatched(key: K, at: i64, question: &Question) -> Self {
        Self { is_complete: false, is_dated: question.names_time(at), ..Self::listed(key, at) }
    }

    /// A result of a query without keywords, which only its time can rank.
    pub fn listed(key: K, at: i64) -> Self {
        Self { key, score: 0.0, is_complete: true, is_answer: false, is_dated: false, at }
    }
}

impl Rank {
    /// Records with every keyword lead. Then the score decides, and then the newer wins.
    pub fn best_first(&self, other: &Self) -> Ordering {
        (other.is_complete.cmp(&self.is_complete))
            .then(other.score.total_cmp(&self.score))
            .then(other.at.cmp(&self.at))
    }
}
