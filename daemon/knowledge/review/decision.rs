//! What a person decides of the claims that they were shown, and taking that back.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use anyhow::Result;
use chrono::Utc;
use stillroom::time::Time;

use super::{Verdict, judge, mark};
use crate::{
    fault::Fault,
    knowledge::{
        Claim, Knowledge,
        claims::{
            footprint,
            lifecycle::{self, Claims},
        },
        note::{self, Subject},
        subject::Location,
        vault::{Change, Edit, Vault},
    },
    store::knowledge::families,
};

pub enum Decision {
    Verdict(Verdict),
    /// The claim still holds, however its files have changed.
    Confirm {
        cwd: Option<PathBuf>,
    },
    Retype(String),
    Assign(String),
}

/// A claim as a person saw it.
pub struct Shown {
    pub id: String,
    pub mark: i64,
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
            Decision::Confirm { cwd } => confirm(&vault, chosen, cwd).await?,
            Decision::Retype(kind) => {
                self.check_type(&kind).await?;
                chosen.into_iter().map(|it| Claim { kind: kind.clone(), ..it }).collect()
            }
            Decision::Assign(name) => {
                let (subject, creation) = subject_named(&vault, &name).await?;
                edits.extend(creation);
                chosen.into_iter().map(|it| assign(it, &subject, now)).collect::<Result<_, _>>()?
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

fn as_shown<'a>(Shown { id, mark: seen }: &Shown, claims: &'a Claims) -> Result<&'a Claim, Fault> {
    let refuse = |reason| Err(Fault::Precondition(format!("{id} {reason}")));
    match claims.get(id) {
        None => refuse("is gone, or its note cannot be read."),
        Some(claim) if claim.superseded_by.is_some() => refuse("was superseded meanwhile."),
        Some(claim) if claim.invalidated_at.is_some() => refuse("was rejected meanwhile."),
        Some(claim) if mark(claim) != *seen => refuse("changed after it was shown. Read it again."),
        Some(claim) => Ok(claim),
    }
}

/// Every claim that differs once `decided` hold: those, and the ones that they retire or let return.
fn with_consequences(decided: Vec<Claim>, before: &Claims, now: Time) -> Vec<Claim> {
    // `before` is settled, so a claim that is still superseded by a missing note is so because that
    // note is only broken.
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

/// A subject's name as the vault spells it, and the edit that creates it if it is new.
async fn subject_named(vault: &Vault, name: &str) -> Result<(String, Option<Edit>)> {
    let name = note::checked_name(name).map_err(|error| Fault::Invalid(error.to_string()))?;
    let mut known = vault.masters().await?.subjects.into_keys();
    // Some file systems ignore case.
    if let Some(known) = known.find(|it| it.eq_ignore_ascii_case(&name)) {
        return Ok((known, None));
    }
    let creation = Edit::note(vault.subject_path(&name), None, Some(Subject::new(name.clone())));
    Ok((name, Some(creation)))
}

async fn confirm(vault: &Vault, claims: Vec<Claim>, cwd: Option<PathBuf>) -> Result<Vec<Claim>> {
    let subjects = vault.masters().await?.subjects;
    let resample = move |_: &_| {
        let caller = Location::of(cwd);
        let confirmed = |mut claim: Claim| {
            let subject = claim.subject.as_ref().and_then(|name| subjects.get(name));
            let top = subject.and_then(|subject| footprint::top(subject, &caller));
            let missing = format!("{} has no working copy on this machine.", claim.id);
            let top = top.ok_or(Fault::Precondition(missing))?;
            let evidence = claim.sections().evidence;
            let start = claim.body.rfind(evidence).unwrap_or_default();
            let (range, fresh) =
                (start..start + evidence.len(), footprint::resample(evidence, &top));
            claim.body.replace_range(range, &fresh);
            claim.body.truncate(claim.body.trim_end().len());
            Ok(claim)
        };
        claims.into_iter().map(confirmed).collect()
    };
    vault.blocking(resample).await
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
        let shown = Shown { id: "a".into(), mark: mark(&Claim::example("a", Pending, "x")) };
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
