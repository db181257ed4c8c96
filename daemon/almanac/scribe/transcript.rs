//! The log of a run, which stays in the wiki's folder and out of git. All of this blocks.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use ignore::gitignore::Gitignore;
use stillroom::places::open_private;

use crate::{
    almanac::Wiki,
    fs::files::{self, if_found},
};

const PATTERN: &str = "/.*.log";

/// The name that all captures of a session share.
pub fn of_capture(session: &str) -> String {
    format!("capture-{}", session.replace(|it: char| !it.is_ascii_alphanumeric(), "-"))
}

pub fn file_name(name: &str) -> String {
    format!(".{name}.log")
}

/// Opens `.<name>.log` for appending. Returns its path from the repository too.
pub fn open(wiki: &Wiki, name: &str) -> Result<(PathBuf, File)> {
    let relative = Path::new(wiki.layout.folder()).join(file_name(name));
    let (path, own_rules) = (wiki.root.join(&relative), wiki.folder().join(".gitignore"));
    for path in [&wiki.folder(), &path, &own_rules] {
        ensure!(
            !path.is_symlink(),
            "{} is a link, and could lead the agent anywhere. Put the real thing there.",
            path.display()
        );
    }
    if !Gitignore::new(wiki.root.join(".gitignore")).0.matched(&relative, false).is_ignore() {
        ignore_logs(&own_rules)?;
    }
    let file = open_private(&path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok((relative, file))
}

/// For a wiki that `init` did not set up. A new file ignores itself, so git shows no change.
fn ignore_logs(rules: &Path) -> Result<()> {
    let text = if_found(fs::read_to_string(rules))?.unwrap_or_else(|| "/.gitignore".into());
    if text.lines().any(|line| line == PATTERN) {
        return Ok(());
    }
    files::replace(rules, format!("{}\n{PATTERN}\n", text.trim_end()))
}
