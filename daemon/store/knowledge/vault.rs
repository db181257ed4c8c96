//! The index of the vault. What a note says is JSON here: only `knowledge` knows its shape.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use sqlx::{QueryBuilder, Sqlite, SqliteConnection, types::Json};
use stillroom::time::Time;

use crate::{
    fault::{Fault, Warning},
    fs::stamp::Stamp,
    store::{
        Nanos, ROWS_PER_INSERT, Store, jobs::stages::Backlog, nanos, prefix_end, resolve_prefix,
    },
};

/// A folder of the vault whose notes are indexed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum Folder {
    Feedstocks,
    Knowledge,
    Documents,
}

#[derive(Clone, Debug, PartialEq, Deserialize, sqlx::FromRow)]
pub struct NoteRow {
    pub path: String,
    #[sqlx(flatten)]
    pub stamp: Stamp,
    pub id: String,
    pub problem: Option<String>,
    #[sqlx(default)]
    pub content: Option<String>,
}

#[derive(Debug, PartialEq, sqlx::FromRow)]
pub struct ClaimRow {
    pub id: String,
    pub path: String,
    pub content: String,
}

/// What a claim is found by.
pub struct ClaimKeys<'a> {
    pub status: &'a str,
    pub subject: Option<&'a str>,
    pub kind: &'a str,
    pub updated: Time,
    /// A digest that its duplicates share.
    pub wording: i64,
    /// A digest of what a document would say of it.
    pub digest: String,
    /// The names in the code that it rests on.
    pub names: Vec<String>,
    pub feedstocks: &'a BTreeSet<String>,
}

#[derive(Default)]
pub struct ClaimFilter<'a> {
    /// None means any.
    pub statuses: Option<Vec<&'a str>>,
    pub subject: Option<&'a str>,
    /// Of which a claim must have one.
    pub subjects: Option<&'a [String]>,
    pub kind: Option<&'a str>,
    pub ids: Option<&'a [String]>,
    /// Feedstock ids, of which a claim must cite one.
    pub citing: Option<&'a [String]>,
}

/// A folder's notes without their content, which is all that a scan needs.
pub async fn stamps(store: &Store, folder: Folder) -> sqlx::Result<Vec<NoteRow>> {
    // One value for all, since each row costs a hand-over between threads.
    let query = sqlx::query_scalar(
        "SELECT json_group_array(json_array(path, json_array(inode, size, modified_ns), id, problem, NULL))
         FROM vault_notes WHERE folder = ?",
    );
    query.bind(folder).fetch_one(store.reader()).await.map(|Json(rows)| rows)
}

/// The notes of a folder that cannot be read or are conflict copies, without their content.
pub async fn broken_in(store: &Store, folder: Folder) -> sqlx::Result<Vec<NoteRow>> {
    let sql = "SELECT path, inode, size, modified_ns, id, problem FROM vault_notes
               INDEXED BY vault_notes_broken WHERE problem IS NOT NULL AND folder = ?";
    sqlx::query_as(sql).bind(folder).fetch_all(store.reader()).await
}

pub async fn notes(store: &Store, folder: Folder) -> sqlx::Result<Vec<NoteRow>> {
    let query = sqlx::query_as("SELECT * FROM vault_notes WHERE folder = ?");
    query.bind(folder).fetch_all(store.reader()).await
}

/// The notes of one document: those that have its id, and any at its usual path.
pub async fn document_notes(store: &Store, id: &str, path: &str) -> sqlx::Result<Vec<NoteRow>> {
    let sql = "SELECT * FROM vault_notes WHERE folder = 'documents' AND (id = ? OR path = ?)";
    sqlx::query_as(sql).bind(id).bind(path).fetch_all(store.reader()).await
}

/// The path and id of each claim and feedstock whose file is not named after its id.
pub async fn renamed_notes(store: &Store) -> sqlx::Result<Vec<(String, String)>> {
    let sql = "SELECT path, id FROM vault_notes INDEXED BY vault_notes_renamed
               WHERE folder <> 'documents' AND substr(path, -length(id) - 4) <> '/' || id || '.md'";
    sqlx::query_as(sql).fetch_all(store.reader()).await
}

