//! Clears removed words out of the databases' bytes.
//!
//! A deleted row lingers in free pages and in the write-ahead log, and a text index only notes a
//! deletion until its segments are merged.

use std::{sync::atomic::Ordering, time::Duration};

use anyhow::{Context, Result, ensure};
use sqlx::{AssertSqlSafe, SqliteConnection};

use crate::store::Store;

const MAX_AWAITED_BYTES: u64 = 20 << 20;
/// One `forget` often follows another, and would have to wait for the scrub of the first.
const QUIET_TIME: Duration = Duration::from_secs(3);

pub async fn request(db: &mut SqliteConnection) -> sqlx::Result<()> {
    sqlx::query("UPDATE privacy SET scrub_due = 1").execute(db).await.map(drop)
}

/// Writes both files anew: small ones at once, and others in the background. It stays due until done.
pub async fn soon(store: &Store) -> Result<()> {
    request(&mut *store.writer.acquire().await?).await?;
    let bytes: u64 = store.files().iter().filter_map(|it| Some(it.metadata().ok()?.len())).sum();
    if bytes <= MAX_AWAITED_BYTES {
        return if_due(store).await;
    }
    let (store, earlier) = (store.clone(), store.scrub_requests.fetch_add(1, Ordering::Relaxed));
    tokio::spawn(async move {
        tokio::time::sleep(QUIET_TIME).await;
        if store.scrub_requests.load(Ordering::Relaxed) == earlier + 1 {
            attempt(&store).await;
        }
    });
    Ok(())
}

/// Like [`if_due`], but a failure is only logged.
pub async fn attempt(store: &Store) {
    if let Err(error) = if_due(store).await {
        tracing::warn!("{error:#}");
    }
}

/// Writes both files anew, if that has been asked for. Other writers wait, and readers do not.
async fn if_due(store: &Store) -> Result<()> {
    let is_due = || sqlx::query_scalar::<_, bool>("SELECT scrub_due FROM privacy");
    if !is_due().fetch_one(store.reader()).await? {
        return Ok(());
    }
    // Holding the only writer keeps a new request from slipping in before this one is cleared.
    let mut index = store.writer.acquire().await?;
    if is_due().fetch_one(&mut *index).await? {
        let rewrite_both = async {
            rewrite(&mut *store.durable.acquire().await?).await?;
            rewrite(&mut index).await
        };
        rewrite_both.await.context(
            "cannot clear the removed text out of the database files, which needs as much free \
             disk space as they take. `stillroom sync` tries again",
        )?;
        sqlx::query("UPDATE privacy SET scrub_due = 0").execute(&mut *index).await?;
    }
    Ok(())
}

async fn rewrite(db: &mut SqliteConnection) -> Result<()> {
    let text_indexes: Vec<String> = sqlx::query_scalar(
        "SELECT name FROM sqlite_schema WHERE replace(sql, ' ', '') LIKE '%USINGfts5(%'",
    )
    .fetch_all(&mut *db)
    .await?;
    for name in text_indexes {
        let merge = AssertSqlSafe(format!("INSERT INTO {name} ({name}) VALUES ('optimize')"));
        sqlx::query(merge).execute(&mut *db).await?;
    }
    // The copy is as large as the database, so for once it must not be made in memory.
    let vacuum = sqlx::query("PRAGMA temp_store = FILE; VACUUM").execute(&mut *db).await;
    sqlx::query("PRAGMA temp_store = MEMORY").execute(&mut *db).await?;
    vacuum?;
    let is_blocked: bool =
        sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(db).await?;
    ensure!(!is_blocked, "another program is reading the database");
    Ok(())
}
