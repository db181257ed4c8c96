//! Finds commits, pull requests and task lists without reading every turn's events. A row only
//! points to its event, and holds none of its words.

use chrono::TimeDelta;
use sqlx::{QueryBuilder, SqliteConnection, types::Json};
use stillroom::time::Time;

use super::{
    turns::Key,
    work::{TurnActivity, WORK_COLUMNS},
};
use crate::{
    digest,
    fs::git::changes::Commit,
    logs::{Event, Kind},
    redact::redact,
    store::{Nanos, Store, nanos},
};

/// How far a commit's author time may be from the log's record of it. Hooks run in between.
const COMMIT_DELAY: TimeDelta = TimeDelta::minutes(2);

/// An event, and the work that it was part of.
#[derive(Clone, sqlx::FromRow)]
pub struct Landmark {
    #[sqlx(flatten)]
    pub work: TurnActivity,
    /// Its place among the turn's events.
    pub number: u32,
    #[sqlx(try_from = "Nanos")]
    pub time: Time,
}

/// An event that may be the making of a commit.
#[derive(sqlx::FromRow)]
pub struct CommitMatch {
    #[sqlx(flatten)]
    pub landmark: Landmark,
    /// The commit's place among those that were asked about.
    pub commit_index: u32,
    pub has_hash: bool,
    pub has_subject: bool,
    /// Whether it was logged at the commit's author time, which a rebase keeps.
    pub has_time: bool,
}

/// Each turn comes with the number of the first of its new events.
pub async fn insert(
    db: &mut SqliteConnection,
    turns: Vec<(Key, u32, &[Event])>,
) -> sqlx::Result<()> {
    let mut rows = Vec::new();
    for (turn, first, events) in turns {
        for (number, event) in (first..).zip(events) {
            let (name, subject) = match event.kind {
                Kind::Commit => (event.subject.as_str(), Some(digest::number(&event.text))),
                Kind::PullRequest => (event.text.rsplit('/').next().unwrap_or_default(), None),
                Kind::Task => ("", None),
                _ => continue,
            };
            rows.push((turn, number, event.kind, event.at.map_or(0, nanos), name, subject));
        }
    }
    if !rows.is_empty() {
        let insert = sqlx::query(
            "INSERT OR REPLACE INTO landmarks
             SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4, value ->> 5 FROM json_each(?)",
        );
        insert.bind(Json(rows)).execute(db).await?;
    }
    Ok(())
}

/// The events that have a commit's hash, or its subject and time.
pub async fn commits(store: &Store, commits: &[&Commit]) -> sqlx::Result<Vec<CommitMatch>> {
    let wanted = commits.iter().map(|commit| {
        let subject = digest::number(redact(commit.subject.trim()).as_bytes());
        let [from, to] = [-COMMIT_DELAY, COMMIT_DELAY].map(|by| nanos(commit.authored + by));
        (&commit.hash, subject, from, to)
    });
    let mut sql = QueryBuilder::new(
        "WITH wanted (commit_index, hash, digest, earliest, latest) AS MATERIALIZED (
             SELECT key, value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(",
    );
    sql.push_bind(Json(wanted.collect::<Vec<_>>())).push(format!(
        ")), found AS (
             SELECT * FROM wanted CROSS JOIN landmarks INDEXED BY landmarks_by_name
             ON kind = 'commit' AND name BETWEEN substr(hash, 1, 7) AND substr(hash, 1, 7) || 'g'
             UNION
             SELECT * FROM wanted CROSS JOIN landmarks INDEXED BY landmarks_by_subject
             ON subject = digest AND time BETWEEN earliest AND latest
         )
         SELECT {WORK_COLUMNS}, number, time, commit_index, subject = digest AS has_subject,
             name <> '' AND (instr(hash, name) = 1 OR instr(name, hash) = 1) AS has_hash,
             time BETWEEN earliest AND latest AS has_time
         FROM found CROSS JOIN stored_turns AS turns ON key = turn WHERE role <> 'copy'"
    ));
    sql.build_query_as().fetch_all(store.reader()).await
}

/// Where a pull request with this number was opened, in any repository.
pub async fn pull_requests(store: &Store, number: &str) -> sqlx::Result<Vec<Landmark>> {
    let mut sql = QueryBuilder::new(format!(
        "SELECT {WORK_COLUMNS}, number, time FROM landmarks CROSS JOIN stored_turns AS turns ON key = turn
         WHERE role <> 'copy' AND kind = 'pull_request' AND name = "
    ));
    sql.push_bind(number).build_query_as().fetch_all(store.reader()).await
}

/// A session's latest turns that have an event of some kind, oldest first. Those that were undone
/// are left out, and so are subagents' task lists.
pub async fn turns_with(
    store: &Store,
    session: &str,
    kinds: &[Kind],
    limit: u32,
) -> sqlx::Result<Vec<Key>> {
    let query = sqlx::query_scalar(
        "SELECT key FROM (
             SELECT key, at, position FROM turns
             WHERE (session = ?1 AND role <> 'copy' OR parent_session = ?1 AND role = 'delegated')
                 AND NOT rewound AND EXISTS (
                     SELECT 1 FROM landmarks WHERE turn = turns.key AND (session = ?1 OR +kind <> 'task')
                         AND +kind IN (SELECT value FROM json_each(?2))
                 )
             ORDER BY at DESC, position DESC LIMIT ?3
         ) ORDER BY at, position",
    );
    query.bind(session).bind(Json(kinds)).bind(limit).fetch_all(store.reader()).await
}
