//! Walks a folder and those below it, following links. All of this blocks.
//!
//! Requests wait for this. Unlike `walkdir`, it asks for each file's metadata through the open
//! folder, which spares the kernel a lookup of the whole path.

use std::{
    fs::{self, DirEntry, FileType, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// Hands `visit` each file and folder that `wanted` takes, and each that cannot be read. Fails only
/// if the top cannot be listed. `wanted` is asked about a link, and then about what it leads to.
pub fn walk(
    top: &Path,
    wanted: impl Fn(&Path, FileType) -> bool,
    visit: impl FnMut(PathBuf, io::Result<&Metadata>),
) -> io::Result<()> {
    Walk { wanted, visit, above: Vec::new() }.enter(top, &top.metadata()?)
}

/// Follows a link.
pub fn metadata(entry: &DirEntry) -> io::Result<Metadata> {
    if entry.file_type()?.is_symlink() { entry.path().metadata() } else { entry.metadata() }
}

struct Walk<W, V> {
    wanted: W,
    visit: V,
    /// The device and inode of each folder on the way here.
    above: Vec<(u64, u64)>,
}

impl<W: Fn(&Path, FileType) -> bool, V: FnMut(PathBuf, io::Result<&Metadata>)> Walk<W, V> {
    fn enter(&mut self, folder: &Path, metadata: &Metadata) -> io::Result<()> {
        let identity = (metadata.dev(), metadata.ino());
        if self.above.contains(&identity) {
            return Err(io::Error::other("it links to a folder above it"));
        }
        let entries: Vec<_> = fs::read_dir(folder)?.collect::<io::Result<_>>()?;
        self.above.push(identity);
        for entry in entries {
            if let Err(error) = self.take(&entry) {
                (self.visit)(entry.path(), Err(error));
            }
        }
        self.above.pop();
        Ok(())
    }

    fn take(&mut self, entry: &DirEntry) -> io::Result<()> {
        let (path, kind) = (entry.path(), entry.file_type()?);
        if !(self.wanted)(&path, kind) {
            return Ok(());
        }
        let metadata = metadata(entry)?;
        if kind.is_symlink() && !(self.wanted)(&path, metadata.file_type()) {
            return Ok(());
        }
        if metadata.is_dir() {
            self.enter(&path, &metadata)?;
        }
        (self.visit)(path, Ok(&metadata));
        Ok(())
    }
}
