//! Full-text search. Callers give keywords, and nothing they type is ever query syntax.

mod excerpt;
pub mod terms;
pub mod turns;
#[expect(dead_code, reason = "searches and the prompt hook are yet to call it")]
pub mod vectors;

use stillroom::time::Time;

use crate::{fault::Warning, store::nanos};

/// What every search has in common.
#[derive(Clone, Debug)]
pub struct Query {
    pub keywords: Vec<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub limit: u32,
}

impl Query {
    /// The inclusive bounds on a time column.
    pub fn time_range(&self) -> (i64, i64) {
        (self.since.map_or(i64::MIN, nanos), self.until.map_or(i64::MAX, nanos))
    }
}

pub struct Found<T> {
    pub hits: Vec<T>,
    /// All matches, whatever the limit.
    pub total: u64,
    pub warnings: Vec<Warning>,
}
