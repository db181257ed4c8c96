//! `search` across kinds, and the engine behind `knowledge` and `document`.

use std::fs;

use itertools::Itertools;
use serde_json::json;

use super::{found, highlighted};
use crate::support::Home;

const CENTS: &str = "kn-2365b125-6510-4f96-a860-4a0fa94899cb";

fn home_with_vault() -> Home {
    let home = Home::new();
    home.copy_sample("knowbrew-vault", home.vault());
    home.claude_log("/repo").turn("Are prices in cents?", "They are.");
    home.json(&["sync"]);
    home
}

/// Each kind that is found, with a `+` if it is approved.
#[track_caller]
fn kinds(home: &Home, line: &str) -> String {
    let reply = home.json(&[&["search"], &*line.split(' ').collect_vec()].concat());
    let marked = reply["results"].as_array().unwrap().iter().map(|hit| {
        let mark = if hit["approved"].as_bool().unwrap() { "+" } else { "" };
        format!("{}{mark}", hit["kind"].as_str().unwrap())
    });
    marked.sorted().dedup().join(" ")
}

#[test]
fn each_hit_says_its_kind_and_whether_a_person_approved_it() {
    let home = home_with_vault();
    assert_eq!(kinds(&home, "cents"), "claim+ document+ turn");
    for hit in home.json(&["search", "cent"])["results"].as_array().unwrap() {
        assert_eq!(highlighted(hit)[0], "cents", "{hit}");
    }
    assert_eq!(kinds(&home, "cents --kind document,claim"), "claim+ document+");
    assert_eq!(kinds(&home, "cents --agent claude"), "turn");
    assert_eq!(kinds(&home, "cents --subject tidewatch"), "");
    // One kind has both words, so the others offer no partial matches.
    assert_eq!(kinds(&home, "cents prices"), "turn");
    let cut = home.json(&["search", "cents", "--limit", "1"]);
    assert_eq!(json!([cut["returned"], cut["has_more"]]), json!([1, true]));

    home.json(&["reject", CENTS]);
    assert_eq!(kinds(&home, "cents"), "document turn");
    assert_eq!(kinds(&home, "cents --include-retired"), "claim document turn");
}

#[test]
fn notes_answer_questions_and_follow_their_files() {
    let home = home_with_vault();
    let question = "How are we storing monetary amounts these days?";
    assert_eq!(found(&home, &["knowledge", question], "id")[0], CENTS);
    assert_eq!(found(&home, &["document", question], "id")[0], "ledgerline/decisions");

    let document = home.vault().join("documents/ledgerline/decisions.md");
    let text = fs::read_to_string(&document).unwrap();
    fs::write(&document, text.replace("cents", "Øre->")).unwrap();
    assert_eq!(kinds(&home, "cents"), "claim+ turn");
    assert_eq!(kinds(&home, "-- ore->"), "document+");
    assert_eq!(kinds(&home, "-- ->"), "document+");
    fs::remove_file(document).unwrap();
    fs::remove_file(home.vault().join(format!("knowledge/{CENTS}.md"))).unwrap();
    assert_eq!(kinds(&home, "-- ->"), "");
    assert_eq!(kinds(&home, "cents"), "turn");
}

#[test]
fn here_keeps_the_notes_of_this_repositorys_subject() {
    let home = home_with_vault();
    let shop = home.repository("shop", None);
    home.stillroom(&["remember", "Discounts round to cents."]).cwd(&shop).json();
    for command in ["knowledge", "search"] {
        let args = [command, "cents", "--here", "--include-pending"];
        let reply = home.stillroom(&args).cwd(&shop).json();
        assert_eq!(json!([reply["total"], reply["results"][0]["subject"]]), json!([1, "shop"]));
    }
    assert_eq!(home.stillroom(&["document", "--here"]).cwd(&shop).json()["total"], 0);
}

#[test]
fn an_approved_claim_that_answers_leads_the_turns_that_repeat_the_question() {
    let home = home_with_vault();
    let log = home.claude_log("/repo");
    for part in 0..30 {
        log.turn(&format!("is money stored as integer cents in part {part}"), "Looking.");
    }
    home.json(&["sync"]);
    let found = home.json(&["search", "is money stored as integer cents"]);
    assert_eq!(found["results"][0]["approved"], true, "{found}");
}
