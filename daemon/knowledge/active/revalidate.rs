//! What is checked on disk just before claims are given: their notes, and the code they are about.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;

use super::{FolderView, cache::edition};
use crate::{
    fs::stamp::Stamp,
    knowledge::{
        Claim, Knowledge,
        claims::{
            footprint::{self, EditedFile},
            staleness::Inspector,
        },
        distill::documents,
        watch::Sight,
    },
    store::knowledge::{families, vault::NoteRow},
};

// Bounds on what a hook spends here. That on notes holds only where no event can be late.
const CONFIRMED_NOTES: usize = 200;
const INSPECTED_CLAIMS: usize = 80;
const INSPECTED_BYTES: u64 = 1 << 20;

/// The files that a cached value was derived from.
#[derive(Default)]
pub struct Dependencies {
    /// As they stood when they were indexed.
    notes: Vec<(PathBuf, Stamp)>,
    /// Those that list files.
    claims: Vec<ClaimView>,
}

#[derive(Default)]
pub struct Revalidation {
    /// The index was behind a note. It has caught up now, so what rests on it must be read again.
    pub was_behind: bool,
    /// The ids of the claims that are possibly stale.
    pub stale: BTreeSet<String>,
}

impl Dependencies {
    /// Of many notes or claims, the first are looked at.
    pub fn new<'a>(notes: Vec<NoteRow>, claims: impl Iterator<Item = &'a ClaimView>) -> Arc<Self> {
        // A note that could not be read has no stamp.
        let notes = notes.into_iter().filter(|note| note.stamp != Stamp::default());
        let claims = claims.take(INSPECTED_CLAIMS).filter(|claim| !claim.footprint.is_empty());
        Arc::new(Self {
            notes: notes.map(|note| (note.path.into(), note.stamp)).collect(),
            claims: claims.cloned().collect(),
        })
    }

    fn changed_notes(&self, most: usize) -> impl Iterator<Item = PathBuf> {
        let notes = self.notes.iter().take(most);
        let changed = notes.filter(|(path, stamp)| Stamp::read(path).ok() != Some(*stamp));
        changed.map(|(path, _)| path.clone())
    }
}

impl FolderView<'_> {
    pub(super) async fn revalidate(
        &self,
        dependencies: Vec<Arc<Dependencies>>,
    ) -> Result<Revalidation> {
        if dependencies.is_empty() {
            return Ok(Revalidation::default());
        }
        let most = if self.sight == Sight::Late { usize::MAX } else { CONFIRMED_NOTES };
        let masters = Arc::clone(&self.masters);
        let mut inspector = Inspector::new(self.location.clone(), INSPECTED_BYTES)
            .remembering(Arc::clone(&self.knowledge.cache.readings));
        let look = move |_: &_| {
            let changed = dependencies
                .iter()
                .flat_map(|dependencies| dependencies.changed_notes(most))
                .collect_vec();
            let stale =
                dependencies.iter().flat_map(|dependencies| &dependencies.claims).filter(|claim| {
                    let subject = masters.subjects.get(&claim.subject);
                    subject
                        .is_some_and(|it| !inspector.inspect_files(it, &claim.footprint).is_empty())
                });
            Ok((changed, stale.map(|claim| claim.id.clone()).collect()))
        };
        let (changed, stale) = self.vault.blocking(look).await?;
        let was_behind = !changed.is_empty();
        if was_behind {
            self.knowledge.index.refresh_paths(&self.vault, changed).await?;
        }
        Ok(Revalidation { was_behind, stale })
    }
}

/// A session comes back to the same few files again and again, so this many picks are kept.
const MOST_KEPT: usize = 128;

/// Those of the picked claims that the index has as active.
pub struct Pick {
    claims: Vec<ClaimView>,
    dependencies: Arc<Dependencies>,
}

/// A claim that was active a moment ago.
pub struct CheckedClaim {
    pub claim: ClaimView,
    pub is_stale: bool,
}

impl FolderView<'_> {
    /// Those of some claims that are still active, in the same order.
    pub async fn still_active(&self, ids: &[String]) -> Result<Vec<CheckedClaim>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut pick = self.knowledge.pick(ids).await?;
        let mut findings = self.revalidate(vec![Arc::clone(&pick.dependencies)]).await?;
        if findings.was_behind {
            pick = self.knowledge.pick(ids).await?;
            findings = self.revalidate(vec![Arc::clone(&pick.dependencies)]).await?;
        }
        let checked =
            |claim: ClaimView| CheckedClaim { is_stale: findings.stale.contains(&claim.id), claim };
        Ok(pick.claims.iter().cloned().map(checked).collect())
    }
}

impl Knowledge {
    async fn pick(&self, ids: &[String]) -> Result<Arc<Pick>> {
        let mut cached = self.cached().await?;
        if let Some(pick) = cached.picks.get(ids) {
            return Ok(Arc::clone(pick));
        }
        let wanted = BTreeSet::from_iter(ids.iter().cloned());
        // Stamps are read first, so that they are never newer than the claims that they stand for.
        let notes = families::notes(&self.store, &wanted).await?;
        let mut active = self.active(&wanted).await?;
        active.sort_by_key(|claim| ids.iter().position(|id| *id == claim.id));
        let claims = active.iter().map(ClaimView::of).collect_vec();
        let pick = Arc::new(Pick { dependencies: Dependencies::new(notes, claims.iter()), claims });
        if cached.picks.len() >= MOST_KEPT {
            cached.picks.clear();
        }
        cached.picks.insert(ids.to_vec(), Arc::clone(&pick));
        Ok(pick)
    }
}

#[derive(Clone)]
pub struct ClaimView {
    pub id: String,
    pub statement: String,
    pub created: Time,
    /// Changes with the wording.
    pub edition: u32,
    pub(super) subject: String,
    pub(super) footprint: Arc<[EditedFile]>,
}

impl ClaimView {
    pub(super) fn of(claim: &Claim) -> Self {
        let sections = claim.sections();
        Self {
            id: claim.id.clone(),
            statement: sections.statement.to_owned(),
            created: claim.created,
            edition: edition(&documents::mark(claim)),
            subject: claim.subject.clone().unwrap_or_default(),
            footprint: footprint::files(sections.evidence).into(),
        }
    }
}
