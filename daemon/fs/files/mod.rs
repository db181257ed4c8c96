//! Finds and replaces the files that people keep. All of this blocks.

pub mod drafts;

use std::{
    fs::{self, DirEntry, File, Metadata},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

use crate::{
    fault::Fault,
    fs::{paths::resolve_links, stamp::Stamp},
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
    let mut walk = Walk { stamp, above: Vec::new(), found: Vec::new() };
    match if_found(walk.enter(folder)) {
        Ok(_) => Ok(walk.found),
        Err(error) => {
            bail!(Fault::Precondition(format!("cannot read {}: {error}", folder.display())))
        }
    }
}

/// Queries wait for this. Unlike `walkdir`, it can use [`metadata`].
struct Walk<S> {
    stamp: fn(&Metadata) -> S,
    /// The device and inode of each folder on the way here, since links are followed.
    above: Vec<(u64, u64)>,
    found: Vec<MarkdownFile<S>>,
}

impl<S> Walk<S> {
    fn enter(&mut self, folder: &Path) -> io::Result<()> {
        let identity = folder.metadata().map(|it| (it.dev(), it.ino()))?;
        if self.above.contains(&identity) {
            return Err(io::Error::other("it links to a folder above it"));
        }
        let entries: Vec<_> = fs::read_dir(folder)?.collect::<io::Result<_>>()?;
        self.above.push(identity);
        for entry in entries {
            if let Err(error) = if_found(self.visit(&entry)) {
                self.found.push(MarkdownFile { path: entry.path(), stamp: Err(error) });
            }
        }
        self.above.pop();
        Ok(())
    }

    fn visit(&mut self, entry: &DirEntry) -> io::Result<()> {
        let (name, kind) = (PathBuf::from(entry.file_name()), entry.file_type()?);
        let is_note = is_markdown(&name);
        if !is_visible(&name) || kind.is_file() && !is_note {
            return Ok(());
        }
        let path = entry.path();
        let metadata = metadata(entry)?;
        if metadata.is_dir() {
            self.enter(&path)?;
        } else if metadata.is_file() && is_note {
            self.found.push(MarkdownFile { path, stamp: Ok((self.stamp)(&metadata)) });
        }
        Ok(())
    }
}

/// Follows a link. Anything else is asked for through the open folder, which spares the kernel a
/// lookup of the whole path.
pub fn metadata(entry: &DirEntry) -> io::Result<Metadata> {
    if entry.file_type()?.is_symlink() { entry.path().metadata() } else { entry.metadata() }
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
        drafts::write(&target, contents.as_ref(), permissions)?.persist(&target)?;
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
