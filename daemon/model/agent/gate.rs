//! Chooses who does an agent's work, from the config, the caller's keys and the CLIs' logins.

use std::{env, path::Path, time::Duration};

use super::dialect::Dialect;
use crate::{
    config::Backend,
    model::{
        ModelError, api::Api, claude::Claude, cli, codex::Codex, connection::Connection,
        ollama::Ollama, variables::Variables,
    },
};

const LOGIN_CHECK: Duration = Duration::from_secs(20);

pub enum Worker {
    Claude(Claude),
    Codex(Codex),
    Chat(Dialect),
}

impl Worker {
    pub async fn choose(
        backend: Option<Backend>,
        variables: &Variables,
        state: &Path,
    ) -> Result<Self, ModelError> {
        if backend.is_some() || variables.api_url().is_some() {
            return Ok(match Connection::new(backend, variables, state)? {
                Connection::Api(api) => Self::Chat(Dialect::OpenAi(api)),
                Connection::Ollama(ollama) => Self::Chat(Dialect::Ollama(ollama)),
                Connection::Claude(claude) => Self::Claude(claude),
                Connection::Codex(codex) => Self::Codex(codex),
            });
        }
        let available = || cli::available(variables, env::vars_os().collect());
        let key = variables.anthropic_key();
        if let Ok(claude) = Claude::new(available(), state)
            && (key.is_some() || passes(claude.check_access()).await)
        {
            return Ok(Self::Claude(claude));
        }
        if let Some(key) = key {
            return Dialect::anthropic(variables.anthropic_url(), key).map(Self::Chat);
        }
        if let Ok(codex) = Codex::new(available(), state)
            && passes(codex.check_access()).await
        {
            return Ok(Self::Codex(codex));
        }
        Err(ModelError::NoAccess)
    }

    /// What a usage limit is recorded under.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Claude(_) => Claude::NAME,
            Self::Codex(_) => Codex::NAME,
            Self::Chat(Dialect::OpenAi(_)) => Api::NAME,
            Self::Chat(Dialect::Ollama(_)) => Ollama::NAME,
            Self::Chat(Dialect::Anthropic(_)) => "anthropic",
        }
    }

    /// With none, the backend chooses.
    pub fn default_model(&self) -> Result<Option<&'static str>, ModelError> {
        match self {
            // The CLI's name for the latest one.
            Self::Claude(_) => Ok(Some("sonnet")),
            Self::Chat(Dialect::Anthropic(_)) => Ok(Some("claude-sonnet-4-5")),
            Self::Codex(_) => Ok(None),
            Self::Chat(Dialect::OpenAi(api)) if !api.needs_a_model_named() => Ok(None),
            Self::Chat(_) => Err(ModelError::NoAgentModel),
        }
    }
}

async fn passes(check: impl Future<Output = Result<String, ModelError>>) -> bool {
    matches!(tokio::time::timeout(LOGIN_CHECK, check).await, Ok(Ok(_)))
}
