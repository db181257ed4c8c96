//! The few claims that were picked for a prompt or a file, and whether they still stand.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Result;
use itertools::Itertools;

use super::{Listed, Outlook, second_look::Basis};
use crate::{knowledge::Knowledge, store::knowledge::families};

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
