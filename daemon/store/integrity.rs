//! Tells a sound database from a corrupt or a newer one, without writing to it.
//!
//! A full check reads the whole file. So it runs only at the start, on files that are not as a
//! daemon left them, and after SQLite has called one malformed.

use std::{
    ffi::OsString,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use chrono::Utc;
use sqlx::{
    ConnectOptions, Connection, SqliteConnection, migrate::Migrator, sqlite::SqliteConnectOptions,
};
use stillroom::files::{check_room, open_private};
use tokio::{sync::Notify, task::block_in_place};

use crate::{
    fault::Warning,
    fs::stamp::Stamp,
    health::{Check, Level},
    store::{DURABLE_FILE, INDEX_FILE, Store, salvage},
};

/// Holds the databases' stamps as of the last orderly exit.
const CLEAN_EXIT_FILE: &str = "databases.seal";
const SET_ASIDE_MARK: &str = ".corrupt-";
/// A corrupt durable database has this name until its readable rows are copied.
const UNSALVAGED_FILE: &str = "durable.sqlite.unsalvaged";

/// A client waits for the start. Damage that a check has no time for is found once it is touched.
const CHECK_AT_START: Duration = Duration::from_secs(5);
/// Spaces out checks that find nothing.
const PAUSE: Duration = Duration::from_secs(60);

/// SQLite's primary result codes.
const ERROR: i32 = 1;
const CORRUPT: i32 = 11;
const CONSTRAINT: i32 = 19;
const NOTADB: i32 = 26;

static CHECK_REQUESTED: Notify = Notify::const_new();

/// Has the databases checked if an error's text speaks of corruption, and says whether it does.
/// By the time that an error is reported, its text is often all that is left of it.
pub fn suspect(error: &str) -> bool {
    let codes = error.split("(code: ").skip(1);
    let mut codes = codes.filter_map(|rest| rest.split_once(')')?.0.parse::<i32>().ok());
    let is_corrupt = codes.any(|code| matches!(code & 0xff, CORRUPT | NOTADB));
    if is_corrupt {
        CHECK_REQUESTED.notify_one();
    }
    is_corrupt
}

/// Refuses a newer version's databases, and then sets corrupt ones aside, to be made anew.
/// Says whether the durable database is there and whole.
pub(super) async fn check_at_start(
    folder: &Path,
    databases: [(&Path, &Migrator); 2],
) -> Result<bool> {
    let exited_cleanly =
        fs::read_to_string(folder.join(CLEAN_EXIT_FILE)).ok() == Some(stamps(folder));
    let mut doubtful = Vec::new();
    for (path, migrations) in databases.into_iter().filter(|(path, _)| path.exists()) {
        let applied = applied_migrations(path).await;
        let latest = migrations.iter().map(|migration| migration.version).max();
        ensure!(
            applied.iter().flatten().all(|&version| Some(version) <= latest),
            "a newer stillroom wrote {}, so it is left untouched. Upgrade this one.",
            path.display()
        );
        doubtful.extend((applied.is_err() || !exited_cleanly).then_some(path));
    }
    for path in doubtful {
        if let Some(damage) = damage(path, Some(Instant::now() + CHECK_AT_START)).await {
            set_aside(path, &damage)?;
        }
    }
    let (durable, unsalvaged) = (folder.join(DURABLE_FILE), folder.join(UNSALVAGED_FILE));
    if unsalvaged.exists() {
        let salvaged = salvage::copy(&unsalvaged, &durable).await;
        salvaged.with_context(|| format!("cannot salvage {}", unsalvaged.display()))?;
        rename(&unsalvaged, &set_aside_name(&durable))?;
        return Ok(false);
    }
    Ok(durable.exists())
}

impl Store {
    /// Returns once a database has proved corrupt and is set aside. The daemon must then exit.
    pub async fn corruption(&self) -> anyhow::Error {
        loop {
            CHECK_REQUESTED.notified().await;
            let checking = self.checking.lock().await;
            for path in self.files() {
                if let Some(damage) = damage(&path, None).await {
                    let done =
                        || anyhow!("{} was corrupt. The next start rebuilds it.", path.display());
                    return set_aside(&path, &damage).err().unwrap_or_else(done);
                }
            }
            drop(checking);
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Returns once no check is under way.
    pub async fn checked(&self) {
        drop(self.checking.lock().await);
    }

    /// One for each corrupt database that was set aside, until its owner deletes it.
    pub fn warnings(&self) -> Vec<Warning> {
        let warning = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok().filter(|it| !it.ends_with("-wal"))?;
            let outcome = match name.split_once(SET_ASIDE_MARK)?.0 {
                INDEX_FILE => "The index is rebuilt from the logs and the vault.",
                _ => "All that could be read from it is in the new one.",
            };
            let reason = format!(
                "this database was corrupt, and was set aside. {outcome} Delete this file."
            );
            Some(Warning::new(entry.path(), reason))
        };
        fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(warning).collect()
    }

    /// The corrupt indexes that were set aside. They hold dialogue, and nothing that is needed.
    pub fn corrupt_indexes(&self) -> Vec<PathBuf> {
        let start = format!("{INDEX_FILE}{SET_ASIDE_MARK}");
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries
            .filter(|it| it.file_name().to_string_lossy().starts_with(&start))
            .map(|it| it.path())
            .collect()
    }

    /// Spares the next start its check. The databases must be closed.
    pub(super) fn record_clean_exit(&self) -> io::Result<()> {
        let mut file = open_private(&self.folder.join(CLEAN_EXIT_FILE))?;
        file.set_len(0)?;
        file.write_all(stamps(&self.folder).as_bytes())
    }
}

fn stamps(folder: &Path) -> String {
    format!("{:?}\n", [INDEX_FILE, DURABLE_FILE].map(|name| Stamp::read(&folder.join(name)).ok()))
}

/// The last migration that a database has had, if it can be read.
pub(super) async fn schema_version(path: &Path) -> Option<i64> {
    applied_migrations(path).await.ok()?.into_iter().max()
}

async fn applied_migrations(path: &Path) -> sqlx::Result<Vec<i64>> {
    let mut db = open_read_only(path).await?;
    let applied =
        sqlx::query_scalar("SELECT version FROM _sqlx_migrations").fetch_all(&mut db).await;
    db.close().await.and(applied)
}

/// The first thing wrong with a file. A full disk or a missing permission says nothing about that.
async fn damage(path: &Path, deadline: Option<Instant>) -> Option<String> {
    let check = async {
        let mut db = open_read_only(path).await?;
        if let Some(deadline) = deadline {
            db.lock_handle().await?.set_progress_handler(10_000, move || Instant::now() < deadline);
        }
        let verdict =
            sqlx::query_scalar::<_, Vec<u8>>("PRAGMA integrity_check(1)").fetch_one(&mut db).await;
        db.close().await.and(verdict)
    };
    match check.await {
        Ok(verdict) => (verdict != b"ok").then(|| String::from_utf8_lossy(&verdict).into_owned()),
        Err(error) => is_damage(&error).then(|| error.to_string()),
    }
}

pub(super) fn is_damage(error: &sqlx::Error) -> bool {
    let code = error.as_database_error().and_then(|error| error.code()?.parse::<i32>().ok());
    code.is_some_and(|code| matches!(code & 0xff, ERROR | CORRUPT | CONSTRAINT | NOTADB))
}

async fn open_read_only(path: &Path) -> sqlx::Result<SqliteConnection> {
    // Even a reader would leave side files behind, where there are none yet.
    let is_at_rest = !with_suffix(path, "-wal").exists();
    SqliteConnectOptions::new().filename(path).read_only(true).immutable(is_at_rest).connect().await
}

fn set_aside(path: &Path, damage: &str) -> Result<()> {
    tracing::error!("{} is corrupt, and is set aside: {damage}", path.display());
    if path.ends_with(DURABLE_FILE) {
        rename(path, &path.with_file_name(UNSALVAGED_FILE))
    } else {
        rename(path, &set_aside_name(path))
    }
}

fn set_aside_name(path: &Path) -> PathBuf {
    with_suffix(path, &format!("{SET_ASIDE_MARK}{}", Utc::now().format("%Y%m%dT%H%M%S%3fZ")))
}

fn rename(database: &Path, to: &Path) -> Result<()> {
    // The write-ahead log holds the latest rows. There may be none.
    let _ = fs::rename(with_suffix(database, "-wal"), with_suffix(to, "-wal"));
    fs::rename(database, to)
        .with_context(|| format!("cannot set aside the corrupt {}", database.display()))
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    OsString::from_iter([path.as_os_str(), suffix.as_ref()]).into()
}

impl Store {
    /// A quick look does not read the databases. They were checked at the start, and are again
    /// whenever a query meets damage.
    pub async fn health(&self, is_quick: bool) -> Vec<Check> {
        let mut checks = Vec::new();
        for file in self.files().iter().filter(|_| !is_quick) {
            checks.push(quick_check(file).await);
        }
        checks.push(block_in_place(|| room(&self.folder)));
        checks
    }
}

async fn quick_check(path: &Path) -> Check {
    const NAME: &str = "database";
    let check = async {
        // On a connection that has searched before, FTS5 checks a structure that is out of date.
        let mut db = open_read_only(path).await?;
        let verdict = sqlx::query_scalar::<_, String>("PRAGMA quick_check(1)").fetch_one(&mut db);
        let verdict = verdict.await;
        db.close().await.and(verdict)
    };
    let (verdict, path) = (check.await, path.display());
    let (trouble, fix) = match verdict.map_err(|error| error.to_string()) {
        Ok(verdict) if verdict == "ok" => return Check::ok(NAME, format!("{path} is sound")),
        Ok(damage) => {
            CHECK_REQUESTED.notify_one();
            (damage, "It is being repaired. Run `stillroom doctor` again.")
        }
        Err(error) if suspect(&error) => (error, "Run `stillroom doctor` again."),
        // This says nothing against the file, so nobody is told to delete it.
        Err(error) => (error, "Check that its disk works and has room."),
    };
    Check::new(NAME, Level::Failure, format!("{path}: {trouble}"), fix)
}

fn room(folder: &Path) -> Check {
    const NAME: &str = "disk";
    match check_room(folder) {
        Ok(()) => Check::ok(NAME, format!("{} has room", folder.display())),
        Err(error) => {
            let fix = "Make room on that disk, and run `stillroom sync`.";
            Check::new(NAME, Level::Failure, error.to_string(), fix)
        }
    }
}
