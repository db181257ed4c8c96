//! The command line, and which code runs each command. Doc comments on arguments
//! are the text of `--help`.
//!
//! Building every command's flags would take a good part of a quick command's time, so `defer`
//! builds only those of the one that runs. Its description is therefore on its variant, where the
//! parent's help finds it.

use std::{convert::identity, ffi::OsString};

use anyhow::Result;
use clap::{
    ArgAction, Args as _, CommandFactory, FromArgMatches, Parser, Subcommand,
    error::{ContextKind, ErrorKind},
};
use stillroom::{time::Time, v1::Verdict};

use crate::{
    almanac,
    client::Client,
    compat::{Tool, knowbrew},
    daemon::{control, jobs, status},
    flags, help,
    history::{feedstock, forget, sessions, show},
    knowledge::{claims, documents, index, pipeline, sharing},
    ledger, mcp,
    recall::{context, overview, recap, search, stats, why},
    review,
    setup::{self, manual},
};

/// Memory for coding agents: searchable history and approved knowledge from their logs.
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
    pub fn parse_as(tool: Tool, words: Vec<OsString>) -> Result<Self, clap::Error> {
        let plain = |command, json| Self { command: Some(command), json, version: () };
        let command = match tool {
            Tool::Stillroom if asks_for_help(&words) => help::grouped(Self::command()),
            Tool::Stillroom => Self::command(),
            Tool::Knowbrew => knowbrew::command(Self::command()),
            Tool::AgLedger => {
                return Ok(plain(Command::Ledger(ledger::Ledger::try_parse_from(words)?), false));
            }
            Tool::Almanac => {
                let alias = almanac::Alias::try_parse_from(words)?;
                return Ok(plain(Command::Almanac(alias.command), alias.json));
            }
        };
        match command.try_get_matches_from(&words) {
            Ok(mut matches) => Self::from_arg_matches_mut(&mut matches),
            Err(error) => {
                match flag_in_question(&error, &words).filter(|_| tool == Tool::Stillroom) {
                    Some(at) => {
                        // Keywords are split at spaces, so one in front changes nothing else.
                        let mut words = words;
                        words[at] = OsString::from_iter([" ".as_ref(), words[at].as_os_str()]);
                        Self::parse_as(tool, words)
                    }
                    None => Err(error),
                }
            }
        }
    }
}

