//! What set-up added to the machine, so that `uninstall` takes away exactly that.
//!
//! Our entries are recognised by their content, so a lost receipt costs little. It adds what
//! content cannot tell: which files, folders and links were made, and how a file was laid out.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use stillroom::places::StateFolder;

use super::{edit::file, profile::Profile};

const FILE_NAME: &str = "setup.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    pub profiles: Vec<Profile>,
    /// Profiles that were left out on purpose, and stay out on the next run.
    pub declined: Vec<Profile>,
    pub declined_service: bool,
    /// The program that the service runs.
    pub service_daemon: Option<PathBuf>,
    pub links: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
    files: BTreeMap<PathBuf, Original>,
}

/// A patch that turns a file with our entries taken out back into the original. The two can differ
/// in white space, or by an empty list that was there before.
#[derive(Serialize, Deserialize)]
struct Original {
    existed: bool,
    /// Of the text with our entries taken out. If it differs, the user has edited the file since.
    checksum: u32,
    /// The bytes of that text which differ from the original, and what the original had there.
    span: Range<usize>,
    held: String,
}

impl Receipt {
    /// Without a usable receipt, set-up goes by content alone.
    pub fn read(state: &StateFolder) -> Self {
        let text = fs::read_to_string(state.path().join(FILE_NAME)).unwrap_or_default();
        serde_json::from_str(&text).unwrap_or_default()
    }

    pub fn save(&self, state: &StateFolder) -> Result<()> {
        state.prepare().with_context(|| format!("cannot use {}", state.path().display()))?;
        let path = state.path().join(FILE_NAME);
        file::edit(&path, |_| Ok(serde_json::to_string_pretty(self)?)).map(drop)
    }

    pub fn discard(state: &StateFolder) -> Result<()> {
        file::delete(&state.path().join(FILE_NAME)).map(drop)
    }

    /// Edits a file with `add`, which `remove` undoes. Says whether the file changed.
    pub fn add(
        &mut self,
        path: &Path,
        add: impl FnOnce(&str) -> Result<String>,
        remove: impl Fn(&str) -> Result<String>,
    ) -> Result<bool> {
        let before = file::read(path)?;
        let text = before.as_deref().unwrap_or_default();
        let after = file::in_own_style(text, add).with_context(|| file::left_alone(path))?;
        if after == text {
            return Ok(false);
        }
        self.expect_folders(path);
        file::replace(path, before.as_deref(), &after)?;
        let target = file::target(path);
        let original = match file::in_own_style(text, &remove)? {
            bare if bare == text => Some(before.clone()),
            // This is an update, and the original is the one on record.
            bare => self.files.get(&target).map(|original| original.restore(bare)),
        };
        if let Some(original) = original {
            let bare = file::in_own_style(&after, &remove)?;
            self.files.insert(target, Original::new(original.as_deref(), &bare));
        }
        Ok(true)
    }

    /// Undoes [`Self::add`]. Says whether the file changed.
    pub fn remove(&mut self, path: &Path, remove: impl Fn(&str) -> Result<String>) -> Result<bool> {
        let Some(before) = file::read(path)? else { return Ok(false) };
        let bare = file::in_own_style(&before, remove).with_context(|| file::left_alone(path))?;
        if bare == before {
            return Ok(false);
        }
        let target = file::target(path);
        let restored = match self.files.get(&target) {
            Some(original) => original.restore(bare),
            None => Some(bare).filter(|bare| !bare.is_empty() || path.is_symlink()),
        };
        match restored {
            Some(text) => file::replace(path, Some(&before), &text)?,
            None => drop(file::delete(&target)?),
        }
        self.files.remove(&target);
        Ok(true)
    }

    /// Notes the folders that making `path` will make.
    pub fn expect_folders(&mut self, path: &Path) {
        let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists());
        self.folders.extend(missing.map(Path::to_owned));
    }

    /// Removes the folders that were made and are empty again, the innermost first.
    pub fn prune_folders(&mut self) {
        for folder in self.folders.iter().rev() {
            // One that is not empty has come into use.
            let _ = fs::remove_dir(folder);
        }
        self.folders.retain(|folder| folder.exists());
    }
}

impl Original {
    fn new(original: Option<&str>, bare: &str) -> Self {
        let text = original.unwrap_or_default();
        let start = shared_length(text.chars(), bare.chars());
        let end = shared_length(text[start..].chars().rev(), bare[start..].chars().rev());
        Self {
            existed: original.is_some(),
            checksum: crc32fast::hash(bare.as_bytes()),
            span: start..bare.len() - end,
            held: text[start..text.len() - end].to_owned(),
        }
    }

    /// `None` means that there was no file.
    fn restore(&self, mut bare: String) -> Option<String> {
        let is_untouched = crc32fast::hash(bare.as_bytes()) == self.checksum;
        if !is_untouched || bare.get(self.span.clone()).is_none() {
            return Some(bare);
        }
        bare.replace_range(self.span.clone(), &self.held);
        self.existed.then_some(bare)
    }
}

fn shared_length(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(shared, _)| shared.len_utf8()).sum()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn any_original_is_restored(
            original in proptest::option::of("[{} \n金é]{0,8}"),
            bare in "[{} \n金é]{0,8}",
        ) {
            let way_back = Original::new(original.as_deref(), &bare);
            let edited = format!("{bare}x");
            prop_assert_eq!(way_back.restore(edited.clone()), Some(edited));
            prop_assert_eq!(way_back.restore(bare), original);
        }
    }
}
