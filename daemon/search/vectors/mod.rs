//! Search by meaning: keeps a vector for every record, and compares them with a query's.

mod backlog;
mod calibration;
mod loaded;
mod matrix;
mod passage;
mod query;
mod sql;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::Result;
use tokio::{
    sync::Notify,
    time::{Instant, timeout_at},
};

use self::loaded::LoadedModel;
pub use self::{
    calibration::Similarity,
    query::{Meaning, Mode, Probe},
    sql::{Coverage, put_passages},
};
use crate::{
    config::{ConfigFile, Embedding},
    fault::Warning,
    health::{Check, Level},
    search::{
        embedding::{self, ModelFiles},
        note::Kind,
    },
    store::Store,
};

pub struct Vectors {
    store: Store,
    config: Arc<ConfigFile>,
    loaded: Mutex<Option<Arc<LoadedModel>>>,
    /// Held while a model loads, so that twenty searches load it once.
    loading: tokio::sync::Mutex<()>,
    /// Held by whoever works on the backlog.
    embedding: tokio::sync::Mutex<()>,
    /// Asks the background task to load the model.
    wanted: Notify,
    /// Why the model last failed, until it next works.
    last_error: Mutex<Option<String>>,
}

/// How the chosen model and its vectors stand.
pub struct VectorStatus {
    /// As the config has it.
    pub name: String,
    /// The model's id, or its name if its files are not to be found.
    pub model: String,
    pub needs_download: bool,
    pub is_loaded: bool,
    pub coverage: Vec<Coverage>,
    pub error: Option<String>,
}

impl Vectors {
    pub fn new(store: Store, config: Arc<ConfigFile>) -> Self {
        Self {
            store,
            config,
            loaded: Mutex::default(),
            loading: tokio::sync::Mutex::default(),
            embedding: tokio::sync::Mutex::default(),
            wanted: Notify::new(),
            last_error: Mutex::default(),
        }
    }

    /// How alike each embedded claim, of any status, is to a prompt, by claim id.
    ///
    /// For hooks, so it never waits for a model: it gives nothing if there is none, if the deadline
    /// passes, or if the model is not in memory, which it then soon is.
    pub async fn claims_like(
        &self,
        prompt: &str,
        deadline: Instant,
    ) -> Option<HashMap<Arc<str>, Similarity>> {
        let files = ModelFiles::locate(&self.settings()?).ok()?;
        let Some(loaded) = self.in_memory(&files) else {
            self.wanted.notify_one();
            return None;
        };
        let text = passage::of_query(prompt);
        let query = timeout_at(deadline, loaded.encoder.query(&text)).await.ok()?.ok()?;
        Some(loaded.scan_passages(Kind::Claim, &query).into_iter().collect())
    }

    /// Loads nothing. Returns nothing if no model is chosen.
    pub async fn status(&self) -> Result<Option<VectorStatus>> {
        let Some(settings) = self.settings() else { return Ok(None) };
        let files = ModelFiles::locate(&settings).ok();
        let identity = files.as_ref().map(ModelFiles::identity);
        let is_loaded = self.loaded().is_some();
        Ok(Some(VectorStatus {
            model: files.as_ref().map_or(settings.name.as_str(), ModelFiles::id).to_owned(),
            needs_download: embedding::is_missing(&settings),
            is_loaded,
            coverage: sql::coverage(&self.store, identity.as_deref()).await?,
            error: self.warning().map(|warning| warning.reason),
            name: settings.name,
        }))
    }

    /// What is known to be wrong with the chosen model, and its fix.
    pub fn warning(&self) -> Option<Warning> {
        let absent = ModelFiles::locate(&self.settings()?).err().map(|fault| fault.to_string());
        absent.or_else(|| self.last_error().clone()).map(|reason| Warning::new("", reason))
    }

    /// Checks the model's files by running it. Downloads nothing.
    pub async fn health(&self) -> Check {
        match self.load().await {
            Ok(None) => Check::ok("model", "no embedding model, so search is by text"),
            Ok(Some(loaded)) => Check::ok("model", loaded.encoder.files().id()),
            Err(error) => Check::of_error("model", Level::Failure, &format!("{error:#}")),
        }
    }

    /// The chosen model, loaded if it was not. Returns nothing if none is chosen.
    async fn load(&self) -> Result<Option<Arc<LoadedModel>>> {
        let Some(settings) = self.settings() else { return Ok(None) };
        let files = ModelFiles::locate(&settings)?;
        let _alone = self.loading.lock().await;
        if let Some(loaded) = self.in_memory(&files) {
            return Ok(Some(loaded));
        }
        // Two models at once might not fit.
        self.loaded().take();
        let opened = LoadedModel::open(&self.store, files).await;
        let loaded = Arc::new(opened.inspect_err(|error| self.note_error(error))?);
        self.last_error().take();
        *self.loaded() = Some(Arc::clone(&loaded));
        Ok(Some(loaded))
    }

    fn in_memory(&self, files: &ModelFiles) -> Option<Arc<LoadedModel>> {
        let loaded = self.loaded().clone()?;
        let is_usable = loaded.encoder.files() == files && loaded.encoder.is_alive();
        is_usable.then_some(loaded).inspect(|loaded| loaded.note_use())
    }

    fn note_error(&self, error: &anyhow::Error) {
        let message = format!("{error:#}");
        if self.last_error().replace(message.clone()).is_none_or(|earlier| earlier != message) {
            tracing::warn!("{message}");
        }
    }

    fn settings(&self) -> Option<Embedding> {
        self.config.current().embedding.clone()
    }

    fn loaded(&self) -> MutexGuard<'_, Option<Arc<LoadedModel>>> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn last_error(&self) -> MutexGuard<'_, Option<String>> {
        self.last_error.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
