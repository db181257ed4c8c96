//! The claims that want a person's attention, in the order in which to go through them.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use crate::{
    digest,
    fault::Warning,
    knowledge::{Claim, ClaimFile, Knowledge, Status},
    store::knowledge::vault::{self as sql, ClaimFilter},
};

pub struct Queue {
    pub claims: Vec<ClaimFile>,
    pub types: Vec<String>,
    pub subjects: Vec<String>,
    /// How many claims will join it once they are brewed.
    pub unbrewed: u64,
    /// How many more claims it has than these.
    pub left_out: u64,
    pub warnings: Vec<Warning>,
}

/// A digest of a claim's text and of what it would replace. A decision is refused if this has
/// changed since the claim was shown.
pub fn review_digest(claim: &Claim) -> i64 {
    digest::number([&claim.body].into_iter().chain(&claim.supersedes).join("\0"))
}

impl Knowledge {
    /// Refreshes the index and returns its generation. While that stays the same, so do the waiting
    /// claims. Asking costs next to nothing.
    pub async fn refreshed_generation(&self) -> Result<u64> {
        self.index.refresh(&self.vault()).await?;
        Ok(*self.generation().borrow())
    }

    /// The pending claims, and those that brew cannot take for want of a subject.
    pub async fn waiting(&self) -> Result<Queue> {
        self.index.refresh(&self.vault()).await?;
        let statuses = Some(vec![Status::Pending.name(), Status::Unbrewed.name()]);
        let found = self.index.claims(&ClaimFilter { statuses, ..ClaimFilter::default() }).await?;
        let awaits_brew =
            |it: &ClaimFile| it.claim.status() == Status::Unbrewed && it.claim.subject.is_some();
        let (unbrewed, claims): (Vec<_>, Vec<_>) = found.into_iter().partition(awaits_brew);
        Ok(Queue { unbrewed: unbrewed.len() as u64, ..self.queue_of(claims).await? })
    }

    /// Like [`Self::waiting`], but of a long queue only the start, which is much quicker to read.
    pub async fn first_waiting(&self, limit: u32) -> Result<Queue> {
        self.index.refresh(&self.vault()).await?;
        let pending = self.tally(Status::Pending).await?.waiting;
        if pending <= u64::from(limit) {
            return self.waiting().await;
        }
        let rows = sql::first_claims(&self.store, Status::Pending.name(), limit).await?;
        let subjectless = sql::paths_without_subject(&self.store, Status::Unbrewed.name()).await?;
        let left_out = pending + subjectless.len() as u64 - u64::from(limit);
        let claims = rows.into_iter().map(ClaimFile::try_from).collect::<Result<_>>()?;
        Ok(Queue { left_out, ..self.queue_of(claims).await? })
    }

    /// The approved claims that are possibly stale.
    pub async fn stale(&self, cwd: Option<PathBuf>) -> Result<Queue> {
        self.index.refresh(&self.vault()).await?;
        let ids = self.stale_ids(cwd).await?;
        let filter = ClaimFilter { ids: Some(&ids), ..ClaimFilter::default() };
        self.queue_of(self.index.claims(&filter).await?).await
    }

    async fn queue_of(&self, mut claims: Vec<ClaimFile>) -> Result<Queue> {
        claims.sort_by_cached_key(|ClaimFile { claim, .. }| {
            (claim.subject.is_none(), claim.subject.clone(), claim.created, claim.id.clone())
        });
        let masters = self.vault().masters().await?;
        Ok(Queue {
            claims,
            types: masters.type_names().into_iter().map(str::to_owned).collect(),
            subjects: masters.subjects.into_keys().collect(),
            unbrewed: 0,
            left_out: 0,
            warnings: self.index.warnings().await?,
        })
    }
}
