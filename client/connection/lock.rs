//! The state folder's two locks. The kernel frees a lock when its holder dies, so none goes stale.

use std::{
    fs::{File, TryLockError},
    io::{self, ErrorKind},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use stillroom::places::{StateFolder, open_private};
use tokio::time::sleep;

use super::POLL;

/// Longer than another client can take to stop one daemon and start the next.
const PATIENCE: Duration = Duration::from_secs(60);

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
        let deadline = Instant::now() + PATIENCE;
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
