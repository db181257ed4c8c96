//! Which of an agent's files are logs, and how each is kept. Only paths are looked at.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

/// What the code around a format needs to know of it.
pub struct Layout {
    /// Raise this when the reading of the format changes.
    pub version: i64,
    /// Nothing for a file that is no log.
    pub storage: fn(&Path) -> Option<Storage>,
    /// Whether a folder within a source holds no logs.
    pub skips_folder: fn(&Path) -> bool,
    /// The session's id, unless the log names another.
    pub session: fn(&Path) -> &str,
    /// The file that names a session's working directory, where its log does not.
    pub cwd_file: fn(&Path) -> Option<PathBuf>,
    /// Whether the agent deletes from a log what a person undoes.
    pub rewinds_by_deleting: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// JSON Lines that are appended to. They may be compressed.
    Lines,
    /// One JSON object, which is written anew at each change.
    Document,
    /// A SQLite database of sessions.
    Database,
    /// One session in such a database. Its path is that of the database, and then its id.
    Session,
}

impl Layout {
    /// Every file of JSON Lines is a log, and is named after its session.
    pub const fn of_lines(version: i64) -> Self {
        Self {
            version,
            storage: lines,
            skips_folder: |_| false,
            session: stem,
            cwd_file: |_| None,
            rewinds_by_deleting: false,
        }
    }
}

pub fn lines(path: &Path) -> Option<Storage> {
    let path = path.as_os_str().as_encoded_bytes();
    (path.ends_with(b".jsonl") || path.ends_with(b".jsonl.zst")).then_some(Storage::Lines)
}

/// A file's name without the extensions of JSON Lines.
pub fn stem(path: &Path) -> &str {
    let name = name(path);
    name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl").unwrap_or(name)
}

pub fn name(path: &Path) -> &str {
    name_above(path, 0)
}

/// The name of the folder that is so many levels above a path.
pub fn name_above(path: &Path, levels: usize) -> &str {
    let folder = path.ancestors().nth(levels);
    folder.and_then(Path::file_name).and_then(OsStr::to_str).unwrap_or_default()
}
