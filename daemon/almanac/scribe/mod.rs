//! The agent that writes a wiki: its first pages, and then what each session has learned.
//!
//! A run is kept whole or undone, whenever and however it ends. Runs must not overlap, which the
//! queue of model work sees to.

mod bootstrap;
mod briefing;
mod capture;
mod check;
mod dialogue;
mod journal;
mod loose_log;
mod narration;
mod run;
mod session;
mod transcript;

use std::{fs, path::PathBuf, sync::Arc};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use self::journal::Journal;
pub use self::{bootstrap::Bootstrap, capture::Capture, run::Counts, session::Which};
use super::Almanac;
use crate::{
    config::ConfigFile,
    fault::{Fault, Warning},
    model::{
        CallerVariables, ModelError,
        agent::{AgentOptions, ModelAgent, Totals},
    },
    progress::Reporter,
    store::{Store, almanac::captures},
};

pub struct Scribe {
    store: Store,
    config: Arc<ConfigFile>,
    almanac: Arc<Almanac>,
}

/// What a run is for. It is stored with its job.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WikiTask {
    Bootstrap(Bootstrap),
    Capture(Capture),
}

/// Who has asked for a run.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub variables: CallerVariables<'a>,
    pub reporter: &'a Reporter,
    /// Gets every step, where the reporter keeps only the latest.
    pub listener: Option<&'a mpsc::UnboundedSender<ProgressLine>>,
}

pub struct ProgressLine {
    pub actor: &'static str,
    pub text: String,
}

#[derive(Default)]
pub struct Report {
    /// Why the run was undone, if it was.
    pub failure: Option<Failure>,
    pub counts: Counts,
    pub totals: Totals,
    /// Relative to the repository. Empty if no agent was needed.
    pub transcript: PathBuf,
    pub warnings: Vec<Warning>,
}

pub struct Failure {
    pub reason: String,
    /// A spent budget or a usage limit, for which waiting is enough.
    pub is_temporary: bool,
}

impl Scribe {
    /// First keeps or undoes the runs that a killed daemon left.
    pub async fn open(store: Store, config: Arc<ConfigFile>, almanac: Arc<Almanac>) -> Self {
        let scribe = Self { store, config, almanac };
        for run in fs::read_dir(scribe.runs()).into_iter().flatten().flatten() {
            if let Err(error) = scribe.recover(&run).await {
                tracing::warn!("cannot recover the wiki run {}: {error:#}", run.path().display());
            }
        }
        scribe
    }

    /// An agent's failure is in the report. An error means that no agent was started.
    pub async fn run(&self, wiki_task: &WikiTask, caller: Caller<'_>) -> Result<Report> {
        match wiki_task {
            WikiTask::Bootstrap(request) => self.bootstrap(request, caller).await,
            WikiTask::Capture(request) => self.capture(request, caller).await,
        }
    }

    async fn recover(&self, run: &fs::DirEntry) -> Result<()> {
        let is_kept =
            captures::is_committed(&self.store, &run.file_name().to_string_lossy()).await?;
        match Journal::reopen(&run.path())? {
            None => fs::remove_dir_all(run.path())?,
            Some(journal) if is_kept => journal.keep()?,
            Some(journal) => {
                tracing::warn!("undoing a wiki run that was cut short");
                for file in journal.undo()? {
                    tracing::warn!("{} is left as it is: it was edited since", file.display());
                }
            }
        }
        Ok(())
    }

    /// Fails, before anything is written, if no model can be reached.
    async fn start_agent(&self, options: AgentOptions<'_>) -> Result<ModelAgent> {
        let command = options.purpose;
        ModelAgent::new(&self.config, &self.store, options).await.map_err(|error| {
            Fault::Invalid(match error {
                ModelError::NoAccess => format!(
                    "ANTHROPIC_API_KEY is required for almanac {command}.\n\
                     export ANTHROPIC_API_KEY=sk-ant-..."
                ),
                error => error.to_string(),
            })
            .into()
        })
    }

    /// Holds a folder for each run that is under way.
    fn runs(&self) -> PathBuf {
        self.store.folder().join("wiki-runs")
    }
}
