//! The `Knowledge` service.

use std::path::PathBuf;

use stillroom::v1::{
    self, brew_response, distill_response, draw_response, knowledge_server::Knowledge,
};
use tonic::{Request, Response, Result, Status};

use super::{
    Api, claims,
    convert::{self, present},
    search, status,
    streaming::JobStream,
};
use crate::{
    jobs::Work,
    knowledge::{Caller, distill, draw},
    progress::Reporter,
    search::Filter,
};

#[tonic::async_trait]
impl Knowledge for Api {
    type DrawStream = JobStream<v1::DrawResponse>;
    type BrewStream = JobStream<v1::BrewResponse>;
    type DistillStream = JobStream<v1::DistillResponse>;

    async fn draw(&self, request: Request<v1::DrawRequest>) -> Result<Response<Self::DrawStream>> {
        use draw_response::Event;
        let request = request.into_inner();
        let selection = draw_selection(&request)?;
        let variables = request.access.unwrap_or_default().variables;
        let progress = |progress| v1::DrawResponse { event: Some(Event::Progress(progress)) };
        Ok(self.stream_job(progress, |api, reporter| async move {
            let task = api.knowledge.draw(
                selection.clone(),
                Caller { variables: Some(&variables), reporter: &reporter },
            );
            let report = api.jobs.run(Work::Draw(selection), &reporter, task).await?;
            Ok(v1::DrawResponse { event: Some(Event::Report(report.into())) })
        }))
    }

    async fn estimate_draw(
        &self,
        request: Request<v1::DrawRequest>,
    ) -> Result<Response<v1::EstimateDrawResponse>> {
        let selection = draw_selection(request.get_ref())?;
        self.ingest.catch_up(&Reporter::default()).await.map_err(status)?;
        Ok(Response::new(self.knowledge.estimate_draw(selection).await.map_err(status)?.into()))
    }

    async fn resume(&self, _: Request<v1::ResumeRequest>) -> Result<Response<v1::ResumeResponse>> {
        self.resume_model_work().await.map(Response::new).map_err(status)
    }

    async fn brew(&self, request: Request<v1::BrewRequest>) -> Result<Response<Self::BrewStream>> {
        use brew_response::Event;
        let v1::BrewRequest { access, max } = request.into_inner();
        let (variables, max) = (access.unwrap_or_default().variables, convert::limit(max));
        let progress = |progress| v1::BrewResponse { event: Some(Event::Progress(progress)) };
        Ok(self.stream_job(progress, |api, reporter| async move {
            let task = api
                .knowledge
                .brew(max, Caller { variables: Some(&variables), reporter: &reporter });
            let report = api.jobs.run(Work::Brew { max }, &reporter, task).await?;
            Ok(v1::BrewResponse { event: Some(Event::Report(report.into())) })
        }))
    }

    async fn distill(
        &self,
        request: Request<v1::DistillRequest>,
    ) -> Result<Response<Self::DistillStream>> {
        use distill_response::Event;
        let v1::DistillRequest { access, subject, template, max } = request.into_inner();
        let selection = distill::Selection {
            subject: present(subject),
            template: present(template),
            max: convert::limit(max),
        };
        let variables = access.unwrap_or_default().variables;
        let progress = |progress| v1::DistillResponse { event: Some(Event::Progress(progress)) };
        Ok(self.stream_job(progress, |api, reporter| async move {
            let task = api.knowledge.distill(
                selection.clone(),
                Caller { variables: Some(&variables), reporter: &reporter },
            );
            let report = api.jobs.run(Work::Distill(selection), &reporter, task).await?;
            Ok(v1::DistillResponse { event: Some(Event::Report(report.into())) })
        }))
    }

    async fn search_claims(
        &self,
        request: Request<v1::SearchClaimsRequest>,
    ) -> Result<Response<v1::SearchClaimsResponse>> {
        let v1::SearchClaimsRequest {
            query,
            subject,
            r#type,
            include_pending,
            include_retired,
            cwd,
        } = request.into_inner();
        let filter = Filter {
            subject: present(subject),
            here: search::here(query.as_ref())?,
            r#type: present(r#type),
            include_pending,
            include_retired,
            ..Filter::default()
        };
        // Claims are ordered by the times of their turns.
        let incomplete = self.warm_up().await;
        let found = self.knowledge.search(&self.query(query)?, &filter).await.map_err(status)?;
        let warnings = self.search_warnings(found.warnings, incomplete);
        Ok(Response::new(v1::SearchClaimsResponse {
            claims: self.claim_hits(found.hits, &cwd).await?,
            total: found.total,
            warnings,
        }))
    }

    async fn get_claims(
        &self,
        request: Request<v1::GetClaimsRequest>,
    ) -> Result<Response<v1::GetClaimsResponse>> {
        let v1::GetClaimsRequest { ids, cwd } = request.into_inner();
        let found = self.knowledge.get(&ids).await.map_err(status)?;
        Ok(Response::new(v1::GetClaimsResponse {
            claims: self.inspected(found, &cwd).await?,
            warnings: convert::warnings(self.knowledge.warnings().await.map_err(status)?),
        }))
    }

    async fn review(
        &self,
        request: Request<v1::ReviewRequest>,
    ) -> Result<Response<v1::ReviewResponse>> {
        let request = request.into_inner();
        let verdict = claims::verdict(request.verdict());
        let verdict = verdict.ok_or_else(|| Status::invalid_argument("`verdict` is required"))?;
        let judged = self.knowledge.judge_by_id(&request.ids, verdict).await.map_err(status)?;
        Ok(Response::new(v1::ReviewResponse {
            claims: judged.into_iter().map(Into::into).collect(),
        }))
    }
}

fn draw_selection(request: &v1::DrawRequest) -> Result<draw::Selection> {
    Ok(draw::Selection {
        paths: request.paths.iter().map(PathBuf::from).collect(),
        agents: request.agents().filter_map(convert::agent_from_wire).collect(),
        turn: None,
        since: convert::instant(request.since)?,
        until: convert::instant(request.until)?,
        max: convert::limit(request.max),
        oldest_first: request.oldest_first,
        again: request.again.then(chrono::Utc::now),
    })
}
