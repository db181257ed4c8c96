//! Search by meaning over a large history.
//!
//! Embedding 100,000 turns takes hours, so the turns that lack a vector are given a random one.
//! A scan costs the same whatever the vectors hold.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::installation::{CLIENT, Installation};

const RUNS: usize = 40;

const FILL: &str = "import sqlite3, sys
sqlite3.connect(sys.argv[1]).executescript('''
    INSERT INTO turn_vectors SELECT turn, randomblob(384) FROM turns_to_embed;
    DELETE FROM turns_to_embed;''')";

/// Turns the small model on, for an installation that has indexed `corpus`, and times searches.
pub fn queries(installation: &Installation, corpus: &Value) -> Result<()> {
    let init = "init --yes --service=no --agents=none --embedding-model=all-MiniLM-L6-v2";
    installation.run(CLIENT, &init.split(' ').collect::<Vec<_>>(), "")?;
    installation.json(&["daemon", "stop"])?;
    let index = installation.state().join("index.sqlite");
    installation.run("python3", &["-c", FILL, &index.to_string_lossy()], "")?;
    installation.json(&["sync"])?;
    installation.json(&["index", "sync"])?;

    let floor = installation.process_floor()?;
    for command in ["feedstock", "search"] {
        for name in ["rare", "question"] {
            let query = corpus[name].as_str().context("the corpus names no such query")?;
            let arguments = [command, "--search-mode", "hybrid", "--", query];
            ensure!(installation.json(&arguments)?["returned"] != 0, "{command} found nothing");
            let label = format!("{command}: hybrid, {name} (at most 80)");
            installation.time(RUNS, &arguments, "")?.print(&label, &floor);
        }
    }
    println!("  daemon with the model loaded: {} MB", installation.daemon_megabytes("VmRSS")?);
    Ok(())
}
