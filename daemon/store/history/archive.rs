//! The copy of the dialogue that `index.archive` keeps in the durable database.

use sqlx::types::Json;
use stillroom::agents::Agent;

use crate::{
    fs::stamp::Stamp,
    store::{Store, nanos, privacy::forgotten::Outline},
};

/// A log as it stood when its turns were taken.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Source {
    pub path: String,
    pub agent: Agent,
    #[sqlx(flatten)]
    pub stamp: Stamp,
    pub pass: i64,
    pub began_at: Option<i64>,
    pub born_at: i64,
    /// Whether the log has been deleted, so that the archive has the only copy.
    #[sqlx(default)]
    pub gone: bool,
}

#[derive(Clone, sqlx::FromRow)]
pub struct ArchivedTurn {
    #[sqlx(flatten)]
    pub outline: Outline,
    pub position: u32,
    pub cut_short: bool,
    pub branch: Option<String>,
    pub prompt: String,
    pub answer: Option<String>,
    #[sqlx(json)]
    pub inputs: Vec<String>,
    #[sqlx(json)]
    pub files: Vec<String>,
    #[sqlx(json)]
    pub commands: Vec<String>,
}

pub async fn sources(store: &Store) -> sqlx::Result<Vec<Source>> {
    sqlx::query_as("SELECT * FROM archived_logs").fetch_all(&store.durable).await
}

pub async fn indexed_sources(store: &Store) -> sqlx::Result<Vec<Source>> {
    sqlx::query_as(
        "SELECT path, agent, inode, size, modified_ns, pass, began_at, born_at FROM logs",
    )
    .fetch_all(store.reader())
    .await
}

pub async fn turns(store: &Store, log: &str) -> sqlx::Result<Vec<ArchivedTurn>> {
    let query = sqlx::query_as("SELECT * FROM archived_turns WHERE log = ? ORDER BY position");
    query.bind(log).fetch_all(&store.durable).await
}

pub async fn indexed_turns(store: &Store, log: &str) -> sqlx::Result<Vec<ArchivedTurn>> {
    let query =
        sqlx::query_as("SELECT turns.* FROM turns JOIN logs ON logs.id = log WHERE path = ?");
    query.bind(log).fetch_all(store.reader()).await
}

/// Replaces what is kept of some logs, with one flush to disk.
pub async fn put(store: &Store, logs: &[(Source, Vec<ArchivedTurn>)]) -> sqlx::Result<()> {
    let mut db = store.durable.begin().await?;
    for (source, turns) in logs {
        sqlx::query("DELETE FROM archived_logs WHERE path = ?")
            .bind(&source.path)
            .execute(&mut *db)
            .await?;
        sqlx::query("INSERT INTO archived_logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")
            .bind(&source.path)
            .bind(source.agent)
            .bind(source.stamp.inode)
            .bind(source.stamp.size)
            .bind(source.stamp.modified_ns)
            .bind(source.pass)
            .bind(source.began_at)
            .bind(source.born_at)
            .bind(source.gone)
            .execute(&mut *db)
            .await?;
        for turn @ ArchivedTurn { outline, .. } in turns {
            // A turn whose log has moved is taken over from the old path.
            sqlx::query(
                "INSERT OR REPLACE INTO archived_turns
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )
            .bind(&outline.id)
            .bind(&source.path)
            .bind(&outline.session)
            .bind(&outline.turn_id)
            .bind(nanos(outline.at))
            .bind(outline.role)
            .bind(turn.position)
            .bind(outline.changed_at)
            .bind(turn.cut_short)
            .bind(&outline.session_cwd)
            .bind(&outline.parent_session)
            .bind(&outline.cwd)
            .bind(&outline.repo)
            .bind(&outline.repo_root)
            .bind(&turn.branch)
            .bind(&turn.prompt)
            .bind(&turn.answer)
            .bind(Json(&turn.inputs))
            .bind(Json(&turn.files))
            .bind(Json(&turn.commands))
            .execute(&mut *db)
            .await?;
        }
    }
    db.commit().await
}

pub async fn mark_gone(store: &Store, logs: &[String]) -> sqlx::Result<()> {
    let query = sqlx::query(
        "UPDATE archived_logs SET gone = 1 WHERE NOT gone AND path IN (SELECT value FROM json_each(?))",
    );
    query.bind(Json(logs)).execute(&store.durable).await.map(drop)
}

/// Drops the logs that were still on disk while the archive was on. Says whether there were any.
pub async fn drop_all_but_gone(store: &Store) -> sqlx::Result<bool> {
    let query = sqlx::query("DELETE FROM archived_logs WHERE NOT gone");
    Ok(query.execute(&store.durable).await?.rows_affected() > 0)
}

pub async fn remove(store: &Store, log: &str) -> sqlx::Result<()> {
    let query = sqlx::query("DELETE FROM archived_logs WHERE path = ?");
    query.bind(log).execute(&store.durable).await.map(drop)
}

/// How many turns exist nowhere but in the archive.
pub async fn turns_of_gone_logs(store: &Store) -> sqlx::Result<u64> {
    sqlx::query_scalar(
        "SELECT count(*) FROM archived_turns JOIN archived_logs ON path = log WHERE gone",
    )
    .fetch_one(&store.durable)
    .await
}
