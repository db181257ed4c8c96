//! Finds the notes that changed, by their stamps alone. All of this blocks.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, bail};
use walkdir::WalkDir;

use super::{Vault, copies, if_found, stem};
use crate::{
    fault::Fault,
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
}

/// A note, or a subfolder that could not be listed.
pub struct Entry {
    pub path: PathBuf,
    pub stamp: io::Result<Stamp>,
}

/// Compares a folder with its rows. Whatever cannot be read counts as broken, never as removed.
pub fn changes<N: Parse>(vault: &Vault, folder: Folder, known: Vec<NoteRow>) -> Result<Changes<N>> {
    if known.iter().any(|row| Path::new(&row.path).starts_with(&vault.root)) && vault.is_vacant() {
        bail!(Fault::Precondition(format!(
            "the vault {} is gone or cannot be read. Mount or restore it. To start afresh, create the folder `knowledge` in it.",
            vault.root.display()
        )));
    }
    let mut known: HashMap<_, _> = known.into_iter().map(|row| (row.path.clone(), row)).collect();
    let mut entries = list(&vault.folder(folder))?;
    let hidden =
        entries.iter().filter_map(|entry| Some((&entry.path, entry.stamp.as_ref().err()?.kind())));
    let hidden: Vec<_> = hidden
        .flat_map(|(folder, kind)| {
            let inside = known
                .keys()
                .map(PathBuf::from)
                .filter(move |it| it.starts_with(folder) && it != folder);
            inside.map(move |path| Entry { path, stamp: Err(kind.into()) })
        })
        .collect();
    entries.extend(hidden);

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
    Ok(Changes { read, removed: known.into_keys().collect() })
}

/// Reads one note. Its row's id is the file's stem, until the caller knows better.
pub fn load<N: Parse>(Entry { path, stamp }: Entry) -> (NoteRow, Option<N>) {
    let id = stem(&path);
    let (stamp, note) = match stamp.and_then(|stamp| Ok((stamp, fs::read_to_string(&path)?))) {
        Ok((stamp, _)) if copies::is_marked(&id) => (stamp, Err(anyhow!(copies::IGNORED))),
        Ok((stamp, text)) => (stamp, N::parse(&id, &text)),
        // A change of permissions leaves a stamp as it was. Without one, the file is tried again.
        Err(error) => (Stamp::default(), Err(error.into())),
    };
    let problem = note.as_ref().err().map(|error| format!("{error:#}"));
    let path = path.to_string_lossy().into_owned();
    (NoteRow { path, stamp, id, problem, content: None }, note.ok())
}

/// Every `.md` file under a folder, leaving out what is hidden. A missing folder is an empty one.
pub fn list(folder: &Path) -> Result<Vec<Entry>> {
    match if_found(fs::read_dir(folder)) {
        Ok(Some(_)) => {}
        Ok(None) => return Ok(Vec::new()),
        Err(error) => {
            bail!(Fault::Precondition(format!("cannot read {}: {error}", folder.display())))
        }
    }
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    let entry = |found: walkdir::Result<walkdir::DirEntry>| match found {
        Ok(file) => {
            let is_note =
                file.file_type().is_file() && file.path().extension()?.eq_ignore_ascii_case("md");
            let stamp = if_found(Stamp::read(is_note.then_some(file.path())?)).transpose()?;
            Some(Entry { path: file.into_path(), stamp })
        }
        Err(error) => {
            let path = error.path().filter(|path| is_visible(path))?.to_owned();
            Some(Entry { path, stamp: if_found(Err(error.into())).transpose()? })
        }
    };
    Ok(walk.filter_entry(|entry| is_visible(entry.path())).filter_map(entry).collect())
}

fn is_visible(path: &Path) -> bool {
    !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
}
