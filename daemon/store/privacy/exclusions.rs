//! What has been found out about the repositories that the config excludes by their remotes.

use sqlx::types::Json;

use crate::store::Store;

/// Each prefix with the main worktree of a repository that it has matched.
pub async fn matches(store: &Store, prefixes: &[String]) -> sqlx::Result<Vec<(String, String)>> {
    if prefixes.is_empty() {
        return Ok(Vec::new());
    }
    let sql =
        "SELECT * FROM excluded_repositories WHERE prefix IN (SELECT value FROM json_each(?))";
    sqlx::query_as(sql).bind(Json(prefixes)).fetch_all(&store.durable).await
}

pub async fn add_match(store: &Store, prefix: &str, root: &str) -> sqlx::Result<()> {
    let insert = sqlx::query("INSERT OR IGNORE INTO excluded_repositories VALUES (?, ?)");
    insert.bind(prefix).bind(root).execute(&store.durable).await.map(drop)
}

pub async fn unreadable(store: &Store) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar("SELECT folder FROM unreadable_folders").fetch_all(&store.durable).await
}

pub async fn add_unreadable(store: &Store, folder: &str) -> sqlx::Result<()> {
    let insert = sqlx::query("INSERT OR IGNORE INTO unreadable_folders VALUES (?)");
    insert.bind(folder).execute(&store.durable).await.map(drop)
}

/// Also has the logs read again, as after an edit of the `[privacy]` keys.
pub async fn remove_unreadable(store: &Store, folder: &str) -> sqlx::Result<()> {
    sqlx::query("UPDATE privacy SET settings = settings || ' outdated'")
        .execute(&store.writer)
        .await?;
    let delete = sqlx::query("DELETE FROM unreadable_folders WHERE folder = ?");
    delete.bind(folder).execute(&store.durable).await.map(drop)
}

/// Sessions that an exclusion has met, each with the folder that it began in.
pub async fn session_folders(store: &Store) -> sqlx::Result<Vec<(String, String)>> {
    sqlx::query_as("SELECT * FROM session_folders").fetch_all(&store.durable).await
}

pub async fn add_session_folders(store: &Store, rows: &[(&String, &String)]) -> sqlx::Result<()> {
    let sql =
        "INSERT OR IGNORE INTO session_folders SELECT value ->> 0, value ->> 1 FROM json_each(?)";
    sqlx::query(sql).bind(Json(rows)).execute(&store.durable).await.map(drop)
}
