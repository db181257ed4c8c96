//! What a draw sends to a model.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    installation::{CLIENT, Installation},
    stand_in::StandIn,
};

const TURNS: u32 = 900;
const MAX_CALLS_PER_TURN: f64 = 0.2;
const MAX_BYTES_PER_TURN: f64 = 3_000.0;

pub fn draw() -> Result<()> {
    let (installation, turns) = (Installation::new()?, TURNS.to_string());
    installation.generate(&["--lean", "--session-turns", "15", "--turns", &turns])?;
    let record = installation.home().join("calls.jsonl");
    let mut model = StandIn::start(&record)?;
    let url = format!("STILLROOM_API_URL={}", model.url()?);

    let estimate = installation.json(&["draw", "--max", &turns, "--estimate"])?;
    let report = installation.run("env", &[&url, CLIENT, "draw", "--max", &turns], "")?;
    let report: Value = serde_json::from_slice(&report)?;
    ensure!(report["feedstocks_extracted"] == TURNS, "the draw did not finish: {report}");

    let size = |line| serde_json::from_str::<Value>(line)?["bytes"].as_f64().context("no size");
    let sizes = fs::read_to_string(&record)?.lines().map(size).collect::<Result<Vec<_>>>()?;
    let calls = sizes.len() as f64 / f64::from(TURNS);
    let bytes = sizes.iter().sum::<f64>() / f64::from(TURNS);
    println!("  calls per turn: {calls:.3} (at most {MAX_CALLS_PER_TURN})");
    println!("  bytes of request per turn: {bytes:.0} (at most {MAX_BYTES_PER_TURN})");
    println!("  calls: {}, estimated {}", sizes.len(), estimate["calls"]);
    println!("  tokens: {}, estimated {}", report["usage"]["total_tokens"], estimate["tokens"]);
    ensure!(calls <= MAX_CALLS_PER_TURN && bytes <= MAX_BYTES_PER_TURN, "a draw costs too much");
    Ok(())
}
