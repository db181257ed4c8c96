//! Every folder in which a repository is, or once was, checked out.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::Result;
use tokio::task::spawn_blocking;

use crate::{
    fs::{
        git::{self, Repository, canonical_remote},
        paths::resolve_links,
    },
    store::{
        Store,
        history::{
            identities::{self, Origin},
            turns::{self, Place},
        },
    },
};

/// A path, and the repository around it.
pub struct Surroundings {
    /// The path with symbolic links resolved.
    pub path: PathBuf,
    pub is_folder: bool,
    pub checkouts: Option<Checkouts>,
}

/// A repository's worktrees, deleted ones too, and those of other clones of its remote.
pub struct Checkouts {
    /// The top of the one that holds the path.
    pub here: PathBuf,
    /// The tops of all, also as the logs spell them.
    pub tops: BTreeSet<PathBuf>,
    /// Their main worktrees, which is how turns name their repository.
    pub roots: BTreeSet<String>,
    /// In its canonical form.
    pub remote: Option<String>,
}

/// Looks around an absolute path, which need not exist.
pub async fn around(store: &Store, path: &Path) -> Result<Surroundings> {
    let (path, known) = (path.to_owned(), identities::origins(store).await?);
    let look = move || {
        let path = resolve_links(&path);
        let checkouts = git::discover(&path).map(|repository| gather(&repository, known));
        Surroundings { is_folder: path.is_dir(), path, checkouts }
    };
    Ok(spawn_blocking(look).await?)
}

fn gather(repository: &Repository, known: Vec<Origin>) -> Checkouts {
    let remote = repository.remote.as_deref().and_then(git::canonical_remote);
    let is_same = |root: &Path, other: Option<&str>| {
        root == repository.root
            || remote.is_some() && other.and_then(git::canonical_remote) == remote
    };
    let mut tops = BTreeSet::from([repository.top.clone(), repository.root.clone()]);
    tops.extend(git::linked_worktrees(repository));
    let mut roots = BTreeSet::from([repository.root.to_string_lossy().into_owned()]);
    for origin in known.into_iter().filter(|it| is_same(Path::new(&it.root), it.remote.as_deref()))
    {
        tops.insert(origin.top.into());
        roots.insert(origin.root);
    }
    // The folder of a deleted worktree may since have gone to another repository.
    tops.retain(|top| {
        git::discover(top)
            .is_none_or(|now| now.top != *top || is_same(&now.root, now.remote.as_deref()))
    });
    Checkouts { here: repository.top.clone(), tops, roots, remote }
}

/// The places of the repository around a folder, or else the folder and those below it.
pub async fn places(store: &Store, folder: &Path) -> Result<Vec<Place>> {
    let Surroundings { path, checkouts, .. } = around(store, folder).await?;
    let mut places = turns::places(store).await?;
    places.retain(|place| match &checkouts {
        Some(checkouts) => is_of(place, checkouts),
        None => is_under(place, [&path, &folder.to_owned()]),
    });
    Ok(places)
}

fn is_of(place @ Place(_, root, remote): &Place, checkouts: &Checkouts) -> bool {
    let remote = remote.as_deref().and_then(canonical_remote);
    // A turn from another machine is known by its remote, and one from before there was a
    // repository by its folder.
    remote.is_some() && remote == checkouts.remote
        || root
            .as_ref()
            .map_or_else(|| is_under(place, &checkouts.tops), |it| checkouts.roots.contains(it))
}

fn is_under<'a>(Place(cwd, ..): &Place, folders: impl IntoIterator<Item = &'a PathBuf>) -> bool {
    cwd.as_ref().is_some_and(|cwd| folders.into_iter().any(|it| Path::new(cwd).starts_with(it)))
}
