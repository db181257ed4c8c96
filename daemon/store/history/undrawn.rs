//! The finished turns that are not drawn to the end.

use std::path::PathBuf;

use chrono::Utc;
use sqlx::{QueryBuilder, Sqlite, types::Json};
use stillroom::{agents::Agent, time::Time};

use crate::store::{Nanos, Store, jobs::stages::Backlog, nanos, prefix_end, sql_limit};

#[derive(sqlx::FromRow)]
pub struct Undrawn {
    pub id: String,
    /// Whether it has a feedstock already.
    pub acquired: bool,
    pub headless: bool,
    pub log: i64,
}

/// Each condition that is set must hold.
pub struct Conditions<'a> {
    /// A turn's log must be at or below one of these, with symbolic links resolved.
    pub paths: &'a [PathBuf],
    /// With none, any agent's.
    pub agents: &'a [Agent],
    /// Bounds on when a log last changed.
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Feedstock ids.
    pub turn: Option<&'a str>,
    pub except: &'a [String],
    /// Turns that were extracted before this time count too.
    pub again: Option<Time>,
}

pub async fn count(store: &Store, conditions: &Conditions<'_>) -> sqlx::Result<u64> {
    let mut sql = QueryBuilder::new("SELECT count(*)");
    conditions.push_onto(&mut sql);
    sql.build_query_scalar().fetch_one(store.reader()).await
}

/// The result is oldest first. With a limit, it is the turns that were begun, and then the oldest
/// or the newest.
pub async fn list(
    store: &Store,
    conditions: &Conditions<'_>,
    limit: Option<usize>,
    oldest_first: bool,
) -> sqlx::Result<Vec<Undrawn>> {
    let mut sql = QueryBuilder::new(
        "SELECT id, note IS NOT NULL AS acquired, headless, log FROM turns WHERE key IN (SELECT key",
    );
    conditions.push_onto(&mut sql);
    let order = if oldest_first { "ASC" } else { "DESC" };
    sql.push(format!(" ORDER BY note IS NULL, at {order}, position {order} LIMIT "));
    sql.push_bind(sql_limit(limit)).push(") ORDER BY at, position, id");
    sql.build_query_as().fetch_all(store.reader()).await
}

impl Conditions<'_> {
    fn push_onto(&self, sql: &mut QueryBuilder<Sqlite>) {
        match self.again {
            None => sql.push(" FROM turns INDEXED BY turns_undrawn_by_log WHERE is_undrawn"),
            Some(time) => sql
                .push(" FROM turns WHERE (is_undrawn OR role = 'own' AND NOT rewound AND extracted_at < ")
                .push_bind(nanos(time))
                .push(")"),
        };
        sql.push(" AND settled_at <= ").push_bind(nanos(Utc::now()));
        if !self.except.is_empty() {
            sql.push(" AND key NOT IN (SELECT turns.key FROM json_each(")
                .push_bind(Json(self.except));
            sql.push(") CROSS JOIN turns ON turns.id = value)");
        }
        if let Some(id) = self.turn {
            sql.push(" AND (log, key) = (SELECT log, key FROM turns WHERE id = ")
                .push_bind(id)
                .push(")");
        }
        sql.push(
            " AND log IN (SELECT id FROM logs INDEXED BY logs_heads WHERE modified_ns BETWEEN ",
        );
        sql.push_bind(self.since.map_or(i64::MIN, nanos));
        sql.push(" AND ").push_bind(self.until.map_or(i64::MAX, nanos));
        if !self.agents.is_empty() {
            sql.push(" AND agent IN (SELECT value FROM json_each(")
                .push_bind(Json(self.agents))
                .push("))");
        }
        // A list of ranges, and not a chain of conditions: a shell may name thousands of logs.
        let ranges = self.paths.iter().flat_map(|path| {
            let [itself, below] = [path.clone(), path.join("")].map(|it| it.display().to_string());
            [(itself.clone(), itself), (below.clone(), prefix_end(&below))]
        });
        sql.push(" AND +id IN (SELECT logs.id FROM json_each(")
            .push_bind(Json(Vec::from_iter(ranges)));
        sql.push(") CROSS JOIN logs ON logs.path BETWEEN value ->> 0 AND value ->> 1))");
    }
}

/// How many turns of headless sessions have been drafted since a time.
pub async fn headless_drafted_since(store: &Store, since: Time) -> sqlx::Result<u32> {
    let query = sqlx::query_scalar("SELECT count(*) FROM turns WHERE headless AND drafted_at > ?");
    query.bind(nanos(since)).fetch_one(store.reader()).await
}

pub async fn backlog(store: &Store) -> sqlx::Result<Backlog> {
    let query = sqlx::query_as(
        "SELECT undrawn - (
             SELECT count(*) FROM turns INDEXED BY turns_unfinished
             WHERE settled_at > 0 AND settled_at > ?1 AND is_undrawn
         ), (SELECT min(at) FROM turns INDEXED BY turns_undrawn WHERE is_undrawn AND settled_at <= ?1)
         FROM totals",
    );
    let (waiting, oldest): (u64, Option<Nanos>) =
        query.bind(nanos(Utc::now())).fetch_one(store.reader()).await?;
    Ok(Backlog { waiting, oldest: oldest.map(Time::from) })
}
