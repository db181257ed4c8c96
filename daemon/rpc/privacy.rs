//! The `Privacy` service.

use anyhow::Context;
use itertools::Itertools;
use stillroom::v1::{self, forget_request, privacy_server::Privacy};
use tonic::{Request, Response, Result, Status};

use super::{Api, convert, status};
use crate::{
    ledger::Located,
    progress::Reporter,
    recall::forget::{Eraser, Remains, Repository, Target},
};

#[tonic::async_trait]
impl Privacy for Api {
    async fn forget(
        &self,
        request: Request<v1::ForgetRequest>,
    ) -> Result<Response<v1::ForgetResponse>> {
        let request = request.into_inner();
        let (dry_run, target) = (request.dry_run, target(request)?);
        self.jobs.catch_up(&Reporter::default()).await.map_err(status)?;

        let mut erasure = self.eraser().plan(target).await.map_err(status)?;
        if !dry_run {
            // A task of its own runs to its end even if the caller leaves.
            let api = self.clone();
            let erasing = async move { api.eraser().erase(erasure).await.map_err(status) };
            erasure = tokio::spawn(erasing).await.map_err(status)??;
        }
        let remains = self.eraser().remains(&erasure).await.context(if dry_run {
            "cannot list what cites the turns"
        } else {
            "the dialogue is forgotten, but what cites it cannot be listed"
        });
        let Remains { claims, documents, ledger_rows } = remains.map_err(status)?;
        let turns = erasure.counted_turns();
        Ok(Response::new(v1::ForgetResponse {
            turns: turns.len() as u64,
            sessions: turns.iter().map(|turn| &turn.session).unique().count() as u64,
            feedstocks: erasure.feedstocks.iter().map(|it| it.display().to_string()).collect(),
            transcripts: erasure.transcripts.iter().map(|it| it.display().to_string()).collect(),
            set_aside: self.store.warnings().into_iter().map(|it| it.path).collect(),
            claims: claims.into_iter().map(Into::into).collect(),
            documents,
            ledger_rows: ledger_rows.into_iter().map(Into::into).collect(),
            unknown_ids: erasure.unknown_ids.clone(),
            dry_run,
        }))
    }
}

impl Api {
    fn eraser(&self) -> Eraser<'_> {
        let Self { store, ingest, knowledge, ledger, almanac, .. } = self;
        Eraser { store, ingest, knowledge, ledger, almanac }
    }
}

fn target(request: v1::ForgetRequest) -> Result<Target> {
    let before = convert::instant(request.before)?;
    let repository = match request.repository {
        Some(forget_request::Repository::Folder(path)) => {
            Some(Repository::At(convert::absolute("folder", &path)?.into()))
        }
        Some(forget_request::Repository::Remote(address)) => Some(Repository::Remote(address)),
        None => None,
    };
    match (request.ids.is_empty(), repository.is_none() && before.is_none()) {
        (false, true) => Ok(Target::Ids(request.ids)),
        (true, false) => Ok(Target::Span { repository, before }),
        _ => Err(Status::invalid_argument("give `ids`, or else a repository, `before` or both")),
    }
}

impl From<Located> for v1::CitingRow {
    fn from(Located { path, line, row }: Located) -> Self {
        let session = row.text("session").unwrap_or_default().to_owned();
        Self { path: path.display().to_string(), line, time: row.padded_time(), session }
    }
}
