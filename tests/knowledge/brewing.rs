//! Changes of mind, and claims that a model chokes on.

use serde_json::Value;

use super::{ORIGIN, decide, establish, files_under, learn, results, status};
use crate::support::{Fault, Home};

const SPACES: &str = "Indent with spaces.";
const TABS: &str = "Indent with tabs.";

fn standing(home: &Home) -> Vec<Value> {
    let found = home.json(&["knowledge", "--include-pending"]);
    results(&found).iter().map(|claim| claim["claim"].clone()).collect()
}

fn home_with_six_inputs() -> Home {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    for number in 0..6 {
        decide(&home, &shop, &format!("Rule{number} holds."));
    }
    home.json(&["draw"]);
    home
}

#[test]
fn a_decision_that_was_reversed_twice_stands_and_needs_no_review() {
    for brews_between in [false, true] {
        let home = Home::new();
        let shop = home.repository("shop", Some(ORIGIN));
        let spaces = establish(&home, &shop, SPACES);
        decide(&home, &shop, TABS);
        if brews_between {
            learn(&home, TABS);
        }
        decide(&home, &shop, SPACES);
        assert_eq!(learn(&home, SPACES), spaces);
        assert_eq!(standing(&home), [SPACES]);
        assert_eq!(status(&home, &spaces), "active");
        assert_eq!(home.json(&["status"])["warnings"].as_array().unwrap().len(), 0);
    }
}

#[test]
fn a_claim_can_be_restored_once_its_successor_is_rejected() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let [spaces, tabs] = [SPACES, TABS].map(|statement| establish(&home, &shop, statement));
    home.json(&["reject", &tabs]);
    assert_eq!(status(&home, &spaces), "superseded");
    home.json(&["approve", &spaces]);
    assert_eq!(status(&home, &spaces), "active");
    assert_eq!(standing(&home), [SPACES]);
}

#[test]
fn an_input_that_fails_is_named_and_holds_up_no_other() {
    let home = home_with_six_inputs();
    home.model.misbehave(|input| input.to_string().contains("Rule3").then_some(Fault::Garbage));
    for _ in 0..2 {
        let report = home.json(&["brew"]);
        assert_eq!(
            (&report["subjects_failed"], &report["subjects_pending"]),
            (&1.into(), &1.into())
        );
        let reason = report["failures"][0]["reason"].as_str().unwrap();
        let note = reason.split(' ').find(|word| word.ends_with(".md")).unwrap();
        assert!(files_under(&home.vault().join(note))[0].contains("Rule3"));
        assert_eq!(standing(&home).len(), 5);
    }
}

#[test]
fn an_outage_changes_nothing_and_blames_no_input() {
    let home = home_with_six_inputs();
    let notes = || files_under(&home.vault().join("knowledge"));
    let (before, calls) = (notes(), home.model.calls().len());
    home.model.misbehave(|_| Some(Fault::CutOff));
    let report = home.json(&["brew"]);
    assert!(!report["failures"][0]["reason"].as_str().unwrap().contains("kn-"), "{report:#}");
    assert_eq!((notes(), home.model.calls().len() - calls), (before, 3));
}
