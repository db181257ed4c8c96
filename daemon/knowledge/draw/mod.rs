//! From turns to feedstocks and unbrewed claims.
//!
//! A draft summarises each turn. Extraction then reads whole sessions for claims. Each call's work
//! is committed as it ends, so a cancelled run keeps it.

mod answers;
mod batch;
mod estimate;
mod plan;
mod prior_context;
mod retry;
mod selection;
mod subjects;
mod view;

use anyhow::Result;

use self::{batch::Drawer, subjects::TurnSubjects};
pub use self::{estimate::Estimate, plan::TURNS_PER_DRAFT, selection::Selection};
use super::{
    Caller, Knowledge, Spend,
    stage::{self, StageContext},
    vault::Vault,
};
use crate::{
    fault::{Warning, explain},
    model::{Blame, Stage},
    store::{
        history::{logs, undrawn},
        knowledge::{
            parked,
            vault::{self as sql, Folder},
        },
    },
};

/// Bounds the dialogue that is in memory at once.
const TURNS_PER_QUERY: usize = 200;
/// For automatic work. A script or another tool can start sessions without end.
const HEADLESS_TURNS_A_DAY: u32 = 50;

#[derive(Default)]
pub struct Report {
    pub turns_selected: u64,
    /// Turns of the same logs that are still not drawn.
    pub turns_pending: u64,
    pub subjects_added: u64,
    pub tally: Tally,
    pub spend: Spend,
    pub source_failures: Vec<Warning>,
    pub warnings: Vec<Warning>,
}

/// What became of some turns.
#[derive(Default)]
pub struct Tally {
    /// Feedstocks that are new.
    pub acquired: u64,
    pub drafted: u64,
    pub extracted: u64,
    pub claims_created: u64,
    /// Claims that did not pass our checks.
    pub claims_dropped: u64,
    pub failures: Vec<Failure>,
    /// The failed turns that later draws will pass over.
    pub parked: u64,
    /// Turns that failed while the model answered for others, and are yet to be tried again.
    suspects: Vec<Failure>,
    /// Turns that are yet to be shown again, with more of what came before them.
    unresolved: Vec<String>,
    /// Turns whose call was dropped, because it held something that is being forgotten.
    interrupted: Vec<String>,
    /// Bare greetings, which need no extraction after their draft.
    greetings: Vec<String>,
}

/// A turn that stays where it was, for the next run.
pub struct Failure {
    pub feedstock: String,
    pub phase: Phase,
    pub reason: String,
    /// Whether it counts towards parking the turn. Not if the backend or the vault is at fault.
    may_be_the_turn: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Draft,
    Extract,
}

/// The turns that a selection picks, and why others were left out.
struct Chosen {
    ids: Vec<String>,
    /// How many turns there were to choose from.
    candidates: u64,
    source_failures: Vec<Warning>,
    /// The broken subjects that some of the candidates wait for.
    awaited: Vec<Warning>,
}

impl Knowledge {
    pub async fn draw(&self, selection: Selection, caller: Caller<'_>) -> Result<Report> {
        let (vault, config) = (self.vault(), self.config.current());
        let again = selection.again;
        let Chosen { ids, candidates, source_failures, awaited } =
            self.choose_turns(&vault, selection, caller.variables.is_none()).await?;
        let run = self.start_run(&caller);
        run.begin("Drawing turns", ids.len())?;
        let mut report =
            Report { turns_selected: ids.len() as u64, source_failures, ..Report::default() };
        if !ids.is_empty() {
            vault.add_default_masters().await?;
            let mut masters = vault.masters().await?;
            subjects::ensure_types(&masters)?;
            let known_subjects = masters.subjects.len();
            let places = TurnSubjects::register(&self.store, &vault, &mut masters, &ids).await?;
            report.subjects_added = (masters.subjects.len() - known_subjects) as u64;

            let guides = vault.guides("knowledge").await?;
            let stage = StageContext {
                knowledge: self,
                vault: &vault,
                run: &run,
                masters: &masters,
                guides,
            };
            let drawer = Drawer {
                stage,
                places: &places,
                config: &config.draw,
                selected: ids.iter().collect(),
            };
            if let Some(before) = again {
                drawer.reopen(&ids, before).await?;
            }
            report.tally = drawer.draw_all(&ids).await?;
            report.warnings.clone_from(&masters.warnings);
            self.index.refresh(&vault).await?;
        }
        report.warnings.retain(|it| awaited.iter().all(|fuller| fuller.path != it.path));
        report.warnings.extend(awaited);
        report.turns_pending = candidates - report.tally.extracted - report.tally.parked;
        report.spend = run.spend(&[Stage::Draft, Stage::Extract]);
        report.warnings.extend(self.index.warnings().await?);
        report.warnings.extend(self.index.subjectless().await?);
        Ok(report)
    }

