//! Runs a long job for as long as its caller listens.

use std::pin::pin;

use stillroom::v1;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Response, Status};

use super::{Api, status};
use crate::progress::Reporter;

pub type JobStream<Event> = ReceiverStream<Result<Event, Status>>;

impl Api {
    /// Streams a job's progress and then its last event.
    ///
    /// The job is dropped when the caller leaves or the daemon stops, so it must commit as it goes.
    pub(super) fn stream_job<Event, Job>(
        &self,
        progress_event: fn(v1::Progress) -> Event,
        start: impl FnOnce(Api, Reporter) -> Job,
    ) -> Response<JobStream<Event>>
    where
        Event: Send + 'static,
        Job: Future<Output = anyhow::Result<Event>> + Send + 'static,
    {
        let (events, stream) = mpsc::channel(4);
        let reporter = Reporter::default();
        let mut progress = reporter.subscribe();
        let (job, stop) = (start(self.clone(), reporter), self.stop.clone());
        tokio::spawn(async move {
            let last = {
                let mut job = pin!(job);
                loop {
                    tokio::select! {
                        result = &mut job => break result.map_err(status),
                        () = events.closed() => return,
                        () = stop.cancelled() => {
                            break Err(Status::aborted("the daemon is stopping. Finished work is kept: run the command again."));
                        }
                        // A caller that falls behind misses steps, and holds nothing up.
                        Ok(()) = progress.changed() => {
                            let step = progress.borrow_and_update().clone();
                            let _ = events.try_send(Ok(progress_event(step.into())));
                        }
                    }
                }
            };
            let _ = events.send(last).await;
        });
        Response::new(ReceiverStream::new(stream))
    }
}
