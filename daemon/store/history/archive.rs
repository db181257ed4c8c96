//! The copy of each turn that `index.archive` keeps in the durable database.

use std::collections::HashMap;

use sqlx::{QueryBuilder, SqliteConnection, types::Json};

use crate::store::{
    ROWS_PER_INSERT, Store,
    history::{
        events::{self, Part},
        filing::TurnHead,
        turns::Key,
    },
    privacy::lookup::{self, Lookup},
};

/// A turn, and the log that it came from.
#[derive(Clone, sqlx::FromRow)]
pub struct ArchivedTurn {
    /// Its path.
    pub log: String,
    pub began_at: Option<i64>,
    pub born_at: i64,
    /// Whether no log has the turn any more, so that this is the only copy.
    pub gone: bool,
    #[sqlx(json)]
    pub head: TurnHead,
    /// These replace all from the first of them on.
    #[sqlx(skip)]
    pub parts: Vec<Part>,
}

/// Copies some of the turns that have changed, and says whether there were any.
///
/// Only the worker of `ingest` may call this, so that no turn changes meanwhile.
pub async fn copy_some(store: &Store, limit: u32) -> sqlx::Result<bool> {
    #[derive(sqlx::FromRow)]
    struct Due {
        key: Key,
        first: u32,
        path: String,
        began_at: Option<i64>,
        born_at: i64,
        kept: bool,
        #[sqlx(flatten)]
        head: TurnHead,
    }
    let due = sqlx::query_as(
        "SELECT turns.*, first, path, began_at, born_at FROM turns_to_archive
         CROSS JOIN turns ON key = turn CROSS JOIN logs ON logs.id = log LIMIT ?",
    );
    let due: Vec<Due> = due.bind(limit).fetch_all(store.reader()).await?;
    if due.is_empty() {
        return Ok(false);
    }
    let wanted: Vec<_> = due.iter().map(|turn| (turn.key, turn.first)).collect();
    let mut parts = events::parts(&mut *store.reader().acquire().await?, &wanted).await?;
    let archived = |Due { key, path, began_at, born_at, kept, head, .. }| {
        let parts = parts.remove(&key).unwrap_or_default();
        ArchivedTurn { log: path, began_at, born_at, gone: kept, head, parts }
    };
    put(store, &due.into_iter().map(archived).collect::<Vec<_>>()).await?;
    let keys: Vec<_> = wanted.into_iter().map(|(key, _)| key).collect();
    mark_copied(&mut *store.writer.acquire().await?, &keys).await.map(|()| true)
}

/// Takes turns off the list of those to copy.
pub async fn mark_copied(db: &mut SqliteConnection, turns: &[Key]) -> sqlx::Result<()> {
    let sql = "DELETE FROM turns_to_archive WHERE turn IN (SELECT value FROM json_each(?))";
    sqlx::query(sql).bind(Json(turns)).execute(db).await.map(drop)
}

/// Writes them all with one flush to disk.
pub async fn put(store: &Store, turns: &[ArchivedTurn]) -> sqlx::Result<()> {
    let mut db = store.durable.begin().await?;
    put_in(&mut db, turns).await?;
    db.commit().await
}

pub async fn put_in(db: &mut SqliteConnection, turns: &[ArchivedTurn]) -> sqlx::Result<()> {
    for turns in turns.chunks(ROWS_PER_INSERT) {
        let mut insert = QueryBuilder::new("INSERT INTO archived_turns ");
        insert.push_values(turns, |mut row, turn| {
            row.push_bind(&turn.head.id).push_bind(&turn.log).push_bind(turn.began_at);
            row.push_bind(turn.born_at).push_bind(turn.gone).push_bind(Json(&turn.head));
            row.push_bind(&turn.head.session)
                .push_bind(&turn.head.parent_session)
                .push_bind(turn.head.at);
        });
        insert.push(
            " ON CONFLICT DO UPDATE SET (log, began_at, born_at, gone, head, parent_session, at)
              = (excluded.log, excluded.began_at, excluded.born_at, excluded.gone, excluded.head,
                 excluded.parent_session, excluded.at)",
        );
        insert.build().persistent(false).execute(&mut *db).await?;
    }
    let firsts = turns.iter().filter_map(|turn| Some((&turn.head.id, turn.parts.first()?.first)));
    let delete = sqlx::query(
        "DELETE FROM archived_events WHERE rowid IN (
             SELECT archived_events.rowid FROM json_each(?)
             CROSS JOIN archived_events ON turn = value ->> 0 AND first >= value ->> 1
         )",
    );
    delete.bind(Json(firsts.collect::<Vec<_>>())).execute(&mut *db).await?;
    let parts = turns.iter().flat_map(|turn| turn.parts.iter().map(|part| (&turn.head.id, part)));
    for parts in parts.collect::<Vec<_>>().chunks(ROWS_PER_INSERT) {
        let mut insert = QueryBuilder::new("INSERT INTO archived_events ");
        insert.push_values(parts, |mut row, (id, part)| {
            row.push_bind(id).push_bind(part.first).push_bind(&part.data);
        });
        insert.build().persistent(false).execute(&mut *db).await?;
    }
    Ok(())
}

