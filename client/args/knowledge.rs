//! The arguments of `knowledge`, `approve`, `reject`, `remember`, `document` and `index`.

use clap::Subcommand;

use super::Query;

#[derive(Debug, clap::Args)]
pub struct Knowledge {
    #[command(subcommand)]
    pub command: Option<KnowledgeCommand>,
    #[command(flatten)]
    pub query: Query,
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
    pub query: Query,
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
