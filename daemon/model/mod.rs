//! Asks a language model one typed question at a time.
//!
//! Each call is stateless, redacted, within the budget and has a deadline. This layer knows
//! nothing of the vault, so it cannot tell whether a well-formed answer is a true one.

mod api;
mod budget;
mod child;
mod claude;
mod error;
mod message;
mod reset;
mod schema;
pub mod tasks;
mod usage;
mod variables;

use std::{collections::HashMap, env};

use serde_json::Value;

use self::{api::Api, budget::Budget, claude::Claude, usage::Meter, variables::Variables};
pub use self::{
    budget::tokens_for,
    error::{Blame, ModelError},
    tasks::{Stage, Task},
    usage::Usage,
};
use crate::{
    config::{Backend, Llm},
    store::Store,
};

/// The configured backend, with one caller's access to it. Calls may run concurrently.
pub struct Model {
    connection: Connection,
    config: Llm,
    budget: Budget,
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
    /// `variables` are the caller's values for [`stillroom::MODEL_VARIABLES`].
    pub fn new(
        config: &Llm,
        variables: &HashMap<String, String>,
        store: &Store,
    ) -> Result<Self, ModelError> {
        let variables = Variables::new(variables);
        let connection = match config.backend {
            Some(Backend::Api) => Connection::Api(Api::new(&variables)?),
            None if variables.api_url().is_some() => Connection::Api(Api::new(&variables)?),
            Some(Backend::ClaudeCli) | None => Connection::Claude(
                Claude::new(&variables, env::vars_os(), store.folder()).installed()?,
            ),
            Some(Backend::CodexCli) => return Err(ModelError::NoCodexBackend),
            Some(Backend::Ollama) => return Err(ModelError::NoOllamaBackend),
        };
        let budget = Budget::new(store.clone(), connection.name(), config.daily_tokens);
        Ok(Self { connection, config: config.clone(), budget, meter: Meter::default() })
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
        let bytes = bytes_beside_input::<T>(&self.config) + call.input.len();
        let charge = self.budget.charge(T::STAGE, tokens_for(bytes)).await?;

        let (limit, meter) = (self.config.timeout, Meter::default());
        let reply = tokio::time::timeout(limit, self.connection.call(&call, &meter)).await;
        let reply = reply.unwrap_or(Err(ModelError::TimedOut(limit)));
        self.meter.add(meter.total());
        // The answer is paid for, and the estimate is on record, so this is no reason to lose it.
        if let Err(error) = charge.settle(meter.total(), reply.as_ref().err()).await {
            tracing::warn!("cannot record what a model call cost: {error}");
        }
        message::parse_answer(&reply?)
    }

    /// The tokens spent so far, on failed calls too.
    pub fn usage(&self) -> Usage {
        self.meter.total()
    }

    /// The backend's name, as the config spells it.
    pub fn backend(&self) -> &'static str {
        self.connection.name()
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

impl Connection {
    fn name(&self) -> &'static str {
        match self {
            Self::Api(_) => "api",
            Self::Claude(_) => "claude-cli",
        }
    }

    /// Returns the answer's text. The caller sets the deadline.
    async fn call(&self, call: &Call<'_>, meter: &Meter) -> Result<String, ModelError> {
        match self {
            Self::Api(api) => api.call(call, meter).await,
            Self::Claude(claude) => claude.call(call, meter).await,
        }
    }
}

/// The size of all that a model would read for `task`.
pub fn request_bytes<T: Task>(config: &Llm, task: &T) -> usize {
    bytes_beside_input::<T>(config) + message::compose(task).len()
}

fn bytes_beside_input<T: Task>(config: &Llm) -> usize {
    // An agent CLI adds instructions of its own, whatever it is told.
    let added = match config.backend {
        Some(Backend::ClaudeCli) => 3_000,
        Some(Backend::CodexCli) => 13_000,
        Some(Backend::Api | Backend::Ollama) | None => 0,
    };
    added + T::PROMPT.len() + T::schema().to_string().len()
}
