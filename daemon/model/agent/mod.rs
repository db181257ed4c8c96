//! Sets a model to work with tools in a repository, behind a [`Fence`].
//!
//! The worker is Claude Code, Codex or our own loop. Each reports the same [`Event`]s, and all the
//! assignments of one [`Agent`] share its turns, its time and the daily budget.

mod chat;
mod claude;
mod codex;
mod dialect;
mod event;
mod fence;
mod gate;
mod headless;
mod tools;

use std::{collections::HashMap, io, path::Path, sync::Arc, time::Duration};

use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use self::gate::Worker;
pub use self::{
    event::{Edit, Effect, Event, Reach, Step},
    fence::Fence,
};
use super::{
    ModelError, Usage,
    budget::{Budget, Charge},
    message::redact_strings,
    variables::Variables,
};
use crate::{config::Config, store::Store};

/// Every turn reads the whole conversation again, which providers bill at about a tenth.
const CACHE_DISCOUNT: u32 = 10;

pub struct Agent {
    worker: Worker,
    model: Option<String>,
    budget: Budget,
    limits: Limits,
    tally: Tally,
}

/// What an agent is hired for.
pub struct Terms<'a> {
    /// What its tokens are charged to.
    pub purpose: &'static str,
    /// Overrides the config.
    pub model: Option<&'a str>,
    pub max_turns: u32,
    /// The caller's values for [`stillroom::MODEL_VARIABLES`].
    pub variables: &'a HashMap<String, String>,
}

#[derive(Clone, Copy)]
struct Limits {
    purpose: &'static str,
    turns: u32,
    per_request: Duration,
    in_all: Duration,
    began: Instant,
}

/// What an agent has spent, on failed assignments too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub turns: u32,
    pub tokens: u64,
    /// In US dollars, if the backend gives a price.
    pub cost: Option<f64>,
}

/// One conversation, from a fresh start.
pub struct Assignment<'a> {
    pub prompt: &'static str,
    /// The user message.
    pub input: Value,
    pub fence: &'a Arc<Fence>,
    pub may_write: bool,
    /// The private file that a CLI's output is appended to. See [`edits_in`].
    pub output: &'a Path,
}

/// Whoever has set the agent to work.
pub trait Host: Send {
    /// An error ends the work.
    fn observe(&mut self, event: Event) -> io::Result<()>;

    /// Answers the `wiki_search` tool.
    fn search(&mut self, query: &str) -> impl Future<Output = Result<String, String>> + Send;
}

/// An assignment under way.
struct Shift<'a, H> {
    assignment: &'a Assignment<'a>,
    model: Option<&'a str>,
    budget: &'a Budget,
    limits: Limits,
    tally: &'a mut Tally,
    host: &'a mut H,
}

impl Agent {
    /// Finds a way to a model, or fails with [`ModelError::NoAccess`]. No model is called.
    pub async fn hire(
        config: &Config,
        store: &Store,
        terms: Terms<'_>,
    ) -> Result<Self, ModelError> {
        let variables = Variables::new(terms.variables);
        let worker = Worker::choose(config.llm.backend, &variables, store.folder()).await?;
        let named =
            [terms.model.unwrap_or_default(), &config.almanac.model, &config.llm.brew_model];
        let model = match named.into_iter().find(|name| !name.is_empty()) {
            Some(name) => Some(name),
            None => worker.default_model()?,
        };
        Ok(Self {
            model: model.map(str::to_owned),
            budget: Budget::new(store.clone(), worker.name(), config.llm.daily_tokens),
            worker,
            limits: Limits {
                purpose: terms.purpose,
                turns: terms.max_turns,
                per_request: config.llm.timeout,
                in_all: config.almanac.timeout,
                began: Instant::now(),
            },
            tally: Tally::default(),
        })
    }

    /// Returns the agent's last words. Dropping the future ends the request or the child process.
    pub async fn work(
        &mut self,
        mut assignment: Assignment<'_>,
        host: &mut impl Host,
    ) -> Result<String, ModelError> {
        redact_strings(&mut assignment.input);
        let Self { worker, model, budget, limits, tally } = self;
        let (assignment, model, limits) = (&assignment, model.as_deref(), *limits);
        let mut shift = Shift { assignment, model, budget, limits, tally, host };
        shift.record(serde_json::json!({ "type": "assignment", "input": assignment.input }))?;
        let work = async {
            match &*worker {
                Worker::Claude(cli) => claude::work(cli, &mut shift).await,
                Worker::Codex(cli) => codex::work(cli, &mut shift).await,
                Worker::Chat(dialect) => chat::work(dialect, &mut shift).await,
            }
        };
        match timeout_at(limits.began + limits.in_all, work).await {
            // Work that is put off is taken up again, and this would use up each day in vain.
            Ok(Err(ModelError::OverBudget(cap))) if self.tally.tokens > cap / 2 => {
                Err(ModelError::TooCostly(cap))
            }
            Ok(outcome) => outcome,
            Err(_) => Err(ModelError::OutOfTime(limits.in_all)),
        }
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }
}

/// Every edit that a CLI has announced in an [`Assignment::output`], in order.
///
/// The CLI writes that file itself, so it is whole even if the daemon was killed.
pub fn edits_in(output: &[u8]) -> Vec<Edit> {
    let lines = output.split(|&byte| byte == b'\n');
    let records = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let events = records.flat_map(|it| claude::events(&it).into_iter().chain(codex::events(&it)));
    events
        .filter_map(|event| if let Event::Edit(edit) = event { Some(edit) } else { None })
        .collect()
}

impl<H: Host> Shift<'_, H> {
    fn begin_turn(&mut self) -> Result<(), ModelError> {
        if self.tally.turns >= self.limits.turns {
            return Err(ModelError::OutOfTurns(self.limits.turns));
        }
        self.tally.turns += 1;
        Ok(())
    }

    fn record(&mut self, mut message: Value) -> io::Result<()> {
        redact_strings(&mut message);
        self.host.observe(Event::Message(message))
    }

    async fn settle(&mut self, charge: Charge<'_>, usage: Usage, error: Option<&ModelError>) {
        let spared = usage.cache_read_tokens - usage.cache_read_tokens / u64::from(CACHE_DISCOUNT);
        let usage = Usage { input_tokens: usage.input_tokens.saturating_sub(spared), ..usage };
        self.tally.tokens += usage.input_tokens + usage.output_tokens;
        charge.settle(usage, error).await;
    }
}
