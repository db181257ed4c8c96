//! Asks a language model one typed question at a time, or sets it to work as an [`agent`].
//!
//! Each call is stateless, redacted, within the budget and has a deadline. This layer knows
//! nothing of the vault, so it cannot tell whether a well-formed answer is a true one.

pub mod agent;
mod anthropic;
mod api;
mod budget;
mod claude;
mod cli;
mod codex;
mod completion;
mod connection;
mod error;
mod http;
mod message;
mod ollama;
mod schema;
pub mod tasks;
mod variables;

use std::time::Duration;

use serde_json::{Value, json};

use self::{
    budget::{Budget, Meter},
    connection::Connection,
    variables::JobVariables,
};
pub use self::{
    budget::{Usage, tokens_for},
    cli::remove_call_folders,
    error::{Blame, ModelError},
    tasks::{Stage, Task},
    variables::CallerVariables,
};
use crate::{
    config::{Backend, ConfigFile, Llm},
    digest,
    health::{Check, Level},
    store::{Store, knowledge::attempts},
};

/// The most times that an automatic brew or distill sends an identical request.
const MAX_REPEATS: u32 = 4;
const ACCESS_CHECK_TIMEOUT: Duration = Duration::from_secs(15);

/// The configured backend, with one caller's access to it. Calls may run concurrently.
pub struct Model {
    connection: Connection,
    config: Llm,
    budget: Budget,
    meter: Meter,
    store: Store,
    is_automatic: bool,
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
    pub fn new(
        config: &ConfigFile,
        caller: CallerVariables,
        store: &Store,
    ) -> Result<Self, ModelError> {
        let (llm, home) = (config.current().llm.clone(), &config.environment().home);
        let variables = JobVariables::new(config, caller, store.folder())?;
        let connection = Connection::new(llm.backend, &variables, home, store.folder())?;
        let model = Self {
            budget: Budget::new(store.clone(), connection.name(), llm.daily_tokens),
            connection,
            config: llm,
            meter: Meter::default(),
            store: store.clone(),
            is_automatic: caller.is_none(),
        };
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
        // An answer that is of use changes what is asked next, so a repeat means that none was.
        // A draw keeps count for each turn instead.
        let counts_repeats = self.is_automatic && matches!(T::STAGE, Stage::Brew | Stage::Distill);
        let question =
            counts_repeats.then(|| digest::full(format!("{:?}{}", call.model, call.input)));
        if let Some(question) = &question
            && attempts::of(&self.store, question).await? >= MAX_REPEATS
        {
            return Err(ModelError::GivenUp);
        }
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
        if let Some(question) = &question
            && !reply.as_ref().is_err_and(|error| error.blame() != Blame::Request)
        {
            attempts::add(&self.store, question).await?;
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

impl Call<'_> {
    /// The question as a chat API takes it.
    fn messages(&self) -> Value {
        json!([
            { "role": "system", "content": self.prompt },
            { "role": "user", "content": self.input },
        ])
    }
}

/// Whether the backend could answer automatic work, and where that would go. No model is called.
pub async fn health(config: &ConfigFile, store: &Store) -> Check {
    // All else works without a model, so its absence is a failure only where one is counted on.
    let level = if config.current().draw.auto { Level::Failure } else { Level::Warning };
    let probe = async {
        let model = Model::new(config, None, store)?;
        let access =
            tokio::time::timeout(ACCESS_CHECK_TIMEOUT, model.connection.check_access()).await;
        let access = access.unwrap_or(Err(ModelError::Failed("it did not answer".into())))?;
        Ok::<_, ModelError>(format!("{}: {access}", model.backend()))
    };
    match probe.await {
        Ok(detail) => Check::ok("backend", detail),
        Err(error) => Check::of_error("backend", level, &error.to_string()),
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
