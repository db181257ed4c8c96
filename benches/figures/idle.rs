//! What it costs to leave the daemon running.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::{
    at_most,
    corpus::{Session, TURNS_PER_GIGABYTE},
    installation::{CLIENT, Installation},
};

const WATCHED_FOR: Duration = Duration::from_secs(20);
/// What the allocator and the caches vary by.
const MEMORY_NOISE_MEGABYTES: f64 = 2.0;

pub fn rest() -> Result<()> {
    let installation = Installation::new()?;
    installation.with_logs(&["--turns", &TURNS_PER_GIGABYTE.to_string()])?;
    installation.json(&["sync", "--all"])?;
    at_most("memory after a first sync of 1 GB", installation.resting_megabytes()?, 15.0, "MB");
    installation.json(&["daemon", "restart"])?;
    installation.json(&["sync"])?;

    let pid = installation.json(&["status"])?["pid"].as_u64().context("no pid")?;
    at_most("memory after a restart", installation.resting_megabytes()?, 15.0, "MB");
    let (before, start) = (processor_time(pid)?, Instant::now());
    thread::sleep(WATCHED_FOR);
    let share = (processor_time(pid)? - before).div_duration_f64(start.elapsed());
    at_most("processor time", 100.0 * share, 0.1, "% of a core");
    Ok(())
}

pub fn soak() -> Result<()> {
    let installation = Installation::new()?;
    let mut session = Session::new(&installation)?;
    installation.json(&["sync"])?;
    let events = ["SessionStart", "UserPromptSubmit", "Stop"];
    let mut sizes = Vec::new();
    for _ in 0..5 {
        for _ in 0..2_000 {
            let word = session.turn("")?;
            for event in events.iter().cycle().take(10) {
                let input = json!({"hook_event_name": event, "session_id": word, "cwd": installation.home(), "prompt": word});
                installation.run(CLIENT, &["hook"], &input.to_string())?;
            }
        }
        sizes.push(installation.resting_megabytes()?);
    }
    ensure!(installation.json(&["sync"])?["turns"] == session.turns, "turns are missing");
    judge_growth("each 2,000 turns and 20,000 hooks", &sizes);
    Ok(())
}

/// The first size is taken once the caches are warm.
pub fn judge_growth(after: &str, megabytes: &[f64]) {
    println!("  memory after {after}: {megabytes:.1?} MB");
    let growth = megabytes[megabytes.len() - 1] - megabytes[0];
    at_most("growth", growth, MEMORY_NOISE_MEGABYTES, "MB");
}

/// Of the living threads. It is exact, where `/proc/PID/stat` counts in ticks of 10 ms.
fn processor_time(pid: u64) -> Result<Duration> {
    let mut nanoseconds = 0;
    for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
        let figures = fs::read_to_string(thread?.path().join("schedstat"))?;
        nanoseconds += figures.split(' ').next().context("no run time")?.parse::<u64>()?;
    }
    Ok(Duration::from_nanos(nanoseconds))
}
