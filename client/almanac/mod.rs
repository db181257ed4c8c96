//! `almanac …`: codealmanac's commands.
//!
//! Ages and limits are strings here, because scripts know its messages for bad ones.

mod agent;
mod pages;
mod topics;
mod wikis;

use anyhow::Result;
use clap::{ArgAction, Parser, Subcommand};

use self::{
    pages::{Search, Show, Slugs},
    topics::Tag,
    wikis::{Health, Wiki},
};
use crate::client::Client;

pub use self::topics::Topics;

/// A wiki in each repository, kept by agents and people
#[derive(Debug, Parser)]
#[command(name = "almanac", version, disable_version_flag = true, max_term_width = 100)]
#[command(after_help = "This is stillroom under codealmanac's name.\n\n\
    Example: almanac search --mentions src/db.rs")]
pub struct Alias {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
    /// Print version
    #[arg(short = 'v', short_alias = 'V', long, action = ArgAction::Version, display_order = 1000)]
    version: (),
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start an empty wiki at the top of this repository, and register it
    #[command(after_help = "Example: stillroom almanac init --name shop")]
    Init {
        /// Its name in the registry [default: the folder's name]
        #[arg(long)]
        name: Option<String>,
        /// What `list` says of it
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
    },
    /// List the registered wikis
    #[command(after_help = "Example: stillroom almanac list --drop shop")]
    List {
        /// Take this wiki off the registry instead; its files stay
        #[arg(long, value_name = "NAME")]
        drop: Option<String>,
    },
    /// List the pages that have every word and pass every filter
    #[command(after_help = "For a whole question, use `stillroom search`.\n\n\
        Example: stillroom almanac search retry --topic payments")]
    Search(Search),
    /// Print a page, or some of what is known about it
    #[command(after_help = "Example: stillroom almanac show checkout-flow --backlinks")]
    Show(Show),
    /// Print the path of a page's file
    #[command(after_help = "Example: stillroom almanac path checkout-flow")]
    Path(Slugs),
    /// Print a page's topics, files and links
    #[command(after_help = "Example: stillroom almanac info checkout-flow --json")]
    Info(Slugs),
    /// List, show and change topics
    #[command(after_help = "Example: stillroom almanac topics show stack --descendants")]
    Topics(Topics),
    /// Add topics to a page
    #[command(after_help = "Example: stillroom almanac tag checkout-flow flows payments")]
    Tag(Tag),
    /// Take a topic off a page
    #[command(after_help = "Example: stillroom almanac untag checkout-flow payments")]
    Untag {
        /// The page's slug
        page: String,
        /// The topic to take off
        topic: String,
        #[command(flatten)]
        wiki: Wiki,
    },
    /// List broken links, dead references, outdated pages and other flaws
    #[command(after_help = "Example: stillroom almanac health --check")]
    Health(Health),
    /// Bring the text index up to date (a search does this for you)
    #[command(after_help = "Example: stillroom almanac reindex")]
    Reindex(Wiki),
    #[command(flatten)]
    Agent(agent::Command),
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Init { name, description } => wikis::init(client, name, description).await,
        Command::List { drop: None } => wikis::list(client).await,
        Command::List { drop: Some(name) } => wikis::unregister(client, name).await,
        Command::Health(args) => wikis::health(client, args).await,
        Command::Reindex(wiki) => wikis::reindex(client, &wiki).await,

        Command::Search(args) => pages::search(client, args).await,
        Command::Show(args) => pages::show(client, args).await,
        Command::Path(args) => pages::path(client, args).await,
        Command::Info(args) => pages::info(client, args).await,

        Command::Topics(args) => topics::run(client, args).await,
        Command::Tag(args) => topics::tag(client, args).await,
        Command::Untag { page, topic, wiki } => topics::untag(client, page, topic, &wiki).await,

        Command::Agent(command) => agent::run(client, command).await,
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_definition_is_consistent() {
        Alias::command().debug_assert();
    }
}
