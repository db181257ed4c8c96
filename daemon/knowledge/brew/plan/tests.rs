//! Sequences of verdicts, and the claims that they leave.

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

fn repeats(target: &str) -> Resolution {
    Resolution::Equivalent { target: target.into() }
}

fn complements(target: &str, statement: &str) -> Resolution {
    let merged =
        Merged { kind: "property".into(), statement: statement.into(), rationale: "".into() };
    Resolution::Complements { target: target.into(), merged }
}

#[test]
fn a_repeat_adds_its_turn_and_keeps_the_approval() {
    let claims = [("a", Active, "Use tabs."), ("b", Unbrewed, "use  TABS.")];
    for step in [repeats("a"), Resolution::New] {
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
    let after = brew(&[("a", Unbrewed, "Old."), ("b", Active, "New.")], &[("a", conflicts("b"))]);
    assert_eq!(statuses(&after.unwrap()), [("b", Active)]);
}

#[test]
fn siding_with_the_loser_of_a_conflict_challenges_the_winner() {
    let claims = [
        ("a", Unbrewed, "Tabs."),
        ("b", Active, "Spaces."),
        ("c", Unbrewed, "Tabs again."),
        ("d", Unbrewed, "Still tabs."),
    ];
    let adds = complements("a", "Wide tabs.");
    for (step, statement) in [(repeats("a"), "Tabs again."), (adds, "Wide tabs.")] {
        let after =
            brew(&claims, &[("a", conflicts("b")), ("c", step), ("d", repeats("a"))]).unwrap();
        assert_eq!(statuses(&after), [("b", Active), ("c", Pending)]);
        assert_eq!(Vec::from_iter(&after["b"].feedstocks), ["fs-b"]);
        assert_eq!(Vec::from_iter(&after["c"].feedstocks), ["fs-a", "fs-c", "fs-d"]);
        assert_eq!(Vec::from_iter(&after["c"].supersedes), ["b"]);
        assert_eq!(after["c"].statement(), statement);
    }
}

#[test]
fn going_back_to_a_claim_withdraws_its_rival() {
    for status in [Active, Pending] {
        let claims =
            [("a", status, "Spaces."), ("b", Unbrewed, "Tabs."), ("c", Unbrewed, "No tabs.")];
        let after = brew(&claims, &[("b", conflicts("a")), ("c", repeats("a"))]).unwrap();
        assert_eq!(statuses(&after), [("a", status), ("b", Superseded)]);
        assert_eq!(Vec::from_iter(&after["a"].feedstocks), ["fs-a", "fs-c"]);
        assert_eq!(Vec::from_iter(&after["b"].feedstocks), ["fs-b"]);
    }
}

/// Each of five inputs takes one of two sides, and may name any claim before it.
#[test]
fn the_side_that_was_taken_last_is_the_only_head() {
    let ids = ["a", "b", "c", "d", "e", "f"];
    let choices = (1..ids.len()).map(|at| (0..at).cartesian_product([false, true]));
    for choice in choices.multi_cartesian_product() {
        let (mut sides, mut steps) = (vec![false], Vec::new());
        for (&id, (target, side)) in ids[1..].iter().zip(choice) {
            let step = if sides[target] == side { repeats } else { conflicts };
            steps.push((id, step(ids[target])));
            sides.push(side);
        }
        let text = |side| if side { "Tabs." } else { "Spaces." };
        let status = |id| if id == "a" { Active } else { Unbrewed };
        let claims = ids.iter().zip(&sides).map(|(&id, &side)| (id, status(id), text(side)));
        let after = brew(&claims.collect_vec(), &steps).unwrap();

        let heads = lifecycle::heads(&after).map(Claim::statement).collect_vec();
        assert_eq!(heads, [text(sides[5])], "{steps:?}");
        let mut settled = after.clone();
        let broken_links =
            lifecycle::reconcile(&mut settled, &Default::default(), Time::UNIX_EPOCH);
        assert_eq!((broken_links, settled), (vec![], after), "{steps:?}");
    }
}

#[test]
fn a_merged_claim_needs_its_own_approval() {
    let step = complements("a", "Both.");
    let after = brew(&[("a", Active, "One."), ("b", Unbrewed, "Two.")], &[("b", step)]).unwrap();
    assert_eq!(statuses(&after), [("a", Active), ("b", Pending)]);
    assert_eq!((after["b"].statement(), after["b"].feedstocks.len()), ("Both.", 2));
}

#[test]
fn a_merge_that_was_rejected_is_not_proposed_again() {
    let claims = [("a", Active, "One."), ("b", Invalidated, "Both."), ("c", Unbrewed, "Two.")];
    let after = brew(&claims, &[("c", complements("a", "both"))]);
    assert_eq!(statuses(&after.unwrap()), [("a", Active), ("b", Invalidated)]);
}

#[test]
fn a_later_or_discarded_input_is_no_target() {
    let claims = [("a", Unbrewed, "One."), ("b", Unbrewed, "Two.")];
    assert!(brew(&claims, &[("a", conflicts("b"))]).is_err());
    assert!(brew(&claims, &[("a", Resolution::Discard), ("b", conflicts("a"))]).is_err());
}

#[test]
fn an_input_that_a_person_has_touched_is_kept_whatever_the_verdict() {
    let touches: [fn(&mut Claim); 3] =
        [|it| it.approved = true, |it| it.is_annotated = true, |it| it.body += "\n\nMy paragraph."];
    let verdicts = [Resolution::Discard, repeats("a"), conflicts("a"), complements("a", "Both.")];
    for (touch, verdict) in touches.into_iter().cartesian_product(verdicts) {
        let mut input = Claim::example("b", Unbrewed, "Two.");
        touch(&mut input);
        let claims = lifecycle::by_id([Claim::example("a", Active, "One."), input.clone()]);
        let chronology = Chronology(HashMap::new());
        let after = apply(&claims, vec![("b".into(), verdict)], &chronology, Time::UNIX_EPOCH);
        let kept = &after.unwrap()["b"];
        assert!(kept.is_live() && (kept.approved, &kept.body) == (input.approved, &input.body));
    }
}
