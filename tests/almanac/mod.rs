//! The wiki: its queries and edits, against codealmanac's own answers where there are any.

mod edits;
mod freshness;
mod layouts;
mod registry;
mod sample;
mod variants;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde_json::Value;
use walkdir::WalkDir;

use crate::support::{Home, Invocation};

/// A repository with a wiki, in a home of its own.
struct Repo {
    home: Home,
    root: PathBuf,
}

impl Repo {
    fn empty() -> Self {
        let home = Home::new();
        let root = home.join("tidepool");
        fs::create_dir_all(root.join(".almanac/pages")).unwrap();
        Self { home, root }
    }

    /// The sample, with all of its files equally new.
    fn sample() -> Self {
        let repo = Self::empty();
        repo.home.copy_sample("almanac-repo", &repo.root);
        let now = SystemTime::now();
        for entry in WalkDir::new(&repo.root) {
            set_modified(entry.unwrap().path(), now);
        }
        repo
    }

    fn almanac(&self, args: &[&str]) -> Invocation {
        self.home.stillroom(&[&["almanac"], args].concat()).cwd(&self.root)
    }

    /// Runs a command whose arguments have no spaces, and returns its output.
    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.almanac(&words(line)).succeeds()
    }

    #[track_caller]
    fn fails(&self, line: &str) -> String {
        self.almanac(&words(line)).fails()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        self.almanac(&words(&format!("{line} --json"))).json()
    }

    fn page(&self, name: &str) -> PathBuf {
        self.root.join(format!(".almanac/pages/{name}.md"))
    }

    fn write_page(&self, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
        self.home.write(self.page(name), text)
    }

    fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn set_modified(path: &Path, time: SystemTime) {
    File::open(path).unwrap().set_modified(time).unwrap();
}
