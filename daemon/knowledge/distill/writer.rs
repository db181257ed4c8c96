//! Brings one document up to date, asking the model only about what has changed.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::{
    Job, Phase,
    checkpoint::{Checkpoint, Part},
    documents::{self, Distillation, DocumentSlot, SubjectDocuments, text_digest},
    own_lines,
};
use crate::{
    digest,
    fault::Warning,
    fs::conflicts::escape_markers,
    knowledge::{
        Claim,
        note::{Document, Spellings},
        stage::{
            StageContext,
            request::{self, Aliases},
        },
    },
    model::tasks::{self, Generate, Position, Select, Term},
    store::knowledge::distillations,
};

const CLAIMS_PER_SELECTION: usize = 50;
/// More than this is written in parts, since an answer has a limit too.
const CLAIMS_PER_PART: usize = 150;

pub struct Writer<'a> {
    pub stage: StageContext<'a>,
}

pub struct Outcome {
    pub change: Option<Change>,
    /// Claims that were newly chosen.
    pub selected: usize,
    /// Claims that a newly written document cites.
    pub used: usize,
    /// Says where the user's own lines were moved.
    pub warning: Option<Warning>,
}

pub enum Change {
    Created,
    Updated,
    Deleted,
}

/// What the model is told of a document, apart from its claims.
struct Instructions {
    subject: Term,
    template: tasks::Template,
    fingerprint: String,
}

