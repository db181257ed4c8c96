//! A few notes of the vault's index, and their families: the claims that supersede them or that
//! they supersede, in any number of steps.

use std::collections::BTreeSet;

use sqlx::types::Json;

use super::{
    Store,
    vault::{ClaimRow, NoteRow},
};

/// The notes at these paths, without their content.
pub async fn stamps_at(store: &Store, paths: &[String]) -> sqlx::Result<Vec<NoteRow>> {
    let sql = "SELECT path, inode, size, modified_ns, id, problem FROM vault_notes
               WHERE path IN (SELECT value FROM json_each(?))";
    sqlx::query_as(sql).bind(Json(paths)).fetch_all(store.reader()).await
}

/// Every note of these claims and of their families, copies included.
pub async fn notes(store: &Store, ids: &BTreeSet<String>) -> sqlx::Result<Vec<NoteRow>> {
    let sql = "WITH RECURSIVE family (id) AS (
                   SELECT value FROM json_each(?)
                   UNION SELECT other FROM family JOIN claim_links USING (id)
                   UNION SELECT link.id FROM family JOIN claim_links AS link ON other = family.id
               )
               SELECT * FROM vault_notes INDEXED BY claim_notes_by_id
               WHERE folder = 'knowledge' AND id IN family";
    sqlx::query_as(sql).bind(Json(ids)).fetch_all(store.reader()).await
}

/// These claims, whatever their status.
pub async fn claims(store: &Store, ids: &BTreeSet<String>) -> sqlx::Result<Vec<ClaimRow>> {
    let sql = "SELECT id, path, content FROM claims WHERE id IN (SELECT value FROM json_each(?))";
    sqlx::query_as(sql).bind(Json(ids)).fetch_all(store.reader()).await
}
