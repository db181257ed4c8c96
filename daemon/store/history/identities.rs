//! Facts that were true when first seen and cannot be seen again. They live in the durable database.

use std::collections::HashMap;

use sqlx::types::Json;

use crate::{logs::Turn, store::Store};

/// The repository that a folder belongs to.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Origin {
    pub root: String,
    /// The top of the folder's own worktree.
    pub top: String,
    pub remote: Option<String>,
}

/// Remembers ids that a rewrite of their log would change, and returns the first id of each of
/// these turns that has one on record, by session and signature.
pub async fn first_turn_ids(
    store: &Store,
    turns: &[&Turn],
) -> sqlx::Result<HashMap<(String, String), String>> {
    let row = |&turn: &&'_ Turn| [&turn.session.id, &turn.signature, &turn.id].map(String::clone);
    let fragile: Vec<_> = turns.iter().filter(|turn| turn.has_fragile_id()).map(row).collect();
    if !fragile.is_empty() {
        sqlx::query("INSERT OR IGNORE INTO first_turn_ids SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?)")
            .bind(Json(fragile))
            .execute(&store.durable)
            .await?;
    }
    let known: Vec<(String, String, String)> = sqlx::query_as(
        "SELECT session, signature, turn_id FROM json_each(?)
         CROSS JOIN first_turn_ids ON session = value ->> 0 AND signature = value ->> 1",
    )
    .bind(Json(turns.iter().map(row).collect::<Vec<_>>()))
    .fetch_all(&store.durable)
    .await?;
    Ok(known.into_iter().map(|(session, signature, id)| ((session, signature), id)).collect())
}

pub async fn remember_origin(store: &Store, folder: &str, origin: &Origin) -> sqlx::Result<()> {
    // The condition spares a disk flush in the usual case, where nothing changed.
    let query = sqlx::query(
        "INSERT INTO repositories VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT DO UPDATE SET root = ?2, top = ?3, remote = ?4 WHERE (root, top, remote) IS NOT (?2, ?3, ?4)",
    );
    query
        .bind(folder)
        .bind(&origin.root)
        .bind(&origin.top)
        .bind(&origin.remote)
        .execute(&store.durable)
        .await?;
    Ok(())
}

pub async fn recall_origin(store: &Store, folder: &str) -> sqlx::Result<Option<Origin>> {
    let query = sqlx::query_as("SELECT root, top, remote FROM repositories WHERE folder = ?");
    query.bind(folder).fetch_optional(&store.durable).await
}

/// Every worktree that a turn has taken place in.
pub async fn origins(store: &Store) -> sqlx::Result<Vec<Origin>> {
    sqlx::query_as("SELECT DISTINCT root, top, remote FROM repositories")
        .fetch_all(&store.durable)
        .await
}
