//! Which embedding model is chosen, and where models are kept.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;
use stillroom::{
    embedding::{DISABLED, MODEL_VARIABLE},
    places::Environment,
};

use super::tables::positive_duration;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmbeddingKeys {
    model: String,
    path: PathBuf,
    #[serde(deserialize_with = "positive_duration")]
    idle: Duration,
}

impl Default for EmbeddingKeys {
    fn default() -> Self {
        Self { model: String::new(), path: PathBuf::new(), idle: Duration::from_mins(5) }
    }
}

/// The name is checked only when the model is wanted, so that a wrong one stops nothing else.
#[derive(Clone, Debug)]
pub struct Embedding {
    pub name: String,
    /// A custom model's folder.
    pub path: Option<PathBuf>,
    /// Where managed models are downloaded to.
    pub models: PathBuf,
    /// Where knowbrew would have put them.
    pub knowbrew_models: PathBuf,
    /// How long a model stays in memory unused.
    pub idle: Duration,
}

impl EmbeddingKeys {
    /// Returns nothing if search is by text alone. `folder` is the config's.
    pub(super) fn resolve(
        &self,
        folder: &Path,
        vault: &Path,
        environment: &Environment,
    ) -> Option<Embedding> {
        let name = environment.text(MODEL_VARIABLE).unwrap_or(&self.model).trim();
        let cache = || environment.xdg("XDG_CACHE_HOME", ".cache").join("stillroom/models");
        (!name.is_empty() && name != DISABLED).then(|| Embedding {
            name: name.to_owned(),
            path: (self.path != Path::new("")).then(|| environment.resolve(&self.path, folder)),
            models: environment.path("STILLROOM_MODEL_DIR").unwrap_or_else(cache),
            knowbrew_models: vault.join(".knowbrew/state/models"),
            idle: self.idle,
        })
    }
}
