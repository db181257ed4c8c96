//! Sessions that have ended, and their capture into a wiki.
//!
//! Claude Code says when a session ends. A Codex session counts as ended once its log is quiet,
//! and so does one whose word may have come while no daemon ran.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::{Jobs, Work, background::Cause, queue::Entry};
use crate::{almanac::scribe::Errand, progress::Reporter, store::captures};

impl Jobs {
    /// Takes note that the session in `log` has ended.
    pub async fn session_ended(&self, log: PathBuf) -> Result<()> {
        // The index knows a log by its real path.
        let log = tokio::fs::canonicalize(&log).await.unwrap_or(log);
        captures::queue(&self.store, &log.to_string_lossy()).await?;
        self.wake();
        Ok(())
    }

    /// Starts the captures that are due and not among `live`.
    pub(super) async fn capture_ended_sessions(self: &Arc<Self>, live: &[Entry]) -> Result<()> {
        let idle = TimeDelta::from_std(self.config.current().almanac.idle).ok();
        if let Some(quiet_since) = idle.and_then(|idle| Utc::now().checked_sub_signed(idle)) {
            captures::queue_quiet(&self.store, quiet_since, self.opened_at).await?;
        }
        if self.held().await?.is_some() {
            return Ok(());
        }
        let mut is_caught_up = false;
        for ended in captures::queued(&self.store).await? {
            let mut capture = self.scribe.capture_for(&ended.log).await?;
            if capture.is_none() && !is_caught_up {
                // The index may only be behind.
                self.ingest.catch_up(&Reporter::default()).await?;
                is_caught_up = true;
                capture = self.scribe.capture_for(&ended.log).await?;
            }
            match capture.map(Errand::Capture).map(Work::Wiki) {
                None => captures::remove(&self.store, &ended).await?,
                Some(work) if live.iter().any(|job| job.work == work) => {}
                Some(work) => drop(self.start(work, Cause::EndedSession(ended))),
            }
        }
        Ok(())
    }
}
