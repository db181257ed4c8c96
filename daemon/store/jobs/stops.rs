//! The sessions that a Stop hook has queued, in the durable database, and how their logs stand.

use chrono::Utc;
use stillroom::time::Time;

use crate::store::{Nanos, Store, nanos};

/// A session's latest stop.
#[derive(Clone, sqlx::FromRow)]
pub struct Stop {
    pub log: String,
    #[sqlx(try_from = "Nanos")]
    pub stopped_at: Time,
    /// Whether a full batch has been drawn since.
    pub batch_drawn: bool,
}

/// What the index has of a log. For one that it does not know, this is nothing.
#[derive(Clone, Copy, Default, sqlx::FromRow)]
pub struct Undrawn {
    #[sqlx(try_from = "Nanos")]
    pub log_modified: Time,
    pub finished: u64,
    pub unfinished: u64,
}

pub async fn queue(store: &Store, log: &str) -> sqlx::Result<()> {
    let query = sqlx::query("INSERT OR REPLACE INTO stopped_sessions VALUES (?, ?, 0)");
    query.bind(log).bind(nanos(Utc::now())).execute(&store.durable).await.map(drop)
}

/// Oldest first.
pub async fn queued(store: &Store) -> sqlx::Result<Vec<Stop>> {
    let query = sqlx::query_as("SELECT * FROM stopped_sessions ORDER BY stopped_at");
    query.fetch_all(&store.durable).await
}

/// Does nothing if the session has stopped again since.
pub async fn mark_batch_drawn(store: &Store, stop: &Stop) -> sqlx::Result<()> {
    let query =
        sqlx::query("UPDATE stopped_sessions SET batch_drawn = 1 WHERE log = ? AND stopped_at = ?");
    query.bind(&stop.log).bind(nanos(stop.stopped_at)).execute(&store.durable).await.map(drop)
}

/// Does nothing if the session has stopped again since.
pub async fn remove(store: &Store, stop: &Stop) -> sqlx::Result<()> {
    let query = sqlx::query("DELETE FROM stopped_sessions WHERE log = ? AND stopped_at = ?");
    query.bind(&stop.log).bind(nanos(stop.stopped_at)).execute(&store.durable).await.map(drop)
}

pub async fn undrawn(store: &Store, log: &str) -> sqlx::Result<Undrawn> {
    let query = sqlx::query_as(
        "SELECT modified_ns AS log_modified,
                count(*) FILTER (WHERE settled_at <= ?1) AS finished,
                count(*) FILTER (WHERE settled_at > ?1) AS unfinished
         FROM logs LEFT JOIN turns ON log = logs.id AND is_undrawn
         WHERE path = ?2 GROUP BY logs.id",
    );
    let query = query.bind(nanos(Utc::now())).bind(log);
    Ok(query.fetch_optional(store.reader()).await?.unwrap_or_default())
}
