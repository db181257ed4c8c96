//! Which documents a distill looks at. Pure.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::{fault::Fault, knowledge::vault::Masters};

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
    pub(super) fn jobs(&self, masters: &Masters) -> Result<Vec<Job>> {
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

    pub(super) fn covers(&self, subject: &str, template: &str) -> bool {
        self.subject.as_ref().is_none_or(|it| it == subject)
            && self.template.as_ref().is_none_or(|it| it == template)
    }

    /// Takes `max` jobs from just after `cursor`, going round at the end.
    pub(super) fn rotate<'a>(&self, jobs: &'a [Job], cursor: Option<&Job>) -> Vec<&'a Job> {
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
