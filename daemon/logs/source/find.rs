//! Finds the logs on disk.

use std::{
    collections::HashMap,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use chrono::Utc;
use stillroom::{agents::Agent, time::Time};
use walkdir::WalkDir;

use super::database;
use crate::{
    fault::Warning,
    fs::{paths::resolve_links, stamp::Stamp},
    logs::formats::{Storage, layout_of},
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

/// Whether some agent would take this for a log, or for a database of them.
pub fn may_be_a_log(path: &Path) -> bool {
    Agent::ALL.into_iter().any(|agent| (layout_of(agent).storage)(path).is_some())
}

/// Whether a log is on disk. For a session in a database, only the database is looked for.
pub fn is_there(log: &Path) -> bool {
    log.exists() || log.parent().is_some_and(Path::is_file)
}

/// The logs in a database, and whether it has no others that cannot be read. This blocks.
pub fn sessions_in(database: &Path, agent: Agent) -> io::Result<(Vec<LogFile>, bool)> {
    let database::Listing { sessions, is_known_version } = database::list(database)?;
    let log = |(id, stamp)| LogFile { path: database.join::<String>(id), agent, stamp };
    Ok((sessions.into_iter().map(log).collect(), is_known_version))
}

#[derive(Default)]
pub struct Scan {
    pub began_at: Time,
    pub files: HashMap<String, LogFile>,
    /// The files that hold sessions. Those are among `files`.
    pub databases: Vec<(PathBuf, Agent)>,
    pub folders: Vec<(PathBuf, Stamp)>,
    /// Folders and databases that are missing or unreadable. A log under one of them is not known to be gone.
    pub unseen: Vec<PathBuf>,
    pub warnings: Vec<Warning>,
}

impl Scan {
    /// The logs that are files of their own.
    pub fn plain_files(&self) -> impl Iterator<Item = &LogFile> {
        self.files
            .values()
            .filter(|log| self.databases.iter().all(|(it, _)| log.path.parent() != Some(it)))
    }

    fn add(&mut self, logs: impl IntoIterator<Item = LogFile>) {
        self.files.extend(logs.into_iter().map(|log| (log.key(), log)));
    }

    fn add_database(&mut self, path: PathBuf, agent: Agent) {
        let trouble = match sessions_in(&path, agent) {
            Ok((sessions, is_known_version)) => {
                self.add(sessions);
                let label = agent.traits().label;
                (!is_known_version).then(|| format!("is from an unknown version of {label}"))
            }
            Err(error) => Some(format!("cannot be read: {error}")),
        };
        if let Some(reason) = trouble {
            self.warnings.push(Warning::new(&path, reason));
            self.unseen.push(path.clone());
        }
        self.databases.push((path, agent));
    }
}

/// This blocks.
pub fn scan(roots: &[Root]) -> Scan {
    let mut scan = Scan { began_at: Utc::now(), ..Scan::default() };
    for root in roots {
        if root.inode.is_none() {
            scan.unseen.push(root.folder.clone());
            continue;
        }
        let layout = layout_of(root.agent);
        let walk =
            WalkDir::new(&root.folder).follow_links(true).into_iter().filter_entry(|entry| {
                !(entry.depth() > 0
                    && entry.file_type().is_dir()
                    && (layout.skips_folder)(entry.path()))
            });
        for entry in walk {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    let stamp = entry.metadata().map(|metadata| Stamp::of(&metadata));
                    scan.folders.extend(stamp.ok().map(|stamp| (entry.into_path(), stamp)));
                }
                Ok(entry) => match (layout.storage)(entry.path()) {
                    Some(Storage::Database) => scan.add_database(entry.into_path(), root.agent),
                    Some(_) => scan.add(LogFile::at(entry.path(), root.agent)),
                    None => {}
                },
                Err(error) => {
                    let path = error.path().unwrap_or(&root.folder);
                    // A folder that was just deleted is gone. One behind a dangling link is only away.
                    let matters = |cause: &&io::Error| {
                        cause.kind() != ErrorKind::NotFound
                            || path.is_symlink() && (layout.storage)(path).is_none()
                    };
                    if let Some(cause) = error.io_error().filter(matters) {
                        scan.warnings
                            .push(Warning::new(path, format!("cannot be listed: {cause}")));
                        scan.unseen.push(path.to_owned());
                    }
                }
            }
        }
    }
    scan
}