/// Finds the `--force` of `search why was --force removed`: an unknown option among keywords. One
/// that has few words beside it and resembles an option is more likely a typo.
fn flag_in_question(error: &clap::Error, words: &[OsString]) -> Option<usize> {
    const SEARCHES: [&str; 5] = ["search", "feedstock", "knowledge", "kn", "document"];
    let unknown = error
        .get(ContextKind::InvalidArg)
        .filter(|_| error.kind() == ErrorKind::UnknownArgument)?
        .to_string();
    let is_flag = |word: &&OsString| word.as_encoded_bytes().starts_with(b"-");
    let command = 1 + words[1..].iter().position(|word| !is_flag(&word))?;
    let at =
        words.iter().position(|word| word.as_encoded_bytes().starts_with(unknown.as_bytes()))?;
    let keywords = words.get(command + 1..)?.iter().filter(|word| !is_flag(word)).count();
    let is_a_slip = error.get(ContextKind::SuggestedArg).is_some() && keywords < 3;
    let is_a_search = SEARCHES.iter().any(|name| words[command] == *name);
    (is_a_search && keywords > 0 && !is_a_slip).then_some(at)
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Choose settings, register with the agents and install the service
    ///
    /// It shows its plan, and asks at most three questions unless you customise it. Each choice
    /// has a flag. A second run starts from the current settings.
    Init(setup::flags::Init),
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
        #[arg(long, value_name = "WHEN", value_parser = flags::first_instant)]
        since: Option<Time>,
    },
    /// Check the whole set-up, and say how to fix what is wrong; exits 1 if a check fails
    #[command(after_help = "Example: stillroom doctor")]
    Doctor,
    /// Show what is running, queued, failed and next
    #[command(after_help = "Example: stillroom jobs")]
    Jobs(jobs::Jobs),
    /// Search claims, documents, wiki pages and past turns at once
    Search(search::Search),
    /// Search as you type, step through a hit's session, and resume it
    #[command(after_help = "Example: stillroom browse rate limit")]
    Browse {
        /// What to start with
        #[arg(value_name = "KEYWORD")]
        keywords: Vec<String>,
    },
    /// List or search past turns
    #[command(disable_help_subcommand = true)]
    #[command(after_help = "Example: stillroom feedstock rate limit --since 7d")]
    Feedstock(feedstock::Feedstock),
    /// Show turns, claims or a session by id
    #[command(after_help = "Example: stillroom show fs-1a2b3c4d --raw")]
    Show(show::Show),
    /// Find the turns behind a file, a line or a commit, with their claims and wiki pages
    #[command(after_help = "Example: stillroom why src/retry.rs:42")]
    Why(why::Why),
    /// Print where work in this repository stopped, to paste into another session
    #[command(after_help = "Example: stillroom recap --since 2d --markdown")]
    Recap(recap::Recap),
    /// List sessions, read one, or go back into one
    #[command(subcommand)]
    #[command(after_help = "Example: stillroom session list")]
    Session(sessions::Command),
    /// Erase sessions or turns for good
    Forget(forget::Forget),
    #[command(about = ledger::ABOUT)]
    Ledger(ledger::Ledger),
    /// Read and keep this repository's wiki
    #[command(subcommand, after_help = "Example: stillroom almanac search --mentions src/db.rs")]
    Almanac(almanac::Command),
    /// Summarise turns and extract claims from them (calls a model)
    Draw(pipeline::Draw),
    /// Merge new claims with what is already known (calls a model)
    #[command(after_help = "Example: stillroom brew --max 1")]
    Brew(pipeline::Brew),
    /// List or search claims
    #[command(visible_alias = "kn", disable_help_subcommand = true)]
    #[command(after_help = "Example: stillroom knowledge retry --include-pending")]
    Knowledge(claims::Knowledge),
    /// Add a claim in your own words, to be approved like any other
    #[command(after_help = "Example: stillroom remember 'Uploads are retried only twice'")]
    Remember(claims::Remember),
    /// Add pending claims from Claude Code's memory of this repository, or from Markdown files
    #[command(after_help = "Example: stillroom import docs/conventions.md")]
    Import(sharing::Import),
    /// Write this repository's approved claims into its AGENTS.md, for teammates
    #[command(after_help = "Example: stillroom export CLAUDE.md")]
    Export(sharing::Export),
    /// Go through the claims that wait for approval; without a terminal, list them
    #[command(after_help = "Example: stillroom review")]
    Review,
    /// Approve claims, so that they can reach an agent
    #[command(after_help = "Example: stillroom approve kn-1a2b3c4d")]
    Approve(claims::ClaimIds),
    /// Reject claims, or withdraw approved ones
    #[command(after_help = "Example: stillroom reject kn-1a2b3c4d")]
    Reject(claims::ClaimIds),
    /// Write each subject's documents from its approved claims (calls a model)
    #[command(after_help = "Example: stillroom distill --subject shop")]
    Distill(pipeline::Distill),
    /// Lift the pause after a usage limit, and unpark the turns that kept failing
    #[command(after_help = "Example: stillroom resume")]
    Resume,
    /// List or search the distilled documents
    #[command(after_help = "Example: stillroom document payments --subject shop")]
    Document(documents::Documents),
    /// Inspect or refresh the index of the vault
    #[command(subcommand)]
    #[command(after_help = "Example: stillroom index status")]
    Index(index::Index),
    /// Print what a session that starts in this folder is given
    #[command(after_help = "Example: stillroom context --max-tokens 500")]
    Context(context::Context),
    /// Serve recall to an agent as MCP tools, over stdio
    #[command(after_help = "Example:\n  claude mcp add --scope user stillroom -- stillroom mcp")]
    Mcp,
    /// Answer an agent's hook event, read from stdin; always exits 0
    #[command(after_help = "Example: stillroom hook < event.json")]
    Hook {
        /// The last may name the agent. Others are ignored, so that settings may name the event
        #[arg(hide = true)]
        labels: Vec<OsString>,
    },
    /// Start, stop or inspect the background process
    #[command(subcommand)]
    #[command(after_help = "Example: stillroom daemon restart")]
    Daemon(control::Command),
    /// Run the daemon from login, under systemd or launchd
    #[command(subcommand)]
    Service(setup::commands::ServiceCommand),
    /// Remove what `init` added and stop the daemon; your data stays
    Uninstall(setup::commands::Uninstall),
    /// Print a shell's completion script
    Completions(manual::Completions),
    /// Print the man page, or write one for every command
    Man(manual::Man),
}

fn asks_for_help(words: &[OsString]) -> bool {
    words.iter().skip(1).any(|word| matches!(word.to_str(), Some("help" | "--help" | "-h")))
}

