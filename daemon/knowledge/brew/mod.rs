//! Relates newly drawn claims to those their subject has, and leaves them for a person to review.

mod plan;
mod question;

use std::{collections::HashMap, path::PathBuf};

use anyhow::Result;
use chrono::Utc;
use futures_util::{StreamExt, stream};
use itertools::Itertools;

use self::{
    plan::{Chronology, Resolution},
    question::Question,
};
use super::{
    Caller, Knowledge, Spend, Status,
    lifecycle::Claims,
    request,
    run::{self, Run},
    vault::{Edit, Masters, Vault},
};
use crate::{
    fault::Warning,
    model::{Blame, Stage},
    store::vault::{self as sql, ClaimFilter},
};

const INPUTS_PER_CALL: usize = 40;

#[derive(Default)]
pub struct Report {
    pub subjects_selected: u64,
    /// Subjects that still have unbrewed claims.
    pub subjects_pending: u64,
    pub subjects_processed: u64,
    /// Leaves out those whose inputs were only dropped.
    pub changed_subjects: Vec<String>,
    pub spend: Spend,
    pub failures: Vec<Failure>,
    pub warnings: Vec<Warning>,
}

pub struct Failure {
    pub subject: String,
    pub reason: String,
}

impl Knowledge {
    /// Brews the first `max` subjects that have work, by name.
    pub async fn brew(&self, max: Option<usize>, caller: Caller<'_>) -> Result<Report> {
        let vault = self.vault();
        self.index.refresh_all(&vault).await?;
        let waiting = sql::subjects_with(&self.store, Status::Unbrewed.name()).await?;
        let subjects = &waiting[..waiting.len().min(max.unwrap_or(usize::MAX))];
        let run = self.start_run(&caller);
        run.begin("Brewing subjects", subjects.len())?;
        if !subjects.is_empty() {
            vault.add_default_masters().await?;
        }
        let (masters, guides) = (vault.masters().await?, vault.guides("knowledge").await?);

        let mut report = Report { subjects_selected: subjects.len() as u64, ..Report::default() };
        let brewer =
            Brewer { knowledge: self, vault: &vault, run: &run, masters: &masters, guides };
        let jobs = subjects
            .iter()
            .map(|subject| async { (subject.clone(), brewer.brew(subject).await) })
            .collect_vec();
        let concurrency = self.config.current().draw.concurrency.get();
        let mut outcomes = stream::iter(jobs).buffer_unordered(concurrency);
        while let Some((subject, outcome)) = outcomes.next().await {
            run.advance(1);
            match outcome {
                Ok(changed) => {
                    report.subjects_processed += 1;
                    report.changed_subjects.extend(changed.then_some(subject));
                }
                Err(error) if run.postpones(&error) => {}
                Err(error) => {
                    report.failures.push(Failure { subject, reason: format!("{error:#}") })
                }
            }
        }
        self.index.refresh(&vault).await?;
        report.changed_subjects.sort();
        report.subjects_pending = waiting.len() as u64 - report.subjects_processed;
        report.spend = run.spend(&[Stage::Brew]);
        report.warnings = [masters.warnings.clone(), self.index.warnings().await?].concat();
        report.warnings.extend(self.index.subjectless().await?);
        Ok(report)
    }
}

struct Brewer<'a> {
    knowledge: &'a Knowledge,
    vault: &'a Vault,
    run: &'a Run<'a>,
    masters: &'a Masters,
    guides: Vec<String>,
}

impl Brewer<'_> {
    /// Commits a batch of inputs at a time, oldest first. Returns whether any of them was kept.
    async fn brew(&self, subject: &str) -> Result<bool> {
        let filter = ClaimFilter { subject: Some(subject), ..ClaimFilter::default() };
        let filed = self.knowledge.index.claims(&filter).await?;
        let paths: HashMap<_, _> =
            filed.iter().map(|it| (it.claim.id.clone(), it.path.clone())).collect();
        let mut claims: Claims =
            filed.into_iter().map(|it| (it.claim.id.clone(), it.claim)).collect();
        let chronology = Chronology(sql::cited_turns(&self.knowledge.store, subject).await?);

        let (mut changed, mut most) = (false, INPUTS_PER_CALL);
        loop {
            let unbrewed = claims.values().filter(|claim| claim.status() == Status::Unbrewed);
            let inputs = unbrewed.sorted_by_key(|claim| chronology.of(claim)).collect_vec();
            let batches = request::batches(&inputs, most, request::claim_size);
            let Some(batch) = batches.first() else { return Ok(changed) };

            let resolutions = match self.resolve(subject, Question::new(batch, &claims)).await {
                Err(error) if batch.len() > 1 && run::blame(&error) == Some(Blame::Budget) => {
                    most = batch.len() / 2;
                    continue;
                }
                other => other?,
            };
            let after = plan::apply(&claims, resolutions, &chronology, Utc::now())?;
            self.vault.commit(edits(&claims, &after, &paths)).await?;
            changed |= after.iter().any(|(id, claim)| claims.get(id) != Some(claim));
            claims = after;
        }
    }

    async fn resolve(
        &self,
        subject: &str,
        question: Question<'_>,
    ) -> Result<Vec<(String, Resolution)>> {
        let actions = match question.task(subject, self.masters, &self.guides) {
            Some(task) => self.run.ask(&task).await?.actions,
            None => Vec::new(),
        };
        question.resolutions(&actions, self.masters)
    }
}

/// A plan only changes and deletes claims, so all of them are in `before`.
fn edits(before: &Claims, after: &Claims, paths: &HashMap<String, PathBuf>) -> Vec<Edit> {
    let changed = before.iter().filter(|(id, claim)| after.get(*id) != Some(claim));
    changed
        .map(|(id, claim)| {
            Edit::note(paths[id].clone(), Some(claim.clone()), after.get(id).cloned())
        })
        .collect()
}
