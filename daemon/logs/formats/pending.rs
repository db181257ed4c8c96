//! The tool calls whose results have yet to come.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// More than an agent has under way at once. Beyond it the oldest is dropped, since a result may
/// never come.
const MAX: usize = 256;

/// Oldest first, each with its id. The ids need not differ.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pending<T>(VecDeque<(String, T)>);

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<T> Pending<T> {
    pub fn push(&mut self, id: &str, call: T) {
        if self.0.len() == MAX {
            self.0.pop_front();
        }
        self.0.push_back((id.to_owned(), call));
    }

    pub fn take(&mut self, id: &str) -> Option<T> {
        self.take_first(|(other, _)| other == id)
    }

    pub fn take_if(&mut self, is_it: impl Fn(&T) -> bool) -> Option<T> {
        self.take_first(|(_, call)| is_it(call))
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, call)| call)
    }

    fn take_first(&mut self, is_it: impl Fn(&(String, T)) -> bool) -> Option<T> {
        self.0.remove(self.0.iter().position(is_it)?).map(|(_, call)| call)
    }
}
