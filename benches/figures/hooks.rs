//! The hooks.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use walkdir::WalkDir;

use crate::installation::{CLIENT, Installation};

pub fn hooks() -> Result<()> {
    let installation = Installation::new()?;
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples/knowbrew-vault");
    let vault = installation.home().join(".local/share/stillroom/vault");
    for entry in WalkDir::new(&sample) {
        let from = entry?.into_path();
        let to = vault.join(from.strip_prefix(&sample)?);
        if from.is_dir() {
            fs::create_dir_all(to)?;
        } else {
            fs::copy(from, to)?;
        }
    }
    installation.json(&["sync"])?;
    let start =
        json!({"hook_event_name": "SessionStart", "cwd": "/home/dev/src/ledgerline"}).to_string();
    let stop = json!({"hook_event_name": "Stop", "transcript_path": "/nowhere.jsonl"}).to_string();
    ensure!(!installation.run(CLIENT, &["hook"], &start)?.is_empty(), "the hook injects nothing");

    let floor = installation.process_floor()?;
    installation.time(100, &["hook"], &start)?.print("SessionStart, two documents", &floor);
    installation.time(100, &["hook"], &stop)?.print("Stop", &floor);

    let pid = installation.json(&["status"])?["pid"]
        .as_i64()
        .and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
    let pid = pid.context("no pid")?;
    kill_process(pid, Signal::STOP)?;
    let frozen = installation.time(10, &["hook"], &start);
    kill_process(pid, Signal::CONT)?;
    frozen?.print("SessionStart, frozen daemon", &floor);
    installation.json(&["daemon", "stop"])?;
    installation.time(100, &["hook"], &stop)?.print("Stop, no daemon", &floor);
    Ok(())
}
