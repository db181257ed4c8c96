//! Joins claims of the same words, which two machines have each brewed before they met. Pure.
//!
//! The outcome depends on no clock and no machine, so if both do this, git sees one change.

use itertools::Itertools;

use crate::knowledge::{
    Claim,
    claims::lifecycle::{self, Claims},
};

/// The claims with each set of twins made one: the approved one, or else the oldest.
pub fn join(claims: &Claims) -> Claims {
    let mut joined = claims.clone();
    let sets = lifecycle::heads(claims).into_group_map_by(|it| (&it.subject, it.wording()));
    for mut twins in sets.into_values().filter(|twins| twins.len() > 1) {
        twins.sort_by_key(|&claim| (!claim.approved, claim.created, &claim.id));
        let [kept, others @ ..] = &twins[..] else { continue };
        let mut kept = Claim::clone(kept);
        // An approval that was given before must not come to retire more.
        let may_join = |twin: &&&Claim| {
            twin.approved || !twins[0].approved || twin.supersedes.is_subset(&twins[0].supersedes)
        };
        for twin in others.iter().filter(may_join) {
            joined.remove(&twin.id);
            kept.updated = kept.updated.max(twin.updated);
            kept.feedstocks.extend(twin.feedstocks.iter().cloned());
            kept.supersedes.extend(twin.supersedes.iter().cloned());
            for retired in joined.values_mut() {
                if retired.superseded_by.as_ref() == Some(&twin.id) {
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
        let twin = succeeding(Claim::example("b", Pending, "X"), "old");
        let joined = join(&by_id([Claim::example("a", Pending, "X"), twin.clone(), old.clone()]));
        assert_eq!(joined["old"].superseded_by.as_deref(), Some("a"));
        assert!(joined["a"].supersedes.contains("old"));

        let approved = by_id([Claim::example("a", Active, "X"), twin, old]);
        assert_eq!(join(&approved), approved);
    }
}
