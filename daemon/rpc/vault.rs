//! The `Vault` service.

use std::time::Duration;

use anyhow::Context;
use stillroom::{
    time::to_wire,
    v1::{self, vault_server::Vault},
};
use tokio::task::block_in_place;
use tonic::{Request, Response, Result};

use super::{
    Api,
    convert::{self, present},
    search, status,
    streaming::JobStream,
};
use crate::{
    fs::{files, paths::normalize},
    knowledge::{Export, Import, Imported, IndexStatus, Remembered, Statement, SubjectChoice},
    progress::Reporter,
    redact::redact,
    search::Filter,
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
        let v1::RememberRequest { statement, r#type, subject, cwd, mut sessions, global, replaces } =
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
        let (kind, replaces) = (present(r#type), present(replaces));
        let subject = subject_choice(subject, global);
        let statement = Statement { text: statement, kind, subject, replaces, cwd, sessions };
        let Remembered { filed, is_new, warnings } =
            self.knowledge.remember(statement).await.map_err(status)?;
        Ok(Response::new(v1::RememberResponse {
            claim: Some(filed.into()),
            created: is_new,
            warnings: convert::warnings(warnings),
        }))
    }

    async fn import(
        &self,
        request: Request<v1::ImportRequest>,
    ) -> Result<Response<v1::ImportResponse>> {
        let v1::ImportRequest { files, cwd, subject, global } = request.into_inner();
        let import = Import {
            files: files
                .iter()
                .map(|file| convert::absolute("files", file).map(normalize))
                .collect::<Result<_>>()?,
            subject: subject_choice(subject, global),
            cwd: normalize(convert::absolute("cwd", &cwd)?),
        };
        let Imported { files, claims, skipped, warnings } =
            self.knowledge.import(import).await.map_err(status)?;
        Ok(Response::new(v1::ImportResponse {
            files: files.iter().map(|file| file.to_string_lossy().into_owned()).collect(),
            claims: claims.into_iter().map(Into::into).collect(),
            skipped,
            warnings: convert::warnings(warnings),
        }))
    }

    async fn export(
        &self,
        request: Request<v1::ExportRequest>,
    ) -> Result<Response<v1::ExportResponse>> {
        let v1::ExportRequest { cwd, file } = request.into_inner();
        let file = present(file)
            .map(|file| convert::absolute("file", &file).map(normalize))
            .transpose()?;
        let export = self.knowledge.export(normalize(convert::absolute("cwd", &cwd)?), file);
        let Export { file, claims, kept, changed } = export.await.map_err(status)?;
        Ok(Response::new(v1::ExportResponse {
            file: file.to_string_lossy().into_owned(),
            claims,
            kept,
            changed,
        }))
    }

    async fn new_types(
        &self,
        request: Request<v1::NewTypesRequest>,
    ) -> Result<Response<v1::NewTypesResponse>> {
        let types = self.knowledge.new_types(request.get_ref().add).await.map_err(status)?;
        Ok(Response::new(v1::NewTypesResponse {
            types: types.into_iter().map(Into::into).collect(),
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
        let v1::SearchDocumentsRequest { query, subject, template, with_text } =
            request.into_inner();
        let here = search::here(query.as_ref())?;
        let filter = Filter {
            subject: present(subject),
            template: present(template),
            here,
            ..Filter::default()
        };
        let query = self.query(query)?;
        let found = self.knowledge.search_documents(&query, &filter).await.map_err(status)?;
        let hits = found.hits.into_iter();
        let mut documents: Vec<_> =
            hits.map(|hit| search::document(hit.record, hit.excerpt)).collect();
        for document in documents.iter_mut().filter(|_| with_text) {
            let text = block_in_place(|| files::read_text(document.path.as_ref()));
            let text = text.with_context(|| format!("cannot read {}", document.path));
            document.text = redact(&text.map_err(status)?).into_owned();
        }
        Ok(Response::new(v1::SearchDocumentsResponse {
            documents,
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

fn subject_choice(name: String, is_global: bool) -> SubjectChoice {
    if is_global {
        SubjectChoice::Global
    } else {
        present(name).map_or(SubjectChoice::Here, SubjectChoice::Named)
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
