//! Which repository a folder belongs to.
//!
//! This reads git's files instead of running `git`: it is on the path of every hook, and a
//! service may have no `git` on its PATH. Only [`history`] and [`changes`] need the program.

pub mod changes;
mod config;
pub mod history;
mod remote;

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

pub use self::{
    config::AliasFiles,
    remote::{canonical_remote, remote_prefix, without_credentials},
};
use crate::fs::{paths::normalize, stamp::Stamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// The top of the worktree that was asked about.
    pub top: PathBuf,
    /// The main worktree's folder, which all worktrees of a repository share.
    pub root: PathBuf,
    /// The address of `origin`, without credentials.
    pub remote: Option<String>,
}

/// Finds the nearest repository at or above an absolute path.
pub fn discover(folder: &Path) -> Option<Repository> {
    folder.is_absolute().then_some(())?;
    folder.ancestors().find_map(at_top)
}

/// The tops of the worktrees that were added to a repository, and not yet pruned.
pub fn linked_worktrees(repository: &Repository) -> Vec<PathBuf> {
    let Some(own) = own_folder(&repository.top) else { return Vec::new() };
    let common = follow(&own.join("commondir"), "").unwrap_or(own);
    let entries = fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten();
    let top =
        |entry: fs::DirEntry| Some(follow(&entry.path().join("gitdir"), "")?.parent()?.into());
    entries.filter_map(top).collect()
}

/// A stamp that changes with each commit and checkout in the worktree around a folder.
pub fn head_stamp(folder: &Path) -> Option<Stamp> {
    let own = folder.ancestors().find_map(own_folder)?;
    // Not every repository keeps a reflog, but the index also changes for lesser reasons.
    ["logs/HEAD", "index"].iter().find_map(|name| Stamp::read(&own.join(name)).ok())
}

/// Tells a repository's git folder from any other on this machine, and survives a rename. Inodes
/// are reused, so there is none on a file system that keeps no birth times.
pub fn folder_id(root: &Path) -> Option<String> {
    let folder = own_folder(root).unwrap_or_else(|| root.to_owned()).metadata().ok()?;
    let born = folder.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(format!("{}-{}", folder.ino(), born.as_nanos()))
}

/// The repository that has this one as a submodule.
pub fn superproject(repository: &Repository) -> Option<Repository> {
    let outer = discover(repository.top.parent()?)?;
    let inside = repository.top.strip_prefix(&outer.top).ok()?;
    let modules = fs::read_to_string(outer.top.join(".gitmodules")).ok()?;
    let mut keys = modules.lines().filter_map(|line| line.split_once('='));
    keys.any(|(key, value)| {
        key.trim() == "path" && Path::new(value.trim().trim_matches('"')) == inside
    })
    .then_some(outer)
}

/// Where git keeps the state of the worktree whose top this is.
fn own_folder(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    let own = if dot_git.is_dir() { dot_git } else { follow(&dot_git, "gitdir:")? };
    own.join("HEAD").exists().then_some(own)
}

fn at_top(top: &Path) -> Option<Repository> {
    let own = own_folder(top)?;
    // Only a linked worktree has `commondir`. A submodule is a repository of its own.
    let common = follow(&own.join("commondir"), "");
    let root = match &common {
        Some(common) if common.file_name()?.as_encoded_bytes().starts_with(b".") => {
            common.parent()?
        }
        Some(bare) => bare,
        None => top,
    };
    let config = fs::read(common.as_ref().unwrap_or(&own).join("config")).unwrap_or_default();
    Some(Repository {
        top: top.to_owned(),
        root: root.canonicalize().unwrap_or_else(|_| root.to_owned()),
        remote: origin(&String::from_utf8_lossy(&config))
            .map(|url| without_credentials(url).into_owned()),
    })
}

/// Reads a file that holds a path, which may be relative to the file's folder.
fn follow(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = fs::read_to_string(file).ok()?;
    Some(normalize(&file.parent()?.join(text.strip_prefix(prefix)?.trim())))
}

fn origin(config: &str) -> Option<&str> {
    let mut in_origin = false;
    config.lines().map(str::trim).find_map(|line| {
        if line.starts_with('[') {
            in_origin = line.starts_with(r#"[remote "origin"]"#);
        }
        let (key, value) = line.split_once('=').filter(|_| in_origin)?;
        key.trim().eq_ignore_ascii_case("url").then(|| value.trim().trim_matches('"'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_origin_counts() {
        let config =
            "[remote \"fork\"]\n\turl = a\n[remote \"origin\"]\n\tpushurl = b\n\turl = c\n";
        assert_eq!(origin(config), Some("c"));
        assert_eq!(origin("[remote \"origin\"]\n[submodule \"x\"]\n\turl = d"), None);
    }
}
