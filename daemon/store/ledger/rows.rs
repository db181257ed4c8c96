//! The index of a ledger's day files. It says where each row is, and holds no row's text.

use std::collections::HashMap;

use itertools::Itertools;
use sqlx::{QueryBuilder, Sqlite, SqliteConnection, types::Json};
use stillroom::agents::Agent;

use crate::{
    logs::source::Cursor,
    store::{ROWS_PER_INSERT, Store, ledger::cursors::LedgerId},
};

#[derive(Clone, Copy, sqlx::Type, serde::Serialize)]
#[sqlx(transparent)]
pub struct RowKey(i64);

#[derive(Clone, Default, sqlx::FromRow)]
pub struct Day {
    pub name: String,
    #[sqlx(flatten)]
    pub cursor: Cursor,
    pub caught_up: bool,
}

/// A line of a day file, with the values that it is looked up by.
#[derive(Default)]
pub struct Indexed {
    pub line: i64,
    pub span: Span,
    pub problem: Option<&'static str>,
    pub time: Option<String>,
    pub session: Option<String>,
    pub workspace: Option<String>,
    pub kind: Option<String>,
    pub agent: Option<Agent>,
    pub mode: Option<String>,
    pub parent: Option<String>,
    pub skills: Vec<String>,
    pub identity: Option<i64>,
    pub source_log: Option<i64>,
    pub source_line: Option<i64>,
}

/// Some bytes of a day file.
#[derive(Clone, Copy, Default, sqlx::FromRow)]
pub struct Span {
    pub start: i64,
    pub length: u32,
    /// Tells whether they are still the ones that were indexed.
    pub checksum: u32,
}

/// Where a row is.
#[derive(sqlx::FromRow)]
pub struct Location {
    pub key: RowKey,
    /// The day file's.
    pub name: String,
    #[sqlx(flatten)]
    pub span: Span,
}

/// Each condition that is set must hold.
#[derive(Default)]
pub struct Conditions {
    pub session: Option<String>,
    pub workspaces: Option<Vec<String>>,
    pub skill: Option<String>,
    pub mode: Option<String>,
    pub parent: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
    pub agent: Option<Agent>,
    pub kind: Option<String>,
    /// Each is a day file's name and a line in it.
    pub lines: Option<Vec<(String, i64)>>,
}

pub async fn days(store: &Store, ledger: LedgerId) -> sqlx::Result<Vec<Day>> {
    sqlx::query_as("SELECT * FROM ledger_days WHERE ledger = ?")
        .bind(ledger)
        .fetch_all(store.reader())
        .await
}

/// Drops a day file and its rows.
pub async fn drop_day(db: &mut SqliteConnection, ledger: LedgerId, name: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM ledger_days WHERE ledger = ? AND name = ?")
        .bind(ledger)
        .bind(name)
        .execute(db)
        .await?;
    Ok(())
}

