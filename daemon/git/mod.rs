//! Which repository a folder belongs to.
//!
//! This reads git's files instead of running `git`: it is on the path of every hook, and a
//! service may have no `git` on its PATH. Only [`history`] needs the program.

pub mod history;

use std::{
    borrow::Cow,
    fs,
    path::{Path, PathBuf},
};

use crate::{paths::normalize, stamp::Stamp};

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
    let dot_git = repository.top.join(".git");
    let own = follow(&dot_git, "gitdir:").unwrap_or(dot_git);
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

/// In an HTTP address even the user name is often a token.
pub fn without_credentials(remote: &str) -> Cow<'_, str> {
    let Some((scheme, rest)) = remote.split_once("://") else { return remote.into() };
    match rest.split('/').next().and_then(|authority| authority.rsplit_once('@')) {
        Some((user, _)) if scheme.starts_with("http") || user.contains(':') => {
            format!("{scheme}://{}", &rest[user.len() + 1..]).into()
        }
        _ => remote.into(),
    }
}

/// `host/path` in lower case, the same for every way to address one remote.
/// Returns nothing for what is no network address.
pub fn canonical_remote(remote: &str) -> Option<String> {
    let (authority, path) = match remote.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => remote.split_once(':').filter(|(authority, _)| !authority.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let path = path.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    (!host.is_empty() && !path.is_empty()).then(|| format!("{host}/{path}").to_lowercase())
}

/// Like [`canonical_remote`], but also takes `host/path` itself, or the start of that.
pub fn remote_prefix(address: &str) -> Option<String> {
    let address = address.trim();
    let has_host = address.split('/').next()?.contains('.') && !address.starts_with('.');
    canonical_remote(address).or_else(|| {
        let host_alone = || Some(address.trim_end_matches('/').to_lowercase());
        has_host.then(|| canonical_remote(&format!("ssh://{address}")).or_else(host_alone))?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_of_a_remote_is_the_same_remote() {
        for remote in [
            "git@Example.com:acme/app.git",
            "https://u:p@example.com:8443/Acme/app/",
            "ssh://git@example.com/acme/app",
        ] {
            assert_eq!(canonical_remote(remote).as_deref(), Some("example.com/acme/app"));
        }
        assert_eq!(canonical_remote("/srv/git/a:b.git"), None);
        let prefixes = ["Example.com/acme/", "example.com", "~/code/app", "../app.git"];
        let expected = [Some("example.com/acme".into()), Some("example.com".into()), None, None];
        assert_eq!(prefixes.map(remote_prefix), expected);
    }

    #[test]
    fn tokens_leave_an_address_and_ssh_users_stay() {
        assert_eq!(without_credentials("https://t0ken@example.com/a@b"), "https://example.com/a@b");
        assert_eq!(without_credentials("ssh://git@example.com/a"), "ssh://git@example.com/a");
    }

    #[test]
    fn only_origin_counts() {
        let config =
            "[remote \"fork\"]\n\turl = a\n[remote \"origin\"]\n\tpushurl = b\n\turl = c\n";
        assert_eq!(origin(config), Some("c"));
        assert_eq!(origin("[remote \"origin\"]\n[submodule \"x\"]\n\turl = d"), None);
    }
}
