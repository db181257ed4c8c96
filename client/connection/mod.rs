//! Reaching the daemon: finding it, starting it, replacing it after an upgrade, stopping it.
//!
//! Whoever starts or stops a daemon holds the [`StartLock`] and looks again once they have it, so
//! a burst of clients agrees on one daemon.

mod process;
mod socket;

use std::{cmp::Ordering, time::Duration};

use anyhow::{Result, bail};
use semver::Version;
use stillroom::{
    VERSION,
    places::StateFolder,
    time::{self, Time},
    v1::{HelloRequest, HelloResponse},
};
use tokio::time::timeout;
use tonic::Code;

use self::process::StartLock;

pub use self::socket::{Connection, find};

/// Hello does no work, so only a stuck daemon takes this long.
const HELLO_DEADLINE: Duration = Duration::from_secs(5);

/// A daemon that has answered.
pub struct Running {
    pub connection: Connection,
    pub hello: HelloResponse,
}

/// Returns an up-to-date daemon, starting or replacing one if need be.
pub async fn open(state: &StateFolder) -> Result<Running> {
    if let Some(running) = greet(state).await?
        && !is_outdated(&running.hello)
    {
        return Ok(running);
    }
    let lock = StartLock::take(state).await?;
    match greet(state).await? {
        Some(running) if !is_outdated(&running.hello) => return Ok(running),
        Some(outdated) => {
            drop(outdated);
            process::stop(&lock).await?;
        }
        None => {}
    }
    // Whatever starts now is accepted, so a mismatched installation cannot cause a loop.
    process::start(&lock, greet).await
}

/// For hooks, which have no time for a greeting and never replace a daemon.
pub async fn open_unchecked(state: &StateFolder) -> Result<Connection> {
    if let Some(connection) = find(state).await? {
        return Ok(connection);
    }
    let lock = StartLock::take(state).await?;
    match find(state).await? {
        Some(connection) => Ok(connection),
        None => process::start(&lock, find).await,
    }
}

/// Stops the daemon. Returns its pid, or `None` if none ran.
pub async fn stop(state: &StateFolder) -> Result<Option<u32>> {
    // Looking first leaves no state folder behind on a machine that never had one.
    if socket::owner(state).await?.is_none() && !process::daemon_is_alive(state)? {
        return Ok(None);
    }
    process::stop(&StartLock::take(state).await?).await
}

pub async fn restart(state: &StateFolder) -> Result<Running> {
    let lock = StartLock::take(state).await?;
    process::stop(&lock).await?;
    process::start(&lock, greet).await
}

async fn greet(state: &StateFolder) -> Result<Option<Running>> {
    let Some(connection) = find(state).await? else { return Ok(None) };
    match timeout(HELLO_DEADLINE, connection.daemon().hello(HelloRequest {})).await {
        Ok(Ok(hello)) => Ok(Some(Running { connection, hello: hello.into_inner() })),
        Ok(Err(status))
            if matches!(status.code(), Code::Unimplemented | Code::PermissionDenied) =>
        {
            Err(status.into())
        }
        // It hung up, as a daemon on its way out does.
        Ok(Err(_)) => Ok(None),
        Err(_) => {
            bail!("the daemon is running but does not answer. Run `stillroom daemon restart`.")
        }
    }
}

struct Build<'a> {
    version: &'a str,
    written: Option<Time>,
}

/// Whether the running daemon is older than the one installed with this client. If any difference
/// counted, two installations would take turns in replacing each other's daemon.
fn is_outdated(daemon: &HelloResponse) -> bool {
    let written = process::sibling().and_then(|path| path.metadata().ok()?.modified().ok());
    let installed = Build { version: VERSION, written: written.map(Time::from) };
    let running =
        Build { version: &daemon.version, written: daemon.built_at.and_then(time::from_wire) };
    running.compare(&installed) == Some(Ordering::Less)
}

impl Build<'_> {
    /// `None` when there is no telling.
    fn compare(&self, other: &Self) -> Option<Ordering> {
        let (ours, theirs) = (Version::parse(self.version), Version::parse(other.version));
        match ours.ok()?.cmp_precedence(&theirs.ok()?) {
            Ordering::Equal => Some(self.written?.cmp(&other.written?)),
            unequal => Some(unequal),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(version: &str, second: i64) -> Build<'_> {
        Build { version, written: Time::from_timestamp(second, 0) }
    }

    #[test]
    fn the_version_decides_and_the_file_time_breaks_a_tie() {
        assert_eq!(build("0.9.0", 2).compare(&build("0.10.0", 1)), Some(Ordering::Less));
        assert_eq!(build("0.2.0", 1).compare(&build("0.1.0", 2)), Some(Ordering::Greater));
        assert_eq!(build("0.1.0", 1).compare(&build("0.1.0", 2)), Some(Ordering::Less));
    }

    #[test]
    fn an_unknown_build_is_never_called_older() {
        assert_eq!(build("nightly", 1).compare(&build("0.1.0", 2)), None);
        assert_eq!(Build { version: "0.1.0", written: None }.compare(&build("0.1.0", 2)), None);
    }
}
