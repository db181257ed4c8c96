//! Finds the repositories that `privacy.exclude_repositories` means.
//!
//! A turn records only its `origin`, as git's config spells it. A repository is also excluded by
//! any other remote, by an alias, and by an address that it had before.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use tokio::{task::spawn_blocking, time::timeout};

use super::RuleScope;
use crate::{
    config::Privacy,
    digest,
    fault::Warning,
    fs::git::canonical_remote,
    origin::LOOKUP_DEADLINE,
    store::{
        Store,
        history::{
            checkouts::{self, Checkout},
            identities,
        },
        privacy::exclusions,
    },
};

/// Records which of these folders' repositories are excluded. Returns the folders that cannot be
/// read for the moment.
pub async fn check<'a>(
    store: &Store,
    privacy: &Privacy,
    folders: &[&'a str],
) -> sqlx::Result<Vec<&'a str>> {
    let mut unreadable = Vec::new();
    if privacy.exclude_repositories.is_empty() {
        return Ok(unreadable);
    }
    let checkouts = checkouts::all(store).await?;
    for &folder in folders.iter().filter(|folder| folder.starts_with('/')) {
        let (files, path) = (privacy.alias_files.clone(), PathBuf::from(folder));
        let lookup = timeout(LOOKUP_DEADLINE, spawn_blocking(move || files.remotes(&path)));
        let Ok(Ok(Ok(found))) = lookup.await else {
            unreadable.push(folder);
            continue;
        };
        // A repository that is gone still has the addresses that it was seen with.
        let (root, mut remotes) =
            found.filter(|_| Path::new(folder).exists()).unwrap_or((folder.into(), Vec::new()));
        let is_in_lineage = |lineage| {
            checkouts.iter().any(|it| it.lineage == lineage && root == Path::new(&it.root))
        };
        let earlier = checkouts.iter().filter(|it| is_in_lineage(it.lineage));
        remotes.extend(earlier.filter_map(|it| canonical_remote(it.remote.as_ref()?)));
        for prefix in &privacy.exclude_repositories {
            if remotes.iter().any(|remote| Path::new(remote).starts_with(prefix)) {
                exclusions::add_match(store, prefix, &root.to_string_lossy()).await?;
            }
        }
    }
    Ok(unreadable)
}

/// Checks every repository that a turn took place in, and lets in the turns that need wait no more.
pub async fn check_all(store: &Store, privacy: &Privacy) -> sqlx::Result<()> {
    let (known, waiting) =
        (identities::origins(store).await?, exclusions::unreadable(store).await?);
    let folders = known.iter().map(|it| &it.root).chain(&waiting).map(String::as_str).unique();
    let unreadable = check(store, privacy, &folders.collect_vec()).await?;
    for folder in waiting.iter().filter(|folder| !unreadable.contains(&folder.as_str())) {
        exclusions::remove_unreadable(store, folder).await?;
    }
    Ok(())
}

/// Each folder that a repository has been in, if it once had a checkout that passes a test.
pub async fn folders_over_time(
    store: &Store,
    is_meant: impl Fn(&Checkout) -> bool,
) -> sqlx::Result<Vec<RuleScope>> {
    let all = checkouts::all(store).await?;
    let lineages = all.iter().filter(|it| is_meant(it)).map(|it| it.lineage).collect_vec();
    let roots = all.iter().filter(|it| lineages.contains(&it.lineage)).map(|it| &it.root).unique();
    // A folder that another repository has had too cannot stand for this one.
    let is_own =
        |root: &&String| all.iter().all(|it| it.root != **root || lineages.contains(&it.lineage));
    Ok(roots
        .filter(is_own)
        .map(|root| RuleScope::Repository { root: root.into(), remote: None })
        .collect())
}

/// Starts with [`Privacy::digest`], and changes whenever another repository or session is found to be excluded.
pub async fn digest(store: &Store, privacy: &Privacy) -> sqlx::Result<String> {
    let matches = exclusions::matches(store, &privacy.exclude_repositories).await?;
    let sessions = if privacy.excludes_anything() {
        exclusions::session_folders(store).await?
    } else {
        Vec::new()
    };
    Ok(privacy.digest()
        + &matches.iter().chain(&sessions).map(|(_, it)| digest::short(it)).join(""))
}

/// Names each exclusion that matches nothing, and each folder whose turns wait.
pub async fn warnings(store: &Store, privacy: &Privacy) -> sqlx::Result<Vec<Warning>> {
    let matches = exclusions::matches(store, &privacy.exclude_repositories).await?;
    let is_unmatched = |prefix: &&String| matches.iter().all(|(matched, _)| matched != *prefix);
    let remotes = privacy.exclude_repositories.iter().filter(is_unmatched).map(|prefix| {
        let reason = format!(
            "privacy.exclude_repositories has {prefix:?}, which matches no repository that a \
             session has run in. Check its spelling. If its folder was moved or deleted, put the \
             old folder in privacy.exclude_folders."
        );
        Warning::new("", reason)
    });
    let missing = privacy.exclude_folders.iter().filter(|it| matches!(it.try_exists(), Ok(false)));
    let folders = missing.map(|folder| {
        Warning::new(
            folder,
            "privacy.exclude_folders has this folder, which does not exist. Check its spelling.",
        )
    });
    let waiting = exclusions::unreadable(store).await?.into_iter().map(|folder| {
        let reason = "its repository cannot be read, and may be an excluded one. New turns from \
                      here wait until it can.";
        Warning::new(folder, reason)
    });
    Ok(remotes.chain(folders).chain(waiting).collect())
}
