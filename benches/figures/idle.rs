//! What it costs to leave the daemon running.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde_json::json;

use crate::{
    at_most,
    corpus::{Session, TURNS_PER_GIGABYTE},
    installation::{CLIENT, Installation},
};

/// Spare threads end after ten seconds.
const SETTLING: Duration = Duration::from_secs(11);
const WATCHED_FOR: Duration = Duration::from_secs(10);

pub fn rest() -> Result<()> {
    let installation = Installation::new()?;
    installation.with_logs(&["--turns", &TURNS_PER_GIGABYTE.to_string()])?;
    installation.json(&["sync", "--all"])?;
    println!("  memory after a first sync of 1 GB: {} MB", installation.daemon_megabytes("VmRSS")?);
    installation.json(&["daemon", "restart"])?;
    installation.json(&["sync"])?;

    let pid = installation.json(&["status"])?["pid"].as_u64().context("no pid")?;
    thread::sleep(SETTLING);
    let (before, start) = (processor_time(pid)?, Instant::now());
    thread::sleep(WATCHED_FOR);
    let share = (processor_time(pid)? - before).div_duration_f64(start.elapsed());
    at_most("processor time", 100.0 * share, 0.1, "% of a core");
    at_most("memory after a restart", installation.daemon_megabytes("VmRSS")? as f64, 25.0, "MB");
    Ok(())
}

pub fn soak() -> Result<()> {
    let installation = Installation::new()?;
    let mut session = Session::new(&installation)?;
    installation.json(&["sync"])?;
    let events = ["SessionStart", "UserPromptSubmit", "Stop"];
    for fifth in 1..=5 {
        for _ in 0..2_000 {
            let word = session.turn("")?;
            for event in events.iter().cycle().take(10) {
                let input = json!({"hook_event_name": event, "session_id": word, "cwd": installation.home(), "prompt": word});
                installation.run(CLIENT, &["hook"], &input.to_string())?;
            }
        }
        let memory = installation.daemon_megabytes("VmRSS")?;
        println!(
            "  memory after {} turns and {} hooks: {memory} MB",
            fifth * 2_000,
            fifth * 20_000
        );
    }
    Ok(())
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
