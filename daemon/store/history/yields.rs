//! Whether what is appended to a log still turns into turns.

use sqlx::SqliteConnection;
use stillroom::time::Time;

use crate::store::{Store, history::logs::LogId, nanos};

/// A session that is opened and closed again writes fewer lines than this.
const LINES_BEFORE_A_FIRST_TURN: u32 = 20;
/// An agent may read for a long while without a word or an edit.
const LINES_BETWEEN_CHANGES: u32 = 200;

/// Notes that the lines just read added to a turn.
pub async fn record(db: &mut SqliteConnection, log: LogId) -> sqlx::Result<()> {
    sqlx::query("UPDATE logs SET yielded_at_line = lines WHERE id = ?")
        .bind(log)
        .execute(db)
        .await?;
    Ok(())
}

/// The paths of the logs that grew since then and gave nothing for it, the newest first.
/// A log with no saved parser is one that privacy rules keep out.
pub async fn barren_logs(store: &Store, since: Time) -> sqlx::Result<Vec<String>> {
    sqlx::query_scalar(
        "SELECT path FROM logs
         WHERE modified_ns >= ?1 AND lines - yielded_at_line >= iif(yielded_at_line = 0, ?2, ?3)
             AND parser <> ''
         ORDER BY modified_ns DESC",
    )
    .bind(nanos(since))
    .bind(LINES_BEFORE_A_FIRST_TURN)
    .bind(LINES_BETWEEN_CHANGES)
    .fetch_all(store.reader())
    .await
}
