//! What the model's verdicts do to a subject's claims. Pure: it sees no file and no model.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use stillroom::time::Time;

use crate::knowledge::{
    lifecycle::{self, Claims},
    note::{Claim, Sections, Status},
};

/// How a newly drawn claim relates to what is known. A target is a head or an earlier input.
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

/// When each turn took place, by feedstock id. The position orders turns of the same instant.
pub struct Chronology(pub HashMap<String, (Time, i64)>);

impl Chronology {
    /// When a claim was last said. If none of its turns is known, when it was drawn.
    pub fn of(&self, claim: &Claim) -> (Time, i64) {
        let known = claim.feedstocks.iter().filter_map(|id| self.0.get(id));
        known.max().copied().unwrap_or((claim.created, 0))
    }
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
        Plan { claims: claims.clone(), by_wording, heirs: HashMap::new(), chronology, now };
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
    /// For a claim that an earlier step merged or replaced, the one that now stands for it.
    heirs: HashMap<String, String>,
    chronology: &'a Chronology,
    now: Time,
}

impl Plan<'_> {
    /// `input` has been taken out of the claims: unless it is admitted, it is deleted.
    fn resolve(&mut self, input: Claim, resolution: Resolution) -> Result<()> {
        match resolution {
            Resolution::Discard => {}
            Resolution::New => self.admit(input, None),
            Resolution::Equivalent { target } => self.absorb(input, self.follow(&target)?.id),
            Resolution::Complements { target, merged } => {
                let target = self.follow(&target)?;
                self.admit(merge(input, &target, merged), Some(target));
            }
            Resolution::Conflicts { target } => {
                let target = self.follow(&target)?;
                if !input.feedstocks.is_disjoint(&target.feedstocks) {
                    // Both were said in one turn, so time cannot choose. The reviewer does.
                    self.admit(input, None);
                } else if self.chronology.of(&input) >= self.chronology.of(&target) {
                    self.admit(input, Some(target));
                } else {
                    self.heirs.insert(input.id, target.id);
                }
            }
        }
        Ok(())
    }

    fn follow<'a>(&'a self, mut id: &'a str) -> Result<Claim> {
        while let Some(heir) = self.heirs.get(id) {
            id = heir;
        }
        let target = self.claims.get(id).with_context(|| format!("its target {id} is gone"))?;
        ensure!(target.is_live(), "its target {id} is neither a head nor an earlier input");
        Ok(target.clone())
    }

    /// The target gains the input's turns, and keeps its text and its approval.
    fn absorb(&mut self, input: Claim, target: String) {
        if let Some(target) = self.claims.get_mut(&target) {
            target.feedstocks.extend(input.feedstocks);
            target.updated = self.now;
        }
        self.heirs.insert(input.id, target);
    }

    /// Makes the input pending, whatever the model said, unless a head or a rejected claim has its words.
    fn admit(&mut self, mut input: Claim, replaced: Option<Claim>) {
        let wording = input.wording();
        let ids = self.by_wording.get(&wording).into_iter().flatten();
        let twins = ids
            .filter_map(|id| self.claims.get(id))
            .filter(|it| it.wording() == wording)
            .collect_vec();
        let is_head = |claim: &Claim| lifecycle::heads(&self.claims).any(|it| it.id == claim.id);
        if let Some(head) = twins.iter().find(|twin| is_head(twin)) {
            return self.absorb(input, head.id.clone());
        }
        // A merge can arrive at words that were rejected, although no input had them.
        if twins.iter().any(|twin| twin.status() == Status::Invalidated) {
            self.heirs.extend(replaced.map(|target| (input.id, target.id)));
            return;
        }
        self.by_wording.entry(wording).or_default().push(input.id.clone());
        if let Some(mut target) = replaced {
            // If the target never gets its approval, the input must retire what it would have.
            let is_active = |id: &&String| {
                self.claims.get(*id).is_some_and(|claim| claim.status() == Status::Active)
            };
            input.supersedes.extend(target.supersedes.iter().filter(is_active).cloned());
            input.supersedes.insert(target.id.clone());
            self.heirs.insert(target.id.clone(), input.id.clone());
            if !target.approved {
                target.set_successor(Some(&input.id), self.now);
                self.claims.insert(target.id.clone(), target);
            }
        }
        // A tick given before brew was not a tick for this text, nor for what it supersedes.
        input.approved = false;
        input.organized_at = Some(self.now);
        input.updated = self.now;
        self.claims.insert(input.id.clone(), input);
    }
}

