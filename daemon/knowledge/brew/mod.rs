//! Relates newly drawn claims to those their subject has, and leaves them for a person to review.

mod duplicates;
mod plan;
mod question;
mod retry;

use anyhow::Result;
use futures_util::{StreamExt, stream};
use itertools::Itertools;

use self::retry::{Brewer, Outcome};
use super::{
    Caller, ClaimFile, Knowledge, Spend, Status,
    claims::lifecycle,
    stage::StageContext,
    vault::{Edit, Vault},
};
use crate::{
    fault::Warning,
    model::Stage,
    store::knowledge::vault::{self as sql, ClaimFilter},
};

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
        self.refresh_all().await?;
        self.join_duplicates(&vault).await?;
        let waiting = sql::subjects_with(&self.store, Status::Unbrewed.name()).await?;
        let subjects = &waiting[..waiting.len().min(max.unwrap_or(usize::MAX))];
        let run = self.start_run(&caller);
        run.begin("Brewing subjects", subjects.len())?;
        if !subjects.is_empty() {
            vault.add_default_masters().await?;
        }
        let (masters, guides) = (vault.masters().await?, vault.guides("knowledge").await?);

        let mut report = Report { subjects_selected: subjects.len() as u64, ..Report::default() };
        let stage =
            StageContext { knowledge: self, vault: &vault, run: &run, masters: &masters, guides };
        let brewer = Brewer { stage };
        let jobs = subjects
            .iter()
            .map(|subject| async { (subject.clone(), brewer.brew(subject).await) })
            .collect_vec();
        let concurrency = self.config.current().draw.concurrency.get();
        let mut outcomes = stream::iter(jobs).buffer_unordered(concurrency);
        while let Some((subject, Outcome { changed, postponed, failures })) = outcomes.next().await
        {
            run.advance(1);
            report.changed_subjects.extend(changed.then(|| subject.clone()));
            if !failures.is_empty() {
                let reason = failures.iter().unique().join("; ");
                report.failures.push(Failure { subject, reason });
            } else if !postponed {
                report.subjects_processed += 1;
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

    async fn join_duplicates(&self, vault: &Vault) -> Result<()> {
        if !sql::has_duplicates(&self.store, &[Status::Pending, Status::Active].map(Status::name))
            .await?
        {
            return Ok(());
        }
        let filed = self.index.claims(&ClaimFilter::default()).await?;
        let joined = duplicates::join(&lifecycle::by_id(filed.iter().map(|it| it.claim.clone())));
        let edit = |ClaimFile { path, claim }: ClaimFile| {
            let after = joined.get(&claim.id);
            (after != Some(&claim)).then(|| Edit::note(path, Some(claim), after.cloned()))
        };
        let edits = filed.into_iter().filter_map(edit).collect_vec();
        vault.commit(edits).await?;
        self.index.refresh(vault).await
    }
}
