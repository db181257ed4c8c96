//! Writes each subject's documents from its active claims, and removes those no longer wanted.

mod checkpoint;
pub mod documents;
mod own_lines;
mod writer;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use self::writer::{Change, Outcome, Writer};
use super::{
    Caller, Knowledge, Spend,
    stage::StageContext,
    vault::{Masters, Vault},
};
use crate::{
    fault::{Fault, Warning, explain},
    model::Stage,
};

/// Where the last run with a `max` stopped. The name and the format are knowbrew's.
const CURSOR: &str = "distill-cursor.json";

#[derive(Default)]
pub struct Report {
    pub documents_available: u64,
    pub documents_selected: u64,
    pub documents_created: u64,
    pub documents_updated: u64,
    pub documents_deleted: u64,
    /// Claims that were newly chosen for a document.
    pub claims_selected: u64,
    /// Claims that the documents written cite.
    pub claims_used: u64,
    pub spend: Spend,
    pub failures: Vec<Failure>,
    pub warnings: Vec<Warning>,
}

/// A document that stays as it was.
pub struct Failure {
    pub subject: String,
    pub template: String,
    pub phase: Phase,
    pub reason: String,
}

#[derive(Clone, Copy)]
pub enum Phase {
    Preparation,
    Selection,
    Generation,
}

impl Knowledge {
    pub async fn distill(&self, selection: Selection, caller: Caller<'_>) -> Result<Report> {
        let vault = self.vault();
        self.index.refresh_all(&vault).await?;
        let mut masters = vault.masters().await?;
        if masters.subjects.values().any(|subject| !subject.documents.is_empty()) {
            vault.add_default_masters().await?;
            masters = vault.masters().await?;
        }
        let available = selection.jobs(&masters)?;
        let cursor =
            vault.read_state(CURSOR).await.and_then(|text| serde_json::from_str(&text).ok());
        let jobs = selection.rotate(&available, cursor.as_ref());

        let run = self.start_run(&caller);
        // Whether a document needs a call shows only when its turn comes.
        run.announce("Distilling documents", jobs.len());
        let mut report = Report {
            documents_available: available.len() as u64,
            documents_selected: jobs.len() as u64,
            ..Report::default()
        };
        self.remove_unassigned(&vault, &masters, &selection, &mut report).await?;
        let guides = vault.guides("document").await?;
        let stage =
            StageContext { knowledge: self, vault: &vault, run: &run, masters: &masters, guides };
        let writer = Writer { stage };
        for job in jobs {
            match writer.write(job).await {
                Err((_, error)) if run.lacks_backend(&error) => return Err(error),
                Err((_, error)) if run.postpones(&error) => break,
                result => report.add(job, result),
            }
            if selection.max.is_some() {
                vault.write_state(CURSOR, serde_json::to_string(job)? + "\n").await?;
            }
            run.advance(1);
        }
        self.index.refresh(&vault).await?;
        report.spend = run.spend(&[Stage::Distill]);
        report.warnings.extend([masters.warnings.clone(), self.index.warnings().await?].concat());
        Ok(report)
    }

    /// Only a subject that can be read says what it no longer wants. Conflict copies are spared.
    async fn remove_unassigned(
        &self,
        vault: &Vault,
        masters: &Masters,
        selection: &Selection,
        report: &mut Report,
    ) -> Result<()> {
        for (row, document) in self.index.documents().await? {
            let subject = masters.subjects.get(&document.subject);
            let is_unassigned =
                subject.is_some_and(|it| !it.documents.contains(&document.template));
            if is_unassigned && selection.covers(&document.subject, &document.template) {
                report.warnings.extend(
                    self.replace_document(vault, row.path.into(), Some(document), None).await?,
                );
                report.documents_deleted += 1;
            }
        }
        Ok(())
    }
}

impl Report {
    fn add(&mut self, job: &Job, result: Result<Outcome, (Phase, anyhow::Error)>) {
        match result {
            Ok(Outcome { change, selected, used, warning }) => {
                self.warnings.extend(warning);
                self.claims_selected += selected as u64;
                self.claims_used += used as u64;
                match change {
                    None => {}
                    Some(Change::Created) => self.documents_created += 1,
                    Some(Change::Updated) => self.documents_updated += 1,
                    Some(Change::Deleted) => self.documents_deleted += 1,
                }
            }
            Err((phase, error)) => {
                let Job { subject, template } = job.clone();
                self.failures.push(Failure { subject, template, phase, reason: explain(&error) });
            }
        }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub subject: Option<String>,
    pub template: Option<String>,
    /// With this, each run goes on from where the last such run stopped.
    pub max: Option<usize>,
}

/// One document.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Job {
    pub subject: String,
    pub template: String,
}

impl Selection {
    /// The jobs that pass the filters, in order.
    fn jobs(&self, masters: &Masters) -> Result<Vec<Job>> {
        if let Some(name) =
            self.subject.as_ref().filter(|name| !masters.subjects.contains_key(*name))
        {
            bail!(Fault::Invalid(format!(
                "the vault has no subject {name:?} in masters/subjects."
            )));
        }
        if let Some(name) =
            self.template.as_ref().filter(|name| !masters.templates.contains_key(*name))
        {
            bail!(Fault::Invalid(format!(
                "the vault has no template {name:?} in masters/templates."
            )));
        }
        let assigned = masters.subjects.values().flat_map(|subject| {
            subject
                .documents
                .iter()
                .map(|it| Job { subject: subject.name.clone(), template: it.clone() })
        });
        let jobs: Vec<_> =
            assigned.filter(|job| self.covers(&job.subject, &job.template)).collect();
        let is_filtered = self.subject.is_some() || self.template.is_some();
        let hint = "no document matches. List a template under `documents` in the subject's note.";
        ensure!(!(is_filtered && jobs.is_empty()), Fault::Invalid(hint.to_owned()));
        Ok(jobs)
    }

    fn covers(&self, subject: &str, template: &str) -> bool {
        self.subject.as_ref().is_none_or(|it| it == subject)
            && self.template.as_ref().is_none_or(|it| it == template)
    }

    /// Takes `max` jobs from just after `cursor`, going round at the end.
    fn rotate<'a>(&self, jobs: &'a [Job], cursor: Option<&Job>) -> Vec<&'a Job> {
        let Some(max) = self.max else { return jobs.iter().collect() };
        let (done, next) = jobs.split_at(jobs.partition_point(|job| Some(job) <= cursor));
        next.iter().chain(done).take(max).collect()
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn a_limited_run_goes_on_after_the_cursor_even_if_that_job_is_gone() {
        let [a, b, c, d] =
            ["a", "b", "c", "d"].map(|it| Job { subject: it.into(), template: "t".into() });
        let jobs = [a.clone(), b.clone(), d.clone()];
        let selection = Selection { max: Some(2), ..Selection::default() };
        assert_eq!(selection.rotate(&jobs, None), [&a, &b]);
        assert_eq!(selection.rotate(&jobs, Some(&b)), [&d, &a]);
        assert_eq!(selection.rotate(&jobs, Some(&c)), [&d, &a]);
    }
}