/// Makes the notes with an unresolved link to one of these names look changed. Returns their paths.
pub async fn invalidate_stamps_linking(
    store: &Store,
    names: &[String],
) -> sqlx::Result<Vec<String>> {
    let sql = "UPDATE vault_notes SET size = -1 WHERE EXISTS (
                   SELECT 1 FROM json_each(?) WHERE instr(json_extract(content,
                       '$.feedstocks', '$.supersedes', '$.superseded_by', '$.claims'), json_quote(value))
               ) RETURNING path";
    sqlx::query_scalar(sql).bind(Json(names)).fetch_all(&store.writer).await
}

pub async fn broken_notes(store: &Store) -> sqlx::Result<Vec<Warning>> {
    let sql =
        "SELECT path, problem AS reason FROM vault_notes WHERE problem IS NOT NULL ORDER BY path";
    sqlx::query_as(sql).fetch_all(store.reader()).await
}

pub async fn note_paths(store: &Store) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar("SELECT path FROM vault_notes").fetch_all(store.reader()).await
}

/// Makes every note look changed, and leaves it searchable until it is read again.
pub async fn invalidate_stamps(store: &Store) -> sqlx::Result<()> {
    sqlx::query("UPDATE vault_notes SET size = -1").execute(&store.writer).await.map(drop)
}

/// How many feedstocks, documents and claims there are, apart from claims of one status.
pub async fn records(store: &Store, except_status: &str) -> sqlx::Result<u64> {
    let sql = "SELECT (SELECT count(*) FROM claims WHERE status <> ?) + count(*)
               FROM vault_notes WHERE folder <> 'knowledge' AND problem IS NULL";
    sqlx::query_scalar(sql).bind(except_status).fetch_one(store.reader()).await
}

/// The number of the index's last migration.
pub async fn version(store: &Store) -> sqlx::Result<i64> {
    sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations").fetch_one(store.reader()).await
}

pub async fn put_notes(
    db: &mut SqliteConnection,
    folder: Folder,
    notes: &[&NoteRow],
) -> sqlx::Result<()> {
    for notes in notes.chunks(ROWS_PER_INSERT) {
        let mut insert = QueryBuilder::new("INSERT OR REPLACE INTO vault_notes ");
        insert.push_values(notes, |mut values, note| {
            let Stamp { inode, size, modified_ns } = note.stamp;
            values.push_bind(&note.path).push_bind(folder);
            values.push_bind(inode).push_bind(size).push_bind(modified_ns);
            values.push_bind(&note.id).push_bind(&note.problem).push_bind(&note.content);
        });
        insert.build().persistent(false).execute(&mut *db).await?;
    }
    Ok(())
}

pub async fn remove_note(db: &mut SqliteConnection, path: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM vault_notes WHERE path = ?").bind(path).execute(db).await.map(drop)
}

pub async fn put_claim(
    db: &mut SqliteConnection,
    row: &ClaimRow,
    keys: ClaimKeys<'_>,
) -> sqlx::Result<()> {
    // Unlike a deletion, this fires no trigger, so a claim that is approved keeps its vector.
    let sql = "INSERT OR REPLACE INTO claims VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6,
                   (SELECT max(at) FROM json_each(?10) CROSS JOIN turns ON turns.id = value), ?7, ?8, ?9, ?10, ?11)";
    sqlx::query(sql)
        .bind(&row.id)
        .bind(&row.path)
        .bind(keys.status)
        .bind(keys.subject)
        .bind(keys.kind)
        .bind(nanos(keys.updated))
        .bind(keys.wording)
        .bind(keys.digest)
        .bind(Json(keys.names))
        .bind(Json(keys.feedstocks))
        .bind(&row.content)
        .execute(db)
        .await
        .map(drop)
}

pub async fn remove_claim(db: &mut SqliteConnection, id: &str) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM claims WHERE id = ?").bind(id).execute(db).await.map(drop)
}

