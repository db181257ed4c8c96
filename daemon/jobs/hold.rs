//! Keeps automatic work waiting while a budget, a usage limit or a broken config would turn it away.

use std::sync::{MutexGuard, PoisonError};

use anyhow::Result;
use chrono::{Local, NaiveDate, TimeDelta, Utc};
use stillroom::time::Time;

use super::{Jobs, Work};
use crate::{
    config::Backend,
    store::{almanac::captures, spend},
};

/// A cheaper job may fit where the last one did not, and one that is turned away costs nothing.
const LONGEST: TimeDelta = TimeDelta::hours(1);

/// Set when a job has to leave work for later. It lasts until the limits change.
pub struct Hold {
    reason: String,
    since: Time,
    limits: Limits,
}

/// All that decides whether a call is admitted, apart from its size.
#[derive(PartialEq)]
struct Limits {
    day: NaiveDate,
    daily_tokens: u64,
    backend: Option<Backend>,
    paused_until: Vec<Time>,
}

impl Jobs {
    pub(super) async fn may_run_unasked(&self, work: &Work) -> Result<bool> {
        let is_on = match work {
            _ if !work.calls_model() => return Ok(true),
            Work::Wiki(_) => captures::is_on(&self.store).await?,
            _ => self.config.current().draw.auto,
        };
        Ok(is_on && self.held().await?.is_none())
    }

    pub(super) async fn hold_back(&self, reason: String) -> Result<()> {
        let limits = self.limits().await?;
        *self.hold() = Some(Hold { reason, since: Utc::now(), limits });
        Ok(())
    }

    /// Why automatic work waits, if it does.
    pub(super) async fn held(&self) -> Result<Option<String>> {
        if let Some(reason) = self.config.bar_to_models() {
            return Ok(Some(reason));
        }
        let limits = self.limits().await?;
        let mut hold = self.hold();
        hold.take_if(|hold| hold.limits != limits || (Utc::now() - hold.since).abs() > LONGEST);
        Ok(hold.as_ref().map(|hold| hold.reason.clone()))
    }

    async fn limits(&self) -> Result<Limits> {
        let (config, pauses) = (self.config.current(), spend::pauses(&self.store).await?);
        Ok(Limits {
            day: Local::now().date_naive(),
            daily_tokens: config.llm.daily_tokens,
            backend: config.llm.backend,
            paused_until: pauses.iter().map(|pause| pause.until).collect(),
        })
    }

    fn hold(&self) -> MutexGuard<'_, Option<Hold>> {
        self.hold.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
