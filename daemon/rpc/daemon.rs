//! The `Daemon` service.

use std::time::Duration;

use itertools::Itertools;
use stillroom::{
    time::to_wire,
    v1::{self, daemon_server::Daemon, sync_response::Event},
};
use tokio::time::timeout;
use tonic::{Request, Response, Result, Status};

use super::{Api, status, streaming::JobStream};
use crate::{
    fault::Warning,
    jobs::{SyncScope, Work},
};

/// How long a greeting waits for a check of the databases.
const VERDICT: Duration = Duration::from_secs(3);

#[tonic::async_trait]
impl Daemon for Api {
    type SyncStream = JobStream<v1::SyncResponse>;

    async fn hello(&self, _: Request<v1::HelloRequest>) -> Result<Response<v1::HelloResponse>> {
        // A command that follows an error about corruption should meet the next daemon.
        let _ = timeout(VERDICT, self.store.checked()).await;
        if let Some(path) = self.pinned_files.lost() {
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

    async fn doctor(
        &self,
        request: Request<v1::DoctorRequest>,
    ) -> Result<Response<v1::DoctorResponse>> {
        self.warm_up().await;
        Ok(Response::new(self.diagnose(request.get_ref().quick).await))
    }

    async fn sync(&self, request: Request<v1::SyncRequest>) -> Result<Response<Self::SyncStream>> {
        let v1::SyncRequest { all, ledger_root: root } = request.into_inner();
        let place = self.ledger_at(root)?;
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
            let obstacles = match ledger {
                Ok(ledger) => {
                    report.set_closeout(ledger.closeout.state.into());
                    report.entries_appended = ledger.appended;
                    report.stable_blocked = ledger.closeout.stable;
                    ledger.failures.into_iter().map(|failure| failure.error).unique().collect()
                }
                Err(error) => {
                    report.set_closeout(v1::Closeout::Blocked);
                    vec![error]
                }
            };
            for reason in obstacles {
                warnings.push(Warning::new("", format!("the ledger is blocked: {reason}")));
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
    pub(super) fn identity(&self) -> v1::HelloResponse {
        v1::HelloResponse {
            version: stillroom::VERSION.to_owned(),
            pid: std::process::id(),
            built_at: self.launch.built_at.map(to_wire),
        }
    }
}
