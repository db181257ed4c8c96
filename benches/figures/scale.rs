//! Much history: the first sync, the ones after it, and appends to a long log.

use std::{env, fs, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

use crate::{
    Timings, at_most,
    corpus::{Session, TURNS_PER_GIGABYTE},
    installation::Installation,
};

pub fn backfill() -> Result<()> {
    let installation = Installation::new()?;
    let (corpus, _) = first_sync(&installation, 1, 3, 150.0)?;
    let floor = installation.process_floor()?;
    for kind in ["rare", "common"] {
        let word = corpus[kind].as_str().context("no word")?;
        let found = installation.time(50, &["feedstock", word], "")?;
        found.print(&format!("feedstock, a {kind} word"), &floor);
    }
    Ok(())
}

pub fn tenfold() -> Result<()> {
    let (_, one) = first_sync(&Installation::new()?, 1, 3, 150.0)?;
    let (_, ten) = first_sync(&Installation::new()?, 10, 1, 200.0)?;
    at_most("10 GB against 1 GB", ten.div_duration_f64(one), 11.0, "times");
    Ok(())
}

/// Returns the corpus's summary, and the median time.
fn first_sync(
    installation: &Installation,
    gigabytes: u32,
    runs: usize,
    most_megabytes: f64,
) -> Result<(Value, Duration)> {
    let turns = (gigabytes * TURNS_PER_GIGABYTE).to_string();
    let corpus = installation.with_logs(&["--turns", &turns])?;
    let floor = installation.scan_floor("needle", &[".claude/projects", ".codex/sessions"])?;
    let first = Timings::after(
        runs,
        || installation.reset(),
        || {
            let index = installation.json(&["sync", "--all"])?;
            ensure!(index["turns"] == corpus["turns"], "the index has {} turns", index["turns"]);
            Ok(())
        },
    )?;
    let what = format!("first sync --all of {gigabytes} GB");
    match gigabytes {
        1 => first.judge(&what, &floor, 25.0),
        // Its target is a multiple of the other's time.
        _ => first.print(&what, &floor),
    }
    at_most("peak memory", installation.daemon_megabytes("VmHWM")?, most_megabytes, "MB");

    let share = database_bytes(installation)? / corpus["bytes"].as_f64().context("no size")?;
    at_most("the databases, with their side files", 100.0 * share, 12.0, "% of the logs");
    Ok((corpus, first.median()))
}

pub fn own_logs() -> Result<()> {
    let home = env::var_os("STILLROOM_BENCH_LOGS")
        .context("set STILLROOM_BENCH_LOGS to a home with logs")?;
    let installation = Installation::new()?;
    let folders = installation.with_logs_of(&std::path::absolute(home)?)?;
    let names: Vec<_> = folders.iter().filter_map(|folder| folder.to_str()).collect();
    let floor = installation.scan_floor("error", &names)?;
    let sync = || installation.json(&["sync", "--all"]).map(drop);
    Timings::after(7, || installation.reset(), sync)?.judge("first sync --all", &floor, 20.0);
    at_most("peak memory", installation.daemon_megabytes("VmHWM")?, 150.0, "MB");
    let floor = installation.process_floor()?;
    for query in ["timeout", "why did the tests fail after the rebase"] {
        installation.time(40, &["search", query], "")?.print(query, &floor);
    }

    installation.json(&["daemon", "stop"])?;
    let files = folders.iter().flat_map(WalkDir::new).flatten();
    let logs = files.filter(|it| it.file_name().to_string_lossy().contains(".jsonl"));
    let bytes: u64 = logs.filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum();
    let share = database_bytes(&installation)? / bytes as f64;
    at_most("the databases", 100.0 * share, 12.0, "% of the logs");
    Ok(())
}

fn database_bytes(installation: &Installation) -> Result<f64> {
    let mut bytes = 0;
    for entry in fs::read_dir(installation.state())? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().contains(".sqlite") {
            bytes += entry.metadata()?.len();
        }
    }
    Ok(bytes as f64)
}

pub fn unchanged() -> Result<()> {
    let installation = Installation::new()?;
    installation.with_logs(&["--turns", "10000", "--lean", "--session-turns", "1"])?;
    installation.json(&["sync", "--all"])?;
    let floor = installation.process_floor()?;
    installation.time(20, &["sync"], "")?.judge(
        "sync with nothing new, 10,000 logs",
        &floor,
        100.0,
    );
    Ok(())
}

pub fn live() -> Result<()> {
    for megabytes in [0, 500] {
        let installation = Installation::new()?;
        let mut session = Session::new(&installation)?;
        session.grow_by(megabytes)?;
        installation.json(&["sync"])?;
        rustix::fs::sync();
        let appended = Timings::of(50, || session.turn_until_found(&installation))?;
        let what = format!("a turn in a {megabytes} MB log, until it is found");
        appended.print(&what, &installation.process_floor()?);
        at_most("its median", appended.median().as_secs_f64() * 1e3, 100.0, "ms");
    }
    Ok(())
}

pub fn huge_log() -> Result<()> {
    let installation = Installation::new()?;
    let mut session = Session::new(&installation)?;
    session.grow_by(5_000)?;
    let floor = installation.scan_floor("marker", &[".claude"])?;
    installation.time(1, &["sync"], "")?.print("first sync of one 5 GB log", &floor);
    ensure!(installation.json(&["status"])?["turns"] == session.turns, "turns are missing");
    at_most("peak memory", installation.daemon_megabytes("VmHWM")?, 150.0, "MB");
    Ok(())
}

pub fn vault() -> Result<()> {
    const CLAIMS: u64 = 10_000;
    let installation = Installation::new()?;
    let vault = installation.with_vault(CLAIMS)?;
    let floor = installation.scan_floor("decision", &[&vault.to_string_lossy()])?;
    let first = installation.time(1, &["sync"], "")?;
    ensure!(installation.json(&["status"])?["claims"]["active"] == CLAIMS, "claims are missing");
    first.judge("first index of 10,000 claims, 50,000 feedstocks", &floor, 20.0);
    Ok(())
}
