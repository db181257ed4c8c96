//! Asks a language model one typed question at a time, or sets it to work as an [`agent`].
//!
//! Each call is stateless, redacted, within the budget and has a deadline. This layer knows
//! nothing of the vault, so it cannot tell whether a well-formed answer is a true one.

pub mod agent;
mod api;
mod budget;
mod claude;
mod cli;
mod codex;
mod completion;
mod connection;
mod error;
pub mod health;
mod http;
mod message;
mod ollama;
mod reset;
mod schema;
pub mod tasks;
mod variables;

use std::collections::HashMap;

use serde_json::{Value, json};

use self::{
    budget::{Budget, Meter},
    connection::Connection,
    variables::Variables,
};
pub use self::{
    budget::{Usage, tokens_for},
    cli::remove_call_folders,
    error::{Blame, ModelError},
    tasks::{Stage, Task},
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
        let connection =
            Connection::new(config.backend, &Variables::new(variables), store.folder())?;
        let budget = Budget::new(store.clone(), connection.name(), config.daily_tokens);
        let model = Self { connection, config: config.clone(), budget, meter: Meter::default() };
        match Stage::ALL.into_iter().find(|&stage| model.name(stage).is_none()) {
            Some(stage) if model.connection.needs_a_model_named() => {
                Err(ModelError::NoModelNamed(stage.name()))
            }
            _ => Ok(model),
        }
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
        if matches!(self.connection, Connection::Claude(_) | Connection::Codex(_)) {
            cli::limit_rate().await;
        }
        let bytes = bytes_beside_input::<T>(&self.config) + call.input.len();
        let charge = self.budget.charge(T::STAGE.name(), tokens_for(bytes)).await?;

        let (limit, meter) = (self.config.timeout, Meter::default());
        let reply = tokio::time::timeout(limit, self.connection.call(&call, &meter)).await;
        let reply = reply.unwrap_or(Err(ModelError::TimedOut(limit)));
        self.meter.add(meter.total());
        charge.settle(meter.total(), reply.as_ref().err()).await;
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

impl Call<'_> {
    /// The question as a chat API takes it.
    fn messages(&self) -> Value {
        json!([
            { "role": "system", "content": self.prompt },
            { "role": "user", "content": self.input },
        ])
    }
}

/// The size of all that a model would read for `task`.
pub fn request_bytes<T: Task>(config: &Llm, task: &T) -> usize {
    bytes_beside_input::<T>(config) + message::compose(task).len()
}

fn bytes_beside_input<T: Task>(config: &Llm) -> usize {
    // An agent CLI adds instructions of its own, whatever it is told.
    let added = match config.backend {
        Some(Backend::ClaudeCli) | None => 3_000,
        Some(Backend::CodexCli) => 13_000,
        Some(Backend::Api | Backend::Ollama) => 0,
    };
    added + T::PROMPT.len() + T::schema().to_string().len()
}
