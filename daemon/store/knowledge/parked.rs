//! Turns that a model keeps failing on. Draws pass over them until they are unparked.

use chrono::Utc;
use sqlx::types::Json;
use stillroom::time::Time;

use crate::store::{Nanos, Store, nanos};

#[derive(Debug, sqlx::FromRow)]
pub struct Parked {
    /// The turn's feedstock id.
    pub turn: String,
    /// `draft` or `extract`.
    pub stage: String,
    pub reason: String,
    #[sqlx(try_from = "Nanos")]
    pub at: Time,
}

pub async fn park(store: &Store, turn: &str, stage: &str, reason: &str) -> sqlx::Result<()> {
    let query = sqlx::query("INSERT OR REPLACE INTO parked VALUES (?, ?, ?, ?)");
    let query = query.bind(turn).bind(stage).bind(reason).bind(nanos(Utc::now()));
    query.execute(&store.durable).await?;
    Ok(())
}

/// Newest first.
pub async fn list(store: &Store) -> sqlx::Result<Vec<Parked>> {
    sqlx::query_as("SELECT * FROM parked ORDER BY at DESC").fetch_all(&store.durable).await
}

/// Lets draws take these turns again. Returns how many of them were parked.
pub async fn unpark(store: &Store, turns: &[String]) -> sqlx::Result<u64> {
    let query = sqlx::query("DELETE FROM parked WHERE turn IN (SELECT value FROM json_each(?))");
    Ok(query.bind(Json(turns)).execute(&store.durable).await?.rows_affected())
}

/// Lets draws take the turns again that have failed in exactly this many of them.
pub async fn unpark_after_exactly(store: &Store, failures: u32) -> sqlx::Result<()> {
    let sql = "DELETE FROM parked WHERE turn IN (SELECT subject FROM attempts WHERE count = ?)";
    sqlx::query(sql).bind(failures).execute(&store.durable).await.map(drop)
}
