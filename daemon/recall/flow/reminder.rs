//! Tells the user that claims wait for review, at most once a day.

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use stillroom::{text::counted, time::Time};
use tokio::sync::Mutex;

use super::Flow;
use crate::store::knowledge::injections;

/// When the last one was shown. Unset until the database has been asked.
#[derive(Default)]
pub struct Reminder(Mutex<Option<Time>>);

impl Flow {
    pub(super) async fn remind(&self) -> Result<Option<String>> {
        let (mut last, now) = (self.reminder.0.lock().await, Utc::now());
        if last.is_none() {
            *last = Some(injections::last_reminder(&self.store).await?.unwrap_or(Time::UNIX_EPOCH));
        }
        // A clock that was set back must not silence it for good.
        if last.is_some_and(|last| (now - last).abs() < TimeDelta::days(1)) {
            return Ok(None);
        }
        let waiting = self.knowledge.pending_count().await?;
        if waiting == 0 {
            return Ok(None);
        }
        *last = Some(now);
        // The hook does not wait for the disk. If this is lost, one reminder comes early.
        let store = self.store.clone();
        tokio::spawn(async move { injections::record_reminder(&store, now).await });
        let (claims, verb) =
            (counted(waiting, "claim"), if waiting == 1 { "waits" } else { "wait" });
        Ok(Some(format!(
            "{claims} {verb} for your approval. Run `stillroom review` in a terminal."
        )))
    }
}
