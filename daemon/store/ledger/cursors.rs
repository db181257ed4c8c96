//! Ledgers, and how far each has turned the logs' events into rows.

use std::collections::HashMap;

use chrono::Utc;
use serde::{Deserialize, Serialize};
use sqlx::{QueryBuilder, types::Json};
use stillroom::{agents::Agent, time::Time};

use crate::{
    fs::stamp::Stamp,
    logs::source::LogFile,
    store::{
        Nanos, ROWS_PER_INSERT, Store,
        history::{logs::LogId, turns::Key},
        nanos,
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, sqlx::Type)]
#[sqlx(transparent)]
pub struct LedgerId(i64);

/// A log, as one ledger sees it.
#[derive(Clone, Deserialize)]
pub struct KnownLog {
    pub path: String,
    pub agent: Agent,
    pub stamp: Stamp,
    /// Absent for a log outside the sources, which the index does not hold.
    pub reading: Option<LogRevision>,
    /// Whether it has changed since the ledger took it in, or has rows that have become due.
    pub is_behind: bool,
    /// The lines that an older index had covered.
    pub inherited_lines: i64,
    /// Why it cannot be read.
    pub error: Option<String>,
    pub errno: Option<i32>,
}

/// Names the stored events of a log. As long as it stays the same, they only grow.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LogRevision {
    log: LogId,
    pass: i64,
    revision: i64,
}

impl KnownLog {
    pub fn outside(path: String, &LogFile { agent, stamp, .. }: &LogFile, is_behind: bool) -> Self {
        Self {
            path,
            agent,
            stamp,
            reading: None,
            is_behind,
            inherited_lines: 0,
            error: None,
            errno: None,
        }
    }
}

/// The fields are columns of `ledger_logs`.
pub struct Cursor {
    pub path: String,
    pub stamp: Stamp,
    pub due_at: Option<i64>,
    pub state: String,
}

pub async fn roots(store: &Store) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar("SELECT root FROM ledgers").fetch_all(store.reader()).await
}

pub async fn register(store: &Store, root: &str) -> sqlx::Result<LedgerId> {
    let known = sqlx::query_scalar("SELECT id FROM ledgers WHERE root = ?").bind(root);
    if let Some(id) = known.fetch_optional(store.reader()).await? {
        return Ok(id);
    }
    let new = sqlx::query_scalar(
        "INSERT INTO ledgers (root) VALUES (?) ON CONFLICT DO UPDATE SET root = root RETURNING id",
    );
    let mut db = store.write().await?;
    let id = new.bind(root).fetch_one(&mut *db).await?;
    db.commit().await.map(|()| id)
}

/// The logs that have been read to their end, and that changed since a time or have rows that are due.
///
/// Every sync reads these, so they come as one value. Each array has the fields of its struct.
pub async fn logs(
    store: &Store,
    ledger: LedgerId,
    since: Time,
    only_behind: bool,
) -> sqlx::Result<Vec<KnownLog>> {
    let query = sqlx::query_scalar::<_, Json<Vec<KnownLog>>>(
        "WITH listed AS (
             SELECT id, logs.path, agent, logs.inode, logs.size, logs.modified_ns, pass, revision, error, errno,
                 coalesce(due_at <= ?3, 0)
                     OR (logs.inode, logs.size, logs.modified_ns) IS NOT (own.inode, own.size, own.modified_ns) AS is_behind,
                 iif(pass = 0 AND logs.inode = own.inode, inherited_lines, 0) AS inherited
             FROM logs LEFT JOIN ledger_logs AS own ON ledger = ?1 AND own.path = logs.path
             WHERE caught_up AND NOT gone AND id IN (
                 SELECT id FROM logs WHERE modified_ns >= ?2
                 UNION ALL
                 SELECT id FROM ledger_logs INDEXED BY ledger_logs_due CROSS JOIN logs USING (path)
                 WHERE ledger = ?1 AND due_at <= ?3
             )
         )
         SELECT json_group_array(json_array(
             path, agent, json_array(inode, size, modified_ns), json_array(id, pass, revision),
             json(iif(is_behind, 'true', 'false')), inherited, error, errno
         )) FROM listed WHERE is_behind OR NOT ?4",
    );
    let query = query.bind(ledger).bind(nanos(since)).bind(nanos(Utc::now())).bind(only_behind);
    Ok(query.fetch_one(store.reader()).await?.0)
}

/// By path, how each log stood when the ledger took it in, and whether it has rows that are due.
pub async fn all(store: &Store, ledger: LedgerId) -> sqlx::Result<HashMap<String, (Stamp, bool)>> {
    let query = sqlx::query_scalar::<_, Json<_>>(
        "SELECT json_group_object(path, json_array(
             json_array(inode, size, modified_ns), json(iif(due_at <= ?, 'true', 'false'))
         )) FROM ledger_logs WHERE ledger = ?",
    );
    Ok(query.bind(nanos(Utc::now())).bind(ledger).fetch_one(store.reader()).await?.0)
}

