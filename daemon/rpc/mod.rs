//! The gRPC services. Generated types stop here: the layers below know nothing of the wire.

mod almanac;
mod budget;
mod claims;
mod convert;
mod daemon;
mod doctor;
mod gate;
mod history;
mod inject;
mod jobs;
mod knowledge;
mod ledger;
mod overview;
mod privacy;
mod recall;
mod review;
mod runs;
mod scribe;
mod search;
mod server;
mod stats;
mod streaming;
mod vault;
mod vectors;

use std::{sync::Arc, time::Duration};

use stillroom::{text::cut_middle, time::Time};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::{
    almanac::{Almanac, scribe::Scribe},
    config::ConfigFile,
    fault::{Fault, Warning, explain},
    fs::stamp::Pinned,
    ingest::Ingest,
    jobs::Jobs,
    knowledge::Knowledge,
    ledger::Ledger,
    recall::inject::Injector,
    search::vectors::Vectors,
    store::{Store, integrity},
};

pub use self::server::serve;

/// How long after the start a query waits for the first reconcile pass. A small history is then
/// whole on the very first command, and a large one answers from what it has.
const WARM_UP: Duration = Duration::from_millis(1500);

/// An error may quote a request. It travels percent-encoded in a header, which holds 16 KiB.
const ERROR_BYTES: usize = 4_000;

/// What the services work with. Each clone is a cheap handle.
#[derive(Clone)]
pub struct Api {
    pub store: Store,
    pub config: Arc<ConfigFile>,
    pub injector: Arc<Injector>,
    pub ingest: Ingest,
    pub knowledge: Arc<Knowledge>,
    pub ledger: Arc<Ledger>,
    pub almanac: Arc<Almanac>,
    pub scribe: Arc<Scribe>,
    pub jobs: Arc<Jobs>,
    pub vectors: Arc<Vectors>,
    /// Cancelled when the daemon is to exit.
    pub stop: CancellationToken,
    /// The socket and the databases. Without them the daemon is unreachable, or writes to nowhere.
    pub pinned_files: Arc<Pinned>,
    pub launch: Launch,
}

#[derive(Clone, Copy)]
pub struct Launch {
    pub at: Time,
    pub instant: Instant,
    /// When the executable was written.
    pub built_at: Option<Time>,
}

impl Api {
    /// Gives a daemon that has just started a moment to catch up, and warns if that was not enough.
    async fn warm_up(&self) -> Option<Warning> {
        let waited =
            tokio::time::timeout_at(self.launch.instant + WARM_UP, self.jobs.first_catch_up());
        let reason = "history is still being indexed, so this may be incomplete. `stillroom sync` waits for it.";
        waited.await.err().map(|_| Warning::new("", reason))
    }
}

/// The status for an error, with its whole chain of causes as the message.
fn status(error: impl Into<anyhow::Error>) -> Status {
    let error = error.into();
    let message = cut_middle(&explain(&error), ERROR_BYTES).into_owned();
    match error.downcast_ref::<Fault>() {
        Some(Fault::Invalid(_)) => Status::invalid_argument(message),
        Some(Fault::NotFound(_)) => Status::not_found(message),
        Some(Fault::Precondition(_)) => Status::failed_precondition(message),
        None => {
            tracing::error!("{message}");
            if integrity::suspect(&message) {
                return Status::unavailable(format!(
                    "{message}. A corrupt database is now set aside and rebuilt. Run the command again."
                ));
            }
            Status::internal(message)
        }
    }
}
