//! Sets a model to work with tools in a repository, behind a [`Fence`].
//!
//! The worker is Claude Code, Codex or our own loop. Each reports the same [`Event`]s, and all the
//! assignments of one [`ModelAgent`] share its turns, its time and the daily budget.

mod chat;
mod claude;
mod codex;
mod fence;
mod headless;
mod tools;

use std::{
    collections::HashMap,
    env, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stillroom::time::Time;
use tokio::time::{Instant, timeout_at};

use self::chat::Dialect;
pub use self::fence::Fence;
use super::{
    ModelError, Usage,
    api::Api,
    budget::{Budget, Charge},
    claude::Claude,
    cli,
    codex::Codex,
    connection::Connection,
    message::redact_strings,
    ollama::Ollama,
    variables::Variables,
};
use crate::{
    config::{Backend, Config},
    store::Store,
};

/// Every turn reads the whole conversation again, which providers bill at about a tenth.
const CACHE_DISCOUNT: u32 = 10;

pub struct ModelAgent {
    worker: Worker,
    model: Option<String>,
    budget: Budget,
    limits: Limits,
    totals: Totals,
}

/// What an agent is for, and how long it may go on.
pub struct AgentOptions<'a> {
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
struct Conversation<'a, H> {
    assignment: &'a Assignment<'a>,
    model: Option<&'a str>,
    budget: &'a Budget,
    limits: Limits,
    totals: &'a mut Totals,
    host: &'a mut H,
}

impl ModelAgent {
    /// Finds a way to a model, or fails with [`ModelError::NoAccess`]. No model is called.
    pub async fn new(
        config: &Config,
        store: &Store,
        options: AgentOptions<'_>,
    ) -> Result<Self, ModelError> {
        let variables = Variables::new(options.variables);
        let worker = Worker::choose(config.llm.backend, &variables, store.folder()).await?;
        let named =
            [options.model.unwrap_or_default(), &config.almanac.model, &config.llm.brew_model];
        let model = match named.into_iter().find(|name| !name.is_empty()) {
            Some(name) => Some(name),
            None => worker.default_model()?,
        };
        Ok(Self {
            model: model.map(str::to_owned),
            budget: Budget::new(store.clone(), worker.name(), config.llm.daily_tokens),
            worker,
            limits: Limits {
                purpose: options.purpose,
                turns: options.max_turns,
                per_request: config.llm.timeout,
                in_all: config.almanac.timeout,
                began: Instant::now(),
            },
            totals: Totals::default(),
        })
    }

    /// Returns the agent's last words. Dropping the future ends the request or the child process.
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
                Worker::Claude(cli) => claude::work(cli, &mut conversation).await,
                Worker::Codex(cli) => codex::work(cli, &mut conversation).await,
                Worker::Chat(dialect) => chat::work(dialect, &mut conversation).await,
            }
        };
        match timeout_at(limits.began + limits.in_all, work).await {
            // Work that is put off is taken up again, and this would use up each day in vain.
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
        self.totals.tokens += usage.input_tokens + usage.output_tokens;
        charge.settle(usage, error).await;
    }
}

#[derive(Debug, PartialEq)]
pub enum Event {
    /// A redacted line for the transcript.
    Message(Value),
    Said(String),
    ToolUse(ToolUse),
    Edit(Edit),
    /// A CLI has ended without any account of its steps, so it may have changed anything.
    Unaccounted {
        since: Time,
    },
}

/// The use of a tool. Paths are as the model spelled them.
#[derive(Debug, PartialEq)]
pub enum ToolUse {
    Read(PathBuf),
    Write(PathBuf),
    Edit(PathBuf),
    Glob(String),
    Grep(String),
    Search(String),
    Shell(String),
}

/// What tells the agent's changes from those that a person makes meanwhile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    Began { id: String, reach: Reach },
    Ended { id: String, effect: Effect },
}

/// What a step may change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    Files(Vec<PathBuf>),
    Anything,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    Nothing,
    /// Only the files can tell.
    Unknown,
    Exactly {
        path: PathBuf,
        before: Option<String>,
        after: String,
    },
}

const LOGIN_CHECK: Duration = Duration::from_secs(20);

enum Worker {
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
