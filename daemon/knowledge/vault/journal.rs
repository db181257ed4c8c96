//! Changes several files as one, through knowbrew's journal format. Callers hold the vault's lock.
//!
//! Editors take no lock, so each file is compared again just before it is replaced.

use std::{
    collections::BTreeSet,
    fs::{self, File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::Utc;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use stillroom::{files::flush, text, time::Time};
use tempfile::TempPath;
use walkdir::WalkDir;

use super::{Edit, Vault, if_found};
use crate::{digest, fault::Fault, fs::files::temp_files, store::nanos};

/// Of a new note. It repeats dialogue, so it is as private as a log.
const MODE: u32 = 0o600;
/// All that is ever written to.
const FOLDERS: [&str; 6] =
    ["feedstocks", "knowledge", "documents", "edits", "masters", ".knowbrew/state"];

#[derive(Serialize, Deserialize)]
struct Journal {
    created: Time,
    mutations: Vec<Mutation>,
}

#[derive(Serialize, Deserialize)]
struct Mutation {
    /// Relative to the vault.
    path: PathBuf,
    before_digest: String,
    after_digest: String,
    #[serde(default)]
    mode: u32,
    /// Base64.
    data: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    delete: bool,
}

pub fn commit(vault: &Vault, edits: Vec<Edit>) -> Result<()> {
    let mutations = edits.into_iter().filter_map(|edit| Mutation::of(vault, edit).transpose());
    let journal = Journal { created: Utc::now(), mutations: mutations.try_collect()? };
    // A full disk or a read-only folder shows itself here, while nothing has changed yet.
    let staged = stage(vault, &journal)?;
    let record = (staged.len() > 1).then(|| record(vault, &journal)).transpose()?;
    let overtaken = install(staged)?;
    record.map(fs::remove_file).transpose()?;
    ensure!(
        overtaken.is_empty(),
        "edited meanwhile: {}",
        overtaken.iter().map(|it| it.display()).join(", ")
    );
    Ok(())
}

/// Finishes the commits that a crash cut short. A file that has changed since is left alone.
pub fn replay(vault: &Vault) -> Result<()> {
    for path in unfinished(vault)? {
        let finish = || {
            let journal = serde_json::from_slice(&fs::read(&path)?)?;
            for file in install(stage(vault, &journal)?)? {
                tracing::warn!(
                    "left {} alone: it changed after a write was cut short",
                    file.display()
                );
            }
            anyhow::Ok(fs::remove_file(&path)?)
        };
        finish().with_context(|| {
            format!("cannot finish {}. Delete it to give it up", path.display())
        })?;
    }
    Ok(())
}

/// The journals that are left, oldest first.
pub fn unfinished(vault: &Vault) -> io::Result<Vec<PathBuf>> {
    let entries = if_found(fs::read_dir(journals(vault)))?.into_iter().flatten();
    let mut paths: Vec<_> = entries.map_ok(|entry| entry.path()).try_collect()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    Ok(paths)
}

/// What other runs of the daemon have staged. A replay stages anew, and needs none of it.
pub fn strays(vault: &Vault) -> Vec<PathBuf> {
    let walk = |folder| WalkDir::new(vault.root.join(folder)).follow_links(true);
    FOLDERS.into_iter().map(walk).flat_map(temp_files::strays).collect()
}

impl Mutation {
    /// Returns nothing for an edit that changes nothing.
    fn of(vault: &Vault, Edit { path, rewrite }: Edit) -> Result<Option<Self>> {
        let refuse =
            |error| Fault::Precondition(format!("cannot change {}: {error:#}", path.display()));
        let bytes = if_found(fs::read(&path)).map_err(|error| refuse(error.into()))?;
        let before = bytes.as_deref().map(text::read).transpose();
        let before = before.map_err(|error| refuse(error.into()))?;
        let after = rewrite(before.as_deref()).map_err(refuse)?;
        let is_changed = before != after;
        let after = after.map(|after| text::with_bom_of(&path, &after));
        Ok(is_changed.then(|| Self {
            path: vault.relative(&path).to_owned(),
            before_digest: digest_of(bytes.as_ref()),
            after_digest: digest_of(after.as_ref()),
            mode: MODE,
            delete: after.is_none(),
            data: after.map(|text| BASE64_STANDARD.encode(text)),
        }))
    }
}

/// A mutation whose new content, if it has any, is safely on disk under a hidden name.
struct Staged<'a> {
    mutation: &'a Mutation,
    target: PathBuf,
    replacement: Option<TempPath>,
}

fn stage<'a>(vault: &Vault, journal: &'a Journal) -> Result<Vec<Staged<'a>>> {
    let stage_one = |mutation: &'a Mutation| {
        let target = vault.root.join(&mutation.path);
        ensure!(is_ours(&mutation.path), "{} is not a file of the vault", target.display());
        let data = BASE64_STANDARD.decode(mutation.data.as_deref().unwrap_or_default())?;
        let replacement = (!mutation.delete).then(|| write_beside(&target, &data)).transpose()?;
        Ok(Staged { mutation, target, replacement })
    };
    journal.mutations.iter().map(stage_one).collect()
}

