//! SQLite: the index, which can be rebuilt from logs and vault, and the little that cannot.
//!
//! Each submodule holds the SQL for one group of tables. Functions that take a connection are
//! steps of a caller's transaction.

pub mod almanac;
pub mod history;
pub mod integrity;
pub mod jobs;
pub mod knowledge;
pub mod ledger;
pub mod packed;
pub mod privacy;
mod salvage;
mod shrink;
pub mod spend;
#[cfg(test)]
mod tests;
mod upgrade;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicU64},
};

use anyhow::{Context, Result};
use sqlx::{
    Sqlite, SqlitePool,
    migrate::Migrator,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};
use stillroom::{files::open_private, time::Time};
use tokio::sync::Mutex;

use crate::fault::Fault;

pub type Transaction = sqlx::Transaction<'static, Sqlite>;

const INDEX_FILE: &str = "index.sqlite";
const DURABLE_FILE: &str = "durable.sqlite";
const READERS: u32 = 4;
/// SQLite's `cache_size`, where a negative number means KiB. The system caches the file anyway.
const READER_CACHE: &str = "-512";
/// In pages. Each checkpoint waits for the disk twice, and a step of ingest writes a thousand.
const CHECKPOINT_AFTER: &str = "8000";
/// What a write-ahead log is cut back to.
const RESTING_LOG_BYTES: u64 = 4 << 20;

/// Keeps a statement under SQLite's limit on parameters. Each number of rows makes another
/// statement, so none of them is worth caching.
const ROWS_PER_INSERT: usize = 256;

static INDEX_MIGRATIONS: Migrator = sqlx::migrate!("daemon/store/migrations/index");
static DURABLE_MIGRATIONS: Migrator = sqlx::migrate!("daemon/store/migrations/durable");

/// A cheap handle on both databases.
#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
    /// One connection, handed out in turn, so that no write ever meets a locked database.
    writer: SqlitePool,
    readers: SqlitePool,
    durable: SqlitePool,
    /// Held while the databases are checked for corruption.
    checking: Arc<Mutex<()>>,
    forgotten: Arc<privacy::forgotten::Cache>,
    /// Counts the calls of [`privacy::scrub::soon`].
    scrub_requests: Arc<AtomicU64>,
}

impl Store {
    pub async fn open(folder: &Path) -> Result<Self> {
        let (index, durable) = (folder.join(INDEX_FILE), folder.join(DURABLE_FILE));
        let is_whole = integrity::check_at_start(
            folder,
            [(&index, &INDEX_MIGRATIONS), (&durable, &DURABLE_MIGRATIONS)],
        )
        .await?;
        let schema = INDEX_MIGRATIONS.iter().map(|migration| migration.version).max();
        upgrade::move_aside(&index, schema.unwrap_or_default()).await?;
        let writer = migrated(&index, SqliteSynchronous::Normal, &INDEX_MIGRATIONS)
            .await
            .with_context(|| {
                format!("cannot open {}, which is safe to delete: it is rebuilt", index.display())
            })?;
        let durable = migrated(&durable, SqliteSynchronous::Full, &DURABLE_MIGRATIONS)
            .await
            .with_context(|| format!("cannot open {}", durable.display()))?;
        let reading = SqliteConnectOptions::new()
            .filename(&index)
            .read_only(true)
            .pragma("cache_size", READER_CACHE);
        let readers = pool(READERS).connect_with(reading).await?;
        let store = Self {
            folder: folder.to_owned(),
            writer,
            readers,
            durable,
            checking: Arc::default(),
            forgotten: Arc::default(),
            scrub_requests: Arc::default(),
        };
        if let Err(error) = privacy::forgotten::add(&store, &[]).await {
            tracing::warn!("cannot compare the two lists of what was forgotten: {error:#}");
        }
        if !is_whole {
            history::archive::copy_all_again(&mut *store.writer.acquire().await?).await?;
        }
        upgrade::take_over(&store, &index).await.context("cannot take over the older databases")?;
        Ok(store)
    }

    /// The private state folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn files(&self) -> [PathBuf; 2] {
        [INDEX_FILE, DURABLE_FILE].map(|name| self.folder.join(name))
    }

    /// For queries on the index. They never wait for a writer.
    pub fn reader(&self) -> &SqlitePool {
        &self.readers
    }

    /// Starts a change to the index. Keep it short, and never hold it across a model call.
    pub async fn write(&self) -> sqlx::Result<Transaction> {
        self.writer.begin_with("BEGIN IMMEDIATE").await
    }

    pub async fn close(&self) {
        for pool in [&self.readers, &self.writer, &self.durable] {
            pool.close().await;
        }
        if let Err(error) = self.record_clean_exit() {
            tracing::warn!("the next start must check the databases: {error}");
        }
    }
}

async fn migrated(
    path: &Path,
    safety: SqliteSynchronous,
    migrations: &Migrator,
) -> Result<SqlitePool> {
    // SQLite gives its side files the mode of this one.
    open_private(path)?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(safety)
        // On macOS a plain `fsync` leaves the data in the drive's cache.
        .pragma("fullfsync", if matches!(safety, SqliteSynchronous::Full) { "ON" } else { "OFF" })
        // A statement's own journal would otherwise spill into a temporary file.
        .pragma("temp_store", "MEMORY")
        .pragma("wal_autocheckpoint", CHECKPOINT_AFTER)
        .pragma("journal_size_limit", RESTING_LOG_BYTES.to_string());
    let pool = pool(1).connect_with(options).await?;
    migrations.run(&pool).await?;
    Ok(pool)
}

/// Connections stay open: a local file needs no health check, and a timer would wake an idle daemon.
fn pool(size: u32) -> SqlitePoolOptions {
    SqlitePoolOptions::new()
        .max_connections(size)
        .test_before_acquire(false)
        .idle_timeout(None)
        .max_lifetime(None)
}

/// A time as it is stored: nanoseconds, held to the range that fits.
pub fn nanos(time: Time) -> i64 {
    time.timestamp_nanos_opt().unwrap_or(if time.timestamp() < 0 { i64::MIN } else { i64::MAX })
}

/// To SQLite a negative limit is none.
fn sql_limit(limit: Option<usize>) -> i64 {
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(-1)
}

/// A time column, for `#[sqlx(try_from = "Nanos")]` on a `Time` field.
#[derive(Clone, Copy, sqlx::Type)]
#[sqlx(transparent)]
pub struct Nanos(i64);

impl From<Nanos> for Time {
    fn from(Nanos(nanos): Nanos) -> Self {
        Self::from_timestamp_nanos(nanos)
    }
}

/// The upper bound of the ids that start with `prefix`, for `BETWEEN prefix AND …`.
pub fn prefix_end(prefix: &str) -> String {
    format!("{prefix}{}", char::MAX)
}

/// Picks the id that was meant from those that start with what was typed.
/// `lister` is the command that lists such ids.
pub fn resolve_prefix(
    typed: &str,
    mut matches: Vec<String>,
    noun: &str,
    lister: &str,
) -> Result<String, Fault> {
    if matches.iter().any(|id| id == typed) {
        return Ok(typed.to_owned());
    }
    match (matches.pop(), matches.is_empty()) {
        (Some(id), true) if !typed.is_empty() => Ok(id),
        (Some(_), false) => Err(Fault::Invalid(format!(
            "several {noun}s have an id that starts with {typed:?}. Give more of it."
        ))),
        _ => Err(Fault::NotFound(format!(
            "no {noun} has the id {typed:?}. `stillroom {lister}` lists them."
        ))),
    }
}
