//! A map that forgets its oldest entries, so that no length of log makes a saved state large.

use std::{borrow::Borrow, hash::Hash};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// Far more prompts than a real session has. The state is loaded and saved for every append.
const MOST: usize = 4_000;

/// Holds at least the latest three quarters of [`MOST`] entries.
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
        if self.0.len() >= MOST {
            self.0.drain(..MOST / 4);
        }
        self.0.insert(key, value)
    }

    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.0.get(key)
    }

    pub fn remove<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.0.shift_remove(key)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.0.retain(|_, value| keep(value));
    }
}
