//! Sets a model to work with tools in a repository, behind a [`Fence`].
//!
//! The worker is Claude Code, Codex or our own loop. All of them have the same tools, and no others.
//! The assignments of one [`ModelAgent`] share its turns, its time and the daily budget.

mod chat;
mod cli;
mod fence;
mod tools;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde_json::Value;
use stillroom::model_access::PROVIDER_SWITCHES;
use tokio::time::{Instant, timeout_at};

use self::chat::ChatApi;
pub use self::{cli::relay, fence::Fence, tools::ToolUse};
use super::{
    CallerVariables, ModelError, Usage,
    anthropic::Anthropic,
    api::Api,
    budget::{Budget, Charge},
    claude::Claude,
    codex::Codex,
    connection::Connection,
    message::redact_strings,
    ollama::Ollama,
    variables::JobVariables,
};
use crate::{
    config::{Backend, ConfigFile},
    store::Store,
};

const LOGIN_CHECK_TIMEOUT: Duration = Duration::from_secs(20);

/// Every turn reads the whole conversation again, which providers bill at about a tenth.
const CACHE_DISCOUNT: u32 = 10;

pub struct ModelAgent {
    worker: Worker,
    model: Option<String>,
    budget: Budget,
    limits: AgentLimits,
    totals: Totals,
}

/// What an agent is for, and how long it may go on.
pub struct AgentOptions<'a> {
    /// What its tokens are charged to.
    pub purpose: &'static str,
    /// Overrides the config.
    pub model: Option<&'a str>,
    pub max_turns: u32,
    pub variables: CallerVariables<'a>,
}

#[derive(Clone, Copy)]
struct AgentLimits {
    purpose: &'static str,
    turns: u32,
    per_request: Duration,
    in_all: Duration,
    began: Instant,
}

/// What an agent has spent, on failed assignments too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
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
}

/// What an agent does, in terms that are the same for every worker.
pub enum Event {
    /// A redacted line for the transcript.
    Message(Value),
    Said(String),
    ToolUse(ToolUse),
    /// It is announced before it is made, so that it can be undone.
    Edit {
        path: PathBuf,
        before: Option<String>,
        after: String,
    },
}

/// Whoever has set the agent to work.
pub trait Host: Send {
    /// An error ends the work.
    fn observe(&mut self, event: Event) -> io::Result<()>;

    /// Answers the `wiki_search` tool.
    fn search(&mut self, query: &str) -> impl Future<Output = Result<String, String>> + Send;
}

/// An assignment under way.
struct Conversation<'a, H> {
    assignment: &'a Assignment<'a>,
    model: Option<&'a str>,
    budget: &'a Budget,
    limits: AgentLimits,
    totals: &'a mut Totals,
    host: &'a mut H,
}

impl ModelAgent {
    /// Finds a way to a model, or fails with [`ModelError::NoAccess`]. No model is called.
    pub async fn new(
        config: &ConfigFile,
        store: &Store,
        options: AgentOptions<'_>,
    ) -> Result<Self, ModelError> {
        let variables = JobVariables::new(config, options.variables, store.folder())?;
        let (home, config) = (&config.environment().home, config.current());
        let worker = Worker::choose(config.llm.backend, &variables, home, store.folder()).await?;
        let named =
            [options.model.unwrap_or_default(), &config.almanac.model, &config.llm.brew_model];
        let model = match named.into_iter().find(|name| !name.is_empty()) {
            Some(name) => Some(name.to_owned()),
            None => worker.default_model().await?,
        };
        Ok(Self {
            model,
            budget: Budget::new(store.clone(), worker.name(), config.llm.daily_tokens),
            worker,
            limits: AgentLimits {
                purpose: options.purpose,
                turns: options.max_turns,
                per_request: config.llm.timeout,
                in_all: config.almanac.timeout,
                began: Instant::now(),
            },
            totals: Totals::default(),
        })
    }

