//! The flags of `search`.

use clap::ValueEnum;
use stillroom::v1::RecordKind;

use super::{Agent, Query};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example: stillroom search --here why did we stop retrying uploads")]
pub struct Search {
    #[command(flatten)]
    pub query: Query,
    /// Only these kinds of record
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    pub kinds: Vec<Kind>,
    /// Only this subject's notes, and the turns in its folders or cited by its claims
    #[arg(long)]
    pub subject: Option<String>,
    /// Only claims and turns of this type of knowledge, such as `decision`
    #[arg(long)]
    pub r#type: Option<String>,
    /// Only the turns of this session
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Only the turns of this agent
    #[arg(long)]
    pub agent: Option<Agent>,
    /// Add the claims that wait for approval
    #[arg(long)]
    pub include_pending: bool,
    /// Add superseded and rejected claims, and archived wiki pages
    #[arg(long)]
    pub include_retired: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Kind {
    Claim,
    Document,
    Page,
    Turn,
}

impl From<Kind> for i32 {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Claim => RecordKind::Claim.into(),
            Kind::Document => RecordKind::Document.into(),
            Kind::Page => RecordKind::Page.into(),
            Kind::Turn => RecordKind::Turn.into(),
        }
    }
}
