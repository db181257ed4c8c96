//! The `almanac` commands that set an agent to work, and the switch that does so unasked.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Scribe {
    /// Have an agent look over the repository and write the wiki's first pages
    #[command(after_help = "Example: stillroom almanac bootstrap --model sonnet")]
    Bootstrap(Bootstrap),
    /// Have an agent fold what one session learned into the wiki
    #[command(after_help = "Example: stillroom almanac capture --session 6d1b2a84")]
    Capture(Capture),
    /// Turn capture at the end of each session on or off
    #[command(subcommand, after_help = "Example: stillroom almanac hook install")]
    Hook(CaptureHook),
}

#[derive(Debug, Args)]
pub struct Bootstrap {
    #[command(flatten)]
    pub run: Run,
    /// Run although the wiki has pages. None is deleted first
    #[arg(long)]
    pub force: bool,
    /// The repository, which then need not be in git [default: the one around here]
    #[arg(long, value_name = "DIR")]
    pub path: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Capture {
    /// The session's log [default: this repository's latest]
    pub transcript: Option<PathBuf>,
    /// The session's id, or the start of it
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    #[command(flatten)]
    pub run: Run,
}

#[derive(Debug, Args)]
pub struct Run {
    /// Print only errors and the closing line
    #[arg(long)]
    pub quiet: bool,
    /// The model to use, in place of the config's
    #[arg(long)]
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, Subcommand)]
pub enum CaptureHook {
    /// Capture each session that ends in a repository with a wiki
    #[command(after_help = "Example: stillroom almanac hook install")]
    Install,
    /// Stop capturing sessions as they end
    #[command(after_help = "Example: stillroom almanac hook uninstall")]
    Uninstall,
    /// Say whether sessions are captured as they end
    #[command(after_help = "Example: stillroom almanac hook status")]
    Status,
}
