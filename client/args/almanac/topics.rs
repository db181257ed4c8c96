//! The flags of the commands about topics.

use clap::Subcommand;

use super::Wiki;

#[derive(Debug, clap::Args)]
pub struct Topics {
    #[command(subcommand)]
    pub command: Option<TopicsCommand>,
    #[command(flatten)]
    pub wiki: Wiki,
}

#[derive(Debug, Subcommand)]
pub enum TopicsCommand {
    /// List the topics, each with its count of pages (the default)
    #[command(after_help = "Example: stillroom almanac topics list --json")]
    List,
    /// Print a topic's parents, children and pages
    #[command(after_help = "Example: stillroom almanac topics show stack --descendants")]
    Show {
        topic: String,
        /// Add the pages of the topics below it
        #[arg(long)]
        descendants: bool,
    },
    /// Declare a topic, or give one more parents
    #[command(
        after_help = "Example: stillroom almanac topics create 'Row Locking' --parent database"
    )]
    Create {
        /// Its title, which also gives its slug
        name: String,
        /// A topic to put it under; may be repeated
        #[arg(long, value_name = "TOPIC")]
        parent: Vec<String>,
    },
    /// Put a topic under another
    #[command(after_help = "Example: stillroom almanac topics link payments flows")]
    Link { child: String, parent: String },
    /// Take a topic from under another
    #[command(after_help = "Example: stillroom almanac topics unlink payments flows")]
    Unlink { child: String, parent: String },
    /// Rename a topic, in the topics file and on every page
    #[command(after_help = "Example: stillroom almanac topics rename payments billing")]
    Rename { old: String, new: String },
    /// Remove a topic from the topics file and from every page
    #[command(after_help = "Example: stillroom almanac topics delete legacy")]
    Delete { topic: String },
    /// Set a topic's description; empty text clears it
    #[command(after_help = "Example: stillroom almanac topics describe stack 'What we depend on'")]
    Describe { topic: String, text: String },
}

#[derive(Debug, clap::Args)]
pub struct Tag {
    /// The page's slug and then the topics; with --stdin, only the topics
    #[arg(value_name = "PAGE_AND_TOPICS")]
    pub words: Vec<String>,
    /// Read the pages' slugs from stdin, one to a line
    #[arg(long)]
    pub stdin: bool,
    #[command(flatten)]
    pub wiki: Wiki,
}
