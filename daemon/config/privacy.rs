//! The `[privacy]` keys: what else is a secret, and where nothing is to be recorded.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use stillroom::places::Environment;

use crate::{
    digest,
    fs::{
        git::{AliasFiles, remote_prefix},
        paths::normalize,
    },
    redact::Pattern,
};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Privacy {
    pub patterns: Vec<Pattern>,
    pub exclude_folders: Vec<PathBuf>,
    /// Remote addresses, or their starts.
    pub exclude_repositories: Vec<String>,
    #[serde(skip)]
    pub alias_files: AliasFiles,
}

impl Privacy {
    pub fn excludes_anything(&self) -> bool {
        !self.exclude_folders.is_empty() || !self.exclude_repositories.is_empty()
    }

    /// Changes whenever a key does. Empty if none is set.
    pub fn digest(&self) -> String {
        let patterns: Vec<_> = self.patterns.iter().map(Pattern::as_str).collect();
        let Self { exclude_folders: folders, exclude_repositories: remotes, .. } = self;
        if patterns.is_empty() && folders.is_empty() && remotes.is_empty() {
            return String::new();
        }
        digest::short(format!("{patterns:?}{folders:?}{remotes:?}"))
    }

    /// Gives each folder and address its one spelling.
    pub(super) fn resolved(mut self, environment: &Environment) -> Result<Self> {
        for path in &mut self.exclude_folders {
            ensure!(
                !path.as_os_str().is_empty() && !path.to_string_lossy().contains('*'),
                "privacy.exclude_folders has {path:?}. Name a folder, with no wildcard: \
                 those below it are excluded too."
            );
            ensure!(
                (path.is_absolute() || path.starts_with("~"))
                    && !path.iter().any(|name| name.as_encoded_bytes().starts_with(b"$")),
                "privacy.exclude_folders has {path:?}. Start it with `/` or `~/`, and use no \
                 variable, as in \"~/work/app\"."
            );
            *path = normalize(&environment.resolve(path, &environment.home));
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
        self.alias_files = AliasFiles::of(environment);
        Ok(self)
    }
}

/// Whether a config's text has a key or a section that is meant to be one of these.
///
/// The text need not be TOML, and either the section's name or the key's may be misspelt.
pub(super) fn is_mentioned(text: &str) -> bool {
    let mut names = text.lines().filter_map(|line| line.split(['=', '#']).next());
    names.any(|name| {
        ["privacy", "exclude", "pattern"].iter().any(|word| name.to_lowercase().contains(word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_is_in_a_name_and_not_in_a_value_or_a_comment() {
        for (text, expected) in [
            ("[Privacy", true),
            ("privacy.x = 1", true),
            ("[privcy]\nexclude_folders = [", true),
            ("root = '~/privacy'\n# [privacy]", false),
        ] {
            assert_eq!(is_mentioned(text), expected, "{text}");
        }
    }
}
