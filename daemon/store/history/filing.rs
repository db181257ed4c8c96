//! Writes the part of a turn's row that comes from its log, and erases it.

use std::{
    collections::HashMap,
    ops::{Not, Range},
};

use serde::{Deserialize, Serialize};
use sqlx::{QueryBuilder, SqliteConnection, types::Json};
use stillroom::agents::Agent;

use crate::{
    logs::{Starter, Tokens, TurnSummary},
    store::{
        ROWS_PER_INSERT,
        history::{
            logs::LogId,
            turns::{Key, Role},
        },
        packed::Packed,
        privacy::lookup::{self, Lookup},
    },
};

/// All that a log says of a turn, besides its events. The fields are columns of `turns`.
///
/// The archive holds these as JSON, so a field may be added, with a default, but not changed.
#[derive(Clone, Debug, Serialize, Deserialize, sqlx::FromRow)]
pub struct TurnHead {
    /// The feedstock id.
    pub id: String,
    pub agent: Agent,
    pub session: String,
    pub turn_id: String,
    pub at: i64,
    pub changed_at: i64,
    pub position: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordinal: Option<u32>,
    pub gist: i64,
    /// The version of the parser that read it: see `formats::version`.
    pub version: i64,
    pub role: Role,
    pub started_by: Starter,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub headless: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub copied: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub rewound: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub cut_short: bool,
    #[sqlx(flatten)]
    pub tokens: Tokens,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo_root: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

/// The reading of a log that a turn comes from.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub struct Filing {
    pub log: LogId,
    pub pass: i64,
    /// When the turn counts as finished: at once, or after its log has been idle.
    pub settled_at: i64,
    /// Whether no log has the turn any more, and it stays only because `index.archive` is on.
    pub kept: bool,
}

/// What the index has of a turn from a log.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct ExistingTurn {
    pub key: Key,
    pub id: String,
    pub log: LogId,
    pub pass: i64,
    pub kept: bool,
    pub version: i64,
    pub changed_at: i64,
    pub event_count: u32,
    #[sqlx(json)]
    pub inputs: Vec<String>,
}

/// A turn, and what its new events come to.
pub struct Upsert<'a> {
    pub head: &'a TurnHead,
    pub filing: Filing,
    pub event_count: u32,
    /// The number of the first new event.
    pub first: u32,
    /// With all of the turn's inputs, and not only the new.
    pub outcome: TurnSummary<'a>,
    /// The outcome's, ready to be stored.
    pub answer: &'a Packed,
}

#[derive(Clone, Copy, sqlx::FromRow)]
pub struct Written {
    pub key: Key,
    pub has_feedstock: bool,
}

#[derive(sqlx::FromRow)]
pub struct HeadRow {
    pub key: Key,
    #[sqlx(flatten)]
    pub head: TurnHead,
    #[sqlx(flatten)]
    pub filing: Filing,
}

pub async fn heads(db: &mut SqliteConnection, turns: &[Key]) -> sqlx::Result<Vec<HeadRow>> {
    let sql =
        "SELECT * FROM turns WHERE key IN (SELECT value FROM json_each(?)) AND log IS NOT NULL";
    sqlx::query_as(sql).bind(Json(turns)).fetch_all(db).await
}

/// The next turns from logs that a lookup finds, in the order of their keys.
pub async fn heads_after(
    db: &mut SqliteConnection,
    lookup: Option<&Lookup>,
    key: Key,
    limit: u32,
) -> sqlx::Result<Vec<HeadRow>> {
    let mut sql = QueryBuilder::new("SELECT * FROM turns WHERE +log IS NOT NULL AND ");
    lookup::push(&mut sql, "turns", lookup);
    sql.push(" AND key > ").push_bind(key).push(" ORDER BY key LIMIT ").push_bind(limit);
    sql.build_query_as().fetch_all(db).await
}

pub async fn filed(db: &mut SqliteConnection, ids: &[&str]) -> sqlx::Result<Vec<ExistingTurn>> {
    let query = sqlx::query_as(
        "SELECT turns.key, turns.id, log, pass, kept, version, changed_at, event_count, inputs
         FROM json_each(?) CROSS JOIN turns ON turns.id = value WHERE log IS NOT NULL",
    );
    query.bind(Json(ids)).fetch_all(db).await
}

