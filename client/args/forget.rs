//! The flags of `forget`.

use clap::ArgGroup;
use stillroom::time::Time;

use super::when;

const EXAMPLES: &str = "Examples:
  stillroom forget fs-1a2b3c4d
  stillroom forget --repo ~/work/client --dry-run
  stillroom forget --before 2026-01-01";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(override_usage = "stillroom forget [OPTIONS] <ID...|--repo <PATH>|--before <WHEN>>")]
#[command(group = ArgGroup::new("by_id").multiple(true).conflicts_with_all(["repo", "before"]))]
#[command(group = ArgGroup::new("target").multiple(true).required(true))]
pub struct Forget {
    /// Sessions or turns
    #[arg(value_name = "ID", groups = ["by_id", "target"])]
    pub ids: Vec<String>,
    /// The same as giving the id alone
    #[arg(long = "session", visible_alias = "turn")]
    #[arg(value_name = "ID", groups = ["by_id", "target"])]
    pub named: Vec<String>,
    /// All history so far of a repository, by a folder of it or by its remote's address
    #[arg(long, alias = "repository", value_name = "PATH|ADDRESS", group = "target")]
    pub repo: Option<String>,
    /// All before this date, time or age (2026-03-01, 2026-03-01T09:30, 90d)
    #[arg(long, value_name = "WHEN", value_parser = when::first_instant, group = "target")]
    pub before: Option<Time>,
    /// Show what would go, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask first, as is done on a terminal
    #[arg(short, long)]
    pub yes: bool,
}
