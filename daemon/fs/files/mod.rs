//! Finds and replaces the files that people keep. All of this blocks.

pub mod temp_files;

use std::{
    fs::{File, FileType, Metadata},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use crate::{
    fault::Fault,
    fs::{paths::resolve_links, stamp::Stamp, walk::walk},
};

/// The size of the largest note or page that is read.
pub const MAX_MEBIBYTES: u64 = 4;

/// A Markdown file, or a subfolder that could not be listed.
pub struct MarkdownFile<S = Stamp> {
    pub path: PathBuf,
    pub stamp: io::Result<S>,
}

/// Every `.md` file under a folder, leaving out what is hidden. A missing folder is an empty one.
pub fn markdown<S>(folder: &Path, stamp: fn(&Metadata) -> S) -> Result<Vec<MarkdownFile<S>>> {
    let wanted =
        |path: &Path, kind: FileType| is_visible(path) && (!kind.is_file() || is_markdown(path));
    let mut found = Vec::new();
    let walked = walk(folder, wanted, |path, metadata| match metadata {
        Ok(metadata) if !metadata.is_file() => {}
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        metadata => found.push(MarkdownFile { path, stamp: metadata.map(stamp) }),
    });
    if let Err(error) = if_found(walked) {
        bail!(Fault::Precondition(format!("cannot read {}: {error}", folder.display())));
    }
    Ok(found)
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
        let permissions = if_found(target.metadata())?.map(|old| old.permissions());
        temp_files::write(&target, contents.as_ref(), permissions)?.persist(&target)?;
        io::Result::Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Reads a note or a page, and refuses one that no person could have written.
pub fn read_text(path: &Path) -> io::Result<String> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_MEBIBYTES << 20 {
        let reason = format!("it is larger than {MAX_MEBIBYTES} MiB. Shorten it, or move it away.");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason));
    }
    stillroom::text::read(file.take(MAX_MEBIBYTES << 20))
}

/// Takes a missing file for a result, not a failure.
pub fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
