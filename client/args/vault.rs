//! The arguments of `remember`, `document`, `index` and the subcommands of `feedstock`.

use clap::Subcommand;

use super::Search;

#[derive(Debug, clap::Args)]
pub struct Remember {
    /// The claim, as a sentence that is clear without its conversation
    #[arg(value_name = "CLAIM", required = true)]
    pub words: Vec<String>,
    /// The type of knowledge [default: decision]
    #[arg(long)]
    pub r#type: Option<String>,
    /// What it is about [default: this folder's repository]
    #[arg(long)]
    pub subject: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct Document {
    #[command(flatten)]
    pub search: Search,
    /// Only this subject
    #[arg(long)]
    pub subject: Option<String>,
    /// Only documents made from this template
    #[arg(long)]
    pub template: Option<String>,
}

#[derive(Debug, Subcommand)]
pub enum Index {
    /// Read the notes that have changed; with an embedding model, download it and wait for the vectors
    #[command(after_help = "Example: stillroom index sync")]
    Sync,
    /// Read every note again, and make every vector again
    #[command(after_help = "Example: stillroom index rebuild")]
    Rebuild,
    /// Show how far the index is behind the vault, and how much is embedded
    #[command(after_help = "Example: stillroom index status")]
    Status,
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