    async fn choose_turns(
        &self,
        vault: &Vault,
        selection: Selection,
        is_automatic: bool,
    ) -> Result<Chosen> {
        self.index.refresh_all(vault).await?;
        let damage = logs::damage(&self.store).await?;
        let sources = self.config.current().sources.clone();
        let resolve = move |_: &_| {
            let selection = selection.resolve(&sources, chrono::Utc::now())?;
            // Logs that failed are listed before those that only have bad lines.
            let failed = damage.warnings.into_iter().take(damage.failed_logs.try_into()?);
            let failed: Vec<_> =
                failed.filter(|it| selection.covers_file(it.path.as_ref())).collect();
            Ok((selection, failed))
        };
        let (selection, source_failures) = vault.blocking(resolve).await?;

        // A broken feedstock cannot be rewritten, so drawing its turn would only waste calls.
        let broken = sql::broken_in(&self.store, Folder::Feedstocks).await?;
        let parked = parked::list(&self.store).await?.into_iter().map(|it| it.turn);
        let skipped: Vec<_> = broken.into_iter().map(|it| it.id).chain(parked).collect();
        let conditions = selection.conditions(&skipped);
        let may_drop_some = is_automatic || !vault.masters().await?.broken_subjects.is_empty();
        let limit = selection.max.filter(|_| !may_drop_some);
        let (count, mut candidates) = tokio::try_join!(
            undrawn::count(&self.store, &conditions),
            undrawn::list(&self.store, &conditions, limit, selection.oldest_first)
        )?;
        let ids: Vec<_> = candidates.iter().map(|turn| turn.id.clone()).collect();
        // Turns that wait for a broken subject are dropped before `max` is applied, or they could
        // use it up in every run.
        let waiting = subjects::blocked_by_broken_subjects(&self.store, vault, &ids).await?;
        candidates.retain(|turn| !waiting.turns.contains(&turn.id));
        if is_automatic && candidates.iter().any(|turn| turn.headless) {
            let day_ago = chrono::Utc::now() - chrono::TimeDelta::days(1);
            let drafted = undrawn::headless_drafted_since(&self.store, day_ago).await?;
            let mut room = drafted..HEADLESS_TURNS_A_DAY;
            candidates.retain(|turn| !turn.headless || turn.acquired || room.next().is_some());
        }
        Ok(Chosen {
            ids: selection.pick(&candidates),
            // A turn may have finished between the two queries.
            candidates: count.max(ids.len() as u64),
            source_failures,
            awaited: waiting.warnings,
        })
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.acquired += other.acquired;
        self.drafted += other.drafted;
        self.extracted += other.extracted;
        self.claims_created += other.claims_created;
        self.claims_dropped += other.claims_dropped;
        self.failures.extend(other.failures);
        self.parked += other.parked;
        self.suspects.extend(other.suspects);
        self.unresolved.extend(other.unresolved);
        self.interrupted.extend(other.interrupted);
        self.greetings.extend(other.greetings);
    }
}

impl Failure {
    fn new(feedstock: &str, phase: Phase, error: &anyhow::Error) -> Self {
        let may_be_the_turn = stage::blame(error) == Some(Blame::Request);
        Self { feedstock: feedstock.to_owned(), phase, reason: explain(error), may_be_the_turn }
    }
}

impl Phase {
    fn stage(self) -> Stage {
        match self {
            Self::Draft => Stage::Draft,
            Self::Extract => Stage::Extract,
        }
    }
}
