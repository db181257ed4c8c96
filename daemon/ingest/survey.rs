//! Finds the logs on disk, and works out how they differ from those in the index.

use std::{
    collections::HashMap,
    ffi::OsStr,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::{config::Source, fault::Warning, stamp::Stamp, store::logs::Head, transcript::Agent};

/// Claude Code spills tool output here, and some of that is JSON Lines too.
const TOOL_OUTPUT_FOLDER: &str = "tool-results";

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

/// Resolves as much of a path as exists, dangling links included, so that a folder has the same
/// name while its disk is away.
fn resolve_links(path: &Path) -> PathBuf {
    match path.canonicalize() {
        Ok(resolved) => resolved,
        Err(error) => {
            match (path.parent().map(resolve_links), path.read_link(), path.file_name()) {
                (Some(parent), Ok(target), _) if error.kind() == ErrorKind::NotFound => {
                    resolve_links(&parent.join(target))
                }
                (Some(parent), _, Some(name)) => parent.join(name),
                _ => path.to_owned(),
            }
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
        // While Codex compresses or restores a rollout both forms exist, and the plain one counts.
        let shadowed = is_compressed(path) && path.with_extension("").exists();
        (!shadowed).then(|| Self { path: path.to_owned(), agent, stamp: Stamp::of(&metadata) })
    }

    /// The name that the index knows it by.
    pub fn key(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}

pub fn is_compressed(path: &Path) -> bool {
    path.extension() == Some(OsStr::new("zst"))
}

/// A log's file name without its extensions, or nothing if the path is not that of a log.
pub fn log_stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    let stem = name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")?;
    (!path.parent()?.ends_with(TOOL_OUTPUT_FOLDER)).then_some(stem)
}

#[derive(Default)]
pub struct Survey {
    pub files: HashMap<String, LogFile>,
    /// Folders that are missing or unreadable. A log under one of them is not known to be gone.
    unseen: Vec<PathBuf>,
    pub warnings: Vec<Warning>,
}

pub fn survey(roots: &[Root]) -> Survey {
    let mut survey = Survey::default();
    for root in roots {
        if root.inode.is_none() {
            survey.unseen.push(root.folder.clone());
            continue;
        }
        let walk = WalkDir::new(&root.folder).follow_links(true).into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != TOOL_OUTPUT_FOLDER) {
            match entry {
                Ok(entry) if log_stem(entry.path()).is_some() => {
                    survey.files.extend(
                        LogFile::at(entry.path(), root.agent).map(|file| (file.key(), file)),
                    );
                }
                Ok(_) => {}
                Err(error) => {
                    if let Some(cause) =
                        error.io_error().filter(|cause| cause.kind() != ErrorKind::NotFound)
                    {
                        let path = error.path().unwrap_or(&root.folder);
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

/// A log with bytes to read.
#[derive(Clone, Debug)]
pub struct Unread {
    pub file: LogFile,
    pub bytes: u64,
}

#[derive(Debug, Default)]
pub struct Plan {
    /// `(from, to)`. A moved log keeps its cursor.
    pub moved: Vec<(String, String)>,
    /// Oldest first.
    pub unread: Vec<Unread>,
    pub gone: Vec<String>,
}

impl Survey {
    pub fn plan(&self, known: Vec<Head>) -> Plan {
        let identity =
            |path: &Path, stamp: Stamp| (stamp.inode, path.file_name().map(OsStr::to_owned));
        let (present, missing): (Vec<_>, Vec<_>) =
            known.into_iter().partition(|head| self.files.contains_key(&head.path));
        let mut present: HashMap<_, _> =
            present.into_iter().map(|head| (head.path.clone(), head)).collect();
        let mut newcomers: HashMap<_, _> = (self.files.iter())
            .filter(|(key, _)| !present.contains_key(*key))
            .map(|(key, file)| (identity(&file.path, file.stamp), key))
            .collect();

        let mut plan = Plan::default();
        for head in missing {
            let path = Path::new(&head.path);
            if let Some(to) = newcomers.remove(&identity(path, head.stamp)) {
                plan.moved.push((head.path.clone(), to.clone()));
                present.insert(to.clone(), head);
            } else if !self.unseen.iter().any(|folder| path.starts_with(folder)) {
                plan.gone.push(head.path);
            }
        }
        for (key, file) in &self.files {
            let head = present.get(key);
            if !head.is_some_and(|head| head.is_current(file.agent, file.stamp)) {
                let read = head.map(|head| head.offset).filter(|&offset| offset < file.stamp.size);
                plan.unread.push(Unread {
                    file: file.clone(),
                    bytes: file.stamp.size.abs_diff(read.unwrap_or(0)),
                });
            }
        }
        plan.unread.sort_by_key(|unread| unread.file.stamp.modified_ns);
        plan
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transcript;

    fn stamp(inode: i64) -> Stamp {
        Stamp { inode, size: 10, modified_ns: -inode }
    }

    fn head(path: &str, inode: i64) -> Head {
        let (agent, parser_version) = (Agent::Codex, transcript::VERSION);
        Head {
            path: path.into(),
            agent,
            stamp: stamp(inode),
            caught_up: true,
            parser_version,
            error: None,
            offset: 10,
        }
    }

    #[test]
    fn a_plan_tells_moved_new_gone_and_unseen_logs_apart() {
        let on_disk = [("/archive/a.jsonl", 1), ("/live/new.jsonl", 4), ("/live/old.jsonl", 5)];
        let file = |(path, inode): (&str, i64)| {
            (path.into(), LogFile { path: path.into(), agent: Agent::Codex, stamp: stamp(inode) })
        };
        let survey = Survey {
            files: on_disk.map(file).into(),
            unseen: vec!["/away".into()],
            warnings: Vec::new(),
        };

        let plan = survey.plan(vec![
            head("/live/a.jsonl", 1),
            head("/live/b.jsonl", 2),
            head("/away/c.jsonl", 3),
        ]);

        assert_eq!(plan.moved, [("/live/a.jsonl".to_owned(), "/archive/a.jsonl".to_owned())]);
        assert_eq!(plan.gone, ["/live/b.jsonl"]);
        let unread: Vec<_> = plan.unread.iter().map(|unread| unread.file.key()).collect();
        assert_eq!(unread, ["/live/old.jsonl", "/live/new.jsonl"]);
    }
}
