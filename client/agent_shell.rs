//! Tells an agent's shell from a person's, by the variables that each agent sets in it.

use anyhow::{Result, bail};
use stillroom::{OWN_RUN_VARIABLE, agents::Agent, places::Environment};

/// A variable that shows this to be an agent's shell, if any is set.
pub fn mark(environment: &Environment) -> Option<&'static str> {
    let rows = Agent::ALL.into_iter().map(Agent::traits);
    let marks = rows.flat_map(|row| row.shell_variables.iter().chain(&row.session_variable));
    marks.copied().chain([OWN_RUN_VARIABLE]).find(|name| environment.text(name).is_some())
}

/// Keeps an agent from approving what it will later be told. It guards against a helpful agent,
/// not a hostile one: that could edit the note.
pub fn refuse_approval(environment: &Environment) -> Result<()> {
    if let Some(mark) = mark(environment) {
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
    let named = Agent::ALL.iter().filter_map(|it| environment.text(it.traits().session_variable?));
    named.map(str::trim).filter(|session| !session.is_empty()).map(Into::into).collect()
}

/// Of two sessions, that of the agent which is later in the table. An agent inherits the variable
/// of one that starts it, and the table lists the usual starter first.
pub fn session(environment: &Environment) -> Option<String> {
    sessions(environment).pop()
}
