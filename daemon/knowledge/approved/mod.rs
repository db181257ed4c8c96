//! The approved claims, held so that a hook's time does not grow with the vault.
//!
//! What is kept here only picks the candidates. Before any is given, its note and the notes that
//! could supersede it are looked at again, so a withdrawal holds even if its event is late.

mod briefing;
mod cache;
mod stock;
mod ties;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use itertools::Itertools;

pub use self::{
    briefing::{Brief, Briefing, Listed, Opening},
    cache::Cache,
    stock::{Card, Stock},
};
use super::{
    Claim, Filed, Inject, Knowledge, Status,
    note::Subject,
    staleness::Inspector,
    subject::Location,
    vault::{Masters, Vault},
    watch::Sight,
};
use crate::{
    stamp::Stamp,
    store::{
        families,
        vault::{self as sql, ClaimFilter},
    },
};

/// What an injection reads of the user's code to judge staleness.
const INSPECTED_BYTES: u64 = 1 << 20;

/// The vault as it is seen from one folder.
pub struct Outlook<'a> {
    knowledge: &'a Knowledge,
    vault: Vault,
    sight: Sight,
    masters: Arc<Masters>,
    location: Location,
}

/// A claim that was active a moment ago.
pub struct Vouched {
    pub claim: Listed,
    pub is_stale: bool,
}

/// Notes, and how they stood when they were indexed.
type Stamps = Vec<(PathBuf, Stamp)>;

impl Knowledge {
    pub async fn outlook(&self, folder: &Path) -> Result<Outlook<'_>> {
        let (vault, folder) = (self.vault(), folder.to_owned());
        let locate = vault.blocking(|_| Ok(Location::of(Some(folder))));
        let (sight, location) = tokio::try_join!(self.index.follow_hints(&vault), locate)?;
        let masters = self.cached_masters(&vault).await?;
        Ok(Outlook { knowledge: self, vault, sight, masters, location })
    }

    /// How many claims waited for approval at the last look.
    pub async fn pending_count(&self) -> Result<u64> {
        let statuses = Some(vec![Status::Pending.name()]);
        let filter = ClaimFilter { statuses, ..ClaimFilter::default() };
        Ok(sql::tally(&self.store, &filter).await?.waiting)
    }

    async fn family_stamps(&self, ids: &BTreeSet<String>) -> Result<Stamps> {
        let notes = families::notes(&self.store, ids).await?;
        Ok(notes.into_iter().map(|note| (note.path.into(), note.stamp)).collect())
    }
}

impl Outlook<'_> {
    /// The top of the repository around the folder.
    pub fn top(&self) -> Option<&Path> {
        self.location.repository.as_ref().map(|repository| repository.top.as_path())
    }

    /// The claims of the folder's subjects, and of those that every session is given.
    pub async fn stocks(&self) -> Result<Vec<Arc<Stock>>> {
        let mut stocks = Vec::new();
        for (subject, _) in self.subjects() {
            stocks.push(self.knowledge.cached_stock(&subject.name).await?);
        }
        Ok(stocks)
    }

    /// Those of some claims that are still active, in the same order.
    pub async fn vouch(&self, ids: &[String]) -> Result<Vec<Vouched>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let (store, wanted) = (&self.knowledge.store, BTreeSet::from_iter(ids.iter().cloned()));
        self.confirm(Arc::new(self.knowledge.family_stamps(&wanted).await?), usize::MAX).await?;
        let filed = families::claims(store, &wanted).await?.into_iter().map(Filed::try_from);
        let claims: Vec<Claim> = filed.map_ok(|filed| filed.claim).try_collect()?;
        let active = claims.iter().filter(|claim| claim.status() == Status::Active);
        let ordered = active.sorted_by_key(|claim| ids.iter().position(|id| *id == claim.id));
        let listed = ordered.map(Listed::of).collect_vec();
        let stale = self.stale_among(listed.iter().collect()).await?;
        let vouched = |claim: Listed| Vouched { is_stale: stale.contains(&claim.id), claim };
        Ok(listed.into_iter().map(vouched).collect())
    }

    /// Each with whether the folder is one of its own.
    fn subjects(&self) -> Vec<(&Subject, bool)> {
        let is_always_given = |subject: &Subject| {
            let mut templates =
                subject.documents.iter().filter_map(|it| self.masters.templates.get(it));
            templates.any(|template| template.inject == Some(Inject::Always))
        };
        let subjects = self.masters.subjects.values().map(|it| (it, self.location.belongs_to(it)));
        subjects.filter(|&(subject, is_here)| is_here || is_always_given(subject)).collect()
    }

    /// Whether the first so many notes are as the index has them. If not, it catches up.
    async fn confirm(&self, stamps: Arc<Stamps>, most: usize) -> Result<bool> {
        let look = move |_: &_| {
            let changed = stamps.iter().take(most).filter(|(path, stamp)| {
                // A note that could not be read has no stamp.
                *stamp != Stamp::default() && Stamp::read(path).ok() != Some(*stamp)
            });
            Ok(changed.map(|(path, _)| path.clone()).collect_vec())
        };
        let changed = self.vault.blocking(look).await?;
        let is_confirmed = changed.is_empty();
        if !is_confirmed {
            self.knowledge.index.refresh_paths(&self.vault, changed).await?;
        }
        Ok(is_confirmed)
    }

    /// The ids of those that are possibly stale.
    async fn stale_among(&self, claims: Vec<&Listed>) -> Result<BTreeSet<String>> {
        let claims =
            claims.into_iter().filter(|claim| !claim.footprint.is_empty()).cloned().collect_vec();
        if claims.is_empty() {
            return Ok(BTreeSet::new());
        }
        let (masters, location) = (Arc::clone(&self.masters), self.location.clone());
        let readings = Arc::clone(&self.knowledge.cache.readings);
        let inspect = move |_: &_| {
            let mut inspector = Inspector::new(location, INSPECTED_BYTES).remembering(readings);
            let stale = claims.into_iter().filter(|claim| {
                let subject = masters.subjects.get(&claim.subject);
                subject.is_some_and(|it| !inspector.inspect_files(it, &claim.footprint).is_empty())
            });
            Ok(stale.map(|claim| claim.id).collect())
        };
        self.vault.blocking(inspect).await
    }
}
