//! Erases history for good: from the databases' bytes, the vault, the ledger and the wikis'
//! transcripts, and from every later reading of the logs.
//!
//! Every step is safe to run twice. A run leaves a note of its rules until it has ended, so the next
//! daemon finishes one that was cut short.

mod target;

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use self::target::possible_ids;
pub use self::target::{Repository, Target};
use crate::{
    almanac::Almanac,
    digest,
    fault::Fault,
    fs::files::{self, if_found, temp_files},
    ingest::Ingest,
    knowledge::{CitingNotes, Knowledge},
    ledger::{Ledger, LocatedRow},
    privacy::{Blocklist, Rule, RuleScope},
    progress::Reporter,
    store::{
        Store,
        history::turns::Role,
        knowledge::parked,
        privacy::{
            forgotten::{self, TurnMetadata},
            lookup::Lookup,
            scrub,
        },
    },
};

/// In the state folder, with a file for each run.
const UNFINISHED: &str = "unfinished-forgets";

/// All that goes.
pub struct Erasure {
    pub blocklist: Blocklist,
    turns: Vec<TurnMetadata>,
    pub notes: CitingNotes,
    pub ledger_rows: Vec<LocatedRow>,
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
    /// Brings the index up to date. A vault that cannot be read is no reason to keep the rest.
    pub async fn catch_up(&self) -> Result<()> {
        let reporter = Reporter::default();
        let (logs, _) =
            tokio::join!(self.ingest.catch_up(&reporter), self.knowledge.rescan_claims());
        logs
    }

    /// Changes nothing. The index should have caught up first.
    pub async fn plan(&self, target: Target) -> Result<Erasure> {
        let names_a_repository =
            matches!(target, Target::Span { repository: Some(_), before: None });
        let (blocklist, unknown_ids) = self.blocklist_for(target).await?;
        let erasure = self.erasure_for(blocklist, unknown_ids).await?;
        let Erasure { blocklist, turns, notes, ledger_rows, .. } = &erasure;
        let is_empty = turns.is_empty() && notes.feedstocks.is_empty() && ledger_rows.is_empty();
        ensure!(
            !(names_a_repository && is_empty)
                || Blocklist::forgotten(self.store).await?.shares_a_place_with(blocklist),
            Fault::NotFound(
                "no turn is known from there. `stillroom session list` shows where sessions ran."
                    .into()
            )
        );
        Ok(erasure)
    }

    /// Do not drop this midway: the turns would stay readable until the next catch-up.
    pub async fn erase(&self, plan: Erasure) -> Result<Erasure> {
        let sessions = plan.turns.iter().map(|turn| turn.session.clone()).collect();
        let locks = [self.knowledge.leases.lock().await, self.almanac.leases.lock().await];
        for lock in &locks {
            lock.revoke(&sessions).await;
        }
        let rules = serde_json::to_string(&plan.blocklist.rules().collect_vec())?;
        let note = self.store.folder().join(UNFINISHED).join(digest::short(&rules));
        files::replace(&note, rules)?;
        // A draw or a capture may have written more before it stopped.
        let mut erasure = self.erasure_for(plan.blocklist, plan.unknown_ids).await?;

        // These come before the rules, since nothing would lead to them afterwards.
        let files = delete_all(erasure.transcripts.iter().chain(&self.store.corrupt_indexes()));
        let ids = erasure.turns.iter().map(|turn| turn.id.clone()).collect_vec();
        parked::unpark(self.store, &ids).await?;

        let gists = erasure.turns.iter().map(|turn| turn.gist).collect();
        let rules = erasure.blocklist.rules().cloned().chain([Rule::Imports { gists }]).collect();
        Blocklist::new(rules).record(self.store).await?;
        // Only now can no more rows be added.
        erasure.ledger_rows = self.ledger.rows_blocked_by(&erasure.blocklist).await?;
        // A vault or a ledger that cannot be written is no reason to keep the rest.
        let notes = self.knowledge.erase(&erasure.notes).await;
        let rows = self.ledger.remove(&erasure.ledger_rows).await;
        self.ingest.catch_up(&Reporter::default()).await?;
        let reindexed = self.knowledge.reindex_after_erasing(notes.is_ok()).await;
        let notes = notes.and(reindexed);
        scrub::soon(self.store).await?;
        notes.and(rows).and(files).context(
            "the dialogue is forgotten and no longer served, but some of its files are left. Mend \
             this, and run the command again",
        )?;
        if_found(fs::remove_file(note))?;
        Ok(erasure)
    }

