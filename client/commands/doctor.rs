//! `doctor`. It is needed most when the daemon will not start, so that is a finding like any other.

use anyhow::{Result, ensure};
use stillroom::{
    text::counted,
    v1::{DoctorRequest, DoctorResponse},
};

use super::Client;
use crate::{exit, output::daemon::doctor::Diagnosis, setup::checks};

pub async fn run(client: &Client) -> Result<()> {
    let daemon = ask_daemon(client).await;
    let own = checks::all(&client.environment, daemon.as_ref().ok());
    let inside = daemon.map(|reply| reply.checks).unwrap_or_else(|error| {
        let fix = "Put that right, and run `stillroom doctor` again for the checks that need it.";
        vec![checks::failure("daemon", exit::message(&error), fix)]
    });
    let diagnosis = Diagnosis([inside, own].concat());
    client.printer.print(&diagnosis)?;
    let failures = diagnosis.failures();
    ensure!(failures == 0, "{} failed", counted(failures, "check"));
    Ok(())
}

async fn ask_daemon(client: &Client) -> Result<DoctorResponse> {
    Ok(client.connect().await?.daemon().doctor(DoctorRequest {}).await?.into_inner())
}
