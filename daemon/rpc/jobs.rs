//! The `Jobs` service.

use stillroom::{
    time::to_wire,
    v1::{
        self,
        jobs_server::Jobs,
        list_jobs_response::{Schedule, Session},
        retry_job_request::Target,
    },
};
use tonic::{Request, Response, Result, Status};

use super::{Api, convert, status};
use crate::{
    jobs::{Job, Overview, State},
    store::jobs::{Ending, Origin},
};

#[tonic::async_trait]
impl Jobs for Api {
    async fn list_jobs(
        &self,
        _: Request<v1::ListJobsRequest>,
    ) -> Result<Response<v1::ListJobsResponse>> {
        let overview = self.jobs.overview().await.map_err(status)?;
        let budget = Some(self.describe_budget().await.map_err(status)?);
        Ok(Response::new(v1::ListJobsResponse { budget, ..overview.into() }))
    }

    async fn cancel_job(
        &self,
        request: Request<v1::CancelJobRequest>,
    ) -> Result<Response<v1::CancelJobResponse>> {
        let job = self.jobs.cancel(request.get_ref().id).await.map_err(status)?;
        Ok(Response::new(v1::CancelJobResponse { job: Some(job.into()) }))
    }

    async fn retry_job(
        &self,
        request: Request<v1::RetryJobRequest>,
    ) -> Result<Response<v1::RetryJobResponse>> {
        let v1::RetryJobRequest { target, access } = request.into_inner();
        let variables = access.unwrap_or_default().variables;
        let job = match target {
            Some(Target::Id(id)) => self.jobs.retry(id, variables).await,
            Some(Target::Turn(turn)) => self.jobs.retry_turn(&turn, variables).await,
            None => return Err(Status::invalid_argument("`id` or `turn` is required")),
        };
        Ok(Response::new(v1::RetryJobResponse { job: Some(job.map_err(status)?.into()) }))
    }
}

impl From<Overview> for v1::ListJobsResponse {
    fn from(overview: Overview) -> Self {
        let jobs = |jobs: Vec<Job>| jobs.into_iter().map(Into::into).collect();
        let next = overview.next.into_iter().map(|run| Schedule {
            kind: run.work.kind().to_owned(),
            line: run.line,
            due_at: Some(to_wire(run.due)),
        });
        let sessions = (overview.sessions.into_iter())
            .map(|stop| Session { log: stop.log, stopped_at: Some(to_wire(stop.stopped_at)) });
        Self {
            live: jobs(overview.live),
            failed: jobs(overview.failed),
            ended: jobs(overview.ended),
            next: next.collect(),
            sessions: sessions.collect(),
            warnings: convert::warnings(overview.warnings),
            held: overview.postponed.unwrap_or_default(),
            budget: None,
        }
    }
}

impl From<Job> for v1::Job {
    fn from(Job { id, work, origin, queued_at, state }: Job) -> Self {
        let mut job = Self {
            id,
            kind: work.kind().to_owned(),
            scope: work.scope(),
            queued_at: Some(to_wire(queued_at)),
            ..Self::default()
        };
        job.set_origin(match origin {
            Origin::Command => v1::job::Origin::Command,
            Origin::Schedule => v1::job::Origin::Schedule,
            Origin::Hook => v1::job::Origin::Hook,
            Origin::Retry => v1::job::Origin::Retry,
        });
        match state {
            State::Queued => job.set_state(v1::job::State::Queued),
            State::Running(progress) => {
                job.set_state(v1::job::State::Running);
                job.progress = Some(progress.into());
            }
            State::Ended { ending, at, error } => {
                job.set_state(match ending {
                    Ending::Done => v1::job::State::Done,
                    Ending::Failed => v1::job::State::Failed,
                    Ending::Cancelled => v1::job::State::Cancelled,
                    Ending::Postponed => v1::job::State::Postponed,
                });
                job.ended_at = Some(to_wire(at));
                job.error = error.unwrap_or_default();
            }
        }
        job
    }
}
