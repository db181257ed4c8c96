//! The places that an installation keeps to, whoever starts its daemon.
//!
//! A service, a shell, a script and an agent's hook each have variables of their own. So the
//! client saves the ones that count in the state folder, and the daemon follows that file.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::{
    agents::Agent,
    files::flush,
    places::{Environment, LEDGER_VARIABLE, StateFolder},
    text::read_file,
};

/// Each of these moves the config, the vault or the models.
const VARIABLES: [&str; 6] = [
    "STILLROOM_CONFIG",
    "STILLROOM_MODEL_DIR",
    "KNOWBREW_CONFIG",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedPlaces {
    /// Absent until a command has saved its shell's.
    variables: Option<BTreeMap<String, PathBuf>>,
    /// The agents' folders other than their usual ones.
    pub profiles: Vec<(Agent, PathBuf)>,
}

impl SavedPlaces {
    pub fn read(state: &StateFolder) -> Result<Self> {
        let path = state.places();
        let read = match read_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            text => text.and_then(|text| Ok(serde_json::from_str(&text)?)),
        };
        read.with_context(|| format!("cannot read {}. Run `stillroom init`", path.display()))
    }

    /// Writes nothing unless `change` changes something. A file that cannot be read is replaced.
    pub fn update(state: &StateFolder, change: impl Fn(&mut Self)) -> Result<()> {
        let changed = || {
            let before = Self::read(state).unwrap_or_default();
            let mut after = before.clone();
            change(&mut after);
            (after != before).then_some(after)
        };
        let write = || {
            state.prepare()?;
            let folder = File::open(state.path())?;
            folder.lock()?;
            let Some(places) = changed() else { return Ok(()) };
            let mut draft = NamedTempFile::new_in(state.path())?;
            draft.write_all(&serde_json::to_vec_pretty(&places)?)?;
            flush(draft.as_file())?;
            anyhow::Ok(draft.persist(state.places()).map(drop)?)
        };
        let outcome = if changed().is_some() { write() } else { Ok(()) };
        outcome.with_context(|| format!("cannot write {}", state.places().display()))
    }

    /// For an installation that was never set up. Scripts move the ledger for a single call, so
    /// that is left where it is.
    pub fn adopt_if_unset(&mut self, shell: &Environment) {
        self.variables.get_or_insert_with(|| values(shell, &VARIABLES).collect());
    }

    /// Takes the variables that the shell has, and keeps the others.
    pub fn add(&mut self, shell: &Environment) {
        let given = values(shell, &VARIABLES).chain(values(shell, &[LEDGER_VARIABLE]));
        self.variables.get_or_insert_default().extend(given);
    }

    /// Takes the shell's places exactly.
    pub fn replace(&mut self, shell: &Environment) {
        self.variables = None;
        self.add(shell);
    }

    /// Follows the profiles that the shell's variables name.
    pub fn follow_profiles(&mut self, shell: &Environment) {
        for agent in Agent::ALL {
            self.follow(agent, &agent.home(shell), shell);
        }
    }

    pub fn follow(&mut self, agent: Agent, folder: &Path, shell: &Environment) {
        let profile = (agent, folder.to_owned());
        if folder != agent.usual_home(shell) && !self.profiles.contains(&profile) {
            // Some tools give each run of an agent a temporary profile.
            self.profiles.retain(|(_, known)| !matches!(known.try_exists(), Ok(false)));
            self.profiles.push(profile);
        }
    }

    /// `own`, with the saved places in place of its own.
    pub fn apply(&self, own: &Environment) -> Environment {
        let mut environment = own.clone();
        if let Some(saved) = &self.variables {
            VARIABLES.iter().for_each(|name| environment.unset(name));
            saved.iter().for_each(|(name, path)| environment.set(name, path));
        }
        environment
    }
}

fn values(shell: &Environment, names: &[&str]) -> impl Iterator<Item = (String, PathBuf)> {
    // A relative XDG folder counts as unset.
    let counts = |name: &&&str| !name.starts_with("XDG_") || shell.xdg_value(name).is_some();
    names.iter().filter(counts).filter_map(|&name| Some((name.to_owned(), shell.path(name)?)))
}
