//! Questions about claims.

pub mod claims;
pub mod documents;
mod feedstocks;

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::{ClaimFile, Knowledge, Status};
use crate::{
    fault::{Fault, Warning},
    store::{
        jobs::stages::Backlog,
        knowledge::{
            families,
            vault::{self as sql, ClaimFilter},
        },
    },
};

#[derive(Default)]
pub struct Overview {
    pub pending_claims: u64,
    pub active_claims: u64,
    pub subjectless_claims: u64,
    pub unbrewed: Backlog,
    pub undistilled: Backlog,
    pub warnings: Vec<Warning>,
}

impl Knowledge {
    /// The active claims that cite any of these turns, the most recently changed first.
    pub async fn citing(&self, turns: &[String], include_pending: bool) -> Result<Vec<ClaimFile>> {
        self.index.refresh(&self.vault()).await?;
        let mut statuses = vec![Status::Active.name()];
        statuses.extend(include_pending.then(|| Status::Pending.name()));
        let filter =
            ClaimFilter { statuses: Some(statuses), citing: Some(turns), ..ClaimFilter::default() };
        self.index.claims(&filter).await
    }

    /// Refuses a type that the vault does not define, since filtering by it could find nothing.
    pub async fn check_type(&self, kind: &str) -> Result<()> {
        let masters = self.vault().masters().await?;
        let names = masters.type_names();
        if names.contains(&kind) {
            return Ok(());
        }
        let own_note = format!("masters/types/{kind}.md");
        bail!(match masters.warnings.iter().find(|it| it.path.ends_with(&own_note)) {
            Some(Warning { path, reason }) => Fault::Precondition(format!("mend {path}: {reason}")),
            None =>
                Fault::Invalid(format!("unknown type {kind:?}. Use one of: {}.", names.join(", "))),
        })
    }

    /// Fetches claims of any status, by id or by an unambiguous start of one.
    pub async fn get(&self, ids: &[String]) -> Result<Vec<ClaimFile>> {
        self.index.refresh(&self.vault()).await?;
        let mut found = Vec::new();
        for id in ids {
            found.push(sql::claim(&self.store, id).await?.try_into()?);
        }
        Ok(found)
    }

    /// Those of these claims that exist, of any status, as of the last look at the vault.
    pub async fn known(&self, ids: &BTreeSet<String>) -> Result<Vec<ClaimFile>> {
        families::claims(&self.store, ids).await?.into_iter().map(ClaimFile::try_from).collect()
    }

    /// The notes that are broken, doubled or stuck, as of the last look at the vault.
    pub async fn warnings(&self) -> Result<Vec<Warning>> {
        self.index.warnings().await
    }

    /// For `status`. A vault that cannot be read is a warning here, beside the last known counts.
    pub async fn overview(&self) -> Result<Overview> {
        let vault = self.vault();
        let read = async {
            self.index.refresh(&vault).await?;
            vault.masters().await
        };
        let (masters, trouble) = match read.await {
            Ok(masters) => {
                let dangling = self.dangling_links(&vault, &masters).await?;
                (masters, dangling)
            }
            Err(error) => (Default::default(), vec![Warning::new("", format!("{error:#}"))]),
        };
        let mut undistilled = Backlog::default();
        for subject in masters.subjects.values() {
            let templates = subject.documents.iter().filter_map(|name| masters.templates.get(name));
            let times = self.undistilled_times(&vault, &subject.name, templates.cloned().collect());
            let times = times.await?;
            undistilled.waiting += times.len() as u64;
            undistilled.oldest = times.into_iter().chain(undistilled.oldest).min();
        }
        let mut warnings = self.index.warnings().await?;
        let subjectless = self.index.subjectless().await?;
        let subjectless_claims = subjectless.len() as u64;
        warnings.extend(subjectless);
        warnings.extend(masters.warnings.into_iter().chain(trouble));
        Ok(Overview {
            pending_claims: self.tally(Status::Pending).await?.waiting,
            active_claims: self.tally(Status::Active).await?.waiting,
            subjectless_claims,
            unbrewed: self.tally(Status::Unbrewed).await?,
            undistilled,
            warnings,
        })
    }

    /// How many claims waited for approval at the last look.
    pub async fn pending_count(&self) -> Result<u64> {
        Ok(self.tally(Status::Pending).await?.waiting)
    }

    pub async fn tally(&self, status: Status) -> sqlx::Result<Backlog> {
        let filter = ClaimFilter { statuses: Some(vec![status.name()]), ..ClaimFilter::default() };
        sql::tally(&self.store, &filter).await
    }
}
