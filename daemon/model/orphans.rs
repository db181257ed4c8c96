//! Ends the child processes that a killed daemon left behind.
//!
//! Each call to a CLI has a folder, which names its process for as long as the call lasts. A pid
//! may have been given to another process since, so the start time is recorded with it.

use std::{fs, io, path::Path, process::Command};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

const FOLDER_PREFIX: &str = "call-";
const RECORD: &str = "process";

/// Makes the folder for one call.
pub fn call_folder(state: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(FOLDER_PREFIX).tempdir_in(state)
}

/// Notes the leader of a call's process group.
pub fn record(folder: &Path, leader: Pid) -> io::Result<()> {
    let Some(started) = start_time(leader) else { return Ok(()) };
    fs::write(folder.join(RECORD), format!("{} {started}", leader.as_raw_nonzero()))
}

/// Clears away every call in the state folder. Only its owner may do so, before it makes any.
pub fn sweep(state: &Path) {
    let entries = fs::read_dir(state).into_iter().flatten().flatten();
    for call in entries.filter(|it| it.file_name().to_string_lossy().starts_with(FOLDER_PREFIX)) {
        if let Some(leader) = still_running(&call.path()) {
            tracing::warn!("ending process {}, a model call's orphan", leader.as_raw_nonzero());
            // This fails only if the group has just ended.
            let _ = kill_process_group(leader, Signal::KILL);
        }
        if let Err(error) = fs::remove_dir_all(call.path()) {
            tracing::warn!("cannot remove {}: {error}", call.path().display());
        }
    }
}

fn still_running(folder: &Path) -> Option<Pid> {
    let record = fs::read_to_string(folder.join(RECORD)).ok()?;
    let (pid, started) = record.split_once(' ')?;
    // To `kill`, group 1 means every process.
    let leader = Pid::from_raw(pid.parse().ok().filter(|&pid| pid > 1)?)?;
    (start_time(leader)? == started).then_some(leader)
}

/// Tells a process from any other that had or will have its pid.
fn start_time(pid: Pid) -> Option<String> {
    let pid = pid.as_raw_nonzero().to_string();
    if cfg!(target_os = "linux") {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // Field 22 counts ticks since boot. Field 2 is a name, which may hold anything.
        let ticks = stat.rsplit_once(')')?.1.split_whitespace().nth(19)?;
        return Some(format!("{} {ticks}", boot.trim()));
    }
    let mut ps = Command::new("/bin/ps");
    let output =
        ps.env_clear().env("TZ", "UTC").args(["-o", "lstart=", "-p", &pid]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::{CommandExt, ExitStatusExt};

    use super::*;

    /// Sweeps, and returns the signal that ended a recorded child: SIGTERM if the sweep spared it.
    fn fate(edit_record: impl Fn(String) -> String) -> Option<Signal> {
        let state = tempfile::tempdir().unwrap();
        let folder = call_folder(state.path()).unwrap();
        let mut child = Command::new("sleep").arg("60").process_group(0).spawn().unwrap();
        let (pid, path) = (Pid::from_child(&child), folder.path().join(RECORD));
        record(folder.path(), pid).unwrap();
        fs::write(&path, edit_record(fs::read_to_string(&path).unwrap())).unwrap();

        sweep(state.path());
        assert!(!folder.path().exists());
        let _ = kill_process_group(pid, Signal::TERM);
        Signal::from_named_raw(child.wait().unwrap().signal()?)
    }

    #[test]
    fn only_the_very_process_that_was_recorded_is_ended() {
        assert_eq!(fate(|record| record), Some(Signal::KILL));
        assert_eq!(fate(|record| record + "0"), Some(Signal::TERM));
    }
}
