//! Scores turns by their words, and by those around them: an answer often does not repeat its topic.
//!
//! All matches get a rough score. Only the best are then looked at with their length and context.

use std::ops::RangeInclusive;

use itertools::Itertools;
use sqlx::{SqliteConnection, types::Json};

use super::{
    index::INDEX,
    outline::{self, RankingRow},
};
use crate::search::{
    evidence::{Evidence, Postings, usual_length},
    keys::{self, Key, KeySet},
    postings::{self, SearchScope},
    question::Question,
    ranking::{Candidate, Candidates, DATE_BOOST},
};

/// How many matches are scored exactly, unless more results are asked for.
const SHORTLIST: usize = 400;
/// How many of those have the turns around them scored as well.
const CENTRES: usize = 80;
/// What a word counts for when it is so many turns away.
const NEIGHBOURS: [(i64, f32); 5] = [(-2, 0.1), (-1, 0.3), (0, 1.0), (1, 0.1), (2, 0.05)];
/// The share of its session's score that a turn gains.
const SESSION_SHARE: f32 = 0.2;

/// `keys` are the first and the last of all turns.
pub async fn candidates(
    db: &mut SqliteConnection,
    question: &Question,
    keys: RangeInclusive<Key>,
    admitted: &KeySet,
    limit: u32,
) -> sqlx::Result<Candidates<Key>> {
    let containing = postings::containing(db, "turn_summaries", question).await?;
    let scope = SearchScope { keys, admitted, containing, wanted: limit as usize };
    let evidence = INDEX.gather(db, question, scope).await?;
    let matches = evidence.matches(admitted);

    let dated = in_periods(db, question).await?;
    let shortlist = shortlist(&evidence, &matches, &dated, SHORTLIST.max(limit as usize));
    let in_context = evidence.takes_partial(admitted);
    let centres = if in_context { &shortlist[..shortlist.len().min(CENTRES)] } else { &[] };
    let turns = outline::around(db, &shortlist, centres).await?;

    let scores = scores(&evidence, &turns, in_context);
    // Of two turns with one score and one time, the later in its log leads.
    let scored = turns.iter().zip(scores).rev().filter(|(turn, _)| matches.contains(turn.key));
    let list = scored.map(|(turn, score)| Candidate {
        key: turn.key,
        score,
        is_complete: evidence.leads(turn.key),
        is_answer: false,
        is_dated: dated.contains(turn.key),
        at: turn.at,
    });
    Ok(Candidates { list: list.collect(), total: matches.count_ones(..) as u64 })
}

/// The turns from the times that a question names.
async fn in_periods(db: &mut SqliteConnection, question: &Question) -> sqlx::Result<KeySet> {
    if question.periods.is_empty() {
        return Ok(KeySet::new());
    }
    let periods = question.periods.iter().map(|it| (it.start, it.end)).unique().collect_vec();
    let query = sqlx::query_scalar(
        "SELECT group_concat(turns.key) FROM json_each(?)
         CROSS JOIN turns ON at >= value ->> 0 AND at < value ->> 1",
    );
    query.bind(Json(periods)).fetch_one(db).await.map(keys::set)
}

/// The matches with the best rough scores, the best first.
fn shortlist(evidence: &Evidence, matches: &KeySet, dated: &KeySet, length: usize) -> Vec<Key> {
    let scores = evidence.rough_scores();
    let boost = DATE_BOOST * matches.ones().map(|key| scores[key]).fold(0.0, f32::max);
    let standing = |key: Key| {
        let score = scores[key] + if dated.contains(key) { boost } else { 0.0 };
        // Floats that are not negative have the order of their bits.
        (evidence.leads(key), score.to_bits(), key)
    };
    let length = length.min(matches.count_ones(..));
    matches.ones().map(standing).k_largest_relaxed(length).map(|(.., key)| key).collect()
}

/// A score for each of `turns`, which are in the order of their logs.
fn scores(evidence: &Evidence, turns: &[RankingRow], in_context: bool) -> Vec<f32> {
    let usual = usual_length(turns.iter().map(|turn| turn.length));
    let frequency =
        |term: &Postings, turn: &RankingRow| term.frequency(turn.key, turn.length / usual);
    let mut scores = Vec::with_capacity(turns.len());
    for session in turns.chunk_by(|a, b| in_context && a.log.is_some() && a.log == b.log) {
        let whole = evidence.score(|term| session.iter().map(|turn| frequency(term, turn)).sum());
        for at in 0..session.len() {
            let near = neighbours(session, at).collect_vec();
            let own = evidence.score(|term| {
                near.iter().map(|(turn, weight)| weight * frequency(term, turn)).sum()
            });
            let score = (own + SESSION_SHARE * whole) / (1.0 + SESSION_SHARE);
            scores.push(evidence.with_passage(score, session[at].key, usual));
        }
    }
    scores
}

/// A turn and those beside it, each with its weight. `session` may have gaps.
fn neighbours(session: &[RankingRow], at: usize) -> impl Iterator<Item = (&RankingRow, f32)> {
    let position = |turn: &RankingRow| turn.position.unwrap_or_default();
    NEIGHBOURS.into_iter().filter_map(move |(distance, weight)| {
        let turn = session.get(at.checked_add_signed(distance as isize)?)?;
        (position(turn) - position(&session[at]) == distance).then_some((turn, weight))
    })
}
