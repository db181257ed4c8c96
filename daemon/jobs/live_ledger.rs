//! Keeps the daemon's own ledger level with the logs, and records how that goes.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use chrono::Utc;
use stillroom::time::Time;
use tokio::{task::spawn_blocking, time::timeout};

use super::Jobs;
use crate::{
    fault::explain,
    fs::files::temp_files,
    ledger::{Failure, LedgerPaths, Report, Scope},
    progress::Reporter,
    store::jobs::stages::{self, Stage},
};

/// How often to look for turns that have gone idle, when no log grows.
const IDLE_CHECK: Duration = Duration::from_secs(20);
/// While the ledger is blocked, each attempt derives the waiting rows again. So they space out.
const FIRST_RETRY: Duration = Duration::from_millis(500);

impl Jobs {
    pub async fn keep_ledger_live(self: Arc<Self>) -> Result<()> {
        // Leftover temporary files are swept only at the start. Installations that share a ledger
        // write its state file in the same minute, so a sweep at each sync could take another's.
        let state_file = self.ledger.live_place().state_file;
        spawn_blocking(move || state_file.parent().into_iter().for_each(temp_files::sweep));
        self.stop
            .run_until_cancelled(async {
                let mut retry = FIRST_RETRY;
                loop {
                    // A fork's copies are only known for what they are once its parent has been read.
                    self.ingest.wait_until_idle().await;
                    drop(self.syncing.lock().await);
                    let outcome = self.ledger.keep_up().await.transpose();
                    let succeeded = match &outcome {
                        Some(outcome) => self.record_ledger(outcome.as_deref()).await,
                        None => true,
                    };
                    if succeeded {
                        retry = FIRST_RETRY;
                        let _ = timeout(IDLE_CHECK, self.ingest.wait_for_new_events()).await;
                    } else {
                        tokio::time::sleep(retry).await;
                        retry = IDLE_CHECK.min(retry * 2);
                    }
                }
            })
            .await;
        Ok(())
    }

    pub async fn sync_ledger(
        &self,
        place: LedgerPaths,
        scope: Scope,
        reporter: &Reporter,
    ) -> Result<Report> {
        let began = Utc::now();
        self.ingest.catch_up(reporter).await?;
        self.close_out_ledger(place, scope, began, reporter).await
    }

    /// The index must hold all that was in the logs at the time `began`.
    pub(super) async fn close_out_ledger(
        &self,
        place: LedgerPaths,
        scope: Scope,
        began: Time,
        reporter: &Reporter,
    ) -> Result<Report> {
        let is_live = place.root == self.ledger.live_place().root;
        let outcome = self.ledger.sync(place, scope, began, reporter).await;
        if is_live {
            self.record_ledger(outcome.as_ref().map(|report| &report.failures[..])).await;
        }
        outcome
    }

    /// Returns whether all went well.
    async fn record_ledger(&self, outcome: Result<&[Failure], &anyhow::Error>) -> bool {
        let error = match outcome {
            Ok(failures) => failures.first().map(|failure| failure.error.clone()),
            Err(error) => Some(explain(error)),
        };
        stages::record(&self.store, Stage::Ledger, error.as_deref()).await;
        error.is_none()
    }
}
