//! How one claim's fate follows from another's. Pure: the caller writes the outcome down.
//!
//! A successor names what it `supersedes`. An approved claim gives way only to an approved
//! successor and never comes back; a pending one gives way at once, and returns if its successor
//! is withdrawn.

use std::collections::{BTreeMap, BTreeSet};

use stillroom::time::Time;

use crate::knowledge::note::{Claim, Status};

/// Claims by id.
pub type Claims = BTreeMap<String, Claim>;

pub fn by_id(claims: impl IntoIterator<Item = Claim>) -> Claims {
    claims.into_iter().map(|claim| (claim.id.clone(), claim)).collect()
}

/// A link between claims that cannot be followed. It changes nothing.
#[derive(Debug, PartialEq)]
pub struct BrokenLink {
    pub id: String,
    pub reason: String,
}

/// Brings `superseded_by` in line with `supersedes`.
///
/// `unreadable` are the ids of notes that exist but are broken. They are not taken as gone.
pub fn reconcile(claims: &mut Claims, unreadable: &BTreeSet<String>, now: Time) -> Vec<BrokenLink> {
    let abandoned = claims.values().filter(|claim| is_abandoned(claim, claims, unreadable));
    let mut successions: Vec<_> = abandoned.map(|claim| (claim.id.clone(), None)).collect();
    // Retiring one of two rivals can leave the other as the only successor, hence the rounds.
    // Each of them retires a claim, so they end.
    loop {
        for (id, successor) in successions {
            if let Some(claim) = claims.get_mut(&id) {
                claim.set_successor(Option::as_deref(&successor), now);
            }
        }
        let (due, broken_links) = due_successions(claims, unreadable);
        if due.is_empty() {
            return broken_links;
        }
        successions = due.into_iter().map(|(id, successor)| (id, Some(successor))).collect();
    }
}

/// The live claims that no other live claim is about to replace.
pub fn heads(claims: &Claims) -> impl Iterator<Item = &Claim> {
    let live = || claims.values().filter(|claim| claim.is_live());
    let replaced: BTreeSet<_> = live().flat_map(|claim| &claim.supersedes).collect();
    live().filter(move |claim| !replaced.contains(&claim.id))
}

fn is_abandoned(claim: &Claim, claims: &Claims, unreadable: &BTreeSet<String>) -> bool {
    let Some(successor) = &claim.superseded_by else { return false };
    let insists = |it: &Claim| it.invalidated_at.is_none() && it.supersedes.contains(&claim.id);
    !claim.approved
        && !unreadable.contains(successor)
        && !claims.get(successor).is_some_and(insists)
}

/// Finds the claims that are due to be retired, each with its successor.
fn due_successions(
    claims: &Claims,
    unreadable: &BTreeSet<String>,
) -> (Vec<(String, String)>, Vec<BrokenLink>) {
    let mut broken_links = Vec::new();
    let mut broken =
        |claim: &Claim, reason| broken_links.push(BrokenLink { id: claim.id.clone(), reason });
    let mut successors = BTreeMap::<&String, Vec<&Claim>>::new();
    for successor in claims.values().filter(|claim| claim.is_live()) {
        for id in successor.supersedes.iter().filter(|id| !unreadable.contains(*id)) {
            let Some(target) = claims.get(id) else {
                broken(successor, format!("it supersedes {id}, which does not exist"));
                continue;
            };
            match (&target.superseded_by, target.status()) {
                (Some(other), _) if *other != successor.id => {
                    broken(successor, format!("it supersedes {id}, which {other} has superseded"));
                }
                _ if !target.is_live() => {}
                _ if descends_from(target, &successor.id, claims) => {
                    broken(successor, format!("it and {id} supersede each other"));
                }
                (_, Status::Active) if !successor.approved => {}
                _ => successors.entry(id).or_default().push(successor),
            }
        }
    }
    let mut due = Vec::new();
    for (id, rivals) in successors {
        match rivals.as_slice() {
            [successor] => due.push((id.clone(), successor.id.clone())),
            _ => rivals
                .iter()
                .for_each(|it| broken(it, format!("another claim supersedes {id} too"))),
        }
    }
    (due, broken_links)
}