/// A journal can arrive from another machine, so it may not name just any file.
fn is_ours(relative: &Path) -> bool {
    relative.components().all(|component| matches!(component, Component::Normal(_)))
        && FOLDERS.iter().any(|folder| relative.starts_with(folder))
}

/// Returns the files that were neither as expected nor already done.
fn install(staged: Vec<Staged<'_>>) -> Result<Vec<PathBuf>> {
    let mut overtaken = Vec::new();
    let mut folders = BTreeSet::new();
    for Staged { mutation, target, replacement } in staged {
        let current = digest_of(if_found(fs::read(&target))?.as_ref());
        if current == mutation.before_digest {
            let installed = match replacement {
                Some(replacement) => replacement.persist(&target).map_err(io::Error::from),
                None => fs::remove_file(&target),
            };
            installed.with_context(|| format!("cannot change {}", target.display()))?;
            folders.extend(target.parent().map(Path::to_owned));
        } else if current != mutation.after_digest {
            overtaken.push(target);
        }
    }
    folders.iter().try_for_each(|folder| sync_folder(folder))?;
    Ok(overtaken)
}

fn record(vault: &Vault, journal: &Journal) -> Result<PathBuf> {
    let content = serde_json::to_vec(journal)?;
    let name = format!("tx-{}-{}.json", nanos(journal.created), &digest::short(&content)[..12]);
    let path = journals(vault).join(name);
    write_beside(&path, &content)?.persist(&path)?;
    sync_folder(&journals(vault))?;
    Ok(path)
}

fn write_beside(target: &Path, data: &[u8]) -> Result<TempPath> {
    let permissions = target.metadata().map_or(Permissions::from_mode(MODE), |it| it.permissions());
    temp_files::write(target, data, Some(permissions))
        .with_context(|| format!("cannot write {}", target.display()))
}

/// A rename survives a power cut only once its folder is synced.
fn sync_folder(folder: &Path) -> io::Result<()> {
    flush(&File::open(folder)?)
}

fn digest_of(content: Option<&impl AsRef<[u8]>>) -> String {
    content.map_or_else(|| "missing".to_owned(), digest::full)
}

fn journals(vault: &Vault) -> PathBuf {
    vault.state_folder().join("transactions")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replay_finishes_a_commit_but_spares_a_later_edit() {
        let folder = tempfile::tempdir().unwrap();
        let vault = Vault::new(folder.path());
        let paths = ["done", "waiting", "edited"].map(|id| vault.claim_path(id));
        let mutation =
            |path: &PathBuf| Mutation::of(&vault, Edit::overwrite(path.clone(), "ours".into()));
        let mutations = paths.iter().map(|path| mutation(path).unwrap().unwrap()).collect();
        record(&vault, &Journal { created: Utc::now(), mutations }).unwrap();
        fs::create_dir(folder.path().join("knowledge")).unwrap();
        fs::write(&paths[0], "ours").unwrap();
        fs::write(&paths[2], "the user's").unwrap();

        replay(&vault).unwrap();

        assert_eq!(
            paths.map(|path| fs::read_to_string(path).unwrap()),
            ["ours", "ours", "the user's"]
        );
        assert!(unfinished(&vault).unwrap().is_empty());
    }

    #[test]
    fn only_the_vaults_own_folders_are_written() {
        assert!(is_ours(Path::new("documents/app/decisions.md")));
        for path in ["../x.md", "/knowledge/x.md", "knowledge/../../x.md", ".git/config"] {
            assert!(!is_ours(Path::new(path)), "{path}");
        }
    }
}
