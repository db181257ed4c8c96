//! What the model's verdicts do to a subject's claims. Pure: it sees no file and no model.

#[cfg(test)]
mod tests;

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use stillroom::time::Time;

use crate::knowledge::{
    claims::lifecycle::{self, Claims},
    note::{Claim, Sections, Status, sections},
};

/// How a newly drawn claim relates to what is known. An input is a claim being brewed, and a head
/// is a live claim that no other is about to replace. A target is a head or an earlier input.
#[derive(Clone, Debug)]
pub enum Resolution {
    Discard,
    New,
    Equivalent { target: String },
    Complements { target: String, merged: Merged },
    Conflicts { target: String },
}

/// One claim that says all that two did.
#[derive(Clone, Debug)]
pub struct Merged {
    pub kind: String,
    pub statement: String,
    pub rationale: String,
}

/// Applies resolutions in order, and returns the claims as they then stand.
pub fn apply(
    claims: &Claims,
    resolutions: Vec<(String, Resolution)>,
    chronology: &Chronology,
    now: Time,
) -> Result<Claims> {
    let by_wording = claims.values().map(|it| (it.wording(), it.id.clone())).into_group_map();
    let mut plan =
        Plan { claims: claims.clone(), by_wording, successors: HashMap::new(), chronology, now };
    for (id, resolution) in resolutions {
        let input = plan.claims.remove(&id).with_context(|| format!("{id} is not an input"))?;
        plan.resolve(input, resolution).with_context(|| format!("cannot resolve {id}"))?;
    }
    Ok(plan.claims)
}

struct Plan<'a> {
    claims: Claims,
    /// The ids that have, or had, each wording. It spares a pass over all claims for each input.
    by_wording: HashMap<String, Vec<String>>,
    /// What became of each claim that an earlier step merged or replaced.
    successors: HashMap<String, Successor>,
    chronology: &'a Chronology,
    now: Time,
}

/// The claim that took another's place.
struct Successor {
    id: String,
    /// The other, if it lost a conflict. Otherwise the successor says all that it said.
    beaten: Option<Claim>,
}

/// How an input comes to replace a claim.
#[derive(PartialEq)]
enum Replacement {
    Merge,
    Conflict,
}

impl Successor {
    fn agreeing(id: &str) -> Self {
        Self { id: id.to_owned(), beaten: None }
    }
}

