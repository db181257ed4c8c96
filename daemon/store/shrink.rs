//! Gives back the memory and the disk space that much work has taken.

use std::path::Path;

use super::{RESTING_LOG_BYTES, Store, soundness::with_suffix};

/// A checkpoint that empties the log waits for its readers, with all writers behind it. So this
/// one soon gives up, and then puts back sqlx's own timeout.
const CUT_LOG: &str =
    "PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 5000";

impl Store {
    /// Does nothing unless much has been written. A failure is harmless, and is only logged.
    pub async fn shrink(&self) {
        if let Err(error) = self.try_to_shrink().await {
            tracing::warn!("cannot shrink the databases' logs and caches: {error}");
        }
    }

    async fn try_to_shrink(&self) -> sqlx::Result<()> {
        let [index, durable] = self.files();
        if has_a_long_log(&durable) {
            sqlx::query(CUT_LOG).execute(&self.durable).await?;
        }
        if has_a_long_log(&index) {
            // A connection keeps the largest statements and buffers that it has had, until it ends.
            self.writer.acquire().await?.close().await?;
            sqlx::query(CUT_LOG).execute(&self.writer).await?;
            while let Some(reader) = self.readers.try_acquire() {
                reader.close().await?;
            }
        }
        Ok(())
    }
}

fn has_a_long_log(database: &Path) -> bool {
    with_suffix(database, "-wal").metadata().is_ok_and(|log| log.len() >= RESTING_LOG_BYTES)
}
