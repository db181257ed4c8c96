//! Whether the databases are sound.

use sqlx::SqlitePool;

use super::Store;
use crate::health::{Check, Level};

impl Store {
    pub async fn health(&self) -> Vec<Check> {
        let [index, durable] = self.files().map(|path| path.display().to_string());
        let rebuild = "Run `stillroom daemon stop` and delete that file. It is rebuilt.";
        let restore = "Run `stillroom daemon stop`, and restore that file from a backup. \
                       Without one, move it away: archived history and the day's spend are lost.";
        let mut checks = Vec::new();
        for (path, pool, fix) in
            [(index, &self.readers, rebuild), (durable, &self.durable, restore)]
        {
            checks.push(match damage(pool).await {
                None => Check::ok("database", format!("{path} is sound")),
                Some(it) => Check::new("database", Level::Failure, format!("{path}: {it}"), fix),
            });
        }
        checks
    }
}

async fn damage(pool: &SqlitePool) -> Option<String> {
    let verdict = sqlx::query_scalar::<_, String>("PRAGMA quick_check(1)").fetch_one(pool).await;
    Some(verdict.unwrap_or_else(|error| error.to_string())).filter(|verdict| verdict != "ok")
}
