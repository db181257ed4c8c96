//! Notices changes: by file events, and by polling for what events miss.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;
use notify::{
    Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
    event::{CreateKind, ModifyKind, RemoveKind},
};

use super::inbox::Inbox;
use crate::{
    fault::Warning,
    fs::stamp::Stamp,
    logs::source::{LogFile, Root, log_stem},
};

/// Watches the source folders for as long as it is kept.
#[derive(Default)]
pub struct Watch {
    _watcher: Option<RecommendedWatcher>,
    /// The folders that send no events, and so must be surveyed on a timer.
    pub failures: Vec<Warning>,
}

impl Watch {
    pub fn new(roots: &[Root], inbox: Arc<Inbox>) -> Self {
        // By default, opening a file is an event, and our own reads would wake us.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(move |event| relay(event, &inbox), config);
        let failure = |root: &Root| {
            let error = match &mut watcher {
                Ok(watcher) => {
                    watcher.watch(&root.folder, RecursiveMode::Recursive).err()?.to_string()
                }
                Err(error) => error.to_string(),
            };
            Some(Warning::new(
                &root.folder,
                format!("cannot be watched, so it is polled instead: {error}"),
            ))
        };
        let failures =
            roots.iter().filter(|root| root.inode.is_some()).filter_map(failure).collect();
        Self { _watcher: watcher.ok(), failures }
    }
}

fn relay(event: notify::Result<Event>, inbox: &Inbox) {
    let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
        return inbox.request_survey();
    };
    // Files that land in a folder before its watch exists are never reported.
    let may_be_a_folder = matches!(
        event.kind,
        EventKind::Create(CreateKind::Folder)
            | EventKind::Remove(RemoveKind::Folder)
            | EventKind::Modify(ModifyKind::Name(_))
    );
    for path in event.paths {
        if log_stem(&path).is_some() {
            inbox.notice(path);
        } else if may_be_a_folder && (path.is_dir() || path.extension().is_none()) {
            inbox.request_survey();
        }
    }
}

/// The most recently written logs. macOS reports no append while the writer holds the file open,
/// as Codex does (notify issue 240), so these are also checked on a timer.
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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use stillroom::agents::Agent;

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
