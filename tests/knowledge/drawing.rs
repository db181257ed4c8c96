//! What model work stores, what it refuses to store, and what it never pays for twice.

use rustix::process::Signal;

use super::{CENTS, ORIGIN, decide, establish, files_under, learn, results, shown};
use crate::support::{Fault, Home, wait_for};

fn stored_claims(home: &Home) -> usize {
    files_under(&home.vault().join("knowledge")).len()
}

#[test]
fn nothing_calls_a_model_unasked() {
    let home = Home::new();
    decide(&home, &home.repository("shop", Some(ORIGIN)), CENTS);
    for command in ["sync", "status", "feedstock", "knowledge"] {
        home.json(&[command]);
    }
    // Model work runs in the order asked, so any that had begun unasked would have taken the turn.
    assert!(home.model.calls().is_empty());
    assert_eq!(home.json(&["draw"])["turns_selected"], 1);
}

#[test]
fn a_second_run_makes_no_call() {
    let home = Home::new();
    establish(&home, &home.repository("shop", Some(ORIGIN)), CENTS);
    let calls = home.model.calls().len();

    assert_eq!(home.json(&["draw"])["turns_selected"], 0);
    assert_eq!(home.json(&["brew"])["subjects_selected"], 0);
    assert_eq!(home.json(&["distill"])["documents_updated"], 0);
    assert_eq!(home.model.calls().len(), calls);
}

#[test]
fn a_repeated_decision_adds_evidence_and_no_claim() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let id = establish(&home, &shop, CENTS);
    decide(&home, &shop, CENTS);

    assert_eq!(learn(&home, CENTS), id);
    assert_eq!(stored_claims(&home), 1);
    let claim = &shown(&home, &id)["knowledge"];
    assert_eq!(claim["status"], "active");
    assert_eq!(claim["feedstocks"].as_array().unwrap().len(), 2);
}

#[test]
fn an_acceptance_is_extracted_with_the_proposal_that_it_answers() {
    const PROPOSAL: &str = "I suggest integer cents.";
    let home = Home::new();
    home.claude_log(home.repository("shop", Some(ORIGIN)))
        .turn("How should we store amounts?", PROPOSAL)
        .turn("Decision: Yes, do that.", "Done.");
    home.json(&["draw"]);

    let [_draft, extract] = home.model.calls().try_into().unwrap();
    assert_eq!(extract.input["turns"][0]["assistant"], PROPOSAL);
}

#[test]
fn a_secret_reaches_neither_the_model_nor_the_vault() {
    // In two parts, so that secret scanners pass over this file.
    let token = ["ghp_", "0123456789abcdefghijABCDEFGHIJ012345"].concat();
    let home = Home::new();
    let shop = home.repository("shop", Some(&format!("https://dev:{token}@example.com/shop.git")));
    home.claude_log(&shop)
        .turn(&format!("Try {token}"), &format!("{token} works."))
        .turn(&format!("Decision: Releases are pushed with {token}."), "Understood.");

    let id = learn(&home, "Releases are pushed with [REDACTED].");
    home.json(&["approve", &id]);
    home.json(&["distill"]);

    let sent = home.model.calls().into_iter().map(|call| call.body.to_string());
    for text in sent.chain(files_under(&home.vault())) {
        assert!(!text.contains(&token), "{text}");
    }
}

#[test]
fn a_claim_with_an_invented_quote_is_dropped() {
    let home = Home::new();
    decide(&home, &home.repository("shop", Some(ORIGIN)), CENTS);
    home.model.misbehave(|_| Some(Fault::InventedQuote));

    let report = home.json(&["draw"]);
    assert_eq!(report["feedstocks_extracted"], 1);
    assert_eq!(report["knowledge_created"], 0);
    assert_eq!(stored_claims(&home), 0);
}

#[test]
fn a_bad_answer_stores_nothing_and_the_next_run_finishes() {
    for task in ["draft", "extract"] {
        for fault in [Fault::Garbage, Fault::CutOff, Fault::Status(500)] {
            let home = Home::new();
            decide(&home, &home.repository("shop", Some(ORIGIN)), CENTS);
            home.model.misbehave(move |input| (input["task"] == task).then_some(fault));

            let report = home.json(&["draw"]);
            assert_eq!(report["feedstocks_failed"], 1, "{fault:?} in {task}: {report:#}");
            assert_eq!(stored_claims(&home), 0);

            home.model.recover();
            learn(&home, CENTS);
            assert_eq!(stored_claims(&home), 1);
        }
    }
}

#[test]
fn a_failed_brew_or_distill_leaves_its_work_for_the_next_run() {
    let home = Home::new();
    decide(&home, &home.repository("shop", Some(ORIGIN)), CENTS);
    home.json(&["draw"]);

    home.model.misbehave(|_| Some(Fault::Garbage));
    assert_eq!(home.json(&["brew"])["subjects_failed"], 1);
    home.model.recover();
    home.json(&["approve", &learn(&home, CENTS)]);

    home.model.misbehave(|input| (input["task"] == "generate").then_some(Fault::CutOff));
    assert_eq!(home.json(&["distill"])["documents_failed"], 1);
    assert!(files_under(&home.vault().join("documents")).is_empty());
    home.model.recover();
    assert_eq!(home.json(&["distill"])["documents_created"], 1);
}

#[test]
fn an_interrupted_draw_keeps_its_finished_batches() {
    const TURNS: usize = 80;
    let home = Home::new();
    home.write_config("[draw]\nconcurrency = 1");
    let log = home.claude_log(home.repository("shop", Some(ORIGIN)));
    for number in 0..TURNS {
        log.turn(&format!("Look into ticket {number}."), "It is fixed.");
    }
    let mut is_first = true;
    home.model.misbehave(move |_| (!std::mem::take(&mut is_first)).then_some(Fault::Hang));

    let draw = home.stillroom(&["draw"]).spawn();
    wait_for("the second batch", || home.model.calls().len() == 2);
    draw.signal(Signal::INT);
    assert_ne!(draw.wait().code, Some(0));

    // This would wait for ever behind the hung call, had the job gone on.
    home.model.recover();
    let finished = home.model.calls()[0].input["turns"].as_array().unwrap().len();
    assert_eq!(home.json(&["draw"])["feedstocks_drawn"], TURNS - finished);
    let turns = home.json(&["feedstock", "--limit", "100"]);
    assert_eq!(results(&turns).iter().filter(|turn| turn["summary"] != "").count(), TURNS);
}

#[test]
fn the_first_turn_after_a_split_still_sees_the_proposal_before_it() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    for number in 0..18 {
        log.turn(&"Long paste. ".repeat(490), &format!("Proposal {number}."));
    }
    home.json(&["draw"]);

    let mut calls = home.model.calls();
    calls.retain(|call| call.input["task"] == "extract");
    calls.sort_by_key(|call| call.input["turns"][0].get("earlier").is_some());
    assert_eq!(calls.len(), 2, "the turns fit one batch by number, but not by size");
    let sent_first = calls[0].input["turns"].as_array().unwrap().len();
    let earlier = calls[1].input["turns"][0]["earlier"].as_array().unwrap();
    assert_eq!(earlier.last().unwrap()["assistant"], format!("Proposal {}.", sent_first - 1));
}
