//! One search engine for turns and for every kind of note. Nothing typed is ever query syntax.
//!
//! A query becomes a [`question`]. FTS5 only says where its terms occur ([`postings`]); the scores
//! are worked out here ([`evidence`]), which lets a turn borrow from its neighbours without being
//! indexed more than once. [`ranking`] orders the candidates, and [`excerpt`] shows why they match.
//! With an embedding model, [`vectors`] finds records by meaning, and [`fusion`] joins the two.

mod dates;
mod embedding;
mod english;
mod evidence;
pub mod excerpt;
mod filter;
mod fusion;
mod keys;
mod languages;
mod note;
pub mod notes;
mod positions;
mod postings;
pub mod question;
pub mod ranking;
pub mod relevance;
pub mod turns;
pub mod vectors;
pub mod words;

use stillroom::time::Time;

use self::{
    excerpt::Excerpt,
    ranking::{Candidates, Rank},
    vectors::{Meaning, Probe},
};
pub use self::{
    filter::{Filter, Kind},
    question::Question,
};
use crate::{fault::Warning, store::nanos};

/// What every search has in common.
#[derive(Clone, Debug)]
pub struct Query {
    /// With none, the newest records come first.
    pub keywords: Vec<String>,
    /// What they ask. Absent if there are none.
    pub question: Option<Question>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub limit: u32,
    /// Absent for a search by words alone.
    pub meaning: Option<Meaning>,
}

impl Query {
    /// The model, if this query uses one. A listing, which has no question, needs none.
    async fn probe(&self) -> anyhow::Result<Option<Probe<'_>>> {
        match self.question.as_ref().and(self.meaning.as_ref()) {
            Some(meaning) => meaning.open().await.map(Some),
            None => Ok(None),
        }
    }

    /// The results, in the order that suits the way in which they were found.
    fn best<K>(&self, candidates: Candidates<K>, probe: Option<&Probe<'_>>) -> Vec<(K, Rank)> {
        match probe {
            Some(probe) => probe.method().best(candidates, self.limit),
            None => candidates.best(self.limit),
        }
    }

    /// The inclusive bounds on a time column.
    pub fn time_range(&self) -> (i64, i64) {
        (self.since.map_or(i64::MIN, nanos), self.until.map_or(i64::MAX, nanos))
    }
}

pub struct Found<T> {
    /// The best first.
    pub hits: Vec<Hit<T>>,
    /// All matches, whatever the limit.
    pub total: u64,
    pub warnings: Vec<Warning>,
}

pub struct Hit<T> {
    pub record: T,
    pub rank: Rank,
    pub excerpt: Excerpt,
}

impl<T> Found<T> {
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> Found<U> {
        let hit = |Hit { record, rank, excerpt }| Hit { record: convert(record), rank, excerpt };
        let hits = self.hits.into_iter().map(hit).collect();
        Found { hits, total: self.total, warnings: self.warnings }
    }
}
