//! What `doctor` reports. Each part of the daemon checks its own health, and names its own fixes.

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
