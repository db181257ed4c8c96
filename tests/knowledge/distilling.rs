//! A document that takes many calls is finished over as many runs as it needs.

use std::fs;

use serde_json::{Value, json};

use super::{CENTS, ORIGIN, decide, edit, files_under, learn};
use crate::support::{Fault, Home};

/// Four selections and two parts.
const CLAIMS: usize = 200;

fn home_with_many_claims() -> Home {
    let home = Home::new();
    decide(&home, &home.repository("shop", Some(ORIGIN)), CENTS);
    let id = learn(&home, CENTS);
    home.json(&["approve", &id]);
    let path = |id: &str| home.vault().join(format!("knowledge/{id}.md"));
    let note = fs::read_to_string(path(&id)).unwrap();
    fs::remove_file(path(&id)).unwrap();
    for number in 0..CLAIMS {
        let (new_id, statement) = (format!("kn-{number:03}"), format!("Rule {number} holds."));
        fs::write(path(&new_id), note.replace(&id, &new_id).replace(CENTS, &statement)).unwrap();
    }
    home
}

fn document(home: &Home) -> String {
    files_under(&home.vault().join("documents")).concat()
}

#[test]
fn no_answered_call_is_made_again() {
    let home = home_with_many_claims();
    let earlier = home.model.calls().len();
    for _ in 0..6 {
        assert_eq!(document(&home), "");
        let mut calls = 0..;
        home.model.misbehave(move |_| (calls.next()? > 0).then_some(Fault::CutOff));
        home.json(&["distill"]);
    }
    assert_eq!(document(&home).matches(" holds.").count(), CLAIMS);
    let answered = home.model.calls().into_iter().skip(earlier).filter(|it| it.fault.is_none());
    let parts: Value = answered.map(|call| call.input["part"].clone()).collect();
    let part = |number| json!({ "number": number, "of": 2 });
    assert_eq!(parts, json!([null, null, null, null, part(1), part(2)]));
}

#[test]
fn a_kept_part_is_written_again_if_one_of_its_claims_changes() {
    let home = home_with_many_claims();
    home.model.misbehave(|input| (input["part"]["number"] == 2).then_some(Fault::CutOff));
    assert_eq!(home.json(&["distill"])["documents_failed"], 1);
    home.model.recover();
    edit(&home, "kn-007", "Rule 7 holds.", "Rule 7 is void.");
    home.json(&["distill"]);
    let text = document(&home);
    assert!(text.contains("Rule 7 is void.") && !text.contains("Rule 7 holds."), "{text}");
}
