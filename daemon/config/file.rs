//! Reads the config file and the saved places, and follows edits to both.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use stillroom::{places::Environment, saved_places::SavedPlaces, text::read_file};

use super::{
    keys_file,
    mistakes::{self, Feature, Mistake},
    privacy,
    settings::{Config, Document},
};
use crate::{
    fault::Warning,
    fs::{files, stamp::Stamp},
    redact,
};

/// In the state folder, so that a restart does not drop the rules of a config that is unreadable.
const LAST_GOOD: &str = "last-good-config.json";

/// How long an editor that empties a file before it writes gets to finish.
const REWRITE: Duration = Duration::from_millis(100);

/// The settings in force. There always are some: a mistake turns off only what depends on it.
pub struct ConfigFile {
    /// The process's own.
    environment: Environment,
    state: Mutex<State>,
}

struct State {
    config: Arc<Config>,
    /// The process's environment, with the saved places.
    places: Environment,
    version: Version,
    /// What `config` was read from.
    last_good: Document,
    /// A file can become readable again without a change to its stamp.
    is_unreadable: bool,
}

/// The stamp of the saved places, and the config's path and stamp.
type Version = (Option<Stamp>, Option<(PathBuf, Option<Stamp>)>);

impl ConfigFile {
    pub fn open(environment: Environment) -> Self {
        let saved =
            read_file(environment.state_folder().path().join(LAST_GOOD)).unwrap_or_default();
        let last_good = serde_json::from_str(&saved).unwrap_or_default();
        Self { state: Mutex::new(State::load(&environment, &last_good)), environment }
    }

    /// Costs a few `stat` calls. Returns the same `Arc` until the settings change.
    pub fn current(&self) -> Arc<Config> {
        Arc::clone(&self.refreshed().config)
    }

    /// The keys and addresses in the private file.
    pub fn recorded_variables(&self) -> Result<HashMap<String, String>> {
        let state = self.refreshed();
        keys_file::read(&state.config, &state.places)
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn mistakes(&self) -> Vec<Warning> {
        let config = self.current();
        config.mistakes.iter().map(|mistake| warning(&config, mistake.to_string())).collect()
    }

    /// Why nothing may be sent to a model, if nothing may.
    pub fn bar_to_models(&self) -> Option<String> {
        self.current().blocker(Feature::Models)
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let config = self.current();
        let keys = config.unknown_keys.iter();
        let unknown = keys.map(|key| warning(&config, format!("{key} is unknown, and ignored")));
        self.mistakes().into_iter().chain(unknown).collect()
    }

    fn refreshed(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let has_changed = version(&state.places) != state.version;
        if has_changed || state.is_unreadable {
            let loaded = State::load(&self.environment, &state.last_good);
            if has_changed || !loaded.is_unreadable {
                *state = loaded;
            }
        }
        state
    }
}

impl State {
    fn load(own: &Environment, last_good: &Document) -> Self {
        let places_stamp = Stamp::read(&own.state_folder().places()).ok();
        let saved = SavedPlaces::read(&own.state_folder());
        let profiles = saved.as_ref().map(|saved| saved.profiles.clone()).unwrap_or_default();
        let places = saved.as_ref().map_or_else(|_| own.clone(), |saved| saved.apply(own));
        let version = (places_stamp, version(&places).1);
        let parse = |document: &Document, only: Option<&str>| {
            Config::read(document, only, &profiles, &places)
        };

        let written = saved.and_then(|_| read(&places, last_good));
        let is_unreadable = written.is_err();
        let (document, mistakes) = match written {
            Err(error) => (last_good.clone(), vec![Mistake::unreadable(&error)]),
            Ok(written) => {
                let earlier = if written.path == last_good.path { &last_good.text[..] } else { "" };
                let check = |text: &str, table: &str| {
                    parse(&Document { text: text.into(), ..written.clone() }, Some(table)).map(drop)
                };
                let (text, mistakes) = mistakes::salvage(&written.text, earlier, check);
                (Document { text, ..written }, mistakes)
            }
        };
        // The last good config fails to parse only if another release saved it. The defaults then
        // stand in.
        let config = parse(&document, None).or_else(|_| parse(&Document::default(), None));
        let config = config.expect("the defaults are valid").with_mistakes(mistakes);
        // The patterns are in force before anything can act on the rest.
        redact::use_patterns(&config.privacy.patterns);
        if document != *last_good
            && let Err(error) = save(&document, own)
        {
            tracing::warn!("cannot keep a copy of the config: {error:#}");
        }
        Self { config: Arc::new(config), places, version, last_good: document, is_unreadable }
    }
}

fn version(places: &Environment) -> Version {
    let config = places.config_file().ok().flatten().map(|path| {
        let stamp = Stamp::read(&path).ok();
        (path, stamp)
    });
    (Stamp::read(&places.state_folder().places()).ok(), config)
}

/// Rules of privacy never lapse because their file is away, or is being written.
fn read(places: &Environment, last_good: &Document) -> Result<Document> {
    let path = places.config_file()?;
    let text = || {
        path.as_ref().map_or(Ok(String::new()), |path| {
            read_file(path).with_context(|| {
                format!(
                    "cannot read the config {}. Save it there as UTF-8, or run `stillroom init` \
                     to use another",
                    path.display()
                )
            })
        })
    };
    let mut written = text()?;
    if let Some(earlier) = &last_good.path
        && privacy::is_mentioned(&last_good.text)
        && !privacy::is_mentioned(&written)
    {
        if !earlier.exists() {
            bail!(
                "the config {} is gone, and it had [privacy] keys. Put it back, or leave an empty \
                 file there to do without them.",
                earlier.display()
            );
        }
        if written.is_empty() {
            thread::sleep(REWRITE);
            written = text()?;
        }
    }
    Ok(Document::new(written, path.as_deref(), places))
}

fn save(document: &Document, own: &Environment) -> Result<()> {
    let path = own.state_folder().path().join(LAST_GOOD);
    files::replace(&path, serde_json::to_string(document)?)
}

fn warning(config: &Config, reason: String) -> Warning {
    Warning::new(config.path.as_deref().unwrap_or(Path::new("")), reason)
}
