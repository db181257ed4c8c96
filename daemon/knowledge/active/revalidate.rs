//! What is checked on disk just before claims are given: their notes, and the names that they rest on.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    sync::Arc,
};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;

use super::{FolderView, candidates::text_crc};
use crate::{
    fs::stamp::Stamp,
    knowledge::{
        Claim, Exported, Knowledge,
        claims::{export, staleness},
        distill::documents,
        watch::Reliability,
    },
    store::knowledge::{families, vault::NoteRow},
};

// Bounds on what a hook spends here. The limit on notes is lifted where file events can arrive
// late, as on macOS, since this check alone then catches a withdrawal.
const CHECKED_NOTES: usize = 200;
const CHECKED_CLAIMS: usize = 80;

/// What an injection shows of a claim.
#[derive(Clone)]
pub struct ClaimView {
    pub id: String,
    pub statement: String,
    /// When it was last said, or else when its note was made.
    pub said_at: Time,
    /// Changes with the wording.
    pub text_crc: u32,
    pub is_standing: bool,
    subject: String,
    names: Vec<String>,
}

/// For each claim that is possibly stale, by id, a name that the repository lacks.
pub type Stale = HashMap<String, String>;

impl ClaimView {
    pub(super) fn of(claim: &Claim, said_at: &HashMap<String, i64>) -> Self {
        let sections = claim.sections();
        Self {
            id: claim.id.clone(),
            statement: sections.statement.to_owned(),
            said_at: said_at
                .get(&claim.id)
                .map_or(claim.created, |&at| Time::from_timestamp_nanos(at)),
            text_crc: text_crc(&documents::text_digest(claim)),
            is_standing: claim.is_standing(),
            subject: claim.subject.clone().unwrap_or_default(),
            names: staleness::names(sections),
        }
    }

    pub fn is_in(&self, exported: &Exported) -> bool {
        exported.has(export::checksum(&self.statement))
    }
}

impl FolderView<'_> {
    /// Those of some claims that are still active, in the same order.
    pub async fn still_active(&self, ids: &[String]) -> Result<(Vec<ClaimView>, Stale)> {
        if ids.is_empty() {
            return Ok(Default::default());
        }
        let (Knowledge { store, .. }, wanted) =
            (self.knowledge, ids.iter().cloned().collect::<BTreeSet<_>>());
        self.revalidate(stamps(families::notes(store, &wanted).await?)).await?;
        let (mut active, said_at) =
            (self.knowledge.active(&wanted).await?, families::said_at(store, &wanted).await?);
        active.sort_by_key(|claim| ids.iter().position(|id| *id == claim.id));
        let claims = active.iter().map(|claim| ClaimView::of(claim, &said_at)).collect_vec();
        let stale = self.stale_among(claims.iter().collect()).await?;
        Ok((claims, stale))
    }

    /// Has the index catch up with those of some notes that have changed. Says whether any had.
    pub(super) async fn revalidate(&self, mut notes: Vec<(PathBuf, Stamp)>) -> Result<bool> {
        if self.reliability != Reliability::Late {
            notes.truncate(CHECKED_NOTES);
        }
        let changed = move |_: &_| {
            let changed =
                notes.into_iter().filter(|(path, stamp)| Stamp::read(path).ok() != Some(*stamp));
            Ok(changed.map(|(path, _)| path).collect_vec())
        };
        let changed = self.vault.blocking(changed).await?;
        if changed.is_empty() {
            return Ok(false);
        }
        self.knowledge.index.refresh_paths(&self.vault, changed).await.map(|()| true)
    }

    pub(super) async fn stale_among(&self, mut claims: Vec<&ClaimView>) -> Result<Stale> {
        claims.retain(|claim| !claim.names.is_empty());
        claims.truncate(CHECKED_CLAIMS);
        let names = claims.iter().map(|it| (it.subject.clone(), it.names.clone())).collect();
        let (masters, location) = (Arc::clone(&self.masters), self.location.clone());
        let missing =
            self.knowledge.missing_among(names, masters, location, self.is_for_hook).await?;
        let first = |(claim, missing): (&ClaimView, Vec<String>)| {
            Some((claim.id.clone(), missing.into_iter().next()?))
        };
        Ok(claims.into_iter().zip(missing).filter_map(first).collect())
    }
}

/// Notes as they stood when they were indexed. One that could not be read has no stamp.
pub(super) fn stamps(notes: Vec<NoteRow>) -> Vec<(PathBuf, Stamp)> {
    let read = notes.into_iter().filter(|note| note.stamp != Stamp::default());
    read.map(|note| (note.path.into(), note.stamp)).collect()
}
