//! Reads sessions out of opencode's SQLite database, each as a log of its own.
//!
//! The database is another program's, and holds credentials too. So it is opened read-only, for one
//! short statement at a time, and only the tables named here are queried. All of this blocks.

use std::{
    collections::HashMap,
    io::{self, ErrorKind},
    path::Path,
    time::Duration,
};

use serde::Deserialize;
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, SqliteConnection, sqlite::SqliteConnectOptions,
};
use tokio::runtime::Handle;

use super::{Budget, Cursor, Position};
use crate::fs::stamp::Stamp;

/// How many messages one statement reads.
const PAGE: usize = 128;
/// A reader waits only while a writer recovers or closes the database.
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);

/// The tables of one version of opencode.
struct Schema {
    sessions: &'static str,
    messages: &'static str,
    /// The columns that put the messages of a session in order, and in reverse.
    order: (&'static str, &'static str),
    /// A message's type, unless its data has a role, and its parts as a list without brackets.
    type_and_parts: &'static str,
}

/// The second version copies the sessions of the first, and leaves their rows. Of two that were
/// changed at the same time, the later in this list counts.
const SCHEMAS: [Schema; 2] = [
    Schema {
        sessions: "session",
        messages: "message",
        order: ("time_created, id", "time_created DESC, id DESC"),
        type_and_parts: "NULL AS type, (SELECT group_concat(data, ',' ORDER BY id) FROM part
                                        WHERE message_id = message.id) AS parts",
    },
    Schema {
        sessions: "session_v2",
        messages: "session_message",
        order: ("seq", "seq DESC"),
        type_and_parts: "type, NULL AS parts",
    },
];

pub struct Listing {
    /// By id. The size in a stamp counts messages.
    pub sessions: HashMap<String, Stamp>,
    /// Whether it has no sessions that we cannot read.
    pub is_known_version: bool,
}

pub fn list(database: &Path) -> io::Result<Listing> {
    let inode = Stamp::read(database)?.inode;
    connected(database, async |db| {
        let (tables, mut sessions) = (tables(db).await?, HashMap::new());
        for Schema { sessions: table, messages, order: (_, reverse), .. } in schemas(&tables) {
            let sql = format!(
                "SELECT id, (SELECT count(*) FROM {messages} WHERE session_id = this.id),
                     max(time_updated, coalesce((SELECT time_updated FROM {messages}
                         WHERE session_id = this.id ORDER BY {reverse} LIMIT 1), 0))
                 FROM {table} AS this"
            );
            let rows: Vec<(String, i64, i64)> =
                sqlx::query_as(AssertSqlSafe(sql)).fetch_all(&mut *db).await?;
            for (id, size, millis) in rows.into_iter().filter(|(id, ..)| is_file_name(id)) {
                let stamp = Stamp { inode, size, modified_ns: millis.saturating_mul(1_000_000) };
                let known = sessions.entry(id).or_insert(stamp);
                if known.modified_ns <= stamp.modified_ns {
                    *known = stamp;
                }
            }
        }
        let is_newer = |table: &String| table.starts_with("session_v") && table != "session_v2";
        // A database that is being made has no tables yet.
        let is_foreign = !tables.is_empty() && schemas(&tables).next().is_none();
        Ok(Listing { sessions, is_known_version: !is_foreign && !tables.iter().any(is_newer) })
    })
}

/// One session. In its cursor the offset counts messages, and the fingerprint names the last.
pub struct Session<'a> {
    /// That of the database, and then the session's id.
    pub path: &'a Path,
    /// As it was listed. If it has changed since, it is read once more.
    pub stamp: Stamp,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: String,
    time_created: i64,
    data: String,
    #[sqlx(rename = "type")]
    kind: Option<String>,
    parts: Option<String>,
}

struct Message {
    fingerprint: String,
    record: String,
    /// Whether the agent wrote it, and if so whether it is complete.
    is_complete: Option<bool>,
}

