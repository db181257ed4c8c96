//! codealmanac's command line.
//!
//! Ages and limits are strings here, because scripts know its messages for bad ones.

mod pages;
pub mod scribe;
mod topics;
pub mod values;

use clap::{ArgAction, Parser, Subcommand};

pub use self::{
    pages::{Health, Search, Show, Slugs},
    topics::{Tag, Topics, TopicsCommand},
};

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
    Scribe(scribe::Scribe),
}

#[derive(Debug, clap::Args)]
pub struct Wiki {
    /// A registered wiki [default: the one around this folder]
    #[arg(id = "wiki", long, value_name = "NAME", global = true, display_order = 800)]
    pub name: Option<String>,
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
