//! Runs a program with a deadline, and checks how it ended.

use std::{
    ffi::OsStr,
    io::Write,
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::PATIENCE;

/// A command that has yet to run.
#[must_use]
pub struct Invocation {
    command: Command,
    stdin: Vec<u8>,
}

/// A command that was started and not yet waited for.
#[must_use]
pub struct Running {
    pid: Pid,
    ended: mpsc::Receiver<Outcome>,
}

#[derive(Debug)]
pub struct Outcome {
    /// Absent if a signal ended the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Invocation {
    pub(super) fn new(command: Command) -> Self {
        Self { command, stdin: Vec::new() }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn cwd(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.stdin = input.into();
        self
    }

    pub fn spawn(mut self) -> Running {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn().unwrap();
        let pid = Pid::from_child(&child);
        let (sender, ended) = mpsc::channel();
        thread::spawn(move || {
            // A command may exit without reading its input.
            let _ = child.stdin.take().unwrap().write_all(&self.stdin);
            let output = child.wait_with_output().unwrap();
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
            let _ = sender.send(Outcome { code: output.status.code(), stdout, stderr });
        });
        Running { pid, ended }
    }

    #[track_caller]
    pub fn run(self) -> Outcome {
        self.spawn().wait()
    }

    /// Expects exit code 0, and returns stdout.
    #[track_caller]
    pub fn succeeds(self) -> String {
        let outcome = self.run();
        assert_eq!(outcome.code, Some(0), "{outcome:#?}");
        outcome.stdout
    }

    /// Expects exit code 1, and returns stderr.
    #[track_caller]
    pub fn fails(self) -> String {
        let outcome = self.run();
        assert_eq!(outcome.code, Some(1), "{outcome:#?}");
        outcome.stderr
    }

    /// Expects exit code 0, and parses stdout.
    #[track_caller]
    pub fn json(self) -> Value {
        let stdout = self.succeeds();
        match serde_json::from_str(&stdout) {
            Ok(json) => json,
            Err(error) => panic!("stdout is not JSON ({error}): {stdout}"),
        }
    }
}

impl Running {
    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid, signal).unwrap();
    }

    #[track_caller]
    pub fn wait(self) -> Outcome {
        let Ok(outcome) = self.ended.recv_timeout(PATIENCE) else {
            let _ = kill_process(self.pid, Signal::KILL);
            panic!("the command did not end, or left its output open");
        };
        outcome
    }
}
