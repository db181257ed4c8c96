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

use stillroom::{OWN_RUN_VARIABLE, model_access::Group};
use tempfile::TempDir;
use tokio::process::Command;

use super::{
    error::{ModelError, quoted},
    variables::JobVariables,
};
use crate::{fs::files::if_found, logs::OWN_RUN_FOLDER, process_group};

/// The system prompt, in a call's folder.
pub const PROMPT_FILE: &str = "prompt.md";
/// The name under which a CLI knows the MCP server with the wiki's tools.
pub const TOOL_SERVER: &str = "wiki";

/// In the state folder. It holds a folder for each call that is under way.
const CALLS_FOLDER: &str = "calls";

/// What a CLI gets of the daemon's own environment, to find its login. None says where a call goes.
const INHERITED: &[&str] =
    &["HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "DBUS_SESSION_BUS_ADDRESS"];
const INHERITED_PREFIXES: &[&str] = &["LC_", "XDG_"];

pub struct Program {
    pub command: &'static str,
    /// What to install to get it.
    pub product: &'static str,
    /// A release that is known to take every flag that we pass.
    pub tested_version: &'static str,
    pub login_advice: &'static str,
}

/// How a CLI starts the MCP server.
pub struct ToolServer {
    pub program: String,
    pub arguments: [String; 2],
}

pub struct Cli {
    program: &'static Program,
    environment: HashMap<OsString, OsString>,
    state: PathBuf,
}

impl Cli {
    /// `is_own` picks the variables that only this CLI reads. Fails if it is not on the PATH.
    pub fn new(
        program: &'static Program,
        variables: &JobVariables,
        is_own: impl Fn(&str) -> bool,
        state: &Path,
    ) -> Result<Self, ModelError> {
        let &Program { command, product, .. } = program;
        let mut folders = variables.get("PATH").into_iter().flat_map(env::split_paths);
        if !folders.any(|folder| folder.join(command).is_file()) {
            return Err(ModelError::NotInstalled { command, product });
        }
        let is_inherited = |name: &str| {
            INHERITED.contains(&name) || INHERITED_PREFIXES.iter().any(|it| name.starts_with(it))
        };
        let is_passed = |name: &str| {
            name == "PATH"
                || is_own(name)
                || matches!(Group::of(name), Some(Group::Cloud | Group::Network))
        };
        let inherited = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_inherited));
        let mut cli = Self { program, environment: inherited.collect(), state: state.to_owned() };
        cli.set_variables(variables.all().iter().filter(|(name, _)| is_passed(name)));
        // Should a hook fire after all, this keeps ours out of the run.
        cli.set_variables([(OWN_RUN_VARIABLE, "1")]);
        Ok(cli)
    }

    pub fn set_variables<T: AsRef<OsStr>>(&mut self, pairs: impl IntoIterator<Item = (T, T)>) {
        let owned = |(name, value): (T, T)| (name.as_ref().to_owned(), value.as_ref().to_owned());
        self.environment.extend(pairs.into_iter().map(owned));
    }

    /// Makes the private folder of one call. It holds only `files`, so no project's settings apply.
    pub fn folder(&self, files: &[(&str, &str)]) -> io::Result<TempDir> {
        let calls = self.state.join(CALLS_FOLDER);
        fs::create_dir_all(&calls)?;
        let folder = tempfile::Builder::new().prefix(OWN_RUN_FOLDER).tempdir_in(calls)?;
        files.iter().try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
        Ok(folder)
    }

    /// The path of a call's folder from the state folder.
    pub fn within_state<'a>(&self, folder: &'a Path) -> &'a Path {
        folder.strip_prefix(&self.state).unwrap_or(folder)
    }

    pub fn command(&self, folder: &Path) -> Command {
        let mut command = Command::new(self.program.command);
        command.env_clear().envs(&self.environment).current_dir(folder);
        command
    }

    pub async fn run(
        &self,
        files: &[(&str, &str)],
        arguments: &[impl AsRef<OsStr>],
        input: &str,
    ) -> Result<Output, ModelError> {
        let folder = self.folder(files)?;
        let mut command = self.command(folder.path());
        command.args(arguments);
        process_group::run(command, input.as_bytes()).await.map_err(|error| self.cannot_run(error))
    }

    /// Runs the program's own check, which looks for a login without trying it.
    pub async fn check_login(&self, arguments: &[&str]) -> Result<(), ModelError> {
        if self.run(&[], arguments, "").await?.status.success() {
            return Ok(());
        }
        let reason = format!("`{}` is not logged in", self.program.command);
        Err(ModelError::Unauthorized { reason, advice: self.program.login_advice })
    }

    /// The `result` that was read from a run's output. If there was none, says why.
    pub async fn conclude(
        &self,
        result: Option<Result<String, ModelError>>,
        output: &Output,
    ) -> Result<String, ModelError> {
        if let Some(result) = result {
            return result;
        }
        let &Program { command, product, tested_version, .. } = self.program;
        let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
        let said = String::from_utf8_lossy(said);
        let is_about_a_flag = |line: &&str| {
            ["unknown option", "unexpected argument"].iter().any(|words| line.contains(words))
        };
        let Some(complaint) = said.lines().find(is_about_a_flag) else {
            return Err(ModelError::Crashed(command, quoted(&format!("{} {said}", output.status))));
        };
        let printed = self.run(&[], &["--version"], "").await?.stdout;
        let printed = String::from_utf8_lossy(&printed);
        let found = printed
            .split_whitespace()
            .find(|word| word.starts_with(|it: char| it.is_ascii_digit()));
        Err(ModelError::TooOld {
            product,
            found: quoted(found.unwrap_or("as installed")),
            needed: tested_version,
            reason: quoted(complaint.trim_start_matches("error: ")),
        })
    }

    pub fn cannot_run(&self, error: io::Error) -> ModelError {
        ModelError::CannotRun(self.program.command, error)
    }
}

/// Removes what the calls of a killed daemon left. Only the state folder's owner may do so.
pub fn remove_call_folders(state: &Path) {
    if let Err(error) = if_found(fs::remove_dir_all(state.join(CALLS_FOLDER))) {
        tracing::warn!("cannot remove the folders of earlier model calls: {error}");
    }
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
