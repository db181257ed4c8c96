//! Which checkouts are one repository, so that its memory follows a move or a renamed remote, and
//! does not pass to another repository that takes its folder.
//!
//! A repository is recognised by its git folder, or else by its first commit. A first commit alone
//! proves little, since forks and projects begun from one boilerplate share it. So it counts only
//! in the same folder, or once the earlier folder has been vacated.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use tokio::task::spawn_blocking;

use crate::{
    digest,
    fs::git::{self, Repository, canonical_remote},
    redact::redact,
    store::{
        Store,
        history::checkouts::{self, Checkout},
    },
};

/// Starts the remote that we make up for a repository without one, if another without one had its
/// folder before. Turns and subjects can then tell the two apart.
pub const MADE_UP_REMOTE: &str = "local:";

/// A repository's folders and remotes over time.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// The first is the one that was asked about.
    pub own: Vec<Checkout>,
    /// Other repositories that have been in any of those folders.
    pub others: Vec<Checkout>,
}

impl Lineage {
    /// For a repository as it is now.
    pub async fn of(store: &Store, repository: &Repository) -> sqlx::Result<Self> {
        let known = checkouts::all(store).await?;
        Ok(Self::around(identify(repository, &known).await, &known))
    }

    /// For the root and remote that a turn recorded.
    pub fn recorded(root: &Path, remote: Option<&str>, known: &[Checkout]) -> Self {
        let found = known.iter().find(|it| is_at(it, root, remote));
        found.map_or_else(Self::default, |it| Self::around(it.clone(), known))
    }

    /// Whether this repository was the one with a root and a remote, if that is known.
    pub fn was_at(&self, root: &Path, remote: Option<&str>) -> Option<bool> {
        let has = |all: &[Checkout]| all.iter().any(|it| is_at(it, root, remote));
        if has(&self.own) { Some(true) } else { has(&self.others).then_some(false) }
    }

    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        self.own.iter().map(|it| Path::new(&it.root))
    }

    pub fn remotes(&self) -> impl Iterator<Item = &str> {
        self.own.iter().filter_map(|it| it.remote.as_deref())
    }

    fn around(first: Checkout, known: &[Checkout]) -> Self {
        let (earlier, mut others): (Vec<_>, _) =
            known.iter().cloned().partition(|it| it.lineage == first.lineage);
        let own = [vec![first], earlier].concat();
        others.retain(|other| own.iter().any(|it| it.root == other.root));
        Self { own, others }
    }
}

/// Remembers a repository as it is now. Returns its remote, which may be made up.
pub async fn record(store: &Store, repository: &Repository) -> sqlx::Result<Option<String>> {
    let known = checkouts::all(store).await?;
    let mut checkout = identify(repository, &known).await;
    if checkout.first_commit.is_none() {
        checkout.first_commit = first_commit(repository, checkout.folder_id.as_deref()).await;
    }
    let replaced = known.iter().find(|it| is_at(it, &repository.root, checkout.remote.as_deref()));
    // Until a new git folder has a commit, it is not known whether it is the same repository.
    let is_in_doubt =
        checkout.first_commit.is_none() && replaced.is_some_and(|it| it.first_commit.is_some());
    if !is_in_doubt && replaced != Some(&checkout) {
        checkouts::put(store, &checkout).await?;
    }
    Ok(checkout.remote)
}

async fn identify(repository: &Repository, known: &[Checkout]) -> Checkout {
    let root = repository.root.to_string_lossy().into_owned();
    let remote = repository.remote.as_deref().map(|remote| redact(remote).into_owned());
    let folder_id = git::folder_id(&repository.root);
    let is_unchanged = |it: &&Checkout| {
        it.root == root && it.folder_id == folder_id && real_remote(it) == remote.as_deref()
    };
    if let Some(checkout) = known.iter().find(is_unchanged) {
        return checkout.clone();
    }
    let first_commit = first_commit(repository, folder_id.as_deref()).await;
    let lineage = digest::number(format!("{root}\0{remote:?}\0{folder_id:?}"));
    let (new, known) =
        (Checkout { root, remote, lineage, folder_id, first_commit }, known.to_vec());
    let is_vacated = |it: &Checkout| {
        git::discover(it.root.as_ref()).is_none_or(|now| now.root != Path::new(&it.root))
            || git::folder_id(it.root.as_ref()) != it.folder_id
    };
    let unplaced = new.clone();
    spawn_blocking(move || place(new, &known, is_vacated)).await.unwrap_or(unplaced)
}

