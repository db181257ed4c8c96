//! The four backends behind one face.

use std::path::Path;

use super::{
    Call, ModelError, api::Api, budget::Meter, claude::Claude, codex::Codex, ollama::Ollama,
    variables::JobVariables,
};
use crate::config::Backend;

pub enum Connection {
    Api(Api),
    Claude(Claude),
    Codex(Codex),
    Ollama(Ollama),
}

impl Connection {
    pub fn new(
        backend: Option<Backend>,
        variables: &JobVariables,
        home: &Path,
        state: &Path,
    ) -> Result<Self, ModelError> {
        let implied = if variables.api_url().is_some() { Backend::Api } else { Backend::ClaudeCli };
        match backend.unwrap_or(implied) {
            Backend::Api => Api::new(variables).map(Self::Api),
            Backend::ClaudeCli => Claude::new(variables, home, state).map(Self::Claude),
            Backend::CodexCli => Codex::new(variables, home, state).map(Self::Codex),
            Backend::Ollama => Ollama::new(variables).map(Self::Ollama),
        }
    }

    /// As the config spells it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Api(_) => Api::NAME,
            Self::Claude(_) => Claude::NAME,
            Self::Codex(_) => Codex::NAME,
            Self::Ollama(_) => Ollama::NAME,
        }
    }

    pub fn needs_a_model_named(&self) -> bool {
        match self {
            Self::Api(api) => api.needs_a_model_named(),
            Self::Claude(_) | Self::Codex(_) => false,
            Self::Ollama(_) => true,
        }
    }

    /// Says how far access is known to work, without asking a model anything.
    pub async fn check_access(&self) -> Result<String, ModelError> {
        match self {
            Self::Api(api) => api.check_access().await,
            Self::Claude(claude) => claude.check_access().await,
            Self::Codex(codex) => codex.check_access().await,
            Self::Ollama(ollama) => ollama.check_access().await,
        }
    }

    /// Returns the answer's text. The caller sets the deadline.
    pub async fn call(&self, call: &Call<'_>, meter: &Meter) -> Result<String, ModelError> {
        match self {
            Self::Api(api) => api.call(call, meter).await,
            Self::Claude(claude) => claude.call(call, meter).await,
            Self::Codex(codex) => codex.call(call, meter).await,
            Self::Ollama(ollama) => ollama.call(call, meter).await,
        }
    }
}