/// Adds to turns, or makes them. The result is in their order.
///
/// A turn keeps the repository that it was first seen in: its folder may be another's by now.
pub async fn upsert(db: &mut SqliteConnection, turns: &[Upsert<'_>]) -> sqlx::Result<Vec<Written>> {
    let mut written = HashMap::new();
    for turns in turns.chunks(ROWS_PER_INSERT) {
        let mut insert = QueryBuilder::new(
            "INSERT INTO turns (id, agent, session, turn_id, at, changed_at, position, ordinal, gist, version, role,
                 started_by, headless, copied, rewound, cut_short, input_tokens, output_tokens, session_cwd,
                 parent_session, cwd, repo, repo_root, branch, log, pass, settled_at, kept, event_count,
                 title, prompt, answer, inputs) ",
        );
        insert.push_values(
            turns,
            |mut row, Upsert { head, filing, event_count, outcome, answer, .. }| {
                row.push_bind(&head.id).push_bind(head.agent).push_bind(&head.session);
                row.push_bind(&head.turn_id).push_bind(head.at).push_bind(head.changed_at);
                row.push_bind(head.position).push_bind(head.ordinal).push_bind(head.gist);
                row.push_bind(head.version).push_bind(head.role).push_bind(head.started_by);
                row.push_bind(head.headless).push_bind(head.copied).push_bind(head.rewound);
                row.push_bind(head.cut_short).push_bind(head.tokens.input_tokens);
                row.push_bind(head.tokens.output_tokens).push_bind(&head.session_cwd);
                row.push_bind(&head.parent_session).push_bind(&head.cwd).push_bind(&head.repo);
                row.push_bind(&head.repo_root).push_bind(&head.branch).push_bind(filing.log);
                row.push_bind(filing.pass).push_bind(filing.settled_at).push_bind(filing.kept);
                row.push_bind(event_count).push_bind(outcome.title).push_bind(outcome.prompt);
                row.push_bind(answer).push_bind(Json(&outcome.inputs));
            },
        );
        insert.push(
            " ON CONFLICT (id) DO UPDATE SET
                 (at, changed_at, position, ordinal, gist, version, started_by, headless, copied, cut_short,
                  input_tokens, output_tokens, session_cwd, cwd, branch, log, pass, settled_at, kept, event_count, inputs)
                 = (excluded.at, excluded.changed_at, excluded.position, excluded.ordinal, excluded.gist,
                    excluded.version, excluded.started_by, excluded.headless, excluded.copied, excluded.cut_short,
                    excluded.input_tokens, excluded.output_tokens, excluded.session_cwd, excluded.cwd, excluded.branch,
                    excluded.log, excluded.pass, excluded.settled_at, excluded.kept, excluded.event_count, excluded.inputs),
                 role = iif(role = 'copy', role, excluded.role),
                 rewound = excluded.rewound OR (rewound AND version = excluded.version),
                 parent_session = coalesce(excluded.parent_session, parent_session),
                 repo = iif(log IS NULL, coalesce(excluded.repo, repo), coalesce(repo, excluded.repo)),
                 repo_root = coalesce(repo_root, excluded.repo_root),
                 title = iif(event_count = 0, excluded.title, coalesce(excluded.title, title)),
                 prompt = iif(event_count = 0 OR prompt = '', excluded.prompt, prompt),
                 answer = iif(event_count = 0, excluded.answer, coalesce(excluded.answer, answer))
             RETURNING id, key, note IS NOT NULL",
        );
        let rows = insert.build_query_as::<(String, Key, bool)>().persistent(false);
        for (id, key, has_feedstock) in rows.fetch_all(&mut *db).await? {
            written.insert(id, Written { key, has_feedstock });
        }
    }
    let written: Vec<_> = turns.iter().map(|turn| written[&turn.head.id]).collect();
    let edits = turns.iter().zip(&written).flat_map(|(turn, written)| {
        (turn.first..).zip(&turn.outcome.files).map(|(rank, path)| (written.key, path, rank))
    });
    let insert = sqlx::query(
        "INSERT OR IGNORE INTO edits SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?)",
    );
    insert.bind(Json(edits.collect::<Vec<_>>())).execute(db).await?;
    Ok(written)
}

/// Takes away the events of these turns, so that the next [`upsert`] starts them afresh.
pub async fn empty(db: &mut SqliteConnection, turns: &[Key]) -> sqlx::Result<()> {
    for_keys(
        db,
        turns,
        &[
            "DELETE FROM events WHERE turn IN (SELECT value FROM json_each(?))",
            "DELETE FROM edits WHERE turn IN (SELECT value FROM json_each(?))",
            "DELETE FROM landmarks WHERE turn IN (SELECT value FROM json_each(?))",
            "UPDATE turns SET event_count = 0 WHERE key IN (SELECT value FROM json_each(?))",
        ],
    )
    .await
}

