//! Parser states that are not written down.
//!
//! A saved state holds the words of its log's last turn. Once a log has had a blocked turn, its
//! state is kept in memory instead. If that is lost, the log is read from its start when it grows.

use std::mem;

use indexmap::IndexMap;

/// More than one step of reading can touch, so a long log's state lasts until its next step.
const MAX_STATES: usize = 512;

/// By log, with the offset that each belongs to. The latest stands last.
#[derive(Default)]
pub struct UnsavedStates(IndexMap<String, (i64, String)>);

impl UnsavedStates {
    /// Fills in a state that was withheld at this offset.
    pub fn restore(&self, log: &str, offset: i64, state: &mut String) {
        if let Some((_, kept)) = self.0.get(log).filter(|(at, _)| *at == offset && state.is_empty())
        {
            state.clone_from(kept);
        }
    }

    /// Empties a state that is about to be saved, if its log has had a blocked turn, now or before.
    pub fn withhold(&mut self, log: &str, offset: i64, state: &mut String, blocked: bool) {
        if self.0.shift_remove(log).is_some() || blocked {
            self.0.insert(log.to_owned(), (offset, mem::take(state)));
        }
        if self.0.len() > MAX_STATES {
            self.0.shift_remove_index(0);
        }
    }
}
