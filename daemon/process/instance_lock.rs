//! One daemon to a state folder: its lock and its socket.

use std::{
    fs::{self, File, Permissions, TryLockError},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use stillroom::{
    files::open_private,
    places::{SOCKET_NAME, StateFolder},
};
use tokio::net::UnixListener;

use crate::fs::stamp::Pinned;

/// How often to check that the socket and the databases are still there. A client's `Hello` checks
/// that too.
const REMOVAL_CHECK: Duration = Duration::from_secs(3);

#[derive(Debug, thiserror::Error)]
#[error("another daemon already serves {}. `stillroom daemon stop` ends it.", .0.display())]
pub struct AlreadyRunning(PathBuf);

/// The kernel frees the lock when its holder dies, so there is never a stale one to clean up.
pub struct InstanceLock {
    _file: File,
}

impl InstanceLock {
    pub fn take(state: &StateFolder) -> Result<Self> {
        let path = state.daemon_lock();
        let failed = || format!("cannot lock {}", path.display());
        let file = open_private(&path).with_context(failed)?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _file: file }),
            Err(TryLockError::WouldBlock) => Err(AlreadyRunning(state.path().to_owned()).into()),
            Err(TryLockError::Error(error)) => Err(error).with_context(failed),
        }
    }
}

/// The socket's file, which is removed on drop.
pub struct Socket {
    path: PathBuf,
    pinned: Pinned,
}

impl Socket {
    /// The caller holds the [`InstanceLock`], so a socket that is already there is a dead daemon's.
    /// It also works in the state folder, which keeps a long home path out of the address.
    pub fn bind(state: &StateFolder) -> Result<(Self, UnixListener)> {
        let path = state.socket();
        let bind = || {
            fs::remove_file(&path).or_else(|error| {
                if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
            })?;
            let listener = UnixListener::bind(SOCKET_NAME)?;
            fs::set_permissions(&path, Permissions::from_mode(0o600)).map(|()| listener)
        };
        let listener = bind().with_context(|| format!("cannot listen at {}", path.display()))?;
        Ok((Self { pinned: Pinned::new([path.clone()]), path }, listener))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // If the folder was deleted and made anew, the socket there is another daemon's.
        if self.pinned.lost().is_none() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// Returns the first of the files to be deleted or replaced.
pub async fn removal_of(files: &Pinned) -> &Path {
    loop {
        tokio::time::sleep(REMOVAL_CHECK).await;
        if let Some(path) = files.lost() {
            return path;
        }
    }
}
