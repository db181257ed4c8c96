//! The model, for the groups that need one.

use std::{
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result};

/// `tests/tools/standin-llm.py`, until this is dropped.
pub struct StandIn(Child);

impl StandIn {
    pub fn start(record: &Path) -> Result<Self> {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/standin-llm.py");
        let mut command = Command::new("python3");
        command.arg(script).arg("--record").arg(record).stdout(Stdio::piped());
        command.spawn().map(Self).context("python3")
    }

    pub fn url(&mut self) -> Result<String> {
        let output = BufReader::new(self.0.stdout.as_mut().context("no stdout")?);
        Ok(output.lines().next().context("the stand-in did not start")??)
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
