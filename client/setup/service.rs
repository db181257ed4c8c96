//! The daemon as a service of the user's: a systemd unit, or a launchd agent.
//!
//! Each template is valid as it stands, and two of its lines are replaced.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use itertools::Itertools;
use serde::Serialize;
use stillroom::{
    files::{canonical, utf8},
    places::{Environment, StateFolder},
};

use super::{
    edit::file,
    installation::{Installation, search_path},
    receipt::Receipt,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Manager {
    Systemd,
    Launchd,
}

const STATE_VARIABLE: &str = "STILLROOM_STATE_DIR";

/// Without `USER`, `claude` finds no login in the macOS keychain.
const PASSED_VARIABLES: [&str; 2] = ["USER", stillroom::embedding::MODEL_VARIABLE];

/// For a shell that has no `PATH` to record.
const SYSTEM_FOLDERS: [&str; 2] = ["/usr/bin", "/bin"];

pub struct Service<'a> {
    pub manager: Manager,
    pub file: PathBuf,
    environment: &'a Environment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    NotInstalled,
    /// The file is there, but no manager runs to act on it.
    NoManager,
    Stopped,
    Running,
}

impl State {
    pub fn describe(self) -> &'static str {
        match self {
            Self::NotInstalled => "No service is installed. Commands and hooks start the daemon.",
            Self::NoManager => {
                "The service's file is written, but no service manager runs here. \
                 Commands and hooks start the daemon."
            }
            Self::Stopped => "The service is installed, but it is not running.",
            Self::Running => "The service is running, and starts at each login.",
        }
    }
}

impl<'a> Service<'a> {
    pub fn new(manager: Manager, environment: &'a Environment) -> Self {
        let file = match manager {
            Manager::Systemd => {
                environment.xdg("XDG_CONFIG_HOME", ".config").join("systemd/user").join(UNIT)
            }
            Manager::Launchd => environment.home.join("Library/LaunchAgents/stillroom.plist"),
        };
        Self { manager, file, environment }
    }

    /// The one that is installed, or else the one that this system would have.
    pub fn find(environment: &'a Environment) -> Self {
        let native = if cfg!(target_os = "macos") { Manager::Launchd } else { Manager::Systemd };
        let all = [native, Manager::Systemd, Manager::Launchd].map(|it| Self::new(it, environment));
        let installed = all.into_iter().find(|service| service.file.exists());
        installed.unwrap_or_else(|| Self::new(native, environment))
    }

    pub fn state(&self) -> State {
        if !self.file.exists() {
            State::NotInstalled
        } else if !self.has_manager() {
            State::NoManager
        } else if self.manager.is_running() {
            State::Running
        } else {
            State::Stopped
        }
    }

    /// Says whether the file changed.
    pub fn write(&self, installation: &Installation, receipt: &mut Receipt) -> Result<bool> {
        let variables = self.variables(installation)?;
        let text = match self.manager {
            Manager::Systemd => unit(&installation.daemon, &variables),
            Manager::Launchd => plist(&installation.daemon, &variables),
        };
        receipt.expect_folders(&self.file);
        receipt.service_daemon = Some(installation.daemon.as_str().into());
        file::edit(&self.file, |_| Ok(text))
    }

    /// Has the manager start the service, now and at each login.
    pub fn enable(&self) -> Result<()> {
        self.manager.enable(&self.file)
    }

    /// Says whether it was installed.
    pub fn uninstall(&self) -> Result<bool> {
        if self.file.exists() && self.has_manager() {
            self.manager.disable()?;
            file::delete(&self.file)?;
            return self.manager.reload().map(|()| true);
        }
        if let Some(link) = self.login_link() {
            file::delete(&link)?;
        }
        file::delete(&self.file)
    }

    /// Has the manager start `daemon` for `state`, if that is what it would start. Says whether
    /// it did.
    pub fn start_for(&self, daemon: &Path, state: &StateFolder) -> bool {
        let recorded = (STATE_VARIABLE, state.path().to_string_lossy().into_owned());
        let line = match self.manager {
            Manager::Systemd => unit_variable(&recorded),
            Manager::Launchd => plist_variable(&recorded),
        };
        self.login_link().is_none_or(|link| link.is_symlink())
            && file::read(&self.file).ok().flatten().is_some_and(|text| text.contains(&line))
            && Receipt::read(state)
                .service_daemon
                .is_some_and(|it| file::target(&it) == file::target(daemon))
            && self.has_manager()
            && self.manager.start().is_ok()
    }

    pub fn has_manager(&self) -> bool {
        self.manager.serves(&self.environment.home)
    }

    /// What systemd makes when the unit is enabled.
    fn login_link(&self) -> Option<PathBuf> {
        let folder = self.file.with_file_name("default.target.wants");
        (self.manager == Manager::Systemd).then(|| folder.join(UNIT))
    }

