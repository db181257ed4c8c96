//! From turns to feedstocks and unbrewed claims.
//!
//! A draft summarises each turn and says whether it settled anything; only those that did are
//! read again for claims. Each batch commits as it ends, so a cancelled run keeps its work.

mod answers;
mod batch;
mod evidence;
mod places;
mod selection;

use std::collections::HashSet;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, stream};

pub use self::selection::Selection;
use self::{batch::Drawer, places::Places};
use super::{Caller, Knowledge, Spend};
use crate::{
    fault::{Fault, Warning},
    model::Stage,
    store::{
        logs, turns,
        vault::{self as sql, Folder},
    },
};

const TURNS_PER_BATCH: usize = 20;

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
}

/// A turn that stays where it was, for the next run.
pub struct Failure {
    pub feedstock: String,
    pub phase: Phase,
    pub reason: String,
}

#[derive(Clone, Copy)]
pub enum Phase {
    Draft,
    Extract,
}

impl Knowledge {
    pub async fn draw(&self, selection: Selection, caller: Caller<'_>) -> Result<Report> {
        let (vault, config) = (self.vault(), self.config.current());
        self.index.refresh_all(&vault).await?;
        let damage = logs::damage(&self.store).await?;
        let sources = config.sources.clone();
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
        let feedstocks = sql::stamps(&self.store, Folder::Feedstocks).await?;
        let broken: HashSet<_> =
            feedstocks.into_iter().filter(|it| it.problem.is_some()).map(|it| it.id).collect();
        let mut candidates = turns::undrawn(&self.store).await?;
        candidates.retain(|turn| selection.covers(turn) && !broken.contains(&turn.id));
        let ids = selection.pick(&candidates);

        let run = self.start_run(&caller);
        run.begin("Drawing turns", ids.len())?;
        let mut report =
            Report { turns_selected: ids.len() as u64, source_failures, ..Report::default() };
        if !ids.is_empty() {
            vault.add_default_masters().await?;
            let mut masters = vault.masters().await?;
            let hint =
                "no type in the vault's masters/types can be read. `stillroom status` says why.";
            ensure!(!masters.types.is_empty(), Fault::Precondition(hint.to_owned()));
            let known_subjects = masters.subjects.len();
            let places = Places::register(&self.store, &vault, &mut masters, &ids).await?;
            report.subjects_added = (masters.subjects.len() - known_subjects) as u64;

            let drawer = Drawer {
                knowledge: self,
                vault: &vault,
                run: &run,
                masters: &masters,
                places: &places,
                guides: vault.guides("knowledge").await?,
                context_turns: config.draw.context_turns,
            };
            let batches: Vec<_> = ids.chunks(TURNS_PER_BATCH).map(|ids| drawer.draw(ids)).collect();
            let mut tallies = stream::iter(batches).buffer_unordered(config.draw.concurrency.get());
            while let Some(tally) = tallies.next().await {
                report.tally.add(tally?);
            }
            report.warnings.clone_from(&masters.warnings);
            self.index.refresh(&vault).await?;
        }
        report.turns_pending = candidates.len() as u64 - report.tally.extracted;
        report.spend = run.spend(&[Stage::Draft, Stage::Extract]);
        report.warnings.extend(self.index.warnings().await?);
        report.warnings.extend(self.index.subjectless().await?);
        Ok(report)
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
    }

    fn fail(&mut self, feedstock: &str, phase: Phase, error: &anyhow::Error) {
        self.failures.push(Failure {
            feedstock: feedstock.to_owned(),
            phase,
            reason: format!("{error:#}"),
        });
    }
}
