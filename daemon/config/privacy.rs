//! The `[privacy]` keys: what else is a secret, and where nothing is to be recorded.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use stillroom::places::Environment;

use crate::{digest, git::remote_prefix, paths::normalize, redact::Pattern};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Privacy {
    pub patterns: Vec<Pattern>,
    pub exclude_folders: Vec<PathBuf>,
    /// Remote addresses, or their starts.
    pub exclude_repositories: Vec<String>,
}

impl Privacy {
    /// Changes whenever a key does. Empty if none is set.
    pub fn digest(&self) -> String {
        let patterns: Vec<_> = self.patterns.iter().map(Pattern::as_str).collect();
        let Self { exclude_folders: folders, exclude_repositories: remotes, .. } = self;
        if patterns.is_empty() && folders.is_empty() && remotes.is_empty() {
            return String::new();
        }
        digest::short(format!("{patterns:?}{folders:?}{remotes:?}"))
    }

    /// Gives each folder and address its one spelling. `folder` holds the config.
    pub(super) fn resolved(mut self, folder: &Path, environment: &Environment) -> Result<Self> {
        for path in &mut self.exclude_folders {
            ensure!(
                !path.as_os_str().is_empty() && !path.to_string_lossy().contains('*'),
                "privacy.exclude_folders has {path:?}. Name a folder, with no wildcard: \
                 those below it are excluded too."
            );
            *path = normalize(&environment.resolve(path, folder));
        }
        for address in &mut self.exclude_repositories {
            let Some(prefix) = remote_prefix(address) else {
                bail!(
                    "privacy.exclude_repositories has {address:?}. Write a remote's address, such \
                     as \"example.com/team/app\", or list the folder in privacy.exclude_folders."
                );
            };
            *address = prefix;
        }
        Ok(self)
    }
}
