//! Why a call gave no answer. Each message names the cause and the fix, and never holds a key.

use std::{io, path::PathBuf, time::Duration};

use chrono::{Local, TimeDelta, Utc};
use stillroom::{
    text::{cut_end, one_line},
    time::{self, Time},
};

use super::reset;
use crate::redact::redact;

/// How long a usage limit is taken to last if the provider does not say.
const USUAL_PAUSE: TimeDelta = TimeDelta::hours(1);

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("the model server's address is not an http or https URL. Correct {0}.")]
    BadUrl(&'static str),
    #[error(
        "this backend has no default model, and the `{0}` stage names none. \
         Name one for each stage under `[llm]` in the config."
    )]
    NoModelNamed(&'static str),
    #[error("cannot reach the model: {reason}. Check {setting}, the network and the server.")]
    Unreachable { reason: String, setting: &'static str },
    #[error("{0} did not accept the key. Set STILLROOM_API_KEY to a valid one.")]
    BadKey(String),
    #[error(
        "the daemon has no key of its own. Set STILLROOM_API_KEY in keys.env, beside the config."
    )]
    NoKey,
    #[error(
        "there is no `{command}` program on PATH. Install {product}, \
         or choose another `llm.backend` in the config."
    )]
    NotInstalled { command: &'static str, product: &'static str },
    #[error("cannot run `{0}`: {1}. Check that `{0} --version` works.")]
    CannotRun(&'static str, io::Error),
    #[error("`{0}` failed: {1}. Check that it is up to date and works on its own.")]
    Crashed(&'static str, String),
    #[error(
        "the CLI is not logged in, or its key was refused. \
         Run `{login}`, and check {key} if it is set."
    )]
    NotLoggedIn { login: &'static str, key: &'static str },
    #[error("cannot read Codex's provider from {path}: {1}. Mend that file.", path = .0.display())]
    BadCodexConfig(PathBuf, String),
    #[error(
        "the provider knows no such model or address: {0}. \
         Check the models under `[llm]` in the config, and the API's URL."
    )]
    NotFound(String),
    #[error(
        "the provider's usage limit is reached: {reason}. Model work is paused until {}, \
         or until you run `stillroom resume`.",
        until.with_timezone(&Local).format("%Y-%m-%d %H:%M")
    )]
    UsageLimit { reason: String, until: Time },
    #[error(
        "today's budget of {0} tokens has no room for the next call, so the rest waits. \
         Run this again tomorrow, or raise `llm.daily_tokens`."
    )]
    OverBudget(u64),
    #[error("cannot keep count of the tokens spent: {0}. Check that the state folder has room.")]
    Uncounted(String),
    #[error("the provider is overloaded or limits the rate of calls: {0}. Try again later.")]
    Busy(String),
    #[error("the model call failed: {0}.")]
    Failed(String),
    #[error(
        "the model did not answer within {}. Raise `llm.timeout` if it needs longer.",
        humantime::format_duration(*.0)
    )]
    TimedOut(Duration),
    #[error("the model's answer was cut off. Raise the server's output or context limit.")]
    CutOff,
    #[error(
        "the model's answer is not the JSON asked for: {0}. If this recurs, try another model."
    )]
    Malformed(String),
    #[error("nothing gives access to a model. Set ANTHROPIC_API_KEY, or `llm.backend`.")]
    NoAccess,
    #[error("the Anthropic API did not accept the key. Set ANTHROPIC_API_KEY to a valid one.")]
    BadAnthropicKey,
    #[error("this backend has no default model. Give --model, or set `almanac.model`.")]
    NoAgentModel,
    #[error("the agent was not done after {0} turns. If this recurs, try another model.")]
    OutOfTurns(u32),
    #[error(
        "the agent was not done after {}. Raise `almanac.timeout` if it needs longer.",
        humantime::format_duration(*.0)
    )]
    OutOfTime(Duration),
    #[error("the agent needs most of the daily budget of {0} tokens. Raise `llm.daily_tokens`.")]
    TooCostly(u64),
    #[error("cannot keep a record of the agent's work: {0}. Check that the disk has room.")]
    Unrecorded(io::Error),
}

/// What is at fault for a call that gave no answer, which decides what a job does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// Possibly what was asked. Another question may fare better.
    Request,
    /// Any further call would fail the same way.
    Backend,
    /// The call was not made. A smaller one may fit.
    Budget,
    /// No call is made until the limit lifts.
    UsageLimit,
}

impl ModelError {
    /// A usage limit that lasts until the time that the provider's `message` names.
    pub(super) fn usage_limit(message: &str) -> Self {
        let named = reset::named_in(message, Local::now().naive_local()).and_then(time::from_local);
        let until = named.unwrap_or_else(|| Utc::now() + USUAL_PAUSE);
        Self::UsageLimit { reason: quoted(message), until }
    }

    pub(super) fn no_message() -> Self {
        Self::Malformed("the reply holds no message".into())
    }

    pub fn blame(&self) -> Blame {
        match self {
            Self::Failed(_) | Self::TimedOut(_) | Self::CutOff | Self::Malformed(_) => {
                Blame::Request
            }
            Self::OverBudget(_) => Blame::Budget,
            Self::UsageLimit { .. } => Blame::UsageLimit,
            _ => Blame::Backend,
        }
    }

    /// Whether the call is likely to be billed, although it failed.
    pub(super) fn reached_the_model(&self) -> bool {
        matches!(self, Self::TimedOut(_) | Self::CutOff | Self::Malformed(_))
    }
}

impl From<io::Error> for ModelError {
    fn from(error: io::Error) -> Self {
        Self::Unrecorded(error)
    }
}

impl From<sqlx::Error> for ModelError {
    fn from(error: sqlx::Error) -> Self {
        Self::Uncounted(quoted(&error.to_string()))
    }
}

/// Makes another program's words fit to stand inside one of our sentences.
pub fn quoted(text: &str) -> String {
    const BYTES: usize = 300;
    cut_end(one_line(&redact(text)).trim_end_matches('.'), BYTES).into_owned()
}