pub async fn states(
    store: &Store,
    ledger: LedgerId,
    paths: &[&str],
) -> sqlx::Result<HashMap<String, String>> {
    let query = sqlx::query_as(
        "SELECT path, state FROM ledger_logs WHERE ledger = ? AND path IN (SELECT value FROM json_each(?))",
    );
    Ok(query.bind(ledger).bind(Json(paths)).fetch_all(store.reader()).await?.into_iter().collect())
}

/// The key and time of each turn of some logs, from a position on and in their order. The numbers
/// that come with the logs are handed back.
pub async fn turns_from(
    store: &Store,
    logs: &[(usize, LogRevision, u32)],
) -> sqlx::Result<Vec<(usize, Key, i64)>> {
    let query = sqlx::query_scalar::<_, Json<_>>(
        "SELECT json_group_array(json_array(value ->> 0, turns.key, at) ORDER BY log, position) FROM json_each(?)
         CROSS JOIN turns ON log = value ->> '$[1].log' AND pass = value ->> '$[1].pass' AND position >= value ->> 2",
    );
    Ok(query.bind(Json(logs)).fetch_one(store.reader()).await?.0)
}

/// Also counts the rows that were appended on the way.
pub async fn save(
    store: &Store,
    ledger: LedgerId,
    cursors: &[Cursor],
    rows: u32,
) -> sqlx::Result<()> {
    let mut db = store.write().await?;
    let count = sqlx::query("UPDATE ledgers SET unreported = unreported + ? WHERE id = ?");
    count.bind(rows).bind(ledger).execute(&mut *db).await?;
    for cursors in cursors.chunks(ROWS_PER_INSERT) {
        let mut insert = QueryBuilder::new(
            "INSERT INTO ledger_logs (ledger, path, inode, size, modified_ns, due_at, state) ",
        );
        insert.push_values(cursors, |mut row, Cursor { path, stamp, due_at, state }| {
            row.push_bind(ledger).push_bind(path).push_bind(stamp.inode).push_bind(stamp.size);
            row.push_bind(stamp.modified_ns).push_bind(due_at).push_bind(state);
        });
        insert.push(
            " ON CONFLICT DO UPDATE SET (inode, size, modified_ns, due_at, state)
              = (excluded.inode, excluded.size, excluded.modified_ns, excluded.due_at, excluded.state)",
        );
        insert.build().persistent(false).execute(&mut *db).await?;
    }
    db.commit().await
}

/// Has these logs gone through from their start.
pub async fn reset(store: &Store, ledger: LedgerId, paths: &[&str]) -> sqlx::Result<()> {
    let query = sqlx::query(
        "DELETE FROM ledger_logs WHERE ledger = ? AND path IN (SELECT value FROM json_each(?))",
    );
    query.bind(ledger).bind(Json(paths)).execute(&store.writer).await.map(drop)
}

pub async fn unreported(store: &Store, ledger: LedgerId) -> sqlx::Result<u64> {
    sqlx::query_scalar("SELECT unreported FROM ledgers WHERE id = ?")
        .bind(ledger)
        .fetch_one(store.reader())
        .await
}

pub async fn last_sync(
    store: &Store,
    ledger: LedgerId,
    sources: &str,
) -> sqlx::Result<Option<Time>> {
    let query = sqlx::query_scalar::<_, Nanos>(
        "SELECT at FROM ledger_syncs WHERE ledger = ? AND sources = ?",
    );
    Ok(query.bind(ledger).bind(sources).fetch_optional(store.reader()).await?.map(Time::from))
}

/// The time of the last sync before ours: `seen`, unless an earlier call has recorded one.
pub async fn inherited_sync(
    store: &Store,
    ledger: LedgerId,
    seen: Option<Time>,
) -> sqlx::Result<Option<Time>> {
    let recorded = last_sync(store, ledger, "").await?;
    if let (None, Some(at)) = (recorded, seen) {
        let record = sqlx::query("INSERT OR IGNORE INTO ledger_syncs VALUES (?, '', ?)");
        record.bind(ledger).bind(nanos(at)).execute(&store.writer).await?;
    }
    Ok(recorded.or(seen))
}

/// Records a closeout, and the time before which these sources have nothing more to give.
pub async fn close_out(
    store: &Store,
    ledger: LedgerId,
    sources: &str,
    complete_before: Time,
) -> sqlx::Result<()> {
    let mut db = store.write().await?;
    sqlx::query("UPDATE ledgers SET unreported = 0 WHERE id = ?")
        .bind(ledger)
        .execute(&mut *db)
        .await?;
    let synced = sqlx::query("INSERT OR REPLACE INTO ledger_syncs VALUES (?, ?, ?)");
    synced.bind(ledger).bind(sources).bind(nanos(complete_before)).execute(&mut *db).await?;
    db.commit().await
}
