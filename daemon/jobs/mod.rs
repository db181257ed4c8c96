//! Work that takes a while: catching up, the queue for model work, and what runs unasked.
//!
//! A job lives in memory, and enters the history when it ends. Its cause, a schedule or a
//! queued session, stays in the database until then, so a daemon that dies loses no work.

mod background;
mod captures;
mod catch_up;
mod control;
mod live_ledger;
mod queue;
mod schedule;
mod sessions;
mod work;

use std::sync::{Arc, Mutex};

use anyhow::Result;
use chrono::Utc;
use stillroom::time::Time;
use tokio::sync::{Mutex as AsyncMutex, Notify, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::{background::Postponement, queue::Queue};
pub use self::{
    control::{Job, Overview, State},
    schedule::run_schedule,
    work::{SyncScope, Work},
};
use crate::{
    almanac::scribe::Scribe,
    config::ConfigFile,
    ingest::Ingest,
    knowledge::Knowledge,
    ledger::Ledger,
    store::{Store, jobs},
};

pub struct Jobs {
    store: Store,
    config: Arc<ConfigFile>,
    ingest: Ingest,
    knowledge: Arc<Knowledge>,
    ledger: Arc<Ledger>,
    scribe: Arc<Scribe>,
    queue: Queue,
    /// The jobs that no caller waits for.
    background: TaskTracker,
    /// Has the schedule look for work that is due.
    wakeup: Notify,
    postponement: Mutex<Option<Postponement>>,
    caught_up_once: watch::Sender<bool>,
    /// Held during a sync, which the live ledger waits for: a first one would derive its rows again.
    syncing: tokio::sync::Mutex<()>,
    /// When all logs were last scanned for sessions that have fallen quiet.
    last_full_scan: AsyncMutex<Option<Time>>,
    opened_at: Time,
    stop: CancellationToken,
}

impl Jobs {
    pub async fn open(
        store: Store,
        config: Arc<ConfigFile>,
        ingest: Ingest,
        knowledge: Arc<Knowledge>,
        ledger: Arc<Ledger>,
        scribe: Arc<Scribe>,
        stop: CancellationToken,
    ) -> Result<Self> {
        Ok(Self {
            queue: Queue::new(jobs::last_id(&store).await?),
            store,
            config,
            ingest,
            knowledge,
            ledger,
            scribe,
            background: TaskTracker::new(),
            wakeup: Notify::new(),
            postponement: Mutex::default(),
            caught_up_once: watch::Sender::new(false),
            syncing: tokio::sync::Mutex::default(),
            last_full_scan: AsyncMutex::default(),
            opened_at: Utc::now(),
            stop,
        })
    }
}
