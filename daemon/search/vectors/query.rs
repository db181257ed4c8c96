//! One search's use of the model.

use std::{fmt, sync::Arc};

use anyhow::{Context, Result};
use tokio::{sync::Mutex, task::spawn_blocking};

use super::{Similarity, Vectors, loaded::LoadedModel, passage};
use crate::{
    fault::{Fault, Warning},
    search::{embedding::Vector, fusion::Method, keys::Key, note::Kind},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Words and meaning, or words alone if no model is chosen.
    Hybrid,
    Text,
    Vector,
}

/// How a query is to use the model. It costs nothing until it is opened.
#[derive(Clone)]
pub struct Meaning {
    method: Method,
    vectors: Arc<Vectors>,
    /// The last text that was embedded, since a search of several kinds asks once for each.
    embedded: Arc<Mutex<Option<(String, Vector)>>>,
}

/// The model, loaded and caught up.
pub struct Probe<'a> {
    meaning: &'a Meaning,
    loaded: Arc<LoadedModel>,
    /// Says so if many records lack their vectors.
    pub warning: Option<Warning>,
}

impl Vectors {
    /// Returns nothing for a search by words alone.
    pub fn meaning(self: &Arc<Self>, mode: Mode) -> Result<Option<Meaning>, Fault> {
        let config = self.config.current();
        let method = match (mode, &config.embedding) {
            (Mode::Text, _) | (Mode::Hybrid, None) => return Ok(None),
            (Mode::Vector, None) => return Err(no_model()),
            (Mode::Vector, Some(_)) => Method::Nearest,
            (Mode::Hybrid, Some(_)) => Method::Hybrid(config.search.fusion),
        };
        Ok(Some(Meaning { method, vectors: Arc::clone(self), embedded: Arc::default() }))
    }
}

impl Meaning {
    /// Call this while holding no connection, since it takes some.
    pub async fn open(&self) -> Result<Probe<'_>> {
        let loaded = self.vectors.load().await?.ok_or_else(no_model)?;
        loaded.prune(&self.vectors.store).await?;
        Ok(Probe { meaning: self, loaded, warning: self.vectors.catch_up_briefly().await? })
    }
}

impl Probe<'_> {
    pub fn method(&self) -> Method {
        self.meaning.method
    }

    /// Compares every note of a kind with a query.
    pub async fn notes(&self, kind: Kind, text: &str) -> Result<Vec<(Arc<str>, Similarity)>> {
        self.scan(text, move |loaded, query| loaded.scan_passages(kind, query)).await
    }

    /// Compares every turn with a query.
    pub async fn turns(&self, text: &str) -> Result<Vec<(Key, Similarity)>> {
        self.scan(text, LoadedModel::scan_turns).await
    }

    async fn scan<T: Send + 'static>(
        &self,
        text: &str,
        scan: impl FnOnce(&LoadedModel, &Vector) -> T + Send + 'static,
    ) -> Result<T> {
        let (loaded, query) = (Arc::clone(&self.loaded), self.embed(text).await?);
        spawn_blocking(move || scan(&loaded, &query)).await.context("cannot compare the vectors")
    }

    async fn embed(&self, text: &str) -> Result<Vector> {
        let mut last = self.meaning.embedded.lock().await;
        if let Some((_, vector)) = last.as_ref().filter(|(earlier, _)| earlier == text) {
            return Ok(vector.clone());
        }
        let vector = self.loaded.encoder.query(&passage::of_query(text)).await?;
        *last = Some((text.to_owned(), vector.clone()));
        Ok(vector)
    }
}

impl fmt::Debug for Meaning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.method.fmt(formatter)
    }
}

fn no_model() -> Fault {
    Fault::Precondition(
        "vector search needs an embedding model. Set embedding.model in the config, for example to \
         \"all-MiniLM-L6-v2\", and run `stillroom index sync`; or use --search-mode text."
            .to_owned(),
    )
}
