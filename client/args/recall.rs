//! The flags of `why`, `recap` and `context`.

use std::{num::NonZeroU32, path::PathBuf};

use stillroom::time::Time;

use super::{count, when};

#[derive(Debug, clap::Args)]
pub struct Why {
    /// A file or a folder, which may have been deleted since
    pub path: PathBuf,
    /// The most turns to list [default: 20]
    #[arg(long, value_name = "N", value_parser = count)]
    pub limit: Option<NonZeroU32>,
    /// Add the claims that wait for approval
    #[arg(long)]
    pub include_pending: bool,
}

#[derive(Debug, clap::Args)]
pub struct Recap {
    /// Only turns since this date, time or age (2026-03-01, 2026-03-01T09:30, 7d)
    #[arg(long, value_name = "WHEN", value_parser = when::first_instant)]
    pub since: Option<Time>,
    /// Only this session, wherever it ran, and more of it
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Print the Markdown alone, even into a pipe
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
}

#[derive(Debug, clap::Args)]
pub struct Context {
    /// The most tokens to print [default: from the config]
    #[arg(long, value_name = "N", value_parser = count)]
    pub max_tokens: Option<NonZeroU32>,
    /// Show what the latest session here was given, and why
    #[arg(long, conflicts_with_all = ["max_tokens", "hook"])]
    pub explain: bool,
    /// Explain this session instead: its id, or the start of it
    #[arg(long, value_name = "ID", requires = "explain")]
    pub session: Option<String>,
    /// Act as a SessionStart hook that prints plain text
    #[arg(long)]
    hook: bool,
}
