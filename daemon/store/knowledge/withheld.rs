//! The notes that exclusions and `forget` keep out of the index.

use std::collections::HashSet;

use sqlx::{SqliteConnection, types::Json};

use crate::store::Store;

/// The `content` of a withheld feedstock's row. Any other feedstock's has none.
pub const MARK: &str = "\"withheld\"";

/// The digest of the `[privacy]` keys that the notes were read under.
pub async fn settings(store: &Store) -> sqlx::Result<String> {
    sqlx::query_scalar("SELECT coalesce(max(settings), '') FROM vault_privacy")
        .fetch_one(store.reader())
        .await
}

pub async fn set_settings(store: &Store, digest: &str) -> sqlx::Result<()> {
    let replace =
        sqlx::query("INSERT OR REPLACE INTO vault_privacy (rowid, settings) VALUES (1, ?)");
    replace.bind(digest).execute(&store.writer).await.map(drop)
}

/// Marks a feedstock's row as withheld, and as one that the next scan reads again.
pub async fn mark(db: &mut SqliteConnection, path: &str) -> sqlx::Result<()> {
    let query = sqlx::query("UPDATE vault_notes SET content = ?, size = -1 WHERE path = ?");
    query.bind(MARK).bind(path).execute(db).await.map(drop)
}

pub async fn feedstocks_among(store: &Store, ids: &[&String]) -> sqlx::Result<HashSet<String>> {
    let sql = "SELECT json_group_array(id) FROM vault_notes INDEXED BY withheld_feedstocks
               WHERE folder = 'feedstocks' AND content IS NOT NULL
                 AND id IN (SELECT value FROM json_each(?))";
    sqlx::query_scalar(sql).bind(Json(ids)).fetch_one(store.reader()).await.map(|Json(ids)| ids)
}

/// The claims among these that have a readable note, and are not in the index all the same.
pub async fn claims_among(store: &Store, ids: &[&String]) -> sqlx::Result<HashSet<String>> {
    let sql = "SELECT json_group_array(id) FROM vault_notes INDEXED BY claim_notes_by_id
               WHERE folder = 'knowledge' AND content IS NOT NULL
                 AND id IN (SELECT value FROM json_each(?) WHERE value NOT IN (SELECT id FROM claims))";
    sqlx::query_scalar(sql).bind(Json(ids)).fetch_one(store.reader()).await.map(|Json(ids)| ids)
}

/// Whether any of these feedstock ids has no note among the turns.
pub async fn any_unknown(store: &Store, ids: &[&String]) -> sqlx::Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM json_each(?) AS cited
                              LEFT JOIN turns ON turns.id = cited.value WHERE note IS NULL)";
    sqlx::query_scalar(sql).bind(Json(ids)).fetch_one(store.reader()).await
}

/// The paths of the feedstocks that are in no turn: withheld ones, copies and broken ones.
pub async fn unindexed_feedstocks(store: &Store) -> sqlx::Result<Vec<String>> {
    let sql = "SELECT path FROM vault_notes INDEXED BY withheld_feedstocks
               WHERE folder = 'feedstocks' AND content IS NOT NULL
               UNION SELECT path FROM vault_notes INDEXED BY vault_notes_broken
               WHERE folder = 'feedstocks' AND problem IS NOT NULL";
    sqlx::query_scalar(sql).fetch_all(store.reader()).await
}
