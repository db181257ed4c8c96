//! The daemon's process: spawning it and waiting until it listens or says why it cannot, and
//! ending it by asking, then by SIGTERM, and at last by SIGKILL.
//!
//! The kernel frees a lock when its holder dies, so neither of the two here goes stale.

use std::{
    env,
    fs::{self, File, TryLockError},
    io::{self, ErrorKind},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::{
    io::Errno,
    process::{Pid, Signal, kill_process, test_kill_process},
};
use stillroom::{
    EXIT_ALREADY_RUNNING,
    files::{check_room, open_private},
    places::{Environment, LEDGER_VARIABLE, StateFolder},
    v1::ShutdownRequest,
};
use tokio::time::{sleep, timeout};

use super::socket;
use crate::setup::service::Service;

/// How often to look again while waiting for another process.
const POLL: Duration = Duration::from_millis(4);

/// Longer than another client can take to stop one daemon and start the next.
const LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// The sole right to start or stop this folder's daemon, until dropped.
pub struct StartLock<'a> {
    pub state: &'a StateFolder,
    _file: File,
}

impl<'a> StartLock<'a> {
    pub async fn take(state: &'a StateFolder) -> Result<Self> {
        let unusable = || format!("cannot use the state folder {}", state.path().display());
        state.prepare().with_context(unusable)?;
        let file = open_private(&state.start_lock()).with_context(unusable)?;
        let deadline = Instant::now() + LOCK_TIMEOUT;
        while !acquired(file.try_lock()).with_context(unusable)? {
            ensure!(
                Instant::now() < deadline,
                "another stillroom command has been starting the daemon for too long. \
                 End that command, which holds {}, and try again.",
                state.start_lock().display()
            );
            sleep(POLL).await;
        }
        Ok(Self { state, _file: file })
    }
}

/// Whether any daemon holds the folder, even one that does not listen yet or any more.
pub fn daemon_is_alive(state: &StateFolder) -> Result<bool> {
    let path = state.daemon_lock();
    match File::open(&path).and_then(|file| acquired(file.try_lock_shared())) {
        Ok(free) => Ok(!free),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error).with_context(|| format!("cannot check {}", path.display())),
    }
}

fn acquired(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

const PROGRAM: &str = "stillroomd";

/// The first after stdin, stdout and stderr.
const FIRST_EXTRA_DESCRIPTOR: i32 = 3;

/// Leaves room for a database migration on a busy machine.
const START_TIMEOUT: Duration = Duration::from_secs(30);

/// launchd does not wait for readiness. After this, a daemon of our own will say what is wrong.
const SERVICE_TIMEOUT: Duration = Duration::from_secs(2);

const RESPAWN_PAUSE: Duration = Duration::from_millis(50);

/// Starts a daemon and returns what `probe` first finds. The daemon listens only once it is ready.
pub async fn start<T>(
    lock: &StartLock<'_>,
    probe: impl AsyncFn(&StateFolder) -> Result<Option<T>>,
) -> Result<T> {
    let state = lock.state;
    // With a pipe of our caller's left open in the daemon, whoever reads it would wait for ever.
    close_fds::set_fds_cloexec(FIRST_EXTRA_DESCRIPTOR, &[]);
    if let Some(found) = start_as_service(state, &probe).await? {
        return Ok(found);
    }
    let deadline = Instant::now() + START_TIMEOUT;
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
    let deadline = Instant::now() + SERVICE_TIMEOUT;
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
    let mut command = Command::new(&program);
    // A script may have moved the ledger for this one call.
    command.env_remove(LEDGER_VARIABLE);
    command.arg("--detach").stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    command.spawn().map_err(|error| {
        let program = program.display();
        anyhow!("cannot run {program}: {error}. Install it beside `stillroom`, or on the PATH.")
    })
}

fn reason(state: &StateFolder, exit: ExitStatus) -> String {
    let said = fs::read(state.start_log()).unwrap_or_default();
    match String::from_utf8_lossy(&said).trim().trim_start_matches("stillroomd: ") {
        // On a full disk it could not even say why.
        "" => match check_room(state.path()) {
            Err(lack) => format!("{lack}. Make room, and run the command again."),
            Ok(()) => format!("it ended with {exit}. Run `stillroom daemon logs` to see why."),
        },
        said => said.into(),
    }
}

const REQUEST_DEADLINE: Duration = Duration::from_secs(2);

/// How long a daemon gets to finish what it is writing.
const GRACE: Duration = Duration::from_secs(10);

/// A process whose parent never collects it stays visible for ever, though it does nothing.
const ZOMBIE_TIMEOUT: Duration = Duration::from_millis(500);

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
    wait_until(ZOMBIE_TIMEOUT, || Ok(gone())).await?;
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
    let connection = socket::find(state).await?.context("nothing listens any more")?;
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
async fn wait_until(limit: Duration, condition: impl Fn() -> Result<bool>) -> Result<bool> {
    let deadline = Instant::now() + limit;
    while !condition()? {
        if Instant::now() >= deadline {
            return Ok(false);
        }
        sleep(POLL).await;
    }
    Ok(true)
}
