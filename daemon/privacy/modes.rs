//! Closes the default vault and ledger to other users, since their files repeat dialogue.
//!
//! New files are made private. These may have been made by a tool that we replace, or by hand.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use stillroom::places::Environment;
use walkdir::WalkDir;

use crate::fs::files::if_found;

const GROUP_AND_OTHERS: u32 = 0o077;

/// This blocks. A failure is only logged: the next start tries again.
pub fn close_default_folders(environment: &Environment) {
    for folder in [environment.usual_vault(), environment.usual_ledger()] {
        if let Err(error) = close(&folder) {
            tracing::warn!("cannot make {} private: {error}", folder.display());
        }
    }
}

/// The folder itself comes last, so that its mode says whether the work is done.
fn close(folder: &Path) -> io::Result<()> {
    if folder.metadata().is_ok_and(|it| it.permissions().mode() & GROUP_AND_OTHERS != 0) {
        for entry in WalkDir::new(folder).contents_first(true).into_iter().flatten() {
            if entry.depth() == 0 || !entry.path_is_symlink() {
                if_found(close_one(entry.path()))?;
            }
        }
    }
    Ok(())
}

fn close_one(path: &Path) -> io::Result<()> {
    let mode = path.metadata()?.permissions().mode();
    fs::set_permissions(path, Permissions::from_mode(mode & !GROUP_AND_OTHERS))
}
