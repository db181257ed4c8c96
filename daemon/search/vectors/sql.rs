//! Vectors, and the records that wait for one. Triggers keep both in step with the turns.

use chrono::Utc;
use futures_util::stream::BoxStream;
use sqlx::{SqliteConnection, types::Json};

use super::passage;
use crate::{
    search::{
        keys::{self, KeySet},
        note::{Entry, Kind},
    },
    store::{
        Store,
        history::turns::{self, Key, StoredTurn},
        nanos,
    },
};

#[derive(sqlx::FromRow)]
pub struct Passage {
    pub kind: Kind,
    pub id: String,
    pub text: String,
}

/// A turn's place in the queue. A turn that changes is queued again under a new one.
#[derive(Clone, Copy, sqlx::Type)]
#[sqlx(transparent)]
pub struct QueueId(i64);

/// How many records of one kind have a vector.
#[derive(sqlx::FromRow)]
pub struct Coverage {
    pub kind: String,
    pub embedded: u64,
    pub total: u64,
}

/// Sets the texts that notes are embedded by. A vector stays if its text does.
pub async fn put_passages(
    db: &mut SqliteConnection,
    kind: Kind,
    entries: &[Entry],
) -> sqlx::Result<()> {
    let rows: Vec<_> = entries.iter().map(|it| (&it.name, passage::of_note(kind, it))).collect();
    let query = sqlx::query(
        "INSERT INTO passages SELECT ?, value ->> 0, value ->> 1, NULL FROM json_each(?) WHERE true
         ON CONFLICT DO UPDATE SET text = excluded.text, vector = NULL WHERE text <> excluded.text",
    );
    query.bind(kind).bind(Json(rows)).execute(db).await.map(drop)
}

/// Whether the vectors are those of this model.
pub async fn are_from_model(store: &Store, model: &str) -> sqlx::Result<bool> {
    let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM vector_model WHERE identity = ?)");
    query.bind(model).fetch_one(store.reader()).await
}

/// Discards every vector, and queues every record for this model.
pub async fn start_over(store: &Store, model: &str) -> sqlx::Result<()> {
    let mut db = store.write().await?;
    for statement in [
        "DELETE FROM vector_model",
        "DELETE FROM turn_vectors",
        "DELETE FROM turns_to_embed",
        "UPDATE passages SET vector = NULL",
        "INSERT INTO turns_to_embed (turn, at)
         SELECT key, at FROM turns WHERE role IN ('own', 'automatic') OR note IS NOT NULL",
    ] {
        sqlx::query(statement).execute(&mut *db).await?;
    }
    sqlx::query("INSERT INTO vector_model (identity) VALUES (?)")
        .bind(model)
        .execute(&mut *db)
        .await?;
    db.commit().await
}

/// How many records could be embedded now, counting no further than `most`.
pub async fn backlog(store: &Store, most: u32) -> sqlx::Result<u64> {
    let query = sqlx::query_scalar(
        "SELECT count(*) FROM (
             SELECT 1 FROM passages WHERE vector IS NULL UNION ALL
             SELECT 1 FROM turns_to_embed CROSS JOIN turns ON key = turn
             WHERE note IS NOT NULL OR settled_at <= ? LIMIT ?)",
    );
    query.bind(nanos(Utc::now())).bind(most).fetch_one(store.reader()).await
}

/// By the name of its kind, which puts claims first.
pub async fn next_passage(store: &Store) -> sqlx::Result<Option<Passage>> {
    let sql = "SELECT kind, id, text FROM passages WHERE vector IS NULL ORDER BY kind LIMIT 1";
    sqlx::query_as(sql).fetch_optional(store.reader()).await
}

/// The newest turn that waits and is finished.
pub async fn next_turn(store: &Store) -> sqlx::Result<Option<(QueueId, StoredTurn)>> {
    let query = sqlx::query_as(
        "SELECT ticket, id FROM turns_to_embed CROSS JOIN turns ON key = turn
         WHERE note IS NOT NULL OR settled_at <= ? ORDER BY turns_to_embed.at DESC LIMIT 1",
    );
    let next = query.bind(nanos(Utc::now())).fetch_optional(store.reader()).await?;
    let Some((ticket, id)) = next else { return Ok(None) };
    Ok(turns::by_ids(store, &[id]).await?.pop().map(|turn| (ticket, turn)))
}

/// Does nothing if the text or the model has changed since the passage was read.
pub async fn put_passage_vector(
    store: &Store,
    model: &str,
    Passage { kind, id, text }: &Passage,
    vector: &[u8],
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "UPDATE passages SET vector = ? WHERE (kind, id, text) = (?, ?, ?) AND ? IN (SELECT identity FROM vector_model)",
    );
    let query = query.bind(vector).bind(kind).bind(id).bind(text).bind(model);
    let mut db = store.write().await?;
    query.execute(&mut *db).await?;
    db.commit().await
}

/// Does nothing if the turn or the model has changed since the turn was queued.
pub async fn put_turn_vector(store: &Store, ticket: QueueId, vector: &[u8]) -> sqlx::Result<()> {
    let mut db = store.write().await?;
    let insert = sqlx::query(
        "REPLACE INTO turn_vectors SELECT turn, ? FROM turns_to_embed WHERE ticket = ?",
    );
    insert.bind(vector).bind(ticket).execute(&mut *db).await?;
    sqlx::query("DELETE FROM turns_to_embed WHERE ticket = ?")
        .bind(ticket)
        .execute(&mut *db)
        .await?;
    db.commit().await
}

pub fn of_passages(store: &Store) -> BoxStream<'_, sqlx::Result<(Kind, String, Vec<u8>)>> {
    let sql = "SELECT kind, id, vector FROM passages WHERE vector IS NOT NULL";
    sqlx::query_as(sql).fetch(store.reader())
}

pub fn of_turns(store: &Store) -> BoxStream<'_, sqlx::Result<(Key, Vec<u8>)>> {
    sqlx::query_as("SELECT turn, vector FROM turn_vectors").fetch(store.reader())
}

/// A number that changes whenever a turn is deleted.
pub async fn deleted_turns(store: &Store) -> sqlx::Result<i64> {
    sqlx::query_scalar("SELECT coalesce(max(deleted_turns), 0) FROM vector_model")
        .fetch_one(store.reader())
        .await
}

pub async fn turn_keys(store: &Store) -> sqlx::Result<KeySet> {
    sqlx::query_scalar("SELECT group_concat(key) FROM turns")
        .fetch_one(store.reader())
        .await
        .map(keys::set)
}

/// How much of each kind has a vector by this model. A turn counts once it is finished.
pub async fn coverage(store: &Store, model: Option<&str>) -> sqlx::Result<Vec<Coverage>> {
    let query = sqlx::query_as(
        "SELECT kind, embedded * coalesce(?1 = (SELECT identity FROM vector_model), 0) AS embedded, total FROM (
             SELECT kind, count(vector) AS embedded, count(id) AS total
             FROM (SELECT 'claim' AS kind UNION SELECT 'document' UNION SELECT kind FROM passages)
             LEFT JOIN passages USING (kind) GROUP BY kind
             UNION ALL
             SELECT 'turn', count(turn), count(*) FROM turns LEFT JOIN turn_vectors ON turn = key
             WHERE note IS NOT NULL OR role = 'own' AND settled_at <= ?2)",
    );
    query.bind(model).bind(nanos(Utc::now())).fetch_all(store.reader()).await
}
