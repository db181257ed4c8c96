//! Conflict copies and broken notes decide nothing, and cost nothing once they are mended.

use std::fs;

use super::{
    CENTS, ORIGIN, decide, edit, establish, files_under, injected, learn, shown, warnings,
};
use crate::support::Home;

const LOGS: &str = "Logs are JSON.";
const COPY_SUFFIXES: [&str; 4] = [
    ".sync-conflict-20261225-120000-ABCDEFG",
    " (Dev's conflicted copy 2026-12-25)",
    " (Conflicted copy laptop 202612251200)",
    " 2",
];

/// Spoils a note's front matter, and returns what mends it.
fn spoil(home: &Home, note: &str) -> impl FnOnce() + use<> {
    let path = home.vault().join(note);
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, text.replacen("---\n", "---\ntags: [a\n", 1)).unwrap();
    move || fs::write(path, text).unwrap()
}

#[test]
fn a_conflict_copy_does_not_stand_in_for_a_deleted_claim() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let id = establish(&home, &shop, CENTS);
    let path = |suffix| home.vault().join(format!("knowledge/{id}{suffix}.md"));
    for suffix in COPY_SUFFIXES {
        fs::rename(path(""), path(suffix)).unwrap();
        assert_eq!(injected(&home, &shop), "", "{suffix}");
        assert!(warnings(&home).contains(&format!("{id}{suffix}.md")), "{suffix}");
        fs::rename(path(suffix), path("")).unwrap();
        assert!(injected(&home, &shop).contains(CENTS));
    }
}

#[test]
fn a_conflict_copy_of_a_master_is_named_and_never_offered() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    establish(&home, &shop, CENTS);
    let offered = || {
        let mut calls = home.model.calls().into_iter().map(|call| call.input);
        let input = calls.rfind(|input| input["task"] == "extract").unwrap();
        [input["subjects"].clone(), input["types"].clone()]
    };
    let before = offered();
    for master in ["subjects/shop", "types/decision"] {
        let path = |suffix| home.vault().join(format!("masters/{master}{suffix}.md"));
        for suffix in COPY_SUFFIXES {
            fs::copy(path(""), path(suffix)).unwrap();
            assert!(warnings(&home).contains(&format!("{master}{suffix}.md")), "{suffix}");
        }
    }
    decide(&home, &shop, LOGS);
    learn(&home, LOGS);
    assert_eq!(offered(), before);
}

#[test]
fn a_document_outlasts_an_unreadable_claim_but_is_not_injected() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let id = establish(&home, &shop, CENTS);
    let documents = || files_under(&home.vault().join("documents"));
    let before = documents();
    let fails_with = |cause: &str| {
        let report = home.json(&["distill"]);
        assert!(report["failures"].to_string().contains(cause), "{report:#}");
        assert_eq!(documents(), before);
        assert_eq!(injected(&home, &shop), "");
    };
    let mend = spoil(&home, &format!("knowledge/{id}.md"));
    fails_with(&format!("{id}.md"));
    mend();

    let (folder, away) = (home.vault().join("knowledge"), home.join("away"));
    fs::rename(&folder, &away).unwrap();
    fails_with("knowledge is gone");
    fs::rename(&away, &folder).unwrap();
    assert!(injected(&home, &shop).contains(CENTS));

    fs::remove_file(folder.join(format!("{id}.md"))).unwrap();
    assert_eq!(home.json(&["distill"])["documents_deleted"], 1);
}

#[test]
fn a_rewording_is_still_known_after_the_index_is_deleted() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let id = establish(&home, &shop, CENTS);
    edit(&home, &id, "integer cents", "whole euros");
    home.stillroom(&["daemon", "stop"]).succeeds();
    fs::remove_file(home.state().join("index.sqlite")).unwrap();
    home.json(&["sync"]);
    let context = injected(&home, &shop);
    assert!(context.contains("whole euros") && !context.contains(CENTS), "{context}");
}

#[test]
fn every_turn_waits_for_a_broken_type() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    establish(&home, &shop, CENTS);
    decide(&home, &shop, LOGS);
    let (mend, calls) = (spoil(&home, "masters/types/decision.md"), home.model.calls().len());
    assert!(home.fails(&["draw"]).contains("types/decision.md"));
    assert_eq!(home.model.calls().len(), calls);
    mend();
    learn(&home, LOGS);
}

#[test]
fn only_its_own_turns_wait_for_a_broken_subject() {
    for name in ["shop", "renamed"] {
        let home = Home::new();
        let shop = home.repository("shop", Some(ORIGIN));
        establish(&home, &shop, CENTS);
        let note = format!("masters/subjects/{name}.md");
        fs::rename(home.vault().join("masters/subjects/shop.md"), home.vault().join(&note))
            .unwrap();
        decide(&home, &home.repository("blog", None), "Posts are Markdown.");
        decide(&home, &shop, LOGS);

        let mend = spoil(&home, &note);
        let report = home.json(&["draw"]);
        assert_eq!([&report["feedstocks_extracted"], &report["turns_pending"]], [1, 1]);
        assert!(report["warnings"].to_string().contains("1 turn left pending"), "{report:#}");
        mend();
        let claim = shown(&home, &learn(&home, LOGS));
        assert!(claim["knowledge"]["subject"].to_string().contains(name), "{claim:#}");
    }
}

#[test]
fn asking_for_a_claim_that_cannot_be_read_names_the_cause() {
    let home = Home::new();
    let note =
        "---\nid: kn-dots\ncreated: 25.12.2026\ntype: \"[[decision]]\"\n---\n## Claim\n\nTabs.\n";
    home.write(home.vault().join("knowledge/kn-dots.md"), note);
    for command in [&["knowledge", "show", "kn-dots"][..], &["approve", "kn-do"]] {
        let error = home.fails(command);
        assert!(error.contains("cannot read") && error.contains("kn-dots.md"), "{error}");
    }
}
