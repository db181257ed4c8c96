//! The flags that every search has.

use clap::ValueEnum;
use stillroom::time::Time;

use super::when;

// A doc comment here would replace the description of each command that has these flags.
#[derive(Debug, clap::Args)]
pub struct Query {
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
