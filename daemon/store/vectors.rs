//! Vectors, and the records that wait for one. Triggers keep both in step with the turns.

use chrono::Utc;
use futures_util::stream::BoxStream;
use sqlx::SqliteConnection;

use super::{
    Store, nanos,
    turns::{Key, StoredTurn},
};

/// What a passage stands for. They are embedded in the order of these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum Kind {
    /// Known by its id.
    Claim,
    /// Known by its path.
    Document,
}

#[derive(sqlx::FromRow)]
pub struct Passage {
    pub kind: Kind,
    pub id: String,
    pub text: String,
}

/// A turn's place in the queue. It is void once the turn has changed.
#[derive(Clone, Copy, sqlx::Type)]
#[sqlx(transparent)]
pub struct Ticket(i64);

#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    pub embedded: u64,
    pub total: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    pub claims: Share,
    pub documents: Share,
    pub turns: Share,
}

/// Sets the text that a record is embedded by. The vector stays if the text does.
pub async fn put_passage(
    db: &mut SqliteConnection,
    kind: Kind,
    id: &str,
    text: &str,
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "INSERT INTO passages VALUES (?, ?, ?, NULL)
         ON CONFLICT DO UPDATE SET text = excluded.text, vector = NULL WHERE text <> excluded.text",
    );
    query.bind(kind).bind(id).bind(text).execute(db).await.map(drop)
}

pub async fn remove_passage(db: &mut SqliteConnection, kind: Kind, id: &str) -> sqlx::Result<()> {
    let query = sqlx::query("DELETE FROM passages WHERE kind = ? AND id = ?");
    query.bind(kind).bind(id).execute(db).await.map(drop)
}

/// Whether the vectors are those of this model.
pub async fn are_by(store: &Store, model: &str) -> sqlx::Result<bool> {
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
         SELECT key, at FROM turns WHERE role = 'own' OR note IS NOT NULL",
    ] {
        sqlx::query(statement).execute(&mut *db).await?;
    }
    sqlx::query("INSERT INTO vector_model VALUES (?)").bind(model).execute(&mut *db).await?;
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

pub async fn next_passage(store: &Store) -> sqlx::Result<Option<Passage>> {
    let sql = "SELECT kind, id, text FROM passages WHERE vector IS NULL ORDER BY kind LIMIT 1";
    sqlx::query_as(sql).fetch_optional(store.reader()).await
}

/// The newest turn that waits and is finished.
pub async fn next_turn(store: &Store) -> sqlx::Result<Option<(Ticket, StoredTurn)>> {
    let query = sqlx::query_as(
        "SELECT ticket, id FROM turns_to_embed CROSS JOIN turns ON key = turn
         WHERE note IS NOT NULL OR settled_at <= ? ORDER BY turns_to_embed.at DESC LIMIT 1",
    );
    let next = query.bind(nanos(Utc::now())).fetch_optional(store.reader()).await?;
    let Some((ticket, id)) = next else { return Ok(None) };
    Ok(super::turns::by_ids(store, &[id]).await?.pop().map(|turn| (ticket, turn)))
}

/// Does nothing if the text or the model has changed since the passage was read.
pub async fn put_passage_vector(
    store: &Store,
    model: &str,
    Passage { kind, id, text }: &Passage,
    vector: &[u8],
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "UPDATE passages SET vector = ? WHERE (kind, id, text) = (?, ?, ?) AND ? IN vector_model",
    );
    let query = query.bind(vector).bind(kind).bind(id).bind(text).bind(model);
    query.execute(&store.writer).await.map(drop)
}

/// Does nothing if the ticket is void, as every ticket is once the model has changed.
pub async fn put_turn_vector(store: &Store, ticket: Ticket, vector: &[u8]) -> sqlx::Result<()> {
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

/// How much of each kind has a vector by this model. A turn counts once it is finished.
pub async fn coverage(store: &Store, model: Option<&str>) -> sqlx::Result<Coverage> {
    let share = |(embedded, total)| Share { embedded, total };
    let passages = |kind: Kind| {
        let sql = "SELECT count(vector) * coalesce(? IN vector_model, 0), count(*) FROM passages WHERE kind = ?";
        sqlx::query_as(sql).bind(model).bind(kind).fetch_one(store.reader())
    };
    let turns = sqlx::query_as(
        "SELECT count(turn) * coalesce(? IN vector_model, 0), count(*)
         FROM turns LEFT JOIN turn_vectors ON turn = key
         WHERE note IS NOT NULL OR role = 'own' AND settled_at <= ?",
    );
    Ok(Coverage {
        claims: share(passages(Kind::Claim).await?),
        documents: share(passages(Kind::Document).await?),
        turns: share(turns.bind(model).bind(nanos(Utc::now())).fetch_one(store.reader()).await?),
    })
}
