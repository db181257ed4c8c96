//! Counts the tokens that calls spend, and refuses a call past the daily cap or while a provider's
//! usage limit lasts.

use std::{
    num::NonZero,
    sync::{Mutex, PoisonError},
};

use chrono::Local;
use tokio::sync::{RwLock, RwLockReadGuard};

use super::ModelError;
use crate::store::{
    Store,
    spend::{self, Account, Pause},
};

/// Text has about four bytes a token. Counting three leaves room for the answer.
const BYTES_PER_TOKEN: usize = 3;
/// What even the shortest question may draw in reply.
const MIN_ANSWER_TOKENS: usize = 200;

/// What a call with a request of this size is expected to cost, answer included.
pub fn tokens_for(request_bytes: usize) -> u32 {
    (request_bytes / BYTES_PER_TOKEN + MIN_ANSWER_TOKENS).try_into().unwrap_or(u32::MAX)
}

pub struct Budget {
    store: Store,
    backend: &'static str,
    cap: Option<NonZero<u64>>,
    /// Each call in flight holds this for reading.
    in_flight: RwLock<()>,
}

/// A call's estimate, already on record. If it is dropped unsettled, the estimate stands.
pub struct Charge<'a> {
    budget: &'a Budget,
    account: Account,
    tokens: u32,
    _in_flight: RwLockReadGuard<'a, ()>,
}

impl Budget {
    pub fn new(store: Store, backend: &'static str, daily_tokens: u64) -> Self {
        Self { store, backend, cap: NonZero::new(daily_tokens), in_flight: RwLock::new(()) }
    }

    /// Admits a call that is expected to cost `tokens`.
    pub async fn charge(&self, stage: &'static str, tokens: u32) -> Result<Charge<'_>, ModelError> {
        let account = Account { day: Local::now().date_naive(), stage };
        let charge = |in_flight| Charge { budget: self, account, tokens, _in_flight: in_flight };
        let shared = self.in_flight.read().await;
        if self.admits(account, tokens).await? {
            return Ok(charge(shared));
        }
        drop(shared);
        // Estimates run high, so there may be room once the calls in flight have settled.
        let alone = self.in_flight.write().await;
        if self.admits(account, tokens).await? {
            return Ok(charge(alone.downgrade()));
        }
        Err(self.exceeded())
    }

    fn exceeded(&self) -> ModelError {
        ModelError::OverBudget(self.cap.map_or(0, NonZero::get))
    }

    async fn admits(&self, account: Account, tokens: u32) -> Result<bool, ModelError> {
        let pauses = spend::pauses(&self.store).await?;
        if let Some(pause) = pauses.into_iter().find(|pause| pause.backend == self.backend) {
            return Err(ModelError::UsageLimit { reason: pause.reason, until: pause.until });
        }
        Ok(spend::charge(&self.store, account, tokens, self.cap.map(NonZero::get)).await?)
    }
}

impl Charge<'_> {
    /// Admits a further call by a program that says what it spent only when it ends.
    pub async fn extend(&mut self, tokens: u32) -> Result<(), ModelError> {
        if !self.budget.admits(self.account, tokens).await? {
            return Err(self.budget.exceeded());
        }
        self.tokens = self.tokens.saturating_add(tokens);
        Ok(())
    }

    pub fn estimate(&self) -> u32 {
        self.tokens
    }

    /// Records what the call did cost, and the usage limit if it met one.
    pub async fn settle(self, usage: Usage, error: Option<&ModelError>) {
        // The answer is paid for, and the estimate is on record, so this is no reason to lose it.
        if let Err(error) = self.record(usage, error).await {
            tracing::warn!("cannot record what a model call cost: {error}");
        }
    }

    async fn record(&self, usage: Usage, error: Option<&ModelError>) -> sqlx::Result<()> {
        let Budget { store, backend, .. } = self.budget;
        if let Some(ModelError::UsageLimit { reason, until }) = error {
            let pause = Pause { backend: (*backend).into(), until: *until, reason: reason.clone() };
            spend::pause(store, &pause).await?;
        }
        let cost = match usage.total() {
            // A model that worked without saying how much did not work for free.
            0 if error.is_none_or(ModelError::reached_the_model) => self.tokens,
            reported => reported.try_into().unwrap_or(u32::MAX),
        };
        spend::correct(store, self.account, self.tokens, cost).await
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Includes both kinds of cached tokens.
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

/// A running total that concurrent calls share.
#[derive(Debug, Default)]
pub struct Meter(Mutex<Usage>);

impl Meter {
    pub fn add(&self, spent: Usage) {
        let mut total = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *total = Usage {
            input_tokens: total.input_tokens.saturating_add(spent.input_tokens),
            cache_read_tokens: total.cache_read_tokens.saturating_add(spent.cache_read_tokens),
            cache_write_tokens: total.cache_write_tokens.saturating_add(spent.cache_write_tokens),
            output_tokens: total.output_tokens.saturating_add(spent.output_tokens),
        };
    }

    pub fn total(&self) -> Usage {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
