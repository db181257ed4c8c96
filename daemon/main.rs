//! `stillroomd`: watches agent logs, keeps the index and the vault, and answers over gRPC.
//!
//! `CONTRIBUTING.md` is the map. Each layer uses only those listed after it.

// Entry points.
mod jobs;
mod process;
mod rpc;

// What spans features.
mod recall;

// Features, which do not import each other.
mod almanac;
mod ingest;
mod knowledge;
mod ledger;

// Services to the features.
mod model;
mod privacy;
mod search;

// Foundations.
mod config;
mod digest;
mod fault;
mod fs;
mod health;
mod logs;
#[cfg(test)]
mod mutation;
mod origin;
mod process_group;
mod progress;
mod redact;
mod store;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::Parser;

use crate::process::AlreadyRunning;

/// The stillroom daemon. Any `stillroom` command starts it when needed.
#[derive(Parser)]
#[command(name = "stillroomd", version, after_help = "Example: STILLROOM_LOG=debug stillroomd")]
struct Arguments {
    /// Leave the caller's session, and log to the file alone
    #[arg(long)]
    detach: bool,
    /// Be the MCP server of an agent's CLI that the daemon runs in this folder
    #[arg(long, hide = true)]
    relay: Option<PathBuf>,
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse() {
        Arguments { relay: Some(folder), .. } => model::agent::relay(&folder).map_err(Into::into),
        Arguments { detach, .. } => process::run(detach),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // Unlike `eprintln!`, this does not panic on a full disk.
    let _ = writeln!(io::stderr(), "stillroomd: {}", fault::explain(&error).trim_end());
    if error.is::<AlreadyRunning>() {
        stillroom::EXIT_ALREADY_RUNNING.into()
    } else {
        ExitCode::FAILURE
    }
}
