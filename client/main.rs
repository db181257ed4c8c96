//! `stillroom`, the client: it parses arguments, calls the daemon and prints.
//!
//! It runs on every agent hook, so it must start fast. It opens no database, reads no log and
//! calls no model.

mod args;
mod commands;
mod connection;
mod exit;
mod hook;
mod output;

use std::{env, ffi::OsString, io, process::ExitCode};

use clap::Parser;
use stillroom::places::Environment;
use tokio::runtime::{self, Runtime};

use crate::{args::Args, commands::Client, output::Printer};

fn main() -> ExitCode {
    let words: Vec<OsString> = env::args_os().collect();
    // Decided before parsing, because a hook must not fail even on a usage error.
    if hook::is_requested(&words) {
        hook::run(words);
        return ExitCode::SUCCESS;
    }
    match Args::try_parse_from(words) {
        Ok(args) => run(args).map_or_else(|error| exit::on_error(&error), |()| ExitCode::SUCCESS),
        Err(usage) => exit::on_usage(&usage),
    }
}

fn run(args: Args) -> anyhow::Result<()> {
    let client = Client::new(Environment::of_process()?, Printer::new(args.json));
    runtime()?.block_on(commands::run(&client, args.command))
}

fn runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_all().build()
}