impl Session<'_> {
    /// Whether no message that was read has been deleted. An error is left for [`Self::read`].
    pub fn continues(&self, cursor: &Cursor) -> bool {
        !matches!(self.page(cursor, 0), Ok(None))
    }

    /// Like [`super::Tail::read`]. A message that may still change is left for later, with all
    /// that follows it.
    pub fn read(
        &self,
        cursor: &mut Cursor,
        budget: &mut Budget,
        mut take: impl FnMut(Position, Option<&[u8]>) -> usize,
    ) -> io::Result<bool> {
        cursor.stamp = self.stamp;
        while !budget.is_spent() {
            let Some((header, messages)) = self.page(cursor, PAGE)? else { return Ok(false) };
            let mut take = |cursor: &Cursor, record: &str| {
                let position = Position { line: cursor.lines + 1, offset: cursor.offset };
                budget.spend(record.len(), take(position, Some(record.as_bytes())));
            };
            take(cursor, &header);
            let is_last_page = messages.len() < PAGE;
            let count = settled(&messages).max(usize::from(!is_last_page));
            for Message { fingerprint, record, .. } in messages.into_iter().take(count) {
                take(cursor, &record);
                (cursor.offset, cursor.lines) = (cursor.offset + 1, cursor.lines + 1);
                cursor.fingerprint = fingerprint;
            }
            if is_last_page {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The header and the next messages, or nothing if the cursor no longer holds.
    fn page(&self, cursor: &Cursor, limit: usize) -> io::Result<Option<(String, Vec<Message>)>> {
        let database = self.path.parent().unwrap_or(self.path);
        let id = self.path.file_name().unwrap_or_default().to_string_lossy();
        let overlap = cursor.offset.min(1);
        let found = connected(database, async |db| {
            let Some((schema, header)) = header(db, &id).await? else { return Ok(None) };
            let Schema { messages, order: (order, _), type_and_parts, .. } = schema;
            let sql = format!(
                "SELECT id, time_created, data, {type_and_parts} FROM {messages}
                 WHERE session_id = ? ORDER BY {order} LIMIT ? OFFSET ?"
            );
            let query = sqlx::query_as(AssertSqlSafe(sql)).bind(&*id);
            let query = query.bind(limit as i64 + overlap).bind(cursor.offset - overlap);
            let rows: Vec<Row> = query.fetch_all(db).await?;
            Ok(Some((header, rows.into_iter().map(|row| row.into_message(messages)))))
        });
        let (header, mut messages) = found?.ok_or(ErrorKind::NotFound)?;
        let holds =
            overlap == 0 || messages.next().is_some_and(|it| it.fingerprint == cursor.fingerprint);
        Ok(holds.then(|| (header, messages.collect())))
    }
}

impl Row {
    fn into_message(self, table: &str) -> Message {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Head {
            role: String,
            time: Times,
        }
        #[derive(Default, Deserialize)]
        struct Times {
            completed: Option<f64>,
        }
        let Self { id, time_created, data, kind, parts } = self;
        let Head { role, time } = serde_json::from_str(&data).unwrap_or_default();
        let (kind, parts) = (kind.unwrap_or(role), parts.unwrap_or_default());
        let is_complete = match kind.as_str() {
            "assistant" => Some(time.completed.is_some()),
            "idle" => Some(true),
            _ => None,
        };
        let kind = serde_json::Value::from(kind);
        let record = format!(
            r#"{{"type":{kind},"created":{time_created},"data":{data},"parts":[{parts}]}}"#
        );
        Message { fingerprint: format!("{table}/{id}"), record, is_complete }
    }
}

/// How many of these will not change. Once the agent has begun a message, it is done with all
/// before that one. A prompt alone may yet get more parts.
fn settled(messages: &[Message]) -> usize {
    let last = messages.iter().enumerate().rev().find_map(|(at, it)| Some((at, it.is_complete?)));
    last.map_or(0, |(at, is_complete)| at + usize::from(is_complete))
}

async fn header(
    db: &mut SqliteConnection,
    id: &str,
) -> sqlx::Result<Option<(&'static Schema, String)>> {
    let mut found = Vec::new();
    for schema in schemas(&tables(db).await?) {
        let sql = format!(
            "SELECT time_updated, json_object('type', 'session', 'created', time_created, 'data',
                 json_object('directory', directory, 'parent', parent_id, 'title', title))
             FROM {} WHERE id = ?",
            schema.sessions
        );
        let row: Option<(i64, String)> =
            sqlx::query_as(AssertSqlSafe(sql)).bind(id).fetch_optional(&mut *db).await?;
        found.extend(row.map(|(updated, header)| (updated, schema, header)));
    }
    let latest = found.into_iter().max_by_key(|&(updated, ..)| updated);
    Ok(latest.map(|(_, schema, header)| (schema, header)))
}

async fn tables(db: &mut SqliteConnection) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar("SELECT name FROM sqlite_schema WHERE type = 'table'").fetch_all(db).await
}

fn schemas(tables: &[String]) -> impl Iterator<Item = &'static Schema> {
    SCHEMAS.iter().filter(|schema| tables.iter().any(|table| table == schema.sessions))
}

fn is_file_name(id: &str) -> bool {
    Path::new(id).file_name().is_some_and(|name| name == id)
}

fn connected<T>(
    database: &Path,
    work: impl AsyncFnOnce(&mut SqliteConnection) -> sqlx::Result<T>,
) -> io::Result<T> {
    let options =
        SqliteConnectOptions::new().filename(database).read_only(true).busy_timeout(BUSY_TIMEOUT);
    let outcome = Handle::current().block_on(async {
        let mut db = options.connect().await?;
        let outcome = work(&mut db).await;
        db.close().await?;
        outcome
    });
    outcome.map_err(io::Error::other)
}
