//! Joins claims of the same words, which two machines each brewed before a merge. Pure.
//!
//! The outcome depends on no clock and no machine, so if both do this, git sees one change.

use itertools::Itertools;

use crate::knowledge::{
    Claim,
    claims::lifecycle::{self, Claims},
};

/// The claims with each set of duplicates made one: the approved one, or else the oldest.
pub fn join(claims: &Claims) -> Claims {
    let mut joined = claims.clone();
    let sets = lifecycle::heads(claims).into_group_map_by(|it| (&it.subject, it.wording()));
    for mut duplicates in sets.into_values().filter(|duplicates| duplicates.len() > 1) {
        duplicates.sort_by_key(|&claim| {
            (!claim.approved, !claim.has_own_text(), claim.created, &claim.id)
        });
        let [kept, others @ ..] = &duplicates[..] else { continue };
        let mut kept = Claim::clone(kept);
        // A claim that is already approved must not gain predecessors from a pending duplicate:
        // that would retire them without a review.
        let may_join = |duplicate: &&&Claim| {
            duplicate.approved
                || !duplicates[0].approved
                || duplicate.supersedes.is_subset(&duplicates[0].supersedes)
        };
        for duplicate in others.iter().filter(may_join).filter(|it| !it.has_own_text()) {
            joined.remove(&duplicate.id);
            kept.updated = kept.updated.max(duplicate.updated);
            kept.feedstocks.extend(duplicate.feedstocks.iter().cloned());
            kept.supersedes.extend(duplicate.supersedes.iter().cloned());
            for retired in joined.values_mut() {
                if retired.superseded_by.as_ref() == Some(&duplicate.id) {
                    retired.superseded_by = Some(kept.id.clone());
                }
            }
        }
        joined.insert(kept.id.clone(), kept);
    }
    joined
}

#[cfg(test)]
mod tests {

    use super::{lifecycle::by_id, *};
    use crate::knowledge::Status::{Active, Pending, Superseded};

    fn succeeding(claim: Claim, id: &str) -> Claim {
        Claim { supersedes: [id.to_owned()].into(), ..claim }
    }

    #[test]
    fn the_approved_twin_takes_the_others_evidence() {
        let joined = join(&by_id([
            Claim::example("a", Pending, "Tabs are used."),
            Claim::example("b", Active, "tabs are used"),
            Claim::example("c", Pending, "Dates are UTC."),
        ]));
        assert_eq!(joined.keys().collect_vec(), ["b", "c"]);
        assert_eq!((joined["b"].status(), joined["b"].feedstocks.len()), (Active, 2));
    }

    #[test]
    fn what_a_twin_retired_stays_retired_and_no_approval_comes_to_retire_more() {
        let old =
            Claim { superseded_by: Some("b".into()), ..Claim::example("old", Superseded, "Y") };
        let duplicate = succeeding(Claim::example("b", Pending, "X"), "old");
        let joined =
            join(&by_id([Claim::example("a", Pending, "X"), duplicate.clone(), old.clone()]));
        assert_eq!(joined["old"].superseded_by.as_deref(), Some("a"));
        assert!(joined["a"].supersedes.contains("old"));

        let approved = by_id([Claim::example("a", Active, "X"), duplicate, old]);
        assert_eq!(join(&approved), approved);
    }
}
