//! How a run ends: the message and the exit code.
//!
//! Claude Code and Codex read code 2 from a hook as "block this action". So only the ledger's
//! commands use it, whose scripts expect it.

use std::{error::Error, process::ExitCode};

use clap::error::ErrorKind;
use tonic::{Code, Status};

use crate::{
    compat::{Tool, ag_ledger::LedgerExit},
    output::stderr,
};

/// What shells report for a process that SIGINT ended.
const INTERRUPTED: u8 = 130;

/// The person pressed Ctrl-C. Holds what became of the work.
#[derive(Debug, thiserror::Error)]
#[error("interrupted. {0}")]
pub struct Interrupted(pub &'static str);

/// The command has printed why it fails.
#[derive(Debug, thiserror::Error)]
#[error("the command failed")]
pub struct Reported;

pub fn on_error(tool: Tool, error: &anyhow::Error) -> ExitCode {
    if error.is::<Reported>() {
        return ExitCode::FAILURE;
    }
    if let Some(ending) = error.downcast_ref::<LedgerExit>() {
        stderr::note(&ending.to_string());
        return ending.code();
    }
    stderr::error(tool.name(), &message(error));
    // knowbrew has no code but 0 and 1.
    if error.is::<Interrupted>() && tool != Tool::Knowbrew {
        INTERRUPTED.into()
    } else {
        ExitCode::FAILURE
    }
}

/// An error in words for a person, with all of its causes.
pub fn message(error: &anyhow::Error) -> String {
    error.downcast_ref().map_or_else(|| format!("{error:#}"), explain)
}

/// Handles what clap calls errors, which include `--help` and `--version`.
pub fn on_usage(tool: Tool, usage: &clap::Error) -> ExitCode {
    if !usage.use_stderr() || usage.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        // This fails only when nobody is reading any more.
        let _ = usage.print();
    } else {
        stderr::error(tool.name(), usage.to_string().trim_start_matches("error: ").trim_end());
    }
    if usage.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// Only a status made on this side, by the transport, has a source.
pub fn is_disconnection(status: &Status) -> bool {
    status.source().is_some()
}

fn explain(status: &Status) -> String {
    if status.code() == Code::Unimplemented {
        "the daemon is from another release and does not know this request. \
         Install both binaries together, then run `stillroom daemon restart`."
            .into()
    } else if status.code() == Code::OutOfRange {
        format!("the request or its reply is too large. Send or ask for less. {}", status.message())
    } else if is_disconnection(status) {
        "lost the connection to the daemon. Run `stillroom daemon logs` to see why.".into()
    } else {
        status.message().into()
    }
}
