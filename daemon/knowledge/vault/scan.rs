//! Finds the notes that changed, by their stamps alone. All of this blocks.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;

use super::{Vault, stem};
use crate::{
    fault::Fault,
    fs::conflicts,
    fs::{
        files::{self, MarkdownFile, if_found},
        stamp::Stamp,
    },
    knowledge::note::Parse,
    store::knowledge::vault::{Folder, NoteRow},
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

/// The notes that may have changed, each with the row that it had. None has been read yet.
pub struct Stale {
    notes: Vec<(MarkdownFile, Option<NoteRow>)>,
    removed: Vec<String>,
}

pub fn changes<N: Parse>(vault: &Vault, folder: Folder, known: Vec<NoteRow>) -> Result<Changes<N>> {
    stale(vault, folder, known).map(Stale::read)
}

/// Compares a folder with its rows. Whatever cannot be read counts as broken, never as removed.
pub fn stale(vault: &Vault, folder: Folder, known: Vec<NoteRow>) -> Result<Stale> {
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
            inside.map(move |path| MarkdownFile { path, stamp: Err(kind.into()) })
        })
        .collect();
    entries.extend(hidden);
    Ok(Stale::among(entries, known))
}

/// Like [`changes`], for a few paths and their rows.
pub fn changes_among<N: Parse>(paths: Vec<PathBuf>, known: Vec<NoteRow>) -> Changes<N> {
    let entry = |path: PathBuf| {
        let stamp = if_found(Stamp::read(&path)).transpose()?;
        Some(MarkdownFile { path, stamp })
    };
    Stale::among(paths.into_iter().filter_map(entry).collect(), known).read()
}

impl Stale {
    fn among(entries: Vec<MarkdownFile>, known: Vec<NoteRow>) -> Self {
        let mut known: HashMap<_, _> =
            known.into_iter().map(|row| (row.path.clone(), row)).collect();
        let with_row = |entry: MarkdownFile| {
            let old = known.remove(&*entry.path.to_string_lossy());
            let stamps = old.as_ref().zip(entry.stamp.as_ref().ok());
            stamps.is_none_or(|(old, stamp)| old.stamp != *stamp).then_some((entry, old))
        };
        let mut notes = entries.into_iter().filter_map(with_row).collect_vec();
        // Rows are indexed by path, and written fastest in that order.
        notes.sort_unstable_by(|(one, _), (other, _)| {
            one.path.as_os_str().cmp(other.path.as_os_str())
        });
        Self { notes, removed: known.into_keys().collect() }
    }

    /// The removals first, and then the notes, so many at a time.
    pub fn in_batches(self, size: usize) -> Vec<Self> {
        let batches = self.notes.into_iter().chunks(size);
        let batches =
            batches.into_iter().map(|notes| Self { notes: notes.collect(), removed: Vec::new() });
        [Self { notes: Vec::new(), removed: self.removed }].into_iter().chain(batches).collect()
    }

    pub fn read<N: Parse>(self) -> Changes<N> {
        let read = |(entry, old): (MarkdownFile, Option<NoteRow>)| {
            let (mut row, note) = load(entry);
            if let Some(old) = &old {
                row.id.clone_from(&old.id);
            }
            (old.as_ref() != Some(&row)).then_some((row, note))
        };
        Changes { read: self.notes.into_iter().filter_map(read).collect(), removed: self.removed }
    }
}

/// Reads one note. Its row's id is the file's stem, until the caller knows better.
pub fn load<N: Parse>(MarkdownFile { path, stamp }: MarkdownFile) -> (NoteRow, Option<N>) {
    let id = stem(&path);
    let (stamp, note) = match stamp.and_then(|stamp| Ok((stamp, files::read_text(&path)?))) {
        Ok((stamp, _)) if conflicts::is_marked(&id) => (stamp, Err(anyhow!(conflicts::IGNORED))),
        Ok((stamp, text)) => (stamp, N::parse(&id, &text)),
        // A change of permissions leaves a stamp as it was. Without one, the file is tried again.
        Err(error) => (Stamp::default(), Err(error.into())),
    };
    let problem = note.as_ref().err().map(|error| format!("{error:#}"));
    let path = path.to_string_lossy().into_owned();
    (NoteRow { path, stamp, id, problem, content: None }, note.ok())
}

/// Every note under a folder.
pub fn list(folder: &Path) -> Result<Vec<MarkdownFile>> {
    files::markdown(folder, Stamp::of)
}
