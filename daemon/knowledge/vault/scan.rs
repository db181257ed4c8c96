//! Finds the notes that changed, by their stamps alone. All of this blocks.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};

use super::{Vault, copies, stem};
use crate::{
    fault::Fault,
    files::{self, Entry, if_found},
    knowledge::note::Parse,
    stamp::Stamp,
    store::vault::{Folder, NoteRow},
};

/// How a folder differs from the index.
pub struct Changes<N> {
    /// Each new or changed note. A broken one or a conflict copy has only its row, which says why.
    pub read: Vec<(NoteRow, Option<N>)>,
    pub removed: Vec<String>,
}

impl<N> Changes<N> {
    pub fn is_empty(&self) -> bool {
        self.read.is_empty() && self.removed.is_empty()
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.read.iter().map(|(row, _)| &row.path).chain(&self.removed)
    }
}

impl<N> Default for Changes<N> {
    fn default() -> Self {
        Self { read: Vec::new(), removed: Vec::new() }
    }
}

/// Compares a folder with its rows. Whatever cannot be read counts as broken, never as removed.
pub fn changes<N: Parse>(vault: &Vault, folder: Folder, known: Vec<NoteRow>) -> Result<Changes<N>> {
    if known.iter().any(|row| Path::new(&row.path).starts_with(&vault.root)) && vault.is_vacant() {
        bail!(Fault::Precondition(format!(
            "the vault {} is gone or cannot be read. Mount or restore it. To start afresh, create the folder `knowledge` in it.",
            vault.root.display()
        )));
    }
    let mut entries = list(&vault.folder(folder))?;
    let hidden =
        entries.iter().filter_map(|entry| Some((&entry.path, entry.stamp.as_ref().err()?.kind())));
    let hidden: Vec<_> = hidden
        .flat_map(|(folder, kind)| {
            let inside = known
                .iter()
                .map(|row| PathBuf::from(&row.path))
                .filter(move |it| it.starts_with(folder) && it != folder);
            inside.map(move |path| Entry { path, stamp: Err(kind.into()) })
        })
        .collect();
    entries.extend(hidden);
    Ok(compare(entries, known))
}

/// Like [`changes`], for a few paths and their rows.
pub fn changes_among<N: Parse>(paths: Vec<PathBuf>, known: Vec<NoteRow>) -> Changes<N> {
    let entry = |path: PathBuf| {
        let stamp = if_found(Stamp::read(&path)).transpose()?;
        Some(Entry { path, stamp })
    };
    compare(paths.into_iter().filter_map(entry).collect(), known)
}

fn compare<N: Parse>(entries: Vec<Entry>, known: Vec<NoteRow>) -> Changes<N> {
    let mut known: HashMap<_, _> = known.into_iter().map(|row| (row.path.clone(), row)).collect();
    let mut read = Vec::new();
    for entry in entries {
        let old = known.remove(&*entry.path.to_string_lossy());
        if old.as_ref().is_some_and(|old| entry.stamp.as_ref().is_ok_and(|it| *it == old.stamp)) {
            continue;
        }
        let (mut row, note) = load(entry);
        if let Some(old) = &old {
            row.id.clone_from(&old.id);
        }
        if old.as_ref() != Some(&row) {
            read.push((row, note));
        }
    }
    Changes { read, removed: known.into_keys().collect() }
}

/// Reads one note. Its row's id is the file's stem, until the caller knows better.
pub fn load<N: Parse>(Entry { path, stamp }: Entry) -> (NoteRow, Option<N>) {
    let id = stem(&path);
    let (stamp, note) = match stamp.and_then(|stamp| Ok((stamp, files::read_text(&path)?))) {
        Ok((stamp, _)) if copies::is_marked(&id) => (stamp, Err(anyhow!(copies::IGNORED))),
        Ok((stamp, text)) => (stamp, N::parse(&id, &text)),
        // A change of permissions leaves a stamp as it was. Without one, the file is tried again.
        Err(error) => (Stamp::default(), Err(error.into())),
    };
    let problem = note.as_ref().err().map(|error| format!("{error:#}"));
    let path = path.to_string_lossy().into_owned();
    (NoteRow { path, stamp, id, problem, content: None }, note.ok())
}

/// Every note under a folder.
pub fn list(folder: &Path) -> Result<Vec<Entry>> {
    files::markdown(folder, Stamp::of)
}