/// Fetches a claim by its id, or by an unambiguous start of it.
pub async fn claim(store: &Store, typed: &str) -> Result<ClaimRow> {
    let starting =
        sqlx::query_scalar("SELECT id FROM claims WHERE id BETWEEN ? AND ? ORDER BY id LIMIT 2");
    let matches: Vec<String> =
        starting.bind(typed).bind(prefix_end(typed)).fetch_all(store.reader()).await?;
    if matches.is_empty()
        && let Some(Warning { path, reason }) = broken_claim(store, typed).await?
    {
        bail!(Fault::Precondition(format!("cannot read {path}: {reason}")));
    }
    let id = resolve_prefix(typed, matches, "claim", "knowledge --include-pending")?;
    let query = sqlx::query_as("SELECT id, path, content FROM claims WHERE id = ?");
    Ok(query.bind(id).fetch_one(store.reader()).await?)
}

async fn broken_claim(store: &Store, start: &str) -> sqlx::Result<Option<Warning>> {
    let sql = "SELECT path, problem AS reason FROM vault_notes
               WHERE folder = 'knowledge' AND id BETWEEN ? AND ? AND problem IS NOT NULL";
    sqlx::query_as(sql).bind(start).bind(prefix_end(start)).fetch_optional(store.reader()).await
}

/// All claims that pass a filter, the most recently changed first.
pub async fn claims(store: &Store, filter: &ClaimFilter<'_>) -> sqlx::Result<Vec<ClaimRow>> {
    let mut sql = select("id, path, content", filter);
    sql.push(" ORDER BY updated DESC, id").build_query_as().fetch_all(store.reader()).await
}

/// The first claims of a status, by subject and then oldest first. Later subjects are not read.
pub async fn first_claims(store: &Store, status: &str, limit: u32) -> sqlx::Result<Vec<ClaimRow>> {
    let sql = "SELECT id, path, content FROM claims WHERE status = ?
               ORDER BY subject, content ->> 'created', id LIMIT ?";
    sqlx::query_as(sql).bind(status).bind(limit).fetch_all(store.reader()).await
}

/// The id of each claim that passes a filter, and when it was said, or else last changed.
pub async fn claim_times(
    store: &Store,
    filter: &ClaimFilter<'_>,
) -> sqlx::Result<Vec<(String, i64)>> {
    columns_of(store, "id, coalesce(said_at, updated)", filter).await
}

/// The id, digest and time of change of each claim that passes a filter.
pub async fn claim_digests(
    store: &Store,
    filter: &ClaimFilter<'_>,
) -> sqlx::Result<Vec<(String, String, i64)>> {
    columns_of(store, "id, digest, updated", filter).await
}

/// The id, subject and names of each claim of a status that rests on any names.
pub async fn claim_names(
    store: &Store,
    status: &str,
) -> sqlx::Result<Vec<(String, String, Vec<String>)>> {
    let query = sqlx::query_scalar(
        "SELECT json_group_array(json_array(id, coalesce(subject, ''), json(names))) FROM claims
         WHERE status = ? AND names <> '[]'",
    );
    query.bind(status).fetch_one(store.reader()).await.map(|Json(names)| names)
}

async fn columns_of<T: DeserializeOwned + Send + Unpin + 'static>(
    store: &Store,
    columns: &str,
    filter: &ClaimFilter<'_>,
) -> sqlx::Result<Vec<T>> {
    let mut sql = select(&format!("json_group_array(json_array({columns}))"), filter);
    sql.build_query_scalar().fetch_one(store.reader()).await.map(|Json(rows)| rows)
}

/// Whether two claims of one subject, each with one of these statuses, may be in the same words.
pub async fn has_duplicates(store: &Store, statuses: &[&str]) -> sqlx::Result<bool> {
    let sql = "SELECT EXISTS (
                   SELECT 1 FROM claims INDEXED BY claims_by_wording
                   WHERE status IN (SELECT value FROM json_each(?)) GROUP BY wording, subject HAVING count(*) > 1
               )";
    sqlx::query_scalar(sql).bind(Json(statuses)).fetch_one(store.reader()).await
}

/// How many claims pass a filter, and when the one that has waited longest last changed.
pub async fn tally(store: &Store, filter: &ClaimFilter<'_>) -> sqlx::Result<Backlog> {
    let mut sql = select("count(*), min(updated)", filter);
    let (waiting, oldest): (u64, Option<Nanos>) =
        sql.build_query_as().fetch_one(store.reader()).await?;
    Ok(Backlog { waiting, oldest: oldest.map(Time::from) })
}

