//! Gives back the memory and the disk space that much work has taken.

use sqlx::Connection;

use crate::store::{RESTING_LOG_BYTES, Store, integrity::with_suffix};

/// A checkpoint that empties the log waits for its readers, with all writers behind it. So this
/// one soon gives up, and then puts back sqlx's own timeout.
const CUT_LOG: &str =
    "PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = 5000";

impl Store {
    /// A failure is harmless, and is only logged.
    pub async fn shrink(&self) {
        if let Err(error) = self.try_to_shrink().await {
            tracing::warn!("cannot shrink the databases' logs and caches: {error}");
        }
    }

    async fn try_to_shrink(&self) -> sqlx::Result<()> {
        for (path, pool) in self.files().iter().zip([&self.writer, &self.durable]) {
            let log = with_suffix(path, "-wal").metadata();
            if log.is_ok_and(|log| log.len() >= RESTING_LOG_BYTES) {
                sqlx::query(CUT_LOG).execute(pool).await?;
            }
        }
        for pool in [&self.writer, &self.durable] {
            pool.acquire().await?.clear_cached_statements().await?;
        }
        // Idle connections are handed out in turn, so each is reached.
        for pool in [&self.writer, &self.durable, &self.readers] {
            for _ in 0..pool.size() {
                sqlx::query("PRAGMA shrink_memory").execute(pool).await?;
            }
        }
        Ok(())
    }
}
