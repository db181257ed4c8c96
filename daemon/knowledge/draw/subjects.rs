//! Gives each turn of a run its subject, and creates the subjects of new repositories.
//!
//! A turn is drawn only once, so it stays pending while a master that it needs is broken.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;
use stillroom::text::counted;

use super::TURNS_PER_QUERY;
use crate::{
    fault::{Fault, Warning},
    fs::git::{self, Repository, canonical_remote},
    knowledge::{
        note::Subject,
        subject::Location,
        vault::{BrokenSubject, Edit, Masters, Vault},
    },
    origin::lineage::Lineage,
    store::{
        Store,
        history::{
            checkouts::{self, Checkout},
            turns::{self, StoredTurn},
        },
    },
};

pub struct TurnSubjects(HashMap<RecordedPlace, TurnSubject>);

pub struct TurnSubject {
    pub subject: Option<String>,
    pub repository: Option<Repository>,
}

/// Where the index says that a turn took place.
#[derive(Clone, PartialEq, Eq, Hash)]
struct RecordedPlace {
    cwd: Option<PathBuf>,
    root: Option<PathBuf>,
    remote: Option<String>,
}

/// The turns that share one recorded folder, root and remote.
pub struct TurnGroup {
    recorded: RecordedPlace,
    pub location: Location,
    pub turns: Vec<String>,
}

/// Finds where turns took place, asking git once for each group.
pub async fn group_by_place(
    store: &Store,
    vault: &Vault,
    ids: &[String],
) -> Result<Vec<TurnGroup>> {
    let mut by_place = IndexMap::<_, Vec<_>>::new();
    for ids in ids.chunks(TURNS_PER_QUERY) {
        for turn in turns::by_ids(store, ids).await? {
            by_place.entry(RecordedPlace::of(&turn)).or_default().push(turn.id);
        }
    }
    let known = checkouts::all(store).await?;
    let locate = move |(recorded, turns): (RecordedPlace, _)| TurnGroup {
        location: recorded.clone().locate(git::discover, &known),
        recorded,
        turns,
    };
    vault.blocking(move |_| Ok(by_place.into_iter().map(locate).collect())).await
}

impl TurnSubjects {
    pub async fn register(
        store: &Store,
        vault: &Vault,
        masters: &mut Masters,
        ids: &[String],
    ) -> Result<Self> {
        let groups = group_by_place(store, vault, ids).await?;
        for TurnGroup { location, .. } in &groups {
            let Some(subject) = location.registration(&masters.subjects) else { continue };
            // A note that is there but left out is the user's to mend, and is warned of.
            let path = masters.subject_path(vault, &subject.name);
            if masters.warnings.iter().any(|it| Path::new(&it.path) == path) {
                continue;
            }
            let before = masters.subjects.insert(subject.name.clone(), subject.clone());
            vault.commit(vec![Edit::note(path, before, Some(subject))]).await?;
        }
        Ok(Self::new(groups, masters))
    }

    pub fn new(groups: Vec<TurnGroup>, masters: &Masters) -> Self {
        let place = |TurnGroup { recorded, location, .. }| {
            let subject = location.best(&masters.subjects).map(|subject| subject.name.clone());
            (recorded, TurnSubject { subject, repository: location.repository })
        };
        Self(groups.into_iter().map(place).collect())
    }

    pub fn of(&self, turn: &StoredTurn) -> &TurnSubject {
        const NOWHERE: &TurnSubject = &TurnSubject { subject: None, repository: None };
        self.0.get(&RecordedPlace::of(turn)).unwrap_or(NOWHERE)
    }
}

impl TurnSubject {
    /// The same for all clones and worktrees of a repository. Outside of one, the subject stands in.
    pub fn name(&self) -> Option<String> {
        let Some(Repository { remote, root, .. }) = &self.repository else {
            return self.subject.clone();
        };
        remote.as_deref().and_then(canonical_remote).or_else(|| Some(root.display().to_string()))
    }
}

impl RecordedPlace {
    fn of(turn: &StoredTurn) -> Self {
        let path = |text: &Option<String>| text.as_ref().map(PathBuf::from);
        Self { cwd: path(&turn.cwd), root: path(&turn.repo_root), remote: turn.repo.clone() }
    }

