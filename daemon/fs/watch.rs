//! File events, for the logs and for the vault.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use notify::{
    ErrorKind, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _,
    event::{CreateKind, ModifyKind, RemoveKind},
};

use super::stamp::Stamp;

/// On Linux each folder takes one of the user's watches. Elsewhere a tree takes no more than its top.
const WATCHES_EACH_FOLDER: bool = cfg!(target_os = "linux");

pub enum Change {
    At {
        path: PathBuf,
        may_be_a_folder: bool,
    },
    /// Events were dropped, so anything may have changed.
    Lost,
}

/// Reports changes in some folders, on a thread of its own, for as long as it is kept.
pub struct Watcher {
    report: Arc<dyn Fn(Change) + Send + Sync>,
    events: Option<RecommendedWatcher>,
    /// Each with its inode, since a watch does not pass to a folder that takes the same name.
    watched: HashMap<PathBuf, i64>,
    /// Set by an event that may have ended a watch, although name and inode are as they were.
    in_doubt: Arc<AtomicBool>,
}

impl Watcher {
    pub fn new(report: impl Fn(Change) + Send + Sync + 'static) -> Self {
        let in_doubt = Arc::<AtomicBool>::default();
        let doubt = Arc::clone(&in_doubt);
        let report = Arc::new(move |change| {
            let is_of_a_file = matches!(change, Change::At { may_be_a_folder: false, .. });
            doubt.fetch_or(!is_of_a_file, Ordering::SeqCst);
            report(change);
        });
        Self { report, events: None, watched: HashMap::new(), in_doubt }
    }

    /// Watches these folders and no others, and says whether any is new. If one cannot be watched
    /// the caller must poll anyway, so all watches are given back. This blocks.
    pub fn watch(&mut self, folders: Vec<PathBuf>) -> notify::Result<bool> {
        let outcome = self.try_watch(folders.into_iter().collect());
        if outcome.is_err() {
            (self.events, self.watched) = (None, HashMap::new());
        }
        outcome
    }

    fn try_watch(&mut self, folders: HashSet<PathBuf>) -> notify::Result<bool> {
        let is_covered = |folder: &&PathBuf| {
            !WATCHES_EACH_FOLDER && folder.ancestors().skip(1).any(|above| folders.contains(above))
        };
        let with_inode = |folder: &PathBuf| Some((folder.clone(), Stamp::read(folder).ok()?.inode));
        let wanted: HashMap<_, _> =
            folders.iter().filter(|folder| !is_covered(folder)).filter_map(with_inode).collect();
        let events = match &mut self.events {
            Some(events) => events,
            None if wanted.is_empty() => return Ok(false),
            None => self.events.insert(start(Arc::clone(&self.report))?),
        };
        for (folder, _) in
            self.watched.extract_if(|folder, inode| wanted.get(folder) != Some(inode))
        {
            // The watch of a folder that was deleted is gone already.
            let _ = events.unwatch(&folder);
        }
        let mode = if WATCHES_EACH_FOLDER {
            RecursiveMode::NonRecursive
        } else {
            RecursiveMode::Recursive
        };
        let (mut is_any_new, in_doubt) = (false, self.in_doubt.swap(false, Ordering::SeqCst));
        for (folder, inode) in wanted {
            if WATCHES_EACH_FOLDER && in_doubt || !self.watched.contains_key(&folder) {
                match events.watch(&folder, mode) {
                    Err(error) if matches!(error.kind, ErrorKind::PathNotFound) => continue,
                    outcome => outcome?,
                }
            }
            is_any_new |= self.watched.insert(folder, inode).is_none();
        }
        Ok(is_any_new)
    }
}

fn start(report: Arc<dyn Fn(Change) + Send + Sync>) -> notify::Result<RecommendedWatcher> {
    let relay = move |event: notify::Result<Event>| {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            return report(Change::Lost);
        };
        let may_be_a_folder = matches!(
            event.kind,
            EventKind::Create(CreateKind::Folder)
                | EventKind::Remove(RemoveKind::Folder)
                | EventKind::Modify(ModifyKind::Name(_))
        );
        event.paths.into_iter().for_each(|path| report(Change::At { path, may_be_a_folder }));
    };
    // By default, opening a file is an event, and our own reads would wake us.
    RecommendedWatcher::new(relay, notify::Config::default().with_event_kinds(EventKindMask::CORE))
}
