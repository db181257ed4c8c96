//! A few notes of the vault's index, and their families: the claims that supersede them or that
//! they supersede, in any number of steps.

use std::collections::{BTreeSet, HashMap};

use sqlx::types::Json;

use crate::store::{
    Store,
    knowledge::vault::{ClaimRow, NoteRow},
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

/// The ids of the claims that any note says rest on one of these turns.
pub async fn citing(store: &Store, turns: &[&String]) -> sqlx::Result<BTreeSet<String>> {
    let sql = "SELECT json_group_array(claim) FROM citations WHERE turn IN (SELECT value FROM json_each(?))";
    sqlx::query_scalar(sql).bind(Json(turns)).fetch_one(store.reader()).await.map(|Json(ids)| ids)
}

/// These claims, whatever their status.
pub async fn claims(store: &Store, ids: &BTreeSet<String>) -> sqlx::Result<Vec<ClaimRow>> {
    let sql = "SELECT id, path, content FROM claims WHERE id IN (SELECT value FROM json_each(?))";
    sqlx::query_as(sql).bind(Json(ids)).fetch_all(store.reader()).await
}

/// A subject's active claims, in order of id from after `after`.
pub async fn active_claims(
    store: &Store,
    subject: &str,
    after: &str,
    limit: u32,
) -> sqlx::Result<Vec<ClaimRow>> {
    let sql = "SELECT id, path, content FROM claims INDEXED BY active_claims_by_subject
               WHERE status = 'active' AND subject = ? AND id > ? ORDER BY id LIMIT ?";
    sqlx::query_as(sql).bind(subject).bind(after).bind(limit).fetch_all(store.reader()).await
}

/// A file that was edited in a turn that a claim cites.
#[derive(sqlx::FromRow)]
pub struct CitedEdit {
    pub claim: String,
    pub file: String,
    pub repo_root: Option<String>,
    pub cwd: Option<String>,
}

/// For a subject's active claims.
pub async fn cited_edits(store: &Store, subject: &str) -> sqlx::Result<Vec<CitedEdit>> {
    let sql = "SELECT claims.id AS claim, edits.path AS file, repo_root, cwd
               FROM claims, json_each(feedstocks) AS cited
               JOIN turns ON turns.id = cited.value JOIN edits ON turn = turns.key
               WHERE status = 'active' AND subject = ?";
    sqlx::query_as(sql).bind(subject).fetch_all(store.reader()).await
}

/// When each of these claims was last said, if any of its turns is known.
pub async fn said_at(store: &Store, ids: &BTreeSet<String>) -> sqlx::Result<HashMap<String, i64>> {
    let sql = "SELECT json_group_object(id, said_at) FROM claims
               WHERE id IN (SELECT value FROM json_each(?)) AND said_at IS NOT NULL";
    sqlx::query_scalar(sql).bind(Json(ids)).fetch_one(store.reader()).await.map(|Json(times)| times)
}
