//! The folders and remotes under which each repository has been seen.

use sqlx::types::Json;

use crate::store::Store;

#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
pub struct Checkout {
    /// The main worktree.
    pub root: String,
    pub remote: Option<String>,
    /// The same for all checkouts of one repository.
    pub lineage: i64,
    pub folder_id: Option<String>,
    pub first_commit: Option<String>,
}

pub async fn all(store: &Store) -> sqlx::Result<Vec<Checkout>> {
    // One row for all, since hooks ask: each row costs a hand-over between threads.
    let sql = "SELECT json_group_array(json_array(root, remote, lineage, folder_id, first_commit))
               FROM checkouts";
    sqlx::query_scalar(sql).fetch_one(&store.durable).await.map(|Json(all)| all)
}

pub async fn put(store: &Store, checkout: &Checkout) -> sqlx::Result<()> {
    let Checkout { root, remote, lineage, folder_id, first_commit } = checkout;
    let insert = sqlx::query("INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?, ?, ?)");
    let insert = insert.bind(root).bind(remote).bind(lineage).bind(folder_id).bind(first_commit);
    insert.execute(&store.durable).await.map(drop)
}
