//! What is checked on disk just before claims are given: their notes, and the code they are about.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use anyhow::Result;
use itertools::Itertools;

use super::{Listed, Outlook};
use crate::{
    fs::stamp::Stamp,
    knowledge::{staleness::Inspector, watch::Sight},
    store::knowledge::vault::NoteRow,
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
