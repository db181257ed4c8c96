//! How other programs are to run this installation, whose environment they may not share.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use stillroom::{
    agents::Agent,
    files::utf8,
    places::{Environment, LEDGER_VARIABLE},
};

/// Each of these overrides a path that the daemon reads or writes.
const PLACE_VARIABLES: [&str; 5] = [
    "STILLROOM_CONFIG",
    "STILLROOM_STATE_DIR",
    "STILLROOM_MODEL_DIR",
    "KNOWBREW_CONFIG",
    LEDGER_VARIABLE,
];

const XDG_VARIABLES: [(&str, &str); 4] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_STATE_HOME", ".local/state"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_CACHE_HOME", ".cache"),
];

pub struct Installation {
    pub client: String,
    pub daemon: String,
    /// The variables that move a place from its default, as absolute paths.
    pub places: Vec<(&'static str, String)>,
}

impl Installation {
    pub fn of_process(environment: &Environment) -> Result<Self> {
        let running = env::current_exe().and_then(fs::canonicalize)?;
        let program = |name| utf8(&stable_path(running.with_file_name(name), environment));
        let named = place_variables().filter_map(|it| Some((it, environment.path(it)?)));
        let moved = XDG_VARIABLES.into_iter().filter_map(|(name, usual)| {
            let folder = environment.xdg(name, usual);
            (folder != environment.home.join(usual)).then_some((name, folder))
        });
        let places = named.chain(moved).map(|(name, path)| Ok((name, utf8(&path)?)));
        Ok(Self {
            client: program("stillroom")?,
            daemon: program("stillroomd")?,
            places: places.collect::<Result<_>>()?,
        })
    }

    /// The variables that could move a place, and do not.
    pub fn unmoved(&self) -> impl Iterator<Item = &'static str> {
        let all = place_variables().chain(XDG_VARIABLES.map(|(name, _)| name));
        all.filter(|name| self.places.iter().all(|(moved, _)| moved != name))
    }

    /// A command line that reaches this installation's daemon from any shell.
    pub fn shell_command(&self, arguments: &[&str]) -> String {
        let finds_the_socket =
            |name: &str| matches!(name, "STILLROOM_STATE_DIR" | "XDG_STATE_HOME");
        let pinned = self.places.iter().filter(|(name, _)| finds_the_socket(name));
        let settings: String =
            pinned.map(|(name, path)| format!("{name}={} ", shell_words::quote(path))).collect();
        // `env` works in more shells than a bare assignment, but takes a path with `=` for one.
        let env = if settings.is_empty() || self.client.contains('=') { "" } else { "env " };
        let program = shell_words::quote(&self.client);
        format!("{env}{settings}{program} {}", shell_words::join(arguments))
    }
}

fn place_variables() -> impl Iterator<Item = &'static str> {
    let homes = Agent::ALL.into_iter().map(|agent| agent.traits().home_variable);
    let is_own = |name: &&str| XDG_VARIABLES.iter().all(|(shared, _)| shared != name);
    PLACE_VARIABLES.into_iter().chain(homes.filter(is_own))
}

/// The absolute folders of the `PATH`.
pub fn search_path(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let folders = environment.text("PATH").into_iter().flat_map(env::split_paths);
    folders.filter(|folder| folder.is_absolute())
}

/// What a shell would run for `name`, which may be a path.
pub fn find_program(name: &str, environment: &Environment) -> Option<PathBuf> {
    let given = name.contains('/').then(|| environment.resolve(name.as_ref(), &environment.home));
    let searched = search_path(environment).map(|folder| folder.join(name));
    given.into_iter().chain(searched).find(|path| path.is_file())
}

/// A package manager moves a program at each upgrade, but keeps its link on the `PATH`.
fn stable_path(program: PathBuf, environment: &Environment) -> PathBuf {
    let name = program.file_name().map(Path::new).unwrap_or(&program);
    let leads_to_it = |link: &PathBuf| fs::canonicalize(link).is_ok_and(|found| found == program);
    let link = search_path(environment).map(|folder| folder.join(name)).find(leads_to_it);
    link.unwrap_or(program)
}
