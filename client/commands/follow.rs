//! Following a long job: its progress, its final report, and Ctrl-C.

use anyhow::{Result, bail};
use stillroom::v1::{self, Progress};
use tokio::signal;
use tonic::{Response, Status, Streaming};

use crate::{exit::Interrupted, output::progress::Meter};

/// A message in a job's stream.
pub trait Update {
    type Report;
    /// What becomes of the work if the caller leaves.
    const IF_INTERRUPTED: &str;

    /// `None` for a kind of event that only a newer client knows.
    fn into_event(self) -> Option<Event<Self::Report>>;
}

pub enum Event<R> {
    Progress(Progress),
    Report(R),
}

/// Makes the call and waits for its report.
pub async fn job<U: Update>(
    call: impl Future<Output = Result<Response<Streaming<U>>, Status>>,
    mut meter: Meter,
) -> Result<U::Report> {
    let report = async {
        let mut updates = call.await?.into_inner();
        while let Some(update) = updates.message().await? {
            match update.into_event() {
                Some(Event::Progress(progress)) => meter.show(&progress),
                Some(Event::Report(report)) => return Ok(report),
                None => {}
            }
        }
        bail!("the daemon stopped before the job was done. Run the command again to go on.")
    };
    until_interrupted(report, U::IF_INTERRUPTED).await
}

/// Ctrl-C drops the call, which is how the daemon learns to cancel. `fate` says what then becomes
/// of the work.
pub async fn until_interrupted<T>(
    call: impl Future<Output = Result<T>>,
    fate: &'static str,
) -> Result<T> {
    tokio::select! {
        outcome = call => outcome,
        Ok(()) = signal::ctrl_c() => Err(Interrupted(fate).into()),
    }
}

/// The generated types have the same shape but share no trait.
macro_rules! impl_update {
    ($response:ident, $module:ident, $report:ident, $if_interrupted:expr) => {
        impl Update for v1::$response {
            type Report = v1::$report;
            const IF_INTERRUPTED: &str = $if_interrupted;

            fn into_event(self) -> Option<Event<Self::Report>> {
                Some(match self.event? {
                    v1::$module::Event::Progress(progress) => Event::Progress(progress),
                    v1::$module::Event::Report(report) => Event::Report(report),
                })
            }
        }
    };
}

const WORK_IS_KEPT: &str = "Finished work is kept; run the command again to go on.";

impl_update!(SyncResponse, sync_response, SyncReport, "Indexing goes on in the background.");
impl_update!(EmbedResponse, embed_response, EmbedReport, WORK_IS_KEPT);
impl_update!(SyncLedgerResponse, sync_ledger_response, LedgerReport, WORK_IS_KEPT);
impl_update!(DrawResponse, draw_response, DrawReport, WORK_IS_KEPT);
impl_update!(BrewResponse, brew_response, BrewReport, WORK_IS_KEPT);
impl_update!(DistillResponse, distill_response, DistillReport, WORK_IS_KEPT);