impl Writer<'_> {
    pub async fn write(&self, job: &Job) -> Result<Outcome, (Phase, anyhow::Error)> {
        let at = |phase| move |error| (phase, error);
        let (instructions, state) = self.prepare(job).await.map_err(at(Phase::Preparation))?;
        let slot = &state.slots[0];
        let key = slot.source.to_string_lossy().into_owned();
        let checkpoint =
            Checkpoint::load(&self.stage.knowledge.store, key, &instructions.fingerprint).await;
        let mut checkpoint = checkpoint.map_err(at(Phase::Preparation))?;
        let has_same_instructions = slot.last.fingerprint == instructions.fingerprint;

        // A claim that is cited stays, and one that was turned down is not offered again.
        let is_decided =
            |claim: &&Claim| slot.cites(claim) || has_same_instructions && slot.passed_over(claim);
        let candidates = state.claims.iter().filter(|claim| !is_decided(claim)).collect_vec();
        // If one call can write from them all, that call also leaves out what does not belong.
        let all = state.cited(slot).chain(candidates.iter().copied()).collect_vec();
        let selected = if request::batches(&all, CLAIMS_PER_PART, request::claim_size).len() > 1 {
            let selected = self.select(&instructions, &candidates, &mut checkpoint).await;
            selected.map_err(at(Phase::Selection))?
        } else {
            candidates
        };

        let mut document = slot.document.clone();
        let is_current =
            has_same_instructions && selected.is_empty() && state.current_text(slot).is_some();
        if !is_current {
            let evidence = state.cited(slot).chain(selected.iter().copied());
            let evidence = evidence.sorted_by_key(|claim| (claim.created, &claim.id)).collect_vec();
            document = self
                .generate(job, &instructions, &evidence, &mut checkpoint)
                .await
                .map_err(at(Phase::Generation))?;
            if let Some((old, new)) = slot.document.as_ref().zip(document.as_mut()) {
                new.spellings.clone_from(&old.spellings);
            }
        }
        let change = match (&slot.document, &document) {
            (before, after) if before == after => None,
            (None, _) => Some(Change::Created),
            (Some(_), Some(_)) => Some(Change::Updated),
            (Some(_), None) => Some(Change::Deleted),
        };
        let used = document.as_ref().filter(|_| !is_current).map_or(0, |it| it.claims.len());
        let is_cited =
            |claim: &&&Claim| document.as_ref().is_some_and(|it| it.claims.contains(&claim.id));
        let selected = selected.iter().filter(is_cited).count();
        let saved = self.save(&state, slot, document, instructions).await;
        Ok(Outcome { change, selected, used, warning: saved.map_err(at(Phase::Generation))? })
    }

    /// The returned state has exactly one slot: the job's.
    async fn prepare(&self, job: &Job) -> Result<(Instructions, SubjectDocuments)> {
        let StageContext { knowledge, vault, masters, guides, .. } = &self.stage;
        let subject = masters.subjects.get(&job.subject).context("the subject is gone")?;
        let template = masters.templates.get(&job.template);
        let template =
            template.context("masters/templates has no readable template of this name")?;
        let siblings = subject.documents.iter().filter_map(|name| masters.templates.get(name));
        let sharing = siblings.filter(|it| it.output == template.output).count();
        ensure!(sharing == 1, "another of the subject's templates also writes {}", template.output);

        // An earlier job may have taken minutes, in which a claim can be withdrawn.
        knowledge.index.refresh(vault).await?;
        let state =
            knowledge.subject_documents(vault, &subject.name, vec![template.clone()]).await?;
        if let Some(DocumentSlot { source, problem: Some(problem), .. }) = state.slots.first() {
            bail!(
                "cannot read {}: {problem}. Mend it, or delete it to have it rewritten",
                source.display()
            );
        }
        if let Some(document) = &state.slots[0].document
            && state.cited(&state.slots[0]).count() < document.claims.len()
        {
            documents::ensure_readable(&knowledge.store, vault, document).await?;
        }
        let (subject, template) = (request::subject(subject), request::template(template, subject));
        let fingerprint = digest::short(serde_json::to_vec(&(&subject, &template, guides))?);
        Ok((Instructions { subject, template, fingerprint }, state))
    }

    async fn select<'c>(
        &self,
        instructions: &Instructions,
        candidates: &[&'c Claim],
        checkpoint: &mut Checkpoint<'_>,
    ) -> Result<Vec<&'c Claim>> {
        let open = candidates.iter().copied().filter(|it| checkpoint.verdict(it).is_none());
        let open = open.collect_vec();
        for batch in request::batches(&open, CLAIMS_PER_SELECTION, request::claim_size) {
            let aliases = Aliases::new('k', batch);
            let task = Select {
                template: instructions.template.clone(),
                subject: instructions.subject.clone(),
                knowledge: aliases.claims(),
            };
            let chosen = resolve(&aliases, &self.stage.run.ask(&task).await?.ids)?;
            checkpoint.add_verdicts(batch, &chosen).await?;
        }
        Ok(candidates.iter().copied().filter(|it| checkpoint.verdict(it) == Some(true)).collect())
    }

    /// Returns no document if the evidence gives none.
    async fn generate(
        &self,
        job: &Job,
        instructions: &Instructions,
        evidence: &[&Claim],
        checkpoint: &mut Checkpoint<'_>,
    ) -> Result<Option<Document>> {
        let batches = request::batches(evidence, CLAIMS_PER_PART, request::claim_size);
        let (mut bodies, mut claims) = (Vec::new(), BTreeSet::new());
        let of = batches.len();
        for (number, batch) in (1..).zip(batches) {
            let part =
                self.write_part(instructions, batch, Position { number, of }, checkpoint).await?;
            bodies.push(part.body);
            claims.extend(part.claims);
        }
        let Job { subject, template } = job.clone();
        Ok((!claims.is_empty()).then(|| Document {
            subject,
            template,
            claims,
            body: escape_markers(&join(&bodies)).into_owned(),
            spellings: Spellings::default(),
        }))
    }

    async fn write_part(
        &self,
        instructions: &Instructions,
        batch: &[&Claim],
        position: Position,
        checkpoint: &mut Checkpoint<'_>,
    ) -> Result<Part> {
        let aliases = Aliases::new('k', batch);
        let task = Generate {
            guides: self.stage.guides.clone(),
            template: instructions.template.clone(),
            subject: instructions.subject.clone(),
            part: (position.of > 1).then_some(position),
            knowledge: aliases.claims(),
        };
        let ids = batch.iter().map(|claim| &claim.id).collect_vec();
        let request = digest::short(serde_json::to_vec(&(&task, ids))?);
        if let Some(part) = checkpoint.part(position.number, &request) {
            return Ok(part);
        }
        let answer = self.stage.run.ask(&task).await?;
        let body = answer.body.replace('\r', "").trim().to_owned();
        ensure!(
            body.is_empty() == answer.ids.is_empty(),
            "the model's text and its citations disagree"
        );
        ensure!(!body.starts_with("---"), "the model wrote front matter");
        let part = Part { request, body, claims: resolve(&aliases, &answer.ids)? };
        checkpoint.add_part(position.number, part.clone()).await?;
        Ok(part)
    }

    async fn save(
        &self,
        state: &SubjectDocuments,
        slot: &DocumentSlot,
        document: Option<Document>,
        instructions: Instructions,
    ) -> Result<Option<Warning>> {
        let StageContext { knowledge, vault, .. } = &self.stage;
        let is_cited = |id: &String| document.as_ref().is_some_and(|it| it.claims.contains(id));
        let marks = state.claims.iter().map(|claim| (claim.id.clone(), text_digest(claim)));
        let (cited, passed_over) = marks.partition(|(id, _)| is_cited(id));
        let (mut lines, mut warning) = (slot.last.lines.clone(), None);
        if document != slot.document {
            lines =
                document.iter().flat_map(|it| it.body.lines()).map(own_lines::checksum).collect();
            let (path, old) = (vault.root().join(&slot.source), slot.document.clone());
            warning = knowledge.replace_document(vault, path, old, document).await?;
        }
        let distillation =
            Distillation { fingerprint: instructions.fingerprint, cited, passed_over, lines };
        let content = serde_json::to_string(&distillation)?;
        distillations::finish(&knowledge.store, &slot.source.to_string_lossy(), &content).await?;
        knowledge.index.report_other_change();
        Ok(warning)
    }
}

/// The ids of the claims that the model named.
fn resolve(aliases: &Aliases<&Claim>, named: &[String]) -> Result<BTreeSet<String>> {
    named.iter().map(|alias| Ok(aliases.resolve(alias)?.id.clone())).collect()
}

/// Each part has a title, since any may turn out to be the first with text. Only that one stays.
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
