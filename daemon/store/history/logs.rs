//! How far each log has been read, and what could not be.

use std::collections::BTreeMap;

use serde::Deserialize;
use sqlx::{SqliteConnection, types::Json};
use stillroom::{agents::Agent, text::counted, time::Time};

use crate::{
    fault::Warning,
    fs::stamp::Stamp,
    logs::{
        formats,
        source::{Cursor, LogFile},
    },
    store::{Store, nanos},
};

/// The pass of a log that is known only from the archive.
pub const ARCHIVED_PASS: i64 = -1;
/// Enough to show that something is wrong. The counts cover the rest.
const MAX_WARNINGS: u32 = 20;
/// A session that is opened and closed again writes fewer lines than this.
const LINES_BEFORE_A_FIRST_TURN: u32 = 20;
/// An agent may read for a long while without a word or an edit.
const LINES_BETWEEN_EVENTS: u32 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, sqlx::Type, serde::Serialize, Deserialize)]
#[sqlx(transparent)]
pub struct LogId(i64);

/// What decides whether a log needs reading.
#[derive(Clone, Debug, Deserialize, sqlx::FromRow)]
pub struct LogHead {
    pub path: String,
    pub agent: Agent,
    #[sqlx(flatten)]
    pub cursor: Cursor,
    pub caught_up: bool,
    /// The version of the parser that read it, or 0 if it is to be read from its start.
    pub version: i64,
    pub error: Option<String>,
}

impl LogHead {
    pub fn is_read_by_this_format(&self, agent: Agent) -> bool {
        self.agent == agent && self.version == formats::version(agent)
    }

    pub fn is_current(&self, agent: Agent, stamp: Stamp) -> bool {
        self.is_read_by_this_format(agent)
            && self.caught_up
            && self.cursor.stamp == stamp
            && self.error.is_none()
    }
}

/// The fields are columns of `logs`, which says what they mean.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Log {
    #[sqlx(flatten)]
    pub head: LogHead,
    pub pass: i64,
    pub revision: i64,
    pub session: Option<String>,
    pub began_at: Option<i64>,
    pub born_at: i64,
    pub reverts_to: Option<u32>,
    pub errno: Option<i32>,
    pub skipped_lines: i64,
    pub first_skipped: Option<i64>,
    pub cuts: u32,
    #[sqlx(json)]
    pub unknown_records: BTreeMap<String, u32>,
    pub last_event_line: i64,
    pub parser: String,
}

impl Log {
    pub fn unread(file: &LogFile, born_at: i64) -> Self {
        Self {
            head: LogHead {
                path: file.key(),
                agent: file.agent,
                cursor: Cursor { stamp: file.stamp, ..Cursor::default() },
                caught_up: false,
                version: formats::version(file.agent),
                error: None,
            },
            pass: 0,
            revision: 0,
            session: None,
            began_at: None,
            born_at,
            reverts_to: None,
            errno: None,
            skipped_lines: 0,
            first_skipped: None,
            cuts: 0,
            unknown_records: BTreeMap::new(),
            last_event_line: 0,
            parser: String::new(),
        }
    }
}

/// Every sync reads these, so they come as one value: a row at a time costs several times as much.
pub async fn heads(store: &Store) -> sqlx::Result<Vec<LogHead>> {
    // Each array has the fields of its struct, in their order.
    let query = sqlx::query_scalar::<_, Json<Vec<LogHead>>>(
        "SELECT json_group_array(json_array(
             path, agent, json_array(json_array(inode, size, modified_ns), offset, lines, fingerprint),
             json(iif(caught_up, 'true', 'false')), version, error
         )) FROM logs WHERE NOT gone",
    );
    Ok(query.fetch_one(store.reader()).await?.0)
}

pub async fn by_paths(store: &Store, paths: &[String]) -> sqlx::Result<Vec<Log>> {
    let query = sqlx::query_as("SELECT * FROM logs WHERE path IN (SELECT value FROM json_each(?))");
    query.bind(Json(paths)).fetch_all(store.reader()).await
}

pub async fn save(db: &mut SqliteConnection, log: &Log) -> sqlx::Result<LogId> {
    let query = sqlx::query_scalar(
        "INSERT INTO logs (path, agent, inode, size, modified_ns, offset, lines, fingerprint, caught_up, version, error,
             pass, revision, session, began_at, born_at, reverts_to, errno, skipped_lines, first_skipped, cuts,
             unknown_records, last_event_line, parser)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21, ?22, ?23, ?24)
         ON CONFLICT (path) DO UPDATE SET
             (agent, inode, size, modified_ns, offset, lines, fingerprint, caught_up, version, error,
              pass, revision, session, began_at, born_at, reverts_to, errno, skipped_lines, first_skipped, cuts,
              unknown_records, last_event_line, parser, gone)
             = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21, ?22, ?23, ?24, 0)
         RETURNING id",
    );
    let LogHead { path, agent, cursor, caught_up, version, error } = &log.head;
    let Cursor { stamp, offset, lines, fingerprint } = cursor;
    let query =
        query.bind(path).bind(agent).bind(stamp.inode).bind(stamp.size).bind(stamp.modified_ns);
    let query = query.bind(offset).bind(lines).bind(fingerprint).bind(caught_up).bind(version);
    let query = query.bind(error).bind(log.pass).bind(log.revision).bind(&log.session);
    let query = query.bind(log.began_at).bind(log.born_at).bind(log.reverts_to).bind(log.errno);
    let query = query.bind(log.skipped_lines).bind(log.first_skipped).bind(log.cuts);
    let query = query.bind(Json(&log.unknown_records)).bind(log.last_event_line);
    query.bind(&log.parser).fetch_one(db).await
}