    /// The rules of each run that was cut short.
    pub fn unfinished(&self) -> Vec<Blocklist> {
        let notes =
            fs::read_dir(self.store.folder().join(UNFINISHED)).into_iter().flatten().flatten();
        let (drafts, notes): (Vec<_>, Vec<_>) =
            notes.map(|it| it.path()).partition(|it| temp_files::is_temp_file(it));
        temp_files::remove(drafts);
        let rules =
            notes.iter().filter_map(|note| serde_json::from_slice(&fs::read(note).ok()?).ok());
        rules.map(Blocklist::new).collect()
    }

    pub async fn resume(&self, blocklist: Blocklist) -> Result<()> {
        self.erase(self.erasure_for(blocklist, Vec::new()).await?).await.map(drop)
    }

    async fn erasure_for(&self, blocklist: Blocklist, unknown_ids: Vec<String>) -> Result<Erasure> {
        let turns = self.turns_blocked_by(&blocklist).await?;
        let ledger_rows = self.ledger.rows_blocked_by(&blocklist).await?;
        // Rules and rows still name a turn that was forgotten before, or whose log is gone.
        let in_rules = blocklist.rules().filter_map(Rule::turn);
        let rows = ledger_rows.iter().map(|it| &it.row);
        let in_rows = rows.filter_map(|row| row.text("session").zip(row.text("source_turn_id")));
        let ids = in_rules.chain(in_rows).unique().flat_map(possible_ids);
        let ids = ids.chain(turns.iter().map(|turn| turn.id.clone())).collect();
        let feedstocks = turns.iter().filter_map(|turn| turn.note.as_ref()).map_into().collect();
        let notes = self.knowledge.notes_resting_on(&blocklist, ids, feedstocks).await?;
        let transcripts = self.almanac.transcripts_of(&turns).await?;
        Ok(Erasure { blocklist, turns, notes, ledger_rows, transcripts, unknown_ids })
    }

    /// Where else the repositories inside a named folder have history: in other worktrees and clones.
    pub async fn other_folders(&self, erasure: &Erasure) -> Result<Vec<String>> {
        let places = erasure.blocklist.rules().filter_map(Rule::place);
        let folders = places.filter_map(RuleScope::within).collect_vec();
        let is_inside =
            |root: &String| folders.iter().any(|folder| PathBuf::from(root).starts_with(folder));
        let inside =
            erasure.turns.iter().filter(|turn| turn.repo_root.as_ref().is_some_and(is_inside));
        let names =
            inside.flat_map(|turn| turn.repo_root.iter().chain(&turn.repo)).unique().collect_vec();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let is_related = |turn: &TurnMetadata| {
            turn.repo_root.iter().chain(&turn.repo).any(|it| names.contains(&it))
        };
        let others = self.turns(None, is_related).await?.into_iter().filter_map(|turn| turn.cwd);
        Ok(others.filter(|cwd| !is_inside(cwd)).sorted().dedup().collect())
    }

    async fn turns_blocked_by(&self, blocklist: &Blocklist) -> Result<Vec<TurnMetadata>> {
        self.turns(blocklist.lookup(), |turn| blocklist.blocks(&turn.into())).await
    }

    /// The turns of the index and of the archive that a lookup finds, and that pass a test.
    async fn turns(
        &self,
        lookup: Option<Lookup>,
        keep: impl Fn(&TurnMetadata) -> bool,
    ) -> Result<Vec<TurnMetadata>> {
        let mut turns = forgotten::archived(self.store, lookup.as_ref(), &keep).await?;
        turns.extend(forgotten::indexed(self.store, lookup.as_ref(), &keep).await?);
        let by_id: BTreeMap<_, _> = turns.into_iter().map(|turn| (turn.id.clone(), turn)).collect();
        Ok(by_id.into_values().collect())
    }
}

impl Erasure {
    /// The turns that a person would count: not their copies, nor their subagents' work, unless
    /// that is all there is.
    pub fn counted_turns(&self) -> Vec<&TurnMetadata> {
        let is_own = |turn: &TurnMetadata| turn.role.is_none_or(|role| role == Role::Own);
        let has_own = self.turns.iter().any(is_own);
        self.turns.iter().filter(|turn| is_own(turn) || !has_own).collect()
    }
}

/// Tries every one, and names those that are left.
fn delete_all<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<()> {
    let failure = |path: &PathBuf| {
        if_found(fs::remove_file(path)).err().map(|error| format!("{}: {error}", path.display()))
    };
    let left = paths.filter_map(failure).join(", ");
    ensure!(left.is_empty(), "cannot delete {left}");
    Ok(())
}
