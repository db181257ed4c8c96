//! Finds and replaces the files that people keep. All of this blocks.

use std::{
    fs::{self, File, Metadata, Permissions},
    io::{self, Read, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use crate::{fault::Fault, paths::resolve_links, stamp::Stamp};

const MOST_MEBIBYTES: u64 = 4;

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
            let is_note = file.file_type().is_file() && is_markdown(file.path());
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

pub fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))
}

pub fn is_visible(path: &Path) -> bool {
    !path.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".")
}

/// Gives a file new contents in one step. Its mode stays, and so does a symbolic link to it.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let target = resolve_links(path);
    let write = || {
        let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .prefix(".stillroom-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        if let Some(old) = if_found(target.metadata())? {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(contents.as_ref())?;
        file.as_file().sync_all()?;
        file.persist(&target)?;
        io::Result::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Reads a note or a page, and refuses one that no person could have written.
pub fn read_text(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > MOST_MEBIBYTES << 20 {
        let reason =
            format!("it is larger than {MOST_MEBIBYTES} MiB. Shorten it, or move it away.");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
    }
    let mut text = String::with_capacity(size as usize + 1);
    file.take(MOST_MEBIBYTES << 20).read_to_string(&mut text).map(|_| text)
}

/// Takes a missing file for a result, not a failure.
pub fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
