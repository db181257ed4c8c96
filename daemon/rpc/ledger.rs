//! The `Ledger` service.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use chrono::{FixedOffset, TimeDelta};
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use stillroom::v1::{self, ledger_server::Ledger, sync_ledger_response::Event};
use tonic::{Request, Response, Result};

use super::{
    Api,
    convert::{self, present},
    status,
    streaming::JobStream,
};
use crate::{
    ledger::{self, Closeout, Failure, Filter, LedgerPaths, Note, Report, Row, Scope, State},
    recall::checkouts,
    store::{history::sessions, ledger::rows::Conditions},
};

#[tonic::async_trait]
impl Ledger for Api {
    type FilterRowsStream = BoxStream<'static, Result<v1::FilterRowsResponse>>;
    type SyncLedgerStream = JobStream<v1::SyncLedgerResponse>;

    async fn append_row(
        &self,
        request: Request<v1::AppendRowRequest>,
    ) -> Result<Response<v1::AppendRowResponse>> {
        let v1::AppendRowRequest {
            place,
            workspace,
            session,
            message,
            invoked_skill,
            mode,
            parent_session_id,
            utc_offset,
        } = request.into_inner();
        let note = Note {
            workspace,
            session,
            message,
            skill: invoked_skill,
            mode,
            parent_session: parent_session_id,
            zone: utc_offset.and_then(FixedOffset::east_opt),
        };
        let row = self.ledger.append(self.ledger_place(place)?, note).await.map_err(status)?;
        Ok(Response::new(v1::AppendRowResponse { row: Some(row.into()) }))
    }

    async fn filter_rows(
        &self,
        request: Request<v1::FilterRowsRequest>,
    ) -> Result<Response<Self::FilterRowsStream>> {
        let request = request.into_inner();
        let here = if request.here {
            let folder = convert::absolute("cwd", &request.cwd)?;
            Some(checkouts::around(&self.store, folder).await.map_err(status)?)
        } else {
            None
        };
        let filter = Filter {
            conditions: Conditions {
                agent: convert::agent_from_wire(request.agent()),
                session: self.session_filter(request.session).await?,
                workspaces: None,
                lines: None,
                skill: present(request.invoked_skill),
                mode: present(request.mode),
                parent: self.session_filter(request.parent_session_id).await?,
                from: present(request.from),
                to: present(request.to),
                kind: present(request.kind),
            },
            workspace: present(request.workspace),
            cwd: optional_path("cwd", request.cwd)?.unwrap_or_else(|| "/".into()),
            within: here
                .map(|here| Box::new(move |folder: &Path| here.contains_folder(folder)) as _),
            keywords: request.keywords,
            limit: convert::limit(request.limit),
            file_order: request.file_order,
        };
        let place = self.ledger_place(request.place)?;
        let (keys, skipped) = self.ledger.filter(place.clone(), filter).await.map_err(status)?;

        // Each page is fetched only once the caller has taken the one before.
        let ledger = Arc::clone(&self.ledger);
        let pages: Vec<_> = keys.chunks(ledger::PAGE).map(<[_]>::to_vec).collect();
        let rows = stream::iter(pages).then(move |page| {
            let (ledger, place) = (Arc::clone(&ledger), place.clone());
            async move {
                let rows = ledger
                    .rows(place, &page)
                    .await
                    .map_err(status)?
                    .into_iter()
                    .map(|(_, row)| row.into());
                Ok(v1::FilterRowsResponse { rows: rows.collect(), skipped: Vec::new() })
            }
        });
        let first =
            v1::FilterRowsResponse { rows: Vec::new(), skipped: convert::warnings(skipped) };
        Ok(Response::new(stream::iter([Ok(first)]).chain(rows).boxed()))
    }

    async fn sync_ledger(
        &self,
        request: Request<v1::SyncLedgerRequest>,
    ) -> Result<Response<Self::SyncLedgerStream>> {
        let request = request.into_inner();
        let place = self.ledger_place(request.place)?;
        let (session_root, agent_home) = (
            optional_path("session_root", request.session_root)?,
            optional_path("codex_home", request.codex_home)?,
        );
        let sources = ledger::sources_for(&self.config.current(), session_root, agent_home)
            .map_err(status)?;
        let minutes = request.lookback_minutes.try_into().ok().and_then(TimeDelta::try_minutes);
        let paths = v1::LedgerReport {
            session_root: sources
                .first()
                .map(|source| source.folder.display().to_string())
                .unwrap_or_default(),
            state_file: place.state_file.display().to_string(),
            ..v1::LedgerReport::default()
        };
        let scope = Scope { sources, lookback: minutes.unwrap_or(TimeDelta::MAX), list_logs: true };
        let progress = |progress| v1::SyncLedgerResponse { event: Some(Event::Progress(progress)) };
        Ok(self.stream_job(progress, |api, reporter| async move {
            let report = api.jobs.sync_ledger(place, scope, &reporter).await?;
            Ok(v1::SyncLedgerResponse { event: Some(Event::Report(describe(report, paths))) })
        }))
    }

