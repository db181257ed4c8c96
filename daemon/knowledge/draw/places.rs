//! Gives each turn of a run its subject, and creates the subjects of new repositories.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::Result;
use indexmap::IndexMap;

use crate::{
    fs::git::{self, Repository, canonical_remote},
    knowledge::{
        subject::Location,
        vault::{Edit, Masters, Vault},
    },
    store::{
        Store,
        history::turns::{self, StoredTurn},
    },
};

/// Bounds the dialogue that is in memory at once.
const TURNS_PER_QUERY: usize = 200;

pub struct Places(HashMap<Recorded, Place>);

pub struct Place {
    pub subject: Option<String>,
    pub repository: Option<Repository>,
}

/// Where the index says that a turn took place.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Recorded {
    cwd: Option<PathBuf>,
    root: Option<PathBuf>,
    remote: Option<String>,
}

/// The turns that took place in one spot.
pub struct Site {
    recorded: Recorded,
    pub location: Location,
    pub turns: Vec<String>,
}

/// Finds where turns took place, asking git once for each spot.
pub async fn survey(store: &Store, vault: &Vault, ids: &[String]) -> Result<Vec<Site>> {
    let mut spots = IndexMap::<_, Vec<_>>::new();
    for ids in ids.chunks(TURNS_PER_QUERY) {
        for turn in turns::by_ids(store, ids).await? {
            spots.entry(Recorded::of(&turn)).or_default().push(turn.id);
        }
    }
    let locate = |(recorded, turns): (Recorded, _)| Site {
        location: recorded.clone().locate(git::discover),
        recorded,
        turns,
    };
    vault.blocking(move |_| Ok(spots.into_iter().map(locate).collect())).await
}

impl Places {
    pub async fn register(
        store: &Store,
        vault: &Vault,
        masters: &mut Masters,
        ids: &[String],
    ) -> Result<Self> {
        let sites = survey(store, vault, ids).await?;
        for Site { location, .. } in &sites {
            let Some(subject) = location.registration(&masters.subjects) else { continue };
            // A note that is there but left out is the user's to mend, and is warned of.
            let path = vault.subject_path(&subject.name);
            if masters.warnings.iter().any(|it| Path::new(&it.path) == path) {
                continue;
            }
            let before = masters.subjects.insert(subject.name.clone(), subject.clone());
            vault.commit(vec![Edit::note(path, before, Some(subject))]).await?;
        }
        let place = |Site { recorded, location, .. }| {
            let subject = location.best(&masters.subjects).map(|subject| subject.name.clone());
            (recorded, Place { subject, repository: location.repository })
        };
        Ok(Self(sites.into_iter().map(place).collect()))
    }

    pub fn of(&self, turn: &StoredTurn) -> &Place {
        const NOWHERE: &Place = &Place { subject: None, repository: None };
        self.0.get(&Recorded::of(turn)).unwrap_or(NOWHERE)
    }
}

impl Recorded {
    fn of(turn: &StoredTurn) -> Self {
        let path = |text: &Option<String>| text.as_ref().map(PathBuf::from);
        Self { cwd: path(&turn.cwd), root: path(&turn.repo_root), remote: turn.repo.clone() }
    }

    /// Asks git again, since the folder may have become a repository or gained a remote since.
    ///
    /// What is found counts only if it agrees with the record: above a deleted worktree there may
    /// be some other repository.
    fn locate(self, discover: impl Fn(&Path) -> Option<Repository>) -> Location {
        let Self { cwd, root, remote } = self;
        let agrees = |found: &Repository| match (&root, &remote) {
            (Some(root), _) => *root == found.root,
            (None, Some(remote)) => {
                canonical_remote(remote) == found.remote.as_deref().and_then(canonical_remote)
            }
            (None, None) => true,
        };
        let Some(found) = cwd.as_deref().and_then(discover).filter(agrees) else {
            return Location::recorded(cwd, root, remote);
        };
        Location { cwd, repository: Some(Repository { remote: remote.or(found.remote), ..found }) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_found_later_counts_unless_the_record_names_another() {
        let home = Repository { top: "/home".into(), root: "/home".into(), remote: None };
        let root_of = |root: Option<&str>| {
            let recorded = Recorded {
                cwd: Some("/home/fix".into()),
                root: root.map(Into::into),
                remote: None,
            };
            recorded.locate(|_| Some(home.clone())).repository.unwrap().root
        };
        assert_eq!(root_of(None), Path::new("/home"));
        assert_eq!(root_of(Some("/src/app")), Path::new("/src/app"));
    }
}