    /// A manager gives its services none of the shell's variables.
    fn variables(&self, installation: &Installation) -> Result<Vec<Variable>> {
        let folders = search_path(self.environment).chain(SYSTEM_FOLDERS.map(PathBuf::from));
        let recorded = [
            ("PATH", utf8(env::join_paths(folders.unique())?.as_ref())?),
            (STATE_VARIABLE, utf8(self.environment.state_folder().path())?),
            ("META_LEDGER_ROOT", utf8(&self.environment.ledger_root())?),
        ];
        let value = |name| Some((name, self.environment.text(name)?.to_owned()));
        let passed = PASSED_VARIABLES.into_iter().filter_map(value);
        let all = recorded.into_iter().chain(passed).chain(installation.places.iter().cloned());
        Ok(all.unique_by(|(name, _)| *name).collect())
    }
}

const UNIT: &str = "stillroom.service";
const LABEL: &str = "stillroom";

/// launchd refuses a bootstrap while the job's bootout is still under way.
const BOOTSTRAP_RETRIES: u32 = 4;
const BOOTSTRAP_PAUSE: Duration = Duration::from_millis(300);

impl Manager {
    /// Whether it runs for this home. A scratch home must not take over the real one's service.
    fn serves(self, home: &Path) -> bool {
        match self {
            Self::Systemd => systemctl(&["show-environment"]).is_ok_and(|variables| {
                let theirs = variables.lines().find_map(|line| line.strip_prefix("HOME="));
                theirs.is_none_or(|theirs| Path::new(theirs) == home)
            }),
            // launchd has one domain for the account, whatever HOME is. `id -P` prints the
            // account's record, whose last fields are its home and its shell.
            Self::Launchd => {
                let is_own_home = |record: String| {
                    record.rsplit(':').nth(1).map(canonical) == Some(canonical(home))
                };
                run("id", &["-P"]).is_ok_and(is_own_home)
                    && run("launchctl", &["print", &domain()]).is_ok()
            }
        }
    }

    fn is_running(self) -> bool {
        match self {
            Self::Systemd => systemctl(&["is-active", UNIT]).is_ok(),
            Self::Launchd => {
                run("launchctl", &["print", &job()]).is_ok_and(|it| it.contains("state = running"))
            }
        }
    }

    /// Reads the file afresh, and starts the service now and at each login.
    fn enable(self, file: &Path) -> Result<()> {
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
    fn disable(self) -> Result<()> {
        match self {
            Self::Systemd => systemctl(&["disable", "--now", UNIT]).map(drop),
            Self::Launchd if run("launchctl", &["print", &job()]).is_err() => Ok(()),
            Self::Launchd => run("launchctl", &["bootout", &job()]).map(drop),
        }
    }

    /// Has it notice that the file is gone.
    fn reload(self) -> Result<()> {
        match self {
            Self::Systemd => systemctl(&["daemon-reload"]).map(drop),
            Self::Launchd => Ok(()),
        }
    }

    fn start(self) -> Result<()> {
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

type Variable = (&'static str, String);

const UNIT_TEMPLATE: &str = include_str!("../../systemd/stillroom.service");
const PLIST_TEMPLATE: &str = include_str!("../../launchd/stillroom.plist");

fn unit(daemon: &str, variables: &[Variable]) -> String {
    fill(UNIT_TEMPLATE, |line| match line.split_once('=')?.0 {
        "ExecStart" => Some(format!("ExecStart={}\n", unit_command(daemon))),
        "Environment" => Some(variables.iter().map(unit_variable).collect()),
        _ => None,
    })
}

/// systemd refuses a program whose path has any of these characters, but takes them in an
/// argument, where `$` starts a variable.
fn unit_command(daemon: &str) -> String {
    if !daemon.contains(|it: char| it.is_control() || r#"'"\*?[$"#.contains(it)) {
        return unit_string(daemon);
    }
    ["/bin/sh", "-c", r#"exec "$0""#, daemon]
        .map(|word| unit_string(&word.replace('$', "$$")))
        .join(" ")
}

fn unit_variable((name, value): &Variable) -> String {
    format!("Environment={}\n", unit_string(&format!("{name}={value}")))
}

fn plist(daemon: &str, variables: &[Variable]) -> String {
    fill(PLIST_TEMPLATE, |line| {
        if line.contains("/stillroomd</string>") {
            return Some(format!("    <string>{}</string>\n", xml(daemon)));
        }
        line.contains("<key>PATH</key>").then(|| variables.iter().map(plist_variable).collect())
    })
}

fn plist_variable((name, value): &Variable) -> String {
    format!("    <key>{name}</key><string>{}</string>\n", xml(value))
}

fn fill(template: &str, replacement: impl Fn(&str) -> Option<String>) -> String {
    let lines = template.split_inclusive('\n');
    lines.map(|line| replacement(line).unwrap_or_else(|| line.to_owned())).collect()
}

/// systemd reads C escapes within quotes, and `%` starts a specifier.
fn unit_string(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("\"{}\"", escaped.replace('%', "%%"))
}

fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
