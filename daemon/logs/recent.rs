//! A map that forgets its oldest entries, so that no length of log makes a saved state large.

use std::{borrow::Borrow, hash::Hash};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// Ten times the prompts of a long session. The state is loaded and saved for every append.
const MAX: usize = 1_000;

/// Holds at least the latest three quarters of [`MAX`] entries.
#[derive(Debug, Serialize, Deserialize)]
pub struct Recent<K: Hash + Eq, V>(IndexMap<K, V>);

impl<K: Hash + Eq, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<K: Hash + Eq, V> Recent<K, V> {
    /// Returns the value that the key had.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        if self.0.len() >= MAX {
            self.0.drain(..MAX / 4);
        }
        self.0.insert(key, value)
    }

    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.0.get(key)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.0.retain(|_, value| keep(value));
    }
}
