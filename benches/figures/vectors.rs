//! Search by meaning over a large history.
//!
//! Embedding 100,000 turns takes hours, so what lacks a vector is given a random one.
//! A scan costs the same whatever the vectors hold.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::installation::{CLIENT, Installation};

const RUNS: usize = 40;

const FILL: &str = "import sqlite3, sys
sqlite3.connect(sys.argv[1]).executescript('''
    INSERT INTO turn_vectors SELECT turn, randomblob(384) FROM turns_to_embed;
    DELETE FROM turns_to_embed;
    UPDATE passages SET vector = randomblob(384) WHERE vector IS NULL;''')";

/// Turns the small model on, and returns once it is loaded and everything has a vector.
pub fn turn_on(installation: &Installation) -> Result<()> {
    let init = "init --yes --service=no --agents=none --embedding-model=all-MiniLM-L6-v2";
    installation.run(CLIENT, &init.split(' ').collect::<Vec<_>>(), "")?;
    installation.json(&["daemon", "stop"])?;
    let index = installation.state().join("index.sqlite");
    installation.run("python3", &["-c", FILL, &index.to_string_lossy()], "")?;
    installation.json(&["sync"])?;
    installation.json(&["index", "sync"])?;
    installation.json(&["knowledge", "--search-mode", "vector", "rounding"]).map(drop)
}

/// Times searches of an installation that has indexed `corpus`.
pub fn queries(installation: &Installation, corpus: &Value) -> Result<()> {
    turn_on(installation)?;
    let floor = installation.process_floor()?;
    for command in ["feedstock", "search"] {
        for name in ["rare", "question"] {
            let query = corpus[name].as_str().context("the corpus names no such query")?;
            let arguments = [command, "--search-mode", "hybrid", "--", query];
            ensure!(installation.json(&arguments)?["returned"] != 0, "{command} found nothing");
            let label = format!("{command}: hybrid, {name}");
            installation.time(RUNS, &arguments, "")?.judge(&label, &floor, 80.0);
        }
    }
    println!("  daemon with the model loaded: {:.0} MB", installation.daemon_megabytes("VmRSS")?);
    Ok(())
}
