//! An installation that shares the user's model and nothing else.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde::de::{DeserializeOwned, IgnoredAny};
use tempfile::TempDir;
use toml::{Table, Value, toml};

/// `HOME` stays as it is, since an agent's CLI keeps its login there. So every place that would
/// default to somewhere under it is named. The daemon is stopped on drop.
pub struct Scratch {
    client: PathBuf,
    folder: TempDir,
}

impl Scratch {
    pub fn new(client: PathBuf, user_config: &Table) -> Result<Self> {
        // macOS's own temporary folder is too deep for a socket's address, and /tmp is a link.
        let parent = Path::new("/tmp").canonicalize()?;
        let folder = tempfile::Builder::new().prefix("score").tempdir_in(parent)?;
        fs::write(folder.path().join("config.toml"), config(user_config).to_string())?;
        Ok(Self { client, folder })
    }

    pub fn logs(&self) -> PathBuf {
        self.join("logs")
    }

    /// Makes as much of a git repository as it takes to be given a subject.
    pub fn repository(&self, name: &str) -> Result<PathBuf> {
        let top = self.join("repositories").join(name);
        fs::create_dir_all(top.join(".git"))?;
        fs::write(top.join(".git/HEAD"), "ref: refs/heads/main\n")?;
        Ok(top)
    }

    /// Read off the notes' names, since no search lists a claim before it is brewed.
    pub fn claim_ids(&self) -> Result<Vec<String>> {
        let id = |note: fs::DirEntry| Some(note.file_name().to_str()?.strip_suffix(".md")?.into());
        let notes = match fs::read_dir(self.join("vault/knowledge")) {
            // The folder comes with the first claim.
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            notes => notes?,
        };
        Ok(notes.filter_map(|note| note.map(id).transpose()).collect::<Result<_, _>>()?)
    }

    /// Runs the client, whose progress and errors go straight to the user.
    pub fn run<T: DeserializeOwned>(&self, arguments: &[&str]) -> Result<T> {
        let output = Command::new(&self.client)
            .args(arguments)
            .env("STILLROOM_CONFIG", self.join("config.toml"))
            .env("STILLROOM_STATE_DIR", self.join("state"))
            .env("META_LEDGER_ROOT", self.join("ledger"))
            .stderr(Stdio::inherit())
            .output()
            .with_context(|| format!("cannot run {}", self.client.display()))?;
        let command = format!("`stillroom {}`", arguments[0]);
        ensure!(output.status.success(), "{command} ended with {}", output.status);
        serde_json::from_slice(&output.stdout).with_context(|| format!("cannot read {command}"))
    }

    fn join(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Should this fail, the daemon still exits once its folder is gone.
        let _ = self.run::<IgnoredAny>(&["daemon", "stop"]);
    }
}

/// Paths count from the config's own folder.
fn config(user: &Table) -> Table {
    let mut config = toml! {
        root = "vault"
        sources = [{ agent = "claude", paths = ["logs"] }]
        ledger = { skill_dirs = [] }
    };
    let llm = user.get("llm").cloned().unwrap_or(Value::Table(Table::new()));
    config.insert("llm".into(), llm);
    config
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_model_settings_are_taken_from_the_user() {
        let model = toml! { llm = { backend = "api" } };
        let mut user = toml! {
            root = "~/notes"
            sources = [{ agent = "codex", paths = ["~/.codex"] }]
            draw = { auto = true }
        };
        user.extend(model.clone());
        assert_eq!(config(&user), config(&model));
        assert_eq!(config(&user)["llm"], model["llm"]);
    }
}
