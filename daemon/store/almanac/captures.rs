//! Which turns have been folded into a wiki, and which sessions wait to be.

use std::{collections::HashSet, ops::Range};

use chrono::Utc;
use sqlx::types::Json;
use stillroom::{agents::Agent, time::Time};

use crate::{
    fs::stamp::TICK,
    store::{Store, nanos},
};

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
    Ok(on_since(store).await?.is_some())
}

/// Every log that is written once this has returned counts as written since.
pub async fn turn_on(store: &Store) -> sqlx::Result<()> {
    let query = sqlx::query("INSERT OR IGNORE INTO capture_switch VALUES (1, ?)");
    query.bind(nanos(Utc::now())).execute(&store.durable).await?;
    tokio::time::sleep(TICK).await;
    Ok(())
}

/// Also drops the sessions that wait.
pub async fn turn_off(store: &Store) -> sqlx::Result<()> {
    let sql = "DELETE FROM capture_switch; DELETE FROM ended_sessions; DELETE FROM quiet_logs";
    sqlx::query(sql).execute(&store.durable).await.map(drop)
}

/// Does nothing while capture is off.
pub async fn queue(store: &Store, log: &str) -> sqlx::Result<()> {
    let query =
        sqlx::query("INSERT OR REPLACE INTO ended_sessions SELECT ?, ? FROM capture_switch");
    query.bind(log).bind(nanos(Utc::now())).execute(&store.durable).await.map(drop)
}

/// Queues the sessions that fell quiet within `span`, once for each time that they did. An agent
/// that reports the end of its sessions counts only for the time before `listening_since`.
///
/// A log's size tells one silence from the next. Its time cannot: logs are indexed in any order,
/// and two writes can share a time.
pub async fn queue_quiet(
    store: &Store,
    span: Range<Time>,
    listening_since: Time,
) -> sqlx::Result<()> {
    let Some(on_since) = on_since(store).await? else { return Ok(()) };
    let sizes: String = sqlx::query_scalar(
        "SELECT json_group_object(path, size ORDER BY modified_ns) FROM logs
         WHERE (agent NOT IN (SELECT value FROM json_each(?)) OR modified_ns < ?)
           AND modified_ns > ? AND modified_ns < ? AND caught_up",
    )
    .bind(agents_that_report_ends())
    .bind(nanos(listening_since))
    .bind(on_since.max(nanos(span.start)))
    .bind(nanos(span.end))
    .fetch_one(store.reader())
    .await?;
    let unmarked = sqlx::query_as(
        "SELECT key, value FROM json_each(?)
         WHERE NOT EXISTS (SELECT 1 FROM quiet_logs WHERE log = key AND size = value)",
    );
    let unmarked: Vec<(String, i64)> = unmarked.bind(&sizes).fetch_all(&store.durable).await?;
    for (log, size) in unmarked {
        queue(store, &log).await?;
        mark(store, &log, size).await?;
    }
    Ok(())
}

/// Drops the marks of logs that are gone.
pub async fn prune_marks(store: &Store) -> sqlx::Result<()> {
    let Some(on_since) = on_since(store).await? else { return Ok(()) };
    let logs = sqlx::query_scalar("SELECT json_group_array(path) FROM logs WHERE modified_ns > ?");
    let logs: String = logs.bind(on_since).fetch_one(store.reader()).await?;
    let prune = "DELETE FROM quiet_logs WHERE log NOT IN (SELECT value FROM json_each(?))";
    sqlx::query(prune).bind(logs).execute(&store.durable).await.map(drop)
}

/// Oldest first.
pub async fn queued(store: &Store) -> sqlx::Result<Vec<EndedSession>> {
    sqlx::query_as("SELECT * FROM ended_sessions ORDER BY ended_at").fetch_all(&store.durable).await
}

/// Takes a session off the queue, unless it has ended again since. Its log is marked, or the next
/// daemon would think that it had missed the session's end.
pub async fn dequeue(store: &Store, ended: &EndedSession) -> sqlx::Result<()> {
    // Any other agent's log was marked when it was queued. If it has grown since, it must be
    // queued again once it is quiet.
    let size = sqlx::query_scalar(
        "SELECT size FROM logs WHERE path = ? AND agent IN (SELECT value FROM json_each(?))",
    );
    let size = size
        .bind(&ended.log)
        .bind(agents_that_report_ends())
        .fetch_optional(store.reader())
        .await?;
    if let Some(size) = size {
        mark(store, &ended.log, size).await?;
    }
    let query = sqlx::query("DELETE FROM ended_sessions WHERE log = ? AND ended_at = ?");
    query.bind(&ended.log).bind(ended.ended_at).execute(&store.durable).await.map(drop)
}

/// The session that a log holds, if the index has a turn of it.
pub async fn session_of(store: &Store, log: &str) -> sqlx::Result<Option<String>> {
    let query = sqlx::query_scalar(
        "SELECT turns.session FROM turns JOIN logs ON logs.id = log
         WHERE path = ? AND role = 'own' ORDER BY position DESC",
    );
    query.bind(log).fetch_optional(store.reader()).await
}

/// Of the sessions that began in a folder or below it, the one whose log changed last.
pub async fn latest_session_in(store: &Store, folder: &str) -> sqlx::Result<Option<String>> {
    let query = sqlx::query_scalar(
        "SELECT turns.session FROM turns JOIN logs ON logs.id = log
         WHERE role = 'own' AND instr(session_cwd || '/', ? || '/') = 1
         ORDER BY modified_ns DESC, at DESC LIMIT 1",
    );
    query.bind(folder).fetch_optional(store.reader()).await
}

/// Keeps a log from being queued for its silence for as long as it has this size.
async fn mark(store: &Store, log: &str, size: i64) -> sqlx::Result<()> {
    let query = sqlx::query("INSERT OR REPLACE INTO quiet_logs SELECT ?, ? FROM capture_switch");
    query.bind(log).bind(size).execute(&store.durable).await.map(drop)
}

fn agents_that_report_ends() -> Json<Vec<Agent>> {
    Json(Agent::ALL.into_iter().filter(|agent| agent.traits().reports_session_end).collect())
}

async fn on_since(store: &Store) -> sqlx::Result<Option<i64>> {
    sqlx::query_scalar("SELECT on_since FROM capture_switch").fetch_optional(&store.durable).await
}
