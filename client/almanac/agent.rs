//! `almanac bootstrap` and `almanac capture`, which set an agent to work and follow its run.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use serde_json::json;
use stillroom::v1::{
    BootstrapRequest, CaptureRequest, ScribeReport, ScribeUpdate, scribe_update::Event,
};
use tonic::{Code, Response, Status, Streaming};

use crate::{
    client::Client,
    compat::codealmanac::agent as lines,
    exit::Reported,
    output::{self, Printer, json, stderr},
    progress::until_interrupted,
    setup::capture_hook::{self, CaptureHook},
};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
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

/// How one command's run is shown.
struct Narration {
    command: &'static str,
    quiet: bool,
    closing_line: fn(&ScribeReport) -> String,
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Bootstrap(args) => bootstrap(client, args).await,
        Command::Capture(args) => capture(client, args).await,
        Command::Hook(command) => capture_hook::run(client, command).await,
    }
}

async fn bootstrap(client: &Client, Bootstrap { run, force, path }: Bootstrap) -> Result<()> {
    let request = BootstrapRequest {
        access: Some(client.model_access()),
        folder: path.as_ref().map_or_else(|| Ok(client.cwd()), |path| client.absolute(path))?,
        is_named: path.is_some(),
        model: run.model.unwrap_or_default(),
        force,
    };
    let narration =
        Narration { command: "bootstrap", quiet: run.quiet, closing_line: lines::bootstrapped };
    follow(client, client.connect().await?.scribe().bootstrap(request), narration).await
}

async fn capture(client: &Client, Capture { transcript, session, run }: Capture) -> Result<()> {
    let request = CaptureRequest {
        access: Some(client.model_access()),
        cwd: client.cwd(),
        model: run.model.unwrap_or_default(),
        transcript: transcript.map(|path| client.absolute(&path)).transpose()?.unwrap_or_default(),
        session: session.unwrap_or_default(),
    };
    let narration =
        Narration { command: "capture", quiet: run.quiet, closing_line: lines::captured };
    follow(client, client.connect().await?.scribe().capture(request), narration).await
}

async fn follow(
    client: &Client,
    call: impl Future<Output = Result<Response<Streaming<ScribeUpdate>>, Status>>,
    Narration { command, quiet, closing_line }: Narration,
) -> Result<()> {
    let as_json = matches!(client.printer, Printer::Json);
    let report = async {
        let mut updates = call.await?.into_inner();
        while let Some(update) = updates.message().await.map_err(refusal)? {
            match update.event {
                Some(Event::Step(step)) if !quiet && !as_json => {
                    output::write(&lines::step(&step))?
                }
                Some(Event::Report(report)) => return Ok(report),
                _ => {}
            }
        }
        bail!("the daemon stopped before the agent was done. Run the command again.")
    };
    let report = until_interrupted(report, "The agent's edits are undone.").await?;

    let has_failed = !report.failure.is_empty();
    if !quiet || has_failed {
        stderr::warnings(&report.warnings);
    }
    output::write(&match (as_json, has_failed) {
        (true, _) => json::pretty(&json!(report)),
        (false, true) => lines::failed(&report),
        (false, false) => closing_line(&report),
    })?;
    if has_failed {
        bail!("{command} failed: {}", report.failure);
    }
    Ok(())
}

/// Scripts know a refusal by this form, which is that of a usage error.
fn refusal(status: Status) -> anyhow::Error {
    if status.code() != Code::InvalidArgument {
        return status.into();
    }
    stderr::note(&format!("error: {}", status.message()));
    Reported.into()
}
