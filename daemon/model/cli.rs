//! What the backends that run an agent's CLI share: its environment, and an empty folder per call.

use std::{
    collections::HashMap,
    env,
    ffi::{OsStr, OsString},
    fs, io,
    path::{Path, PathBuf},
    process::Output,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use stillroom::{MODEL_VARIABLES, OWN_RUN_VARIABLE};
use tempfile::TempDir;
use tokio::process::Command;

use super::{
    error::{ModelError, quoted},
    variables::Variables,
};
use crate::{fs::files::if_found, process_group};

/// The system prompt, in a call's folder.
pub const PROMPT_FILE: &str = "prompt.md";

/// In the state folder. It holds a folder for each call that is under way.
const CALLS_FOLDER: &str = "calls";

/// What any CLI needs to find its login and reach its provider.
const PASSED_NAMES: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "PATH",
    "TMPDIR",
    "TZ",
    "LANG",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "DBUS_SESSION_BUS_ADDRESS",
    "DO_NOT_TRACK",
];
const PASSED_PREFIXES: &[&str] = &["LC_", "XDG_", "AWS_", "AZURE_"];

pub type Environment = HashMap<OsString, OsString>;

pub struct Program {
    pub command: &'static str,
    /// What to install to get it.
    pub product: &'static str,
}

pub struct Cli {
    program: &'static str,
    environment: Environment,
    calls: PathBuf,
}

impl Cli {
    /// Fails if the program is not on the environment's PATH.
    pub fn new(
        Program { command, product }: Program,
        mut environment: Environment,
        state: &Path,
    ) -> Result<Self, ModelError> {
        let mut folders =
            environment.get(OsStr::new("PATH")).into_iter().flat_map(env::split_paths);
        if !folders.any(|folder| folder.join(command).is_file()) {
            return Err(ModelError::NotInstalled { command, product });
        }
        // Should a hook fire after all, this keeps ours out of the run.
        environment.insert(OWN_RUN_VARIABLE.into(), "1".into());
        Ok(Self { program: command, environment, calls: state.join(CALLS_FOLDER) })
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Makes the private folder of one call, with `files` in it.
    pub fn folder(&self, files: &[(&str, &str)]) -> io::Result<TempDir> {
        fs::create_dir_all(&self.calls)?;
        let folder = tempfile::tempdir_in(&self.calls)?;
        files.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
        Ok(folder)
    }

    /// The program with its environment, and nothing else set.
    pub fn command(&self) -> Command {
        let mut command = Command::new(self.program);
        command.env_clear().envs(&self.environment);
        command
    }

    /// Runs the program in a folder that holds only `files`, so that no project's settings apply.
    pub async fn run(
        &self,
        files: &[(&str, &str)],
        arguments: &[&str],
        input: &str,
    ) -> Result<Output, ModelError> {
        let run = async {
            let folder = self.folder(files)?;
            let mut command = self.command();
            command.current_dir(folder.path()).args(arguments);
            process_group::run(command, input.as_bytes()).await
        };
        run.await.map_err(|error: io::Error| ModelError::CannotRun(self.program, error))
    }
}

/// Removes what the calls of a killed daemon left. Only the state folder's owner may do so.
pub fn remove_call_folders(state: &Path) {
    if let Err(error) = if_found(fs::remove_dir_all(state.join(CALLS_FOLDER))) {
        tracing::warn!("cannot remove the folders of earlier model calls: {error}");
    }
}

/// The caller's variables laid over the daemon's.
///
/// The caller decides who pays, also by leaving a key unset: an inherited key would silently win
/// over their subscription.
pub fn available(caller: &Variables, daemon: Environment) -> Environment {
    let inherited = daemon.into_iter().filter(|(name, _)| {
        name == "PATH" || !MODEL_VARIABLES.iter().any(|callers| name == callers)
    });
    inherited.chain(caller.iter().map(|(name, value)| (name.into(), value.into()))).collect()
}

/// Keeps what any CLI needs, and the variables that `is_own` picks for this one.
pub fn passed(mut available: Environment, is_own: impl Fn(&str) -> bool) -> Environment {
    // Proxy variables are as often written in lower case.
    let is_listed = |name: &str| PASSED_NAMES.iter().any(|it| it.eq_ignore_ascii_case(name));
    let is_prefixed = |name: &str| PASSED_PREFIXES.iter().any(|it| name.starts_with(it));
    available.retain(|name, _| {
        name.to_str().is_some_and(|name| is_listed(name) || is_prefixed(name) || is_own(name))
    });
    available
}

/// Where a CLI keeps its settings: the folder that `variable` names, or else `usual` at home.
pub fn settings_folder(environment: &Environment, variable: &str, usual: &str) -> Option<PathBuf> {
    let path = |name: &str| {
        environment.get(OsStr::new(name)).filter(|it| !it.is_empty()).map(PathBuf::from)
    };
    path(variable).or_else(|| Some(path("HOME")?.join(usual)))
}

/// The error for a run that printed nothing that we understand.
pub fn crashed(program: &'static str, output: &Output) -> ModelError {
    let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    let reason = format!("{} {}", output.status, String::from_utf8_lossy(said));
    ModelError::Crashed(program, quoted(&reason))
}

/// How many CLIs may start at once. Calls that fail at once cost no tokens, so the budget would not
/// slow a loop of them.
const BURST: u32 = 100;
/// Further ones start this far apart. Real calls take longer, even several at a time.
const SPACING: Duration = Duration::from_secs(1);

/// Returns once one more process may start.
pub async fn limit_rate() {
    static LIMIT: Mutex<RateLimit> = Mutex::new(RateLimit { refilled_at: None });
    let wait = LIMIT.lock().unwrap_or_else(PoisonError::into_inner).reserve(Instant::now());
    if !wait.is_zero() {
        tokio::time::sleep(wait).await;
    }
}

struct RateLimit {
    /// When a whole burst is allowed again.
    refilled_at: Option<Instant>,
}

impl RateLimit {
    /// Reserves a start, and says how long it has to wait.
    fn reserve(&mut self, now: Instant) -> Duration {
        let refilled_at = self.refilled_at.map_or(now, |at| at.max(now)) + SPACING;
        self.refilled_at = Some(refilled_at);
        (refilled_at - now).saturating_sub(BURST * SPACING)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_a_burst_processes_start_one_a_second_and_no_pause_earns_more() {
        let (mut limit, start) = (RateLimit { refilled_at: None }, Instant::now());
        for now in [start, start + Duration::from_hours(1)] {
            let waits: Vec<_> = (0..BURST + 2).map(|_| limit.reserve(now).as_secs()).collect();
            assert_eq!(waits[BURST as usize - 1..], [0, 1, 2]);
        }
    }
}
