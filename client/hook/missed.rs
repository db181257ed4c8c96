//! Remembers that a session has yet to be given its opening: the context injected at its start.
//!
//! A hook that runs out of time ends at once, and can tell nobody. So the hook of a session's
//! start leaves a marker first, and removes it once it has answered. A prompt that finds one makes
//! up for it.

use std::{
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
    time::Duration,
};

use stillroom::places::StateFolder;

/// A session that had no prompt for this long is not waited for.
const LIFETIME: Duration = Duration::from_hours(7 * 24);

/// A failure to keep a marker costs at most one opening, so none is reported.
pub struct PendingOpening(PathBuf);

impl PendingOpening {
    /// `None` for a session that has no name to be known by.
    pub fn of(state: &StateFolder, session: &str) -> Option<Self> {
        (!session.is_empty()).then(|| Self(folder(state).join(hex::encode(session))))
    }

    /// `source` is the agent's word for how the session started.
    pub fn create(&self, source: &str) {
        if let Some(folder) = self.0.parent() {
            let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
            let _ = made.and_then(|()| fs::write(&self.0, source));
        }
    }

    /// The source that it was left with, if it is still there.
    pub fn source(&self) -> Option<String> {
        fs::read_to_string(&self.0).ok()
    }

    pub fn remove(self) {
        let _ = fs::remove_file(self.0);
    }
}

/// Removes the markers of sessions that never had a prompt.
pub fn sweep(state: &StateFolder) {
    for entry in fs::read_dir(folder(state)).into_iter().flatten().flatten() {
        let written = entry.metadata().and_then(|metadata| metadata.modified());
        if written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LIFETIME)) {
            PendingOpening(entry.path()).remove();
        }
    }
}

fn folder(state: &StateFolder) -> PathBuf {
    state.path().join("missed-openings")
}
