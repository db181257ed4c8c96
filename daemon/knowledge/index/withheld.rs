//! Keeps the notes of excluded and forgotten turns out of the index, and so out of every reply and
//! model request. Their files stay, and lifting an exclusion brings them back.

use std::sync::atomic::Ordering;

use anyhow::Result;
use itertools::Itertools;

use super::{ClaimFile, Index, ScanScope};
use crate::{
    knowledge::{
        Claim,
        vault::{Vault, scan::Changes},
    },
    privacy::{Blocklist, Provenance, exclusions},
    store::{history::turns::Feedstock, knowledge::withheld},
};

const FORGOTTEN: &str = "its turn was forgotten, so it is left out. Run that `forget` again.";

impl Index {
    /// Reads every note again if the `[privacy]` keys have changed, or what they match.
    pub(super) async fn apply_privacy(&self, vault: &Vault) -> Result<()> {
        let due = exclusions::digest(&self.store, &self.config.current().privacy).await?;
        let mut applied = self.applied_privacy.lock().await;
        if applied.as_ref() != Some(&due) && withheld::settings(&self.store).await? != due {
            self.invalidate_stamps().await?;
            self.catch_up_with_feedstocks(vault).await?;
            self.must_settle_all.store(true, Ordering::Relaxed);
            self.scan_and_settle(vault, ScanScope::Everything).await?;
            withheld::set_settings(&self.store, &due).await?;
        }
        *applied = Some(due);
        Ok(())
    }

    /// Marks the rows of blocked feedstocks, and leaves those without their notes.
    pub(super) async fn withhold_feedstocks(&self, changes: &mut Changes<Feedstock>) -> Result<()> {
        let config = self.config.current();
        let folders = changes.read.iter().filter_map(|(_, it)| it.as_ref()?.cwd.as_deref());
        let folders = folders.unique().collect();
        let (blocklist, origins) =
            Blocklist::for_folders(&self.store, &config.privacy, folders).await?;
        // Another machine, or a backup, can bring back the feedstock of a forgotten turn.
        let forgotten = Blocklist::forgotten(&self.store).await?;
        for (row, feedstock) in &mut changes.read {
            if let Some(it) =
                feedstock.take_if(|it| blocklist.blocks(&Provenance::of_feedstock(it, &origins)))
            {
                row.content = Some(withheld::MARK.into());
                if forgotten.blocks(&Provenance::of_feedstock(&it, &origins)) {
                    row.problem = Some(FORGOTTEN.into());
                }
            }
        }
        Ok(())
    }

    /// Claims from another machine may arrive before anything has read their feedstocks.
    pub(super) async fn read_feedstocks_of(
        &self,
        vault: &Vault,
        claims: &Changes<Claim>,
    ) -> Result<()> {
        let cited = claims.read.iter().flat_map(|(_, claim)| claim).flat_map(|it| &it.feedstocks);
        let cited = cited.collect_vec();
        if !cited.is_empty()
            && self.config.current().privacy.excludes_anything()
            && withheld::any_unknown(&self.store, &cited).await?
        {
            self.catch_up_with_feedstocks(vault).await?;
        }
        Ok(())
    }

    /// Drops the claims that rest on withheld feedstocks alone, or quote one.
    pub(super) async fn withhold_claims(&self, filed: &mut Vec<ClaimFile>) -> Result<()> {
        let cited = filed.iter().flat_map(|it| &it.claim.feedstocks).collect_vec();
        let blocked = withheld::feedstocks_among(&self.store, &cited).await?;
        filed.retain(|ClaimFile { claim, .. }| {
            let cited = claim.feedstocks.iter().filter(|id| blocked.contains(*id)).collect_vec();
            cited.len() < claim.feedstocks.len() && !cited.iter().any(|id| claim.body.contains(*id))
        });
        Ok(())
    }
}
