//! Catching up: bringing what the daemon derives level with the files that it is derived from.

use anyhow::Result;
use chrono::Utc;

use super::{
    Jobs,
    work::{Outcome, Shortfall, SyncScope},
};
use crate::{
    fault::explain,
    ledger::Report,
    progress::Reporter,
    store::{
        jobs::stages::{self, Stage},
        privacy::scrub,
    },
};

/// How the ledger's part of a sync went. A fault there spares the rest.
pub type Synced = Result<Report, String>;

impl Outcome for Synced {
    fn shortfall(&self) -> Shortfall {
        let failure = match self {
            Ok(report) => report.failures.first().map(|failure| failure.error.clone()),
            Err(reason) => Some(reason.clone()),
        };
        Shortfall { failure, postponed: None }
    }
}

impl Jobs {
    /// Brings the index up to date with the logs and the vault. A fault in one spares the other.
    pub async fn catch_up(&self, reporter: &Reporter) -> Result<()> {
        let logs = self.ingest.catch_up(reporter);
        let (logs, vault) = tokio::join!(logs, self.knowledge.rescan());
        let failure = vault.err().map(|error| explain(&error));
        stages::record(&self.store, Stage::Vault, failure.as_deref()).await;
        self.caught_up_once.send_replace(true);
        scrub::attempt(&self.store).await;
        logs
    }

    /// Catches up, and closes out a ledger.
    pub async fn sync(&self, scope: SyncScope, reporter: &Reporter) -> Result<Synced> {
        let (_syncing, began) = (self.syncing.lock().await, Utc::now());
        self.catch_up(reporter).await?;
        let (place, scope) = (self.ledger.place(scope.ledger, None), self.ledger.scope(scope.all));
        let ledger = self.close_out_ledger(place, scope, began, reporter).await;
        self.store.shrink().await;
        Ok(ledger.map_err(|error| explain(&error)))
    }

    /// Returns once the daemon has caught up for the first time since it started.
    pub async fn first_catch_up(&self) {
        // The sender lives in `self`, so waiting cannot fail.
        let _ = self.caught_up_once.subscribe().wait_for(|&done| done).await;
    }
}
