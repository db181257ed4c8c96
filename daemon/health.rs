//! What `doctor` reports. Each part of the daemon checks its own health, and names its own fixes.

use std::{io, path::Path};

use rustix::io::Errno;

use crate::fault::Warning;

#[derive(Clone, Debug)]
pub struct Check {
    /// What was checked. Several findings may share a name.
    pub name: &'static str,
    pub level: Level,
    pub detail: String,
    /// Empty if all is well.
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Ok,
    /// It works, but less well than it could.
    Warning,
    /// Something that is turned on does not work.
    Failure,
}

impl Check {
    pub fn ok(name: &'static str, detail: impl Into<String>) -> Self {
        Self::new(name, Level::Ok, detail, "")
    }

    pub fn new(
        name: &'static str,
        level: Level,
        detail: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { name, level, detail: detail.into(), fix: fix.into() }
    }

    /// From an error's message, which gives the cause and then, in its last sentence, the fix.
    pub fn of_error(name: &'static str, level: Level, message: &str) -> Self {
        let (cause, fix) =
            message.rsplit_once(". ").unwrap_or((message, "See `stillroom daemon logs`."));
        Self::new(name, level, cause, fix)
    }

    /// One finding for all of `warnings`, if there are any.
    pub fn of_warnings(name: &'static str, warnings: &[Warning], fix: &str) -> Option<Self> {
        let (Warning { path, reason }, others) = warnings.split_first()?;
        let mut detail = if path.is_empty() { reason.clone() } else { format!("{path}: {reason}") };
        if !others.is_empty() {
            detail += &format!(" (and {} more)", others.len());
        }
        Some(Self::new(name, Level::Warning, detail, fix))
    }
}

/// Explains why a folder could not be listed, if macOS's privacy controls are the cause. They keep a
/// service out of `~/Documents`, `~/Desktop`, iCloud Drive and other disks, although a terminal may
/// have been let in. They give `EPERM`, where a file's mode gives `EACCES`.
pub fn denied_by_macos(folder: &Path, error: &io::Error) -> Option<Check> {
    let detail = format!("macOS keeps the daemon out of {}", folder.display());
    let fix = "Add `stillroomd` under System Settings, Privacy & Security, Full Disk Access, and run \
               `stillroom daemon restart`. An upgrade may need that again.";
    let is_denied = Errno::from_io_error(error) == Some(Errno::PERM);
    is_denied.then(|| Check::new("access", Level::Failure, detail, fix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_systems_own_refusal_is_put_down_to_macos() {
        let is_explained = |errno: Errno| denied_by_macos("/a".as_ref(), &errno.into()).is_some();
        assert_eq!(
            [Errno::PERM, Errno::ACCESS, Errno::NOENT].map(is_explained),
            [true, false, false]
        );
    }
}
