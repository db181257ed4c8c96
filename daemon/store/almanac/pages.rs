//! The words of wiki pages, in one full-text table for each wiki.

use std::collections::HashMap;

use itertools::Itertools;
use sqlx::{AssertSqlSafe, Result, SqliteConnection, types::Json};

use crate::store::Store;

/// A wiki's full-text table.
#[derive(Clone, Copy, PartialEq, Eq, sqlx::Type)]
#[sqlx(transparent)]
pub struct Table(i64);

/// The BM25 rank of each page, by its key. Lower is better.
pub type Ranks = HashMap<i64, f64>;

/// Its words are already split and folded.
pub struct Text {
    pub key: i64,
    pub digest: i64,
    pub slug: String,
    pub title: String,
    pub body: String,
}

impl Table {
    /// A name for one of its pages that no page of another wiki has.
    pub fn name_of(self, key: i64) -> String {
        format!("{}/{key}", self.0)
    }

    /// Puts the table's name, which only a number varies, in place of `{text}`.
    fn sql(self, template: &'static str) -> AssertSqlSafe<String> {
        AssertSqlSafe(template.replace("{text}", &format!("wiki_text_{}", self.0)))
    }
}

pub async fn table(store: &Store, folder: &str) -> Result<Option<Table>> {
    let query = sqlx::query_scalar("SELECT id FROM wikis WHERE folder = ?");
    query.bind(folder).fetch_optional(store.reader()).await
}

/// Each table, with its wiki's folder.
pub async fn tables(store: &Store) -> Result<Vec<(Table, String)>> {
    sqlx::query_as("SELECT id, folder FROM wikis").fetch_all(store.reader()).await
}

pub async fn create_table(store: &Store, folder: &str) -> Result<Table> {
    let mut transaction = store.write().await?;
    let insert = sqlx::query_scalar("INSERT INTO wikis (folder) VALUES (?) RETURNING id");
    let table: Table = insert.bind(folder).fetch_one(&mut *transaction).await?;
    let create = "CREATE VIRTUAL TABLE {text}
                  USING fts5 (slug, title, body, tokenize = 'ascii')";
    sqlx::query(table.sql(create)).execute(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(table)
}

pub async fn drop_table(store: &Store, table: Table) -> Result<()> {
    let mut transaction = store.write().await?;
    sqlx::query("DELETE FROM wikis WHERE id = ?").bind(table).execute(&mut *transaction).await?;
    sqlx::query(table.sql("DROP TABLE IF EXISTS {text}")).execute(&mut *transaction).await?;
    transaction.commit().await
}

/// The digest of each indexed page, by its key.
pub async fn digests(store: &Store, table: Table) -> Result<HashMap<i64, i64>> {
    let sql = "SELECT json_group_object(key, digest) FROM wiki_pages WHERE wiki = ?";
    let Json(digests) = sqlx::query_scalar(sql).bind(table).fetch_one(store.reader()).await?;
    Ok(digests)
}

pub async fn put(db: &mut SqliteConnection, table: Table, pages: &[Text]) -> Result<()> {
    let digests = Json(pages.iter().map(|page| (page.key, page.digest)).collect_vec());
    let sql =
        "INSERT OR REPLACE INTO wiki_pages SELECT ?, value ->> 0, value ->> 1 FROM json_each(?)";
    sqlx::query(sql).bind(table).bind(digests).execute(&mut *db).await?;
    let texts = Json(pages.iter().map(|it| (it.key, &it.slug, &it.title, &it.body)).collect_vec());
    let sql = "INSERT OR REPLACE INTO {text} (rowid, slug, title, body)
               SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(?)";
    sqlx::query(table.sql(sql)).bind(texts).execute(db).await.map(drop)
}

pub async fn remove(db: &mut SqliteConnection, table: Table, keys: &[i64]) -> Result<()> {
    let sql = "DELETE FROM wiki_pages WHERE wiki = ? AND key IN (SELECT value FROM json_each(?))";
    sqlx::query(sql).bind(table).bind(Json(keys)).execute(&mut *db).await?;
    let sql = "DELETE FROM {text} WHERE rowid IN (SELECT value FROM json_each(?))";
    sqlx::query(table.sql(sql)).bind(Json(keys)).execute(db).await.map(drop)
}

pub async fn matching(store: &Store, table: Table, expression: &str) -> Result<Ranks> {
    // One row, because each row that sqlx hands over costs more than finding it.
    let sql = "WITH hits AS MATERIALIZED (SELECT rowid AS key, rank FROM {text}(?))
               SELECT json_group_object(key, rank) FROM hits";
    let query = sqlx::query_scalar(table.sql(sql)).bind(expression);
    let Json(hits) = query.fetch_one(store.reader()).await?;
    Ok(hits)
}
