//! A person's verdict on claims, recorded as if they had edited the notes themselves.

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;
use stillroom::time::Time;

use super::{Claim, Filed, Knowledge, vault::Edit};
use crate::fault::Fault;

#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    Approve,
    Reject,
}

impl Knowledge {
    /// Changes all of the claims or none, and returns them as they then stand.
    pub async fn review(&self, ids: &[String], verdict: Verdict) -> Result<Vec<Filed>> {
        let vault = self.vault();
        self.index.refresh_all(&vault).await?;
        let now = Utc::now();
        let (mut ids_in_full, mut edits) = (Vec::new(), Vec::new());
        for Filed { path, claim } in
            self.get(ids).await?.into_iter().unique_by(|it| it.path.clone())
        {
            let judged = judge(&claim, verdict, now)?;
            ids_in_full.push(claim.id.clone());
            edits.push(Edit::note(path, Some(claim), Some(judged)));
        }
        vault.commit(edits).await?;
        self.get(&ids_in_full).await
    }
}

fn judge(claim: &Claim, verdict: Verdict, now: Time) -> Result<Claim, Fault> {
    let refuse = |reason| Err(Fault::Precondition(format!("{} {reason}", claim.id)));
    if let Some(successor) = &claim.superseded_by {
        return refuse(format!("was superseded by {successor}. Review that claim instead."));
    }
    let mut judged = claim.clone();
    match verdict {
        Verdict::Approve if claim.subject.is_none() => {
            return refuse(
                "has no subject. Add one to its note, then run `stillroom brew`.".to_owned(),
            );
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
        judge(&Claim::example("a", status, "x"), verdict, Utc::now())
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
    fn a_repeated_verdict_changes_nothing() {
        let claim = Claim::example("a", Active, "x");
        assert_eq!(judge(&claim, Verdict::Approve, Utc::now()).unwrap(), claim);
    }
}
