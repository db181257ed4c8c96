//! Gives back the memory and the disk space that much work has taken.

use super::{RESTING_LOG_BYTES, Store, soundness::with_suffix};

impl Store {
    /// A failure costs nothing but that, and is only logged.
    pub async fn shrink(&self) {
        if let Err(error) = self.try_to_shrink().await {
            tracing::warn!("cannot shrink the databases' logs and caches: {error}");
        }
    }

    async fn try_to_shrink(&self) -> sqlx::Result<()> {
        for (path, pool) in self.files().iter().zip([&self.writer, &self.durable]) {
            let log = with_suffix(path, "-wal").metadata();
            if log.is_ok_and(|log| log.len() > RESTING_LOG_BYTES) {
                sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(pool).await?;
            }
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
