//! The commands that agents run as hooks: `hook`, `context --hook` and `draw --hook`.
//!
//! A hook is never in the agent's way. Whatever goes wrong, it exits 0 by its deadline, writes
//! nothing to stderr, and prints either its whole answer or nothing.

mod answer;
mod dialect;
mod event;
mod files;
mod missed;

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    panic, process,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use anyhow::Result;
use clap::error::ErrorKind;
use stillroom::{OWN_RUN_VARIABLE, places::Environment};

use self::{
    answer::{Answer, Hook, HookCommand},
    dialect::Dialect,
    event::Event,
};
use crate::{
    cli::{Args, Command},
    client,
    compat::Tool,
    output,
};

const DEADLINE: Duration = Duration::from_millis(200);

/// Either one means that the agent is serving as a model backend, not talking to a person.
const BACKEND_VARIABLES: [&str; 2] = [OWN_RUN_VARIABLE, "KNOWBREW_INVOCATION_ID"];

/// Whether a command line is a hook's, even if it would not parse.
pub fn is_requested(words: &[OsString]) -> bool {
    let mut words = words.iter().skip(1).map(|word| word.to_string_lossy());
    match words.find(|word| !word.starts_with('-')).as_deref() {
        Some("hook") => true,
        Some("context" | "draw") => words
            .take_while(|word| word != "--")
            .any(|word| word.split('=').next() == Some("--hook")),
        _ => false,
    }
}

/// A second thread ends the process at the deadline, so that nothing can hold the hook up: not an
/// open stdin, a hung disk or a frozen daemon.
pub fn run(tool: Tool, words: Vec<OsString>) {
    /// Whoever takes it first either prints the whole answer or exits with none.
    static LAST_WORD: AtomicBool = AtomicBool::new(true);
    let take_last_word = || LAST_WORD.swap(false, Ordering::SeqCst);

    panic::set_hook(Box::new(|_| {}));
    let watchdog = thread::Builder::new().spawn(move || {
        thread::sleep(DEADLINE);
        if take_last_word() {
            process::exit(0);
        }
    });
    if watchdog.is_ok()
        && let Ok(Ok(Answer { text, delivered_opening })) =
            panic::catch_unwind(|| answer(tool, words))
        && take_last_word()
        && output::write(&text).is_ok()
        && let Some(opening) = delivered_opening
    {
        opening.remove();
    }
}

fn answer(tool: Tool, words: Vec<OsString>) -> Result<Answer> {
    let dialect = Dialect(words.last().and_then(|word| word.to_str()?.parse().ok()));
    let command = match usual_command(&words) {
        Some(command) => command,
        None => match Args::parse_as(tool, words).map(|args| args.command) {
            Ok(Some(Command::Context(args))) => {
                HookCommand::Context { max_tokens: args.max_tokens }
            }
            Ok(Some(Command::Draw(_))) => HookCommand::Draw,
            Ok(_) => HookCommand::Any,
            Err(help) if help.kind() == ErrorKind::DisplayHelp => {
                return Ok(help.to_string().into());
            }
            Err(usage) => return Err(usage.into()),
        },
    };
    let environment = Environment::of_process()?;
    if BACKEND_VARIABLES.iter().any(|name| environment.text(name).is_some()) {
        return Ok(Answer::default());
    }
    let stdin = io::stdin().lock();
    let event = if stdin.is_terminal() { None } else { Event::read(stdin)? };
    client::runtime()?.block_on(Hook { tool, command, dialect, environment }.answer(event))
}

/// Building the parser for every command would take a good part of a hook's time, so the lines
/// that agents are set up with go without it.
fn usual_command(words: &[OsString]) -> Option<HookCommand> {
    let words: Vec<_> = words.iter().skip(1).map(|word| word.to_str()).collect::<Option<_>>()?;
    match words[..] {
        ["hook", ref labels @ ..] if !labels.iter().any(|it| it.starts_with('-')) => {
            Some(HookCommand::Any)
        }
        ["context", "--hook"] => Some(HookCommand::Context { max_tokens: None }),
        ["draw", "--hook"] => Some(HookCommand::Draw),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hooks_are_recognised_whatever_else_is_on_the_line() {
        let requested = |line: &str| {
            is_requested(
                &format!("stillroom {line}").split(' ').map(Into::into).collect::<Vec<_>>(),
            )
        };
        for line in ["hook", "--bad hook Stop", "context --bad --hook", "draw --hook=true"] {
            assert!(requested(line), "{line}");
        }
        for line in ["context", "feedstock hook", "draw -- --hook", "help hook"] {
            assert!(!requested(line), "{line}");
        }
    }
}
