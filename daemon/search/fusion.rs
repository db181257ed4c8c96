//! Joins what words found with what meaning found. Pure.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
};

use itertools::Itertools;

use super::{
    ranking::{Candidate, Candidates, Rank},
    vectors::Similarity,
};
use crate::config::Fusion;

/// Meaning's part in a fused score. Anything from 0.3 to 0.5 measures about the same.
const MEANING_SHARE: f32 = 0.4;
/// A record that no word matches must be this close, or every query would find something.
const MIN_CLOSENESS: f32 = 0.33;
/// The constants of reciprocal rank fusion, as in knowbrew: the fewest records that each ranking
/// contributes, and the `k` in `1 / (k + rank)`.
const DEPTH: usize = 50;
const RANK_OFFSET: f32 = 60.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// By meaning alone, however far.
    Nearest,
    Hybrid(Fusion),
}

/// What meaning found among the records that pass the filters.
pub struct Neighbours<K> {
    /// Of at least those records that either ranking lists, if they have a vector.
    similarities: HashMap<K, Similarity>,
    /// Those that deserve a place, whatever their words.
    nearest: Vec<K>,
    total: u64,
}

impl Method {
    /// Whether a record can be found by its meaning alone.
    pub fn reaches(self, similarity: Similarity) -> bool {
        self == Self::Nearest || similarity.closeness >= MIN_CLOSENESS
    }

    /// Keeps of a whole scan what [`Self::fuse`] needs.
    pub fn neighbours<K: Clone + Eq + Hash>(
        self,
        admitted: impl Iterator<Item = (K, Similarity)>,
        by_words: &Candidates<K>,
        limit: u32,
    ) -> Neighbours<K> {
        let listed: HashSet<_> = by_words.list.iter().map(|it| &it.key).collect();
        let (mut similarities, mut reached) = (HashMap::new(), Vec::new());
        for (key, similarity) in admitted {
            if listed.contains(&key) {
                similarities.insert(key.clone(), similarity);
            }
            if self.reaches(similarity) {
                reached.push((key, similarity));
            }
        }
        let total = reached.len() as u64;
        let by_cosine =
            |a: &(K, Similarity), b: &(K, Similarity)| a.1.cosine.total_cmp(&b.1.cosine);
        let depth = depth(limit).min(reached.len());
        let nearest = reached.into_iter().k_largest_relaxed_by(depth, by_cosine).collect_vec();
        similarities.extend(nearest.iter().cloned());
        Neighbours { similarities, nearest: nearest.into_iter().map(|it| it.0).collect(), total }
    }

    /// `newcomers` are candidates for [`Neighbours::newcomers`], with no score.
    pub fn fuse<K: Clone + Eq + Hash>(
        self,
        by_words: Candidates<K>,
        newcomers: Vec<Candidate<K>>,
        neighbours: &Neighbours<K>,
        limit: u32,
    ) -> Candidates<K> {
        let word_order = match self {
            Self::Hybrid(Fusion::Rrf) => by_words.clone().best(depth(limit) as u32),
            _ => Vec::new(),
        };
        let Candidates { mut list, total } = by_words;
        list.extend(newcomers);
        let similarity = |it: &Candidate<K>| neighbours.similarities.get(&it.key).copied();
        match self {
            Self::Nearest => {
                for it in &mut list {
                    it.score = similarity(it).map_or(0.0, |near| near.cosine);
                }
            }
            Self::Hybrid(Fusion::Score) => {
                for it in &mut list {
                    // A record that waits for its vector is judged by its words alone.
                    let meaning = similarity(it).map_or(it.score, |near| near.closeness.max(0.0));
                    it.score += MEANING_SHARE * (meaning - it.score);
                }
            }
            Self::Hybrid(Fusion::Rrf) => {
                let cosines =
                    list.iter().filter_map(|it| Some((it.key.clone(), similarity(it)?.cosine)));
                let meaning_order =
                    cosines.sorted_by(|a, b| b.1.total_cmp(&a.1)).take(depth(limit));
                let by_words = reciprocal_ranks(word_order.into_iter().map(|it| it.0));
                let by_meaning = reciprocal_ranks(meaning_order.map(|it| it.0));
                for it in &mut list {
                    let shares = [&by_words, &by_meaning].map(|ranks| ranks.get(&it.key));
                    it.score = shares.into_iter().flatten().sum();
                }
            }
        }
        // Neither side lists all that it counts, so their overlap is unknown.
        Candidates { total: total.max(neighbours.total).max(list.len() as u64), list }
    }

    /// Orders the results. Cosines and sums of reciprocal ranks lie too close together for the date
    /// boost and the age penalty, which would decide the order, so they get neither.
    pub fn best<K>(self, fused: Candidates<K>, limit: u32) -> Vec<(K, Rank)> {
        match self {
            Self::Hybrid(Fusion::Score) => fused.best(limit),
            Self::Hybrid(Fusion::Rrf) | Self::Nearest => fused.best_scored(limit),
        }
    }
}

impl<K: Clone + Eq + Hash> Neighbours<K> {
    /// The nearest records that words did not list.
    pub fn newcomers(&self, by_words: &Candidates<K>) -> Vec<K> {
        let listed: HashSet<_> = by_words.list.iter().map(|it| &it.key).collect();
        self.nearest.iter().filter(|key| !listed.contains(key)).cloned().collect()
    }
}

fn depth(limit: u32) -> usize {
    DEPTH.max(limit as usize)
}

fn reciprocal_ranks<K: Eq + Hash>(best_first: impl Iterator<Item = K>) -> HashMap<K, f32> {
    best_first.zip(1_u32..).map(|(key, rank)| (key, (RANK_OFFSET + rank as f32).recip())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Words find `a` well and `b` and `c` barely. `d` is close in meaning, and `e` is not.
    fn order(method: Method) -> (String, u64) {
        let candidate =
            |key, score| Candidate { score, is_complete: false, ..Candidate::listed(key, 0) };
        let list = vec![candidate('a', 0.9), candidate('b', 0.2), candidate('c', 0.1)];
        let by_words = Candidates { list, total: 3 };
        let by_words = if method == Method::Nearest { Candidates::default() } else { by_words };
        let scan = [('a', 0.1), ('b', 0.5), ('c', 0.15), ('d', 0.4), ('e', 0.2)]
            .map(|(key, cosine)| (key, Similarity { cosine, closeness: cosine }));

        let neighbours = method.neighbours(scan.into_iter(), &by_words, 10);
        let newcomers = neighbours.newcomers(&by_words).into_iter().map(|key| candidate(key, 0.0));
        let fused = method.fuse(by_words, newcomers.collect(), &neighbours, 10);
        let total = fused.total;
        (method.best(fused, 10).into_iter().map(|it| it.0).collect(), total)
    }

    #[test]
    fn scores_keep_a_wide_lead_that_ranks_lose() {
        assert_eq!(order(Method::Hybrid(Fusion::Score)), ("abdc".into(), 4));
        assert_eq!(order(Method::Hybrid(Fusion::Rrf)), ("bacd".into(), 4));
        assert_eq!(order(Method::Nearest), ("bdeca".into(), 5));
    }
}
