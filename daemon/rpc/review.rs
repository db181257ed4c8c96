//! The `Review` service.

use prost::Message;
use stillroom::{
    time::to_wire,
    v1::{self, decide_request, dossier, receipt, review_server::Review},
};
use tonic::{Request, Response, Result, Status};

use super::{
    Api,
    claims::{self, with_missing_names},
    convert::{self, optional_cwd},
    status,
};
use crate::{
    digest,
    knowledge::{
        Change, ClaimFile,
        review::{Decision, Dossier, Queue, Shown, Source, Speech, review_digest},
    },
};

#[tonic::async_trait]
impl Review for Api {
    async fn list_queue(
        &self,
        request: Request<v1::ListQueueRequest>,
    ) -> Result<Response<v1::ListQueueResponse>> {
        let request = request.into_inner();
        let queue = match request.kind() {
            v1::QueueKind::Stale => self.stale_queue(&request).await,
            _ => self.waiting_queue(&request).await,
        };
        let queue = queue.map_err(status)?;
        Ok(Response::new(v1::ListQueueResponse { queue }))
    }

    async fn get_dossier(
        &self,
        request: Request<v1::GetDossierRequest>,
    ) -> Result<Response<v1::Dossier>> {
        let v1::GetDossierRequest { id, cwd } = request.into_inner();
        Ok(Response::new(
            self.knowledge.dossier(&id, optional_cwd(&cwd)).await.map_err(status)?.into(),
        ))
    }

    async fn decide(&self, request: Request<v1::DecideRequest>) -> Result<Response<v1::Receipt>> {
        use decide_request::Decision as Wire;
        let v1::DecideRequest { claims, decision, cwd } = request.into_inner();
        let missing = || Status::invalid_argument("a decision is required");
        let decision = match decision.ok_or_else(missing)? {
            Wire::Verdict(verdict) => {
                let verdict = v1::Verdict::try_from(verdict).ok().and_then(claims::verdict);
                Decision::Verdict(verdict.ok_or_else(missing)?)
            }
            Wire::Confirm(_) => Decision::Confirm { cwd: optional_cwd(&cwd) },
            Wire::Type(kind) => Decision::Retype(kind),
            Wire::Subject(name) => Decision::Assign(name),
            Wire::Global(_) => Decision::MakeGlobal,
        };
        let shown: Vec<_> =
            claims.into_iter().map(|it| Shown { id: it.id, review_digest: it.mark }).collect();
        let changes = self.knowledge.decide(&shown, decision).await.map_err(status)?;
        let change = |Change { path, before, after }| receipt::Change {
            path: path.to_string_lossy().into_owned(),
            before,
            after,
        };
        Ok(Response::new(v1::Receipt { changes: changes.into_iter().map(change).collect() }))
    }

    async fn undo(&self, request: Request<v1::Receipt>) -> Result<Response<v1::UndoResponse>> {
        let change =
            |receipt::Change { path, before, after }| Change { path: path.into(), before, after };
        let receipt = request.into_inner().changes.into_iter().map(change).collect();
        self.knowledge.undo(receipt).await.map_err(status)?;
        Ok(Response::new(v1::UndoResponse {}))
    }
}

impl Api {
    async fn waiting_queue(
        &self,
        request: &v1::ListQueueRequest,
    ) -> anyhow::Result<Option<v1::ClaimQueue>> {
        // Each daemon counts editions from the start.
        let version =
            format!("{}/{}", self.launch.at, self.knowledge.refreshed_generation().await?);
        if version == request.known_version {
            return Ok(None);
        }
        let queue = match request.limit {
            0 => self.knowledge.waiting().await?,
            limit => self.knowledge.first_waiting(limit).await?,
        };
        let version = if queue.left_out == 0 { version } else { String::new() };
        Ok(Some(v1::ClaimQueue { version, ..queue.into() }))
    }

    /// The stale queue also depends on working copies, which nothing watches. So its version is a
    /// digest of its content.
    async fn stale_queue(
        &self,
        request: &v1::ListQueueRequest,
    ) -> anyhow::Result<Option<v1::ClaimQueue>> {
        let queue = v1::ClaimQueue::from(self.knowledge.stale(optional_cwd(&request.cwd)).await?);
        let version = digest::short(queue.encode_to_vec());
        Ok((version != request.known_version).then_some(v1::ClaimQueue { version, ..queue }))
    }
}

impl From<Queue> for v1::ClaimQueue {
    fn from(Queue { claims, types, subjects, unbrewed, left_out, warnings }: Queue) -> Self {
        Self {
            version: String::new(),
            claims: claims.into_iter().map(Into::into).collect(),
            types,
            subjects,
            unbrewed,
            left_out,
            warnings: convert::warnings(warnings),
        }
    }
}

impl From<ClaimFile> for v1::QueuedClaim {
    fn from(ClaimFile { path, claim }: ClaimFile) -> Self {
        Self {
            mark: review_digest(&claim),
            statement: claim.statement().to_owned(),
            replaces: !claim.supersedes.is_empty(),
            created: Some(to_wire(claim.created)),
            path: path.to_string_lossy().into_owned(),
            id: claim.id,
            subject: claim.subject,
            r#type: claim.kind,
        }
    }
}

impl From<Dossier> for v1::Dossier {
    fn from(Dossier { filed, sources, files, missing_names, replaced }: Dossier) -> Self {
        Self {
            mark: review_digest(&filed.claim),
            rationale: filed.claim.sections().rationale.to_owned(),
            prevents: filed.claim.sections().prevents.to_owned(),
            when: filed.claim.when().map(str::to_owned).collect(),
            claim: Some(with_missing_names(filed, missing_names)),
            sources: sources.into_iter().map(Into::into).collect(),
            files,
            replaced: replaced.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<Source> for dossier::Source {
    fn from(Source { turn, origin, speeches, is_log_gone }: Source) -> Self {
        let speech = |Speech { by_user, before, quote, after }| dossier::Speech {
            by_user,
            before,
            quote,
            after,
        };
        Self {
            turn,
            agent: origin.map_or(v1::Agent::Unspecified, |(agent, _)| agent.into()).into(),
            time: origin.map(|(_, at)| to_wire(at)),
            speeches: speeches.into_iter().map(speech).collect(),
            log_gone: is_log_gone,
        }
    }
}
