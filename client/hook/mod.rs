//! The commands that agents run as hooks: `hook`, `context --hook` and `draw --hook`.
//!
//! A hook is never in the agent's way. Whatever goes wrong, it exits 0 by its deadline, writes
//! nothing to stderr, and prints either its whole answer or nothing.

mod event;

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    num::NonZeroU32,
    panic,
    path::Path,
    sync::mpsc,
    thread,
    time::Duration,
};

use anyhow::Result;
use clap::error::ErrorKind;
use serde_json::json;
use stillroom::{
    OWN_RUN_VARIABLE,
    places::Environment,
    v1::{EndSessionRequest, GetContextRequest, NoticeLogRequest},
};

use self::event::Event;
use crate::{alias::Tool, args::Command, connection, output};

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

/// Does the work on another thread and stops waiting for it at the deadline, so that nothing can
/// hold the hook up: not an open stdin, a hung disk or a frozen daemon. The caller then exits.
pub fn run(tool: Tool, words: Vec<OsString>) {
    panic::set_hook(Box::new(|_| {}));
    let (sender, receiver) = mpsc::channel();
    let worker = thread::Builder::new().spawn(move || sender.send(answer(tool, words)));
    if worker.is_ok()
        && let Ok(Ok(text)) = receiver.recv_timeout(DEADLINE)
    {
        let _ = output::write(&text);
    }
}

/// Returns what to print, which is often nothing.
fn answer(tool: Tool, words: Vec<OsString>) -> Result<String> {
    let command = match tool.parse(words) {
        Ok(args) => args.command,
        Err(help) if help.kind() == ErrorKind::DisplayHelp => return Ok(help.to_string()),
        Err(usage) => return Err(usage.into()),
    };
    let environment = Environment::of_process()?;
    if BACKEND_VARIABLES.iter().any(|name| environment.text(name).is_some()) {
        return Ok(String::new());
    }
    let stdin = io::stdin().lock();
    let event = if stdin.is_terminal() { None } else { Event::read(stdin)? };
    crate::runtime()?.block_on(respond(tool, &environment, command, event))
}

async fn respond(
    tool: Tool,
    environment: &Environment,
    command: Command,
    event: Option<Event>,
) -> Result<String> {
    match (command, event) {
        (Command::Hook { .. }, Some(Event::SessionStart { cwd })) => {
            Ok(injection(&context(tool, environment, cwd, None).await?))
        }
        (Command::Context(args), Some(Event::SessionStart { cwd })) => {
            context(tool, environment, cwd, args.max_tokens).await
        }
        (Command::Context(args), None) => context(tool, environment, None, args.max_tokens).await,
        (Command::Hook { .. } | Command::Draw(_), Some(Event::Stop { log: Some(path) })) => {
            if let Some(connection) = connection::find(&environment.state_folder()).await? {
                connection.history().notice_log(NoticeLogRequest { path }).await?;
            }
            Ok(String::new())
        }
        (Command::Hook { .. }, Some(Event::SessionEnd { log: Some(path) })) => {
            if let Some(connection) = connection::find(&environment.state_folder()).await? {
                connection.scribe().end_session(EndSessionRequest { path }).await?;
            }
            Ok(String::new())
        }
        _ => Ok(String::new()),
    }
}

async fn context(
    tool: Tool,
    environment: &Environment,
    cwd: Option<String>,
    max_tokens: Option<NonZeroU32>,
) -> Result<String> {
    let cwd = environment.resolve(Path::new(&cwd.unwrap_or_default()), &environment.directory);
    let request = GetContextRequest {
        cwd: cwd.to_string_lossy().into_owned(),
        max_tokens: max_tokens.map_or(0, NonZeroU32::get),
        for_hook: true,
        program: tool.name().into(),
    };
    let connection = connection::open_unchecked(&environment.state_folder()).await?;
    Ok(connection.recall().get_context(request).await?.into_inner().text)
}

/// Codex drops the whole output if it holds a key that Codex does not know.
fn injection(context: &str) -> String {
    if context.is_empty() {
        return String::new();
    }
    let output = json!({ "hookEventName": "SessionStart", "additionalContext": context });
    format!("{}\n", json!({ "hookSpecificOutput": output }))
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
