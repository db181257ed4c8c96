//! The ledger: ag-ledger's commands and files, kept live for both agents.

mod closeout;
mod commands;
mod day_files;
mod exactly_once;
mod filter;
mod live;
mod sample;

use std::{
    fs,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde_json::Value;
use walkdir::WalkDir;

use crate::support::{Home, Invocation, age};

/// The default root, inside a home.
const ROOT: &str = ".llm/ag-ledger";

/// Past the ten minutes after which a log is idle.
const IDLE_MINUTES: u64 = 11;

fn ledger(home: &Home, args: &[&str]) -> Invocation {
    home.stillroom(&[&["ledger"], args].concat())
}

#[track_caller]
fn sync(home: &Home) -> Value {
    ledger(home, &["sync"]).json()
}

#[track_caller]
fn filter(home: &Home, args: &[&str]) -> Vec<Value> {
    parse(&ledger(home, &[&["filter"], args].concat()).succeeds())
}

/// Expects ag-ledger's refusal: code 2 and nothing on stdout. Returns stderr.
#[track_caller]
fn refusal(command: Invocation) -> String {
    let outcome = command.run();
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(2), ""), "{outcome:#?}");
    outcome.stderr
}

/// The day files under a root, one after the other.
fn text_at(root: &Path) -> String {
    files_under(&root.join("data")).iter().map(|file| fs::read_to_string(file).unwrap()).collect()
}

/// The default ledger's rows, read without the daemon's help.
fn rows(home: &Home) -> Vec<Value> {
    parse(&text_at(&home.join(ROOT)))
}

/// The whole lines of `text`. The daemon may be in the middle of the last.
fn parse(text: &str) -> Vec<Value> {
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn messages(rows: &[Value]) -> Vec<&str> {
    rows.iter().map(|row| row["msg"].as_str().unwrap()).collect()
}

/// An object's keys in their order, with a space between.
fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().join(" ")
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

/// Copies sample logs, as sessions that ended a while ago.
fn install_logs(home: &Home, sample: &str, to: &str) {
    home.copy_sample(sample, to);
    files_under(&home.join(to)).iter().for_each(|file| age(file, IDLE_MINUTES));
}

/// A home with the rollouts and skills that ag-ledger made its sample from.
fn home_with_sample_rollouts() -> Home {
    let home = Home::new();
    install_logs(&home, "ag-ledger/sessions", ".codex/sessions");
    home.write_config(&format!(
        "[ledger]\nskill_dirs = [{:?}]\n",
        Home::sample("ag-ledger/skills")
    ));
    home
}

/// A home with the ledger that ag-ledger wrote, and no logs.
fn home_with_sample_ledger() -> Home {
    let home = Home::new();
    home.copy_sample("ag-ledger/ledger", ROOT);
    home
}
