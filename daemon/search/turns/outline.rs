//! What ranking needs to know of a turn besides its words, from a table small enough to stay cached.

use serde::Deserialize;
use sqlx::{SqliteConnection, types::Json};

use crate::search::keys::Key;

/// How many turns to each side make up a turn's part of its session.
const REACH: u32 = 12;

#[derive(Deserialize)]
pub struct RankingRow {
    pub key: Key,
    /// Absent, like the position, when only the vault knows the turn.
    pub log: Option<i64>,
    pub position: Option<i64>,
    pub at: i64,
    /// In words.
    pub length: f32,
}

/// Some turns, and all that are near the `centres`, in the order of their logs.
pub async fn around(
    db: &mut SqliteConnection,
    turns: &[Key],
    centres: &[Key],
) -> sqlx::Result<Vec<RankingRow>> {
    let Json::<Vec<RankingRow>>(mut outlines) = sqlx::query_scalar(
        "SELECT json_group_array(json_array(key, log, position, at, length)) FROM turn_outlines
         WHERE key IN (
             SELECT value FROM json_each(?1)
             UNION ALL
             SELECT near.key FROM json_each(?2)
             CROSS JOIN turn_outlines AS centre ON centre.key = value
             CROSS JOIN turns AS near ON near.log = centre.log
                 AND near.position BETWEEN centre.position - ?3 AND centre.position + ?3
         )",
    )
    .bind(Json(turns))
    .bind(Json(centres))
    .bind(REACH)
    .fetch_one(db)
    .await?;
    outlines.sort_by_key(|turn| (turn.log, turn.position));
    Ok(outlines)
}