/// Erases all that came from a log. A turn that has a feedstock stays listed by it.
pub async fn erase(db: &mut SqliteConnection, turns: &[Key]) -> sqlx::Result<()> {
    empty(db, turns).await?;
    for_keys(
        db,
        turns,
        &[
            "DELETE FROM turns WHERE note IS NULL AND key IN (SELECT value FROM json_each(?))",
            "UPDATE turns SET log = NULL, role = NULL, kept = 0, gist = 0, title = NULL, prompt = '',
                 answer = NULL, inputs = '[]'
             WHERE key IN (SELECT value FROM json_each(?))",
            "DELETE FROM turns_to_archive WHERE turn IN (SELECT value FROM json_each(?))",
        ],
    )
    .await
}

/// Notes that no log has these turns any more.
pub async fn keep(db: &mut SqliteConnection, turns: &[Key]) -> sqlx::Result<()> {
    let sql =
        "UPDATE turns SET kept = 1, settled_at = 0 WHERE key IN (SELECT value FROM json_each(?))";
    for_keys(db, turns, &[sql]).await
}

/// Drops the repository of these turns, for the next [`upsert`] to set.
pub async fn unplace(db: &mut SqliteConnection, turns: &[Key]) -> sqlx::Result<()> {
    let sql = "UPDATE turns SET repo = NULL, repo_root = NULL WHERE key IN (SELECT value FROM json_each(?))";
    for_keys(db, turns, &[sql]).await
}

async fn for_keys(
    db: &mut SqliteConnection,
    turns: &[Key],
    statements: &[&'static str],
) -> sqlx::Result<()> {
    for &statement in if turns.is_empty() { &[] } else { statements } {
        sqlx::query(statement).bind(Json(turns)).execute(&mut *db).await?;
    }
    Ok(())
}

/// Any growth of a log shows that its open turn is still running.
pub async fn postpone_settling(db: &mut SqliteConnection, filing: Filing) -> sqlx::Result<()> {
    let query = sqlx::query(
        "UPDATE turns SET settled_at = ? WHERE settled_at > 0
         AND key = (SELECT key FROM turns WHERE log = ? AND pass = ? ORDER BY position DESC LIMIT 1)",
    );
    query.bind(filing.settled_at).bind(filing.log).bind(filing.pass).execute(db).await.map(drop)
}

/// The keys and ids of the turns at some positions, in one pass over a log.
pub async fn at_positions(
    db: &mut SqliteConnection,
    filing: Filing,
    positions: Range<u32>,
) -> sqlx::Result<Vec<(Key, String)>> {
    let query = sqlx::query_as(
        "SELECT key, id FROM turns WHERE log = ? AND pass = ? AND position >= ? AND position < ?",
    );
    let query = query.bind(filing.log).bind(filing.pass);
    query.bind(positions.start).bind(positions.end).fetch_all(db).await
}

pub async fn rewind(db: &mut SqliteConnection, turns: &[Key]) -> sqlx::Result<()> {
    let sql = "UPDATE turns SET rewound = 1 WHERE key IN (SELECT value FROM json_each(?))";
    for_keys(db, turns, &[sql]).await
}

/// Marks the turns of these sessions that a later log of theirs has undone.
pub async fn apply_reverts(db: &mut SqliteConnection, sessions: &[&str]) -> sqlx::Result<()> {
    let query = sqlx::query(
        "UPDATE turns SET rewound = 1 WHERE key IN (
             SELECT turns.key FROM json_each(?)
             CROSS JOIN logs AS later ON later.session = value AND later.reverts_to IS NOT NULL
             CROSS JOIN turns ON turns.session = value AND ordinal >= later.reverts_to AND NOT rewound
             CROSS JOIN logs AS own ON own.id = log AND own.began_at < later.began_at
         )",
    );
    query.bind(Json(sessions)).execute(db).await.map(drop)
}

/// The turns of a log that no pass since `pass` has seen, and that are not yet known as kept.
pub async fn older_than(
    db: &mut SqliteConnection,
    log: LogId,
    pass: i64,
) -> sqlx::Result<Vec<Key>> {
    let query = sqlx::query_scalar("SELECT key FROM turns WHERE log = ? AND pass < ? AND NOT kept");
    query.bind(log).bind(pass).fetch_all(db).await
}
