//! A person's verdict on claims, recorded as if they had edited the notes themselves.

mod decision;
mod dossier;
mod queue;

use std::iter;

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;
use stillroom::time::Time;

pub use self::{
    decision::{Decision, Shown},
    dossier::{Dossier, Source, Speech},
    queue::{Queue, review_digest},
};
use super::{
    Claim, ClaimFile, Knowledge,
    claims::lifecycle::{self, Claims},
    vault::Edit,
};
use crate::{fault::Fault, store::knowledge::vault::ClaimFilter};

#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    Approve,
    Reject,
}

impl Knowledge {
    /// Changes all of the claims or none, and returns them as they then stand.
    ///
    /// For `approve` and `reject`. Unlike [`Self::decide`], it checks no digest and gives no
    /// receipt.
    pub async fn judge_by_id(&self, ids: &[String], verdict: Verdict) -> Result<Vec<ClaimFile>> {
        let vault = self.vault();
        self.index.refresh_all(&vault).await?;
        let now = Utc::now();
        let (mut ids_in_full, mut edits) = (Vec::new(), Vec::new());
        let named = self.get(ids).await?;
        let mut claims = Claims::new();
        if named.iter().any(|it| it.claim.superseded_by.is_some()) {
            let all = self.index.claims(&ClaimFilter::default()).await?;
            claims = lifecycle::by_id(all.into_iter().map(|it| it.claim));
        }
        for ClaimFile { path, claim } in named.into_iter().unique_by(|it| it.path.clone()) {
            let judged = judge(&claim, live_successor(&claim, &claims), verdict, now)?;
            ids_in_full.push(claim.id.clone());
            edits.push(Edit::note(path, Some(claim), Some(judged)));
        }
        vault.commit(edits).await?;
        self.get(&ids_in_full).await
    }
}

/// The live claim that stands in the place of `claim`, after any number of successions.
fn live_successor<'a>(claim: &Claim, claims: &'a Claims) -> Option<&'a Claim> {
    let successor = |claim: &Claim| claims.get(claim.superseded_by.as_ref()?);
    // Notes that were edited by hand may go round in a circle.
    iter::successors(successor(claim), |it| successor(it))
        .take(claims.len())
        .find(|it| it.is_live())
}

fn judge(
    claim: &Claim,
    successor: Option<&Claim>,
    verdict: Verdict,
    now: Time,
) -> Result<Claim, Fault> {
    let refuse = |reason| Err(Fault::Precondition(format!("{} {reason}", claim.id)));
    if let Some(Claim { id, .. }) = successor {
        return refuse(format!("was superseded by {id}. Review that claim instead."));
    }
    let mut judged = Claim { superseded_by: None, superseded_at: None, ..claim.clone() };
    match verdict {
        Verdict::Approve if claim.subject.is_none() => {
            return refuse("has no subject. Give it one in `stillroom review`.".to_owned());
        }
        Verdict::Approve if claim.organized_at.is_none() => {
            return refuse("is not brewed yet. Run `stillroom brew` first.".to_owned());
        }
        Verdict::Approve => (judged.approved, judged.invalidated_at) = (true, None),
        Verdict::Reject => {
            judged.invalidated_at.get_or_insert(now);
            // knowbrew cannot read a claim that is invalidated but not organized.
            judged.organized_at = claim.organized_at.or(claim.subject.is_some().then_some(now));
        }
    }
    if judged != *claim {
        judged.updated = now;
    }
    Ok(judged)
}

#[cfg(test)]
mod tests {

    use super::{
        super::Status::{self, Active, Invalidated, Pending, Unbrewed},
        *,
    };

    fn after(status: Status, verdict: Verdict) -> Option<Status> {
        judge(&Claim::example("a", status, "x"), None, verdict, Utc::now())
            .ok()
            .map(|claim| claim.status())
    }

    #[test]
    fn only_a_brewed_claim_can_be_approved() {
        let statuses = [Unbrewed, Pending, Active, Invalidated];
        let approved = statuses.map(|status| after(status, Verdict::Approve));
        assert_eq!(approved, [None, Some(Active), Some(Active), Some(Active)]);
        assert_eq!(statuses.map(|status| after(status, Verdict::Reject)), [Some(Invalidated); 4]);
    }

    #[test]
    fn a_superseded_claim_is_restored_only_if_nothing_stands_in_its_place() {
        let approve = |last: Status, successor_of_b| {
            let mut claims = [("a", Active), ("b", Active), ("c", last)]
                .map(|(id, status)| Claim::example(id, status, "x"));
            claims[0].set_successor(Some("b"), Utc::now());
            claims[1].set_successor(Some(successor_of_b), Utc::now());
            let claims = lifecycle::by_id(claims);
            judge(&claims["a"], live_successor(&claims["a"], &claims), Verdict::Approve, Utc::now())
        };
        assert!(approve(Active, "c").unwrap_err().to_string().contains("superseded by c."));
        for successor in ["c", "deleted", "a"] {
            assert_eq!(approve(Invalidated, successor).unwrap().status(), Active);
        }
    }

    #[test]
    fn a_repeated_verdict_changes_nothing() {
        let claim = Claim::example("a", Active, "x");
        assert_eq!(judge(&claim, None, Verdict::Approve, Utc::now()).unwrap(), claim);
    }
}
