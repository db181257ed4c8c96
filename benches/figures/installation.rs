//! A scratch installation to measure.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::{Floor, Timings};

pub const CLIENT: &str = env!("CARGO_BIN_EXE_stillroom");
const SETTLING: Duration = Duration::from_secs(5);

pub struct Installation(TempDir);

impl Installation {
    pub fn new() -> Result<Self> {
        Ok(Self(tempfile::tempdir()?))
    }

    pub fn home(&self) -> &Path {
        self.0.path()
    }

    pub fn state(&self) -> PathBuf {
        self.home().join(".local/state/stillroom")
    }

    pub fn generate(&self, options: &[&str]) -> Result<Value> {
        generate(self.home(), options)
    }

    /// Stops the daemon, and deletes all that it has derived.
    pub fn reset(&self) -> Result<()> {
        self.json(&["daemon", "stop"])?;
        let derived = [self.state(), self.home().join(".llm")];
        Ok(derived.iter().filter(|folder| folder.exists()).try_for_each(fs::remove_dir_all)?)
    }

    /// What it costs to look at every byte under some folders.
    pub fn scan_floor(&self, word: &str, folders: &[&str]) -> Result<Floor> {
        let scan = || self.run("rg", &[&["-c", word], folders].concat(), "").map(drop);
        Ok(Floor { name: "rg -c", time: Timings::of(5, scan)?.median() })
    }

    /// Runs a program to its end, and returns its output.
    pub fn run(&self, program: &str, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.home()).env_clear();
        command.env("HOME", self.home()).env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("STILLROOM_MODEL_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("models"));
        for name in ["HF_ENDPOINT", "SSL_CERT_FILE"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot run {program}"))?;
        child.stdin.take().context("no stdin")?.write_all(input.as_bytes())?;
        let output = child.wait_with_output()?;
        ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    }

    pub fn json(&self, arguments: &[&str]) -> Result<Value> {
        Ok(serde_json::from_slice(&self.run(CLIENT, arguments, "")?)?)
    }

    pub fn time(&self, runs: usize, arguments: &[&str], input: &str) -> Result<Timings> {
        Timings::of(runs, || self.run(CLIENT, arguments, input).map(drop))
    }

    /// What it costs to start any process.
    pub fn process_floor(&self) -> Result<Floor> {
        let time = Timings::of(100, || self.run("/bin/true", &[], "").map(drop))?.median();
        Ok(Floor { name: "/bin/true", time })
    }

    /// A line of the daemon's `/proc` status, in megabytes.
    pub fn daemon_megabytes(&self, field: &str) -> Result<f64> {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.json(&["status"])?["pid"]))?;
        let line =
            status.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
        Ok(line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<f64>()? * 1024e-6)
    }

    /// The daemon's anonymous memory, once its spare threads have ended.
    pub fn resting_megabytes(&self) -> Result<f64> {
        thread::sleep(SETTLING);
        self.daemon_megabytes("RssAnon")
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        let _ = self.run(CLIENT, &["daemon", "stop"], "");
    }
}

/// Writes a synthetic history into a home, and returns the generator's summary of it.
pub fn generate(home: &Path, options: &[&str]) -> Result<Value> {
    let generator = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/corpus.py");
    let output = Command::new("python3")
        .arg(generator)
        .arg(home)
        .args(options)
        .output()
        .context("python3")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}
