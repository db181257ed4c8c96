//! ag-ledger's `sync-state.json`: the last closeout, and what each log has yielded.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs::{self, Permissions},
    io::ErrorKind,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    closeout::{Blocker, Closeout},
    row::log_name,
};
use crate::{
    fault::Fault,
    fs::{files::temp_files, stamp::Stamp},
};

const VERSION: u64 = 1;

/// The fields are in the file's order.
#[derive(Serialize)]
pub struct StateFile {
    pub closeout: Closeout,
    pub files: BTreeMap<String, LogState>,
    version: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LogState {
    pub emitted_source_keys: BTreeSet<String>,
    pub mtime_ns: i64,
    pub size: i64,
}

impl LogState {
    pub fn matches(&self, stamp: Stamp) -> bool {
        (self.size, self.mtime_ns) == (stamp.size, stamp.modified_ns)
    }
}

impl Default for StateFile {
    fn default() -> Self {
        Self { closeout: Closeout::before_any_sync(), files: BTreeMap::new(), version: VERSION }
    }
}

impl StateFile {
    /// Returns nothing if there is no such file. This blocks.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        match fs::read(path) {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory
                ) =>
            {
                Ok(None)
            }
            bytes => Self::parse(
                &bytes.with_context(|| format!("cannot read {}", path.display()))?,
                path,
            )
            .map(Some),
        }
    }

    fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let invalid = |what| Fault::Invalid(format!("{what} in {}", path.display()));
        let mut state: Value =
            serde_json::from_slice(bytes).map_err(|_| invalid("Invalid sync state JSON"))?;
        ensure!(
            state["version"] == VERSION && state["files"].is_object(),
            invalid("Unsupported sync state format")
        );
        let files: BTreeMap<String, Value> = serde_json::from_value(state["files"].take())?;
        let closeout = Closeout::deserialize(&state["closeout"])
            .ok()
            .filter(|closeout| !closeout.reason.is_empty());
        Ok(Self {
            closeout: closeout.unwrap_or_else(Closeout::before_any_sync),
            // An entry that makes no sense only has its log read again.
            files: files
                .into_iter()
                .filter_map(|(path, entry)| Some((path, serde_json::from_value(entry).ok()?)))
                .collect(),
            version: VERSION,
        })
    }

    /// Replaces the file in one step. This blocks.
    pub fn write(&self, path: &Path) -> Result<(), Blocker> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder).map_err(Blocker::at(folder))?;
        let replace = || {
            let json = [&serde_json::to_vec_pretty(self)?[..], b"\n"].concat();
            temp_files::write(path, &json, Some(Permissions::from_mode(0o600)))?.persist(path)?;
            Ok(())
        };
        replace().map_err(Blocker::at(path))
    }

    /// Says whether a key of this log is listed, also under a path that the log has since left.
    pub fn emitted_by(&self, log: &Path) -> impl Fn(&str) -> bool {
        let same_log =
            self.files.iter().filter(|(path, _)| log_name(Path::new(path)) == log_name(log));
        let listed: HashSet<_> = same_log
            .flat_map(|(path, entry)| {
                entry.emitted_source_keys.iter().filter_map(move |key| key.strip_prefix(path))
            })
            .collect();
        let path = log.to_string_lossy();
        move |key| {
            key.strip_prefix(&*path).is_some_and(|line_and_kind| listed.contains(line_and_kind))
        }
    }
}