    /// Returns the agent's final message. Dropping the future ends the request or the child process.
    pub async fn work(
        &mut self,
        mut assignment: Assignment<'_>,
        host: &mut impl Host,
    ) -> Result<String, ModelError> {
        redact_strings(&mut assignment.input);
        let Self { worker, model, budget, limits, totals } = self;
        let (assignment, model, limits) = (&assignment, model.as_deref(), *limits);
        let mut conversation = Conversation { assignment, model, budget, limits, totals, host };
        conversation
            .record(serde_json::json!({ "type": "assignment", "input": assignment.input }))?;
        let work = async {
            match &*worker {
                Worker::Claude(claude) => cli::with_claude(claude, &mut conversation).await,
                Worker::Codex(codex) => cli::with_codex(codex, &mut conversation).await,
                Worker::Chat(api) => chat::work(api, &mut conversation).await,
            }
        };
        match timeout_at(limits.began + limits.in_all, work).await {
            // Work that is over budget is retried once there is budget again. A run that spent over
            // half the daily cap by itself would waste it every day, so it fails for good.
            Ok(Err(ModelError::OverBudget(cap))) if self.totals.tokens > cap / 2 => {
                Err(ModelError::TooCostly(cap))
            }
            Ok(outcome) => outcome,
            Err(_) => Err(ModelError::OutOfTime(limits.in_all)),
        }
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }
}

impl<H: Host> Conversation<'_, H> {
    fn begin_turn(&mut self) -> Result<(), ModelError> {
        if self.totals.turns >= self.limits.turns {
            return Err(ModelError::OutOfTurns(self.limits.turns));
        }
        self.totals.turns += 1;
        Ok(())
    }

    fn record(&mut self, mut message: Value) -> io::Result<()> {
        redact_strings(&mut message);
        self.host.observe(Event::Message(message))
    }

    async fn settle(&mut self, charge: Charge<'_>, usage: Usage, error: Option<&ModelError>) {
        let spared = usage.cache_read_tokens - usage.cache_read_tokens / u64::from(CACHE_DISCOUNT);
        let usage = Usage { input_tokens: usage.input_tokens.saturating_sub(spared), ..usage };
        self.totals.tokens += usage.total();
        charge.settle(usage, error).await;
    }
}

enum Worker {
    Claude(Claude),
    Codex(Codex),
    Chat(ChatApi),
}

impl Worker {
    async fn choose(
        backend: Option<Backend>,
        variables: &JobVariables,
        home: &Path,
        state: &Path,
    ) -> Result<Self, ModelError> {
        if backend.is_some() || variables.api_url().is_some() {
            return Ok(match Connection::new(backend, variables, home, state)? {
                Connection::Api(api) => Self::Chat(ChatApi::OpenAi(api)),
                Connection::Ollama(ollama) => Self::Chat(ChatApi::Ollama(ollama)),
                Connection::Claude(claude) => Self::Claude(claude),
                Connection::Codex(codex) => Self::Codex(codex),
            });
        }
        let key = variables.for_provider()?.get("ANTHROPIC_API_KEY");
        if let Ok(claude) = Claude::new(variables, home, state)
            && (key.is_some() || passes(claude.check_access()).await)
        {
            return Ok(Self::Claude(claude));
        }
        // Only the CLI can reach a cloud's provider, and a person who chose one wants no other.
        if PROVIDER_SWITCHES.iter().any(|(switch, _)| variables.get(switch).is_some()) {
            return Claude::new(variables, home, state).map(Self::Claude);
        }
        if let Some(key) = key {
            return Ok(Self::Chat(ChatApi::Anthropic(Anthropic::new(variables, key)?)));
        }
        if let Ok(codex) = Codex::new(variables, home, state)
            && passes(codex.check_access()).await
        {
            return Ok(Self::Codex(codex));
        }
        Err(ModelError::NoAccess)
    }

    /// What a usage limit is recorded under.
    fn name(&self) -> &'static str {
        match self {
            Self::Claude(_) => Claude::NAME,
            Self::Codex(_) => Codex::NAME,
            Self::Chat(ChatApi::OpenAi(_)) => Api::NAME,
            Self::Chat(ChatApi::Ollama(_)) => Ollama::NAME,
            Self::Chat(ChatApi::Anthropic(_)) => Anthropic::NAME,
        }
    }

    /// With none, the backend chooses.
    async fn default_model(&self) -> Result<Option<String>, ModelError> {
        match self {
            // The CLI's name for the latest one.
            Self::Claude(_) => Ok(Some("sonnet".into())),
            Self::Chat(ChatApi::Anthropic(api)) => Ok(Some(api.default_model().await)),
            Self::Codex(_) => Ok(None),
            Self::Chat(ChatApi::OpenAi(api)) if !api.needs_a_model_named() => Ok(None),
            Self::Chat(_) => Err(ModelError::NoAgentModel),
        }
    }
}

async fn passes(check: impl Future<Output = Result<String, ModelError>>) -> bool {
    matches!(tokio::time::timeout(LOGIN_CHECK_TIMEOUT, check).await, Ok(Ok(_)))
}
