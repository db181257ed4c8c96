//! Finds turns by their meaning, beside their words or instead of them.

use std::{collections::HashSet, ops::RangeInclusive};

use anyhow::Result;
use itertools::Itertools;
use sqlx::SqliteConnection;

use super::{index::INDEX, outline, text};
use crate::search::{
    Query,
    fusion::Method,
    keys::{Key, KeySet},
    question::Question,
    ranking::{Candidate, Candidates},
    vectors::Probe,
    words,
};

/// With fewer turns than this, a word that most of them have may just be the topic.
const FEWEST_TO_JUDGE: usize = 50;

/// `keys` are the first and the last of all turns.
pub async fn candidates(
    db: &mut SqliteConnection,
    probe: &Probe<'_>,
    (query, question): (&Query, &Question),
    keys: RangeInclusive<Key>,
    admitted: &KeySet,
) -> Result<Candidates<Key>> {
    let (method, limit) = (probe.method(), query.limit);
    let trimmed =
        without_ubiquitous_words(&query.keywords, &ubiquitous(db, question, &keys).await?);
    let by_words = async {
        Ok(match method {
            Method::Nearest => Candidates::default(),
            Method::Hybrid(_) => text::candidates(db, question, keys, admitted, limit).await?,
        })
    };
    let (scan, by_words) = tokio::try_join!(probe.turns(&trimmed), by_words)?;

    let passing = scan.into_iter().filter(|&(key, _)| admitted.contains(key));
    let neighbours = method.neighbours(passing, &by_words, limit);
    let newcomers = outline::around(db, &neighbours.newcomers(&by_words), &[]).await?;
    let newcomers = newcomers.iter().map(|turn| Candidate::unmatched(turn.key, turn.at, question));
    Ok(method.fuse(by_words, newcomers.collect(), &neighbours, limit))
}

/// The question's terms that most turns have, such as the name of the only project.
async fn ubiquitous(
    db: &mut SqliteConnection,
    question: &Question,
    keys: &RangeInclusive<Key>,
) -> sqlx::Result<HashSet<String>> {
    let turns = keys.end() - keys.start() + 1;
    let terms = question.keywords().collect_vec();
    if turns < FEWEST_TO_JUDGE || terms.len() < 2 {
        return Ok(HashSet::new());
    }
    let sizes = INDEX.estimate(db, &terms, keys).await?;
    let common = terms.into_iter().zip(sizes).filter(|&(_, size)| size > turns / 2);
    let spellings = common.flat_map(|(term, _)| &term.spellings);
    Ok(spellings.map(|spelling| spelling.terms().join(" ")).collect())
}

/// The query without its ubiquitous words. They tell no turn from another, and yet a model, which
/// cannot know that, would let them dominate the vector.
fn without_ubiquitous_words(keywords: &[String], ubiquitous: &HashSet<String>) -> String {
    let terms = |keyword: &str| {
        let telling = words::split(keyword).filter(|word| !words::is_stop_word(&word.folded()));
        telling.map(|word| word.term()).join(" ")
    };
    let all = keywords.iter().flat_map(|keyword| keyword.split_whitespace());
    if ubiquitous.is_empty() {
        return all.format(" ").to_string();
    }
    let kept = all.filter(|keyword| !ubiquitous.contains(&terms(keyword))).collect_vec();
    if kept.iter().all(|keyword| terms(keyword).is_empty()) {
        keywords.join(" ")
    } else {
        kept.join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ubiquitous_words_go_unless_they_are_all_there_is() {
        let trimmed = |query: &str| {
            without_ubiquitous_words(&[query.to_owned()], &HashSet::from(["shop".to_owned()]))
        };
        assert_eq!(trimmed("Why is the Shop's cart slow?"), "Why is the cart slow?");
        assert_eq!(trimmed("What is shop?"), "What is shop?");
    }
}