pub async fn ids_with(store: &Store, status: &str) -> sqlx::Result<Vec<String>> {
    // One row for all: each row costs a hand-over between threads.
    let query = sqlx::query_scalar("SELECT json_group_array(id) FROM claims WHERE status = ?");
    query.bind(status).fetch_one(store.reader()).await.map(|Json::<Vec<String>>(ids)| ids)
}

/// The subjects that have claims of a status, by name.
pub async fn subjects_with(store: &Store, status: &str) -> sqlx::Result<Vec<String>> {
    let sql =
        "SELECT DISTINCT subject FROM claims WHERE status = ? AND subject IS NOT NULL ORDER BY 1";
    sqlx::query_scalar(sql).bind(status).fetch_all(store.reader()).await
}

/// A master that claims link to.
#[derive(sqlx::FromRow)]
pub struct MasterLink {
    /// `subject` or `type`.
    pub key: String,
    pub name: String,
    /// Of one of those claims.
    pub path: String,
    pub claims: u64,
}

pub async fn master_links(store: &Store, statuses: &[&str]) -> sqlx::Result<Vec<MasterLink>> {
    let sql = "WITH groups AS MATERIALIZED (
                   SELECT subject, type, min(id) AS first, count(*) AS size FROM claims
                   WHERE status IN (SELECT value FROM json_each(?)) GROUP BY status, subject, type
               ), links AS (
                   SELECT 'subject' AS link, subject AS name, min(first) AS first, sum(size) AS size
                   FROM groups WHERE subject IS NOT NULL GROUP BY subject
                   UNION ALL SELECT 'type', type, min(first), sum(size) FROM groups GROUP BY type
               )
               SELECT link AS key, name, path, size AS claims FROM links CROSS JOIN claims ON id = first";
    sqlx::query_as(sql).bind(Json(statuses)).fetch_all(store.reader()).await
}

pub async fn paths_without_subject(store: &Store, status: &str) -> sqlx::Result<Vec<String>> {
    let sql = "SELECT path FROM claims WHERE status = ? AND subject IS NULL ORDER BY path";
    sqlx::query_scalar(sql).bind(status).fetch_all(store.reader()).await
}

/// The time and position of every known turn that a subject's claims cite, by feedstock id.
pub async fn cited_turns(
    store: &Store,
    subject: &str,
) -> sqlx::Result<HashMap<String, (Time, i64)>> {
    let rows: Vec<(String, Nanos, i64)> = sqlx::query_as(
        "SELECT turns.id, at, coalesce(position, 0)
         FROM claims, json_each(feedstocks) AS cited JOIN turns ON turns.id = cited.value
         WHERE subject = ?",
    )
    .bind(subject)
    .fetch_all(store.reader())
    .await?;
    Ok(rows.into_iter().map(|(id, at, position)| (id, (at.into(), position))).collect())
}

fn select(columns: &str, filter: &ClaimFilter<'_>) -> QueryBuilder<Sqlite> {
    let mut sql = QueryBuilder::new(format!("SELECT {columns} FROM claims WHERE true"));
    for (column, values) in [("id", filter.ids), ("subject", filter.subjects)] {
        if let Some(values) = values {
            push_among(sql.push(format!(" AND {column}")), values);
        }
    }
    if let Some(statuses) = &filter.statuses {
        // The sign keeps SQLite from the index of statuses, where a few claims are asked for.
        let is_few = filter.ids.or(filter.citing).is_some();
        push_among(sql.push(if is_few { " AND +status" } else { " AND status" }), statuses);
    }
    for (column, value) in [("subject", filter.subject), ("type", filter.kind)] {
        if let Some(value) = value {
            sql.push(format!(" AND {column} = ")).push_bind(value);
        }
    }
    if let Some(turns) = filter.citing {
        sql.push(" AND (id, path) IN (SELECT claim, path FROM citations WHERE turn");
        push_among(&mut sql, turns);
        sql.push(")");
    }
    sql
}

/// One parameter holds all the values, so that no limit is met and the statement can be cached.
fn push_among(sql: &mut QueryBuilder<Sqlite>, values: &[impl Serialize]) {
    sql.push(" IN (SELECT value FROM json_each(").push_bind(Json(values)).push("))");
}