    async fn get_closeout(
        &self,
        request: Request<v1::GetCloseoutRequest>,
    ) -> Result<Response<v1::GetCloseoutResponse>> {
        let place = self.ledger_place(request.into_inner().place)?;
        let closeout = Some(self.ledger.closeout(&place).await.map_err(status)?.into());
        Ok(Response::new(v1::GetCloseoutResponse {
            state_file: place.state_file.display().to_string(),
            closeout,
        }))
    }
}

impl Api {
    /// Expands the start of a session's id. A row added by hand may call its session anything, so a
    /// very short name is matched exactly.
    async fn session_filter(&self, typed: String) -> Result<Option<String>> {
        if typed.len() < sessions::SHORT_ID_LENGTH {
            return Ok(present(typed));
        }
        sessions::expand(&self.store, typed).await.map(Some).map_err(status)
    }

    /// The ledger under a caller's root, or with none the live one.
    pub(super) fn ledger_at(&self, root: String) -> Result<LedgerPaths> {
        self.ledger_place(Some(v1::LedgerPlace { root, ..v1::LedgerPlace::default() }))
    }

    fn ledger_place(&self, place: Option<v1::LedgerPlace>) -> Result<LedgerPaths> {
        let v1::LedgerPlace { root, state_file } = place.unwrap_or_default();
        Ok(self
            .ledger
            .place(optional_path("root", root)?, optional_path("state_file", state_file)?))
    }
}

fn optional_path(field: &str, path: String) -> Result<Option<PathBuf>> {
    present(path).map(|path| convert::absolute(field, &path).map(PathBuf::from)).transpose()
}

fn describe(report: Report, paths: v1::LedgerReport) -> v1::LedgerReport {
    let failed = |operation| {
        report.failures.iter().filter(|failure| failure.operation == operation).count() as u64
    };
    let failure =
        |Failure { path, operation, error, error_type, kind, scope }| v1::ledger_report::Failure {
            path,
            operation: operation.to_owned(),
            error,
            error_type: error_type.to_owned(),
            blocker_kind: kind,
            blocker_scope: scope.to_owned(),
        };
    v1::LedgerReport {
        files_processed: report.processed,
        files_skipped_unchanged: report.unchanged,
        files_failed: failed(Failure::SYNC_LOG),
        entries_appended: report.appended,
        entries_already_present: report.already_present,
        closeout_persisted: failed(Failure::PERSIST_CLOSEOUT) == 0,
        closeout: Some(report.closeout.into()),
        failures: report.failures.into_iter().map(failure).collect(),
        skipped: convert::warnings(report.skipped),
        ..paths
    }
}

impl From<Row> for v1::LedgerRow {
    fn from(row: Row) -> Self {
        let text = |key| row.text(key).unwrap_or_default().to_owned();
        Self {
            line: row.line(),
            time: row.padded_time(),
            workspace: text("workspace"),
            session: text("session"),
            message: text("msg"),
            kind: text("entry_kind"),
            agent: row.agent().map_or(v1::Agent::Unspecified, Into::into).into(),
            request: text("request"),
            skills: row.skills(),
        }
    }
}

impl From<State> for v1::Closeout {
    fn from(state: State) -> Self {
        match state {
            State::Settled => Self::Settled,
            State::LiveFrontier => Self::LiveFrontier,
            State::Blocked => Self::Blocked,
        }
    }
}

impl From<Closeout> for v1::LedgerCloseout {
    fn from(closeout: Closeout) -> Self {
        Self {
            state: v1::Closeout::from(closeout.state).into(),
            reason: closeout.reason,
            stable_blocked: closeout.stable,
            blocker_occurrences: closeout.blocker_occurrences,
            blocker_fingerprint: closeout.blocker_fingerprint.unwrap_or_default(),
        }
    }
}
