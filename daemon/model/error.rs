//! Why a call gave no answer. Each message names the cause and the fix, and never holds a key.

use std::{io, time::Duration};

use stillroom::text::{cut_end, one_line};

use crate::redact::redact;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error(
        "this version has no `codex-cli` backend. Set `llm.backend` to \"claude-cli\" or \"api\"."
    )]
    NoCodexBackend,
    #[error(
        "this version has no `ollama` backend. Set `llm.backend` to \"api\" and \
         STILLROOM_API_URL to Ollama's address, usually http://127.0.0.1:11434/v1."
    )]
    NoOllamaBackend,
    #[error(
        "the model API's address is not an http or https URL. \
         Set STILLROOM_API_URL to one such as https://api.openai.com/v1."
    )]
    BadUrl,
    #[error(
        "OpenAI's API needs a model for the `{0}` task. Name one for each stage under `[llm]` \
         in the config, or set STILLROOM_API_URL to another server."
    )]
    NoModelNamed(&'static str),
    #[error("cannot reach {url}: {reason}. Check STILLROOM_API_URL and that the server runs.")]
    Unreachable { url: String, reason: String },
    #[error("{0} did not accept the key. Set STILLROOM_API_KEY to a valid one.")]
    BadKey(String),
    #[error(
        "there is no `claude` program on PATH. Install Claude Code, \
         or set STILLROOM_API_URL to use an OpenAI-compatible API."
    )]
    NoClaude,
    #[error("cannot run `claude`: {0}. Check that `claude --version` works.")]
    CannotRunClaude(io::Error),
    #[error("`claude` failed: {0}. Check that it is up to date and that `claude -p hello` works.")]
    ClaudeFailed(String),
    #[error(
        "`claude` is not logged in, or its key was refused. \
         Run `claude auth login`, and check ANTHROPIC_API_KEY if it is set."
    )]
    NotLoggedIn,
    #[error("the provider cannot be reached: {0}. Check the network and ANTHROPIC_BASE_URL.")]
    ProviderUnreachable(String),
    #[error(
        "the provider knows no such model or address: {0}. \
         Check the models under `[llm]` in the config, and the API's URL."
    )]
    NotFound(String),
    #[error("the provider's usage limit is reached: {0}. Run this again once it has lifted.")]
    UsageLimit(String),
    #[error("the model call failed: {0}. The next run tries again.")]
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
}

impl ModelError {
    /// Whether every further call would fail the same way, so that a job should stop.
    pub fn is_fatal(&self) -> bool {
        !matches!(self, Self::Failed(_) | Self::TimedOut(_) | Self::CutOff | Self::Malformed(_))
    }
}

/// Makes another program's words fit to stand inside one of our sentences.
pub fn quoted(text: &str) -> String {
    const BYTES: usize = 300;
    cut_end(one_line(&redact(text)).trim_end_matches('.'), BYTES).into_owned()
}
