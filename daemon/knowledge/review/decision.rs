//! What a person decides of the claims that they were shown, and taking that back.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;
use stillroom::time::Time;

use super::{Verdict, judge, review_digest};
use crate::{
    fault::Fault,
    knowledge::{
        Claim, ClaimFile, Knowledge, SubjectChoice,
        claims::{
            lifecycle::{self, Claims},
            staleness,
        },
        note::sections,
        subject::Location,
        vault::{Change, Edit, Vault},
    },
    store::knowledge::families,
};

pub enum Decision {
    Verdict(Verdict),
    /// The claim still holds, although some of its names are missing.
    Confirm {
        cwd: Option<PathBuf>,
    },
    Retype(String),
    Assign(String),
    /// Moves it to the subject that every session is given.
    MakeGlobal,
}

/// A claim as a person saw it.
pub struct Shown {
    pub id: String,
    pub review_digest: i64,
}

impl Knowledge {
    /// Changes all of the claims or none. What follows for other claims is in the same commit, so
    /// that the receipt covers it.
    pub async fn decide(&self, shown: &[Shown], decision: Decision) -> Result<Vec<Change>> {
        let vault = self.vault();
        self.index.refresh(&vault).await?;
        let (mut paths, mut before) = (HashMap::new(), Claims::new());
        let ids = shown.iter().map(|shown| shown.id.clone()).collect();
        let family = families::notes(&self.store, &ids).await?;
        let family = family.into_iter().map(|note| note.id).collect();
        for filed in self.known(&family).await? {
            paths.insert(filed.claim.id.clone(), filed.path);
            before.insert(filed.claim.id.clone(), filed.claim);
        }
        let chosen = shown.iter().map(|shown| as_shown(shown, &before).cloned());
        let chosen = chosen.collect::<Result<Vec<_>, _>>()?;

        let (now, mut edits) = (Utc::now(), Vec::new());
        let decided = match decision {
            Decision::Verdict(verdict) => {
                chosen.iter().map(|it| judge(it, None, verdict, now)).collect::<Result<_, _>>()?
            }
            Decision::Confirm { cwd } => {
                let filed = chosen
                    .into_iter()
                    .map(|claim| ClaimFile { path: paths[&claim.id].clone(), claim })
                    .collect_vec();
                let missing = self.missing_names(&filed, cwd).await?;
                filed
                    .into_iter()
                    .zip(missing)
                    .map(|(it, missing)| confirm(it.claim, &missing))
                    .collect()
            }
            Decision::Retype(kind) => {
                self.check_type(&kind).await?;
                chosen.into_iter().map(|it| Claim { kind: kind.clone(), ..it }).collect()
            }
            Decision::Assign(name) => {
                assign_all(chosen, SubjectChoice::Named(name), &vault, &mut edits).await?
            }
            Decision::MakeGlobal => {
                assign_all(chosen, SubjectChoice::Global, &vault, &mut edits).await?
            }
        };
        for claim in with_consequences(decided, &before, now) {
            let (path, old) = (paths[&claim.id].clone(), before[&claim.id].clone());
            edits.push(Edit::note(path, Some(old), Some(claim)));
        }
        vault.commit_with_receipt(edits).await
    }

    pub async fn undo(&self, receipt: Vec<Change>) -> Result<()> {
        self.vault().revert(receipt).await
    }
}

fn as_shown<'a>(
    Shown { id, review_digest: seen }: &Shown,
    claims: &'a Claims,
) -> Result<&'a Claim, Fault> {
    let refuse = |reason| Err(Fault::Precondition(format!("{id} {reason}")));
    match claims.get(id) {
        None => refuse("is gone, or its note cannot be read."),
        Some(claim) if claim.superseded_by.is_some() => refuse("was superseded meanwhile."),
        Some(claim) if claim.invalidated_at.is_some() => refuse("was rejected meanwhile."),
        Some(claim) if review_digest(claim) != *seen => {
            refuse("changed after it was shown. Read it again.")
        }
        Some(claim) => Ok(claim),
    }
}

/// Every claim that differs once `decided` hold: those, and the ones that they retire or let return.
fn with_consequences(decided: Vec<Claim>, before: &Claims, now: Time) -> Vec<Claim> {
    // `before` has been reconciled. So if a claim still names a successor that is not in it, that
    // successor's note is unreadable, and not deleted.
    let successors = before.values().filter_map(|claim| claim.superseded_by.clone());
    let unreadable: BTreeSet<_> = successors.filter(|id| !before.contains_key(id)).collect();
    let mut after = before.clone();
    after.extend(lifecycle::by_id(decided));
    lifecycle::reconcile(&mut after, &unreadable, now);
    let changed = after.into_values().filter(|claim| *claim != before[&claim.id]);
    changed.map(|claim| Claim { updated: now, ..claim }).collect()
}

