//! The reconcile pass: once at the start, then every hour. It finds what file events missed.

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::Notify;
use tokio_cron_scheduler::{Job, JobScheduler};
use tokio_util::sync::CancellationToken;

use super::Jobs;
use crate::progress::Reporter;

/// The scheduler's cron lines start with seconds.
const HOURLY: &str = "0 0 * * * *";

pub async fn run_schedule(jobs: Arc<Jobs>, stop: CancellationToken) -> Result<()> {
    // A tick only marks the pass as due, so passes never overlap and missed ones do not pile up.
    let due = Arc::new(Notify::new());
    let tick = Arc::clone(&due);
    let mut scheduler = JobScheduler::new().await?;
    scheduler.add(Job::new(HOURLY, move |_, _| tick.notify_one())?).await?;
    scheduler.start().await?;

    stop.run_until_cancelled(async {
        let mut pass = jobs.catch_up(&Reporter::default()).await;
        loop {
            if let Err(error) = pass {
                tracing::warn!("the reconcile pass failed: {error:#}");
            }
            due.notified().await;
            pass = jobs.scheduled_sync(&Reporter::default()).await;
        }
    })
    .await;
    Ok(scheduler.shutdown().await?)
}