/// Gives a checkout that is new the lineage of the one that it continues, if there is one.
fn place(
    mut new: Checkout,
    known: &[Checkout],
    is_vacated: impl Fn(&Checkout) -> bool,
) -> Checkout {
    let continues = |old: &&Checkout| {
        let commits = old.first_commit.as_ref().zip(new.first_commit.as_ref());
        let has_same_start = commits.map(|(old, new)| old == new);
        let has_same_remote = is_same_remote(real_remote(old), new.remote.as_deref());
        if old.root != new.root {
            let has_same_name =
                Path::new(&old.root).file_name() == Path::new(&new.root).file_name();
            return has_same_start == Some(true)
                && (has_same_remote || has_same_name)
                && is_vacated(old);
        }
        has_same_remote && new.remote.is_some() || has_same_start.unwrap_or(has_same_remote)
    };
    let same_folder =
        known.iter().find(|old| old.folder_id.is_some() && old.folder_id == new.folder_id);
    let in_place = || known.iter().filter(|old| old.root == new.root).find(continues);
    if let Some(old) = same_folder.or_else(in_place).or_else(|| known.iter().find(continues)) {
        new.lineage = old.lineage;
    }
    if new.remote.is_none()
        && known.iter().any(|it| is_at(it, new.root.as_ref(), None) && it.lineage != new.lineage)
    {
        new.remote = Some(format!("{MADE_UP_REMOTE}{:x}", new.lineage));
    }
    new
}

/// A hook records nothing, so this remembers what git said.
async fn first_commit(repository: &Repository, folder_id: Option<&str>) -> Option<String> {
    /// The folder id and the first commit, by root.
    type Seen = BTreeMap<PathBuf, (Option<String>, Option<String>)>;
    static SEEN: Mutex<Seen> = Mutex::new(BTreeMap::new());
    let seen = || SEEN.lock().unwrap_or_else(PoisonError::into_inner);
    git::head_stamp(&repository.top)?;
    if let Some((_, hash)) =
        seen().get(&repository.root).filter(|(id, _)| id.as_deref() == folder_id)
    {
        return hash.clone();
    }
    let answer = git::history::first_commit(&repository.top).await;
    // A history that has not begun yet is asked about again.
    if !matches!(answer, Ok(None)) {
        let hash = answer.as_ref().ok().cloned().flatten();
        seen().insert(repository.root.clone(), (folder_id.map(str::to_owned), hash));
    }
    answer.ok()?
}

fn real_remote(checkout: &Checkout) -> Option<&str> {
    checkout.remote.as_deref().filter(|remote| !remote.starts_with(MADE_UP_REMOTE))
}

fn is_at(checkout: &Checkout, root: &Path, remote: Option<&str>) -> bool {
    Path::new(&checkout.root) == root && is_same_remote(checkout.remote.as_deref(), remote)
}

fn is_same_remote(one: Option<&str>, other: Option<&str>) -> bool {
    one == other
        || one
            .and_then(canonical_remote)
            .is_some_and(|it| Some(it) == other.and_then(canonical_remote))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A root, a remote, a git folder and a first commit, with `-` for none.
    fn checkout(lineage: i64, spec: &str) -> Checkout {
        let mut words = spec.split(' ').map(|word| (word != "-").then(|| word.to_owned()));
        let mut next = || words.next().unwrap();
        Checkout {
            root: next().unwrap(),
            remote: next(),
            lineage,
            folder_id: next(),
            first_commit: next(),
        }
    }

    #[test]
    fn a_repository_is_followed_and_never_confused_with_another() {
        for (old, new, is_vacated, is_same) in [
            ("/a/app h:x 1 c", "/b/shop h:y 1 c", true, true),
            ("/a/app h:x 1 -", "/a/app h:y 1 -", false, true),
            ("/a/app h:x 1 c", "/a/app h:y 2 c", true, true),
            ("/a/app - 1 c", "/b/shop - 2 c", true, true),
            ("/a/app - 1 c", "/a/app - 2 -", true, true),
            ("/a/app - 1 c", "/b/app - 2 c", false, false),
            ("/a/app h:x 1 c", "/b/shop h:y 2 c", true, false),
            ("/a/app h:x 1 c", "/a/app h:y 2 d", true, false),
            ("/a/app - 1 c", "/a/app - 2 d", true, false),
        ] {
            let placed = place(checkout(2, new), &[checkout(1, old)], |_| is_vacated);
            assert_eq!(placed.lineage == 1, is_same, "{old}, then {new}");
        }
    }
}
