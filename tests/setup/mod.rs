//! `init`, `uninstall`, `service`, `doctor`, and the manual that the client carries.

mod doctor;
mod manual;
mod other_agents;
mod registration;
mod service;
mod settings;

use std::{collections::BTreeMap, fs, ops::Deref, os::unix::fs::PermissionsExt, path::PathBuf};

use serde_json::Value;
use walkdir::WalkDir;

use crate::support::{CLIENT, DAEMON, Home, Invocation};

/// A home whose `PATH` is one scratch folder, so that no real service manager is within reach.
struct Machine(Home);

impl Machine {
    fn new() -> Self {
        Self(Home::new())
    }

    fn with_both_agents() -> Self {
        let machine = Self::new();
        for folder in [".claude", ".codex"] {
            fs::create_dir(machine.join(folder)).unwrap();
        }
        machine
    }

    /// Prepares a run of the client. The line is split at spaces.
    fn command(&self, line: &str) -> Invocation {
        self.stillroom(&line.split(' ').collect::<Vec<_>>()).env("PATH", self.join("bin"))
    }

    #[track_caller]
    fn run(&self, line: &str) -> Value {
        self.command(line).json()
    }

    /// Puts a shell script on the `PATH`. It notes its arguments in `~/calls`.
    fn fake(&self, name: &str, script: &str) {
        let noting = "PATH=/usr/bin:/bin\necho \"$*\" >>\"$HOME/calls\"";
        self.install(name, &format!("{noting}\n{script}\n"));
    }

    #[track_caller]
    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.join(relative)).unwrap()
    }

    #[track_caller]
    fn read_json(&self, relative: &str) -> Value {
        serde_json::from_str(&self.read(relative)).unwrap()
    }

    /// Every file, folder and link that is not stillroom's own data, with its mode and content.
    fn picture(&self) -> BTreeMap<PathBuf, String> {
        let data = [".local/state", ".local/share", ".llm", ".config/stillroom/config.toml"];
        let data = data.map(|path| self.join(path));
        let entries = WalkDir::new(self.path()).into_iter().map(Result::unwrap);
        let is_data = |path: &std::path::Path| {
            data.iter().any(|it| path.starts_with(it) || it.starts_with(path))
        };
        let picture = entries.filter(|entry| !is_data(entry.path())).map(|entry| {
            let mode = entry.metadata().unwrap().permissions().mode();
            let content =
                fs::read_to_string(entry.path()).ok().filter(|_| !entry.path_is_symlink());
            (entry.path().to_owned(), format!("{mode:o} {content:?}"))
        });
        picture.collect()
    }
}

impl Deref for Machine {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.0
    }
}
