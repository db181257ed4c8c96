//! Finds the logs on disk.

use std::{
    fs::{FileType, Metadata},
    io::{self, ErrorKind},
    panic::resume_unwind,
    path::{Path, PathBuf},
    thread,
};

use chrono::Utc;
use foldhash::HashMap;
use stillroom::{agents::Agent, time::Time};

use super::database;
use crate::{
    fault::Warning,
    fs::{paths::resolve_links, stamp::Stamp, walk::walk},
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
        Self::of(path.to_owned(), &path.metadata().ok()?, agent)
    }

    fn of(path: PathBuf, metadata: &Metadata, agent: Agent) -> Option<Self> {
        // While a log is being compressed or restored both forms exist, and the plain one counts.
        let shadowed = is_compressed(&path) && path.with_extension("").exists();
        (metadata.is_file() && !shadowed).then(|| Self { path, agent, stamp: Stamp::of(metadata) })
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

    fn of(Root { folder, agent, .. }: &Root) -> Self {
        let (mut scan, layout) = (Self::default(), layout_of(*agent));
        // Files are judged as they are added, since few are not logs.
        let wanted = |path: &Path, kind: FileType| !(kind.is_dir() && (layout.skips_folder)(path));
        let mut add =
            |path, metadata: io::Result<&Metadata>| scan.add_entry(path, metadata, *agent);
        if let Some(file) = folder.metadata().ok().filter(Metadata::is_file) {
            add(folder.clone(), Ok(&file));
        } else if let Err(error) = walk(folder, wanted, &mut add) {
            add(folder.clone(), Err(error));
        }
        scan
    }

    fn add_entry(&mut self, path: PathBuf, metadata: io::Result<&Metadata>, agent: Agent) {
        match (metadata, (layout_of(agent).storage)(&path)) {
            (Ok(folder), _) if folder.is_dir() => self.folders.push((path, Stamp::of(folder))),
            (Ok(_), Some(Storage::Database)) => self.databases.push((path, agent)),
            (Ok(file), Some(_)) => self.add(LogFile::of(path, file, agent)),
            (Ok(_), None) => {}
            // A link to a folder above it hides nothing.
            (Err(error), _) if error.raw_os_error().is_none() => {}
            // What was just deleted is gone. A folder behind a dangling link is only away.
            (Err(error), storage)
                if error.kind() == ErrorKind::NotFound
                    && (storage.is_some() || !path.is_symlink()) => {}
            (Err(error), _) => {
                self.warnings.push(Warning::new(&path, format!("cannot be listed: {error}")));
                self.unseen.push(path);
            }
        }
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

/// Each root is walked on a thread of its own. This blocks.
pub fn scan(roots: &[Root]) -> Scan {
    let (present, missing): (Vec<_>, Vec<_>) = roots.iter().partition(|root| root.inode.is_some());
    let unseen = missing.into_iter().map(|root| root.folder.clone()).collect();
    let mut all = Scan { began_at: Utc::now(), unseen, ..Scan::default() };
    thread::scope(|scope| {
        let walks: Vec<_> =
            present.into_iter().map(|root| scope.spawn(|| Scan::of(root))).collect();
        for walk in walks {
            let Scan { files, databases, folders, unseen, warnings, .. } =
                walk.join().unwrap_or_else(|panic| resume_unwind(panic));
            all.files.extend(files);
            all.folders.extend(folders);
            all.unseen.extend(unseen);
            all.warnings.extend(warnings);
            // These are read here, since it takes the runtime that this thread belongs to.
            databases.into_iter().for_each(|(path, agent)| all.add_database(path, agent));
        }
    });
    all
}
