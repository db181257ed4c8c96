//! Brings one document up to date, asking the model only about what has changed.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::{Step, jobs::Job};
use crate::{
    digest,
    knowledge::{
        Claim, Knowledge, Shelf,
        note::{Document, Template},
        request::{self, Aliases},
        run::Run,
        shelf::{Distillation, Slot, mark},
        vault::{Edit, Masters, Vault},
    },
    model::tasks::{self, Generate, Select, Term},
    store::vault as sql,
};

const CLAIMS_PER_SELECTION: usize = 50;
/// More than this is written in parts, since an answer has a limit too.
const CLAIMS_PER_PART: usize = 150;

pub struct Writer<'a> {
    pub knowledge: &'a Knowledge,
    pub vault: &'a Vault,
    pub run: &'a Run<'a>,
    pub masters: &'a Masters,
    pub guides: Vec<String>,
}

pub struct Outcome {
    pub change: Option<Change>,
    /// Claims that were newly chosen.
    pub selected: usize,
    /// Claims that a newly written document cites.
    pub used: usize,
}

pub enum Change {
    Created,
    Updated,
    Deleted,
}

/// What the model is told of a document, apart from its claims.
struct Brief {
    subject: Term,
    template: tasks::Template,
    fingerprint: String,
}

impl Writer<'_> {
    pub async fn write(&self, job: &Job) -> Result<Outcome, (Step, anyhow::Error)> {
        let at = |step| move |error| (step, error);
        let (brief, shelf) = self.prepare(job).await.map_err(at(Step::Preparation))?;
        let slot = &shelf.slots[0];
        let is_same_brief = slot.last.fingerprint == brief.fingerprint;

        // A claim that is cited stays, and one that was turned down is not offered again.
        let is_decided =
            |claim: &&Claim| slot.cites(claim) || is_same_brief && slot.passed_over(claim);
        let candidates = shelf.claims.iter().filter(|claim| !is_decided(claim)).collect_vec();
        let selected = self.select(&brief, &candidates).await.map_err(at(Step::Selection))?;

        let mut document = slot.document.clone();
        let is_current = is_same_brief && selected.is_empty() && shelf.sound_text(slot).is_some();
        if !is_current {
            let evidence = shelf.cited(slot).chain(selected.iter().copied());
            let evidence = evidence.sorted_by_key(|claim| (claim.created, &claim.id)).collect_vec();
            document = self.generate(job, &brief, &evidence).await.map_err(at(Step::Generation))?;
        }
        let change = match (&slot.document, &document) {
            (before, after) if before == after => None,
            (None, _) => Some(Change::Created),
            (Some(_), Some(_)) => Some(Change::Updated),
            (Some(_), None) => Some(Change::Deleted),
        };
        let used = document.as_ref().filter(|_| !is_current).map_or(0, |it| it.claims.len());
        self.save(&shelf, slot, document, brief).await.map_err(at(Step::Generation))?;
        Ok(Outcome { change, selected: selected.len(), used })
    }

    /// The shelf has exactly one slot: the job's.
    async fn prepare(&self, job: &Job) -> Result<(Brief, Shelf)> {
        let subject = self.masters.subjects.get(&job.subject).context("the subject is gone")?;
        let template = self.masters.templates.get(&job.template);
        let template =
            template.context("masters/templates has no readable template of this name")?;
        let siblings = subject.documents.iter().filter_map(|name| self.masters.templates.get(name));
        let sharing = siblings.filter(|it| it.output == template.output).count();
        ensure!(sharing == 1, "another of the subject's templates also writes {}", template.output);

        // An earlier job may have taken minutes, in which a claim can be withdrawn.
        self.knowledge.index.refresh(self.vault).await?;
        let shelf = self.knowledge.shelf(self.vault, &subject.name, vec![template.clone()]).await?;
        if let Some(Slot { source, problem: Some(problem), .. }) = shelf.slots.first() {
            bail!(
                "cannot read {}: {problem}. Mend it, or delete it to have it rewritten",
                source.display()
            );
        }
        let Template {
            name,
            description,
            purpose,
            readers,
            covers,
            excludes,
            completion,
            outline,
            ..
        } = template.clone();
        let outline = outline.replace("{{subject}}", &subject.name);
        let template = tasks::Template {
            name,
            description,
            purpose,
            readers,
            covers,
            excludes,
            completion,
            outline,
        };
        let subject = request::subject(subject);
        let fingerprint = digest::short(serde_json::to_vec(&(&subject, &template, &self.guides))?);
        Ok((Brief { subject, template, fingerprint }, shelf))
    }

    async fn select<'c>(&self, brief: &Brief, candidates: &[&'c Claim]) -> Result<Vec<&'c Claim>> {
        let mut selected = Vec::new();
        for batch in request::batches(candidates, CLAIMS_PER_SELECTION, request::claim_size) {
            let aliases = Aliases::new('k', batch);
            let task = Select {
                template: brief.template.clone(),
                subject: brief.subject.clone(),
                knowledge: aliases.claims(),
            };
            for alias in self.run.ask(&task).await?.ids.iter().unique() {
                selected.push(*aliases.resolve(alias)?);
            }
        }
        Ok(selected)
    }

    /// Returns no document if the evidence gives none.
    async fn generate(
        &self,
        job: &Job,
        brief: &Brief,
        evidence: &[&Claim],
    ) -> Result<Option<Document>> {
        let (mut parts, mut claims) = (Vec::new(), BTreeSet::new());
        for batch in request::batches(evidence, CLAIMS_PER_PART, request::claim_size) {
            let aliases = Aliases::new('k', batch);
            let task = Generate {
                guides: self.guides.clone(),
                template: brief.template.clone(),
                subject: brief.subject.clone(),
                knowledge: aliases.claims(),
            };
            let answer = self.run.ask(&task).await?;
            let body = answer.body.replace('\r', "").trim().to_owned();
            ensure!(
                body.is_empty() == answer.ids.is_empty(),
                "the model's text and its citations disagree"
            );
            ensure!(!body.starts_with("---"), "the model wrote front matter");
            for alias in &answer.ids {
                claims.insert(aliases.resolve(alias)?.id.clone());
            }
            parts.push(body);
        }
        let Job { subject, template } = job.clone();
        Ok((!claims.is_empty()).then(|| Document { subject, template, claims, body: join(&parts) }))
    }

    async fn save(
        &self,
        shelf: &Shelf,
        slot: &Slot,
        document: Option<Document>,
        brief: Brief,
    ) -> Result<()> {
        let is_cited = |id: &String| document.as_ref().is_some_and(|it| it.claims.contains(id));
        let marks = shelf.claims.iter().map(|claim| (claim.id.clone(), mark(claim)));
        let (cited, passed_over) = marks.partition(|(id, _)| is_cited(id));
        let distillation = Distillation { fingerprint: brief.fingerprint, cited, passed_over };

        let path = self.vault.document_path(&shelf.subject, &slot.template);
        if document != slot.document {
            self.vault
                .commit(vec![Edit::note(path.clone(), slot.document.clone(), document)])
                .await?;
        }
        if distillation != slot.last {
            let content = serde_json::to_string(&distillation)?;
            sql::put_distillation(&self.knowledge.store, &path.to_string_lossy(), &content).await?;
        }
        Ok(())
    }
}

/// Joins parts that were each written as a whole document. Only the first keeps its title.
fn join(parts: &[String]) -> String {
    let mut parts = parts.iter().map(String::as_str).filter(|part| !part.is_empty());
    let first = parts.next();
    let untitled = parts.map(|part| match part.split_once('\n') {
        Some((title, rest)) if title.starts_with("# ") => rest.trim_start(),
        _ => part,
    });
    first.into_iter().chain(untitled).join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_written_in_parts_has_one_title() {
        let parts = ["", "# App\n\n- One.", "# App\n\n- Two."].map(str::to_owned);
        assert_eq!(join(&parts), "# App\n\n- One.\n\n- Two.");
    }
}
