//! What a model is asked about a batch of inputs, and how its answer is checked. Pure.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::plan::{Merged, Resolution};
use crate::{
    knowledge::{
        claims::lifecycle::{self, Claims},
        note::{Claim, Status},
        stage::request::{self, Aliases},
        vault::Masters,
    },
    model::tasks::{Action, ActionKind, Brew, Term},
    search,
};

const MAX_HEADS: usize = 200;
const MAX_REJECTED: usize = 50;

/// The unbrewed claims: those to ask about, and those in the very words of a rejected claim.
pub fn inputs_and_repeats(claims: &Claims) -> (Vec<&Claim>, Vec<&Claim>) {
    let with = |status| claims.values().filter(move |claim| claim.status() == status);
    let refused: HashSet<_> = with(Status::Invalidated).map(Claim::wording).collect();
    with(Status::Unbrewed).partition(|claim| {
        claim.approved || claim.has_own_text() || !refused.contains(&claim.wording())
    })
}

pub struct Question<'a> {
    inputs: Vec<&'a Claim>,
    heads: Vec<&'a Claim>,
    rejected: Vec<&'a Claim>,
}

impl<'a> Question<'a> {
    pub fn new(batch: &[&'a Claim], claims: &'a Claims) -> Self {
        let rejected =
            claims.values().filter(|it| it.status() == Status::Invalidated).collect_vec();
        let inputs = batch.to_vec();
        let heads = closest(lifecycle::heads(claims).collect(), &inputs, MAX_HEADS);
        Self { heads, rejected: closest(rejected, &inputs, MAX_REJECTED), inputs }
    }

    pub fn task(&self, subject: &str, masters: &Masters, guides: &[String]) -> Brew {
        let bare = || Term { name: subject.to_owned(), ..Term::default() };
        Brew {
            types: request::types(masters),
            guides: guides.to_vec(),
            subject: masters.subjects.get(subject).map_or_else(bare, request::subject),
            heads: self.heads().claims(),
            rejected: self.rejected().claims(),
            inputs: self.inputs().claims(),
        }
    }

    /// One resolution for each input of the batch, in order. Any flaw fails them all.
    pub fn resolutions(
        &self,
        actions: &[Action],
        masters: &Masters,
    ) -> Result<Vec<(String, Resolution)>> {
        ensure!(actions.len() == self.inputs.len(), "the model did not give each claim one action");
        let resolve = |(alias, input): (String, &&Claim)| {
            let action = actions.iter().find(|action| action.id.trim() == alias);
            let action =
                action.with_context(|| format!("the model gave {} no action", input.id))?;
            Ok((input.id.clone(), self.resolution(input, action, masters)?))
        };
        self.inputs().iter().map(resolve).collect()
    }

    fn resolution(&self, input: &Claim, action: &Action, masters: &Masters) -> Result<Resolution> {
        let target = || {
            let alias = action.target.as_deref().context("the model named no target")?;
            anyhow::Ok(
                self.heads().resolve(alias).or_else(|_| self.inputs().resolve(alias))?.id.clone(),
            )
        };
        // A rejected claim is no target, but a model that names one has made itself clear.
        let names_rejected =
            action.target.as_ref().is_some_and(|alias| self.rejected().resolve(alias).is_ok());
        Ok(match action.kind {
            ActionKind::Equivalent if names_rejected => Resolution::Discard,
            ActionKind::Conflicts | ActionKind::Complements if names_rejected => Resolution::New,
            ActionKind::Discard => Resolution::Discard,
            ActionKind::New => Resolution::New,
            ActionKind::Equivalent => Resolution::Equivalent { target: target()? },
            ActionKind::Conflicts => Resolution::Conflicts { target: target()? },
            ActionKind::Complements => {
                let draft = action.draft.clone().filter(|draft| !draft.statement.trim().is_empty());
                let draft = draft.context("the model merged two claims but gave no text")?;
                let kind = draft.r#type.filter(|name| masters.types.contains_key(name));
                let merged = Merged {
                    kind: kind.unwrap_or_else(|| input.kind.clone()),
                    statement: draft.statement,
                    rationale: draft.rationale.unwrap_or_default(),
                };
                Resolution::Complements { target: target()?, merged }
            }
        })
    }

    fn heads(&self) -> Aliases<'_, &'a Claim> {
        Aliases::new('h', &self.heads)
    }

    fn rejected(&self) -> Aliases<'_, &'a Claim> {
        Aliases::new('r', &self.rejected)
    }

    fn inputs(&self) -> Aliases<'_, &'a Claim> {
        Aliases::new('n', &self.inputs)
    }
}

/// As many of `known` as fit a request, starting with those most like some input.
fn closest<'a>(mut known: Vec<&'a Claim>, inputs: &[&Claim], count: usize) -> Vec<&'a Claim> {
    let inputs = inputs.iter().map(|input| words(input)).collect_vec();
    let users =
        inputs.iter().enumerate().flat_map(|(at, words)| words.iter().map(move |word| (word, at)));
    let users: HashMap<_, Vec<usize>> = users.into_group_map();
    // The share of their words that two claims have in common, in thousandths.
    let likeness = |claim: &Claim| {
        let own = words(claim);
        let shared = own.iter().filter_map(|word| users.get(word)).flatten().counts();
        shared
            .into_iter()
            .map(|(&at, shared)| 1000 * shared / (own.len() + inputs[at].len() - shared))
            .max()
    };
    known.sort_by_cached_key(|claim| std::cmp::Reverse(likeness(claim)));
    request::batches(&known, count, request::claim_size)
        .first()
        .map_or_else(Vec::new, |it| it.to_vec())
}

fn words(claim: &Claim) -> HashSet<String> {
    search::words::split(claim.statement()).map(|word| word.term()).collect()
}

#[cfg(test)]
mod tests {

    use super::{lifecycle::by_id, *};

    #[test]
    fn a_large_subject_shows_the_heads_that_matter() {
        let filler =
            (0..1000).map(|n| Claim::example(&format!("f{n}"), Status::Active, "The sky is blue."));
        let claims = by_id(filler.chain([Claim::example(
            "old",
            Status::Active,
            "The ledger is in SQLite.",
        )]));
        let input = Claim::example("new", Status::Unbrewed, "The ledger is in PostgreSQL.");
        let question = Question::new(&[&input], &claims);
        assert_eq!((question.heads.len(), question.heads[0].id.as_str()), (MAX_HEADS, "old"));
    }

    #[test]
    fn a_rewording_of_a_rejected_claim_is_dropped_and_its_opposite_is_kept() {
        let claims = by_id([Claim::example("old", Status::Invalidated, "Use tabs.")]);
        let input = Claim::example("new", Status::Unbrewed, "Mind the indentation.");
        let resolve = |kind| {
            let action = Action { id: "n1".into(), kind, target: Some("r1".into()), draft: None };
            Question::new(&[&input], &claims).resolution(&input, &action, &Masters::default())
        };
        assert!(matches!(resolve(ActionKind::Equivalent), Ok(Resolution::Discard)));
        assert!(matches!(resolve(ActionKind::Conflicts), Ok(Resolution::New)));
    }

    #[test]
    fn a_rejected_claim_is_not_asked_about_again() {
        let claims = by_id([
            Claim::example("old", Status::Invalidated, "Use tabs."),
            Claim::example("same", Status::Unbrewed, "use tabs."),
            Claim::example("other", Status::Unbrewed, "Use cents."),
        ]);
        assert_eq!(inputs_and_repeats(&claims), (vec![&claims["other"]], vec![&claims["same"]]));
    }
}
