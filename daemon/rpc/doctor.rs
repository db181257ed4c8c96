//! `Daemon.Doctor`: gathers what each part says of its own health.

use std::path::PathBuf;

use anyhow::Result;
use stillroom::v1::{self, check};
use tokio::task::spawn_blocking;

use super::Api;
use crate::{
    fault::explain,
    health::{self, Check, Level},
    model,
    store::{
        history::turns,
        jobs::stages::{self, Stage},
    },
};

impl Api {
    pub(super) async fn diagnose(&self, is_quick: bool) -> v1::DoctorResponse {
        let config = self.config.current();
        let (logs, backend, embedding, vault, databases) = tokio::join!(
            self.ingest.health(&self.store, &config.sources),
            model::health(&self.config, &self.store),
            self.vectors.health(),
            self.knowledge.health(),
            self.store.health(is_quick),
        );
        // A damaged index is what the caller most needs to hear of, so it fails nothing here.
        let unreadable = |name, error: anyhow::Error| {
            vec![Check::of_error(name, Level::Failure, &explain(&error))]
        };
        let checks = [
            vec![self.config_health()],
            logs.unwrap_or_else(|error| unreadable("sources", error)),
            vec![backend, embedding, vault],
            self.folder_access().await.unwrap_or_else(|error| unreadable("access", error)),
            databases,
            self.failed_stages().await.unwrap_or_else(|error| unreadable("stages", error)),
        ];
        v1::DoctorResponse {
            checks: checks.into_iter().flatten().map(Into::into).collect(),
            sources: config.sources.iter().map(Into::into).collect(),
            ledger_path: config.ledger.display().to_string(),
        }
    }

    fn config_health(&self) -> Check {
        let path = self.config.current().path.as_ref().map(|path| path.display().to_string());
        Check::of_warnings("config", &self.config.warnings(), "Edit the config.")
            .unwrap_or_else(|| Check::ok("config", path.as_deref().unwrap_or("the defaults")))
    }

    /// Finds the first folder in use that macOS keeps the daemon out of.
    async fn folder_access(&self) -> Result<Vec<Check>> {
        if !cfg!(target_os = "macos") {
            return Ok(Vec::new());
        }
        let config = self.config.current();
        let mut folders = vec![config.vault.clone(), config.ledger.clone()];
        folders.extend(config.sources.iter().map(|source| source.folder.clone()));
        let places = turns::places(&self.store).await?.into_iter();
        folders.extend(places.filter_map(|turns::TurnPlace(cwd, ..)| Some(PathBuf::from(cwd?))));
        let denial = |folder: &PathBuf| health::denied_by_macos(folder, &folder.read_dir().err()?);
        Ok(Vec::from_iter(spawn_blocking(move || folders.iter().find_map(denial)).await?))
    }

    async fn failed_stages(&self) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        for stage in [Stage::Ingest, Stage::Ledger, Stage::Draw, Stage::Brew, Stage::Distill] {
            let error = stages::read(&self.store, stage).await?.last_error;
            checks.extend(error.map(|error| Check::of_error(stage.name(), Level::Warning, &error)));
        }
        Ok(checks)
    }
}

impl From<Check> for v1::Check {
    fn from(Check { name, level, detail, fix }: Check) -> Self {
        let level = match level {
            Level::Ok => check::Level::Ok,
            Level::Warning => check::Level::Warning,
            Level::Failure => check::Level::Failure,
        };
        Self { name: name.into(), level: level.into(), detail, fix }
    }
}
