//! What `stats` counts. Each query covers what happened from `since` on.

use chrono::{Local, NaiveDate};
use stillroom::{agents::Agent, time::Time};

use crate::store::{Nanos, Store, nanos};

/// The turns of one session in one place and one quarter of an hour, which no midnight divides.
#[derive(sqlx::FromRow)]
pub struct Stint {
    #[sqlx(try_from = "Nanos")]
    pub at: Time,
    pub agent: Agent,
    pub session: String,
    /// The main worktree, or the folder if that is in no repository.
    pub root: Option<String>,
    pub turns: u64,
}

#[derive(sqlx::FromRow)]
pub struct Edited {
    pub file: String,
    pub root: Option<String>,
    pub cwd: Option<String>,
    pub turns: u64,
}

#[derive(sqlx::FromRow)]
pub struct Spent {
    pub day: String,
    pub stage: String,
    pub calls: u64,
    pub tokens: u64,
}

pub async fn stints(store: &Store, since: Time) -> sqlx::Result<Vec<Stint>> {
    let query = sqlx::query_as(
        "SELECT min(at) AS at, agent, session, coalesce(repo_root, cwd) AS root, count(*) AS turns
         FROM turns WHERE role = 'own' AND turns.at >= ?
         GROUP BY turns.at / 900000000000, agent, session, root",
    );
    query.bind(nanos(since)).fetch_all(store.reader()).await
}

/// A subagent's edits count too.
pub async fn edits(store: &Store, since: Time) -> sqlx::Result<Vec<Edited>> {
    let query = sqlx::query_as(
        "SELECT path AS file, coalesce(repo_root, cwd) AS root, cwd, count(*) AS turns
         FROM turns CROSS JOIN edits ON turn = key WHERE role <> 'copy' AND at >= ?
         GROUP BY 1, 2, 3",
    );
    query.bind(nanos(since)).fetch_all(store.reader()).await
}

pub async fn skills(store: &Store, ledger: &str, since: Time) -> sqlx::Result<Vec<(String, u64)>> {
    let query = sqlx::query_as(
        "SELECT skill.value, count(*)
         FROM ledger_rows CROSS JOIN ledger_days ON ledger_days.id = day
         CROSS JOIN ledgers ON ledgers.id = ledger, json_each(skills) AS skill
         WHERE ledgers.root = ? AND skills <> '[]' AND time >= ? GROUP BY 1",
    );
    let since = since.with_timezone(&Local).format("%Y-%m-%d %H:%M").to_string();
    query.bind(ledger).bind(since).fetch_all(store.reader()).await
}

pub async fn claims_by_status(store: &Store) -> sqlx::Result<Vec<(String, u64)>> {
    sqlx::query_as("SELECT status, count(*) FROM claims GROUP BY 1").fetch_all(store.reader()).await
}

pub async fn spend(store: &Store, since: NaiveDate) -> sqlx::Result<Vec<Spent>> {
    let query = sqlx::query_as("SELECT * FROM spend WHERE day >= ? ORDER BY day, stage");
    query.bind(since.to_string()).fetch_all(&store.durable).await
}
