//! How the index, the vault and the stages stand, for `Daemon.Status` and `Daemon.Sync`.

use chrono::Utc;
use stillroom::{time::to_wire, v1};

use super::{Api, convert};
use crate::{
    fault::{Warning, explain},
    knowledge::Overview,
    logs::source::Source,
    privacy::exclusions,
    store::{
        Nanos,
        history::{logs, sessions, undrawn},
        jobs::stages::{self, Backlog, Stage},
        privacy::forgotten,
    },
};

impl Api {
    pub(super) async fn describe(&self) -> anyhow::Result<v1::StatusResponse> {
        let (config, vault) = (self.config.current(), self.vault_overview().await);
        let mut stages = Vec::new();
        for (stage, backlog) in [
            (Stage::Ingest, self.ingest.backlog()),
            (Stage::Ledger, self.ledger.backlog().await?),
            (Stage::Vault, Backlog::default()),
            (Stage::Draw, undrawn::backlog(&self.store).await?),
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
            subjectless_claims: vault.subjectless_claims,
            budget: Some(self.describe_budget().await?),
        })
    }

    /// A vault that cannot be read is something to report, and no reason to report nothing.
    pub(super) async fn vault_overview(&self) -> Overview {
        self.knowledge.overview().await.unwrap_or_else(|error| Overview {
            warnings: vec![Warning::new(&self.config.current().vault, explain(&error))],
            ..Overview::default()
        })
    }

    pub(super) async fn index_summary(
        &self,
        more_warnings: Vec<Warning>,
    ) -> anyhow::Result<v1::IndexSummary> {
        let ((sessions, turns), damage) =
            tokio::try_join!(sessions::totals(&self.store), logs::damage(&self.store))?;
        let warnings = [
            self.store.warnings(),
            Vec::from_iter(forgotten::loss(&self.store)),
            exclusions::warnings(&self.store, &self.config.current().privacy).await?,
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
