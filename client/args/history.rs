//! The arguments of `feedstock`, `show` and `session`.

use std::num::NonZeroU32;

use clap::Subcommand;

use super::{Agent, Query, count};

#[derive(Debug, clap::Args)]
pub struct Feedstock {
    #[command(subcommand)]
    pub command: Option<FeedstockCommand>,
    #[command(flatten)]
    pub query: Query,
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

#[derive(Debug, Subcommand)]
pub enum FeedstockCommand {
    /// Print a turn's message, and the turns before it
    #[command(after_help = "Example: stillroom feedstock context fs-1a2b3c4d")]
    Context {
        /// A turn id, or the start of one
        id: String,
    },
    /// Summarise a turn by hand
    #[command(
        after_help = "Example: stillroom feedstock draft fs-1a2b3c4d --summary 'Chose cents'"
    )]
    Draft(Draft),
}

#[derive(Debug, clap::Args)]
pub struct Draft {
    /// A turn id, or the start of one
    pub id: String,
    /// What happened in the turn
    #[arg(long)]
    pub summary: String,
    /// A type of knowledge that the turn settled; with none, it is not read for claims
    #[arg(long = "type", value_name = "TYPE")]
    pub types: Vec<String>,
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
