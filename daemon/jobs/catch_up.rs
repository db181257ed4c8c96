//! Catching up: bringing what the daemon derives level with the files that it is derived from.

use anyhow::Result;
use tokio::sync::{oneshot, watch};

use super::{
    Jobs,
    work::{Outcome, Shortfall, SyncScope},
};
use crate::{
    fault::explain,
    ingest::Onlooker,
    ledger::{Report, Scope},
    progress::{Progress, Reporter},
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
        self.catch_up_showing(None, reporter).await
    }

    async fn catch_up_showing(
        &self,
        onlooker: Option<Onlooker>,
        reporter: &Reporter,
    ) -> Result<()> {
        let logs = self.ingest.catch_up_showing(onlooker, reporter);
        let (logs, vault) = tokio::join!(logs, self.knowledge.refresh_all());
        let failure = vault.err().map(|error| explain(&error));
        stages::record(&self.store, Stage::Vault, failure.as_deref()).await;
        self.caught_up_once.send_replace(true);
        if let Err(error) = scrub::if_due(&self.store).await {
            tracing::warn!("{error:#}");
        }
        logs
    }

    /// Catches up, and closes out a ledger.
    pub async fn sync(&self, scope: SyncScope, reporter: &Reporter) -> Result<Synced> {
        // Looking for the logs is most of a sync with nothing new, so it is done once for both.
        let (onlooker, survey) = oneshot::channel();
        let place = self.ledger.place(scope.ledger, None);
        let scope = Scope { survey: Some(survey), ..self.ledger.scope(scope.all) };
        // Both read at once. There is one progress bar, and the ledger gets it when the index is done.
        let (ledger_reporter, mut ledger_progress) = watch::channel(Progress::default());
        let index = async {
            let outcome = self.catch_up_showing(Some(onlooker), reporter).await;
            while ledger_progress.changed().await.is_ok() {
                reporter.send_replace(ledger_progress.borrow_and_update().clone());
            }
            outcome
        };
        let ledger = async move { self.sync_ledger(place, scope, &ledger_reporter).await };
        let (index, ledger) = tokio::join!(index, ledger);
        self.store.shrink().await;
        index.map(|()| ledger.map_err(|error| explain(&error)))
    }

    /// Returns once the daemon has caught up for the first time since it started.
    pub async fn first_catch_up(&self) {
        // The sender lives in `self`, so waiting cannot fail.
        let _ = self.caught_up_once.subscribe().wait_for(|&done| done).await;
    }
}
