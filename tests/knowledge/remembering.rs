//! `remember` adds a pending claim with no model.

use std::path::Path;

use serde_json::{Value, json};

use super::{CENTS, ORIGIN, decide, files_under, injected, learn, shown};
use crate::support::Home;

fn remember(home: &Home, cwd: &Path, statement: &str) -> Value {
    home.stillroom(&["remember", statement]).cwd(cwd).json()
}

fn cited_turn(home: &Home, claim: &Value) -> Value {
    let claim = shown(home, claim["id"].as_str().unwrap());
    let turn = claim["knowledge"]["established_by"].as_str().unwrap();
    home.json(&["show", turn])["feedstocks"][0].take()
}

#[test]
fn it_is_pending_until_approved_and_then_injected() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let claim = remember(&home, &shop, CENTS);
    assert_eq!(
        [&claim["subject"], &claim["type"], &claim["status"]],
        ["shop", "decision", "pending"]
    );
    assert_eq!(injected(&home, &shop), "");

    home.json(&["approve", claim["id"].as_str().unwrap()]);
    assert!(injected(&home, &shop).contains(CENTS));
    assert_eq!(cited_turn(&home, &claim)["summary"], "A claim was given to `remember`.");
    assert_eq!(home.json(&["draw"])["turns_selected"], 0);
    assert!(home.model.calls().is_empty());
}

#[test]
fn it_cites_the_turn_that_it_runs_in_which_is_still_drawn() {
    let agents = [Home::claude_log, Home::codex_log].into_iter();
    for (begin, variable) in agents.zip(["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"]) {
        let home = Home::new();
        let shop = home.repository("shop", Some(ORIGIN));
        let log = begin(&home, shop.clone());
        log.turn("Hello.", "Hello.").turn(&format!("Decision: {CENTS}"), "Noting it.");
        decide(&home, &shop, "Exports are kept.");

        let claim =
            home.stillroom(&["remember", CENTS]).cwd(&shop).env(variable, &log.session).json();
        let session = home.json(&["session", "show", &log.session]);
        assert_eq!(cited_turn(&home, &claim)["id"], session["turns"][1]["id"]);
        assert_eq!(learn(&home, CENTS), claim["id"]);
        assert_eq!(cited_turn(&home, &claim)["types"], json!(["decision"]));
        assert_eq!(files_under(&home.vault().join("knowledge")).len(), 2);
    }
}

#[test]
fn an_equal_claim_is_not_added_even_if_unbrewed_or_rejected() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    decide(&home, &shop, CENTS);
    home.json(&["draw"]);
    let first = remember(&home, &shop, CENTS);
    let again = remember(&home, &shop, "amounts are  stored as integer cents");
    assert_eq!((&again["id"], &again["created"]), (&first["id"], &json!(false)));
    assert_eq!(home.json(&["knowledge", "--include-pending"])["total"], 1);

    home.json(&["reject", first["id"].as_str().unwrap()]);
    assert!(home.stillroom(&["remember", CENTS]).cwd(&shop).fails().contains("was rejected"));
    assert_eq!(files_under(&home.vault().join("knowledge")).len(), 1);
}

#[test]
fn secrets_and_bad_input_never_reach_the_vault() {
    let home = Home::new();
    for (args, named) in [
        (&["Be brief."][..], "--subject"),
        (&["Be brief.", "--subject", "../up"], "not a name"),
        (&["Be brief.", "--subject", "style", "--type", "rule"], "unknown type"),
        (&[" ", "--subject", "style"], "give the claim"),
    ] {
        assert!(home.fails(&[&["remember"], args].concat()).contains(named), "{args:?}");
    }
    assert!(!home.vault().exists());

    let token = format!("ghp_{}", "a1B2".repeat(9));
    let statement = format!("Deploy with {token}.");
    let claim = home.json(&["remember", &statement, "--subject", "ops", "--type", "preference"]);
    assert_eq!([&claim["subject"], &claim["type"]], ["ops", "preference"]);
    assert!(claim["warnings"].to_string().contains("this subject is new"));
    assert!(!files_under(&home.vault()).concat().contains(&token));
}
