//! Tells an agent's shell from a person's, by the variables that each agent sets in it.

use anyhow::{Result, bail};
use stillroom::{OWN_RUN_VARIABLE, places::Environment};

const MARKS: [&str; 7] = [
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_THREAD_ID",
    "CODEX_SESSION_ID",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    OWN_RUN_VARIABLE,
];

/// Each agent names its session to the commands that it runs.
const SESSION_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"];

/// Keeps an agent from approving what it will later be told. It guards against a helpful agent,
/// not a hostile one: that could edit the note.
pub fn refuse_approval(environment: &Environment) -> Result<()> {
    if let Some(mark) = MARKS.iter().find(|name| environment.text(name).is_some()) {
        bail!(
            "only a person may approve a claim, because it then reaches every later session \
             unasked, and this is an agent's shell ({mark} is set). Ask the user to run \
             `stillroom review` or `stillroom approve` in a terminal of their own."
        );
    }
    Ok(())
}

/// The sessions that this process runs in. One agent may have started another.
pub fn sessions(environment: &Environment) -> Vec<String> {
    let named = SESSION_VARIABLES.iter().filter_map(|name| environment.text(name));
    named.map(str::trim).filter(|session| !session.is_empty()).map(Into::into).collect()
}

/// Of two sessions, Codex's: it inherits the variable of a Claude Code that starts it.
pub fn session(environment: &Environment) -> Option<String> {
    sessions(environment).pop()
}
