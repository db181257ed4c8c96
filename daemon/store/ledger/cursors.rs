//! Ledgers, and how far each has followed the logs.

use sqlx::{SqliteConnection, types::Json};
use stillroom::{agents::Agent, time::Time};

use crate::{
    fs::stamp::Stamp,
    logs::source::Cursor,
    store::{Nanos, Store, nanos},
};

#[derive(Clone, Copy, Debug, sqlx::Type)]
#[sqlx(transparent)]
pub struct LedgerId(i64);

/// What decides whether a log needs reading.
#[derive(serde::Deserialize)]
pub struct Head {
    pub path: String,
    pub stamp: Stamp,
    pub due_at: Option<i64>,
}

#[derive(Clone, sqlx::FromRow)]
pub struct Followed {
    pub path: String,
    #[sqlx(flatten)]
    pub cursor: Cursor,
    pub due_at: Option<i64>,
    /// The deriver's state at the cursor, as JSON.
    pub deriver: String,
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

/// They come as one value, for the same reason as [`crate::store::history::logs::heads`].
pub async fn heads(store: &Store, ledger: LedgerId) -> sqlx::Result<Vec<Head>> {
    let query = sqlx::query_scalar::<_, Json<Vec<Head>>>(
        "SELECT json_group_array(json_array(path, json_array(inode, size, modified_ns), due_at))
         FROM ledger_logs WHERE ledger = ?",
    );
    Ok(query.bind(ledger).fetch_one(store.reader()).await?.0)
}

/// The logs that ingest has seen change since a time, and that this ledger is behind on. Oldest first.
pub async fn behind(
    store: &Store,
    ledger: LedgerId,
    since: Time,
    now: Time,
) -> sqlx::Result<Vec<(String, Agent, Nanos)>> {
    sqlx::query_as(
        "SELECT path, agent, modified_ns FROM logs
         WHERE error IS NULL AND modified_ns >= ?2 AND (inode, size, modified_ns) IS NOT
             (SELECT inode, size, modified_ns FROM ledger_logs WHERE ledger = ?1 AND path = logs.path)
         UNION
         SELECT path, agent, logs.modified_ns FROM ledger_logs INDEXED BY ledger_logs_due CROSS JOIN logs USING (path)
         WHERE error IS NULL AND ledger = ?1 AND due_at <= ?3
         ORDER BY 3",
    )
    .bind(ledger)
    .bind(nanos(since))
    .bind(nanos(now))
    .fetch_all(store.reader())
    .await
}

pub async fn by_paths(
    store: &Store,
    ledger: LedgerId,
    paths: &[String],
) -> sqlx::Result<Vec<Followed>> {
    let query = sqlx::query_as(
        "SELECT * FROM ledger_logs WHERE ledger = ? AND path IN (SELECT value FROM json_each(?))",
    );
    query.bind(ledger).bind(Json(paths)).fetch_all(store.reader()).await
}

pub async fn save(db: &mut SqliteConnection, ledger: LedgerId, log: &Followed) -> sqlx::Result<()> {
    sqlx::query("INSERT OR REPLACE INTO ledger_logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
        .bind(ledger)
        .bind(&log.path)
        .bind(log.cursor.stamp.inode)
        .bind(log.cursor.stamp.size)
        .bind(log.cursor.stamp.modified_ns)
        .bind(log.due_at)
        .bind(log.cursor.offset)
        .bind(log.cursor.lines)
        .bind(&log.cursor.fingerprint)
        .bind(&log.deriver)
        .execute(db)
        .await?;
    Ok(())
}

/// Has these logs read from their start, if they are ever read again.
pub async fn forget(store: &Store, ledger: LedgerId, paths: &[String]) -> sqlx::Result<()> {
    let query = sqlx::query(
        "DELETE FROM ledger_logs WHERE ledger = ? AND path IN (SELECT value FROM json_each(?))",
    );
    query.bind(ledger).bind(Json(paths)).execute(&store.writer).await?;
    Ok(())
}

pub async fn unreported(store: &Store, ledger: LedgerId) -> sqlx::Result<u64> {
    sqlx::query_scalar("SELECT unreported FROM ledgers WHERE id = ?")
        .bind(ledger)
        .fetch_one(store.reader())
        .await
}

pub async fn add_unreported(
    db: &mut SqliteConnection,
    ledger: LedgerId,
    rows: u32,
) -> sqlx::Result<()> {
    let query = sqlx::query("UPDATE ledgers SET unreported = unreported + ? WHERE id = ?");
    query.bind(rows).bind(ledger).execute(db).await?;
    Ok(())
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
