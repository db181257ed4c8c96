//! The habits of ag-ledger, and of Python's argparse, that scripts rely on.

use std::{ffi::OsString, process::ExitCode};

/// What ag-ledger exits with on bad usage or input.
const BAD_INPUT: u8 = 2;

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