/// Whether `supersedes` leads from `claim` to `ancestor`, in any number of steps.
fn descends_from(claim: &Claim, ancestor: &String, claims: &Claims) -> bool {
    let mut seen = BTreeSet::new();
    let mut waiting: Vec<_> = claim.supersedes.iter().collect();
    while let Some(id) = waiting.pop() {
        if seen.insert(id) {
            waiting.extend(claims.get(id).into_iter().flat_map(|claim| &claim.supersedes));
        }
    }
    seen.contains(ancestor)
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

    use super::{
        Status::{Active, Invalidated, Pending, Superseded, Unbrewed},
        *,
    };

    /// Claims are named by their position, which is also how they refer to each other.
    fn claims(specs: &[(Status, impl AsRef<[usize]>)]) -> Claims {
        let claim = |(id, (status, targets)): (usize, &(Status, _))| {
            let supersedes =
                AsRef::<[usize]>::as_ref(targets).iter().map(usize::to_string).collect();
            (id.to_string(), Claim { supersedes, ..Claim::example(&id.to_string(), *status, "x") })
        };
        specs.iter().enumerate().map(claim).collect()
    }

    fn settle(claims: &mut Claims) -> Vec<Status> {
        reconcile(claims, &BTreeSet::new(), Time::UNIX_EPOCH);
        claims.values().map(Claim::status).collect()
    }

    fn pair(old: Status, new: Status) -> Claims {
        claims(&[(old, vec![]), (new, vec![0])])
    }

    #[test]
    fn an_approved_claim_gives_way_only_to_an_approved_one() {
        assert_eq!(settle(&mut pair(Active, Pending)), [Active, Pending]);
        assert_eq!(settle(&mut pair(Active, Active)), [Superseded, Active]);
        assert_eq!(settle(&mut pair(Pending, Pending)), [Superseded, Pending]);
        assert_eq!(settle(&mut pair(Invalidated, Active)), [Invalidated, Active]);
    }

    #[test]
    fn only_a_pending_claim_returns_when_its_successor_is_deleted() {
        for (old, afterwards) in [(Pending, Pending), (Active, Superseded)] {
            let mut claims = pair(old, Active);
            settle(&mut claims);
            claims.remove("1");
            assert_eq!(settle(&mut claims), [afterwards]);
        }
    }

    #[test]
    fn a_broken_successor_is_not_a_deleted_one() {
        let mut claims = pair(Pending, Pending);
        settle(&mut claims);
        claims.remove("1");
        reconcile(&mut claims, &["1".to_owned()].into(), Time::UNIX_EPOCH);
        assert_eq!(claims["0"].status(), Superseded);
    }

    #[test]
    fn cycles_and_rivals_are_reported_and_left_alone() {
        let cycle = claims(&[(Active, [1]), (Active, [0])]);
        let rivals = claims(&[(Active, vec![]), (Active, vec![0]), (Active, vec![0])]);
        for before in [cycle, rivals] {
            let mut after = before.clone();
            assert_eq!(reconcile(&mut after, &BTreeSet::new(), Time::UNIX_EPOCH).len(), 2);
            assert_eq!(after, before);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_web_of_claims_settles_at_once_and_respects_approval(
            specs in vec((select(vec![Unbrewed, Pending, Active, Invalidated]), vec(0..6_usize, 0..3)), 1..6),
            deleted in 0..6_usize,
        ) {
            let mut before = claims(&specs);
            settle(&mut before);
            before.remove(&deleted.to_string());
            let mut after = before.clone();
            settle(&mut after);
            for (old, new) in before.values().zip(after.values()) {
                prop_assert!(new.status() != Active || old.status() == Active);
                if let Some(successor) = new.superseded_by.as_ref().and_then(|id| after.get(id)) {
                    prop_assert!(successor.approved || !new.approved);
                }
            }
            let mut again = after.clone();
            settle(&mut again);
            prop_assert_eq!(again, after);
        }
    }
}
