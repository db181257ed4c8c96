//! Turns by their summary and their events.

mod filter;
mod index;
mod meaning;
mod outline;
mod text;

use std::collections::HashMap;

use itertools::Itertools;
use sqlx::{SqliteConnection, types::Json};

use self::filter::Admitted;
pub use self::{
    filter::Places,
    index::{Words, having_word, index, naming_any_file, reindex},
};
use super::{
    Filter, Found, Hit, Query,
    excerpt::{Excerpt, Excerpter},
    keys::{self, Key},
    postings,
    ranking::{Candidate, Candidates},
};
use crate::{
    logs::{Event, Kind},
    store::{
        Store,
        history::{events, sessions, turns::StoredTurn},
    },
};

pub struct FoundTurn {
    pub turn: StoredTurn,
    /// The kind of event that the excerpt is from. Nothing for the summary, or if no word matched.
    pub matched: Option<Kind>,
}

/// The best matches, or with no keywords the newest turns.
pub async fn search(
    store: &Store,
    query: &Query,
    filter: &Filter,
    places: &Places,
) -> anyhow::Result<Found<FoundTurn>> {
    let question = query.question.clone();
    let probe = query.probe().await?;
    let session = match &filter.session {
        Some(typed) => Some(sessions::expand(store, typed.clone()).await?),
        None => None,
    };
    // One snapshot, so that the steps agree with each other while ingest writes.
    let mut db = store.reader().begin().await?;
    let keys = postings::key_range(&mut db, "turns").await?;
    let admitted =
        filter::admitted(&mut db, query, (filter, places), session.as_deref(), *keys.end()).await?;
    let candidates = match (&question, &probe) {
        (Some(question), Some(probe)) => {
            meaning::candidates(&mut db, probe, (query, question), keys, &admitted.keys).await?
        }
        (Some(question), None) => {
            text::candidates(&mut db, question, keys, &admitted.keys, query.limit).await?
        }
        (None, _) => newest(&mut db, &admitted, query.limit).await?,
    };
    let total = candidates.total;
    let best = query.best(candidates, probe.as_ref());
    let mut turns = fetch(&mut db, &best.iter().map(|it| it.0).collect_vec()).await?;
    let with_words =
        turns.values().filter(|_| question.is_some()).map(|turn| turn.key).collect_vec();
    let events = events::load(&mut db, &with_words).await?;
    drop(db);

    let excerpter = Excerpter::new(question);
    let hits = best.into_iter().filter_map(|(key, rank)| {
        let turn = turns.remove(&key)?;
        let (matched, excerpt) =
            excerpt(&excerpter, &turn, events.get(&turn.key).map_or(&[], |it| it));
        Some(Hit { record: FoundTurn { turn, matched }, rank, excerpt })
    });
    Ok(Found {
        hits: hits.collect(),
        total,
        warnings: Vec::from_iter(probe.and_then(|it| it.warning)),
    })
}

/// Of two matches that are as good, what a person typed is shown, and then the answer.
fn excerpt(excerpter: &Excerpter, turn: &StoredTurn, events: &[Event]) -> (Option<Kind>, Excerpt) {
    let rank = |event: &&Event| match event.kind {
        kind if kind.is_typed() => 0,
        Kind::Reply if Some(&event.text) == turn.answer.as_ref() => 1,
        Kind::Edit | Kind::Command => 4,
        _ => 3,
    };
    let texts = events
        .iter()
        .flat_map(|it| index::texts(it).map(move |text| (rank(&it), Some(it.kind), text)));
    let fields =
        texts.chain([(2, None, turn.summary.as_str())]).sorted_by_key(|it| it.0).collect_vec();
    match excerpter.best_of(&fields.iter().map(|it| it.2).collect_vec()) {
        Some((field, excerpt)) => (fields[field].1, excerpt),
        None => {
            let answer = turn.answer.as_deref().unwrap_or_default();
            (None, excerpter.excerpt(&[&turn.prompt, answer, &turn.summary]))
        }
    }
}

/// Reads ever more of the latest turns, until enough of them pass.
async fn newest(
    db: &mut SqliteConnection,
    admitted: &Admitted,
    limit: u32,
) -> sqlx::Result<Candidates<Key>> {
    let (wanted, mut window, mut newest) =
        (admitted.count.min(limit as usize), i64::from(limit), Vec::new());
    while newest.len() < wanted && window < i64::MAX {
        window = window.saturating_mul(8);
        let latest = sqlx::query_scalar(
            "SELECT group_concat(key) FROM (SELECT key FROM turns ORDER BY at DESC, position DESC LIMIT ?)",
        );
        let latest: Option<String> = latest.bind(window).fetch_one(&mut *db).await?;
        let passing = keys::parse(latest.as_deref()).filter(|&key| admitted.keys.contains(key));
        newest = passing.take(wanted).collect();
    }
    let turns = outline::around(db, &newest, &[]).await?;
    let list = turns.iter().rev().map(|turn| Candidate::listed(turn.key, turn.at)).collect();
    Ok(Candidates { list, total: admitted.count as u64 })
}

async fn fetch(db: &mut SqliteConnection, keys: &[Key]) -> sqlx::Result<HashMap<Key, StoredTurn>> {
    let query =
        sqlx::query_as("SELECT * FROM stored_turns WHERE key IN (SELECT value FROM json_each(?))");
    let turns: Vec<StoredTurn> = query.bind(Json(keys)).fetch_all(db).await?;
    Ok(turns.into_iter().map(|turn| (turn.key.into(), turn)).collect())
}
