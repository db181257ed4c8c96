//! Scores the claims that your model draws from a set of labelled turns, for precision and recall.
//!
//! See CONTRIBUTING.md.

mod draw;
mod logs;
mod report;
mod score;
mod scratch;
mod set;

use std::{
    fs,
    path::PathBuf,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::Value;
use stillroom::places::Environment;
use tokio::signal::unix::{SignalKind, signal};
use toml::Table;

use self::{scratch::Scratch, set::Set};

/// Scores the claims that your model draws from a set of labelled turns.
///
/// It uses the [llm] table of your config and your model variables, and so spends your tokens.
/// Your vault, ledger and index are not touched.
#[derive(Parser)]
struct Arguments {
    /// Score this `stillroom`, and not one built from the working tree
    #[arg(long, value_name = "PATH")]
    client: Option<PathBuf>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let client = Arguments::parse().client.map_or_else(build_client, Ok)?;
    let (set, config) = (Set::bundled()?, user_config()?);
    // Ctrl-C ends the client. We outlive it, to stop the daemon and remove its folder.
    let _interrupts = signal(SignalKind::interrupt())?;
    let scratch = Scratch::new(client, &config)?;
    print!("{}", draw::draw(&set, &scratch)?);
    Ok(())
}

/// Cargo builds no binaries for an example, and an old daemon would hold old prompts.
fn build_client() -> Result<PathBuf> {
    let output = Command::new(env!("CARGO"))
        .args(["build", "--bins", "--message-format=json-render-diagnostics"])
        // Naming ourselves keeps the dependencies' features, so none is compiled a second time.
        .args(["--example", env!("CARGO_BIN_NAME")])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo. Name a built `stillroom` with --client")?;
    ensure!(output.status.success(), "the build failed");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    messages
        .map_while(Result::ok)
        .filter_map(|message| message["executable"].as_str().map(PathBuf::from))
        .find(|path| path.ends_with("stillroom"))
        .context("cargo named no `stillroom`. Name one with --client")
}

fn user_config() -> Result<Table> {
    let Some(path) = Environment::of_process()?.config_file()? else { return Ok(Table::new()) };
    let read = || anyhow::Ok(fs::read_to_string(&path)?.parse()?);
    read().with_context(|| format!("cannot read the config {}", path.display()))
}
