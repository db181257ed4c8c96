//! `stillroom.v1.Daemon`.

use std::time::Duration;

use chrono::Utc;
use itertools::Itertools;
use stillroom::{
    time::to_wire,
    v1::{self, daemon_server::Daemon, sync_response::Event},
};
use tokio::time::timeout;
use tonic::{Request, Response, Result, Status};

use super::{Api, convert, status, streaming::JobStream};
use crate::{
    config::Source,
    fault::Warning,
    jobs::{SyncScope, Work},
    knowledge::Overview,
    store::{
        Nanos, logs, sessions,
        stages::{self, Backlog, Stage},
        turns,
    },
};

/// How long a greeting waits for a check of the databases.
const VERDICT: Duration = Duration::from_secs(3);

#[tonic::async_trait]
impl Daemon for Api {
    type SyncStream = JobStream<v1::SyncResponse>;

    async fn hello(&self, _: Request<v1::HelloRequest>) -> Result<Response<v1::HelloResponse>> {
        // A command that follows an error about corruption should meet the next daemon.
        let _ = timeout(VERDICT, self.store.checked()).await;
        if let Some(path) = self.footing.lost() {
            self.stop.cancel();
            return Err(Status::unavailable(format!(
                "{} was removed, so this daemon is leaving",
                path.display()
            )));
        }
        Ok(Response::new(self.identity()))
    }

    async fn status(&self, _: Request<v1::StatusRequest>) -> Result<Response<v1::StatusResponse>> {
        self.warm_up().await;
        self.describe().await.map(Response::new).map_err(status)
    }

    async fn doctor(&self, _: Request<v1::DoctorRequest>) -> Result<Response<v1::DoctorResponse>> {
        self.warm_up().await;
        Ok(Response::new(self.diagnose().await))
    }

    async fn sync(&self, request: Request<v1::SyncRequest>) -> Result<Response<Self::SyncStream>> {
        let v1::SyncRequest { all, ledger_root: root } = request.into_inner();
        let place = self.ledger_place(Some(v1::LedgerPlace { root, state_file: String::new() }))?;
        let scope = SyncScope {
            ledger: Some(place.root).filter(|root| *root != self.ledger.live_place().root),
            all,
        };
        let progress = |progress| v1::SyncResponse { event: Some(Event::Progress(progress)) };
        Ok(self.stream_job(progress, move |api, reporter| async move {
            let ledger = api
                .jobs
                .run(Work::Sync(scope.clone()), &reporter, api.jobs.sync(scope, &reporter))
                .await?;
            let mut warnings = api.vault_overview().await.warnings;
            let mut report = v1::SyncReport::default();
            match ledger {
                Ok(ledger) => {
                    report.set_closeout(ledger.closeout.state.into());
                    (report.entries_appended, report.stable_blocked) =
                        (ledger.appended, ledger.closeout.stable);
                    let reasons = ledger.failures.into_iter().map(|failure| failure.error).unique();
                    warnings.extend(reasons.map(|reason| {
                        Warning::new("", format!("the ledger is blocked: {reason}"))
                    }));
                }
                Err(error) => {
                    report.set_closeout(v1::Closeout::Blocked);
                    warnings.push(Warning::new("", format!("the ledger is blocked: {error}")));
                }
            }
            report.index = Some(api.index_summary(warnings).await?);
            Ok(v1::SyncResponse { event: Some(Event::Report(report)) })
        }))
    }

    async fn shutdown(
        &self,
        _: Request<v1::ShutdownRequest>,
    ) -> Result<Response<v1::ShutdownResponse>> {
        self.stop.cancel();
        Ok(Response::new(v1::ShutdownResponse {}))
    }
}

impl Api {
    fn identity(&self) -> v1::HelloResponse {
        v1::HelloResponse {
            version: stillroom::VERSION.to_owned(),
            pid: std::process::id(),
            built_at: self.launch.built_at.map(to_wire),
        }
    }

    async fn describe(&self) -> anyhow::Result<v1::StatusResponse> {
        let (config, vault) = (self.config.current(), self.vault_overview().await);
        let mut stages = Vec::new();
        for (stage, backlog) in [
            (Stage::Ingest, self.ingest.backlog()),
            (Stage::Ledger, self.ledger.backlog().await?),
            (Stage::Vault, Backlog::default()),
            (Stage::Draw, turns::draw_backlog(&self.store).await?),
            (Stage::Brew, vault.unbrewed),
            (Stage::Distill, vault.undistilled),
        ] {
            stages.push(describe_stage(stage, stages::read(&self.store, stage).await?, backlog));
        }
        Ok(v1::StatusResponse {
            daemon: Some(self.identity()),
            started_at: Some(to_wire(self.launch.at)),
            config_path: config
                .path
                .as_ref()
                .map(|path| path.display().to_string())
                .unwrap_or_default(),
            ledger_path: config.ledger.display().to_string(),
            vault_path: config.vault.display().to_string(),
            index: Some(self.index_summary(vault.warnings).await?),
            stages,
            pending_claims: vault.pending_claims,
            active_claims: vault.active_claims,
            budget: Some(self.describe_budget().await?),
        })
    }

    /// A vault that cannot be read is something to report, and no reason to report nothing.
    async fn vault_overview(&self) -> Overview {
        self.knowledge.overview().await.unwrap_or_else(|error| Overview {
            warnings: vec![Warning::new(&self.config.current().vault, format!("{error:#}"))],
            ..Overview::default()
        })
    }

    async fn index_summary(&self, more_warnings: Vec<Warning>) -> anyhow::Result<v1::IndexSummary> {
        let ((sessions, turns), damage) =
            tokio::try_join!(sessions::totals(&self.store), logs::damage(&self.store))?;
        let warnings = [
            self.store.warnings(),
            self.config.warnings(),
            self.ingest.warnings(),
            Vec::from_iter(self.vectors.warning()),
            damage.warnings,
            more_warnings,
        ];
        Ok(v1::IndexSummary {
            sessions,
            turns,
            skipped_lines: damage.skipped_lines,
            failed_logs: damage.failed_logs,
            sources: self.config.current().sources.iter().map(Into::into).collect(),
            warnings: convert::warnings(warnings.concat()),
        })
    }
}

impl From<&Source> for v1::Source {
    fn from(Source { agent, folder }: &Source) -> Self {
        Self {
            agent: v1::Agent::from(*agent).into(),
            path: folder.display().to_string(),
            exists: folder.exists(),
        }
    }
}

fn describe_stage(stage: Stage, record: stages::Record, backlog: Backlog) -> v1::Stage {
    let wire = |time: Nanos| to_wire(time.into());
    let lag = backlog.oldest.map_or(0, |oldest| (Utc::now() - oldest).num_seconds());
    v1::Stage {
        name: stage.name().to_owned(),
        last_success: record.last_success.map(wire),
        last_error: record.last_error.unwrap_or_default(),
        last_error_at: record.last_error_at.map(wire),
        waiting: backlog.waiting,
        lag_seconds: lag.try_into().unwrap_or(0),
    }
}
