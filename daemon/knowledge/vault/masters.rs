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
    "constraint", "decision", "definition", "gotcha", "intent", "preference", "principle", "procedure",
    "property", "relation");
/// The default types that a vault made by 0.1.0 or by knowbrew lacks.
const NEW_TYPES: [&str; 2] = ["gotcha", "procedure"];
/// In the types' folder once it has had those, so that deleting them is final on every machine.
const NEW_TYPES_MARK: &str = ".defaults";
const TEMPLATES: Defaults = defaults!("templates": "concept", "decisions", "glossary", "reference");
const GUIDES: Defaults = defaults!("writing": "common", "document", "knowledge");

/// A note may be broken by its size alone.
const SALVAGED_BYTES: u64 = 64 << 10;

/// The masters that could be read, by name.
#[derive(Default)]
pub struct Masters {
    pub subjects: BTreeMap<String, Subject>,
    pub types: BTreeMap<String, ClaimType>,
    /// The user may have moved a subject's note into a folder.
    subject_paths: BTreeMap<String, PathBuf>,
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
    /// Where a subject's note is, or else will be.
    pub fn subject_path(&self, vault: &Vault, name: &str) -> PathBuf {
        let usual = || vault.master_folder("subjects").join(format!("{name}.md"));
        self.subject_paths.get(name).cloned().unwrap_or_else(usual)
    }

    /// What writes a subject that is new or has changed.
    pub fn subject_edit(&self, vault: &Vault, subject: Subject) -> Option<Edit> {
        let (path, known) =
            (self.subject_path(vault, &subject.name), self.subjects.get(&subject.name));
        (known != Some(&subject)).then(|| Edit::note(path, known.cloned(), Some(subject)))
    }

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
            let subjects = vault.read_masters::<Subject>("subjects", &mut warnings)?;
            let mut types = vault.read_masters("types", &mut warnings)?;
            let mut templates = vault.read_masters("templates", &mut warnings)?.by_name;
            if templates.is_empty() && vault.awaits_defaults("templates")? {
                templates = parsed(TEMPLATES)?;
            }
            if vault.is_due_new_types(&types)? {
                types.by_name = parsed(TYPES)?;
            }
            let resolved = |(name, subject)| (name, Subject::with_resolved_folders(subject));
            Ok(Masters {
                subjects: subjects.by_name.into_iter().map(resolved).collect(),
                subject_paths: subjects.paths,
                broken_subjects: subjects.broken.into_iter().map(BrokenSubject::read).collect(),
                types: types.by_name,
                broken_types: types.broken,
                templates,
                warnings,
            })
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
    /// Types that are our older defaults, unedited, gain the new ones.
    pub async fn add_default_masters(&self) -> Result<()> {
        let find_missing = |vault: &Self| {
            let mut edits = Vec::new();
            for (folder, defaults) in [("templates", TEMPLATES), ("writing", GUIDES)] {
                if vault.awaits_defaults(folder)? {
                    edits.extend(vault.additions(folder, defaults.iter()));
                }
            }
            if vault.awaits_defaults("types")? {
                edits.extend(vault.type_additions(|_| true));
            } else if vault.is_due_new_types(&vault.read_masters("types", &mut Vec::new())?)? {
                edits.extend(vault.type_additions(|name| NEW_TYPES.contains(name)));
            }
            Ok(edits)
        };
        self.commit(self.blocking(find_missing).await?).await
    }

    /// The new default types that a vault with types of its own lacks. Adds them if `add` is set.
    pub async fn new_types(&self, add: bool) -> Result<Vec<&'static str>> {
        let (masters, mark) = (self.masters().await?, self.new_types_mark());
        let mut missing = NEW_TYPES.to_vec();
        missing.retain(|name| !masters.type_names().contains(name));
        if !add && tokio::fs::try_exists(mark).await? {
            missing.clear();
        } else if add && !missing.is_empty() {
            self.commit(self.type_additions(|name| missing.contains(name))).await?;
        }
        Ok(missing)
    }

    fn is_due_new_types(&self, types: &MasterFolder<ClaimType>) -> Result<bool> {
        if types.by_name.len() + NEW_TYPES.len() != TYPES.len() || !types.broken.is_empty() {
            return Ok(false);
        }
        let mut older = parsed(TYPES)?;
        older.retain(|name, _| !NEW_TYPES.contains(&&**name));
        Ok(types.by_name == older && !self.new_types_mark().exists())
    }

    fn type_additions(&self, is_wanted: impl Fn(&&'static str) -> bool) -> Vec<Edit> {
        let mut edits = self.additions("types", TYPES.iter().filter(|(name, _)| is_wanted(name)));
        let note = "stillroom has added its default types here, and will not add them again.\n";
        edits.push(Edit::unless_present(self.new_types_mark(), note));
        edits
    }

    fn additions(
        &self,
        folder: &str,
        defaults: impl Iterator<Item = &'static (&'static str, &'static str)>,
    ) -> Vec<Edit> {
        let path = |name| self.master_folder(folder).join(format!("{name}.md"));
        defaults.map(|(name, text)| Edit::unless_present(path(name), text)).collect()
    }

    fn new_types_mark(&self) -> PathBuf {
        self.master_folder("types").join(NEW_TYPES_MARK)
    }

    fn read_masters<M: Parse>(
        &self,
        folder: &str,
        warnings: &mut Vec<Warning>,
    ) -> Result<MasterFolder<M>> {
        let entries = scan::list(&self.master_folder(folder))?;
        let names: BTreeSet<_> = entries.iter().map(|entry| stem(&entry.path)).collect();
        let is_copy = |name: &str| {
            conflicts::is_marked(name)
                || conflicts::unnumbered(name).is_some_and(|it| names.contains(it))
        };
        let (mut by_name, mut paths, mut broken) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        for (row, master) in entries.into_iter().map(scan::load) {
            if is_copy(&row.id) {
                warnings.push(Warning::new(row.path, conflicts::IGNORED));
            } else {
                paths.insert(row.id.clone(), PathBuf::from(&row.path));
                broken.extend(row.problem.map(|problem| Warning::new(row.path, problem)));
                by_name.extend(master.map(|master| (row.id, master)));
            }
        }
        warnings.extend_from_slice(&broken);
        Ok(MasterFolder { by_name, paths, broken })
    }

    fn awaits_defaults(&self, folder: &str) -> Result<bool> {
        Ok(scan::list(&self.master_folder(folder))?.is_empty())
    }

    pub fn master_folder(&self, name: &str) -> PathBuf {
        self.root.join("masters").join(name)
    }
}

/// What one folder of masters holds.
struct MasterFolder<M> {
    by_name: BTreeMap<String, M>,
    paths: BTreeMap<String, PathBuf>,
    broken: Vec<Warning>,
}

fn parsed<M: Parse>(defaults: Defaults) -> Result<BTreeMap<String, M>> {
    defaults.iter().map(|&(name, text)| Ok((name.to_owned(), M::parse(name, text)?))).collect()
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
        assert_eq!((masters.types.len(), masters.templates.len()), (9, 4));
        assert_eq!(vault.guides("document").await.unwrap().len(), 2);
    }
}
