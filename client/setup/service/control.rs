//! Talking to the user's service manager, through `systemctl` or `launchctl`.

use std::{
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use crate::args::setup::Manager;

pub const UNIT: &str = "stillroom.service";
const LABEL: &str = "stillroom";

/// launchd refuses a bootstrap while the job's bootout is still under way.
const BOOTSTRAP_RETRIES: u32 = 4;
const BOOTSTRAP_PAUSE: Duration = Duration::from_millis(300);

impl Manager {
    /// Whether it runs for this home. A scratch home must not take over the real one's service.
    pub(super) fn serves(self, home: &Path) -> bool {
        match self {
            Self::Systemd => systemctl(&["show-environment"]).is_ok_and(|variables| {
                let theirs = variables.lines().find_map(|line| line.strip_prefix("HOME="));
                theirs.is_none_or(|theirs| Path::new(theirs) == home)
            }),
            Self::Launchd => run("launchctl", &["print", &domain()]).is_ok(),
        }
    }

    pub(super) fn is_running(self) -> bool {
        match self {
            Self::Systemd => systemctl(&["is-active", UNIT]).is_ok(),
            Self::Launchd => {
                run("launchctl", &["print", &job()]).is_ok_and(|it| it.contains("state = running"))
            }
        }
    }

    /// Reads the file afresh, and starts the service now and at each login.
    pub(super) fn enable(self, file: &Path) -> Result<()> {
        match self {
            Self::Systemd => {
                systemctl(&["daemon-reload"])?;
                systemctl(&["enable", "--now", UNIT]).map(drop)
            }
            Self::Launchd => {
                self.disable()?;
                let bootstrap =
                    || run("launchctl", &["bootstrap", &domain(), &file.to_string_lossy()]);
                for _ in 0..BOOTSTRAP_RETRIES {
                    if bootstrap().is_ok() {
                        return Ok(());
                    }
                    thread::sleep(BOOTSTRAP_PAUSE);
                }
                bootstrap().map(drop)
            }
        }
    }

    /// Stops the service, and keeps it from starting at login.
    pub(super) fn disable(self) -> Result<()> {
        match self {
            Self::Systemd => systemctl(&["disable", "--now", UNIT]).map(drop),
            Self::Launchd if run("launchctl", &["print", &job()]).is_err() => Ok(()),
            Self::Launchd => run("launchctl", &["bootout", &job()]).map(drop),
        }
    }

    /// Has it notice that the file is gone.
    pub(super) fn forget(self) -> Result<()> {
        match self {
            Self::Systemd => systemctl(&["daemon-reload"]).map(drop),
            Self::Launchd => Ok(()),
        }
    }

    pub(super) fn start(self) -> Result<()> {
        match self {
            Self::Systemd => systemctl(&["start", UNIT]).map(drop),
            Self::Launchd => run("launchctl", &["kickstart", &job()]).map(drop),
        }
    }
}

fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn job() -> String {
    format!("{}/{LABEL}", domain())
}

fn systemctl(arguments: &[&str]) -> Result<String> {
    run("systemctl", &[&["--user"], arguments].concat())
}

/// Returns what the program printed.
fn run(program: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{program} {}` failed: {}", arguments.join(" "), said.trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
