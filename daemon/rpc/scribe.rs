//! The `Scribe` service.

use std::collections::HashMap;

use futures_util::{StreamExt, future::ready, stream::BoxStream};
use stillroom::v1::{
    self,
    scribe_server::Scribe,
    scribe_update::{Event, Step},
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Result};

use super::{
    Api,
    convert::{self, present},
    status,
};
use crate::{
    almanac::scribe::{Bootstrap, Caller, Capture, Counts, ProgressLine, Report, Which, WikiTask},
    jobs::Work,
    store::almanac::captures,
};

type Updates = BoxStream<'static, Result<v1::ScribeUpdate>>;

#[tonic::async_trait]
impl Scribe for Api {
    type BootstrapStream = Updates;
    type CaptureStream = Updates;

    async fn bootstrap(&self, request: Request<v1::BootstrapRequest>) -> Result<Response<Updates>> {
        let v1::BootstrapRequest { access, folder, is_named, model, force } = request.into_inner();
        let folder = convert::absolute("folder", &folder)?.into();
        let request = Bootstrap { folder, is_named, model: present(model), force };
        Ok(self.stream_run(WikiTask::Bootstrap(request), access.unwrap_or_default().variables))
    }

    async fn capture(&self, request: Request<v1::CaptureRequest>) -> Result<Response<Updates>> {
        let v1::CaptureRequest { access, cwd, model, transcript, session } = request.into_inner();
        let which = match (present(transcript), present(session)) {
            (Some(log), _) => Which::Log(convert::absolute("transcript", &log)?.into()),
            (None, Some(id)) => Which::Session(id),
            (None, None) => Which::Latest,
        };
        let request = Capture {
            folder: convert::absolute("cwd", &cwd)?.into(),
            which,
            model: present(model),
        };
        Ok(self.stream_run(WikiTask::Capture(request), access.unwrap_or_default().variables))
    }

    async fn switch_capture(
        &self,
        request: Request<v1::SwitchCaptureRequest>,
    ) -> Result<Response<v1::SwitchCaptureResponse>> {
        let was_on = captures::is_on(&self.store).await.map_err(status)?;
        match request.get_ref().on {
            Some(true) => captures::turn_on(&self.store).await.map_err(status)?,
            Some(false) => captures::turn_off(&self.store).await.map_err(status)?,
            None => {}
        }
        Ok(Response::new(v1::SwitchCaptureResponse { was_on }))
    }

    async fn end_session(
        &self,
        request: Request<v1::EndSessionRequest>,
    ) -> Result<Response<v1::EndSessionResponse>> {
        let (jobs, log) = (self.jobs.clone(), request.into_inner().path.into());
        // A hook that runs out of time drops its request, and no other will come.
        let noted = tokio::spawn(async move { jobs.session_ended(log).await });
        noted.await.map_err(status)?.map_err(status)?;
        Ok(Response::new(v1::EndSessionResponse {}))
    }
}

impl Api {
    /// Unlike a job's progress, no step is skipped. The cap on turns bounds how many there are.
    fn stream_run(
        &self,
        wiki_task: WikiTask,
        variables: HashMap<String, String>,
    ) -> Response<Updates> {
        let (listener, lines) = mpsc::unbounded_channel();
        let job = self.stream_job(
            |_| None,
            |api, reporter| async move {
                let caller = Caller {
                    variables: Some(&variables),
                    reporter: &reporter,
                    listener: Some(&listener),
                };
                let task = api.scribe.run(&wiki_task, caller);
                let report = api.jobs.run(Work::Wiki(wiki_task.clone()), &reporter, task).await?;
                Ok(Some(Event::Report(report.into())))
            },
        );
        let step =
            |ProgressLine { actor, text }| Ok(Event::Step(Step { actor: actor.into(), text }));
        let ending = job.into_inner().filter_map(|event| ready(event.transpose()));
        let events = UnboundedReceiverStream::new(lines).map(step).chain(ending);
        Response::new(events.map(|event| Ok(v1::ScribeUpdate { event: Some(event?) })).boxed())
    }
}

impl From<Report> for v1::ScribeReport {
    fn from(Report { failure, counts, totals, transcript, warnings }: Report) -> Self {
        let Counts { pages, topics, created, updated, archived } = counts;
        Self {
            failure: failure.map(|failure| failure.reason).unwrap_or_default(),
            pages,
            topics,
            created,
            updated,
            archived,
            turns: totals.turns,
            tokens: totals.tokens,
            cost: totals.cost,
            transcript: transcript.to_string_lossy().into_owned(),
            warnings: convert::warnings(warnings),
        }
    }
}
