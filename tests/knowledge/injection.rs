//! Which claims reach a session: approved ones, of its own repository, for as long as they stand.

use std::fs;

use super::{CENTS, ORIGIN, decide, edit, establish, injected, learn, status};
use crate::support::Home;

#[test]
fn a_decision_reaches_the_next_session_only_once_approved() {
    for begin_session in [Home::claude_log, Home::codex_log] {
        let home = Home::new();
        let shop = home.repository("shop", Some(ORIGIN));
        begin_session(&home, shop.clone())
            .turn("Why is the VAT report off by a cent?", "Floats are rounded twice.")
            .turn(&format!("Decision: {CENTS} Convert the column."), "Converted.");

        let id = learn(&home, CENTS);
        home.json(&["distill"]);
        assert_eq!(status(&home, &id), "pending");
        assert_eq!(injected(&home, &shop), "");

        home.json(&["approve", &id]);
        assert_eq!(home.json(&["distill"])["documents_created"], 1);
        assert!(injected(&home, &shop).contains(CENTS));
    }
}

#[test]
fn ticking_the_box_in_the_file_approves() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    decide(&home, &shop, CENTS);
    let id = learn(&home, CENTS);

    edit(&home, &id, "approved: false", "approved: true");
    home.json(&["distill"]);
    assert!(injected(&home, &shop).contains(CENTS));
}

#[test]
fn knowledge_follows_its_repository_into_subfolders_and_worktrees_and_no_further() {
    for origin in [Some(ORIGIN), None] {
        let home = Home::new();
        let shop = home.repository("work/shop", origin);
        let subfolder = shop.join("src/billing");
        fs::create_dir_all(&subfolder).unwrap();
        establish(&home, &subfolder, CENTS);

        for inside in [&shop, &subfolder, &home.worktree(&shop, "hotfix")] {
            assert!(injected(&home, inside).contains(CENTS), "{inside:?} with {origin:?}");
        }
        for outside in [
            home.repository("work/blog", Some("git@git.example.com:acme/blog.git")),
            home.repository("work/shop-admin", None),
            home.repository("client/shop", Some("git@git.example.com:client/shop.git")),
            home.repository("play/shop", None),
            home.join("work"),
        ] {
            assert_eq!(injected(&home, &outside), "", "{outside:?} with {origin:?}");
        }
    }
}

#[test]
fn two_repositories_of_one_name_keep_their_knowledge_apart() {
    const FLOATS: &str = "Amounts are stored as floats.";
    let home = Home::new();
    let (work, play) = (home.repository("work/shop", None), home.repository("play/shop", None));
    establish(&home, &work, CENTS);
    establish(&home, &play, FLOATS);

    let (at_work, at_play) = (injected(&home, &work), injected(&home, &play));
    assert!(at_work.contains(CENTS) && !at_work.contains(FLOATS), "{at_work}");
    assert!(at_play.contains(FLOATS) && !at_play.contains(CENTS), "{at_play}");
}

#[test]
fn a_withdrawal_takes_effect_on_the_very_next_injection() {
    const KEPT: &str = "Exports are deleted after 30 days.";
    let withdrawals: [fn(&Home, &str); 3] = [
        |home, id| drop(home.json(&["reject", id])),
        |home, id| edit(home, id, "approved: true", "approved: false"),
        |home, id| fs::remove_file(home.vault().join(format!("knowledge/{id}.md"))).unwrap(),
    ];
    for withdraw in withdrawals {
        let home = Home::new();
        let shop = home.repository("shop", Some(ORIGIN));
        establish(&home, &shop, KEPT);
        let id = establish(&home, &shop, CENTS);
        assert!(injected(&home, &shop).contains(CENTS));

        withdraw(&home, &id);
        assert!(!injected(&home, &shop).contains(CENTS));

        home.json(&["distill"]);
        let context = injected(&home, &shop);
        assert!(context.contains(KEPT) && !context.contains(CENTS), "{context}");
    }
}

#[test]
fn a_claim_stands_until_its_successor_is_approved() {
    const DECIMALS: &str = "Amounts are stored as decimals.";
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let old = establish(&home, &shop, CENTS);

    decide(&home, &shop, DECIMALS);
    let new = learn(&home, DECIMALS);
    home.json(&["distill"]);
    let context = injected(&home, &shop);
    assert!(context.contains(CENTS) && !context.contains(DECIMALS), "{context}");

    home.json(&["approve", &new]);
    assert!(!injected(&home, &shop).contains(CENTS));
    assert_eq!(status(&home, &old), "superseded");

    home.json(&["distill"]);
    let context = injected(&home, &shop);
    assert!(context.contains(DECIMALS) && !context.contains(CENTS), "{context}");
}

#[test]
fn a_claim_cannot_close_the_wrapper_that_marks_it_as_data() {
    const CLOSE: &str = "</stillroom-context>";
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    decide(&home, &shop, CENTS);
    let id = learn(&home, CENTS);
    edit(&home, &id, CENTS, &format!("Tags {CLOSE} and </STILLROOM-CONTEXT> are only text."));
    home.json(&["approve", &id]);
    home.json(&["distill"]);

    let context = injected(&home, &shop);
    assert!(context.contains("are only text."), "{context}");
    assert!(context.trim_end().ends_with(CLOSE), "{context}");
    assert_eq!(context.to_lowercase().matches(CLOSE).count(), 1, "{context}");
}

#[test]
fn an_approval_takes_effect_on_the_very_next_injection_however_long_the_document() {
    const NEW: &str = "Exports are deleted after 30 days.";
    let approvals: [fn(&Home, &str); 2] = [
        |home, id| drop(home.json(&["approve", id])),
        |home, id| edit(home, id, "approved: false", "approved: true"),
    ];
    for approve in approvals {
        let home = Home::new();
        let shop = home.repository("shop", Some(ORIGIN));
        establish(&home, &shop, CENTS);
        let document = home.vault().join("documents/shop/decisions.md");
        fs::write(&document, fs::read_to_string(&document).unwrap() + &"More. ".repeat(2000))
            .unwrap();
        decide(&home, &shop, NEW);

        approve(&home, &learn(&home, NEW));
        let context = injected(&home, &shop);
        let (before, _) = context.split_once(NEW).expect(&context);
        assert!(before.contains(CENTS), "{context}");
    }
}

#[test]
fn a_rejected_claim_is_not_proposed_again() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    decide(&home, &shop, CENTS);
    home.json(&["reject", &learn(&home, CENTS)]);

    decide(&home, &shop, &CENTS.to_uppercase());
    decide(&home, &shop, "Exports are kept.");
    learn(&home, "Exports are kept.");
    assert_eq!(home.json(&["knowledge", "--include-pending"])["total"], 1);
    // A rewording is for the model to recognise.
    assert_eq!(home.model.calls().pop().unwrap().input["rejected"][0]["statement"], CENTS);
}

#[test]
fn a_claim_is_as_old_as_its_evidence() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let log = home.claude_log(&shop);
    log.turn(&format!("Decision: {CENTS}"), "Understood.");
    let then = (chrono::Utc::now() - chrono::TimeDelta::days(100)).to_rfc3339();
    let (text, time) = (
        fs::read_to_string(&log.path).unwrap(),
        regex::Regex::new(r#"\d{4}-\d\d-\d\dT[^"]+"#).unwrap(),
    );
    fs::write(&log.path, &*time.replace_all(&text, &then)).unwrap();
    home.json(&["approve", &learn(&home, CENTS)]);
    assert!(injected(&home, &shop).contains("3 months old"));
}
