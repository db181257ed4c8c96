//! What every command works with: who was called, from where, and how to reach the daemon.

use std::{io, path::Path};

use anyhow::Result;
use stillroom::{
    files::{canonical, utf8},
    model_access,
    places::{Environment, StateFolder},
    saved_places::SavedPlaces,
    v1::{ModelAccess, Warning},
};
use tokio::runtime::{self, Runtime};

use crate::{
    agent_shell,
    compat::Tool,
    connection::{self, Connection},
    output::{Printer, stderr},
};

/// The daemon may have been started from another shell, so each request carries what it needs of
/// this one's folder and variables.
pub struct Client {
    pub tool: Tool,
    pub environment: Environment,
    pub state: StateFolder,
    pub printer: Printer,
}

impl Client {
    pub fn new(tool: Tool, environment: Environment, json: bool) -> Self {
        // The replaced tools print the same on a terminal as into a pipe.
        let printer =
            if tool != Tool::Stillroom && !json { Printer::Pipe } else { Printer::new(json) };
        Self { tool, state: environment.state_folder(), environment, printer }
    }

    pub async fn connect(&self) -> Result<Connection> {
        Ok(connection::open(&self.state).await?.connection)
    }

    /// Has the daemon follow this shell's profiles, and its other places unless some are saved
    /// already. Warns if the daemon then has another config than this shell names.
    pub fn share_places(&self) {
        let shell = &self.environment;
        // Nothing is saved from an agent's shell, since the agent may have removed variables.
        let (None, Ok(mut saved)) = (agent_shell::mark(shell), SavedPlaces::read(&self.state))
        else {
            return;
        };
        let share = |saved: &mut SavedPlaces| {
            saved.adopt_if_unset(shell);
            saved.follow_profiles(shell);
        };
        // In a sandbox or on a full disk, the command goes on with what is saved.
        let _ = SavedPlaces::update(&self.state, share);
        share(&mut saved);
        if let (Ok(Some(ours)), Ok(theirs)) =
            (shell.config_file(), saved.apply(shell).config_file())
            && theirs.as_ref().map(canonical) != Some(canonical(&ours))
        {
            let reason = format!(
                "this shell's config is not in force: the daemon uses {}. \
                 `stillroom init` switches to this one.",
                theirs.map_or("none".into(), |path| path.display().to_string())
            );
            stderr::warnings(&[Warning { path: ours.display().to_string(), reason }]);
        }
    }

    pub fn cwd(&self) -> String {
        self.environment.directory.to_string_lossy().into_owned()
    }

    pub fn absolute(&self, path: &Path) -> Result<String> {
        utf8(&self.environment.absolute(path))
    }

    pub fn ledger_root(&self) -> Result<String> {
        self.absolute(&self.environment.ledger_root())
    }

    pub fn model_access(&self) -> ModelAccess {
        ModelAccess { variables: model_access::variables(&self.environment) }
    }
}

pub fn runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_all().build()
}
