//! One watch over the vault's folders as they stood when it began. All of this blocks.

use std::{
    collections::HashSet,
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use walkdir::WalkDir;

use super::{Reliability, inbox::Inbox};
use crate::{
    fs::{
        files,
        stamp::Stamp,
        watch::{Change, Watcher},
    },
    knowledge::vault::Vault,
};

pub struct FolderWatch {
    pub roots: WatchedRoots,
    pub reliability: Reliability,
    _watcher: Option<Watcher>,
}

/// The watched folders, each with its inode if it exists. No event tells that a folder above
/// them was moved or mounted over.
#[derive(PartialEq, Eq)]
pub struct WatchedRoots(Vec<(PathBuf, Option<i64>)>);

impl WatchedRoots {
    pub fn of(tops: &[PathBuf]) -> Self {
        let inode = |folder| Stamp::read(folder).ok().map(|stamp| stamp.inode);
        Self(tops.iter().map(|folder| (folder.clone(), inode(folder.as_path()))).collect())
    }

    fn present(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().filter_map(|(folder, inode)| inode.map(|_| folder))
    }
}

impl FolderWatch {
    pub fn start(vault: &Vault, tops: Vec<PathBuf>, cookies: PathBuf, inbox: Arc<Inbox>) -> Self {
        let roots = WatchedRoots::of(&tops);
        let mut folders: HashSet<_> = tops.iter().cloned().collect();
        let mut has_blind_spot = false;
        for top in roots.present() {
            let walk = WalkDir::new(top).follow_links(true).into_iter();
            for entry in walk.filter_entry(|entry| files::is_visible(entry.path())) {
                match entry {
                    Ok(folder) if folder.file_type().is_dir() => {
                        has_blind_spot |= is_shared(folder.path());
                        folders.insert(folder.into_path());
                    }
                    // A linked note is edited elsewhere.
                    Ok(file) => has_blind_spot |= file.path_is_symlink(),
                    Err(_) => has_blind_spot = true,
                }
            }
        }
        let relay = Relay { tops, folders, cookies, inbox };
        let watcher = watch(vault, relay).inspect_err(|error| {
            tracing::debug!("the vault cannot be watched, so each reader scans it: {error}");
        });
        let reliability = match watcher {
            Ok(_) if !has_blind_spot && cfg!(target_os = "linux") => Reliability::Exact,
            Ok(_) if !has_blind_spot => Reliability::Late,
            _ => Reliability::Unreliable,
        };
        Self { roots, reliability, _watcher: watcher.ok() }
    }
}

fn watch(vault: &Vault, relay: Relay) -> Result<Watcher> {
    DirBuilder::new().recursive(true).mode(0o700).create(&relay.cookies)?;
    let mut folders = Vec::from_iter(relay.folders.iter().chain([&relay.cookies]).cloned());
    // The root may be a large folder of the user's, so it is watched only where that can be done
    // without all below it. It tells of ours as they appear.
    folders.extend(cfg!(target_os = "linux").then(|| vault.root().to_owned()));
    let mut watcher = Watcher::new(move |change| relay.pass_on(change));
    watcher.watch(folders)?;
    Ok(watcher)
}

/// Sorts events into the inbox.
struct Relay {
    tops: Vec<PathBuf>,
    /// The tops and all below them. An event does not always say that its path was a folder.
    folders: HashSet<PathBuf>,
    cookies: PathBuf,
    inbox: Arc<Inbox>,
}

impl Relay {
    fn pass_on(&self, change: Change) {
        let Change::At { path, .. } = change else { return self.inbox.request_restart() };
        if let Some(number) = self.cookie(&path) {
            self.inbox.report_cookie(number);
        } else if path == self.cookies || self.folders.contains(&path) {
            self.inbox.request_restart();
        } else if self.is_watched(&path) {
            if path.symlink_metadata().is_ok_and(|it| !it.is_file()) {
                self.inbox.request_restart();
            } else if files::is_markdown(&path) {
                self.inbox.mark_changed(path);
            }
        }
    }

    fn cookie(&self, path: &Path) -> Option<u64> {
        path.strip_prefix(&self.cookies).ok()?.to_str()?.parse().ok()
    }

    fn is_watched(&self, path: &Path) -> bool {
        let inside = self.tops.iter().find_map(|top| path.strip_prefix(top).ok());
        inside.is_some_and(|inside| inside.ancestors().all(files::is_visible))
    }
}

/// Whether another machine may write to a folder, of which this one's kernel learns nothing.
#[cfg(target_os = "linux")]
fn is_shared(folder: &Path) -> bool {
    // From statfs(2): NFS, SMB, SMB2, CIFS, 9P, FUSE, Ceph, AFS and VirtualBox's shared folders.
    const KINDS: [u32; 9] = [
        0x6969,
        0x517b,
        0xfe53_4d42,
        0xff53_4d42,
        0x0102_1997,
        0x6573_5546,
        0x00c3_6400,
        0x5346_414f,
        0x786f_4256,
    ];
    rustix::fs::statfs(folder).is_ok_and(|it| KINDS.contains(&(it.f_type as u32)))
}

/// Elsewhere the hints are never taken to be complete.
#[cfg(not(target_os = "linux"))]
fn is_shared(_: &Path) -> bool {
    false
}
