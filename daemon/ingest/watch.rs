//! Notices changes: by file events, and by polling for what events miss.

use std::{
    cmp::Reverse,
    ffi::OsStr,
    mem,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use chrono::TimeDelta;
use foldhash::HashMap;
use itertools::Itertools;
use stillroom::agents::Agent;
use tokio::task::spawn_blocking;

use super::inbox::Inbox;
use crate::{
    fault::Warning,
    fs::{
        stamp::Stamp,
        watch::{Change, Watcher},
    },
    logs::source::{LogFile, Root, Scan, may_be_a_log, scan, sessions_in},
};

/// The user's limit on inotify watches is shared with agents and editors. A log in a folder beyond
/// these is noticed by its session's hook, or by the next scan.
const MAX_WATCHES: usize = 512;
/// For this long, a folder without logs may yet get its first.
const NEW_FOLDER: TimeDelta = TimeDelta::days(2);

/// A cheap handle on the watcher of the source folders.
#[derive(Clone)]
pub struct LogWatch(Arc<Mutex<Watcher>>);

impl LogWatch {
    pub fn new(inbox: Arc<Inbox>) -> Self {
        Self(Arc::new(Mutex::new(Watcher::new(move |change| match change {
            Change::At { path, .. } if may_be_a_log(&path) => inbox.notice(path),
            Change::At { path, may_be_a_folder } => {
                if may_be_a_folder && (path.is_dir() || path.extension().is_none()) {
                    inbox.request_scan();
                }
            }
            Change::Lost => inbox.request_scan(),
        }))))
    }

    /// Finds the logs, and watches the folders that matter. Also says why it cannot. This blocks.
    pub fn scan(&self, roots: &[Root]) -> (Scan, Option<Warning>) {
        let mut watcher = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found = scan(roots);
        match watcher.watch(worth_watching(&found, roots)) {
            // Files that landed in a folder before its watch existed are never reported.
            Ok(true) => (scan(roots), None),
            Ok(false) => (found, None),
            Err(error) => {
                let reason =
                    format!("the logs cannot be watched, so they are polled instead: {error}");
                (
                    found,
                    Some(Warning::new(error.paths.first().cloned().unwrap_or_default(), reason)),
                )
            }
        }
    }
}

/// The roots, and below them the folders in which something happened last, with those above them.
fn worth_watching(scan: &Scan, roots: &[Root]) -> Vec<PathBuf> {
    let mut changed = HashMap::<&Path, i64>::default();
    // Most logs share their folder with many, and strings are quicker to compare than paths.
    let mut of_logs = HashMap::<&OsStr, i64>::default();
    for file in scan.plain_files() {
        let latest = of_logs.entry(file.path.parent().unwrap_or(&file.path).as_os_str());
        let latest = latest.or_insert(i64::MIN);
        *latest = file.stamp.modified_ns.max(*latest);
    }
    let of_logs = of_logs.into_iter().map(|(folder, at)| (Path::new(folder), at));
    let is_root = |folder: &Path| roots.iter().any(|root| root.folder == folder);
    let may_get_logs = scan.folders.iter().filter(|(folder, stamp)| {
        folder.parent().is_some_and(is_root) || scan.began_at - stamp.modified() < NEW_FOLDER
    });
    for (folder, at) in
        of_logs.chain(may_get_logs.map(|(folder, stamp)| (&**folder, stamp.modified_ns)))
    {
        for folder in folder.ancestors().take_while(|folder| !is_root(folder)) {
            let latest = changed.entry(folder).or_insert(i64::MIN);
            if *latest >= at {
                break;
            }
            *latest = at;
        }
    }
    let latest =
        changed.into_iter().k_smallest_by_key(MAX_WATCHES, |&(folder, at)| (Reverse(at), folder));
    let present = roots.iter().filter(|root| root.inode.is_some()).map(|root| &*root.folder);
    present.chain(latest.map(|(folder, _)| folder)).map(Path::to_owned).collect()
}

/// The most recently written logs. macOS reports no append while the writer holds the file open,
/// as some agents do (notify issue 240), so these are also checked on a timer.
#[derive(Default)]
pub struct ActiveLogs(HashMap<PathBuf, Stamp>);

impl ActiveLogs {
    const MOST: usize = 32;

    pub fn among<'a>(files: impl Iterator<Item = &'a LogFile>) -> Self {
        let newest = files.k_largest_by_key(Self::MOST, |file| file.stamp.modified_ns);
        Self(newest.map(|file| (file.path.clone(), file.stamp)).collect())
    }

    pub fn add(&mut self, file: &LogFile) {
        self.0.insert(file.path.clone(), file.stamp);
        if self.0.len() > Self::MOST
            && let Some(oldest) = self
                .0
                .iter()
                .min_by_key(|(_, stamp)| stamp.modified_ns)
                .map(|(path, _)| path.clone())
        {
            self.0.remove(&oldest);
        }
    }

    pub fn changed(&self) -> impl Iterator<Item = &Path> {
        let changed = self.0.iter().filter(|&(path, &stamp)| Stamp::read(path).ok() != Some(stamp));
        changed.map(|(path, _)| path.as_path())
    }
}

/// The databases of sessions, which are polled. An agent writes to one many times a second, and a
/// file event would not say which session has changed.
#[derive(Default)]
pub struct Databases(Vec<Database>);

struct Database {
    path: PathBuf,
    agent: Agent,
    /// Of the file and of its write-ahead log, just before the sessions were listed.
    stamps: [Option<Stamp>; 2],
    sessions: HashMap<PathBuf, Stamp>,
}

impl Databases {
    pub fn of(scan: &Scan) -> Self {
        let database = |(path, agent): &(PathBuf, Agent)| {
            let sessions = scan.files.values().filter(|log| log.path.parent() == Some(path));
            let sessions = sessions.map(|log| (log.path.clone(), log.stamp)).collect();
            Database { path: path.clone(), agent: *agent, stamps: [None; 2], sessions }
        };
        Self(scan.databases.iter().map(database).collect())
    }

    /// Whether a path is that of one of them, or of a session in one.
    pub fn contains(&self, path: &Path) -> bool {
        self.0.iter().any(|database| path.starts_with(&database.path))
    }

    /// The sessions that are new or have changed, or nothing if it takes a scan to tell.
    pub async fn changed(&mut self) -> Option<Vec<LogFile>> {
        let mut changed = Vec::new();
        for Database { path, agent, stamps, sessions } in &mut self.0 {
            let now = [&*path, &path.with_extension("db-wal")].map(|it| Stamp::read(it).ok());
            if mem::replace(stamps, now) == now {
                continue;
            }
            let (path, agent) = (path.clone(), *agent);
            let listed = match spawn_blocking(move || sessions_in(&path, agent)).await.ok()? {
                Ok((listed, _)) => listed,
                // A scan has reported it, and another would do no better.
                Err(_) if sessions.is_empty() && now[0].is_some() => continue,
                Err(_) => return None,
            };
            let count = listed.len();
            let is_changed =
                |log: &LogFile| sessions.insert(log.path.clone(), log.stamp) != Some(log.stamp);
            changed.extend(listed.into_iter().filter(is_changed));
            if sessions.len() > count {
                return None;
            }
        }
        Some(changed)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn polling_sees_growth_without_any_event() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.jsonl");
        fs::write(&path, "{}\n").unwrap();
        let active = ActiveLogs::among(LogFile::at(&path, Agent::Codex).iter());
        assert_eq!(active.changed().count(), 0);
        fs::write(&path, "{}\n{}\n").unwrap();
        assert_eq!(active.changed().collect_vec(), [&path]);
    }
}
