//! What is checked on disk just before claims are given: their notes, and the code they are about.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;

use super::{Outlook, cache::edition};
use crate::{
    fs::stamp::Stamp,
    knowledge::{
        Claim, Knowledge,
        claims::{
            footprint::{self, Entry},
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

/// What something that is kept for injections rests on.
#[derive(Default)]
pub struct Basis {
    /// As they stood when they were indexed.
    notes: Vec<(PathBuf, Stamp)>,
    /// Those that list files.
    claims: Vec<Listed>,
}

#[derive(Default)]
pub struct Findings {
    /// The index was behind a note. It has caught up now, so what rests on it must be read again.
    pub was_behind: bool,
    /// The ids of the claims that are possibly stale.
    pub stale: BTreeSet<String>,
}

impl Basis {
    /// Of many notes or claims, the first are looked at.
    pub fn new<'a>(notes: Vec<NoteRow>, claims: impl Iterator<Item = &'a Listed>) -> Arc<Self> {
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

impl Outlook<'_> {
    pub(super) async fn second_look(&self, bases: Vec<Arc<Basis>>) -> Result<Findings> {
        if bases.is_empty() {
            return Ok(Findings::default());
        }
        let most = if self.sight == Sight::Late { usize::MAX } else { CONFIRMED_NOTES };
        let masters = Arc::clone(&self.masters);
        let mut inspector = Inspector::new(self.location.clone(), INSPECTED_BYTES)
            .remembering(Arc::clone(&self.knowledge.cache.readings));
        let look = move |_: &_| {
            let changed = bases.iter().flat_map(|basis| basis.changed_notes(most)).collect_vec();
            let stale = bases.iter().flat_map(|basis| &basis.claims).filter(|claim| {
                let subject = masters.subjects.get(&claim.subject);
                subject.is_some_and(|it| !inspector.inspect_files(it, &claim.footprint).is_empty())
            });
            Ok((changed, stale.map(|claim| claim.id.clone()).collect()))
        };
        let (changed, stale) = self.vault.blocking(look).await?;
        let was_behind = !changed.is_empty();
        if was_behind {
            self.knowledge.index.refresh_paths(&self.vault, changed).await?;
        }
        Ok(Findings { was_behind, stale })
    }
}

/// A session comes back to the same few files again and again, so this many picks are kept.
const MOST_KEPT: usize = 128;

/// Those of the picked claims that the index has as active.
pub struct Pick {
    claims: Vec<Listed>,
    basis: Arc<Basis>,
}

/// A claim that was active a moment ago.
pub struct Vouched {
    pub claim: Listed,
    pub is_stale: bool,
}

impl Outlook<'_> {
    /// Those of some claims that are still active, in the same order.
    pub async fn vouch(&self, ids: &[String]) -> Result<Vec<Vouched>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut pick = self.knowledge.pick(ids).await?;
        let mut findings = self.second_look(vec![Arc::clone(&pick.basis)]).await?;
        if findings.was_behind {
            pick = self.knowledge.pick(ids).await?;
            findings = self.second_look(vec![Arc::clone(&pick.basis)]).await?;
        }
        let vouched =
            |claim: Listed| Vouched { is_stale: findings.stale.contains(&claim.id), claim };
        Ok(pick.claims.iter().cloned().map(vouched).collect())
    }
}

impl Knowledge {
    async fn pick(&self, ids: &[String]) -> Result<Arc<Pick>> {
        let mut cached = self.cached().await?;
        if let Some(pick) = cached.picks.get(ids) {
            return Ok(Arc::clone(pick));
        }
        let wanted = BTreeSet::from_iter(ids.iter().cloned());
        // Stamps are read first, so that they never vouch for a claim that is older than they are.
        let notes = families::notes(&self.store, &wanted).await?;
        let mut active = self.active(&wanted).await?;
        active.sort_by_key(|claim| ids.iter().position(|id| *id == claim.id));
        let claims = active.iter().map(Listed::of).collect_vec();
        let pick = Arc::new(Pick { basis: Basis::new(notes, claims.iter()), claims });
        if cached.picks.len() >= MOST_KEPT {
            cached.picks.clear();
        }
        cached.picks.insert(ids.to_vec(), Arc::clone(&pick));
        Ok(pick)
    }
}

#[derive(Clone)]
pub struct Listed {
    pub id: String,
    pub statement: String,
    pub created: Time,
    /// Changes with the wording.
    pub edition: u32,
    pub(super) subject: String,
    pub(super) footprint: Arc<[Entry]>,
}

impl Listed {
    pub(super) fn of(claim: &Claim) -> Self {
        let sections = claim.sections();
        Self {
            id: claim.id.clone(),
            statement: sections.statement.to_owned(),
            created: claim.created,
            edition: edition(&documents::mark(claim)),
            subject: claim.subject.clone().unwrap_or_default(),
            footprint: footprint::entries(sections.evidence).into(),
        }
    }
}
