//! The arguments of `draw`, `brew` and `distill`.

use std::{num::NonZeroU32, path::PathBuf};

use clap::ValueEnum;
use stillroom::time::Time;

use super::{Agent, count, when};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "With no path, bound or --max, the logs of the last 24 hours are drawn.\n\n\
    Example: stillroom draw --since 7d --estimate"
)]
pub struct Draw {
    /// Logs, or folders of logs, inside the sources
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The most turns to draw
    #[arg(long, value_name = "N", value_parser = count)]
    pub max: Option<NonZeroU32>,
    /// Only logs changed since this date, time or age (2026-03-01, 90m, 7d)
    #[arg(long, value_name = "WHEN", value_parser = when::first_instant)]
    pub since: Option<Time>,
    /// Only logs last changed by this date, time or age
    #[arg(long, value_name = "WHEN", value_parser = when::first_instant)]
    pub until: Option<Time>,
    /// Only these agents' logs
    #[arg(long, value_name = "AGENT", value_delimiter = ',', conflicts_with = "paths")]
    pub source: Vec<Agent>,
    /// Which turns come first
    #[arg(long, default_value = "newest")]
    pub order: Order,
    /// Say how many turns, calls and tokens it would take, and call no model
    #[arg(long)]
    pub estimate: bool,
    /// Print each step on stderr
    #[arg(long)]
    pub verbose: bool,
    /// Act as a Stop hook: with `draw.auto`, queue the session named on stdin
    #[arg(long)]
    hook: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Order {
    Newest,
    Oldest,
}

#[derive(Debug, clap::Args)]
pub struct Brew {
    /// The most subjects to brew
    #[arg(long, value_name = "N", value_parser = count)]
    pub max: Option<NonZeroU32>,
    /// Print each step on stderr
    #[arg(long)]
    pub verbose: bool,
}

#[derive(Debug, clap::Args)]
pub struct Distill {
    /// The most documents to consider, going on from where the last such run stopped
    #[arg(long, value_name = "N", value_parser = count)]
    pub max: Option<NonZeroU32>,
    /// Only this subject's documents
    #[arg(long)]
    pub subject: Option<String>,
    /// Only documents made from this template
    #[arg(long)]
    pub template: Option<String>,
    /// Print each step on stderr
    #[arg(long)]
    pub verbose: bool,
}
