//! `almanac bootstrap` and `almanac capture`: following an agent's run line by line.

use anyhow::{Result, bail};
use stillroom::v1::{
    BootstrapRequest, CaptureRequest, ScribeReport, ScribeUpdate, scribe_update::Event,
};
use tonic::{Code, Response, Status, Streaming};

use super::{Client, capture_hook};
use crate::{
    args::almanac::scribe::{Bootstrap, Capture, Scribe},
    commands::follow::until_interrupted,
    exit::Reported,
    output::{self, Printer, almanac::scribe, stderr},
};

/// How one command's run is shown.
struct Showing {
    command: &'static str,
    quiet: bool,
    closing_line: fn(&ScribeReport) -> String,
}

pub async fn run(client: &Client, command: Scribe) -> Result<()> {
    match command {
        Scribe::Bootstrap(args) => bootstrap(client, args).await,
        Scribe::Capture(args) => capture(client, args).await,
        Scribe::Hook(command) => capture_hook::run(client, command).await,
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
    let showing =
        Showing { command: "bootstrap", quiet: run.quiet, closing_line: scribe::bootstrapped };
    follow(client, client.connect().await?.scribe().bootstrap(request), showing).await
}

async fn capture(client: &Client, Capture { transcript, session, run }: Capture) -> Result<()> {
    let request = CaptureRequest {
        access: Some(client.model_access()),
        cwd: client.cwd(),
        model: run.model.unwrap_or_default(),
        transcript: transcript.map(|path| client.absolute(&path)).transpose()?.unwrap_or_default(),
        session: session.unwrap_or_default(),
    };
    let showing = Showing { command: "capture", quiet: run.quiet, closing_line: scribe::captured };
    follow(client, client.connect().await?.scribe().capture(request), showing).await
}

async fn follow(
    client: &Client,
    call: impl Future<Output = Result<Response<Streaming<ScribeUpdate>>, Status>>,
    Showing { command, quiet, closing_line }: Showing,
) -> Result<()> {
    let as_json = matches!(client.printer, Printer::Json);
    let report = async {
        let mut updates = call.await?.into_inner();
        while let Some(update) = updates.message().await.map_err(refusal)? {
            match update.event {
                Some(Event::Step(step)) if !quiet && !as_json => {
                    output::write(&scribe::step(&step))?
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
        (true, _) => format!("{:#}\n", scribe::json(&report)),
        (false, true) => scribe::failed(&report),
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
