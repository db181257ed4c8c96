//! `daemon start|stop|restart|logs`.

use std::{fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::{Value, json};
use stillroom::{saved_places::SavedPlaces, v1::HelloResponse};

use crate::{
    client::Client,
    connection,
    output::{Report, layout::Page, stderr},
};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Start the daemon, unless it runs already (other commands do this for you)
    #[command(after_help = "Example: stillroom daemon start")]
    Start,
    /// Stop the daemon, and wait until it is gone
    #[command(after_help = "Example: stillroom daemon stop")]
    Stop,
    /// Stop the daemon and start it again, with any places that this shell's variables name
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

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let state = match command {
        Command::Start => DaemonState::Running(connection::open(&client.state).await?.hello),
        Command::Stop => DaemonState::Stopped(connection::stop(&client.state).await?),
        Command::Restart => {
            SavedPlaces::update(&client.state, |saved| {
                saved.add(&client.environment);
                saved.follow_profiles(&client.environment);
            })?;
            DaemonState::Running(connection::restart(&client.state).await?.hello)
        }
        Command::Logs { lines } => return print_log(client, lines),
    };
    client.printer.print(&state)
}

/// Where a `daemon` command has left things.
enum DaemonState {
    Running(HelloResponse),
    /// Holds the pid that was stopped, if a daemon ran.
    Stopped(Option<u32>),
}

impl Report for DaemonState {
    fn json(&self) -> Value {
        match self {
            Self::Running(HelloResponse { pid, version, .. }) => {
                json!({ "running": true, "pid": pid, "version": version })
            }
            Self::Stopped(pid) => json!({ "running": false, "stopped_pid": pid }),
        }
    }

    fn text(&self, page: &mut Page) {
        page.say(match self {
            Self::Running(HelloResponse { pid, version, .. }) => {
                format!("The daemon is running (version {version}, pid {pid}).")
            }
            Self::Stopped(Some(pid)) => format!("Stopped the daemon (pid {pid})."),
            Self::Stopped(None) => "The daemon is not running.".into(),
        });
    }
}

/// Reads the files itself, because the log is needed most when no daemon will start.
fn print_log(client: &Client, count: usize) -> Result<()> {
    let path = client.state.log();
    // Just after a rotation, the latest lines are in the older file.
    let log = read(&path.with_added_extension("1"))? + &read(&path)?;
    if log.is_empty() {
        stderr::note(&format!("The daemon has written nothing to {} yet.", path.display()));
    }
    client.printer.print_verbatim("log", last_lines(&log, count))
}

fn read(path: &Path) -> Result<String> {
    match fs::read(path) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn last_lines(text: &str, count: usize) -> &str {
    let length: usize = text.split_inclusive('\n').rev().take(count).map(str::len).sum();
    &text[text.len() - length..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tail_is_whole_lines() {
        assert_eq!(last_lines("a\nb\nc\n", 2), "b\nc\n");
        assert_eq!(last_lines("a\nb", 5), "a\nb");
        assert_eq!(last_lines("a\n", 0), "");
    }
}
