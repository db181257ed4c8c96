//! Which turns a search may return. Each filter is answered from an index alone, since the table
//! is as large as the dialogue.

use chrono::Utc;
use sqlx::{SqliteConnection, query_scalar, types::Json};

use crate::{
    search::{
        Filter, Query,
        keys::{self, Key, KeySet},
    },
    store::{
        history::turns::{REMEMBER_SESSION, TurnPlace},
        nanos,
    },
};

/// The places that a filter's `here` and `subject` stand for.
#[derive(Default)]
pub struct Places {
    pub here: Vec<TurnPlace>,
    /// The turns that the subject's claims cite pass too.
    pub of_subject: Vec<TurnPlace>,
}

/// The finished turns that pass.
pub struct Admitted {
    /// Keys that no turn has may be among them.
    pub keys: KeySet,
    pub count: usize,
}

/// `last` is the highest key.
pub async fn admitted(
    db: &mut SqliteConnection,
    query: &Query,
    (filter, places): (&Filter, &Places),
    session: Option<&str>,
    last: Key,
) -> sqlx::Result<Admitted> {
    let mut conditions = Vec::new();
    if query.since.or(query.until).is_some() {
        let (since, until) = query.time_range();
        let sql = "SELECT group_concat(key) FROM turns WHERE at BETWEEN ? AND ?";
        conditions.push(query_scalar(sql).bind(since).bind(until));
    }
    if let Some(agent) = filter.agent {
        let sql = "SELECT group_concat(key) FROM turns WHERE agent = ?";
        conditions.push(query_scalar(sql).bind(agent));
    }
    if let Some(session) = session {
        let sql = "SELECT group_concat(key) FROM turns WHERE session = ?";
        conditions.push(query_scalar(sql).bind(session));
    }
    if let Some(kind) = &filter.r#type {
        let sql = "SELECT group_concat(turns.key) FROM turns, json_each(types)
                       WHERE types <> '[]' AND value = ?";
        conditions.push(query_scalar(sql).bind(kind));
    }

    let (mut admitted, (unlisted, turns)) = (keys::up_to(last), unlisted(db).await?);
    admitted.difference_with(&unlisted);
    for condition in conditions {
        admitted &= keys::set(condition.fetch_one(&mut *db).await?);
    }
    if filter.here.is_some() {
        admitted &= in_places(db, &places.here).await?;
    }
    if let Some(name) = &filter.subject {
        admitted &= &in_places(db, &places.of_subject).await? | &cited_by(db, name).await?;
    }
    // Any filter leaves only keys that exist, and no more of them than are listed at all.
    let count = admitted.count_ones(..).min(turns - unlisted.count_ones(..));
    Ok(Admitted { keys: admitted, count })
}

/// Running turns, subagents' work and forks' copies, unless they have a feedstock. And what
/// `remember` cites in place of a turn. The number of all turns comes with them.
async fn unlisted(db: &mut SqliteConnection) -> sqlx::Result<(KeySet, usize)> {
    let query = sqlx::query_as(
        "SELECT group_concat(key), (SELECT turns FROM totals) FROM (
             SELECT key FROM turns INDEXED BY turns_unlisted
             WHERE note IS NULL AND (role IN ('delegated', 'copy') OR settled_at > 0)
                 AND (role IN ('delegated', 'copy') OR settled_at > ?)
             UNION ALL SELECT key FROM turns WHERE session = ?)",
    );
    let (unlisted, turns): (_, u32) =
        query.bind(nanos(Utc::now())).bind(REMEMBER_SESSION).fetch_one(db).await?;
    Ok((keys::set(unlisted), turns as usize))
}

async fn in_places(db: &mut SqliteConnection, places: &[TurnPlace]) -> sqlx::Result<KeySet> {
    let query = query_scalar(
        "SELECT group_concat(key) FROM turns WHERE place IN (SELECT value FROM json_each(?))",
    );
    query.bind(Json(places)).fetch_one(db).await.map(keys::set)
}

async fn cited_by(db: &mut SqliteConnection, subject: &str) -> sqlx::Result<KeySet> {
    let query = query_scalar(
        "SELECT group_concat(key) FROM turns
         WHERE id IN (SELECT value FROM claims, json_each(feedstocks) WHERE subject = ?)",
    );
    query.bind(subject).fetch_one(db).await.map(keys::set)
}
