//! What each document was distilled from, and how far an unfinished one has come, by its path.
//!
//! Both are JSON here: only `knowledge` knows their shapes.

use crate::store::Store;

pub async fn last(store: &Store, path: &str) -> sqlx::Result<Option<String>> {
    let query = sqlx::query_scalar("SELECT content FROM distillations WHERE path = ?");
    query.bind(path).fetch_optional(&store.durable).await
}

pub async fn unfinished(store: &Store, path: &str) -> sqlx::Result<Option<String>> {
    let query = sqlx::query_scalar("SELECT content FROM unfinished_distillations WHERE path = ?");
    query.bind(path).fetch_optional(&store.durable).await
}

pub async fn put_unfinished(store: &Store, path: &str, content: &str) -> sqlx::Result<()> {
    let insert = sqlx::query("INSERT OR REPLACE INTO unfinished_distillations VALUES (?, ?)");
    insert.bind(path).bind(content).execute(&store.durable).await.map(drop)
}

/// Records a distillation, and forgets the steps that led to it.
pub async fn finish(store: &Store, path: &str, content: &str) -> sqlx::Result<()> {
    let mut db = store.durable.begin().await?;
    let upsert = sqlx::query(
        "INSERT INTO distillations VALUES (?1, ?2)
         ON CONFLICT DO UPDATE SET content = ?2 WHERE content <> ?2",
    );
    upsert.bind(path).bind(content).execute(&mut *db).await?;
    let delete = sqlx::query("DELETE FROM unfinished_distillations WHERE path = ?");
    delete.bind(path).execute(&mut *db).await?;
    db.commit().await
}

/// Their saved answers repeat the claims.
pub async fn drop_unfinished_citing(store: &Store, claims: &[&String]) -> sqlx::Result<()> {
    let sql = "DELETE FROM unfinished_distillations
               WHERE EXISTS (SELECT 1 FROM json_each(?) WHERE instr(content, value))";
    sqlx::query(sql).bind(sqlx::types::Json(claims)).execute(&store.durable).await.map(drop)
}
