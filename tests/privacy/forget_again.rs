//! `forget` of what is no longer in the index.

use std::fs;

use serde_json::{Value, json};

use super::{assert_absent, found, holders, turns};
use crate::support::{Home, NO_ARCHIVE, column};

#[test]
fn a_session_whose_log_is_gone_is_forgotten_by_the_ledger_or_by_its_whole_id() {
    for has_ledger in [true, false] {
        let home = Home::new();
        home.write_config(NO_ARCHIVE);
        let log = home.claude_log("/repo");
        log.turn("The code is zqvault7", "Yes.");
        if has_ledger {
            assert_eq!(turns(&home), 1);
        }
        let saved = fs::read(&log.path).unwrap();
        fs::remove_file(&log.path).unwrap();
        assert_eq!(turns(&home), 0);

        let reply = home.json(&["forget", &log.session[..if has_ledger { 8 } else { 36 }]]);

        assert_eq!(reply["ledger_rows"] != json!([]), has_ledger);
        let unknown = if has_ledger { json!([]) } else { json!([log.session]) };
        assert_eq!(reply["unknown_ids"], unknown);
        fs::write(&log.path, saved).unwrap();
        assert_eq!(turns(&home), 0);
    }
}

#[test]
fn a_second_forget_lists_the_same_notes_and_clears_the_words_of_those_deleted_since() {
    for by in ["--session", "--turn", "--repo"] {
        let home = Home::new();
        let log = home.claude_log(home.repository("shop", None));
        log.turn("Decision: The code is zqvault7.", "Understood.");
        home.json(&["draw"]);
        home.json(&["brew"]);
        home.approve_all();
        home.json(&["distill"]);
        let target = match by {
            "--session" => log.session.clone(),
            "--turn" => found(&home, "zqvault7").remove(0),
            _ => "shop".to_owned(),
        };
        let forget = || home.json(&["forget", by, &target]);

        let first = forget();
        assert_ne!(first["documents"], json!([]), "{by}");
        assert_eq!(listed_files(&forget()), listed_files(&first), "{by}");

        listed_files(&first).into_iter().for_each(|path| fs::remove_file(path).unwrap());
        assert_ne!(holders(&home.state(), "qvault7"), [""; 0]);
        forget();
        assert_absent(&home.vault(), "qvault7");
        assert_absent(&home.state(), "qvault7");
    }
}

fn listed_files(reply: &Value) -> Vec<&str> {
    let mut paths = [&reply["claims"], &reply["ledger_rows"]].map(|it| column(it, "path")).concat();
    paths.extend(reply["documents"].as_array().unwrap().iter().filter_map(Value::as_str));
    paths.dedup();
    paths
}

#[test]
fn the_loss_of_what_was_forgotten_is_told_until_its_mark_is_deleted() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.turn("The code is zqvault7", "Yes.");
    home.json(&["forget", &log.session]);
    let warns = || home.json(&["status"])["warnings"].to_string().contains("can come back");
    assert!(!warns());

    home.json(&["daemon", "stop"]);
    fs::remove_file(home.state().join("durable.sqlite")).unwrap();
    assert_eq!((turns(&home), warns()), (0, false), "the second copy holds");

    home.json(&["daemon", "stop"]);
    for name in ["durable.sqlite", "forgotten.jsonl"] {
        fs::remove_file(home.state().join(name)).unwrap();
    }
    home.json(&["sync"]);
    assert!(warns());

    home.json(&["forget", &log.session]);
    assert!(warns(), "there may have been more");
    fs::remove_file(home.state().join("forgotten.lost")).unwrap();
    assert_eq!((turns(&home), warns()), (0, false));
}
