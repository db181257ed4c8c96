//! The command line. Doc comments here are the text of `--help`.

pub mod almanac;
mod forget;
pub mod ledger;
mod recall;
mod search;
pub mod setup;
pub mod vault;
pub mod when;

use std::{ffi::OsString, num::NonZeroU32, path::PathBuf};

use clap::{ArgAction, Parser, Subcommand, ValueEnum};
use stillroom::{time::Time, v1};

pub use self::search::SearchAll;
pub use self::{
    forget::Forget,
    recall::{Recap, Why},
};

/// Memory for coding agents: searchable history and approved knowledge from Claude Code and
/// Codex logs.
#[derive(Debug, Parser)]
#[command(name = "stillroom", version, disable_version_flag = true, max_term_width = 100)]
#[command(
    after_help = "With no command, it shows how things stand.\nStart with `stillroom init`.\n\nExample: stillroom search why do we retry twice"
)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print JSON, even on a terminal
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
    /// Print version
    #[arg(short = 'v', short_alias = 'V', long, action = ArgAction::Version, display_order = 1000)]
    version: (),
}

impl Args {
    /// A command with none of the global flags.
    pub fn plain(command: Command) -> Self {
        Self { command: Some(command), json: false, version: () }
    }
}

#[derive(Debug, Subcommand)]
pub enum Command {
    Init(setup::Init),
    /// Catch up with the logs, the vault and the ledger
    #[command(after_help = "Example: stillroom sync --all")]
    Sync {
        /// Have the ledger cover all history (the search index always does)
        #[arg(long)]
        all: bool,
    },
    /// Show what is indexed, and how each stage is doing
    #[command(after_help = "Example: stillroom status --json")]
    Status,
    /// Chart your work, your claims and the tokens spent
    #[command(after_help = "Example: stillroom stats --since 30d")]
    Stats {
        /// Not before this date, time or age (2026-03-01, 2026-03-01T09:30, 7d)
        #[arg(long, value_name = "WHEN", value_parser = when::first_instant)]
        since: Option<Time>,
    },
    /// Check the whole set-up, and say how to fix what is wrong; exits 1 if a check fails
    #[command(after_help = "Example: stillroom doctor")]
    Doctor,
    /// Show what is running, queued, failed and next
    #[command(after_help = "Example: stillroom jobs")]
    Jobs {
        #[command(subcommand)]
        command: Option<Jobs>,
    },
    /// Search claims, documents and past turns at once
    Search(SearchAll),
    /// List or search past turns
    #[command(disable_help_subcommand = true)]
    #[command(after_help = "Example: stillroom feedstock rate limit --since 7d")]
    Feedstock(Feedstock),
    /// Show turns, claims or a session by id
    #[command(after_help = "Example: stillroom show fs-1a2b3c4d --raw")]
    Show(Show),
    /// List the turns that changed a file, the claims drawn from them, and its wiki pages
    #[command(after_help = "Example: stillroom why src/retry.rs")]
    Why(Why),
    /// Print where work in this repository stopped, to paste into another session
    #[command(after_help = "Example: stillroom recap --since 2d --markdown")]
    Recap(Recap),
    /// List sessions, or read one
    #[command(subcommand)]
    #[command(after_help = "Example: stillroom session list")]
    Session(Session),
    /// Erase sessions or turns for good
    Forget(Forget),
    Ledger(ledger::Ledger),
    /// Read and keep this repository's wiki
    #[command(subcommand, after_help = "Example: stillroom almanac search --mentions src/db.rs")]
    Almanac(almanac::Command),
    /// Summarise turns and extract claims from them (calls a model)
    Draw(Draw),
    /// Merge new claims with what is already known (calls a model)
    #[command(after_help = "Example: stillroom brew --max 1")]
    Brew(Brew),
    /// List or search claims
    #[command(visible_alias = "kn", disable_help_subcommand = true)]
    #[command(after_help = "Example: stillroom knowledge retry --include-pending")]
    Knowledge(Knowledge),
    /// Add a claim in your own words, to be approved like any other
    #[command(after_help = "Example: stillroom remember 'Uploads are retried only twice'")]
    Remember(vault::Remember),
    /// Go through the claims that wait for approval; without a terminal, list them
    #[command(after_help = "Example: stillroom review")]
    Review,
    /// Approve claims, so that they can reach an agent
    #[command(after_help = "Example: stillroom approve kn-1a2b3c4d")]
    Approve(ClaimIds),
    /// Reject claims, or withdraw approved ones
    #[command(after_help = "Example: stillroom reject kn-1a2b3c4d")]
    Reject(ClaimIds),
    /// Write each subject's documents from its approved claims (calls a model)
    #[command(after_help = "Example: stillroom distill --subject shop")]
    Distill(Distill),
    /// Lift the pause after a usage limit, and unpark the turns that kept failing
    #[command(after_help = "Example: stillroom resume")]
    Resume,
    /// List or search the distilled documents
    #[command(after_help = "Example: stillroom document payments --subject shop")]
    Document(vault::Document),
    /// Inspect or refresh the index of the vault
    #[command(subcommand)]
    #[command(after_help = "Example: stillroom index status")]
    Index(vault::Index),
    /// Print what a session that starts in this folder is given
    #[command(after_help = "Example: stillroom context --max-tokens 500")]
    Context(Context),
    /// Serve recall to an agent as MCP tools, over stdio
    #[command(after_help = "Example:\n  claude mcp add --scope user stillroom -- stillroom mcp")]
    Mcp,
    /// Answer an agent's hook event, read from stdin; always exits 0
    #[command(after_help = "Example: stillroom hook < event.json")]
    Hook {
        /// Ignored, so that settings may name the event
        #[arg(hide = true)]
        labels: Vec<OsString>,
    },
    /// Start, stop or inspect the background process
    #[command(subcommand)]
    #[command(after_help = "Example: stillroom daemon restart")]
    Daemon(Daemon),
    #[command(subcommand)]
    Service(setup::Service),
    Uninstall(setup::Uninstall),
    Completions(setup::Completions),
    Man(setup::Man),
}

