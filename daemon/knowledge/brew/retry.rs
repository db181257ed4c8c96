//! Brews one subject's inputs, and retries in smaller batches when a call fails or exceeds the
//! budget.

use std::{collections::HashMap, path::PathBuf};

use anyhow::{Error, Result};
use chrono::Utc;
use itertools::Itertools;

use super::{
    plan::{self, Chronology, Resolution},
    question::{self, Question},
};
use crate::{
    fault::explain,
    knowledge::{
        Claim,
        claims::lifecycle::{self, Claims},
        stage::{self, StageContext, request, split::Splitter},
        vault::Edit,
    },
    model::Blame,
    store::knowledge::vault::{self as sql, ClaimFilter},
};

const INPUTS_PER_CALL: usize = 40;

pub struct Brewer<'a> {
    pub stage: StageContext<'a>,
}

/// What became of a subject's inputs.
#[derive(Default)]
pub struct Outcome {
    /// Whether any of them was kept.
    pub changed: bool,
    pub postponed: bool,
    /// Why some of them are still unbrewed.
    pub failures: Vec<String>,
}

/// A subject's claims, as last committed.
struct SubjectClaims<'a> {
    name: &'a str,
    claims: Claims,
    paths: HashMap<String, PathBuf>,
    chronology: Chronology,
}

impl Brewer<'_> {
    /// Commits a batch of inputs at a time, oldest first.
    pub async fn brew(&self, subject: &str) -> Outcome {
        let mut outcome = Outcome::default();
        match self.brew_batches(subject, &mut outcome).await {
            Ok(()) => {}
            Err(error) if self.stage.run.postpones(&error) => outcome.postponed = true,
            Err(error) => outcome.failures.push(explain(&error)),
        }
        outcome
    }

    async fn brew_batches(&self, name: &str, outcome: &mut Outcome) -> Result<()> {
        let mut subject = self.load(name).await?;
        let found = subject.claims.clone();
        let (mut inputs, repeats) = question::inputs_and_repeats(&found);
        inputs.sort_by_key(|claim| subject.chronology.of(claim));
        for batch in request::batches(&inputs, INPUTS_PER_CALL, request::claim_size) {
            self.brew_in_parts(&mut subject, batch, outcome).await?;
        }
        // A subject that did nothing but fail is left as it was.
        if outcome.failures.is_empty() || subject.claims != found {
            let drops = repeats.iter().map(|it| (it.id.clone(), Resolution::Discard)).collect();
            let after = subject.after(drops)?;
            self.commit(&mut subject, after).await?;
        }
        Ok(())
    }

    /// Notes the failures that an input may have caused, and returns any other.
    ///
    /// The parts of a batch that failed are not taken in order. Conflicts still end the same
    /// way, since dates decide them.
    async fn brew_in_parts(
        &self,
        subject: &mut SubjectClaims<'_>,
        batch: &[&Claim],
        outcome: &mut Outcome,
    ) -> Result<()> {
        let StageContext { run, masters, guides, .. } = &self.stage;
        let mut splitter = Splitter::new(batch.len());
        let (mut failed_alone, mut last_error) = (Vec::new(), None);
        while let Some(part) = splitter.next() {
            let inputs = &batch[part.clone()];
            let question = Question::new(inputs, &subject.claims);
            let task = question.task(subject.name, masters, guides);
            let planned = match run.ask(&task).await {
                Ok(answer) => question
                    .resolutions(&answer.actions, masters)
                    .and_then(|resolutions| subject.after(resolutions)),
                Err(error) => match stage::blame(&error) {
                    Some(Blame::Request) => Err(error),
                    Some(Blame::Budget) if inputs.len() > 1 => {
                        splitter.halve(part);
                        continue;
                    }
                    _ => return Err(error),
                },
            };
            match planned {
                Ok(after) => {
                    let is_kept = after.iter().any(|(id, it)| subject.claims.get(id) != Some(it));
                    self.commit(subject, after).await?;
                    outcome.changed |= is_kept;
                    splitter.answered();
                }
                Err(error) => {
                    if let [input] = inputs {
                        failed_alone.push(self.blame(subject, input, &error));
                    }
                    splitter.failed(part);
                    last_error = Some(error);
                }
            }
        }
        // In an outage every input fails alone, and none is to blame.
        let is_outage = !splitter.has_recovered() && batch.len() > 1;
        if !is_outage {
            outcome.failures.extend(failed_alone);
        }
        if is_outage || splitter.rest().next().is_some() {
            outcome.failures.extend(last_error.map(|error| explain(&error)));
        }
        Ok(())
    }

    fn blame(&self, subject: &SubjectClaims, input: &Claim, error: &Error) -> String {
        let note = self.stage.vault.relative(&subject.paths[&input.id]).display();
        format!("cannot brew {note} (if this goes on, reword or delete it): {error:#}")
    }

    async fn load<'s>(&self, name: &'s str) -> Result<SubjectClaims<'s>> {
        let filter = ClaimFilter { subject: Some(name), ..ClaimFilter::default() };
        let filed = self.stage.knowledge.index.claims(&filter).await?;
        Ok(SubjectClaims {
            name,
            paths: filed.iter().map(|it| (it.claim.id.clone(), it.path.clone())).collect(),
            claims: lifecycle::by_id(filed.into_iter().map(|it| it.claim)),
            chronology: Chronology(sql::cited_turns(&self.stage.knowledge.store, name).await?),
        })
    }

    /// A plan only changes and deletes claims, so the subject has all of them already.
    async fn commit(&self, subject: &mut SubjectClaims<'_>, after: Claims) -> Result<()> {
        let changed = subject.claims.iter().filter(|(id, claim)| after.get(*id) != Some(claim));
        let edits = changed.map(|(id, claim)| {
            Edit::note(subject.paths[id].clone(), Some(claim.clone()), after.get(id).cloned())
        });
        self.stage.vault.commit(edits.collect_vec()).await?;
        subject.claims = after;
        Ok(())
    }
}

impl SubjectClaims<'_> {
    fn after(&self, resolutions: Vec<(String, Resolution)>) -> Result<Claims> {
        plan::apply(&self.claims, resolutions, &self.chronology, Utc::now())
    }
}
