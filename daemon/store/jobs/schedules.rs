//! The wall-clock time from which each schedule counts, in the durable database.

use chrono::Utc;
use stillroom::time::Time;

use crate::store::{Nanos, Store, nanos};

/// Returns the time from which a schedule counts.
///
/// One that is new or has a new line counts from `start`, and so has missed nothing. So does one
/// that the clock has been set back on.
pub async fn follow(store: &Store, name: &str, line: &str, start: Time) -> sqlx::Result<Time> {
    // The condition spares a disk flush in the usual case, where nothing changed.
    let upsert = sqlx::query(
        "INSERT INTO schedules VALUES (?1, ?2, ?3)
         ON CONFLICT DO UPDATE SET line = ?2, counted_from = ?3 WHERE line <> ?2 OR counted_from > ?4",
    );
    let upsert = upsert.bind(name).bind(line).bind(nanos(start)).bind(nanos(Utc::now()));
    upsert.execute(&store.durable).await?;
    let read = sqlx::query_scalar("SELECT counted_from FROM schedules WHERE name = ?").bind(name);
    let counted_from: Option<Nanos> = read.fetch_optional(&store.durable).await?;
    Ok(counted_from.map_or(start, Time::from))
}

/// Notes that a schedule's run has ended, which covers every time that it matched until now.
pub async fn advance(store: &Store, name: &str) -> sqlx::Result<()> {
    let query = sqlx::query("UPDATE schedules SET counted_from = ? WHERE name = ?");
    query.bind(nanos(Utc::now())).bind(name).execute(&store.durable).await.map(drop)
}

/// A schedule that is off misses nothing.
pub async fn remove(store: &Store, name: &str) -> sqlx::Result<()> {
    let query = sqlx::query("DELETE FROM schedules WHERE name = ?");
    query.bind(name).execute(&store.durable).await.map(drop)
}
