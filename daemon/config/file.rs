//! Reads the config file, and follows edits to it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::{Context, Result};
use stillroom::{places::Environment, text::read_file};

use super::{Config, access, privacy};
use crate::{fault::Warning, fs::stamp::Stamp, redact};

/// The settings in force. After a bad edit, the last good ones stay.
pub struct ConfigFile {
    environment: Environment,
    state: Mutex<State>,
}

struct State {
    config: Arc<Config>,
    version: Version,
    error: Option<String>,
}

/// Which file was last looked at, and how it stood.
type Version = Option<(PathBuf, Option<Stamp>)>;

impl ConfigFile {
    pub fn open(environment: Environment) -> Result<Self> {
        let version = locate(&environment)?;
        let config = load(&version, &environment)?;
        Ok(Self { environment, state: Mutex::new(State { config, version, error: None }) })
    }

    /// Costs a few `stat` calls. Returns the same `Arc` until the settings change.
    pub fn current(&self) -> Arc<Config> {
        Arc::clone(&self.refreshed().config)
    }

    /// The keys and addresses for model work that runs unasked.
    pub fn model_variables(&self) -> Result<HashMap<String, String>> {
        access::variables(&self.current(), &self.environment)
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Why the file's last edit is not in force, if it is not.
    pub fn mistake(&self) -> Option<Warning> {
        self.refreshed().mistake()
    }

    /// Why nothing may be sent to a model: an edit that is not in force may be meant to hide it.
    pub fn bar_to_models(&self) -> Option<String> {
        let error = self.refreshed().error.clone()?;
        let path = self.environment.config_file().ok().flatten();
        let text = path.and_then(|path| read_file(path).ok());
        text.is_none_or(|text| privacy::is_mentioned(&text))
            .then(|| format!("no model is called while [privacy] may not be in force: {error}"))
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let state = self.refreshed();
        let keys = state.config.unknown_keys.iter();
        let unknown = keys.map(|key| state.warning(format!("{key} is unknown, and ignored")));
        state.mistake().into_iter().chain(unknown).collect()
    }

    fn refreshed(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = locate(&self.environment).and_then(|version| {
            if version != state.version || state.error.is_some() {
                state.version = version;
                state.config = load(&state.version, &self.environment)?;
            }
            Ok(())
        });
        state.error = outcome.err().map(|error| format!("{error:#}").trim_end().to_owned());
        state
    }
}

impl State {
    fn mistake(&self) -> Option<Warning> {
        let error = self.error.as_ref()?;
        Some(self.warning(format!("{error}\nThe last good settings stay in force.")))
    }

    fn warning(&self, reason: String) -> Warning {
        Warning::new(self.version.as_ref().map_or(Path::new(""), |(path, _)| path), reason)
    }
}

fn locate(environment: &Environment) -> Result<Version> {
    Ok(environment.config_file()?.map(|path| {
        let stamp = Stamp::read(&path).ok();
        (path, stamp)
    }))
}

/// Reads the settings, and puts their patterns in force before anything can act on the rest.
fn load(version: &Version, environment: &Environment) -> Result<Arc<Config>> {
    let config = read(version, environment)?;
    redact::use_patterns(&config.privacy.patterns);
    Ok(Arc::new(config))
}

fn read(version: &Version, environment: &Environment) -> Result<Config> {
    let Some((path, _)) = version else { return Config::parse("", None, environment) };
    let text = read_file(path).with_context(|| {
        format!("cannot read the config {}. Save it there as UTF-8, or point STILLROOM_CONFIG elsewhere", path.display())
    })?;
    Config::parse(&text, Some(path), environment)
        .with_context(|| format!("fix the config {}", path.display()))
}
