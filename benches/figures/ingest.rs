//! Indexing, and the hooks.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use walkdir::WalkDir;

use crate::{
    Floor, Timings,
    installation::{CLIENT, Installation},
};

pub fn backfill() -> Result<()> {
    let installation = Installation::new()?;
    let corpus = installation.generate(&["--turns", "9000"])?;
    // Writing the corpus back to disk would otherwise be timed as well.
    rustix::fs::sync();
    let scan = Timings::of(5, || {
        installation.run("rg", &["-c", "needle", ".claude", ".codex"], "").map(drop)
    })?;
    let first = Timings::of(3, || {
        installation.json(&["daemon", "stop"])?;
        for folder in [".local", ".llm"]
            .map(|name| installation.home().join(name))
            .iter()
            .filter(|path| path.exists())
        {
            fs::remove_dir_all(folder)?;
        }
        let index = installation.json(&["sync", "--all"])?;
        ensure!(index["turns"] == corpus["turns"], "the index has {} turns", index["turns"]);
        Ok(())
    })?;

    let logs = corpus["bytes"].as_u64().context("no size")? / 1_000_000;
    first.print(
        &format!("first sync --all of {logs} MB"),
        &Floor { name: "rg -c", time: scan.median() },
    );
    println!("  the daemon's peak memory: {} MB", installation.daemon_megabytes("VmHWM")?);
    let floor = installation.process_floor()?;
    installation.time(20, &["sync"], "")?.print("sync with nothing new", &floor);
    for kind in ["rare", "common"] {
        let word = corpus[kind].as_str().context("no word")?;
        installation
            .time(50, &["feedstock", word], "")?
            .print(&format!("feedstock, a {kind} word"), &floor);
    }
    installation.json(&["daemon", "restart"])?;
    println!(
        "  the index: {} MB",
        installation.state().join("index.sqlite").metadata()?.len() / 1_000_000
    );
    println!("  a restarted daemon's memory: {} MB", installation.daemon_megabytes("VmRSS")?);
    Ok(())
}

pub fn live() -> Result<()> {
    let installation = Installation::new()?;
    let folder = installation.home().join(".claude/projects/repo");
    fs::create_dir_all(&folder)?;
    let mut log = File::create(folder.join("session.jsonl"))?;
    installation.json(&["sync"])?;
    let mut number = 0;
    let appended = Timings::of(50, || {
        number += 1;
        let word = format!("needle{number}x");
        let asked = json!({"type": "user", "uuid": word, "message": {"content": word}});
        let answered = json!({"type": "assistant", "message": {"content": "Done.", "stop_reason": "end_turn"}});
        log.write_all(format!("{asked}\n{answered}\n").as_bytes())?;
        while installation.json(&["feedstock", &word])?["total"] == 0 {
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    })?;
    appended.print("from a turn on disk to a search that finds it", &installation.process_floor()?);
    Ok(())
}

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
