//! What the model has already answered for a document that is not finished.
//!
//! It is saved after every call, so a spent budget or a bad answer costs only the call it hit.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::documents::text_digest;
use crate::{
    knowledge::Claim,
    store::{Store, knowledge::distillations},
};

pub struct Checkpoint<'a> {
    store: &'a Store,
    path: String,
    answers: Answers,
}

#[derive(Default, Serialize, Deserialize)]
struct Answers {
    /// Of the instructions that they were given under.
    fingerprint: String,
    /// By claim id.
    verdicts: BTreeMap<String, Verdict>,
    /// By their number in the document.
    parts: BTreeMap<usize, Part>,
}

#[derive(Serialize, Deserialize)]
struct Verdict {
    /// Of the claim as it was shown.
    mark: String,
    is_chosen: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    /// A digest of all that it was written from.
    pub request: String,
    pub body: String,
    pub claims: BTreeSet<String>,
}

impl<'a> Checkpoint<'a> {
    /// Answers that were given under other instructions are dropped.
    pub async fn load(store: &'a Store, path: String, fingerprint: &str) -> Result<Self> {
        let saved = distillations::unfinished(store, &path).await?;
        let saved: Option<Answers> = saved.as_deref().map(serde_json::from_str).transpose()?;
        let fresh = || Answers { fingerprint: fingerprint.to_owned(), ..Answers::default() };
        let answers = saved.filter(|it| it.fingerprint == fingerprint).unwrap_or_else(fresh);
        Ok(Self { store, path, answers })
    }

    /// Whether the claim was chosen, if it has been judged in its present wording.
    pub fn verdict(&self, claim: &Claim) -> Option<bool> {
        let verdict = self.answers.verdicts.get(&claim.id)?;
        (verdict.mark == text_digest(claim)).then_some(verdict.is_chosen)
    }

    pub async fn add_verdicts(
        &mut self,
        shown: &[&Claim],
        chosen: &BTreeSet<String>,
    ) -> Result<()> {
        for claim in shown {
            let verdict =
                Verdict { mark: text_digest(claim), is_chosen: chosen.contains(&claim.id) };
            self.answers.verdicts.insert(claim.id.clone(), verdict);
        }
        self.save().await
    }

    pub fn part(&self, number: usize, request: &str) -> Option<Part> {
        self.answers.parts.get(&number).filter(|part| part.request == request).cloned()
    }

    pub async fn add_part(&mut self, number: usize, part: Part) -> Result<()> {
        self.answers.parts.insert(number, part);
        self.save().await
    }

    async fn save(&self) -> Result<()> {
        let content = serde_json::to_string(&self.answers)?;
        Ok(distillations::put_unfinished(self.store, &self.path, &content).await?)
    }
}