/// The next turns that a lookup finds, in the order of their ids and without their parts.
pub async fn heads_after(
    store: &Store,
    lookup: Option<&Lookup>,
    id: &str,
    limit: u32,
) -> sqlx::Result<Vec<ArchivedTurn>> {
    let mut sql = QueryBuilder::new("SELECT * FROM archived_turns WHERE ");
    lookup::push(&mut sql, "archived_turns", lookup);
    sql.push(" AND id > ").push_bind(id).push(" ORDER BY id LIMIT ").push_bind(limit);
    sql.build_query_as().fetch_all(&store.durable).await
}

pub async fn fill_in_parts(store: &Store, turns: &mut [ArchivedTurn]) -> sqlx::Result<()> {
    let ids: Vec<_> = turns.iter().map(|turn| &turn.head.id).collect();
    let query = sqlx::query_as(
        "SELECT turn, first, data FROM archived_events WHERE turn IN (SELECT value FROM json_each(?))
         ORDER BY turn, first",
    );
    let mut parts = HashMap::<String, Vec<_>>::new();
    for (id, first, data) in query.bind(Json(ids)).fetch_all(&store.durable).await? {
        parts.entry(id).or_default().push(Part { first, data });
    }
    turns.iter_mut().for_each(|turn| turn.parts = parts.remove(&turn.head.id).unwrap_or_default());
    Ok(())
}

pub async fn remove(store: &Store, ids: &[&str]) -> sqlx::Result<()> {
    let sql = "DELETE FROM archived_turns WHERE id IN (SELECT value FROM json_each(?))";
    sqlx::query(sql).bind(Json(ids)).execute(&store.durable).await.map(drop)
}

/// Drops the turns that a log still had while the archive was on. Says whether there were any.
pub async fn drop_all_but_gone(store: &Store) -> sqlx::Result<bool> {
    let query = sqlx::query("DELETE FROM archived_turns WHERE NOT gone");
    Ok(query.execute(&store.durable).await?.rows_affected() > 0)
}

/// How many turns exist nowhere but in the archive.
pub async fn count_gone(store: &Store) -> sqlx::Result<u64> {
    let query = sqlx::query_scalar("SELECT count(*) FROM archived_turns WHERE gone");
    query.fetch_one(&store.durable).await
}

pub async fn kept_in_index(db: &mut SqliteConnection) -> sqlx::Result<Vec<Key>> {
    sqlx::query_scalar("SELECT key FROM turns WHERE kept").fetch_all(db).await
}

/// Has every turn of the index copied whole.
pub async fn copy_all_again(db: &mut SqliteConnection) -> sqlx::Result<()> {
    let sql =
        "INSERT OR REPLACE INTO turns_to_archive SELECT key, 0 FROM turns WHERE log IS NOT NULL";
    sqlx::query(sql).execute(db).await.map(drop)
}

/// Whether the archive was on when the index was last brought in line with it. Nothing if it has
/// not been since the index was made, or since the privacy rules changed.
pub async fn was_on(store: &Store) -> sqlx::Result<Option<bool>> {
    sqlx::query_scalar("SELECT archive_on FROM privacy").fetch_one(store.reader()).await
}

pub async fn record_setting(db: &mut SqliteConnection, is_on: bool) -> sqlx::Result<()> {
    sqlx::query("UPDATE privacy SET archive_on = ?").bind(is_on).execute(db).await.map(drop)
}
