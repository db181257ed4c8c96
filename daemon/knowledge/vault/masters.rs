//! Reads the masters, and writes the default ones. They are few, so they are not indexed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::{Edit, Vault, if_found, scan, stem};
use crate::{
    fault::Warning,
    fs::conflicts,
    fs::files,
    knowledge::note::{ClaimType, Parse, Subject, Template},
};

/// Pairs each name in a folder of `prompts/masters` with its text.
macro_rules! defaults {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../../prompts/masters/", $folder, "/", $name, ".md")))),+]
    };
}

type Defaults = &'static [(&'static str, &'static str)];

const TYPES: Defaults = defaults!("types":
    "constraint", "decision", "definition", "intent", "preference", "principle", "property", "relation");
const TEMPLATES: Defaults = defaults!("templates": "concept", "decisions", "glossary", "reference");
const GUIDES: Defaults = defaults!("writing": "common", "document", "knowledge");

/// A note may be broken by its size alone.
const SALVAGED_BYTES: u64 = 64 << 10;

/// The masters that could be read, by name.
#[derive(Default)]
pub struct Masters {
    pub subjects: BTreeMap<String, Subject>,
    pub types: BTreeMap<String, ClaimType>,
    /// The default ones count even before they are written.
    pub templates: BTreeMap<String, Template>,
    /// Of every note that was left out: the broken ones and the conflict copies.
    pub warnings: Vec<Warning>,
    pub broken_types: Vec<Warning>,
    pub broken_subjects: Vec<BrokenSubject>,
}

#[derive(Clone)]
pub struct BrokenSubject {
    pub name: String,
    pub warning: Warning,
    /// The start of the note. Empty if not even that can be read.
    pub text: String,
}

impl BrokenSubject {
    fn read(warning: Warning) -> Self {
        let path = Path::new(&warning.path);
        let mut start = Vec::new();
        let _ = File::open(path).and_then(|file| file.take(SALVAGED_BYTES).read_to_end(&mut start));
        Self { name: stem(path), text: String::from_utf8_lossy(&start).into_owned(), warning }
    }
}

impl Masters {
    /// Before the first draw has written any types, the default ones count.
    pub fn type_names(&self) -> Vec<&str> {
        if self.types.is_empty() {
            return TYPES.iter().map(|&(name, _)| name).collect();
        }
        self.types.keys().map(String::as_str).collect()
    }
}

impl Vault {
    pub async fn masters(&self) -> Result<Masters> {
        self.blocking(|vault| {
            let mut warnings = Vec::new();
            let (subjects, broken) = vault.read_masters("subjects", &mut warnings)?;
            let broken_subjects = broken.into_iter().map(BrokenSubject::read).collect();
            let (types, broken_types) = vault.read_masters("types", &mut warnings)?;
            let (mut templates, _) = vault.read_masters("templates", &mut warnings)?;
            if templates.is_empty() && vault.awaits_defaults("templates")? {
                templates = default_templates()?;
            }
            Ok(Masters { subjects, types, templates, warnings, broken_types, broken_subjects })
        })
        .await
    }

    /// The writing guides that apply to `kind`, which is `knowledge` or `document`.
    pub async fn guides(&self, kind: &'static str) -> Result<Vec<String>> {
        self.blocking(move |vault| {
            let read = |name| {
                let path = vault.master_folder("writing").join(format!("{name}.md"));
                let text = if_found(files::read_text(&path));
                text.with_context(|| format!("cannot read {}", path.display())).transpose()
            };
            ["common", kind].into_iter().filter_map(read).collect()
        })
        .await
    }

    /// Fills each folder that has no master at all, so that a deleted default stays deleted.
    pub async fn add_default_masters(&self) -> Result<()> {
        let find_missing = |vault: &Self| {
            let mut edits = Vec::new();
            for (folder, defaults) in
                [("types", TYPES), ("templates", TEMPLATES), ("writing", GUIDES)]
            {
                if vault.awaits_defaults(folder)? {
                    let path = |name| vault.master_folder(folder).join(format!("{name}.md"));
                    edits.extend(
                        defaults.iter().map(|(name, text)| Edit::unless_present(path(name), text)),
                    );
                }
            }
            Ok(edits)
        };
        self.commit(self.blocking(find_missing).await?).await
    }

    /// Returns the masters of a folder, and those of its notes that are broken.
    fn read_masters<M: Parse>(
        &self,
        folder: &str,
        warnings: &mut Vec<Warning>,
    ) -> Result<(BTreeMap<String, M>, Vec<Warning>)> {
        let entries = scan::list(&self.master_folder(folder))?;
        let names: BTreeSet<_> = entries.iter().map(|entry| stem(&entry.path)).collect();
        let is_copy = |name: &str| {
            conflicts::is_marked(name)
                || conflicts::unnumbered(name).is_some_and(|it| names.contains(it))
        };
        let (mut masters, mut broken) = (BTreeMap::new(), Vec::new());
        for (row, master) in entries.into_iter().map(scan::load) {
            if is_copy(&row.id) {
                warnings.push(Warning::new(row.path, conflicts::IGNORED));
            } else {
                broken.extend(row.problem.map(|problem| Warning::new(row.path, problem)));
                masters.extend(master.map(|master| (row.id, master)));
            }
        }
        warnings.extend_from_slice(&broken);
        Ok((masters, broken))
    }

    fn awaits_defaults(&self, folder: &str) -> Result<bool> {
        Ok(scan::list(&self.master_folder(folder))?.is_empty())
    }

    fn master_folder(&self, name: &str) -> PathBuf {
        self.root.join("masters").join(name)
    }
}

fn default_templates() -> Result<BTreeMap<String, Template>> {
    TEMPLATES
        .iter()
        .map(|&(name, text)| Ok((name.to_owned(), Template::parse(name, text)?)))
        .collect()
}

#[cfg(test)]
mod tests {

    use super::*;

    #[tokio::test]
    async fn the_defaults_are_valid_and_written_once() {
        let folder = tempfile::tempdir().unwrap();
        let vault = Vault::new(folder.path());
        vault.add_default_masters().await.unwrap();
        std::fs::remove_file(folder.path().join("masters/types/intent.md")).unwrap();
        vault.add_default_masters().await.unwrap();

        let masters = vault.masters().await.unwrap();
        assert_eq!(masters.warnings, []);
        assert_eq!((masters.types.len(), masters.templates.len()), (7, 4));
        assert_eq!(vault.guides("document").await.unwrap().len(), 2);
    }
}
