//! Which turns have been folded into a wiki, and which sessions wait to be.

use std::collections::HashSet;

use chrono::Utc;
use sqlx::types::Json;
use stillroom::time::Time;

use super::{Store, nanos};
use crate::transcript::Agent;

#[derive(Clone, sqlx::FromRow)]
pub struct EndedSession {
    pub log: String,
    ended_at: i64,
}

/// Those of the turns with these feedstock ids that have been captured.
pub async fn captured(store: &Store, turns: &[&str]) -> sqlx::Result<HashSet<String>> {
    let query = sqlx::query_scalar(
        "SELECT turn FROM captured_turns WHERE turn IN (SELECT value FROM json_each(?))",
    );
    Ok(query.bind(Json(turns)).fetch_all(&store.durable).await?.into_iter().collect())
}

pub async fn commit(store: &Store, run: &str, turns: &[String]) -> sqlx::Result<()> {
    let query = sqlx::query("INSERT INTO captured_turns SELECT value, ? FROM json_each(?)");
    query.bind(run).bind(Json(turns)).execute(&store.durable).await.map(drop)
}

pub async fn is_committed(store: &Store, run: &str) -> sqlx::Result<bool> {
    let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM captured_turns WHERE run = ?)");
    query.bind(run).fetch_one(&store.durable).await
}

pub async fn is_on(store: &Store) -> sqlx::Result<bool> {
    Ok(idle_through(store).await?.is_some())
}

/// Turning it off also drops the sessions that wait.
pub async fn switch(store: &Store, on: bool) -> sqlx::Result<()> {
    let query = match on {
        true => sqlx::query("INSERT OR IGNORE INTO capture_switch VALUES (1, ?)")
            .bind(nanos(Utc::now())),
        false => sqlx::query("DELETE FROM ended_sessions; DELETE FROM capture_switch"),
    };
    query.execute(&store.durable).await.map(drop)
}

/// Does nothing while capture is off.
pub async fn queue(store: &Store, log: &str) -> sqlx::Result<()> {
    let query =
        sqlx::query("INSERT OR REPLACE INTO ended_sessions SELECT ?, ? FROM capture_switch");
    query.bind(log).bind(nanos(Utc::now())).execute(&store.durable).await.map(drop)
}

/// Queues the sessions that have been quiet since `quiet_since`, each once for each silence: all
/// of Codex, and those of Claude Code whose end may have come before we were `listening_since`.
pub async fn queue_idle(
    store: &Store,
    quiet_since: Time,
    listening_since: Time,
) -> sqlx::Result<()> {
    let Some(through) = idle_through(store).await? else { return Ok(()) };
    let idle: Vec<(String, i64)> = sqlx::query_as(
        "SELECT path, modified_ns FROM logs
         WHERE (agent = ? OR modified_ns < ?) AND modified_ns > ? AND modified_ns <= ?
         ORDER BY modified_ns",
    )
    .bind(Agent::Codex)
    .bind(nanos(listening_since))
    .bind(through)
    .bind(nanos(quiet_since))
    .fetch_all(store.reader())
    .await?;
    for (log, _) in &idle {
        queue(store, log).await?;
    }
    if let Some((_, latest)) = idle.last() {
        let advance = sqlx::query("UPDATE capture_switch SET idle_through = ?");
        advance.bind(latest).execute(&store.durable).await?;
    }
    Ok(())
}

/// Oldest first.
pub async fn queued(store: &Store) -> sqlx::Result<Vec<EndedSession>> {
    sqlx::query_as("SELECT * FROM ended_sessions ORDER BY ended_at").fetch_all(&store.durable).await
}

/// Does nothing if the session has ended again since.
pub async fn remove(store: &Store, ended: &EndedSession) -> sqlx::Result<()> {
    let query = sqlx::query("DELETE FROM ended_sessions WHERE log = ? AND ended_at = ?");
    query.bind(&ended.log).bind(ended.ended_at).execute(&store.durable).await.map(drop)
}

/// The session that a log holds, if the index has a turn of it.
pub async fn session_of(store: &Store, log: &str) -> sqlx::Result<Option<String>> {
    let query = sqlx::query_scalar(
        "SELECT session FROM turns JOIN logs ON logs.id = log
         WHERE path = ? AND role = 'own' ORDER BY position DESC",
    );
    query.bind(log).fetch_optional(store.reader()).await
}

/// Of the sessions that began in a folder or below it, the one whose log changed last.
pub async fn latest_session_in(store: &Store, folder: &str) -> sqlx::Result<Option<String>> {
    let query = sqlx::query_scalar(
        "SELECT session FROM turns JOIN logs ON logs.id = log
         WHERE role = 'own' AND instr(session_cwd || '/', ? || '/') = 1
         ORDER BY modified_ns DESC, at DESC LIMIT 1",
    );
    query.bind(folder).fetch_optional(store.reader()).await
}

async fn idle_through(store: &Store) -> sqlx::Result<Option<i64>> {
    sqlx::query_scalar("SELECT idle_through FROM capture_switch")
        .fetch_optional(&store.durable)
        .await
}
