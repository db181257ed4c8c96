//! Asking a person on the terminal.

use std::io::{self, ErrorKind, IsTerminal};

use anyhow::Result;
use dialoguer::{Confirm, Input, Select, console::Term};
use itertools::Itertools;
use tokio::signal::unix::{SignalKind, signal};

use crate::exit::Interrupted;

pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Runs questions. One that Ctrl-C cuts short would otherwise leave the terminal with no cursor.
pub fn interruptible<T>(questions: impl FnOnce() -> Result<T>) -> Result<T> {
    // With a handler in place, the question returns an error, and the process lives on.
    let _handler = signal(SignalKind::interrupt())?;
    questions().map_err(|error| match error.downcast_ref() {
        Some(dialoguer::Error::IO(cause)) if cause.kind() == ErrorKind::Interrupted => {
            let terminal = Term::stderr();
            let _ = terminal.show_cursor().and_then(|()| terminal.write_line(""));
            Interrupted("Nothing was changed.").into()
        }
        _ => error,
    })
}

pub fn confirm(question: &str, usual: bool) -> Result<bool> {
    Ok(Confirm::new().with_prompt(question).default(usual).wait_for_newline(true).interact()?)
}

/// `current` is on offer even if it is not among the described `choices`.
pub fn choose(question: &str, choices: &[(&str, &str)], current: &str) -> Result<String> {
    let all = choices.iter().copied().chain([(current, "as it is")]);
    let all = all.unique_by(|(name, _)| *name).collect_vec();
    let labels = all.iter().map(|(name, about)| format!("{name} ({about})"));
    let usual = all.iter().position(|(name, _)| *name == current).unwrap_or_default();
    let chosen = Select::new().with_prompt(question).items(labels).default(usual).interact()?;
    Ok(all[chosen].0.to_owned())
}

pub fn edit(question: &str, current: &str) -> Result<String> {
    let input = Input::<String>::new().with_prompt(question).with_initial_text(current);
    Ok(input.allow_empty(true).interact_text()?.trim().to_owned())
}
