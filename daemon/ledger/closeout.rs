//! How a sync ended, and whether it keeps ending that way. Pure.

use std::{
    io,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::LedgerPaths;
use crate::digest;

/// The fields are in the state file's order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Closeout {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocker_fingerprint: Option<String>,
    pub blocker_occurrences: u64,
    pub reason: String,
    pub stable: bool,
    pub state: State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Settled,
    LiveFrontier,
    Blocked,
}

impl Closeout {
    pub fn before_any_sync() -> Self {
        Self { reason: "no_prior_sync".to_owned(), ..Self::default() }
    }

    pub fn next(&self, rows_added: u64, failures: &[Failure]) -> Self {
        if failures.is_empty() {
            let (state, reason) = if rows_added > 0 {
                (State::LiveFrontier, "entries_appended")
            } else {
                (State::Settled, "no_new_entries")
            };
            return Self { state, reason: reason.to_owned(), ..Self::default() };
        }
        let fingerprint =
            Some(digest::full(failures.iter().map(Failure::signature).sorted().dedup().join("\n")));
        let again = self.state == State::Blocked && self.blocker_fingerprint == fingerprint;
        Self {
            blocker_fingerprint: fingerprint,
            blocker_occurrences: if again { self.blocker_occurrences.saturating_add(1) } else { 1 },
            reason: "files_failed".to_owned(),
            stable: again,
            state: State::Blocked,
        }
    }
}

/// An I/O error with the path that it is about.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {error}", path.display())]
pub struct Blocker {
    pub path: PathBuf,
    pub error: io::Error,
}

impl Blocker {
    pub fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self { path: path.to_owned(), error }
    }
}

/// A failure in ag-ledger's terms, which are Python's: scripts match on them.
#[derive(Clone, Debug)]
pub struct Failure {
    pub path: String,
    pub operation: &'static str,
    pub error: String,
    pub error_type: &'static str,
    pub kind: String,
    pub scope: &'static str,
}

impl Failure {
    pub const SYNC_LOG: &str = "sync_rollout";
    pub const PERSIST_CLOSEOUT: &str = "persist_closeout";

    pub fn new(
        operation: &'static str,
        path: &Path,
        blocker: &Blocker,
        place: &LedgerPaths,
    ) -> Self {
        let (path, cause) = (path.display().to_string(), &blocker.error);
        let Some(number) = cause.raw_os_error() else {
            let (error, kind) =
                (format!("Invalid data in {}: {cause}", blocker.path.display()), "ValueError");
            return Self {
                path,
                operation,
                error,
                error_type: kind,
                kind: kind.to_owned(),
                scope: "unknown",
            };
        };
        let (error_type, kind) = match Errno::from_raw_os_error(number) {
            Errno::ACCESS | Errno::PERM => ("PermissionError", Some("permission_denied")),
            Errno::EXIST => ("FileExistsError", Some("path_conflict")),
            Errno::NOENT => ("FileNotFoundError", Some("missing_path")),
            Errno::ROFS => ("OSError", Some("read_only_filesystem")),
            Errno::NOTDIR => ("NotADirectoryError", None),
            Errno::ISDIR => ("IsADirectoryError", None),
            _ => ("OSError", None),
        };
        let scope = if blocker.path.starts_with(place.data()) {
            "ledger_data"
        } else if blocker
            .path
            .parent()
            .zip(place.state_file.parent())
            .is_some_and(|(own, state)| own.starts_with(state))
        {
            "sync_state"
        } else {
            "other"
        };
        let description = cause.to_string().replace(&format!(" (os error {number})"), "");
        let error = format!("[Errno {number}] {description}: '{}'", blocker.path.display());
        Self {
            path,
            operation,
            error,
            error_type,
            kind: kind.map_or_else(|| format!("os_error_{number}"), str::to_owned),
            scope,
        }
    }

    /// A blocker that would stop any log is the same blocker whichever logs ran into it.
    fn signature(&self) -> String {
        let Self { path, operation, error, kind, scope, .. } = self;
        match kind.as_str() {
            "permission_denied" | "read_only_filesystem" | "path_conflict" => {
                format!("{operation}:{kind}:{scope}")
            }
            _ => format!("{operation}:{kind}:{scope}:{path}:{error}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(log: &str, errno: Errno) -> Failure {
        let place = LedgerPaths { root: "/l".into(), state_file: "/l/state/s.json".into() };
        Failure::new(
            Failure::SYNC_LOG,
            Path::new(log),
            &Blocker::at(Path::new("/l/data"))(errno.into()),
            &place,
        )
    }

    #[test]
    fn a_blocker_is_described_and_fingerprinted_as_ag_ledger_does() {
        let failures = [failure("/a", Errno::EXIST), failure("/b", Errno::EXIST)];
        assert_eq!(failures[0].error, "[Errno 17] File exists: '/l/data'");
        let fingerprint = Closeout::before_any_sync().next(1, &failures).blocker_fingerprint;
        assert_eq!(
            fingerprint.unwrap(),
            "bbdb0054fc961c592cee36abbc3d5fee335fdc2a647b41aec7d07b9ac04babbe"
        );
    }

    #[test]
    fn only_the_same_blocker_twice_in_a_row_is_stable() {
        let mut closeout = Closeout::before_any_sync();
        let runs =
            [Some(Errno::EXIST), Some(Errno::EXIST), Some(Errno::ROFS), None, Some(Errno::ROFS)]
                .map(|errno| {
                    closeout = closeout.next(0, errno.map(|errno| failure("/a", errno)).as_slice());
                    (closeout.blocker_occurrences, closeout.stable)
                });
        assert_eq!(runs, [(1, false), (2, true), (1, false), (0, false), (1, false)]);
    }
}
