//! Asks a language model one typed question at a time.
//!
//! Each call is stateless, redacted and has a deadline. This layer knows nothing of the vault
//! or the database, so it cannot tell whether a well-formed answer is a true one.

mod api;
mod child;
mod claude;
mod error;
mod message;
mod schema;
pub mod tasks;
mod usage;
mod variables;

use std::{collections::HashMap, env, path::Path};

use serde_json::Value;

use self::{api::Api, claude::Claude, usage::Meter, variables::Variables};
pub use self::{
    error::ModelError,
    tasks::{Stage, Task},
    usage::Usage,
};
use crate::config::{Backend, Llm};

/// The configured backend, with one caller's access to it. Calls may run concurrently.
pub struct Model {
    connection: Connection,
    config: Llm,
    meter: Meter,
}

enum Connection {
    Api(Api),
    Claude(Claude),
}

/// One question, in the terms that all backends share.
struct Call<'a> {
    task: &'static str,
    prompt: &'static str,
    input: String,
    schema: Value,
    model: Option<&'a str>,
    effort: Option<&'a str>,
}

impl Model {
    /// Chooses the backend, without contacting it.
    ///
    /// `variables` are the caller's values for [`stillroom::MODEL_VARIABLES`], and `scratch`
    /// is a private folder for the files of a call.
    pub fn new(
        config: &Llm,
        variables: &HashMap<String, String>,
        scratch: &Path,
    ) -> Result<Self, ModelError> {
        let variables = Variables::new(variables);
        let connection = match config.backend {
            Some(Backend::Api) => Connection::Api(Api::new(&variables)?),
            None if variables.api_url().is_some() => Connection::Api(Api::new(&variables)?),
            Some(Backend::ClaudeCli) | None => {
                Connection::Claude(Claude::new(&variables, env::vars_os(), scratch))
            }
            Some(Backend::CodexCli) => return Err(ModelError::NoCodexBackend),
            Some(Backend::Ollama) => return Err(ModelError::NoOllamaBackend),
        };
        Ok(Self { connection, config: config.clone(), meter: Meter::default() })
    }

    /// Makes one call. Dropping the future ends the request or the child process.
    pub async fn ask<T: Task>(&self, task: &T) -> Result<T::Answer, ModelError> {
        let call = Call {
            task: T::NAME,
            prompt: T::PROMPT,
            input: message::compose(task),
            schema: T::schema(),
            model: self.name(T::STAGE),
            effort: self.effort(T::STAGE),
        };
        let reply = async {
            match &self.connection {
                Connection::Api(api) => api.call(&call, &self.meter).await,
                Connection::Claude(claude) => claude.call(&call, &self.meter).await,
            }
        };
        let limit = self.config.timeout;
        let reply = tokio::time::timeout(limit, reply).await;
        message::parse_answer(&reply.map_err(|_| ModelError::TimedOut(limit))??)
    }

    /// The tokens spent so far, on failed calls too.
    pub fn usage(&self) -> Usage {
        self.meter.total()
    }

    /// The backend's name, as the config spells it.
    pub fn backend(&self) -> &'static str {
        match self.connection {
            Connection::Api(_) => "api",
            Connection::Claude(_) => "claude-cli",
        }
    }

    /// The model that the config names for a stage. With none, the backend chooses.
    pub fn name(&self, stage: Stage) -> Option<&str> {
        let name = match stage {
            Stage::Draft => &self.config.draw_draft_model,
            Stage::Extract => &self.config.draw_extract_model,
            Stage::Brew => &self.config.brew_model,
            Stage::Distill => self.config.distill_model.as_ref().unwrap_or(&self.config.brew_model),
        };
        Some(name.as_str()).filter(|name| !name.is_empty())
    }

    fn effort(&self, stage: Stage) -> Option<&str> {
        let effort = match stage {
            Stage::Draft => &self.config.draw_draft_effort,
            Stage::Extract => &self.config.draw_extract_effort,
            Stage::Brew => &self.config.brew_effort,
            Stage::Distill => &self.config.distill_effort,
        };
        Some(effort.as_str()).filter(|effort| !effort.is_empty())
    }
}