fn merge(mut input: Claim, target: &Claim, merged: Merged) -> Claim {
    let evidence = [target.sections().evidence, input.sections().evidence].join("\n\n");
    let Merged { kind, statement, rationale } = merged;
    input.body =
        Sections { statement: &statement, rationale: &rationale, evidence: &evidence }.render();
    input.kind = kind;
    input.feedstocks.extend(target.feedstocks.iter().cloned());
    input
}

#[cfg(test)]
mod tests {
    use super::{
        Status::{Active, Invalidated, Pending, Superseded, Unbrewed},
        *,
    };

    /// The claims were said in the order in which they are listed.
    fn brew(claims: &[(&str, Status, &str)], steps: &[(&str, Resolution)]) -> Result<Claims> {
        let turns =
            claims.iter().zip(0..).map(|((id, ..), n)| (format!("fs-{id}"), (Time::UNIX_EPOCH, n)));
        let chronology = Chronology(turns.collect());
        let claims =
            claims.iter().map(|&(id, status, text)| (id.into(), Claim::example(id, status, text)));
        let steps = steps.iter().map(|(id, step)| ((*id).to_owned(), step.clone()));
        apply(&claims.collect(), steps.collect(), &chronology, Time::UNIX_EPOCH)
    }

    fn statuses(claims: &Claims) -> Vec<(&str, Status)> {
        claims.values().map(|claim| (claim.id.as_str(), claim.status())).collect()
    }

    fn conflicts(target: &str) -> Resolution {
        Resolution::Conflicts { target: target.into() }
    }

    #[test]
    fn a_repeat_adds_its_turn_and_keeps_the_approval() {
        let claims = [("a", Active, "Use tabs."), ("b", Unbrewed, "use  TABS.")];
        for step in [Resolution::Equivalent { target: "a".into() }, Resolution::New] {
            let after = brew(&claims, &[("b", step)]).unwrap();
            assert_eq!(statuses(&after), [("a", Active)]);
            assert_eq!(after["a"].feedstocks.len(), 2);
        }
    }

    #[test]
    fn the_last_of_several_reversals_replaces_the_approved_claim() {
        let claims = [("a", Active, "One."), ("b", Unbrewed, "Two."), ("c", Unbrewed, "Three.")];
        let after = brew(&claims, &[("b", conflicts("a")), ("c", conflicts("a"))]).unwrap();
        assert_eq!(statuses(&after), [("a", Active), ("b", Superseded), ("c", Pending)]);
        assert_eq!(Vec::from_iter(&after["c"].supersedes), ["a", "b"]);
    }

    #[test]
    fn an_older_claim_loses_a_conflict() {
        let after =
            brew(&[("a", Unbrewed, "Old."), ("b", Active, "New.")], &[("a", conflicts("b"))]);
        assert_eq!(statuses(&after.unwrap()), [("b", Active)]);
    }

    #[test]
    fn a_merged_claim_needs_its_own_approval() {
        let merged =
            Merged { kind: "property".into(), statement: "Both.".into(), rationale: "".into() };
        let step = Resolution::Complements { target: "a".into(), merged };
        let after =
            brew(&[("a", Active, "One."), ("b", Unbrewed, "Two.")], &[("b", step)]).unwrap();
        assert_eq!(statuses(&after), [("a", Active), ("b", Pending)]);
        assert_eq!((after["b"].statement(), after["b"].feedstocks.len()), ("Both.", 2));
    }

    #[test]
    fn a_merge_that_was_rejected_is_not_proposed_again() {
        let merged =
            Merged { kind: "property".into(), statement: "both".into(), rationale: "".into() };
        let claims = [("a", Active, "One."), ("b", Invalidated, "Both."), ("c", Unbrewed, "Two.")];
        let after = brew(&claims, &[("c", Resolution::Complements { target: "a".into(), merged })]);
        assert_eq!(statuses(&after.unwrap()), [("a", Active), ("b", Invalidated)]);
    }

    #[test]
    fn a_later_or_discarded_input_is_no_target() {
        let claims = [("a", Unbrewed, "One."), ("b", Unbrewed, "Two.")];
        assert!(brew(&claims, &[("a", conflicts("b"))]).is_err());
        assert!(brew(&claims, &[("a", Resolution::Discard), ("b", conflicts("a"))]).is_err());
    }
}