/// Moves a day file's cursor past `rows`, and adds them.
pub async fn extend_day(
    db: &mut SqliteConnection,
    ledger: LedgerId,
    day: &Day,
    rows: &[Indexed],
) -> sqlx::Result<()> {
    let id: i64 = sqlx::query_scalar(
        "INSERT INTO ledger_days VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
         ON CONFLICT (ledger, name) DO UPDATE
         SET (inode, size, modified_ns, caught_up, offset, lines, fingerprint) = (?3, ?4, ?5, ?6, ?7, ?8, ?9)
         RETURNING id",
    )
    .bind(ledger)
    .bind(&day.name)
    .bind(day.cursor.stamp.inode)
    .bind(day.cursor.stamp.size)
    .bind(day.cursor.stamp.modified_ns)
    .bind(day.caught_up)
    .bind(day.cursor.offset)
    .bind(day.cursor.lines)
    .bind(&day.cursor.fingerprint)
    .fetch_one(&mut *db)
    .await?;

    let times = rows.iter().filter_map(|row| row.workspace.as_ref().zip(row.time.as_ref()));
    let periods = times.into_grouping_map().minmax().into_iter();
    let periods: HashMap<_, _> = periods.map(|(name, times)| (name, times.into_option())).collect();
    let insert = sqlx::query(
        "INSERT INTO ledger_workspaces SELECT ?, key, value ->> 0, value ->> 1 FROM json_each(?) WHERE true
         ON CONFLICT DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)",
    );
    insert.bind(id).bind(Json(periods)).execute(&mut *db).await?;
    for rows in rows.chunks(ROWS_PER_INSERT) {
        let mut insert = QueryBuilder::new(
            "INSERT INTO ledger_rows (day, line, problem, time, session, workspace, kind, agent, mode, parent, skills,
                 identity, source_log, source_line, start, length, checksum) ",
        );
        insert.push_values(rows, |mut values, row| {
            values.push_bind(id).push_bind(row.line).push_bind(row.problem).push_bind(&row.time);
            values
                .push_bind(&row.session)
                .push_bind(&row.workspace)
                .push_bind(&row.kind)
                .push_bind(row.agent);
            values.push_bind(&row.mode).push_bind(&row.parent).push_bind(Json(&row.skills));
            values.push_bind(row.identity).push_bind(row.source_log).push_bind(row.source_line);
            values
                .push_bind(row.span.start)
                .push_bind(row.span.length)
                .push_bind(row.span.checksum);
        });
        insert.build().persistent(false).execute(&mut *db).await?;
    }
    Ok(())
}

/// The last so many matching rows: day files by name, lines in file order. With `by_time`, that
/// only settles ties.
pub async fn matching(
    store: &Store,
    ledger: LedgerId,
    conditions: &Conditions,
    by_time: bool,
    limit: usize,
) -> sqlx::Result<Vec<RowKey>> {
    // CROSS fixes the outer loop: a few rows that are known, or else an index in the order wanted.
    let tables = if conditions.session.is_some() || conditions.lines.is_some() {
        "ledger_rows CROSS JOIN ledger_days"
    } else if by_time {
        "ledger_rows INDEXED BY ledger_rows_by_time CROSS JOIN ledger_days"
    } else {
        "ledger_days CROSS JOIN ledger_rows"
    };
    let mut sql = QueryBuilder::new(format!("SELECT key FROM {tables} ON id = day"));
    sql.push(" WHERE problem IS NULL AND ledger = ").push_bind(ledger);
    let Conditions { session, workspaces, skill, mode, parent, from, to, agent, kind, lines } =
        conditions;
    let comparisons = [
        ("session =", session),
        ("mode =", mode),
        ("parent =", parent),
        ("time >=", from),
        ("time <=", to),
        ("kind =", kind),
    ];
    for (comparison, value) in comparisons {
        if let Some(value) = value {
            sql.push(format!(" AND {comparison} ")).push_bind(value);
        }
    }
    if let Some(agent) = agent {
        sql.push(" AND agent = ").push_bind(agent);
    }
    if let Some(workspaces) = workspaces {
        let among = |sql: &mut QueryBuilder<Sqlite>| {
            sql.push(" workspace IN (SELECT value FROM json_each(")
                .push_bind(Json(workspaces))
                .push("))");
        };
        among(sql.push(" AND"));
        // The days and times that they have rows in bound the walk.
        among(sql.push(" AND +id IN (SELECT day FROM ledger_workspaces WHERE"));
        among(sql.push(") AND time >= (SELECT min(first) FROM ledger_workspaces WHERE"));
        among(sql.push(") AND time <= (SELECT max(last) FROM ledger_workspaces WHERE"));
        sql.push(")");
    }
    if let Some(lines) = lines {
        sql.push(" AND key IN (SELECT found.key FROM json_each(").push_bind(Json(lines));
        sql.push(") CROSS JOIN ledger_days AS file ON file.name = value ->> 0 AND file.ledger = ");
        sql.push_bind(ledger);
        sql.push(
            " CROSS JOIN ledger_rows AS found ON found.day = file.id AND found.line = value ->> 1)",
        );
    }
    if let Some(skill) = skill {
        sql.push(" AND ").push_bind(skill).push(" IN (SELECT value FROM json_each(skills))");
    }
    sql.push(if by_time { " ORDER BY time DESC," } else { " ORDER BY" });
    sql.push(" name DESC, line DESC, key DESC LIMIT ")
        .push_bind(i64::try_from(limit).unwrap_or(-1));
    let mut keys = sql.build_query_scalar().fetch_all(store.reader()).await?;
    keys.reverse();
    Ok(keys)
}

