//! A model in memory, with a copy of the vectors that it has made. Both go when it is idle.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, PoisonError, RwLock,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::Result;
use futures_util::TryStreamExt;

use super::{Similarity, calibration::Calibration, matrix::Matrix, sql};
use crate::{
    search::{
        embedding::{Encoder, ModelFiles, Vector},
        keys::Key,
        note::Kind,
    },
    store::Store,
};

pub struct LoadedModel {
    pub encoder: Encoder,
    calibration: Calibration,
    /// Deleted notes may stay here: a search checks each id against its filter anyway.
    passages: RwLock<HashMap<Kind, Matrix<Arc<str>>>>,
    turns: RwLock<Matrix<Key>>,
    /// As of the last look for turns that have gone.
    deleted_turns: AtomicI64,
    used_at: Mutex<Instant>,
}

impl LoadedModel {
    /// Another model's vectors are discarded, but only once this one has been seen to work.
    pub async fn open(store: &Store, files: ModelFiles) -> Result<Self> {
        let identity = files.identity();
        let encoder = Encoder::load(files).await?;
        let calibration = Calibration::measure(&encoder).await?;
        if !sql::are_from_model(store, &identity).await? {
            sql::start_over(store, &identity).await?;
        }
        let loaded = Self {
            encoder,
            passages: RwLock::default(),
            turns: RwLock::new(Matrix::new(calibration.clone())),
            calibration,
            deleted_turns: sql::deleted_turns(store).await?.into(),
            used_at: Mutex::new(Instant::now()),
        };
        let mut passages = sql::of_passages(store);
        while let Some((kind, id, bytes)) = passages.try_next().await? {
            loaded.put_passage(kind, &id, &Vector::from_bytes(&bytes));
        }
        drop(passages);
        let mut turns = sql::of_turns(store);
        while let Some((key, bytes)) = turns.try_next().await? {
            loaded.put_turn(key.into(), &Vector::from_bytes(&bytes));
        }
        Ok(loaded)
    }

    /// Drops the vectors of turns that have been deleted.
    pub async fn prune(&self, store: &Store) -> sqlx::Result<()> {
        let deleted = sql::deleted_turns(store).await?;
        if deleted != self.deleted_turns.load(Ordering::Relaxed) {
            let left = sql::turn_keys(store).await?;
            self.turns
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .retain(|&key| left.contains(key));
            self.deleted_turns.store(deleted, Ordering::Relaxed);
        }
        Ok(())
    }

    pub fn put_passage(&self, kind: Kind, id: &str, vector: &Vector) {
        let mut passages = self.passages.write().unwrap_or_else(PoisonError::into_inner);
        let matrix = passages.entry(kind).or_insert_with(|| Matrix::new(self.calibration.clone()));
        matrix.put(id.into(), vector);
    }

    pub fn put_turn(&self, key: Key, vector: &Vector) {
        self.turns.write().unwrap_or_else(PoisonError::into_inner).put(key, vector);
    }

    pub fn scan_passages(&self, kind: Kind, query: &Vector) -> Vec<(Arc<str>, Similarity)> {
        let passages = self.passages.read().unwrap_or_else(PoisonError::into_inner);
        passages.get(&kind).map(|matrix| matrix.scan(query)).unwrap_or_default()
    }

    pub fn scan_turns(&self, query: &Vector) -> Vec<(Key, Similarity)> {
        self.turns.read().unwrap_or_else(PoisonError::into_inner).scan(query)
    }

    pub fn note_use(&self) {
        *self.used_at.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    pub fn idle_for(&self) -> Duration {
        self.used_at.lock().unwrap_or_else(PoisonError::into_inner).elapsed()
    }
}
