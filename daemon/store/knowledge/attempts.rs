//! Counts the times that a model was asked about something in vain, so that every retry ends.

use std::collections::HashMap;

use chrono::{TimeDelta, Utc};

use crate::store::{Store, nanos};

/// A count starts again once it has stood still for this long.
const KEPT_FOR: TimeDelta = TimeDelta::days(7);

/// Counts one more attempt, and returns how many there have been. `key` names what was tried,
/// such as a turn's id.
pub async fn add(store: &Store, key: &str) -> sqlx::Result<u32> {
    let prune = sqlx::query("DELETE FROM attempts WHERE last_at < ?").bind(oldest_kept());
    prune.execute(&store.durable).await?;
    let query = sqlx::query(
        "INSERT INTO attempts VALUES (?1, 1, ?2)
         ON CONFLICT DO UPDATE SET count = count + 1, last_at = ?2",
    );
    query.bind(key).bind(nanos(Utc::now())).execute(&store.durable).await?;
    of(store, key).await
}

pub async fn of(store: &Store, key: &str) -> sqlx::Result<u32> {
    let query = sqlx::query_scalar("SELECT count FROM attempts WHERE subject = ? AND last_at >= ?");
    let count = query.bind(key).bind(oldest_kept()).fetch_optional(&store.durable).await?;
    Ok(count.unwrap_or(0))
}

pub async fn all(store: &Store) -> sqlx::Result<HashMap<String, u32>> {
    let query = sqlx::query_as("SELECT subject, count FROM attempts WHERE last_at >= ?");
    Ok(query.bind(oldest_kept()).fetch_all(&store.durable).await?.into_iter().collect())
}

pub async fn clear(store: &Store) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM attempts").execute(&store.durable).await.map(drop)
}

fn oldest_kept() -> i64 {
    nanos(Utc::now() - KEPT_FOR)
}
