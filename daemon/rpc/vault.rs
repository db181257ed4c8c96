//! The `Vault` service.

use std::time::Duration;

use stillroom::{
    time::to_wire,
    v1::{self, vault_server::Vault},
};
use tonic::{Request, Response, Result};

use super::{
    Api,
    convert::{self, present},
    search, status,
    streaming::JobStream,
};
use crate::{
    fs::paths::normalize,
    knowledge::{IndexStatus, Remembered, Statement},
    progress::Reporter,
    recall::search::Filter,
};

/// How long `Remember` waits for the caller's turn to be indexed. A first indexing takes longer.
const TURN_TIMEOUT: Duration = Duration::from_secs(10);

#[tonic::async_trait]
impl Vault for Api {
    type EmbedStream = JobStream<v1::EmbedResponse>;

    async fn remember(
        &self,
        request: Request<v1::RememberRequest>,
    ) -> Result<Response<v1::RememberResponse>> {
        let v1::RememberRequest { statement, r#type, subject, cwd, mut sessions } =
            request.into_inner();
        let cwd = normalize(convert::absolute("cwd", &cwd)?);
        if !sessions.is_empty() {
            let reporter = Reporter::default();
            let indexed = tokio::time::timeout(TURN_TIMEOUT, self.ingest.catch_up(&reporter));
            // Citing no turn is better than citing an earlier one.
            if !matches!(indexed.await, Ok(Ok(()))) {
                sessions.clear();
            }
        }
        let (kind, subject) = (present(r#type), present(subject));
        let statement = Statement { text: statement, kind, subject, cwd, sessions };
        let Remembered { filed, is_new, warnings } =
            self.knowledge.remember(statement).await.map_err(status)?;
        Ok(Response::new(v1::RememberResponse {
            claim: Some(filed.into()),
            created: is_new,
            warnings: convert::warnings(warnings),
        }))
    }

    async fn draft_turn(
        &self,
        request: Request<v1::DraftTurnRequest>,
    ) -> Result<Response<v1::DraftTurnResponse>> {
        self.warm_up().await;
        let v1::DraftTurnRequest { id, summary, types } = request.into_inner();
        let id = self.knowledge.draft(&id, &summary, types).await.map_err(status)?;
        Ok(Response::new(v1::DraftTurnResponse { id }))
    }

    async fn search_documents(
        &self,
        request: Request<v1::SearchDocumentsRequest>,
    ) -> Result<Response<v1::SearchDocumentsResponse>> {
        let v1::SearchDocumentsRequest { query, subject, template } = request.into_inner();
        let here = search::here(query.as_ref())?;
        let filter = Filter { subject: present(subject), here, ..Filter::default() };
        let (query, template) = (self.query(query)?, present(template));
        let found = self.searcher().documents(&query, &filter, template).await.map_err(status)?;
        let hits = found.hits.into_iter();
        Ok(Response::new(v1::SearchDocumentsResponse {
            documents: hits.map(|hit| search::document(hit.record, hit.excerpt)).collect(),
            total: found.total,
            warnings: self.search_warnings(found.warnings, None),
        }))
    }

    async fn sync_index(
        &self,
        request: Request<v1::SyncIndexRequest>,
    ) -> Result<Response<v1::SyncIndexResponse>> {
        let deleted = self.knowledge.sync_index(request.get_ref().rebuild).await.map_err(status)?;
        let index = self.describe_index().await.map_err(status)?;
        Ok(Response::new(v1::SyncIndexResponse { index: Some(index), deleted }))
    }

    async fn get_index(&self, _: Request<v1::GetIndexRequest>) -> Result<Response<v1::VaultIndex>> {
        self.warm_up().await;
        Ok(Response::new(self.describe_index().await.map_err(status)?))
    }

    async fn embed(
        &self,
        request: Request<v1::EmbedRequest>,
    ) -> Result<Response<Self::EmbedStream>> {
        Ok(self.stream_embedding(request.into_inner()))
    }
}

impl Api {
    async fn describe_index(&self) -> anyhow::Result<v1::VaultIndex> {
        let vectors = self.vectors.status().await?.map(Into::into);
        Ok(v1::VaultIndex { vectors, ..self.knowledge.index_status().await?.into() })
    }
}

impl From<IndexStatus> for v1::VaultIndex {
    fn from(status: IndexStatus) -> Self {
        Self {
            version: status.version,
            records: status.records,
            unsynchronized: status.unsynchronized,
            synchronized_at: status.synchronized_at.map(to_wire),
            last_error: status.last_error,
            warnings: convert::warnings(status.warnings),
            vectors: None,
        }
    }
}
