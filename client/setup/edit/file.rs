//! Changing a file that belongs to someone else: whole or not at all, and through any link.

use std::{
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use stillroom::{
    files::flush,
    text::{read_file, with_bom_of},
};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Rewrites a file, and says whether that changed it. A missing file reads as empty.
pub fn edit(path: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<bool> {
    let before = read(path)?;
    let text = before.as_deref().unwrap_or_default();
    let after = in_own_style(text, change).with_context(|| left_alone(path))?;
    if after != text {
        replace(path, before.as_deref(), &after)?;
    }
    Ok(after != text)
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match read_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Puts `after` in the place of `before`, with the same mode and byte-order mark.
/// A new file is private.
pub fn replace(path: &Path, before: Option<&str>, after: &str) -> Result<()> {
    let target = target(path);
    let write = || {
        let folder = target.parent().context("it is not a file")?;
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new().prefix(".stillroom").tempfile_in(folder)?;
        if let Ok(metadata) = fs::metadata(&target) {
            // A rename would succeed all the same.
            ensure!(!metadata.permissions().readonly(), "it is read-only");
            draft.as_file().set_permissions(metadata.permissions())?;
        }
        draft.write_all(with_bom_of(&target, after).as_bytes())?;
        flush(draft.as_file())?;
        // A running agent rewrites its settings often, and shares no lock with us.
        ensure!(read(&target)?.as_deref() == before, "it changed meanwhile. Try again");
        draft.persist(&target)?;
        Ok(())
    };
    write().with_context(|| left_alone(path))
}

/// Says whether there was such a file.
pub fn delete(path: &Path) -> Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        done => done.map(|()| true).with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Where a link leads, even if nothing is there yet.
pub fn target(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS);
    fs::canonicalize(path).ok().or_else(|| chain.last()).unwrap_or_else(|| path.to_owned())
}

/// Shows `change` plain line feeds, and gives its result the line ends of `text`.
pub fn in_own_style(text: &str, change: impl FnOnce(&str) -> Result<String>) -> Result<String> {
    let is_crlf = text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count();
    match is_crlf {
        true => Ok(change(&text.replace("\r\n", "\n"))?.replace('\n', "\r\n")),
        false => change(text),
    }
}

pub fn left_alone(path: &Path) -> String {
    format!("left {} alone", path.display())
}
