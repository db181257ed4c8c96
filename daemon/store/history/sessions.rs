//! Sessions. They have no table: a session is the turns that name it.

use anyhow::Result;
use sqlx::{AssertSqlSafe, types::Json};
use stillroom::{agents::Agent, time::Time};

use crate::{
    fault::Fault,
    logs::Tokens,
    store::{Nanos, Store, history::turns::StoredTurn, prefix_end, resolve_prefix},
};

#[derive(sqlx::FromRow)]
pub struct Session {
    pub session: String,
    pub agent: Agent,
    pub cwd: Option<String>,
    pub parent: Option<String>,
    /// The agent's own, if it gave one.
    pub title: Option<String>,
    pub turn_count: u64,
    #[sqlx(flatten)]
    pub tokens: Tokens,
    #[sqlx(try_from = "Nanos")]
    pub started_at: Time,
    #[sqlx(try_from = "Nanos")]
    pub last_turn_at: Time,
}

/// How many sessions and turns the logs hold.
pub async fn totals(store: &Store) -> sqlx::Result<(u64, u64)> {
    sqlx::query_as(
        "SELECT count(*), coalesce(sum(own), 0)
         FROM (SELECT sum(role = 'own') AS own FROM turns WHERE role IS NOT NULL GROUP BY session, agent)",
    )
    .fetch_one(store.reader())
    .await
}

/// The most recently active first.
pub async fn list(store: &Store, limit: Option<usize>) -> sqlx::Result<Vec<Session>> {
    sqlx::query_as(describe("true")).bind(sql_limit(limit)).fetch_all(store.reader()).await
}

/// The full id of the session that an id, or an unambiguous start of one, names.
pub async fn resolve(store: &Store, typed: &str) -> Result<String> {
    let starting = sqlx::query_scalar(
        "SELECT DISTINCT session FROM turns WHERE session BETWEEN ? AND ? ORDER BY 1 LIMIT 2",
    );
    let matches = starting.bind(typed).bind(prefix_end(typed)).fetch_all(store.reader()).await?;
    Ok(resolve_prefix(typed, matches, "session", "session list")?)
}

/// For a filter, where an unknown session is no error: a short id, as lists print it, made whole.
pub async fn expand(store: &Store, typed: String) -> Result<String> {
    match resolve(store, &typed).await {
        Err(error) if matches!(error.downcast_ref(), Some(Fault::NotFound(_))) => Ok(typed),
        resolved => resolved,
    }
}

pub async fn get(store: &Store, id: &str) -> sqlx::Result<Option<Session>> {
    sqlx::query_as(describe("session = ?")).bind(id).bind(1).fetch_optional(store.reader()).await
}

/// A session's turns in the order they were taken, across all its logs.
pub async fn turns(
    store: &Store,
    session: &Session,
    offset: u32,
    limit: Option<usize>,
) -> sqlx::Result<Vec<StoredTurn>> {
    sqlx::query_as(
        "SELECT * FROM stored_turns WHERE session = ? AND agent = ? AND role <> 'copy'
         ORDER BY at, position LIMIT ? OFFSET ?",
    )
    .bind(&session.session)
    .bind(session.agent)
    .bind(sql_limit(limit))
    .bind(offset)
    .fetch_all(store.reader())
    .await
}

/// The turn that began last in any of these sessions, finished or not.
pub async fn latest_turn(store: &Store, sessions: &[String]) -> sqlx::Result<Option<StoredTurn>> {
    sqlx::query_as(
        "SELECT * FROM stored_turns WHERE session IN (SELECT value FROM json_each(?)) AND role = 'own'
         ORDER BY at DESC, position DESC LIMIT 1",
    )
    .bind(Json(sessions))
    .fetch_optional(store.reader())
    .await
}

/// To SQLite a negative limit is none.
fn sql_limit(limit: Option<usize>) -> i64 {
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(-1)
}

/// The inner query runs on an index alone, so only the sessions returned have their rows read.
fn describe(condition: &'static str) -> AssertSqlSafe<String> {
    AssertSqlSafe(format!(
        "SELECT chosen.*,
             (SELECT session_cwd FROM turns WHERE session = chosen.session AND role IS NOT NULL ORDER BY at) AS cwd,
             (SELECT max(parent_session) FROM turns WHERE session = chosen.session) AS parent,
             (SELECT title FROM turns WHERE session = chosen.session AND title IS NOT NULL ORDER BY at DESC) AS title,
             (SELECT sum(input_tokens) FROM turns WHERE session = chosen.session) AS input_tokens,
             (SELECT sum(output_tokens) FROM turns WHERE session = chosen.session) AS output_tokens
         FROM (
             SELECT session, agent, sum(role = 'own') AS turn_count, min(at) AS started_at, max(at) AS last_turn_at
             FROM turns WHERE role IS NOT NULL AND {condition}
             GROUP BY session, agent ORDER BY last_turn_at DESC, session LIMIT ?
         ) AS chosen
         ORDER BY last_turn_at DESC, session"
    ))
}