/// The flags that every search has.
#[derive(Debug, clap::Args)]
pub struct Search {
    /// Keywords or a question, with phrases in double quotes; with none, the newest come first
    #[arg(value_name = "KEYWORD")]
    pub keywords: Vec<String>,
    /// Not before this date, time or age (2026-03-01, 2026-03-01T09:30, 7d)
    #[arg(long, value_name = "WHEN", value_parser = when::first_instant)]
    pub since: Option<Time>,
    /// Not after this date, time or age
    #[arg(long, value_name = "WHEN", value_parser = when::last_instant)]
    pub until: Option<Time>,
    /// Only what belongs to this repository, or outside one to this folder
    #[arg(long)]
    pub here: bool,
    /// The most results to return [default: 20]
    #[arg(long, value_name = "N")]
    pub limit: Option<u32>,
    /// The most tokens of results to return [default: 2000, unless a count is given]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub max_tokens: Option<i64>,
    /// Read every note of the vault again first
    #[arg(long)]
    pub reindex: bool,
    /// How to match; without an embedding model, hybrid means text
    #[arg(long, value_name = "MODE", default_value = "hybrid")]
    pub search_mode: SearchMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum SearchMode {
    Hybrid,
    Text,
    Vector,
}

#[derive(Debug, clap::Args)]
pub struct Feedstock {
    #[command(subcommand)]
    pub command: Option<vault::FeedstockCommand>,
    #[command(flatten)]
    pub search: Search,
    /// Only this type of knowledge, such as `decision`
    #[arg(long)]
    pub r#type: Option<String>,
    /// Only turns in this subject's folders, or cited by its claims
    #[arg(long)]
    pub subject: Option<String>,
    /// Only this session
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Only this agent
    #[arg(long)]
    pub agent: Option<Agent>,
    /// The newest N turns, oldest first
    #[arg(long, value_name = "N", value_parser = count, conflicts_with = "keywords")]
    pub last: Option<NonZeroU32>,
}

#[derive(Debug, clap::Args)]
pub struct Show {
    /// Ids of one kind, or the start of each (fs-1a2b3c4d, kn-1a2b3c4d)
    #[arg(value_name = "ID", required = true)]
    pub ids: Vec<String>,
    /// Print the whole dialogue of one turn
    #[arg(long)]
    pub raw: bool,
    /// The page of a long dialogue
    #[arg(long, value_name = "N", value_parser = count, default_value = "1", requires = "raw")]
    pub page: NonZeroU32,
}

#[derive(Debug, Subcommand)]
pub enum Session {
    /// List sessions, the most recently active first
    #[command(after_help = "Example: stillroom session list --limit 5")]
    List {
        /// The most sessions to list; 0 means all [default: 20 on a terminal, else all]
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
    /// Print a session's turns
    #[command(after_help = "Example: stillroom session show 1a2b3c4d")]
    Show {
        /// A session id, or the start of one
        id: String,
    },
}

#[derive(Debug, clap::Args)]
#[command(
    after_help = "With no path, bound or --max, the logs of the last 24 hours are drawn.\n\n\
                        Example: stillroom draw --since 7d --estimate"
)]
pub struct Draw {
    /// Logs, or folders of logs, inside the sources
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The most turns to draw
    #[arg(long, value_name = "N", value_parser = count)]
    pub max: Option<NonZeroU32>,
    /// Only logs changed since this date, time or age (2026-03-01, 90m, 7d)
    #[arg(long, value_name = "WHEN", value_parser = when::first_instant)]
    pub since: Option<Time>,
    /// Only logs last changed by this date, time or age
    #[arg(long, value_name = "WHEN", value_parser = when::first_instant)]
    pub until: Option<Time>,
    /// Only these agents' logs
    #[arg(long, value_name = "AGENT", value_delimiter = ',', conflicts_with = "paths")]
    pub source: Vec<Agent>,
    /// Which turns come first
    #[arg(long, default_value = "newest")]
    pub order: Order,
    /// Say how many turns, calls and tokens it would take, and call no model
    #[arg(long)]
    pub estimate: bool,
    /// Print each step on stderr
    #[arg(long)]
    pub verbose: bool,
    /// Act as a Stop hook: with `draw.auto`, queue the session named on stdin
    #[arg(long)]
    hook: bool,
}

