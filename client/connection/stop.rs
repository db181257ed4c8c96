//! Ending the daemon: by asking, then by SIGTERM, and at last by SIGKILL.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::{
    io::Errno,
    process::{Pid, Signal, kill_process, test_kill_process},
};
use stillroom::{places::StateFolder, v1::ShutdownRequest};
use tokio::time::{sleep, timeout};

use super::{
    POLL,
    lock::{StartLock, daemon_is_alive},
    socket,
};

const REQUEST_DEADLINE: Duration = Duration::from_secs(2);

/// How long a daemon gets to finish what it is writing.
const GRACE: Duration = Duration::from_secs(10);

/// A process whose parent never collects it stays visible for ever, though it does nothing.
const ZOMBIE_PATIENCE: Duration = Duration::from_millis(500);

/// Returns the pid of the daemon once it is gone, or `None` if there was none to stop.
pub async fn stop(lock: &StartLock<'_>) -> Result<Option<u32>> {
    let state = lock.state;
    let Some(pid) = identify(state).await? else { return Ok(None) };
    if !matches!(timeout(REQUEST_DEADLINE, ask_to_leave(state)).await, Ok(Ok(()))) {
        signal(pid, Signal::TERM)?;
        // A suspended process acts on SIGTERM only once it runs again.
        signal(pid, Signal::CONT)?;
    }

    let gone = || test_kill_process(pid) == Err(Errno::SRCH);
    let finished = || Ok(gone() || !daemon_is_alive(state)?);
    if !wait_until(GRACE, finished).await? {
        signal(pid, Signal::KILL)?;
        ensure!(wait_until(GRACE, finished).await?, "the daemon (pid {pid}) outlived SIGKILL");
    }
    wait_until(ZOMBIE_PATIENCE, || Ok(gone())).await?;
    Ok(Some(pid.as_raw_pid().cast_unsigned()))
}

/// A daemon that is starting or leaving holds its lock but has no socket, so this waits it out.
async fn identify(state: &StateFolder) -> Result<Option<Pid>> {
    let deadline = Instant::now() + GRACE;
    while Instant::now() < deadline {
        let owner = socket::owner(state).await?;
        if owner.is_some() || !daemon_is_alive(state)? {
            return Ok(owner);
        }
        sleep(POLL).await;
    }
    bail!(
        "a daemon holds {} but cannot be reached. End that `stillroomd` process with `kill`.",
        state.daemon_lock().display()
    )
}

async fn ask_to_leave(state: &StateFolder) -> Result<()> {
    let connection = super::find(state).await?.context("nothing listens any more")?;
    connection.daemon().shutdown(ShutdownRequest {}).await?;
    Ok(())
}

fn signal(pid: Pid, signal: Signal) -> Result<()> {
    match kill_process(pid, signal) {
        Ok(()) | Err(Errno::SRCH) => Ok(()),
        Err(error) => Err(error).with_context(|| format!("cannot signal the daemon (pid {pid})")),
    }
}

/// Returns whether `condition` came true in time.
async fn wait_until(patience: Duration, condition: impl Fn() -> Result<bool>) -> Result<bool> {
    let deadline = Instant::now() + patience;
    while !condition()? {
        if Instant::now() >= deadline {
            return Ok(false);
        }
        sleep(POLL).await;
    }
    Ok(true)
}
