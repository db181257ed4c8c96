//! Writes the part of a turn that comes from its log.

use sqlx::{SqliteConnection, types::Json};
use stillroom::agents::Agent;

use crate::{
    logs::{Turn, feedstock_id},
    store::{
        history::{
            logs::LogId,
            turns::{Key, Role},
        },
        nanos,
    },
};

/// A parsed turn, with what ingest has worked out about it.
pub struct Entry<'a> {
    pub turn: &'a Turn,
    pub agent: Agent,
    pub log: LogId,
    pub pass: i64,
    pub role: Role,
    pub parent_session: Option<&'a str>,
    pub at: i64,
    pub settled_at: i64,
    pub repo: Option<&'a str>,
    pub repo_root: Option<&'a str>,
}

/// The same message under another session: one of the two is a fork's copy.
#[derive(sqlx::FromRow)]
pub struct Twin {
    pub key: Key,
    pub session: String,
    pub parent_session: Option<String>,
    pub began_at: Option<i64>,
    pub born_at: i64,
}

#[derive(sqlx::FromRow)]
pub struct Written {
    pub key: Key,
    pub has_feedstock: bool,
}

/// Returns nothing if another log has a later state of the same turn, as a backup would not.
pub async fn put(db: &mut SqliteConnection, entry: &Entry<'_>) -> sqlx::Result<Option<Written>> {
    let turn = entry.turn;
    sqlx::query_as(
        "INSERT INTO turns (id, agent, session, turn_id, at, log, pass, role, position, changed_at, settled_at,
             session_cwd, parent_session, cwd, repo, repo_root, branch, prompt, answer, inputs, files, commands, cut_short)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21, ?22, ?23)
         ON CONFLICT (id) DO UPDATE SET
             (at, log, pass, role, position, changed_at, settled_at,
              session_cwd, parent_session, cwd, repo, repo_root, branch, prompt, answer, inputs, files, commands, cut_short)
             = (?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, coalesce(?15, repo), ?16, ?17, ?18, ?19, ?20, ?21, ?22, ?23)
         WHERE log IS NULL OR log = ?6 OR changed_at <= ?10
         RETURNING key, note IS NOT NULL AS has_feedstock",
    )
    .bind(feedstock_id(entry.agent, &turn.session.id, &turn.id))
    .bind(entry.agent)
    .bind(&turn.session.id)
    .bind(&turn.id)
    .bind(entry.at)
    .bind(entry.log)
    .bind(entry.pass)
    .bind(entry.role)
    .bind(turn.position)
    .bind(turn.changed_at.map_or(entry.at, nanos))
    .bind(entry.settled_at)
    .bind(&turn.session.cwd)
    .bind(entry.parent_session)
    .bind(&turn.place.cwd)
    .bind(entry.repo)
    .bind(entry.repo_root)
    .bind(&turn.place.branch)
    .bind(&turn.prompt)
    .bind(&turn.answer)
    .bind(Json(&turn.inputs))
    .bind(Json(&turn.files))
    .bind(Json(&turn.commands))
    .bind(turn.cut_short)
    .fetch_optional(db)
    .await
}

/// Of some turn ids, each with its time, those that the index already has.
pub async fn known_ids(
    db: &mut SqliteConnection,
    turns: &[(i64, &str)],
) -> sqlx::Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "SELECT turn_id FROM json_each(?) CROSS JOIN turns INDEXED BY turns_by_time
         ON at = value ->> 0 AND turn_id = value ->> 1",
    );
    query.bind(Json(turns)).fetch_all(db).await
}

pub async fn twin(db: &mut SqliteConnection, turn: &Turn, at: i64) -> sqlx::Result<Option<Twin>> {
    sqlx::query_as(
        "SELECT key, session, parent_session, began_at, born_at FROM turns JOIN logs ON logs.id = log
         WHERE at = ? AND role = 'own' AND turn_id = ? AND session <> ? AND prompt = ?",
    )
    .bind(at)
    .bind(&turn.id)
    .bind(&turn.session.id)
    .bind(&turn.prompt)
    .fetch_optional(db)
    .await
}

pub async fn mark_as_copy(
    db: &mut SqliteConnection,
    turn: Key,
    parent_session: &str,
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "UPDATE turns SET role = 'copy', parent_session = coalesce(parent_session, ?) WHERE key = ?",
    );
    query.bind(parent_session).bind(turn).execute(db).await?;
    Ok(())
}

/// Any growth of a log shows that its open turn is still running.
pub async fn postpone_settling(
    db: &mut SqliteConnection,
    log: LogId,
    until: i64,
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "UPDATE turns SET settled_at = ? WHERE settled_at > 0
         AND key = (SELECT key FROM turns WHERE log = ? ORDER BY position DESC LIMIT 1)",
    );
    query.bind(until).bind(log).execute(db).await?;
    Ok(())
}

/// The turns of one pass over a log, from a position on.
pub async fn from_position(
    db: &mut SqliteConnection,
    log: LogId,
    pass: i64,
    position: u32,
) -> sqlx::Result<Vec<Key>> {
    let query =
        sqlx::query_scalar("SELECT key FROM turns WHERE log = ? AND position >= ? AND pass = ?");
    query.bind(log).bind(position).bind(pass).fetch_all(db).await
}

/// The turns of a log that no pass since `pass` has seen.
pub async fn older_than(
    db: &mut SqliteConnection,
    log: LogId,
    pass: i64,
) -> sqlx::Result<Vec<Key>> {
    sqlx::query_scalar("SELECT key FROM turns WHERE log = ? AND pass < ?")
        .bind(log)
        .bind(pass)
        .fetch_all(db)
        .await
}

/// Forgets the dialogue of these turns. A turn that has a feedstock stays listed by it.
pub async fn forget(db: &mut SqliteConnection, turns: &[Key]) -> sqlx::Result<()> {
    if turns.is_empty() {
        return Ok(());
    }
    for statement in [
        "DELETE FROM turns WHERE note IS NULL AND key IN (SELECT value FROM json_each(?))",
        "UPDATE turns SET log = NULL, role = NULL, prompt = '', answer = NULL, inputs = '[]', files = '[]', commands = '[]'
         WHERE key IN (SELECT value FROM json_each(?))",
    ] {
        sqlx::query(statement).bind(Json(turns)).execute(&mut *db).await?;
    }
    Ok(())
}
