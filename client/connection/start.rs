//! Spawning the daemon, and waiting until it listens or says why it cannot.

use std::{
    env, fs,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use stillroom::{
    EXIT_ALREADY_RUNNING,
    places::{Environment, StateFolder, open_private},
};
use tokio::time::sleep;

use super::{POLL, lock::StartLock};
use crate::setup::service::Service;

const PROGRAM: &str = "stillroomd";

/// Leaves room for a database migration on a busy machine.
const PATIENCE: Duration = Duration::from_secs(30);

/// launchd does not wait for readiness. After this, a daemon of our own will say what is wrong.
const SERVICE_PATIENCE: Duration = Duration::from_secs(2);

const RESPAWN_PAUSE: Duration = Duration::from_millis(50);

/// Starts a daemon and returns what `probe` first finds. The daemon listens only once it is ready.
pub async fn start<T>(
    lock: &StartLock<'_>,
    probe: impl AsyncFn(&StateFolder) -> Result<Option<T>>,
) -> Result<T> {
    let state = lock.state;
    if let Some(found) = start_as_service(state, &probe).await? {
        return Ok(found);
    }
    let deadline = Instant::now() + PATIENCE;
    let mut child = spawn(state)?;
    while Instant::now() < deadline {
        if let Some(found) = probe(state).await? {
            return Ok(found);
        }
        match child.try_wait()? {
            None => sleep(POLL).await,
            // The other daemon is either about to listen or about to be gone.
            Some(exit) if exit.code() == Some(EXIT_ALREADY_RUNNING.into()) => {
                sleep(RESPAWN_PAUSE).await;
                if let Some(found) = probe(state).await? {
                    return Ok(found);
                }
                child = spawn(state)?;
            }
            Some(exit) => bail!("the daemon could not start: {}", reason(state, exit)),
        }
    }
    bail!(
        "started the daemon, but it does not answer at {}. Run `stillroom daemon logs` to see why.",
        state.socket().display()
    )
}

/// A daemon that its manager starts has the recorded variables, and is restarted if it fails.
async fn start_as_service<T>(
    state: &StateFolder,
    probe: &impl AsyncFn(&StateFolder) -> Result<Option<T>>,
) -> Result<Option<T>> {
    let environment = Environment::of_process()?;
    if !sibling().is_some_and(|daemon| Service::find(&environment).start_for(&daemon, state)) {
        return Ok(None);
    }
    let deadline = Instant::now() + SERVICE_PATIENCE;
    loop {
        match probe(state).await? {
            None if Instant::now() < deadline => sleep(POLL).await,
            found => return Ok(found),
        }
    }
}

/// The daemon that was installed with this client. Links are followed to find it.
pub fn sibling() -> Option<PathBuf> {
    let client = env::current_exe().and_then(fs::canonicalize).ok()?;
    Some(client.with_file_name(PROGRAM)).filter(|daemon| daemon.is_file())
}

fn spawn(state: &StateFolder) -> Result<Child> {
    let log = open_private(&state.start_log())
        .and_then(|log| log.set_len(0).map(|()| log))
        .with_context(|| format!("cannot write {}", state.start_log().display()))?;
    let program = sibling().unwrap_or_else(|| PROGRAM.into());
    // With our pipes left open in the daemon, whoever reads them would wait for ever.
    let mut command = Command::new(&program);
    command.arg("--detach").stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    command.spawn().map_err(|error| {
        let program = program.display();
        anyhow!("cannot run {program}: {error}. Install it beside `stillroom`, or on the PATH.")
    })
}

fn reason(state: &StateFolder, exit: ExitStatus) -> String {
    let said = fs::read(state.start_log()).unwrap_or_default();
    match String::from_utf8_lossy(&said).trim().trim_start_matches("stillroomd: ") {
        "" => format!("it ended with {exit}. Run `stillroom daemon logs` to see why."),
        said => said.into(),
    }
}
