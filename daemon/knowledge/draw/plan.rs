//! Which turns are read together: whole sessions of one repository, in date order.

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;

use super::{
    Phase, TURNS_PER_QUERY,
    subjects::TurnSubjects,
    view::{self, Shown},
};
use crate::{
    knowledge::stage::request,
    store::{Store, history::turns},
};

/// The most turns that one call summarises. Its answer grows with them.
pub const TURNS_PER_DRAFT: usize = 20;
const TURNS_PER_EXTRACT: usize = 60;
const BATCH_BYTES: usize = 56_000;
/// A batch is planned without the turns just before it, which its call adds.
const CALL_BYTES: usize = BATCH_BYTES + 8_000;

struct Planned {
    id: String,
    /// Where the selection put it.
    rank: usize,
    repository: Option<String>,
    session: String,
    at: Time,
    bytes: usize,
}

/// Groups `ids` into batches. These keep the order of `ids`, going by the first turn of each.
pub async fn batches(
    store: &Store,
    places: &TurnSubjects,
    ids: &[String],
) -> Result<Vec<Vec<String>>> {
    let mut planned = Vec::new();
    for ids in ids.chunks(TURNS_PER_QUERY) {
        for turn in turns::by_ids(store, ids).await? {
            planned.push(Planned {
                rank: planned.len(),
                repository: places.of(&turn).name(),
                bytes: view::json_size(&view::in_full(store, &turn).await?),
                id: turn.id,
                session: turn.session,
                at: turn.at,
            });
        }
    }
    Ok(pack(&planned))
}

/// Divides a batch among calls. For extraction that is one, unless much context was asked for.
pub fn calls<'s, 't>(shown: &'s [Shown<'t>], phase: Phase) -> Vec<&'s [Shown<'t>]> {
    match phase {
        Phase::Draft => request::batches(shown, TURNS_PER_DRAFT, Shown::size),
        Phase::Extract => {
            request::batches_within(shown, TURNS_PER_EXTRACT, CALL_BYTES, Shown::size)
        }
    }
}

fn pack(turns: &[Planned]) -> Vec<Vec<String>> {
    let sessions = turns.iter().into_group_map_by(|turn| (&turn.repository, &turn.session));
    let sessions = sessions.into_values().update(|turns| turns.sort_by_key(|turn| turn.at));
    let mut batches: Vec<Vec<&Planned>> = Vec::new();
    for session in sessions.sorted_by_key(|it| (&it[0].repository, it[0].at, it[0].rank)) {
        for part in request::batches_within(&session, TURNS_PER_EXTRACT, BATCH_BYTES, |it| it.bytes)
        {
            match batches.last_mut() {
                Some(batch) if fits(batch, part) => batch.extend(part),
                _ => batches.push(part.to_vec()),
            }
        }
    }
    batches.sort_by_key(|batch| batch.iter().map(|turn| turn.rank).min());
    batches.iter().map(|batch| batch.iter().map(|turn| turn.id.clone()).collect()).collect()
}

fn fits(batch: &[&Planned], more: &[&Planned]) -> bool {
    let all = || batch.iter().chain(more);
    all().map(|turn| &turn.repository).all_equal()
        && all().count() <= TURNS_PER_EXTRACT
        && all().map(|turn| turn.bytes).sum::<usize>() <= BATCH_BYTES
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    /// An id is a repository's letter, a session's digit and a turn's digit.
    fn packed(turns: &[(&str, usize)]) -> Vec<String> {
        let planned = turns.iter().enumerate().map(|(rank, &(id, tenths))| Planned {
            id: id.into(),
            rank,
            repository: Some(id[..1].into()),
            session: id[..2].into(),
            at: Time::UNIX_EPOCH + TimeDelta::seconds(id[1..].parse().unwrap()),
            bytes: tenths * BATCH_BYTES / 10,
        });
        pack(&planned.collect_vec()).iter().map(|batch| batch.join(" ")).collect()
    }

    #[test]
    fn a_batch_holds_one_repositorys_sessions_oldest_first() {
        let turns = [("b11", 1), ("a21", 1), ("a22", 1), ("a11", 1)];
        assert_eq!(packed(&turns), ["b11", "a11 a21 a22"]);
    }

    #[test]
    fn only_a_session_that_fits_in_no_batch_is_split() {
        let turns = [("a11", 4), ("a21", 4), ("a22", 4), ("a31", 6), ("a32", 6), ("a41", 1)];
        assert_eq!(packed(&turns), ["a11", "a21 a22", "a31", "a32 a41"]);
    }
}
