//! What every command works with: who was called, from where, and how to reach the daemon.

use std::{io, path::Path};

use anyhow::Result;
use stillroom::{
    MODEL_VARIABLES,
    places::{Environment, StateFolder, utf8},
    v1::ModelAccess,
};
use tokio::runtime::{self, Runtime};

use crate::{
    compat::Tool,
    connection::{self, Connection},
    output::Printer,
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
        let pair = |&name: &&str| Some((name.into(), self.environment.text(name)?.into()));
        ModelAccess { variables: MODEL_VARIABLES.iter().filter_map(pair).collect() }
    }
}

pub fn runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_all().build()
}