impl Plan<'_> {
    /// `input` has been taken out of the claims: unless it is admitted, it is deleted.
    fn resolve(&mut self, mut input: Claim, resolution: Resolution) -> Result<()> {
        if input.approved || input.has_own_text() {
            return self.keep(input, resolution);
        }
        match resolution {
            Resolution::Discard => {}
            Resolution::New => self.admit(input, None),
            // To side with a claim that was beaten is to conflict with the one that now stands.
            Resolution::Equivalent { target } => match self.follow(&target)? {
                (head, None) => self.absorb(input, head.id),
                (head, Some(beaten)) if self.claims.contains_key(&beaten.id) => {
                    self.contest(input, head, Some(beaten.id));
                }
                (head, Some(deleted)) => {
                    input.feedstocks.extend(deleted.feedstocks);
                    self.successors.insert(deleted.id, Successor::agreeing(&input.id));
                    self.contest(input, head, None);
                }
            },
            Resolution::Complements { target, merged } => match self.follow(&target)? {
                (head, None) => {
                    self.admit(merge(input, &head, merged), Some((head, Replacement::Merge)))
                }
                (head, Some(beaten)) => {
                    self.successors.insert(beaten.id.clone(), Successor::agreeing(&input.id));
                    self.contest(merge(input, &beaten, merged), head, None);
                }
            },
            Resolution::Conflicts { target } => {
                let (head, _) = self.follow(&target)?;
                // The model is not shown an approved claim whose successor awaits review.
                let restated = self
                    .active_predecessors(&head)
                    .find(|id| self.claims[id].wording() == input.wording());
                self.contest(input, head, restated);
            }
        }
        Ok(())
    }

    /// An input that a person has approved or written in is neither deleted nor reworded. It
    /// replaces an earlier claim that it contradicts, or a pending one that it repeats.
    fn keep(&mut self, input: Claim, resolution: Resolution) -> Result<()> {
        let replaced = match resolution {
            Resolution::Conflicts { target } => {
                Some((self.follow(&target)?.0, Replacement::Conflict))
                    .filter(|(rival, _)| self.chronology.of(rival) < self.chronology.of(&input))
            }
            Resolution::Equivalent { target } => {
                Some((self.follow(&target)?.0, Replacement::Merge))
                    .filter(|(head, _)| !head.approved)
            }
            _ => None,
        };
        self.insert(input, replaced);
        Ok(())
    }

    /// The claim that now stands in the place of `id`, and the first that was beaten on the way.
    fn follow<'a>(&'a self, mut id: &'a str) -> Result<(Claim, Option<Claim>)> {
        let mut beaten = None;
        while let Some(successor) = self.successors.get(id) {
            beaten = beaten.or(successor.beaten.as_ref());
            id = &successor.id;
        }
        let target = self.claims.get(id).with_context(|| format!("its target {id} is gone"))?;
        ensure!(target.is_live(), "its target {id} is neither a head nor an earlier input");
        Ok((target.clone(), beaten.cloned()))
    }

    /// The later of two claims wins. `restated` is a claim that the input goes back to.
    fn contest(&mut self, input: Claim, rival: Claim, restated: Option<String>) {
        if !input.feedstocks.is_disjoint(&rival.feedstocks) {
            // Both were said in one turn, so time cannot choose. The reviewer does.
            self.admit(input, None);
        } else if self.chronology.of(&input) < self.chronology.of(&rival) {
            self.successors
                .insert(input.id.clone(), Successor { id: rival.id, beaten: Some(input) });
        } else if let Some(restated) = restated.filter(|_| !rival.approved) {
            self.reinstate(&restated, rival);
            self.absorb(input, restated);
        } else {
            self.admit(input, Some((rival, Replacement::Conflict)));
        }
    }

    /// Turns a succession round: `id` is a head again, and supersedes its pending `rival`.
    fn reinstate(&mut self, id: &str, rival: Claim) {
        let inherited = self.active_predecessors(&rival).collect_vec();
        for claim in self.claims.values_mut() {
            if claim.id == id {
                claim.set_successor(None, self.now);
                claim.supersedes.insert(rival.id.clone());
                // A claim that is already approved must not gain predecessors: that would retire
                // them without a review.
                if !claim.approved {
                    claim.supersedes.extend(inherited.iter().cloned());
                }
            } else if claim.id == rival.id {
                claim.set_successor(Some(id), self.now);
            }
            if claim.supersedes.remove(id) {
                claim.updated = self.now;
            }
        }
        self.successors.remove(id);
        self.successors
            .insert(rival.id.clone(), Successor { id: id.to_owned(), beaten: Some(rival) });
    }

    fn active_predecessors(&self, claim: &Claim) -> impl Iterator<Item = String> {
        let known = claim.supersedes.iter().filter_map(|id| self.claims.get(id));
        known.filter(|it| it.status() == Status::Active).map(|it| it.id.clone())
    }

    /// The target gains the input's turns, and keeps its text and its approval.
    fn absorb(&mut self, input: Claim, target: String) {
        if let Some(target) = self.claims.get_mut(&target) {
            target.feedstocks.extend(input.feedstocks);
            target.updated = self.now;
        }
        self.successors.insert(input.id, Successor::agreeing(&target));
    }

    /// Makes the input pending, whatever the model said, unless a head or a rejected claim has its words.
    fn admit(&mut self, input: Claim, replaced: Option<(Claim, Replacement)>) {
        let wording = input.wording();
        let ids = self.by_wording.get(&wording).into_iter().flatten();
        let duplicates = ids
            .filter_map(|id| self.claims.get(id))
            .filter(|it| it.wording() == wording)
            .collect_vec();
        let is_head = |claim: &Claim| lifecycle::heads(&self.claims).any(|it| it.id == claim.id);
        if let Some(head) = duplicates.iter().find(|duplicate| is_head(duplicate)) {
            return self.absorb(input, head.id.clone());
        }
        // A merge can arrive at words that were rejected, although no input had them.
        if duplicates.iter().any(|duplicate| duplicate.status() == Status::Invalidated) {
            if let Some((target, step)) = replaced {
                let beaten = (step == Replacement::Conflict).then(|| input.clone());
                self.successors.insert(input.id, Successor { id: target.id, beaten });
            }
            return;
        }
        self.insert(input, replaced);
    }

    fn insert(&mut self, mut input: Claim, replaced: Option<(Claim, Replacement)>) {
        self.by_wording.entry(input.wording()).or_default().push(input.id.clone());
        if let Some((mut target, step)) = replaced {
            // If the target never gets its approval, the input must retire what it would have.
            input.supersedes.extend(self.active_predecessors(&target));
            input.supersedes.insert(target.id.clone());
            let beaten = (step == Replacement::Conflict).then(|| target.clone());
            self.successors.insert(target.id.clone(), Successor { id: input.id.clone(), beaten });
            if !target.approved {
                target.set_successor(Some(&input.id), self.now);
                self.claims.insert(target.id.clone(), target);
            }
        }

        input.organized_at = Some(self.now);
        input.updated = self.now;
        self.claims.insert(input.id.clone(), input);
    }
}

fn merge(mut input: Claim, target: &Claim, merged: Merged) -> Claim {
    let (old, new) = (target.sections(), input.sections());
    let Merged { kind, statement, rationale } = merged;
    input.body = Sections {
        statement: &statement,
        rationale: &rationale,
        prevents: if new.prevents.is_empty() { old.prevents } else { new.prevents },
        when: &sections::list([old.when, new.when].into_iter().flat_map(sections::items)),
        rests_on: &[old.rests_on, new.rests_on].join("\n"),
        evidence: &[old.evidence, new.evidence].join("\n\n"),
    }
    .render();
    input.kind = kind;
    input.feedstocks.extend(target.feedstocks.iter().cloned());
    input
}

/// When each turn took place, by feedstock id. The position orders turns of the same instant.
pub struct Chronology(pub HashMap<String, (Time, i64)>);

impl Chronology {
    /// When a claim was last said. If none of its turns is known, when it was drawn.
    pub fn of(&self, claim: &Claim) -> (Time, i64) {
        let known = claim.feedstocks.iter().filter_map(|id| self.0.get(id));
        known.max().copied().unwrap_or((claim.created, 0))
    }
}
