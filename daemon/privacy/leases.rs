//! Lets `forget` stop the model work that has its turns in memory, and no other.
//!
//! Such work reads its turns under the [`LeaseLock`], and trades the lock for a [`Lease`] on their
//! sessions. `forget` revokes leases under the lock, and holds it until the turns are gone.

use std::collections::HashSet;

use tokio::sync::{Mutex, MutexGuard, watch};

#[derive(Default)]
pub struct Leases(Mutex<Vec<Granted>>);

struct Granted {
    sessions: HashSet<String>,
    revoked: watch::Sender<()>,
}

/// While it is held, nobody else is granted a lease or revokes one.
pub struct LeaseLock<'a>(MutexGuard<'a, Vec<Granted>>);

/// Keep it until all that follows from the turns is written or undone.
pub struct Lease(watch::Receiver<()>);

impl Leases {
    pub async fn lock(&self) -> LeaseLock<'_> {
        LeaseLock(self.0.lock().await)
    }
}

impl LeaseLock<'_> {
    pub fn lease(mut self, sessions: HashSet<String>) -> Lease {
        let (revoked, receiver) = watch::channel(());
        self.0.retain(|granted| !granted.revoked.is_closed());
        self.0.push(Granted { sessions, revoked });
        Lease(receiver)
    }

    /// Revokes each lease on one of these sessions, and waits until it is dropped.
    pub async fn revoke(&self, sessions: &HashSet<String>) {
        for granted in self.0.iter() {
            if !granted.sessions.is_disjoint(sessions) {
                granted.revoked.send_replace(());
                granted.revoked.closed().await;
            }
        }
    }
}

impl Lease {
    /// Drops `work`, or never starts it, and returns nothing once the lease is revoked.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut revoked = self.0.clone();
        tokio::select! {
            biased;
            _ = revoked.changed() => None,
            done = work => Some(done),
        }
    }
}
