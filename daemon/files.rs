//! Finds the files that people keep. All of this blocks.

use std::{
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};
use walkdir::WalkDir;

use crate::{fault::Fault, stamp::Stamp};

/// A Markdown file, or a subfolder that could not be listed.
pub struct Entry<S = Stamp> {
    pub path: PathBuf,
    pub stamp: io::Result<S>,
}

/// Every `.md` file under a folder, leaving out what is hidden. A missing folder is an empty one.
pub fn markdown<S>(folder: &Path, stamp: fn(&Metadata) -> S) -> Result<Vec<Entry<S>>> {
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
            let metadata = if_found(is_note.then_some(file.path())?.metadata()).transpose()?;
            Some(Entry { path: file.into_path(), stamp: metadata.map(|it| stamp(&it)) })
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

/// Takes a missing file for a result, not a failure.
pub fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