#[derive(Debug, clap::Args)]
pub struct Brew {
    /// The most subjects to brew
    #[arg(long, value_name = "N", value_parser = count)]
    pub max: Option<NonZeroU32>,
    /// Print each step on stderr
    #[arg(long)]
    pub verbose: bool,
}

#[derive(Debug, clap::Args)]
pub struct Distill {
    /// The most documents to consider, going on from where the last such run stopped
    #[arg(long, value_name = "N", value_parser = count)]
    pub max: Option<NonZeroU32>,
    /// Only this subject's documents
    #[arg(long)]
    pub subject: Option<String>,
    /// Only documents made from this template
    #[arg(long)]
    pub template: Option<String>,
    /// Print each step on stderr
    #[arg(long)]
    pub verbose: bool,
}

#[derive(Debug, clap::Args)]
pub struct Knowledge {
    #[command(subcommand)]
    pub command: Option<KnowledgeCommand>,
    #[command(flatten)]
    pub search: Search,
    /// Only this subject
    #[arg(long)]
    pub subject: Option<String>,
    /// Only this type of knowledge, such as `decision`
    #[arg(long)]
    pub r#type: Option<String>,
    /// Add the claims that wait for approval
    #[arg(long)]
    pub include_pending: bool,
    /// Add superseded and rejected claims
    #[arg(long)]
    pub include_retired: bool,
}

#[derive(Debug, Subcommand)]
pub enum KnowledgeCommand {
    /// Show claims in full
    #[command(after_help = "Example: stillroom knowledge show kn-1a2b3c4d")]
    Show(ClaimIds),
}

#[derive(Debug, clap::Args)]
pub struct ClaimIds {
    /// Claim ids, or the start of each (kn-1a2b3c4d)
    #[arg(value_name = "ID", required = true)]
    pub ids: Vec<String>,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  stillroom context --explain")]
pub struct Context {
    /// The most tokens to print [default: from the config]
    #[arg(long, value_name = "N", value_parser = count)]
    pub max_tokens: Option<NonZeroU32>,
    /// Show what the latest session here was given, and why
    #[arg(long, conflicts_with_all = ["max_tokens", "hook"])]
    pub explain: bool,
    /// Explain this session instead: its id, or the start of it
    #[arg(long, value_name = "ID", requires = "explain")]
    pub session: Option<String>,
    /// Act as a SessionStart hook that prints plain text
    #[arg(long)]
    hook: bool,
}

#[derive(Debug, Subcommand)]
pub enum Jobs {
    /// Stop a queued or running job, or dismiss a failed one
    #[command(after_help = "Example: stillroom jobs cancel 12")]
    Cancel {
        /// The job's number
        id: i64,
    },
    /// Queue a job that did not succeed again, or unpark a turn and draw it
    #[command(after_help = "Example: stillroom jobs retry 12")]
    Retry {
        /// The job's number, or the turn's id (fs-1a2b3c4d)
        id: String,
    },
}

#[derive(Debug, Subcommand)]
pub enum Daemon {
    /// Start the daemon, unless it runs already (other commands do this for you)
    #[command(after_help = "Example: stillroom daemon start")]
    Start,
    /// Stop the daemon, and wait until it is gone
    #[command(after_help = "Example: stillroom daemon stop")]
    Stop,
    /// Stop the daemon and start it again
    #[command(after_help = "Example: stillroom daemon restart")]
    Restart,
    /// Print the end of the daemon's log
    #[command(after_help = "Example: stillroom daemon logs --lines 20")]
    Logs {
        /// How many lines to print
        #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
        lines: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Agent {
    Claude,
    Codex,
}

impl Agent {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }
}

impl From<Agent> for i32 {
    fn from(agent: Agent) -> Self {
        match agent {
            Agent::Claude => v1::Agent::Claude.into(),
            Agent::Codex => v1::Agent::Codex.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Order {
    Newest,
    Oldest,
}

fn count(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse().map_err(|_| "expected a whole number, 1 or more")
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        Args::command().debug_assert();
    }

    #[test]
    fn show_is_a_subcommand_only_as_the_first_word() {
        let is_show = |line: &str| match Args::parse_from(line.split(' ')).command {
            Some(Command::Knowledge(knowledge)) => knowledge.command.is_some(),
            other => panic!("parsed as {other:?}"),
        };
        assert!(is_show("stillroom kn --json show kn-1"));
        assert!(!is_show("stillroom kn slide show"));
        assert!(!is_show("stillroom kn -- show"));
    }
}
