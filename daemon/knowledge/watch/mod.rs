//! Tells which notes may have changed, so that a reader need not look at all of them.
//!
//! Events arrive some time after the edit. inotify keeps them in order, though, so a reader makes
//! an event of its own, a cookie, and once that arrives it knows of every earlier edit.
//! Cookies are made in the state folder, never in the vault.

mod folders;
mod inbox;

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Result;
use stillroom::files::open_private;
use tokio::{
    sync::{Mutex, watch},
    time::timeout,
};

pub use self::inbox::Hints;
use self::{
    folders::{FolderWatch, WatchedRoots},
    inbox::Inbox,
};
use super::vault::Vault;

/// After this long, looking at every note is the quicker way.
const COOKIE_PATIENCE: Duration = Duration::from_millis(100);

/// How far the hints can be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reliability {
    /// They cover every edit made so far.
    Exact,
    /// The latest edits may be missing, as on macOS.
    Late,
    /// Any edit may be missing.
    Unreliable,
}

pub struct Watch {
    /// The folders that it covers.
    tops: fn(&Vault) -> Vec<PathBuf>,
    cookies: PathBuf,
    inbox: Arc<Inbox>,
    current: Mutex<Option<FolderWatch>>,
}

impl Watch {
    /// `cookies` is a folder for this watch alone.
    pub fn new(cookies: PathBuf, tops: fn(&Vault) -> Vec<PathBuf>) -> Self {
        Self { tops, cookies, inbox: Arc::default(), current: Mutex::new(None) }
    }

    /// Brings the hints up to date. Starts watching afresh if the vault's folders have changed.
    pub async fn catch_up(&self, vault: &Vault) -> Result<Reliability> {
        let mut current = self.current.lock().await;
        let is_exact = current.as_ref().is_some_and(|it| it.reliability == Reliability::Exact);
        let cookie = is_exact.then(|| self.inbox.next_cookie());
        let path = cookie.map(|number| self.cookies.join(number.to_string()));
        let tops = self.tops;
        let look = move |vault: &Vault| {
            Ok((WatchedRoots::of(&tops(vault)), path.map_or(Ok(()), touch_and_remove)))
        };
        let (roots, made) = vault.blocking(look).await?;

        if let Some(current) = current.as_ref().filter(|it| it.roots == roots) {
            let reliability = match cookie {
                Some(number) if made.is_err() || !self.receives(number).await => {
                    Reliability::Unreliable
                }
                _ => current.reliability,
            };
            if !self.inbox.take_restart_request() {
                return Ok(reliability);
            }
        }
        *current = None;
        let (cookies, inbox) = (self.cookies.clone(), Arc::clone(&self.inbox));
        let started = vault
            .blocking(move |vault| Ok(FolderWatch::start(vault, tops(vault), cookies, inbox)))
            .await?;
        self.inbox.mark_all_changed();
        Ok(current.insert(started).reliability)
    }

    /// Has the next call try again, if the vault could not be watched.
    pub async fn retry(&self) {
        self.current.lock().await.take_if(|it| it.reliability == Reliability::Unreliable);
    }

    /// They stay until they are [dismissed](Self::dismiss), so a reader may be cancelled.
    pub fn hints(&self) -> Hints {
        self.inbox.hints()
    }

    pub fn dismiss(&self, hints: &Hints) {
        self.inbox.dismiss(hints);
    }

    pub fn mark_all_changed(&self) {
        self.inbox.mark_all_changed();
    }

    pub fn mark_changed(&self, paths: Vec<PathBuf>) {
        paths.into_iter().for_each(|path| self.inbox.mark_changed(path));
    }

    /// Counts a change that was found by looking.
    pub fn announce(&self) {
        self.inbox.announce();
    }

    pub fn generation(&self) -> watch::Receiver<u64> {
        self.inbox.generation()
    }

    async fn receives(&self, cookie: u64) -> bool {
        timeout(COOKIE_PATIENCE, self.inbox.arrival_of(cookie)).await.is_ok()
    }
}

fn touch_and_remove(cookie: PathBuf) -> std::io::Result<()> {
    open_private(&cookie)?;
    fs::remove_file(cookie)
}
