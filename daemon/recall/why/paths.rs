//! The turns that changed a file or a folder.
//!
//! The text index narrows the turns to those that name the path's end. Each of their files is
//! then compared with the path in every checkout of its repository. git adds the names that a file
//! had before, and the commits that have changes which no edit shows.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;
use tokio::task::spawn_blocking;

use super::{Basis, Finding, commits};
use crate::{
    fs::{
        git::changes::Revision,
        paths::{normalize, resolve_links},
    },
    recall::checkouts::{Checkouts, Surroundings},
    search::turns::naming_any_file,
    store::{
        Store,
        history::work::{self, TurnActivity},
    },
};

/// Newest first. Each keeps only the files at or under the path.
pub async fn findings(
    store: &Store,
    given: &Path,
    surroundings: Surroundings,
    revisions: &[Revision],
) -> Result<Vec<Finding>> {
    let commits = revisions.iter().map(|it| &it.commit).collect_vec();
    let committers = match &surroundings.checkouts {
        Some(checkouts) => commits::committers(store, checkouts, &commits).await?,
        None => HashMap::new(),
    };
    let target = PathSpellings::new(given, surroundings, revisions);
    let candidates =
        work::edits_matching(store, naming_any_file(&target.endings).as_deref()).await?;
    let edits = spawn_blocking(move || target.select(candidates)).await?;
    Ok(with_shell_changes(edits, committers.into_values()))
}

/// Adds the turns that committed a change which their session had made with no edit.
fn with_shell_changes(
    edits: Vec<Finding>,
    committers: impl Iterator<Item = Finding>,
) -> Vec<Finding> {
    let committers = committers.sorted_by_key(|it| it.event);
    let mut all = edits.into_iter().rev().chain(committers).collect_vec();
    all.sort_by_key(|it| it.work.at);
    let mut has_uncommitted_edit = HashSet::new();
    all.retain_mut(|Finding { work, basis, .. }| {
        if *basis == Basis::Edit {
            has_uncommitted_edit.insert(work.credited_session.clone());
            return true;
        }
        work.files.clear();
        !has_uncommitted_edit.remove(&work.credited_session)
    });
    all.reverse();
    all.sort_by_key(|it| (Reverse(it.work.at), it.basis != Basis::Edit));
    all
}

/// The ways in which a log may name the path.
struct PathSpellings {
    places: BTreeSet<PathBuf>,
    /// Where it was before a rename, with its name then and the time of the rename.
    former_places: HashMap<PathBuf, (PathBuf, Time)>,
    /// One of these is in the name of any file that counts.
    endings: BTreeSet<String>,
    checkouts: Option<Checkouts>,
}

impl PathSpellings {
    fn new(
        given: &Path,
        Surroundings { path, is_folder, checkouts }: Surroundings,
        revisions: &[Revision],
    ) -> Self {
        let inside = checkouts.as_ref().and_then(|it| path.strip_prefix(&it.here).ok());
        let inside = inside.unwrap_or(Path::new("")).to_owned();
        let tops = || checkouts.iter().flat_map(|it| &it.tops);
        let mut places = BTreeSet::from([normalize(given), path]);
        places.extend(tops().map(|top| top.join(&inside)));

        // Most edits in any repository are under a `src`, so a folder takes its checkout's name.
        let depth = inside.iter().count() + usize::from(is_folder);
        let ending = |place: &PathBuf| {
            let depth = if place.ends_with(&inside) { depth.max(1) } else { 1 };
            place.iter().tail(depth).map(|name| name.to_string_lossy()).join("/")
        };
        let mut endings: BTreeSet<_> = places.iter().map(ending).collect();
        let mut former_places = HashMap::new();
        for Revision { commit, renamed_from } in revisions.iter().rev() {
            let Some(former) = renamed_from else { continue };
            endings.insert(former.to_string_lossy().into_owned());
            former_places
                .extend(tops().map(|top| (top.join(former), (former.clone(), commit.committed))));
        }
        Self { places, former_places, endings, checkouts }
    }

    /// Keeps the edits of this path, in their order. Looks at the disk.
    fn select(&self, candidates: Vec<TurnActivity>) -> Vec<Finding> {
        let mut verdicts = HashMap::new();
        let belongs_to_other_repository = |TurnActivity { repo_root, repo, .. }: &TurnActivity| {
            let known = self.checkouts.as_ref().zip(repo_root.as_ref());
            known.is_some_and(|(checkouts, root)| {
                checkouts.belongs_to_other_repository(root, repo.as_deref())
            })
        };
        let select = |mut work: TurnActivity| {
            let mut reason = "it edited the file".to_owned();
            work.files.retain(|file| {
                if *verdicts.entry(file.clone()).or_insert_with(|| self.covers(Path::new(file))) {
                    return true;
                }
                // Another file may have taken the old name since.
                let former = self
                    .former_places
                    .get(Path::new(file))
                    .filter(|it| work.at.timestamp() <= it.1.timestamp());
                former
                    .map(|(name, _)| reason = format!("it edited the file as {}", name.display()))
                    .is_some()
            });
            (!work.files.is_empty()).then_some(Finding {
                work,
                event: None,
                basis: Basis::Edit,
                reason,
            })
        };
        candidates
            .into_iter()
            .filter(|work| !belongs_to_other_repository(work))
            .filter_map(select)
            .collect()
    }

    fn covers(&self, file: &Path) -> bool {
        let is_within = |file: PathBuf| file.ancestors().any(|place| self.places.contains(place));
        file.is_absolute() && (is_within(normalize(file)) || is_within(resolve_links(file)))
    }
}
