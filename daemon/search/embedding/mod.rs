//! Turns text into vectors: finds a model's files, fetches them when asked to, and runs them.
//!
//! This layer knows nothing of what is embedded, or of where vectors are kept.

mod catalogue;
mod files;
mod install;
mod llama;
mod manifest;
mod onnx;
mod vector;

use std::sync::Arc;

use anyhow::{Result, ensure};
use tokio::task::spawn_blocking;

pub use self::{
    files::{ModelFiles, is_missing},
    install::install,
    vector::{Vector, dot, inverse_length},
};
use self::{llama::Llama, manifest::Runtime, onnx::Onnx};
use crate::fault::Fault;

/// The niceness of work that nobody waits for.
const BACKGROUND_NICENESS: i32 = 10;

/// A model that is ready to answer. Dropping it frees its memory, or ends its server.
pub struct Encoder {
    files: ModelFiles,
    engine: Engine,
}

enum Engine {
    Onnx(Arc<Onnx>),
    Llama(Box<Llama>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// Somebody waits for it.
    Foreground,
    Background,
}

impl Encoder {
    pub async fn load(files: ModelFiles) -> Result<Self, Fault> {
        let engine = Engine::start(&files).await.map_err(|error| files.broken(&error))?;
        Ok(Self { files, engine })
    }

    pub fn files(&self) -> &ModelFiles {
        &self.files
    }

    /// False once its server has ended.
    pub fn is_alive(&self) -> bool {
        match &self.engine {
            Engine::Onnx(_) => true,
            Engine::Llama(llama) => llama.is_running(),
        }
    }

    pub async fn query(&self, text: &str) -> Result<Vector, Fault> {
        self.encode(&self.files.manifest.query_prefix, text, Priority::Foreground).await
    }

    pub async fn passage(&self, text: &str, priority: Priority) -> Result<Vector, Fault> {
        self.encode(&self.files.manifest.document_prefix, text, priority).await
    }

    async fn encode(&self, prefix: &str, text: &str, priority: Priority) -> Result<Vector, Fault> {
        let dimension = self.files.manifest.dimension.get();
        let encode = async {
            if text.trim().is_empty() {
                return Vector::quantize(&vec![0.0; dimension]);
            }
            let values = self.engine.run(format!("{prefix}{text}"), priority).await?;
            ensure!(
                values.len() == dimension,
                "its vectors have {} values, but its `dimension` is {dimension}",
                values.len()
            );
            Vector::quantize(&values)
        };
        encode.await.map_err(|error| self.files.broken(&error))
    }
}

impl Engine {
    async fn start(files: &ModelFiles) -> Result<Self> {
        let checked = files.clone();
        spawn_blocking(move || checked.verify()).await??;
        let manifest = files.manifest.clone();
        Ok(match manifest.runtime {
            Runtime::Onnx(graph) => {
                let load = move || Onnx::load(&manifest.weights, &graph, manifest.max_tokens);
                Self::Onnx(Arc::new(spawn_blocking(load).await??))
            }
            Runtime::Llama(server) => Self::Llama(
                Llama::start(&manifest.weights, &server, manifest.max_tokens).await?.into(),
            ),
        })
    }

    async fn run(&self, text: String, priority: Priority) -> Result<Vec<f32>> {
        match self {
            Self::Onnx(onnx) => {
                let onnx = Arc::clone(onnx);
                spawn_blocking(move || onnx.embed(&text, priority)).await?
            }
            Self::Llama(llama) => llama.embed(&text).await,
        }
    }
}
