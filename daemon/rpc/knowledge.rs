//! The `Knowledge` service.

use std::path::PathBuf;

use stillroom::{
    time,
    v1::{self, brew_response, distill_response, draw_response, knowledge_server::Knowledge},
};
use tonic::{Request, Response, Result, Status};

use super::{
    Api,
    convert::{self, present},
    search, status,
    streaming::JobStream,
};
use crate::{
    jobs::Work,
    knowledge::{self, Caller, Filed, Spend, StaleFile, Verdict, brew, distill, draw},
    paths::normalize,
    progress::Reporter,
    recall::search::Filter,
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
            let task = api
                .knowledge
                .draw(selection.clone(), Caller { variables: &variables, reporter: &reporter });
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
        let variables = access.unwrap_or_default().variables;
        let progress = |progress| v1::BrewResponse { event: Some(Event::Progress(progress)) };
        Ok(self.stream_job(progress, |api, reporter| async move {
            let task = api
                .knowledge
                .brew(convert::limit(max), Caller { variables: &variables, reporter: &reporter });
            let report =
                api.jobs.run(Work::Brew { max: convert::limit(max) }, &reporter, task).await?;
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
            let task = api
                .knowledge
                .distill(selection.clone(), Caller { variables: &variables, reporter: &reporter });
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
        let found = self.searcher().claims(&self.query(query)?, &filter).await.map_err(status)?;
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
        let verdict = match request.verdict() {
            v1::Verdict::Approve => Verdict::Approve,
            v1::Verdict::Reject => Verdict::Reject,
            v1::Verdict::Unspecified => {
                return Err(Status::invalid_argument("`verdict` is required"));
            }
        };
        let judged = self.knowledge.review(&request.ids, verdict).await.map_err(status)?;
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
    })
}

impl Api {
    /// Claims, with the files that make them possibly stale.
    pub(super) async fn inspected(&self, filed: Vec<Filed>, cwd: &str) -> Result<Vec<v1::Claim>> {
        let cwd = convert::absolute("cwd", cwd).ok().map(normalize);
        let stale = self.knowledge.stale_files(&filed, cwd).await.map_err(status)?;
        let file = |StaleFile { path, is_gone }| v1::StaleFile { path, gone: is_gone };
        let claim = |(filed, files): (Filed, Vec<_>)| v1::Claim {
            stale_files: files.into_iter().map(file).collect(),
            ..filed.into()
        };
        Ok(filed.into_iter().zip(stale).map(claim).collect())
    }
}

impl From<Filed> for v1::Claim {
    fn from(Filed { path, claim }: Filed) -> Self {
        let status = match claim.status() {
            knowledge::Status::Unbrewed | knowledge::Status::Pending => v1::ClaimStatus::Pending,
            knowledge::Status::Active => v1::ClaimStatus::Active,
            knowledge::Status::Superseded => v1::ClaimStatus::Superseded,
            knowledge::Status::Invalidated => v1::ClaimStatus::Invalidated,
        };
        Self {
            statement: claim.statement().to_owned(),
            id: claim.id,
            status: status.into(),
            r#type: claim.kind,
            subject: claim.subject,
            body: claim.body + "\n",
            path: path.to_string_lossy().into_owned(),
            approved: claim.approved,
            established_by: claim.established_by,
            feedstocks: claim.feedstocks.into_iter().collect(),
            supersedes: claim.supersedes.into_iter().collect(),
            superseded_by: claim.superseded_by,
            created: Some(time::to_wire(claim.created)),
            updated: Some(time::to_wire(claim.updated)),
            organized_at: claim.organized_at.map(time::to_wire),
            superseded_at: claim.superseded_at.map(time::to_wire),
            invalidated_at: claim.invalidated_at.map(time::to_wire),
            ..Self::default()
        }
    }
}

impl From<Spend> for v1::Usage {
    fn from(Spend { backend, model, usage, postponed }: Spend) -> Self {
        Self {
            backend: backend.to_owned(),
            model,
            input_tokens: usage.input_tokens,
            cache_read_tokens: usage.cache_read_tokens,
            cache_write_tokens: usage.cache_write_tokens,
            output_tokens: usage.output_tokens,
            postponed,
        }
    }
}

impl From<draw::Report> for v1::DrawReport {
    fn from(report: draw::Report) -> Self {
        let failure = |draw::Failure { feedstock, phase, reason }| {
            let phase = match phase {
                draw::Phase::Draft => "draw",
                draw::Phase::Extract => "extract",
            };
            v1::draw_report::Failure { feedstock_id: feedstock, phase: phase.to_owned(), reason }
        };
        Self {
            turns_selected: report.turns_selected,
            turns_pending: report.turns_pending,
            feedstocks_acquired: report.tally.acquired,
            feedstocks_drawn: report.tally.drafted,
            feedstocks_extracted: report.tally.extracted,
            knowledge_created: report.tally.claims_created,
            knowledge_dropped: report.tally.claims_dropped,
            turns_parked: report.tally.parked,
            masters_added: report.subjects_added,
            usage: Some(report.spend.into()),
            failures: report.tally.failures.into_iter().map(failure).collect(),
            source_failures: convert::warnings(report.source_failures),
            warnings: convert::warnings(report.warnings),
        }
    }
}

impl From<brew::Report> for v1::BrewReport {
    fn from(report: brew::Report) -> Self {
        let failure =
            |brew::Failure { subject, reason }| v1::brew_report::Failure { subject, reason };
        Self {
            subjects_selected: report.subjects_selected,
            subjects_pending: report.subjects_pending,
            subjects_processed: report.subjects_processed,
            changed_subjects: report.changed_subjects,
            usage: Some(report.spend.into()),
            failures: report.failures.into_iter().map(failure).collect(),
            warnings: convert::warnings(report.warnings),
        }
    }
}

impl From<distill::Report> for v1::DistillReport {
    fn from(report: distill::Report) -> Self {
        let failure = |distill::Failure { subject, template, step, reason }| {
            let stage = match step {
                distill::Step::Preparation => "preparation",
                distill::Step::Selection => "selection",
                distill::Step::Generation => "generation",
            };
            v1::distill_report::Failure { subject, template, stage: stage.to_owned(), reason }
        };
        Self {
            documents_available: report.documents_available,
            documents_selected: report.documents_selected,
            documents_created: report.documents_created,
            documents_updated: report.documents_updated,
            documents_deleted: report.documents_deleted,
            knowledge_selected: report.claims_selected,
            knowledge_used: report.claims_used,
            usage: Some(report.spend.into()),
            failures: report.failures.into_iter().map(failure).collect(),
            warnings: convert::warnings(report.warnings),
        }
    }
}
