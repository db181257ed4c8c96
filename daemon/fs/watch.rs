//! File events, for the logs and for the vault.

use std::{
    collections::{HashMap, HashSet},
    os::unix::fs::MetadataExt,
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use notify::{
    ErrorKind, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _,
    event::{CreateKind, ModifyKind, RemoveKind},
};

/// On Linux each folder takes one of the user's watches. Elsewhere a tree takes no more than its top.
const WATCHES_EACH_FOLDER: bool = cfg!(target_os = "linux");

/// Two folders that are made within this time may be given the same time of birth.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);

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
    /// A watch does not pass to another folder that takes the same name.
    watched: HashMap<PathBuf, Identity>,
}

/// A folder's inode and time of birth. A new folder often gets the inode of one just deleted.
type Identity = (u64, Option<SystemTime>);

impl Watcher {
    pub fn new(report: impl Fn(Change) + Send + Sync + 'static) -> Self {
        Self { report: Arc::new(report), events: None, watched: HashMap::new() }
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
        let identified = |folder: &PathBuf| {
            let metadata = folder.metadata().ok()?;
            Some((folder.clone(), (metadata.ino(), metadata.created().ok())))
        };
        let wanted: HashMap<_, _> =
            folders.iter().filter(|folder| !is_covered(folder)).filter_map(identified).collect();
        let events = match &mut self.events {
            Some(events) => events,
            None if wanted.is_empty() => return Ok(false),
            None => self.events.insert(start(Arc::clone(&self.report))?),
        };
        for (folder, _) in
            self.watched.extract_if(|folder, identity| wanted.get(folder) != Some(identity))
        {
            // The watch of a folder that was deleted is gone already.
            let _ = events.unwatch(&folder);
        }
        let mode = if WATCHES_EACH_FOLDER {
            RecursiveMode::NonRecursive
        } else {
            RecursiveMode::Recursive
        };
        let mut is_any_new = false;
        for (folder, identity @ (_, born)) in wanted {
            let is_certain =
                born.is_some_and(|it| it.elapsed().is_ok_and(|age| age > COARSEST_CLOCK));
            if WATCHES_EACH_FOLDER && !is_certain || !self.watched.contains_key(&folder) {
                match events.watch(&folder, mode) {
                    Err(error) if matches!(error.kind, ErrorKind::PathNotFound) => continue,
                    outcome => outcome?,
                }
            }
            is_any_new |= self.watched.insert(folder, identity).is_none();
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
