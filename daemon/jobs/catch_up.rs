//! Catching up: bringing what the daemon derives level with the files that it is derived from.

use anyhow::Result;

use super::Jobs;
use crate::{
    progress::Reporter,
    store::stages::{self, Stage},
};

impl Jobs {
    /// Brings the index up to date with the logs and the vault. A fault in one spares the other.
    pub async fn catch_up(&self, reporter: &Reporter) -> Result<()> {
        let (logs, vault) =
            tokio::join!(self.ingest.catch_up(reporter), self.knowledge.refresh_all());
        let failure = vault.err().map(|error| format!("{error:#}"));
        stages::record(&self.store, Stage::Vault, failure.as_deref()).await;
        self.caught_up_once.send_replace(true);
        logs
    }

    /// What the schedule runs as `sync`. It finds what file events missed.
    pub(super) async fn scheduled_sync(&self, reporter: &Reporter) -> Result<()> {
        self.catch_up(reporter).await
    }

    /// Returns once the daemon has caught up for the first time since it started.
    pub async fn first_catch_up(&self) {
        // The sender lives in `self`, so waiting cannot fail.
        let _ = self.caught_up_once.subscribe().wait_for(|&done| done).await;
    }
}