pub async fn find(db: &mut SqliteConnection, path: &str) -> sqlx::Result<Option<LogId>> {
    sqlx::query_scalar("SELECT id FROM logs WHERE path = ?").bind(path).fetch_optional(db).await
}

/// Does nothing if a log that is gone had the new path. The file is then read as that log's.
pub async fn rename(db: &mut SqliteConnection, from: &str, to: &str) -> sqlx::Result<bool> {
    let query = sqlx::query("UPDATE OR IGNORE logs SET path = ? WHERE path = ?");
    Ok(query.bind(to).bind(from).execute(db).await?.rows_affected() > 0)
}

/// Drops a log's row, or all that it says of the file if turns are still filed under it.
pub async fn remove(db: &mut SqliteConnection, log: LogId) -> sqlx::Result<()> {
    for statement in [
        "DELETE FROM logs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM turns WHERE log = ?1)",
        "UPDATE logs SET gone = 1, version = 0, parser = '', error = NULL, skipped_lines = 0, cuts = 0,
             unknown_records = '{}'
         WHERE id = ?",
    ] {
        sqlx::query(statement).bind(log).execute(&mut *db).await?;
    }
    Ok(())
}

/// Has the logs that may be copies of this one read again, and says whether there were any.
pub async fn reopen_copies_of(db: &mut SqliteConnection, log: LogId) -> sqlx::Result<bool> {
    let query = sqlx::query(
        "UPDATE logs SET version = 0
         WHERE id <> ?1 AND NOT gone AND session = (SELECT session FROM logs WHERE id = ?1)",
    );
    Ok(query.bind(log).execute(db).await?.rows_affected() > 0)
}

/// What could not be read, or passed a limit.
pub struct Damage {
    pub skipped_lines: u64,
    pub failed_logs: u64,
    pub warnings: Vec<Warning>,
}

pub async fn damage(store: &Store) -> sqlx::Result<Damage> {
    let totals = sqlx::query_as(
        "SELECT coalesce(sum(skipped_lines), 0), count(error) FROM logs
         WHERE error IS NOT NULL OR skipped_lines > 0 OR cuts > 0",
    );
    let (skipped_lines, failed_logs) = totals.fetch_one(store.reader()).await?;
    let worst = sqlx::query_as(
        "SELECT path, error, skipped_lines, coalesce(first_skipped, 0), cuts FROM logs
         WHERE error IS NOT NULL OR skipped_lines > 0 OR cuts > 0
         ORDER BY error IS NULL, modified_ns DESC LIMIT ?",
    );
    let warning = |(path, error, skipped, first, cuts): (String, Option<String>, u64, u64, u64)| {
        let reasons = [
            error,
            (skipped > 0).then(|| {
                format!("skipped {}, starting at line {first}", counted(skipped, "damaged line"))
            }),
            (cuts > 0).then(|| {
                "a message of over 1 MiB, or a turn with over 8 MiB of work, is kept in part".into()
            }),
        ];
        Warning { path, reason: reasons.into_iter().flatten().collect::<Vec<_>>().join("; ") }
    };
    let worst = worst.bind(MAX_WARNINGS).fetch_all(store.reader()).await?;
    Ok(Damage { skipped_lines, failed_logs, warnings: worst.into_iter().map(warning).collect() })
}

/// The paths of the logs that grew since then and gave no event for it, the newest first.
/// A log with no saved parser is one that privacy rules keep out.
pub async fn without_events(store: &Store, since: Time) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar(
        "SELECT path FROM logs
         WHERE modified_ns >= ?1 AND lines - last_event_line >= iif(last_event_line = 0, ?2, ?3)
             AND parser <> ''
         ORDER BY modified_ns DESC",
    )
    .bind(nanos(since))
    .bind(LINES_BEFORE_A_FIRST_TURN)
    .bind(LINES_BETWEEN_EVENTS)
    .fetch_all(store.reader())
    .await
}

/// Each type of record that held text and gave no event, in logs that changed since then: its
/// name, how many there were, and a log that has one. The commonest comes first.
pub async fn unknown_records(
    store: &Store,
    since: Time,
) -> sqlx::Result<Vec<(String, u64, String)>> {
    let query = sqlx::query_as(
        "SELECT shape.key, sum(shape.value), max(logs.path) FROM logs, json_each(unknown_records) AS shape
         WHERE modified_ns >= ? GROUP BY 1 ORDER BY 2 DESC",
    );
    query.bind(nanos(since)).fetch_all(store.reader()).await
}
