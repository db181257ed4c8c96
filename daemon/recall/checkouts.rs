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
    origin::lineage::Lineage,
    store::{
        Store,
        history::{
            identities::{self, Origin},
            turns::{self, TurnPlace},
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
    roots: BTreeSet<String>,
    /// In their canonical form.
    remotes: BTreeSet<String>,
    lineage: Lineage,
}

/// Looks around an absolute path, which need not exist.
pub async fn around(store: &Store, path: &Path) -> Result<Surroundings> {
    let (path, known) = (path.to_owned(), identities::origins(store).await?);
    let discover = move || {
        let path = resolve_links(&path);
        (git::discover(&path), path)
    };
    let (repository, path) = spawn_blocking(discover).await?;
    let lineage = match &repository {
        Some(repository) => Lineage::of(store, repository).await?,
        None => Lineage::default(),
    };
    let look = move || {
        let checkouts = repository.map(|repository| gather(&repository, lineage, known));
        Surroundings { is_folder: path.is_dir(), path, checkouts }
    };
    Ok(spawn_blocking(look).await?)
}

/// The checkouts of the repository around a folder, or else the folder alone.
pub async fn around_or_folder(store: &Store, folder: &Path) -> Result<Checkouts> {
    Ok(around(store, folder).await?.checkouts.unwrap_or_else(|| Checkouts::of_folder(folder)))
}

fn gather(repository: &Repository, lineage: Lineage, known: Vec<Origin>) -> Checkouts {
    let remotes: BTreeSet<_> = lineage.remotes().filter_map(canonical_remote).collect();
    let is_same = |root: &Path, remote: Option<&str>| {
        lineage.roots().any(|it| it == root)
            || remote.and_then(canonical_remote).is_some_and(|it| remotes.contains(&it))
    };
    let mut tops: BTreeSet<_> =
        lineage.roots().chain([&*repository.top]).map(Path::to_owned).collect();
    tops.extend(git::linked_worktrees(repository));
    let mut roots: BTreeSet<_> = lineage.own.iter().map(|it| it.root.clone()).collect();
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
    Checkouts { here: repository.top.clone(), tops, roots, remotes, lineage }
}

impl Surroundings {
    /// Whether a folder is in one of the checkouts, or with none is at or below the path. This
    /// blocks.
    pub fn contains_folder(&self, folder: &Path) -> bool {
        let folder = resolve_links(folder);
        let Some(Checkouts { tops, .. }) = &self.checkouts else {
            return folder.starts_with(&self.path);
        };
        // Another repository may lie within a checkout.
        let innermost = git::discover(&folder).map(|repository| repository.top);
        tops.iter().any(|top| {
            folder.starts_with(top) && innermost.as_ref().is_none_or(|it| top.starts_with(it))
        })
    }
}

/// The places of the repository around a folder, or else the folder and those below it.
pub async fn places(store: &Store, folder: &Path) -> Result<Vec<TurnPlace>> {
    let Surroundings { path, checkouts, .. } = around(store, folder).await?;
    let mut places = turns::places(store).await?;
    places.retain(|place| match &checkouts {
        Some(checkouts) => checkouts.contains_place(place),
        None => is_under(place, [&path, &folder.to_owned()]),
    });
    Ok(places)
}

impl Checkouts {
    /// Stands in for a repository, for a folder that is in none.
    pub fn of_folder(folder: &Path) -> Self {
        let (roots, remotes, lineage) = Default::default();
        Self { here: folder.into(), tops: [folder.into()].into(), roots, remotes, lineage }
    }

    pub fn is_repository(&self) -> bool {
        !self.roots.is_empty()
    }

    /// Whether a turn in this place belongs to the repository.
    pub fn contains_place(&self, place @ TurnPlace(_, root, remote): &TurnPlace) -> bool {
        // A turn from another machine is known by its remote, and one from before there was a
        // repository by its folder.
        let has_remote = remote
            .as_deref()
            .and_then(canonical_remote)
            .is_some_and(|it| self.remotes.contains(&it));
        has_remote
            || match root {
                Some(root) => {
                    self.roots.contains(root)
                        && !self.belongs_to_other_repository(root, remote.as_deref())
                }
                None => is_under(place, &self.tops),
            }
    }

    /// Whether a turn was taken while another repository had one of the folders.
    pub fn belongs_to_other_repository(&self, root: &str, remote: Option<&str>) -> bool {
        self.lineage.was_at(root.as_ref(), remote) == Some(false)
    }
}

fn is_under<'a>(
    TurnPlace(cwd, ..): &TurnPlace,
    folders: impl IntoIterator<Item = &'a PathBuf>,
) -> bool {
    cwd.as_ref().is_some_and(|cwd| folders.into_iter().any(|it| Path::new(cwd).starts_with(it)))
}
