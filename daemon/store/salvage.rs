//! Copies what can still be read from a corrupt durable database into a new one.
//!
//! A scan stops at a damaged page, so each table is read from both of its ends.

use std::path::Path;

use anyhow::Result;
use futures_util::{StreamExt, future::ready};
use itertools::Itertools;
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, SqliteConnection, sqlite::SqliteConnectOptions,
};
use stillroom::files::open_private;

use super::DURABLE_MIGRATIONS;

/// Safe to run twice. It fails only if `new` cannot be written, as on a full disk.
pub async fn copy(damaged: &Path, new: &Path) -> Result<()> {
    open_private(new)?;
    let mut db = SqliteConnectOptions::new().filename(new).connect().await?;
    // A writable schema makes SQLite accept a file that is shorter than its header says.
    let attach = sqlx::query("PRAGMA writable_schema = ON; ATTACH ? AS damaged");
    if unless_corrupt(attach.bind(damaged.to_string_lossy()).execute(&mut db).await)?.is_some() {
        // The rows have the form of their own version. Later migrations convert them as usual.
        let version = sqlx::query_scalar("SELECT max(version) FROM damaged._sqlx_migrations");
        let version = unless_corrupt(version.fetch_one(&mut db).await)?.flatten();
        sqlx::query("DETACH damaged").execute(&mut db).await?;
        DURABLE_MIGRATIONS.run_to(version.unwrap_or(i64::MAX), &mut db).await?;
        let attach = sqlx::query("PRAGMA foreign_keys = OFF; ATTACH ? AS damaged");
        attach.bind(damaged.to_string_lossy()).execute(&mut db).await?;
        let tables = sqlx::query_as(
            "SELECT name, wr FROM pragma_table_list
             WHERE schema = 'main' AND name NOT LIKE '%sqlx%' AND name NOT LIKE 'sqlite%'",
        );
        let tables: Vec<(String, bool)> = tables.fetch_all(&mut db).await?;
        for (table, is_without_rowid) in tables {
            copy_table(&mut db, &table, is_without_rowid).await?;
        }
    }
    Ok(db.close().await?)
}

async fn copy_table(db: &mut SqliteConnection, table: &str, is_without_rowid: bool) -> Result<()> {
    let mut key = vec!["rowid".to_owned()];
    if is_without_rowid {
        let columns = "SELECT name FROM pragma_table_info(?, 'main') WHERE pk ORDER BY pk";
        key = sqlx::query_scalar(columns).bind(table).fetch_all(&mut *db).await?;
    }
    for direction in ["ASC", "DESC"] {
        let order = key.iter().map(|column| format!("\"{column}\" {direction}")).join(", ");
        let scan = format!("SELECT * FROM damaged.{table} ORDER BY {order}");
        let rows = sqlx::query(AssertSqlSafe(&*scan)).fetch(&mut *db);
        let readable = rows.take_while(|row| ready(row.is_ok())).count().await;
        let insert = format!("INSERT OR IGNORE INTO main.{table} {scan} LIMIT {readable}");
        unless_corrupt(sqlx::query(AssertSqlSafe(insert)).execute(&mut *db).await)?;
    }
    Ok(())
}

/// Takes a failure that is the damaged file's fault for no result.
fn unless_corrupt<T>(result: sqlx::Result<T>) -> sqlx::Result<Option<T>> {
    match result {
        Err(error) if super::integrity::is_damage(&error) => Ok(None),
        result => result.map(Some),
    }
}
