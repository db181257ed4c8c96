//! The ids of the claims that were ever imported or exported here, deleted ones too.

use std::collections::HashSet;

use sqlx::types::Json;

use crate::store::Store;

pub async fn all(store: &Store) -> sqlx::Result<HashSet<String>> {
    let query = sqlx::query_scalar("SELECT json_group_array(id) FROM shared_claims");
    query.fetch_one(&store.durable).await.map(|Json(ids)| ids)
}

pub async fn add(store: &Store, ids: &[String]) -> sqlx::Result<()> {
    let insert = sqlx::query("INSERT OR IGNORE INTO shared_claims SELECT value FROM json_each(?)");
    insert.bind(Json(ids)).execute(&store.durable).await.map(drop)
}