    /// Asks git again, since the folder may have become a repository or gained a remote since.
    ///
    /// What is found counts only if it agrees with the record: above a deleted worktree there may
    /// be some other repository.
    fn locate(
        self,
        discover: impl Fn(&Path) -> Option<Repository>,
        known: &[Checkout],
    ) -> Location {
        let Self { cwd, root, remote } = self;
        let agrees = |found: &Repository| match (&root, &remote) {
            (Some(root), _) => *root == found.root,
            (None, Some(remote)) => {
                canonical_remote(remote) == found.remote.as_deref().and_then(canonical_remote)
            }
            (None, None) => true,
        };
        let Some(found) = cwd.as_deref().and_then(discover).filter(agrees) else {
            return Location::recorded(cwd, root, remote, known);
        };
        // If the record is of a known checkout, a remote that is there now may be another's.
        let is_known = !Lineage::recorded(&found.root, remote.as_deref(), known).own.is_empty();
        let remote = if is_known { remote } else { remote.or(found.remote) };
        Location::within(cwd, Some(Repository { remote, ..found }), known)
    }
}

/// The turns that wait for a subject, and a warning for each such subject.
#[derive(Default)]
pub struct Waiting {
    pub turns: HashSet<String>,
    pub warnings: Vec<Warning>,
}

/// Fails if there is no type, or one is broken. Any turn may hold a claim of that type, so none can
/// be drawn.
pub fn ensure_types(masters: &Masters) -> Result<()> {
    if let Some(Warning { path, reason }) = masters.broken_types.first() {
        bail!(Fault::Precondition(format!(
            "cannot read the type {path}: {reason}. Mend or delete it. Until then all turns stay pending."
        )));
    }
    let hint = "the vault's masters/types has no type. `stillroom status` says why.";
    ensure!(!masters.types.is_empty(), Fault::Precondition(hint.to_owned()));
    Ok(())
}

/// Those of these turns that cannot be drawn, because the note of their subject is broken.
pub async fn blocked_by_broken_subjects(
    store: &Store,
    vault: &Vault,
    ids: &[String],
) -> Result<Waiting> {
    let (masters, mut waiting) = (vault.masters().await?, Waiting::default());
    if masters.broken_subjects.is_empty() {
        return Ok(waiting);
    }
    let groups = group_by_place(store, vault, ids).await?;
    for broken in &masters.broken_subjects {
        let own = groups.iter().filter(|group| may_own(broken, &group.location, &masters.subjects));
        let turns: Vec<_> = own.flat_map(|group| group.turns.iter().cloned()).collect();
        if !turns.is_empty() {
            let Warning { path, reason } = &broken.warning;
            let count = counted(turns.len() as u64, "turn");
            let reason = format!("{reason}. Mend this subject to draw the {count} left pending.");
            waiting.warnings.push(Warning::new(path, reason));
            waiting.turns.extend(turns);
        }
    }
    Ok(waiting)
}

/// Goes by the note's name and what is legible of its aliases. With none, any unowned place counts.
fn may_own(broken: &BrokenSubject, place: &Location, subjects: &BTreeMap<String, Subject>) -> bool {
    let aliases = legible_aliases(&broken.text);
    if aliases.is_empty() {
        return place.best(subjects).is_none();
    }
    place.belongs_to(&Subject { aliases, ..Subject::default() })
        || place.registration(subjects).is_some_and(|it| it.name.eq_ignore_ascii_case(&broken.name))
}

/// The folders and remotes in YAML that does not parse, from lists in either style.
fn legible_aliases(text: &str) -> BTreeSet<String> {
    let items = text.split(['\n', ',', '[', ']', '"', '\'']);
    let items = items.map(|item| item.trim().trim_start_matches("- ").trim_start());
    // With a space in it, `a: b` is a property.
    let is_remote = |item: &str| !item.contains(' ') && canonical_remote(item).is_some();
    items.filter(|item| item.starts_with('/') || is_remote(item)).map(Into::into).collect()
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn a_repository_found_later_counts_unless_the_record_names_another() {
        let home = Repository { top: "/home".into(), root: "/home".into(), remote: None };
        let root_of = |root: Option<&str>| {
            let recorded = RecordedPlace {
                cwd: Some("/home/fix".into()),
                root: root.map(Into::into),
                remote: None,
            };
            recorded.locate(|_| Some(home.clone()), &[]).repository.unwrap().root
        };
        assert_eq!(root_of(None), Path::new("/home"));
        assert_eq!(root_of(Some("/src/app")), Path::new("/src/app"));
    }
}