impl Command {
    /// Whether its shell's variables are likely to be the person's own, and it needs the daemon.
    /// The commands that choose places save them themselves.
    fn shares_places(&self) -> bool {
        use control::Command::{Logs, Restart, Stop};
        let is_a_script_or_an_agent = matches!(self, Self::Ledger(_) | Self::Mcp);
        let chooses = matches!(self, Self::Init(_) | Self::Service(_) | Self::Daemon(Restart));
        let needs_no_daemon = matches!(
            self,
            Self::Uninstall(_)
                | Self::Completions(_)
                | Self::Man(_)
                | Self::Daemon(Stop | Logs { .. })
        );
        !(is_a_script_or_an_agent || chooses || needs_no_daemon)
    }
}

pub async fn run(client: &Client, command: Option<Command>) -> Result<()> {
    if command.as_ref().is_none_or(Command::shares_places) {
        client.share_places();
    }
    let Some(command) = command else { return overview::run(client).await };
    match command {
        Command::Sync { all } => status::sync(client, all).await,
        Command::Status => status::status(client).await,
        Command::Jobs(args) => jobs::run(client, args).await,
        Command::Daemon(command) => control::run(client, command).await,

        Command::Init(flags) => setup::commands::init(client, flags).await,
        Command::Doctor => setup::doctor::run(client).await,
        Command::Uninstall(flags) => setup::commands::uninstall(client, flags).await,
        Command::Service(command) => setup::commands::service(client, command).await,
        Command::Completions(args) => manual::completions(unfolded(Args::command()), args),
        Command::Man(args) => manual::man(client, Args::command(), args),

        Command::Search(args) => search::run(client, args).await,
        Command::Browse { keywords } => review::browse(client, keywords.join(" ")).await,
        Command::Why(args) => why::run(client, args).await,
        Command::Recap(args) => recap::run(client, args).await,
        Command::Context(args) => context::run(client, args).await,
        Command::Stats { since } => stats::run(client, since).await,

        Command::Feedstock(args) => feedstock::run(client, args).await,
        Command::Show(args) => show::run(client, args).await,
        Command::Session(command) => sessions::run(client, command).await,
        Command::Forget(args) => forget::run(client, args).await,

        Command::Draw(args) => pipeline::draw(client, args).await,
        Command::Brew(args) => pipeline::brew(client, args).await,
        Command::Distill(args) => pipeline::distill(client, args).await,
        Command::Resume => pipeline::resume(client).await,
        Command::Knowledge(args) => claims::run(client, args).await,
        Command::Approve(given) => claims::review(client, given.ids, Verdict::Approve).await,
        Command::Reject(given) => claims::review(client, given.ids, Verdict::Reject).await,
        Command::Remember(args) => claims::remember(client, args).await,
        Command::Import(args) => sharing::import(client, args).await,
        Command::Export(args) => sharing::export(client, args).await,
        Command::Document(args) => documents::run(client, args).await,
        Command::Index(command) => index::run(client, command).await,
        Command::Review => review::run(client).await,

        Command::Ledger(args) => ledger::run(client, args).await,
        Command::Almanac(command) => almanac::run(client, command).await,
        Command::Mcp => mcp::serve(client).await,
        // `main` hands hooks to `crate::hook` before it parses anything.
        Command::Hook { .. } => Ok(()),
    }
}

/// clap completes `help COMMAND` before it builds what is deferred, and so would miss the
/// subcommands of these.
fn unfolded(command: clap::Command) -> clap::Command {
    let augment = match command.get_name() {
        "feedstock" => feedstock::Feedstock::augment_args,
        "jobs" => jobs::Jobs::augment_args,
        "knowledge" => claims::Knowledge::augment_args,
        "ledger" => ledger::Ledger::augment_args,
        "topics" => almanac::Topics::augment_args,
        _ => return command.mut_subcommands(unfolded),
    };
    augment(command.defer(identity))
}

#[cfg(test)]
mod tests {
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

    fn paths(command: &clap::Command) -> Vec<String> {
        let subcommands = command.get_subcommands().filter(|it| it.get_name() != "help");
        let with_those_below = |subcommand: &clap::Command| {
            let name = subcommand.get_name();
            let below = paths(subcommand).into_iter().map(|path| format!("{name} {path}"));
            below.chain([name.to_owned()]).collect::<Vec<_>>()
        };
        subcommands.flat_map(with_those_below).collect()
    }

    #[test]
    fn help_is_completed_with_every_subcommand() {
        let mut command = unfolded(Args::command());
        command.build();
        assert_eq!(paths(command.find_subcommand("help").unwrap()), paths(&command));
    }
}
