//! `stillroom`, the client: it parses arguments, calls the daemon and prints.
//!
//! It runs on every agent hook, so it must start fast. It opens no database, reads no log and
//! calls no model.

mod agent_shell;
mod alias;
mod args;
mod ask;
mod commands;
mod connection;
mod exit;
mod hook;
mod mcp;
mod output;
mod review;
mod setup;

use std::{env, ffi::OsString, io, process::ExitCode};

use stillroom::places::Environment;
use tokio::runtime::{self, Runtime};

use crate::{
    alias::Tool,
    args::{Args, ledger},
    commands::Client,
};

fn main() -> ExitCode {
    let mut words: Vec<OsString> = env::args_os().collect();
    let tool = Tool::called(&words);
    // Both are decided before parsing, because they change what a usage error exits with.
    let for_ledger = tool == Tool::AgLedger || ledger::is_requested(&words);
    if for_ledger {
        words = words.into_iter().map(ledger::shield).collect();
    } else if tool != Tool::Almanac && hook::is_requested(&words) {
        hook::run(tool, words);
        return ExitCode::SUCCESS;
    }
    let args = match tool.parse(words) {
        Ok(args) => args,
        Err(usage) if for_ledger => return exit::on_ledger_usage(&usage),
        Err(usage) if tool == Tool::Almanac => return exit::on_almanac_usage(&usage),
        Err(usage) => return exit::on_usage(tool, &usage),
    };
    let speaker = tool.speaker_for(&args);
    match run(tool, args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => exit::on_error(speaker, &error),
    }
}

fn run(tool: Tool, args: Args) -> anyhow::Result<()> {
    let client = Client::new(tool, Environment::of_process()?, tool.printer(args.json));
    runtime()?.block_on(commands::run(&client, args.command))
}

fn runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_all().build()
}
