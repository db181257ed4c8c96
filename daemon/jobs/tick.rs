//! Waits for the wall clock's next full minute, which is when a cron line can match.
//!
//! The cron scheduler is only a tick, and runs only in the minute before an appointment, because
//! its polling would wake an idle daemon several times a second.

use anyhow::Result;
use tokio::{runtime, task::spawn_blocking};
use tokio_cron_scheduler::{Job, JobScheduler};
use tokio_util::sync::CancellationToken;

/// The scheduler's cron lines start with seconds.
const EVERY_MINUTE: &str = "0 * * * * *";

/// The scheduler polls twice a second, and its shutdown leaves tasks behind. So it has a runtime of
/// its own, which ends with this wait.
pub async fn next_minute() -> Result<()> {
    let over = CancellationToken::new();
    let _unless_dropped = over.clone().drop_guard();
    spawn_blocking(move || {
        runtime::Builder::new_current_thread().enable_time().build()?.block_on(tick_once(over))
    })
    .await?
}

async fn tick_once(over: CancellationToken) -> Result<()> {
    let (scheduler, ticked) = (JobScheduler::new().await?, over.clone());
    scheduler.add(Job::new(EVERY_MINUTE, move |_, _| ticked.cancel())?).await?;
    scheduler.start().await?;
    over.cancelled().await;
    Ok(())
}
