//! A scratch home folder, which makes a separate installation.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

use rustix::process::geteuid;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{CLIENT, DAEMON, column, command::Invocation, log::Log, model::StandIn};

/// Commands see nothing of the developer's environment, and model calls go to the stand-in,
/// so no test can reach a real agent or provider. The daemon is stopped on drop.
pub struct Home {
    pub model: StandIn,
    path: PathBuf,
    _folder: TempDir,
}

impl Home {
    pub fn new() -> Self {
        // macOS's own temporary folder is too deep for a socket's address, and /tmp is a link.
        let folder = tempfile::Builder::new().prefix("sr").tempdir_in("/tmp").unwrap();
        let path = folder.path().canonicalize().unwrap();
        Self { model: StandIn::start(), path, _folder: folder }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn join(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.path.join(relative)
    }

    /// The default state folder.
    pub fn state(&self) -> PathBuf {
        self.join(".local/state/stillroom")
    }

    /// The default vault.
    pub fn vault(&self) -> PathBuf {
        self.join(".local/share/stillroom/vault")
    }

    /// Prepares a run of the client.
    pub fn stillroom(&self, args: &[&str]) -> Invocation {
        self.program(CLIENT, args)
    }

    /// Likewise, for a client that file modes hold back. Root has to give up a right for that.
    pub fn stillroom_bound_by_modes(&self, args: &[&str]) -> Invocation {
        if !geteuid().is_root() {
            return self.stillroom(args);
        }
        self.program(
            "setpriv",
            &[&["--bounding-set=-dac_override,-dac_read_search", CLIENT], args].concat(),
        )
    }

    /// Prepares a run of any program inside this home.
    pub fn program(&self, program: impl AsRef<Path>, args: &[&str]) -> Invocation {
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(&self.path).env_clear();
        Invocation::new(command)
            .env("HOME", &self.path)
            .env("PATH", "/usr/bin:/bin")
            .env("TZ", "UTC")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("STILLROOM_API_URL", self.model.url())
    }

    /// Runs the client, expects success, and parses its output.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.stillroom(args).json()
    }

    /// Runs the client, expects failure, and returns its message.
    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> String {
        self.stillroom(args).fails()
    }

    /// Approves every claim that waits.
    #[track_caller]
    pub fn approve_all(&self) {
        let found = self.json(&["knowledge", "--include-pending", "--limit", "100000"]);
        let ids = column(&found["results"], "id");
        if !ids.is_empty() {
            self.json(&[&["approve"], &ids[..]].concat());
        }
    }

    /// Writes a file, along with the folders above it.
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn write_config(&self, toml: &str) {
        self.write(".config/stillroom/config.toml", toml);
    }

    /// The path of a file or folder in `tests/samples`.
    pub fn sample(name: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/samples").join(name)
    }

    /// Copies the contents of a folder in `tests/samples`.
    pub fn copy_sample(&self, name: &str, to: impl AsRef<Path>) {
        let sample = Self::sample(name);
        for entry in WalkDir::new(&sample).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                let inside = entry.path().strip_prefix(&sample).unwrap();
                self.write(to.as_ref().join(inside), fs::read(entry.path()).unwrap());
            }
        }
    }

    /// Makes a git repository with one commit.
    pub fn repository(&self, relative: &str, origin: Option<&str>) -> PathBuf {
        let path = self.join(relative);
        fs::create_dir_all(&path).unwrap();
        self.git(&path, &["init", "--initial-branch=main"]);
        // Two repositories made in one second would otherwise have the same history.
        let message = format!("--message=Start {}", uuid::Uuid::new_v4());
        self.git(&path, &["commit", "--allow-empty", &message]);
        if let Some(origin) = origin {
            self.git(&path, &["remote", "add", "origin", origin]);
        }
        path
    }

    pub fn worktree(&self, repository: &Path, relative: &str) -> PathBuf {
        let path = self.join(relative);
        self.git(repository, &["worktree", "add", path.to_str().unwrap()]);
        path
    }

    /// Begins a Claude Code session in the default source folder.
    pub fn claude_log(&self, cwd: impl AsRef<Path>) -> Log {
        Log::claude(&self.join(".claude/projects"), cwd.as_ref())
    }

    /// Begins a Codex session in the default source folder.
    pub fn codex_log(&self, cwd: impl AsRef<Path>) -> Log {
        Log::codex(&self.join(".codex/sessions"), cwd.as_ref())
    }

    #[track_caller]
    pub fn git(&self, folder: &Path, args: &[&str]) {
        self.try_git(folder, args).succeeds();
    }

    pub fn try_git(&self, folder: &Path, args: &[&str]) -> Invocation {
        let author = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"];
        self.program("git", &[&author, args].concat()).cwd(folder)
    }

    /// Installs a shell script as a program, and returns the PATH that finds it.
    pub fn install(&self, name: &str, script: &str) -> String {
        // As in `copy_binaries`, another process writes it.
        let write = r#"mkdir -p bin && cat >"bin/$0" && chmod 755 "bin/$0""#;
        self.program("sh", &["-c", write, name]).stdin(format!("#!/bin/sh\n{script}")).succeeds();
        format!("{}:/usr/bin:/bin", self.join("bin").display())
    }

    /// Makes a second installation of both programs, and returns its client.
    ///
    /// Another process copies them: a file that this one had open for writing could leak into a
    /// parallel test's child, and then fail to run with "text file busy".
    pub fn copy_binaries(&self) -> PathBuf {
        self.program("cp", &[CLIENT, DAEMON, "."]).succeeds();
        self.join("stillroom")
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        if thread::panicking()
            && let Ok(log) = fs::read_to_string(self.state().join("daemon.log"))
        {
            eprintln!("--- daemon.log\n{log}");
        }
        self.stillroom(&["daemon", "stop"]).run();
    }
}
