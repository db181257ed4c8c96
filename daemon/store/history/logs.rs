//! How far each log has been read.

use sqlx::{SqliteConnection, types::Json};
use stillroom::{agents::Agent, text::counted};

use crate::{
    fault::Warning,
    fs::stamp::Stamp,
    logs::{
        self,
        source::{Cursor, LogFile},
    },
    store::Store,
};

/// Enough to show that something is wrong. The counts cover the rest.
const MOST_WARNINGS: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(transparent)]
pub struct LogId(i64);

/// What decides whether a log needs reading.
#[derive(Clone, Debug, serde::Deserialize, sqlx::FromRow)]
pub struct Head {
    pub path: String,
    pub agent: Agent,
    #[sqlx(flatten)]
    pub cursor: Cursor,
    pub caught_up: bool,
    pub parser_version: i64,
    pub error: Option<String>,
}

impl Head {
    pub fn is_read_by_this_parser(&self, agent: Agent) -> bool {
        self.agent == agent && self.parser_version == logs::VERSION
    }

    pub fn is_current(&self, agent: Agent, stamp: Stamp) -> bool {
        self.is_read_by_this_parser(agent)
            && self.caught_up
            && self.cursor.stamp == stamp
            && self.error.is_none()
    }
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Log {
    #[sqlx(flatten)]
    pub head: Head,
    pub pass: i64,
    pub first_session: Option<String>,
    pub began_at: Option<i64>,
    /// When the file came to be, as near as can be told.
    pub born_at: i64,
    pub skipped_lines: i64,
    pub first_skipped: Option<i64>,
    /// The parser's state at the cursor, as JSON.
    pub parser: String,
}

impl Log {
    pub fn unread(file: &LogFile, born_at: i64) -> Self {
        Self {
            head: Head {
                path: file.key(),
                agent: file.agent,
                cursor: Cursor { stamp: file.stamp, ..Cursor::default() },
                caught_up: false,
                parser_version: logs::VERSION,
                error: None,
            },
            pass: 0,
            first_session: None,
            began_at: None,
            born_at,
            skipped_lines: 0,
            first_skipped: None,
            parser: String::new(),
        }
    }
}

/// Every sync reads these, so they come as one value: a row at a time costs several times as much.
pub async fn heads(store: &Store) -> sqlx::Result<Vec<Head>> {
    // Each array has the fields of its struct, in their order.
    let query = sqlx::query_scalar::<_, Json<Vec<Head>>>(
        "SELECT json_group_array(json_array(
             path, agent, json_array(json_array(inode, size, modified_ns), offset, lines, fingerprint),
             json(iif(caught_up, 'true', 'false')), parser_version, error
         )) FROM logs",
    );
    Ok(query.fetch_one(store.reader()).await?.0)
}

pub async fn by_paths(store: &Store, paths: &[String]) -> sqlx::Result<Vec<Log>> {
    let query = sqlx::query_as("SELECT * FROM logs WHERE path IN (SELECT value FROM json_each(?))");
    query.bind(Json(paths)).fetch_all(store.reader()).await
}

pub async fn save(db: &mut SqliteConnection, log: &Log) -> sqlx::Result<LogId> {
    sqlx::query_scalar(
        "INSERT INTO logs (path, agent, inode, size, modified_ns, caught_up, parser_version, error, offset, pass,
             first_session, began_at, born_at, skipped_lines, first_skipped, lines, fingerprint, parser)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18)
         ON CONFLICT (path) DO UPDATE SET
             (agent, inode, size, modified_ns, caught_up, parser_version, error, offset, pass,
              first_session, began_at, born_at, skipped_lines, first_skipped, lines, fingerprint, parser)
             = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18)
         RETURNING id",
    )
    .bind(&log.head.path)
    .bind(log.head.agent)
    .bind(log.head.cursor.stamp.inode)
    .bind(log.head.cursor.stamp.size)
    .bind(log.head.cursor.stamp.modified_ns)
    .bind(log.head.caught_up)
    .bind(log.head.parser_version)
    .bind(&log.head.error)
    .bind(log.head.cursor.offset)
    .bind(log.pass)
    .bind(&log.first_session)
    .bind(log.began_at)
    .bind(log.born_at)
    .bind(log.skipped_lines)
    .bind(log.first_skipped)
    .bind(log.head.cursor.lines)
    .bind(&log.head.cursor.fingerprint)
    .bind(&log.parser)
    .fetch_one(db)
    .await
}

pub async fn find(db: &mut SqliteConnection, path: &str) -> sqlx::Result<Option<LogId>> {
    sqlx::query_scalar("SELECT id FROM logs WHERE path = ?").bind(path).fetch_optional(db).await
}

pub async fn rename(db: &mut SqliteConnection, from: &str, to: &str) -> sqlx::Result<()> {
    sqlx::query("UPDATE logs SET path = ? WHERE path = ?").bind(to).bind(from).execute(db).await?;
    Ok(())
}

pub async fn delete(db: &mut SqliteConnection, log: LogId) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM logs WHERE id = ?").bind(log).execute(db).await?;
    Ok(())
}

/// Has the logs that may be copies or unmarked forks of this one read again, and says whether there were any.
pub async fn reopen_copies_of(db: &mut SqliteConnection, log: LogId) -> sqlx::Result<bool> {
    let query = sqlx::query(
        "WITH own (session) AS (SELECT first_session FROM logs WHERE id = ?1)
         UPDATE logs SET parser_version = 0 WHERE id <> ?1
         AND (first_session IN own OR id IN (SELECT log FROM turns WHERE role = 'copy' AND parent_session IN own))",
    );
    Ok(query.bind(log).execute(db).await?.rows_affected() > 0)
}

/// What could not be read.
pub struct Damage {
    pub skipped_lines: u64,
    pub failed_logs: u64,
    pub warnings: Vec<Warning>,
}

pub async fn damage(store: &Store) -> sqlx::Result<Damage> {
    let totals = sqlx::query_as(
        "SELECT coalesce(sum(skipped_lines), 0), count(error) FROM logs
         WHERE error IS NOT NULL OR skipped_lines > 0",
    );
    let (skipped_lines, failed_logs) = totals.fetch_one(store.reader()).await?;
    let worst = sqlx::query_as(
        "SELECT path, error, skipped_lines, coalesce(first_skipped, 0) FROM logs
         WHERE error IS NOT NULL OR skipped_lines > 0 ORDER BY error IS NULL, modified_ns DESC LIMIT ?",
    );
    let warning = |(path, error, skipped, first): (String, Option<String>, u64, u64)| {
        let lines =
            || format!("skipped {}, starting at line {first}", counted(skipped, "damaged line"));
        Warning { path, reason: error.unwrap_or_else(lines) }
    };
    let warnings = worst
        .bind(MOST_WARNINGS)
        .fetch_all(store.reader())
        .await?
        .into_iter()
        .map(warning)
        .collect();
    Ok(Damage { skipped_lines, failed_logs, warnings })
}
