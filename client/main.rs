//! `stillroom`, the client: it parses arguments, calls the daemon and prints.
//!
//! It runs on every agent hook, so it must start fast. It opens no database, reads no log and
//! calls no model.

mod agent_shell;
mod almanac;
mod ask;
mod cli;
mod client;
mod compat;
mod connection;
mod daemon;
mod exit;
mod flags;
mod help;
mod history;
mod hook;
mod knowledge;
mod ledger;
mod mcp;
mod output;
mod progress;
mod query;
mod recall;
mod review;
mod setup;

use std::{env, ffi::OsString, process::ExitCode};

use stillroom::places::Environment;

use crate::{
    cli::{Args, Command},
    client::Client,
    compat::{Tool, ag_ledger, codealmanac},
};

fn main() -> ExitCode {
    let mut words: Vec<OsString> = env::args_os().collect();
    let tool = Tool::called(&words);
    // Both are decided before parsing, because they change what a usage error exits with.
    let for_ledger = tool == Tool::AgLedger || ag_ledger::is_requested(&words);
    if for_ledger {
        words = words.into_iter().map(ag_ledger::shield).collect();
    } else if tool != Tool::Almanac && hook::is_requested(&words) {
        hook::run(tool, words);
        return ExitCode::SUCCESS;
    }
    let args = match Args::parse_as(tool, words) {
        Ok(args) => args,
        Err(usage) if for_ledger => return ag_ledger::on_usage(&usage),
        Err(usage) if tool == Tool::Almanac => return codealmanac::input::on_usage(&usage),
        Err(usage) => return exit::on_usage(tool, &usage),
    };
    // Scripts know the almanac's errors by its name.
    let speaker =
        if matches!(args.command, Some(Command::Almanac(_))) { Tool::Almanac } else { tool };
    match run(tool, args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => exit::on_error(speaker, &error),
    }
}

fn run(tool: Tool, args: Args) -> anyhow::Result<()> {
    let client = Client::new(tool, Environment::of_process()?, args.json);
    client::runtime()?.block_on(cli::run(&client, args.command))
}
