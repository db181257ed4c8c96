//! Finds the logs on disk.

use std::{
    collections::HashMap,
    ffi::OsStr,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use chrono::Utc;
use stillroom::{agents::Agent, time::Time};
use walkdir::WalkDir;

use crate::{
    fault::Warning,
    fs::{paths::resolve_links, stamp::Stamp},
    logs::formats::is_no_log,
};

/// A folder of logs. It need not exist yet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub agent: Agent,
    pub folder: PathBuf,
}

/// A source folder as it stands now.
#[derive(Clone, Debug, PartialEq)]
pub struct Root {
    pub agent: Agent,
    /// With symbolic links resolved, which is how file events name it.
    pub folder: PathBuf,
    /// Nothing while the folder is missing. A new number means that it was replaced.
    pub inode: Option<i64>,
}

impl Root {
    pub fn of(source: &Source) -> Self {
        let folder = resolve_links(&source.folder);
        Self {
            agent: source.agent,
            inode: Stamp::read(&folder).ok().map(|stamp| stamp.inode),
            folder,
        }
    }
}

#[derive(Clone, Debug)]
pub struct LogFile {
    pub path: PathBuf,
    pub agent: Agent,
    pub stamp: Stamp,
}

impl LogFile {
    /// The log at a path, if there is one and it counts.
    pub fn at(path: &Path, agent: Agent) -> Option<Self> {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        // While a log is being compressed or restored both forms exist, and the plain one counts.
        let shadowed = is_compressed(path) && path.with_extension("").exists();
        (!shadowed).then(|| Self { path: path.to_owned(), agent, stamp: Stamp::of(&metadata) })
    }

    /// The name that the index knows it by.
    pub fn key(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}

pub(super) fn is_compressed(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b".zst")
}

/// A log's file name without its extensions, or nothing if the path is not that of a log.
pub fn log_stem(path: &Path) -> Option<&str> {
    let stem = without_extensions(path.file_name()?)?;
    (!is_no_log(path)).then_some(stem)
}

fn without_extensions(name: &OsStr) -> Option<&str> {
    let name = name.to_str()?;
    name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")
}

#[derive(Default)]
pub struct Survey {
    pub began_at: Time,
    pub files: HashMap<String, LogFile>,
    pub folders: Vec<(PathBuf, Stamp)>,
    /// Folders that are missing or unreadable. A log under one of them is not known to be gone.
    pub unseen: Vec<PathBuf>,
    pub warnings: Vec<Warning>,
}

/// This blocks.
pub fn survey(roots: &[Root]) -> Survey {
    let mut survey = Survey { began_at: Utc::now(), ..Survey::default() };
    for root in roots {
        if root.inode.is_none() {
            survey.unseen.push(root.folder.clone());
            continue;
        }
        let walk = WalkDir::new(&root.folder).follow_links(true).into_iter();
        for entry in walk.filter_entry(|entry| !is_no_log(entry.path())) {
            match entry {
                Ok(entry) if without_extensions(entry.file_name()).is_some() => {
                    survey.files.extend(
                        LogFile::at(entry.path(), root.agent).map(|file| (file.key(), file)),
                    );
                }
                Ok(entry) if entry.file_type().is_dir() => {
                    let stamp = entry.metadata().map(|metadata| Stamp::of(&metadata));
                    survey.folders.extend(stamp.ok().map(|stamp| (entry.into_path(), stamp)));
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(&root.folder);
                    // A folder that was just deleted is gone. One behind a dangling link is only away.
                    let matters = |cause: &&io::Error| {
                        cause.kind() != ErrorKind::NotFound
                            || path.is_symlink() && log_stem(path).is_none()
                    };
                    if let Some(cause) = error.io_error().filter(matters) {
                        survey
                            .warnings
                            .push(Warning::new(path, format!("cannot be listed: {cause}")));
                        survey.unseen.push(path.to_owned());
                    }
                }
            }
        }
    }
    survey
}
