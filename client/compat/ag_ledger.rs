//! What scripts know ag-ledger by: its messages, its JSON, and the habits of Python's argparse.

use std::{ffi::OsString, process::ExitCode};

use serde_json::{Value, json};
use stillroom::{
    agents::Agent,
    spaced_json,
    v1::{Closeout, GetCloseoutResponse, LedgerCloseout, LedgerReport, ledger_report::Failure},
};

use crate::output::{json, words};

/// What ag-ledger exits with on bad usage or input.
const BAD_INPUT: u8 = 2;

pub const NO_SESSION: &str = "No Codex session id available. Neither CODEX_THREAD_ID nor \
    CLAUDE_CODE_SESSION_ID is set: run this inside an agent's session, \
    or use `append SESSION MSG`.";

pub const INIT_NOTICE: &str = "ag-ledger init is deprecated and does not edit AGENTS.md. Rows appear \
    live while the daemon runs; a recurring `stillroom ledger sync` works too.\n";

/// ag-ledger reads the logs of this agent alone.
pub const AGENT: Agent = Agent::Codex;

/// An ending that ag-ledger's scripts know. Its message is printed bare.
#[derive(Debug, thiserror::Error)]
pub enum LedgerExit {
    #[error("{0}")]
    BadInput(String),
    #[error("{0}")]
    Blocked(String),
}

impl LedgerExit {
    pub fn code(&self) -> ExitCode {
        match self {
            Self::BadInput(_) => BAD_INPUT.into(),
            Self::Blocked(_) => ExitCode::FAILURE,
        }
    }
}

pub fn on_usage(usage: &clap::Error) -> ExitCode {
    let _ = usage.print();
    if usage.use_stderr() { BAD_INPUT.into() } else { ExitCode::SUCCESS }
}

/// Whether a `stillroom` command line is the ledger's, even if it would not parse.
pub fn is_requested(words: &[OsString]) -> bool {
    let command = words.iter().skip(1).find(|word| !word.as_encoded_bytes().starts_with(b"-"));
    command.is_some_and(|command| command == "ledger")
}

/// To argparse, `"- fixed the build"` is text, since no flag's name holds a space. A leading space
/// makes it text to clap too.
pub fn shield(word: OsString) -> OsString {
    match word.to_str() {
        Some(text) if is_dashed_text(text) => format!(" {text}").into(),
        _ => word,
    }
}

pub fn unshield(word: &str) -> &str {
    word.strip_prefix(' ').filter(|text| is_dashed_text(text)).unwrap_or(word)
}

fn is_dashed_text(word: &str) -> bool {
    word.starts_with('-') && word.split('=').next().is_some_and(|name| name.contains(' '))
}

pub fn encode(value: &Value) -> String {
    spaced_json::to_string(value) + "\n"
}

/// `sync`.
pub fn sync_summary(report: &LedgerReport) -> Value {
    let mut line = json!({
        "files_considered": report.files_processed + report.files_skipped_unchanged + report.files_failed,
        "files_processed": report.files_processed,
        "files_skipped_unchanged": report.files_skipped_unchanged,
        "entries_appended": report.entries_appended,
        "entries_already_present": report.entries_already_present,
        "files_failed": report.files_failed,
        "session_root": report.session_root,
        "state_file": report.state_file,
        "closeout_persisted": report.closeout_persisted,
    });
    if !report.closeout_persisted {
        line["state_write_failed"] = true.into();
    }
    add_tail(&mut line, "sync", &report.closeout.clone().unwrap_or_default());
    line["failures"] = json!(report.failures);
    json::without_empty(line, &["failures"])
}

/// `status`.
pub fn status_summary(reply: &GetCloseoutResponse) -> Value {
    let mut line = json!({ "state_file": reply.state_file });
    add_tail(&mut line, "status", &reply.closeout.clone().unwrap_or_default());
    line
}

/// The keys that both summaries end with.
fn add_tail(line: &mut Value, mode: &str, closeout: &LedgerCloseout) {
    line["invoked_skill"] = "ag-ledger".into();
    line["invoked_skills"] = json!(["ag-ledger"]);
    line["invocation_trigger"] = "explicit".into();
    line["invocation_source"] = "ag-ledger-cli".into();
    line["mode"] = mode.into();
    line["closeout_state"] = words::closeout(closeout.state()).into();
    line["closeout_reason"] = closeout.reason.as_str().into();
    line["stable_blocked"] = closeout.stable_blocked.into();
    if closeout.state() == Closeout::Blocked {
        line["blocker_occurrences"] = closeout.blocker_occurrences.into();
        line["blocker_fingerprint"] = closeout.blocker_fingerprint.as_str().into();
    }
}

/// A line of stderr for each failure. `None` if there was none.
pub fn failures(report: &LedgerReport) -> Option<String> {
    let line = |Failure { operation, path, error, .. }: &Failure| match operation.as_str() {
        "persist_closeout" => format!("sync closeout persistence failed for {path}: {error}"),
        _ => format!("sync failed for {path}: {error}"),
    };
    report.failures.iter().map(line).reduce(|lines, line| lines + "\n" + &line)
}
