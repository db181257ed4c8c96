//! `~/.almanac/registry.json`, which gives each wiki a name. All of this blocks.

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, Result, anyhow};
use chrono::{SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use stillroom::text::read_file;
use walkdir::WalkDir;

use super::{Wiki, slug::kebab};
use crate::{
    fault::Fault,
    fs::{
        files::{self, if_found, temp_files},
        paths::resolve_links,
    },
};

pub struct Registry {
    path: PathBuf,
    changing: Mutex<()>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registration {
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// The wiki's root.
    pub path: PathBuf,
    #[serde(default)]
    pub registered_at: String,
    #[serde(flatten)]
    other_keys: Map<String, Value>,
}

/// What to call a wiki. What is left out stays as it is, or gets its default.
#[derive(Clone, Debug, Default)]
pub struct Naming {
    pub name: Option<String>,
    pub description: Option<String>,
}

impl Registry {
    pub fn in_home(home: &Path) -> Self {
        Self { path: home.join(".almanac/registry.json"), changing: Mutex::default() }
    }

    pub fn wiki(&self, name: &str) -> Result<Wiki> {
        let entry = self.read()?.into_iter().find(|it| it.is_called(name)).with_context(|| {
            Fault::NotFound(format!(
                "no registered wiki named \"{name}\". `stillroom almanac list` lists them."
            ))
        })?;
        Wiki::at(&entry.path).with_context(|| {
            let path = entry.path.display();
            Fault::Precondition(format!("wiki \"{name}\" path is unreachable ({path})"))
        })
    }

    /// An entry whose wiki is gone is hidden but kept, since its disk may only be away.
    pub fn reachable(&self) -> Result<Vec<Registration>> {
        Ok(self.read()?.into_iter().filter(Registration::is_reachable).collect())
    }

    pub fn named_wikis(&self) -> Result<Vec<(String, Wiki)>> {
        Ok(self.read()?.into_iter().filter_map(|it| Some((it.name, Wiki::at(&it.path)?))).collect())
    }

    /// Registers a wiki that is not yet registered. A query goes on if that cannot be saved.
    pub fn ensure_registered(&self, wiki: &Wiki) -> Result<()> {
        if !self.read()?.iter().any(|entry| entry.is_for(wiki))
            && let Err(error) = self.register(wiki, Naming::default())
        {
            tracing::warn!("cannot register {}: {error:#}", wiki.root.display());
        }
        Ok(())
    }

    /// Adds or updates a wiki's entry. A name that another wiki has gets a number.
    pub fn register(
        &self,
        wiki: &Wiki,
        Naming { name, description }: Naming,
    ) -> Result<Registration> {
        self.change(|entries| {
            let name = name.map(|name| kebab(&name));
            // A wiki that has moved replaces its old entry by registering under the same name.
            entries.retain(|it| Some(&it.name) != name.as_ref() || it.is_reachable());
            let place = entries.iter().position(|entry| entry.is_for(wiki));
            let mut entry =
                place.map_or_else(|| Registration::new(wiki), |place| entries.remove(place));
            entry.name = unused_name(entries, name.unwrap_or(entry.name));
            entry.description = description.unwrap_or(entry.description);
            entries.insert(place.unwrap_or(entries.len()), entry.clone());
            entry
        })
    }

    pub fn remove(&self, name: &str) -> Result<Option<Registration>> {
        self.change(|entries| Some(entries.remove(entries.iter().position(|it| it.name == name)?)))
    }

    /// Removes the drafts that a crash left here, in each wiki, and beside its `.gitignore`.
    pub(super) fn sweep(&self) {
        self.path.parent().into_iter().for_each(temp_files::sweep);
        // A broken registry is reported by the commands that need it.
        for (_, wiki) in self.named_wikis().unwrap_or_default() {
            temp_files::sweep(&wiki.root);
            temp_files::remove(temp_files::strays(WalkDir::new(wiki.folder())));
        }
    }

    pub(super) fn read(&self) -> Result<Vec<Registration>> {
        let read = || {
            let text = if_found(read_file(&self.path))?.unwrap_or_default();
            let text = text.trim();
            anyhow::Ok(if text.is_empty() { Vec::new() } else { serde_json::from_str(text)? })
        };
        read().map_err(|error| {
            let path = self.path.display();
            anyhow!(Fault::Precondition(format!(
                "the registry {path} is malformed or unreadable: {error}. Fix it or remove it."
            )))
        })
    }

    fn change<T>(&self, change: impl FnOnce(&mut Vec<Registration>) -> T) -> Result<T> {
        let _guard = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        let before = self.read()?;
        let mut entries = before.clone();
        let outcome = change(&mut entries);
        if entries != before {
            files::replace(&self.path, &(serde_json::to_string_pretty(&entries)? + "\n"))?;
        }
        Ok(outcome)
    }
}

impl Registration {
    fn new(wiki: &Wiki) -> Self {
        let name = kebab(&wiki.root.file_name().unwrap_or_default().to_string_lossy());
        Self {
            name: if name.is_empty() { "wiki".into() } else { name },
            description: String::new(),
            path: wiki.root.clone(),
            registered_at: Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true),
            other_keys: Map::new(),
        }
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.name == kebab(name)
    }

    fn is_reachable(&self) -> bool {
        Wiki::at(&self.path).is_some()
    }

    fn is_for(&self, wiki: &Wiki) -> bool {
        self.path == wiki.root || resolve_links(&self.path) == wiki.root
    }
}

fn unused_name(entries: &[Registration], wanted: String) -> String {
    let mut name = wanted.clone();
    let mut number = 1;
    while entries.iter().any(|entry| entry.name == name) {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    name
}
