//! The `Privacy` service.

use std::path::PathBuf;

use itertools::Itertools;
use stillroom::v1::{self, forget_request, privacy_server::Privacy};
use tonic::{Request, Response, Result, Status};

use super::{Api, convert, status};
use crate::{
    ledger::LocatedRow,
    privacy::Rule,
    recall::forget::{Eraser, Erasure, Repository, Target},
};

#[tonic::async_trait]
impl Privacy for Api {
    async fn forget(
        &self,
        request: Request<v1::ForgetRequest>,
    ) -> Result<Response<v1::ForgetResponse>> {
        let request = request.into_inner();
        let (dry_run, target) = (request.dry_run, target(request)?);
        self.eraser().catch_up().await.map_err(status)?;

        let mut erasure = self.eraser().plan(target).await.map_err(status)?;
        let other_folders = self.eraser().other_folders(&erasure).await.map_err(status)?;
        if !dry_run {
            // A task of its own runs to its end even if the caller leaves.
            let api = self.clone();
            let erasing = async move { api.eraser().erase(erasure).await.map_err(status) };
            erasure = tokio::spawn(erasing).await.map_err(status)??;
        }
        let turns = erasure.counted_turns();
        let (turns, sessions) = (turns.len(), turns.iter().map(|it| &it.session).unique().count());
        let Erasure { blocklist, notes, ledger_rows, transcripts, unknown_ids, .. } = erasure;
        let shown =
            |paths: &[PathBuf]| paths.iter().map(|it| it.display().to_string()).collect_vec();
        let (mut set_aside, deleted) = (shown(&notes.broken), shown(&self.store.corrupt_indexes()));
        let databases = self.store.warnings().into_iter().map(|it| it.path);
        set_aside.extend(databases.filter(|path| !deleted.contains(path)));
        Ok(Response::new(v1::ForgetResponse {
            turns: turns as u64,
            sessions: sessions as u64,
            places: blocklist.rules().filter_map(Rule::span).collect(),
            other_folders,
            feedstocks: shown(&notes.feedstocks),
            transcripts: shown(&transcripts),
            documents: shown(&notes.documents),
            set_aside,
            claims: notes.claims.into_iter().map_into().collect(),
            trimmed_claims: notes.trimmed.into_iter().map_into().collect(),
            ledger_rows: ledger_rows.into_iter().map_into().collect(),
            unknown_ids,
            dry_run,
        }))
    }
}

impl Api {
    /// Finishes, in the background, each `forget` that an earlier daemon did not.
    pub(super) fn resume_forgetting(&self) {
        let (api, unfinished) = (self.clone(), self.eraser().unfinished());
        tokio::spawn(async move {
            for blocklist in unfinished {
                let caught_up = api.eraser().catch_up().await;
                if let Err(error) = caught_up.and(api.eraser().resume(blocklist).await) {
                    tracing::warn!("cannot finish a `forget` that was cut short: {error:#}");
                }
            }
        });
    }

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

impl From<LocatedRow> for v1::CitingRow {
    fn from(LocatedRow { path, line, row }: LocatedRow) -> Self {
        let session = row.text("session").unwrap_or_default().to_owned();
        Self { path: path.display().to_string(), line, time: row.padded_time(), session }
    }
}
