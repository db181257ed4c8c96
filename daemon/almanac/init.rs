//! Starts a wiki, or completes one. Doing it again changes nothing.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use stillroom::text::without_bom;

use super::{
    Almanac, Layout, Wiki,
    registry::{Naming, Registration},
    slug,
};
use crate::{
    fault::Fault,
    fs::{
        files::{self, if_found},
        git,
        paths::resolve_links,
    },
};

const README: &str = include_str!("../../prompts/almanac-readme.md");
const IGNORE_HEADER: &str = "# codealmanac";
/// We keep no database in the wiki, but a teammate's codealmanac does.
const IGNORED: [&str; 7] = [
    ".almanac/index.db",
    ".almanac/index.db-wal",
    ".almanac/index.db-shm",
    ".almanac/logs/",
    ".almanac/.capture-*",
    ".almanac/.bootstrap-*",
    ".almanac/.ingest-*",
];

pub struct Initialized {
    pub wiki: Wiki,
    pub entry: Registration,
    pub existed: bool,
}

impl Almanac {
    /// Sets up and registers the wiki around `cwd`. With none there, it makes one at the top of
    /// the repository, or else in `cwd`.
    pub async fn init(&self, cwd: &Path, naming: Naming) -> Result<Initialized> {
        if let Some(name) = &naming.name {
            slug::required("wiki", name)?;
        }
        let (cwd, home) = (cwd.to_owned(), self.home.clone());
        self.with_registry(move |registry| {
            // A registry that cannot be read stops this before anything is written.
            registry.read()?;
            let found = Wiki::around(&cwd, &home);
            let existed = found.is_some();
            let wiki = found.map_or_else(|| planned(&cwd, &home), Ok)?;
            if wiki.layout == Layout::Hidden {
                scaffold(&wiki)?;
            }
            Ok(Initialized { entry: registry.register(&wiki, naming)?, wiki, existed })
        })
        .await
    }
}

fn planned(cwd: &Path, home: &Path) -> Result<Wiki> {
    let cwd = resolve_links(cwd);
    let root = git::discover(&cwd).map(|it| it.top).filter(|top| top != home).unwrap_or(cwd);
    let refusal = "~/.almanac holds the registry, and cannot be a wiki. Run this in a repository.";
    ensure!(root != home, Fault::Precondition(refusal.into()));
    Ok(Wiki { root, layout: Layout::Hidden })
}

fn scaffold(wiki: &Wiki) -> Result<()> {
    let pages = wiki.pages_folder();
    fs::create_dir_all(&pages).with_context(|| format!("cannot create {}", pages.display()))?;
    let readme = wiki.folder().join("README.md");
    if !readme.is_symlink() && !readme.exists() {
        files::replace(&readme, README)?;
    }
    let ignore = wiki.root.join(".gitignore");
    // Git does not follow such a link, and it could lead anywhere.
    if ignore.is_symlink() {
        return Ok(());
    }
    // Git takes any bytes, so the file need not be UTF-8.
    let mut text = if_found(fs::read(&ignore))
        .with_context(|| format!("cannot read {}", ignore.display()))?
        .unwrap_or_default();
    let Some(lines) = missing_lines(without_bom(&String::from_utf8_lossy(&text))) else {
        return Ok(());
    };
    text.extend(lines.as_bytes());
    files::replace(&ignore, text)
}

/// What to append to a `.gitignore`, with its own line ends.
fn missing_lines(text: &str) -> Option<String> {
    let lacks = |wanted: &&str| !text.lines().any(|line| line.trim() == *wanted);
    IGNORED.iter().any(lacks).then_some(())?;
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let gap = match text.lines().last() {
        Some(_) if !text.ends_with('\n') => 2,
        Some(last) if !last.is_empty() => 1,
        _ => 0,
    };
    let lines = [IGNORE_HEADER].into_iter().chain(IGNORED).filter(lacks);
    Some(lines.fold(newline.repeat(gap), |block, line| block + line + newline))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_missing_is_appended_and_only_once() {
        let text = "# codealmanac\r\n.almanac/index.db";
        let added = missing_lines(text).unwrap();
        assert!(added.starts_with("\r\n\r\n.almanac/index.db-wal\r\n"), "{added:?}");
        assert_eq!(missing_lines(&format!("{text}{added}")), None);
        assert!(missing_lines("").unwrap().starts_with("# codealmanac\n"));
    }
}
