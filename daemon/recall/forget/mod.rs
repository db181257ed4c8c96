//! Erases history for good: from the databases' bytes, from the vault's feedstocks, from the wikis'
//! transcripts, and from every later reading of the logs. Claims, documents and ledger rows are
//! the user's, so those are only listed.

mod remains;
mod target;

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

pub use self::{
    remains::Remains,
    target::{Repository, Target},
};
use crate::{
    almanac::Almanac,
    fault::Fault,
    fs::files::if_found,
    ingest::Ingest,
    knowledge::Knowledge,
    ledger::Ledger,
    privacy::Blocklist,
    progress::Reporter,
    store::{
        Store,
        history::turns::Role,
        knowledge::parked,
        privacy::{
            forgotten::{self, Outline},
            scrub,
        },
    },
};

/// What a target comes to.
pub struct Erasure {
    blocklist: Blocklist,
    turns: Vec<Outline>,
    pub feedstocks: Vec<PathBuf>,
    pub transcripts: Vec<PathBuf>,
    /// The ids that match nothing. Each is taken for a session whose log may yet turn up.
    pub unknown_ids: Vec<String>,
}

pub struct Eraser<'a> {
    pub store: &'a Store,
    pub ingest: &'a Ingest,
    pub knowledge: &'a Knowledge,
    pub ledger: &'a Ledger,
    pub almanac: &'a Almanac,
}

impl Eraser<'_> {
    /// Changes nothing. The index should have caught up first.
    pub async fn plan(&self, target: Target) -> Result<Erasure> {
        let names_a_repository =
            matches!(target, Target::Span { repository: Some(_), before: None });
        let (blocklist, unknown_ids) = self.blocklist_for(target).await?;
        let erasure = self.erasure_for(blocklist, unknown_ids).await?;
        if names_a_repository && erasure.turns.is_empty() {
            ensure!(
                Blocklist::forgotten(self.store).await?.shares_a_place_with(&erasure.blocklist)
                    || !self.ledger.rows_blocked_by(&erasure.blocklist).await?.is_empty(),
                Fault::NotFound(
                    "no turn is known from there. `stillroom session list` shows where sessions ran."
                        .into()
                )
            );
        }
        Ok(erasure)
    }

    /// Do not drop this midway: the turns would stay readable until the next catch-up.
    /// Once the rules are recorded, that one clears the databases even after a crash.
    pub async fn erase(&self, plan: Erasure) -> Result<Erasure> {
        let sessions = plan.turns.iter().map(|turn| turn.session.clone()).collect();
        let locks = [self.knowledge.leases.lock().await, self.almanac.leases.lock().await];
        for lock in &locks {
            lock.revoke(&sessions).await;
        }
        // A draw or a capture may have written more before it stopped.
        let erasure = self.erasure_for(plan.blocklist, plan.unknown_ids).await?;

        // These come first, since nothing would lead to them again.
        let transcripts_deleted = delete_all(&erasure.transcripts);
        parked::unpark(self.store, &ids(&erasure.turns)).await?;

        erasure.blocklist.record(self.store).await?;
        // A vault that cannot be written is no reason to keep the dialogue.
        let deleted = self.knowledge.delete_feedstocks(&erasure.feedstocks).await;
        self.ingest.catch_up(&Reporter::default()).await?;
        // Even with no new rule, notes that quoted the turns may have been deleted since.
        scrub::now(self.store).await?;
        deleted.context(
            "the dialogue is forgotten, but its feedstocks are left. `stillroom sync`, then \
             `stillroom status`, lists them for you to delete",
        )?;
        transcripts_deleted.map(|()| erasure)
    }

    /// All that a blocklist blocks and that is ours to erase.
    async fn erasure_for(&self, blocklist: Blocklist, unknown_ids: Vec<String>) -> Result<Erasure> {
        let turns = self.turns(|turn| blocklist.blocks(&turn.into())).await?;
        let feedstocks = turns.iter().filter_map(|turn| turn.note.as_ref()).map_into().collect();
        let transcripts = self.almanac.transcripts_of(&turns).await?;
        Ok(Erasure { blocklist, turns, feedstocks, transcripts, unknown_ids })
    }

    /// The turns of the index and of the archive that pass a test.
    async fn turns(&self, keep: impl Fn(&Outline) -> bool) -> Result<Vec<Outline>> {
        let mut turns = forgotten::archived(self.store, &keep).await?;
        turns.extend(forgotten::indexed(self.store, &keep).await?);
        let by_id: BTreeMap<_, _> = turns.into_iter().map(|turn| (turn.id.clone(), turn)).collect();
        Ok(by_id.into_values().collect())
    }
}

impl Erasure {
    /// The turns that a person would count: not their copies, nor their subagents' work, unless
    /// that is all there is.
    pub fn counted_turns(&self) -> Vec<&Outline> {
        let is_own = |turn: &Outline| turn.role.is_none_or(|role| role == Role::Own);
        let has_own = self.turns.iter().any(is_own);
        self.turns.iter().filter(|turn| is_own(turn) || !has_own).collect()
    }
}

fn ids(turns: &[Outline]) -> Vec<String> {
    turns.iter().map(|turn| turn.id.clone()).collect()
}

/// Tries every one, and names those that are left.
fn delete_all(transcripts: &[PathBuf]) -> Result<()> {
    let failure = |path: &PathBuf| {
        if_found(fs::remove_file(path)).err().map(|error| format!("{}: {error}", path.display()))
    };
    let left = transcripts.iter().filter_map(failure).join(", ");
    ensure!(left.is_empty(), "the dialogue is forgotten, but delete its transcripts: {left}");
    Ok(())
}
