//! The hidden file that holds new contents until a rename puts it in place, and the sweeping of
//! those that a killed daemon left. All of this blocks.
//!
//! A temporary file's name tells which run of the daemon made it, so a sweep spares this run's
//! writes. It can take that of another installation that is writing just then. That write fails
//! with its target unchanged, and can be made again.

use std::{
    fs::{self, File, Permissions},
    hash::{BuildHasher, RandomState},
    io::{self, Write},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use stillroom::files::flush;
use tempfile::TempPath;
use walkdir::{DirEntry, WalkDir};

use super::{if_found, is_visible};

const PREFIX: &str = ".stillroom-";
const SUFFIX: &str = ".tmp";

/// Random, since a pid comes round again.
static OWN_PREFIX: LazyLock<String> =
    LazyLock::new(|| format!("{PREFIX}{:x}-", RandomState::new().hash_one(())));

/// Puts `contents` safely on disk beside `target`. Without `permissions`, the umask decides.
pub fn write(
    target: &Path,
    contents: &[u8],
    permissions: Option<Permissions>,
) -> io::Result<TempPath> {
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let mode = permissions.as_ref().map_or(0o666, Permissions::mode);
    // Opened and written as a plain file, since `tempfile` hides the number of an error.
    let create = |path: &Path| File::options().write(true).create_new(true).mode(mode).open(path);
    let temp_file =
        tempfile::Builder::new().prefix(&*OWN_PREFIX).suffix(SUFFIX).make_in(folder, create);
    let (mut file, path) = temp_file?.into_parts();
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    file.write_all(contents)?;
    flush(&file)?;
    Ok(path)
}

pub fn is_temp_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(PREFIX) && name.ends_with(SUFFIX)
}

/// The temporary files that other runs made. Hidden subfolders, and unreadable ones, are passed
/// over.
pub fn strays(walk: WalkDir) -> impl Iterator<Item = PathBuf> {
    let is_stray = |entry: &DirEntry| {
        is_temp_file(entry.path()) && !entry.file_name().to_string_lossy().starts_with(&*OWN_PREFIX)
    };
    let entries = walk.min_depth(1).into_iter();
    let entries = entries.filter_entry(|it| !it.file_type().is_dir() || is_visible(it.path()));
    entries.flatten().filter(is_stray).map(DirEntry::into_path)
}

/// A failure is only logged: no work depends on this.
pub fn remove(strays: impl IntoIterator<Item = PathBuf>) {
    for stray in strays {
        if let Err(error) = if_found(fs::remove_file(&stray)) {
            tracing::warn!("cannot remove {}: {error}", stray.display());
        }
    }
}

/// Removes the strays in a folder, but not those below it.
pub fn sweep(folder: &Path) {
    remove(strays(WalkDir::new(folder).max_depth(1)));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_spares_a_write_that_is_under_way_and_a_persons_files() {
        let folder = tempfile::tempdir().unwrap();
        let ours = write(&folder.path().join("note.md"), b"ours", None).unwrap();
        let names = [".stillroom-1f-AbCdEf.tmp", ".stillroom-backup", ".notes.tmp"];
        let others = names.map(|name| folder.path().join(name));
        others.iter().for_each(|path| fs::write(path, "").unwrap());

        sweep(folder.path());

        assert!(ours.exists() && is_temp_file(&ours));
        assert_eq!(others.map(|path| path.exists()), [false, true, true]);
    }
}
