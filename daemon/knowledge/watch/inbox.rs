//! What the watcher's thread has reported, until a reader has dealt with it.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use tokio::sync::watch;

/// Beyond this many, looking at every note costs no more.
const MAX_PATHS: usize = 2_000;

#[derive(Default)]
pub struct Inbox {
    changed: Mutex<Changed>,
    /// Folders came or went, or events were lost, so the watch itself is in doubt.
    needs_restart: AtomicBool,
    last_cookie_made: AtomicU64,
    last_cookie_seen: watch::Sender<u64>,
    generation: watch::Sender<u64>,
}

/// Each hint has a number, so that one that comes again while it is being dealt with is kept.
#[derive(Default)]
struct Changed {
    count: u64,
    everything: Option<u64>,
    paths: HashMap<PathBuf, u64>,
}

/// The notes that may have changed.
#[derive(Debug)]
pub struct Hints {
    /// None means any of them.
    pub paths: Option<Vec<PathBuf>>,
    up_to: u64,
}

impl Hints {
    pub fn is_empty(&self) -> bool {
        self.paths.as_ref().is_some_and(Vec::is_empty)
    }
}

impl Inbox {
    pub fn mark_changed(&self, path: PathBuf) {
        let mut changed = self.changed();
        changed.count += 1;
        let number = changed.count;
        if changed.paths.len() < MAX_PATHS {
            changed.paths.insert(path, number);
        } else {
            changed.everything = Some(number);
        }
        self.announce();
    }

    pub fn mark_all_changed(&self) {
        let mut changed = self.changed();
        changed.count += 1;
        changed.everything = Some(changed.count);
    }

    pub fn hints(&self) -> Hints {
        let changed = self.changed();
        let paths = changed.everything.is_none().then(|| changed.paths.keys().cloned().collect());
        Hints { paths, up_to: changed.count }
    }

    pub fn dismiss(&self, hints: &Hints) {
        let mut changed = self.changed();
        changed.everything.take_if(|number| *number <= hints.up_to);
        changed.paths.retain(|_, number| *number > hints.up_to);
    }

    pub fn request_restart(&self) {
        self.needs_restart.store(true, Ordering::SeqCst);
        self.announce();
    }

    pub fn take_restart_request(&self) -> bool {
        self.needs_restart.swap(false, Ordering::SeqCst)
    }

    pub fn next_cookie(&self) -> u64 {
        self.last_cookie_made.fetch_add(1, Ordering::SeqCst) + 1
    }

    pub fn report_cookie(&self, number: u64) {
        self.last_cookie_seen.send_modify(|last| *last = number.max(*last));
    }

    pub async fn arrival_of(&self, cookie: u64) {
        // The sender lives in `self`, so waiting cannot fail.
        let _ = self.last_cookie_seen.subscribe().wait_for(|&last| last >= cookie).await;
    }

    pub fn announce(&self) {
        self.generation.send_modify(|generation| *generation += 1);
    }

    pub fn generation(&self) -> watch::Receiver<u64> {
        self.generation.subscribe()
    }

    fn changed(&self) -> MutexGuard<'_, Changed> {
        self.changed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_that_comes_again_meanwhile_is_kept() {
        let inbox = Inbox::default();
        inbox.mark_changed("a".into());
        inbox.mark_changed("b".into());
        let taken = inbox.hints();
        inbox.mark_changed("a".into());
        inbox.dismiss(&taken);
        assert_eq!(inbox.hints().paths, Some(vec!["a".into()]));

        (0..=MAX_PATHS).for_each(|number| inbox.mark_changed(number.to_string().into()));
        assert_eq!(inbox.hints().paths, None);
        inbox.dismiss(&inbox.hints());
        assert!(inbox.hints().is_empty());
    }
}
