//! SQLite: the index, which can be rebuilt from logs and vault, and the little that cannot.
//!
//! Each submodule holds the SQL for one group of tables. Functions that take a connection are
//! steps of a caller's transaction.

pub mod dialogue;
pub mod distillations;
pub mod families;
mod health;
pub mod identities;
pub mod jobs;
pub mod ledger_logs;
pub mod ledger_rows;
pub mod logs;
pub mod pages;
pub mod parked;
pub mod schedules;
pub mod sessions;
pub mod spend;
pub mod stages;
pub mod stops;
pub mod turns;
pub mod vault;
pub mod vectors;
pub mod work;
pub mod yields;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use sqlx::{
    Sqlite, SqlitePool,
    migrate::{MigrateError, Migrator},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};
use stillroom::{places::open_private, time::Time};

use crate::fault::Fault;

pub type Transaction = sqlx::Transaction<'static, Sqlite>;

const INDEX_FILE: &str = "index.sqlite";
const DURABLE_FILE: &str = "durable.sqlite";
const READERS: u32 = 4;

/// A cheap handle on both databases.
#[derive(Clone)]
pub struct Store {
    folder: PathBuf,
    /// One connection, handed out in turn, so that no write ever meets a locked database.
    writer: SqlitePool,
    readers: SqlitePool,
    durable: SqlitePool,
}

impl Store {
    pub async fn open(folder: &Path) -> Result<Self> {
        let (index, durable) = (folder.join(INDEX_FILE), folder.join(DURABLE_FILE));
        let migrations = sqlx::migrate!("daemon/store/migrations/index");
        let writer =
            migrated(&index, SqliteSynchronous::Normal, migrations).await.with_context(|| {
                format!("cannot open {}, which is safe to delete: it is rebuilt", index.display())
            })?;
        let migrations = sqlx::migrate!("daemon/store/migrations/durable");
        let durable = migrated(&durable, SqliteSynchronous::Full, migrations)
            .await
            .with_context(|| format!("cannot open {}", durable.display()))?;
        let reading = SqliteConnectOptions::new().filename(&index).read_only(true);
        let readers = pool(READERS).connect_with(reading).await?;
        Ok(Self { folder: folder.to_owned(), writer, readers, durable })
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
    }
}

async fn migrated(
    path: &Path,
    safety: SqliteSynchronous,
    migrations: Migrator,
) -> Result<SqlitePool> {
    // SQLite gives its side files the mode of this one.
    open_private(path)?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(safety)
        .pragma("journal_size_limit", "8388608");
    let pool = pool(1).connect_with(options).await?;
    migrations.run(&pool).await.map_err(|error| match error {
        MigrateError::VersionMissing(_) => anyhow!("a newer stillroom wrote it. Upgrade this one."),
        error => error.into(),
    })?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn sqlite_is_past_the_wal_corruption_bug() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).await.unwrap();
        let version: String =
            sqlx::query_scalar("SELECT sqlite_version()").fetch_one(store.reader()).await.unwrap();
        assert!(semver::Version::parse(&version).unwrap() > semver::Version::new(3, 51, 2));
    }

    #[tokio::test]
    async fn a_database_from_a_newer_version_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).await.unwrap();
        let future =
            "INSERT INTO _sqlx_migrations VALUES (9999, 'future', CURRENT_TIMESTAMP, 1, x'', 0)";
        sqlx::query(future).execute(&store.durable).await.unwrap();
        store.close().await;
        let error = Store::open(folder.path()).await.err().unwrap();
        assert!(format!("{error:#}").contains("a newer stillroom"));
    }
}
