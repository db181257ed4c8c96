//! Catching up: bringing what the daemon derives level with the files that it is derived from.

use anyhow::{Result, ensure};

use super::Jobs;
use crate::{
    ledger::{Place, Report},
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
        let report = self.sync(self.ledger.live_place(), false, reporter).await??;
        ensure!(report.failures.is_empty(), "the ledger is blocked: {}", report.failures[0].error);
        Ok(())
    }

    /// Catches up, and closes out a ledger. The inner result is the ledger's, whose faults spare the rest.
    pub async fn sync(
        &self,
        ledger: Place,
        all: bool,
        reporter: &Reporter,
    ) -> Result<Result<Report>> {
        // Both read at once, and the one progress bar is the index's.
        let unwatched = Reporter::default();
        let (index, ledger) = tokio::join!(
            self.catch_up(reporter),
            self.sync_ledger(ledger, self.ledger.scope(all), &unwatched)
        );
        index.map(|()| ledger)
    }

    /// Returns once the daemon has caught up for the first time since it started.
    pub async fn first_catch_up(&self) {
        // The sender lives in `self`, so waiting cannot fail.
        let _ = self.caught_up_once.subscribe().wait_for(|&done| done).await;
    }
}
