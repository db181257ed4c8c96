//! The subcommands of `jobs` and `daemon`.

use clap::Subcommand;

#[derive(Debug, clap::Args)]
pub struct Jobs {
    #[command(subcommand)]
    pub command: Option<JobsCommand>,
}

#[derive(Debug, Subcommand)]
pub enum JobsCommand {
    /// Stop a queued or running job, or dismiss a failed one
    #[command(after_help = "Example: stillroom jobs cancel 12")]
    Cancel {
        /// The job's number
        id: i64,
    },
    /// Queue a job that did not succeed again, or unpark a turn and draw it
    #[command(after_help = "Example: stillroom jobs retry 12")]
    Retry {
        /// The job's number, or the turn's id (fs-1a2b3c4d)
        id: String,
    },
}

#[derive(Debug, Subcommand)]
pub enum Daemon {
    /// Start the daemon, unless it runs already (other commands do this for you)
    #[command(after_help = "Example: stillroom daemon start")]
    Start,
    /// Stop the daemon, and wait until it is gone
    #[command(after_help = "Example: stillroom daemon stop")]
    Stop,
    /// Stop the daemon and start it again
    #[command(after_help = "Example: stillroom daemon restart")]
    Restart,
    /// Print the end of the daemon's log
    #[command(after_help = "Example: stillroom daemon logs --lines 20")]
    Logs {
        /// How many lines to print
        #[arg(short = 'n', long, value_name = "N", default_value_t = 100)]
        lines: usize,
    },
}
