//! Counts the tokens that calls spend.

use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Includes both kinds of cached tokens.
    pub input_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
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
