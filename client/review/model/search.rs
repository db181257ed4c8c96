//! What has been typed into the search, and what it has found so far.

use prost_types::Timestamp;

use super::cursor::{Focus, moved};

#[derive(Default)]
pub struct Search {
    pub query: String,
    /// Those of an earlier query, until the daemon has answered this one.
    pub hits: Option<Vec<Hit>>,
    pub cursor: usize,
    /// The turn that the person has stepped to, from the hit under the cursor.
    pub stepped_to: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Hit {
    /// Absent if the excerpt is all that there is to show.
    pub focus: Option<Focus>,
    pub kind: &'static str,
    /// Its repository or subject.
    pub place: String,
    pub time: Option<Timestamp>,
    pub excerpt: String,
}

impl Search {
    pub fn hits(&self) -> &[Hit] {
        self.hits.as_deref().unwrap_or_default()
    }

    pub fn current(&self) -> Option<&Hit> {
        self.hits().get(self.cursor)
    }

    pub(super) fn focus(&self) -> Option<Focus> {
        self.stepped_to.clone().map(Focus::Turn).or_else(|| self.current()?.focus.clone())
    }

    pub(super) fn replace(&mut self, hits: Vec<Hit>) {
        (self.hits, self.cursor, self.stepped_to) = (Some(hits), 0, None);
    }

    pub(super) fn step(&mut self, rows: isize) {
        self.cursor = moved(self.cursor, rows, self.hits().len());
        self.stepped_to = None;
    }
}
