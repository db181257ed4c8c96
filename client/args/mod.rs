//! The command line. Doc comments here are the text of `--help`.
//!
//! Building every command's flags would take a good part of a quick command's time, so `defer`
//! builds only those of the one that runs. Its description is therefore on its variant, where the
//! parent's help finds it.

pub mod almanac;
mod daemon;
mod forget;
mod history;
mod knowledge;
pub mod ledger;
mod pipeline;
mod query;
mod recall;
mod search;
pub mod setup;
mod values;
pub mod when;

use std::ffi::OsString;

use clap::{ArgAction, Parser, Subcommand};
use stillroom::time::Time;

use self::values::count;
pub use self::{
    daemon::{Daemon, Jobs, JobsCommand},
    forget::Forget,
    history::{Draft, Feedstock, FeedstockCommand, Session, Show},
    knowledge::{ClaimIds, Document, Index, Knowledge, KnowledgeCommand, Remember},
    pipeline::{Brew, Distill, Draw, Order},
    query::{Query, SearchMode},
    recall::{Context, Recap, Why},
    search::Search,
    values::Agent,
};

/// Memory for coding agents: searchable history and approved knowledge from Claude Code and
/// Codex logs.
#[derive(Debug, Parser)]
#[command(name = "stillroom", version, disable_version_flag = true, max_term_width = 100)]
#[command(after_help = "With no command, it shows how things stand.\n\
    Start with `stillroom init`.\n\n\
    Example: stillroom search why do we retry twice")]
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
#[command(defer = true)]
pub enum Command {
    /// Choose settings, register with the agents and install the service
    ///
    /// Each question has a flag. A second run starts from the current settings.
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
    Jobs(Jobs),
    /// Search claims, documents, wiki pages and past turns at once
    Search(Search),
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
    #[command(about = ledger::ABOUT)]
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
    Remember(Remember),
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
    Document(Document),
    /// Inspect or refresh the index of the vault
    #[command(subcommand)]
    #[command(after_help = "Example: stillroom index status")]
    Index(Index),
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
    /// Remove what `init` added and stop the daemon; your data stays
    Uninstall(setup::Uninstall),
    /// Print a shell's completion script
    Completions(setup::Completions),
    /// Print the man page, or write one for every command
    Man(setup::Man),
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
