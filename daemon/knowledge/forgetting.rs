//! The vault's part in `forget`: feedstocks go, and claims are left for a person to judge.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::{Filed, Knowledge, vault::Edit};
use crate::store::knowledge::vault::ClaimFilter;

impl Knowledge {
    /// The claims that cite any of these turns, whatever their status.
    pub async fn all_citing(&self, turns: &[String]) -> Result<Vec<Filed>> {
        self.index.refresh(&self.vault()).await?;
        self.index.claims(&ClaimFilter { citing: Some(turns), ..ClaimFilter::default() }).await
    }

    /// The paths of the documents that rest on any of these claims.
    pub async fn documents_citing(&self, claims: &[Filed]) -> Result<Vec<String>> {
        let mut documents = self.index.documents().await?;
        documents.retain(|(_, it)| claims.iter().any(|filed| it.claims.contains(&filed.claim.id)));
        Ok(documents.into_iter().map(|(row, _)| row.path).sorted().collect())
    }

    pub async fn delete_feedstocks(&self, paths: &[PathBuf]) -> Result<()> {
        self.vault().commit(paths.iter().cloned().map(Edit::delete).collect()).await
    }
}
