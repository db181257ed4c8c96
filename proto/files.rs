//! Small operations on files and paths that both binaries need.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use rustix::io::Errno;

/// Returns once a file or a folder is on its disk. On macOS `sync_all` asks for a flush of the
/// drive itself, which a network share refuses.
pub fn flush(file: &File) -> io::Result<()> {
    file.sync_all().or_else(|error| match Errno::from_io_error(&error) {
        Some(Errno::NOTSUP | Errno::NOTTY | Errno::INVAL) => Ok(rustix::fs::fsync(file)?),
        _ => Err(error),
    })
}

/// Tries a write, since the free space of a disk tells nothing of quotas and limits. This blocks.
pub fn check_room(folder: &Path) -> Result<()> {
    /// About what one large transaction writes.
    const BYTES: usize = 2 << 20;
    let write = || {
        let mut file = tempfile::tempfile_in(folder)?;
        file.write_all(&vec![0; BYTES])?;
        flush(&file)
    };
    write().map_err(|error| {
        let is_full = matches!(
            error.kind(),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge
        );
        let state = if is_full { "is full" } else { "cannot be written to" };
        anyhow!("the disk that holds {} {state}: {error}", folder.display())
    })
}

/// Opens a file for appending, creating it so that only its owner can read it.
pub fn open_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(path)
}

/// One spelling for each path that exists, so that two can be compared.
pub fn canonical(path: impl AsRef<Path>) -> PathBuf {
    fs::canonicalize(&path).unwrap_or_else(|_| path.as_ref().to_owned())
}

/// A path as a request or a settings file must have it.
pub fn utf8(path: &Path) -> Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not valid UTF-8", path.display()))?;
    Ok(text.to_owned())
}
