//! ag-ledger's command line, with the habits of Python's argparse that its scripts rely on.
//!
//! Paths are strings here, because an empty one counts as unset.

pub mod period;

use std::{ffi::OsString, num::NonZeroU32};

use clap::{ArgAction, Parser, Subcommand, ValueEnum};

use super::{Agent, count};

pub const ABOUT: &str = "Record and query what happened in agent sessions";

#[derive(Debug, Parser)]
#[command(about = ABOUT)]
#[command(infer_long_args = true, args_override_self = true, max_term_width = 100)]
#[command(after_help = "Example: stillroom ledger filter --limit 10")]
pub struct Ledger {
    /// The ledger's folder [default: $META_LEDGER_ROOT, else ~/.llm/ag-ledger]
    #[arg(long, value_name = "DIR")]
    pub root: Option<String>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List rows, as a timeline on a terminal
    #[command(after_help = "Example: stillroom ledger filter --from 2026-03-10 --limit 10")]
    Filter(Filter),
    /// Add a row by hand
    #[command(visible_alias = "apppend")]
    #[command(after_help = "Example: stillroom ledger append 1a2b3c4d released 1.2")]
    Append {
        /// The session that the row belongs to
        session: String,
        #[command(flatten)]
        entry: Entry,
    },
    /// Add a row by hand to the session of the agent that runs this
    #[command(visible_alias = "appendc")]
    #[command(after_help = "Example: stillroom ledger append-current released 1.2")]
    AppendCurrent(Entry),
    /// Print the session id of the agent that runs this
    #[command(after_help = "Example: stillroom ledger session-id")]
    SessionId,
    /// Add the rows that the logs have and the ledger lacks; exits 1 if blocked
    #[command(after_help = "Example: stillroom ledger sync --lookback-minutes 60")]
    Sync(Sync),
    /// Print how the last sync ended
    #[command(after_help = "Example: stillroom ledger status")]
    Status(State),
    /// Deprecated; changes nothing
    #[command(after_help = "Example: stillroom ledger init")]
    Init,
}

#[derive(Debug, clap::Args)]
pub struct Entry {
    /// The words of the message; put `--` before one that starts with a dash
    #[arg(value_name = "MSG", required = true, allow_negative_numbers = true)]
    words: Vec<String>,
    /// The skill that was used
    #[arg(long, value_name = "SKILL")]
    pub invoked_skill: Option<String>,
    /// The skill's mode, such as `review`
    #[arg(long)]
    pub mode: Option<String>,
    /// The session that started this one
    #[arg(long, value_name = "ID")]
    pub parent_session_id: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct Filter {
    /// Words that must all occur in the message or the request, in any letter case
    #[arg(value_name = "KEYWORD")]
    pub keywords: Vec<String>,
    /// Only this session
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Only this folder, and not those below it
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<String>,
    /// Only rows that name this skill
    #[arg(long, value_name = "SKILL")]
    pub invoked_skill: Option<String>,
    /// Only this mode
    #[arg(long)]
    pub mode: Option<String>,
    /// Only forks and subagents of this session
    #[arg(long, value_name = "ID")]
    pub parent_session_id: Option<String>,
    /// Not before this local time: YYYY-MM-DD, or YYYY-MM-DD HH:MM
    #[arg(long, value_name = "WHEN", num_args = 1.., action = ArgAction::Set)]
    pub from: Vec<String>,
    /// Not after this local time; a date means its last minute
    #[arg(long, value_name = "WHEN", num_args = 1.., action = ArgAction::Set)]
    pub to: Vec<String>,
    /// Only rows derived from this agent's logs
    #[arg(long)]
    pub agent: Option<Agent>,
    /// Only this kind of row; `start`, `change` and `end` will do
    #[arg(long)]
    pub kind: Option<Kind>,
    /// Only the last N matches
    #[arg(long, value_name = "N", value_parser = count)]
    pub limit: Option<NonZeroU32>,
}

#[derive(Debug, clap::Args)]
pub struct Sync {
    /// Read the logs changed in the last N minutes, and any changed since the last sync
    #[arg(long, value_name = "N", default_value_t = 1440, allow_negative_numbers = true)]
    pub lookback_minutes: i64,
    /// Read only the Codex rollouts under this folder
    #[arg(long, value_name = "DIR")]
    pub session_root: Option<String>,
    #[command(flatten)]
    pub state: State,
}

#[derive(Debug, clap::Args)]
pub struct State {
    /// Where the closeout is kept [default: state/sync-state.json under the root]
    #[arg(long, value_name = "FILE")]
    pub state_file: Option<String>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Kind {
    #[value(alias = "start")]
    SessionStart,
    #[value(aliases = ["change", "notable"])]
    NotableChange,
    #[value(alias = "end")]
    SessionEnd,
    Manual,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "session_start",
            Self::NotableChange => "notable_change",
            Self::SessionEnd => "session_end",
            Self::Manual => "manual",
        }
    }
}

impl Entry {
    pub fn message(&self) -> String {
        let words: Vec<_> = self.words.iter().map(|word| unshield(word)).collect();
        words.join(" ").trim().to_owned()
    }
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

fn unshield(word: &str) -> &str {
    word.strip_prefix(' ').filter(|text| is_dashed_text(text)).unwrap_or(word)
}

fn is_dashed_text(word: &str) -> bool {
    word.starts_with('-') && word.split('=').next().is_some_and(|name| name.contains(' '))
}