/// The claim is then pending without a brew, as a remembered one is, and replaces nothing.
fn assign(claim: Claim, subject: &str, now: Time) -> Result<Claim, Fault> {
    if claim.subject.as_deref() == Some(subject) {
        return Ok(claim);
    }
    if claim.approved && claim.is_live() {
        return Err(Fault::Precondition(format!("{} is approved. Edit its note.", claim.id)));
    }
    Ok(Claim {
        subject: Some(subject.to_owned()),
        approved: false,
        supersedes: BTreeSet::new(),
        organized_at: claim.organized_at.or(Some(now)),
        ..claim
    })
}

/// Adds the edit that creates the subject, if it is new.
async fn assign_all(
    claims: Vec<Claim>,
    choice: SubjectChoice,
    vault: &Vault,
    edits: &mut Vec<Edit>,
) -> Result<Vec<Claim>> {
    let masters = vault.masters().await?;
    let subject = choice.resolve(&Location::default(), &masters)?;
    let assigned =
        claims.into_iter().map(|claim| assign(claim, &subject.name, Utc::now())).try_collect()?;
    edits.extend(masters.subject_edit(vault, subject));
    Ok(assigned)
}

/// From now on the claim rests only on the names that are there.
fn confirm(claim: Claim, missing: &[String]) -> Claim {
    if missing.is_empty() {
        return claim;
    }
    let mut names = staleness::names(claim.sections());
    names.retain(|name| !missing.contains(name));
    Claim {
        body: sections::replace(&claim.body, sections::RESTS_ON, &staleness::list(&names)),
        ..claim
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::knowledge::Status::{self, Active, Invalidated, Pending, Superseded, Unbrewed};

    /// The claim `new`, which supersedes `old`, as the index would have them.
    fn succession(old: Status) -> Claims {
        let new =
            Claim { supersedes: ["old".into()].into(), ..Claim::example("new", Pending, "y") };
        let mut claims = lifecycle::by_id([new, Claim::example("old", old, "x")]);
        lifecycle::reconcile(&mut claims, &BTreeSet::new(), Time::UNIX_EPOCH);
        claims
    }

    fn statuses_after(decided: Result<Claim, Fault>, before: &Claims) -> Vec<Status> {
        let changed = with_consequences(vec![decided.unwrap()], before, Utc::now());
        changed.iter().map(Claim::status).collect()
    }

    #[test]
    fn a_decision_brings_its_consequences_and_nothing_else() {
        let after = |old, verdict| {
            let claims = succession(old);
            statuses_after(judge(&claims["new"], None, verdict, Utc::now()), &claims)
        };
        assert_eq!(after(Active, Verdict::Approve), [Active, Superseded]);
        assert_eq!(after(Active, Verdict::Reject), [Invalidated]);
        assert_eq!(after(Pending, Verdict::Reject), [Invalidated, Pending]);

        let mut claims = succession(Pending);
        let moved = assign(claims["new"].clone(), "other", Utc::now());
        assert_eq!(statuses_after(moved, &claims), [Pending, Pending]);

        claims.remove("new");
        assert_eq!(with_consequences(Vec::new(), &claims, Utc::now()), []);
    }

    #[test]
    fn an_early_approval_does_not_come_into_force_with_a_subject() {
        let claim = Claim { subject: None, approved: true, ..Claim::example("a", Unbrewed, "x") };
        assert_eq!(assign(claim, "app", Utc::now()).unwrap().status(), Pending);
        assert!(assign(Claim::example("a", Active, "x"), "other", Utc::now()).is_err());
    }

    #[test]
    fn a_claim_must_still_be_as_it_was_shown() {
        let shown = Shown {
            id: "a".into(),
            review_digest: review_digest(&Claim::example("a", Pending, "x")),
        };
        let passes = |claim| as_shown(&shown, &[("a".into(), claim)].into()).is_ok();
        assert!(passes(Claim::example("a", Pending, "x")));
        assert!(!passes(Claim::example("a", Pending, "not x")));
        assert!(!passes(Claim::example("a", Invalidated, "x")));
        assert!(!passes(Claim {
            supersedes: ["b".into()].into(),
            ..Claim::example("a", Pending, "x")
        }));
    }
}