/// The rows that still exist, in the order of `keys`.
pub async fn locate(store: &Store, keys: &[RowKey]) -> sqlx::Result<Vec<Location>> {
    sqlx::query_as(
        "SELECT ledger_rows.key, name, start, length, checksum FROM json_each(?) AS wanted
         CROSS JOIN ledger_rows ON ledger_rows.key = wanted.value CROSS JOIN ledger_days ON ledger_days.id = day
         ORDER BY wanted.key",
    )
    .bind(Json(keys))
    .fetch_all(store.reader())
    .await
}

/// The day files with a row whose session starts with one of `sessions`, or whose time lies in one
/// of `periods`.
pub async fn days_with(
    store: &Store,
    ledger: LedgerId,
    sessions: &[String],
    periods: &[[String; 2]],
) -> sqlx::Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "SELECT name FROM ledger_days WHERE +ledger = ? AND id IN (
             SELECT day FROM json_each(?) CROSS JOIN ledger_rows ON session BETWEEN value AND value || char(0x10ffff)
             UNION ALL
             SELECT day FROM json_each(?) CROSS JOIN ledger_rows ON time BETWEEN value ->> 0 AND value ->> 1
         )",
    );
    query.bind(ledger).bind(Json(sessions)).bind(Json(periods)).fetch_all(store.reader()).await
}

/// The file name, line and problem of each line that is no row.
pub async fn problems(store: &Store, ledger: LedgerId) -> sqlx::Result<Vec<(String, i64, String)>> {
    sqlx::query_as(
        "SELECT name, line, problem FROM ledger_rows CROSS JOIN ledger_days ON id = day
         WHERE problem IS NOT NULL AND ledger = ? ORDER BY name, line",
    )
    .bind(ledger)
    .fetch_all(store.reader())
    .await
}

pub async fn workspaces(store: &Store, ledger: LedgerId) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar(
        "SELECT DISTINCT workspace FROM ledger_days CROSS JOIN ledger_workspaces ON day = id WHERE ledger = ?",
    )
    .bind(ledger)
    .fetch_all(store.reader())
    .await
}

/// The rows that new ones might repeat: those with one of these identities, those from these
/// logs between two lines, and those that ag-ledger derived from these logs or for these sessions.
pub async fn related(
    store: &Store,
    ledger: LedgerId,
    identities: &[i64],
    lines: &[(i64, i64, i64)],
    sessions: &[&str],
) -> sqlx::Result<Vec<Location>> {
    sqlx::query_as(
        "SELECT key, name, start, length, checksum FROM (
             SELECT own.key FROM json_each(?2) CROSS JOIN ledger_rows AS own ON identity = value
             UNION
             SELECT own.key FROM json_each(?3) CROSS JOIN ledger_rows AS own ON source_log = value ->> 0
                 AND (source_line BETWEEN value ->> 1 AND value ->> 2 OR identity IS NULL)
             UNION
             SELECT own.key FROM json_each(?4) CROSS JOIN ledger_rows AS own ON session = value AND identity IS NULL AND source_log IS NOT NULL
         ) CROSS JOIN ledger_rows USING (key) CROSS JOIN ledger_days ON id = day WHERE ledger = ?1",
    )
    .bind(ledger)
    .bind(Json(identities))
    .bind(Json(lines))
    .bind(Json(sessions))
    .fetch_all(store.reader())
    .await
}

/// The rows that were derived from a log.
pub async fn from_log(store: &Store, ledger: LedgerId, log: i64) -> sqlx::Result<Vec<Location>> {
    sqlx::query_as(
        "SELECT key, name, start, length, checksum FROM ledger_rows CROSS JOIN ledger_days ON id = day WHERE source_log = ? AND ledger = ?",
    )
    .bind(log)
    .bind(ledger)
    .fetch_all(store.reader())
    .await
}
