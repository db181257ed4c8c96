//! `forget` of what is no longer in the index.

use std::fs;

use serde_json::json;

use super::turns;
use crate::support::{Home, NO_ARCHIVE};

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

        let reply =
            home.json(&["forget", "--yes", &log.session[..if has_ledger { 8 } else { 36 }]]);

        assert_eq!(reply["ledger_rows"] != json!([]), has_ledger);
        let unknown = if has_ledger { json!([]) } else { json!([log.session]) };
        assert_eq!(reply["unknown_ids"], unknown);
        fs::write(&log.path, saved).unwrap();
        assert_eq!(turns(&home), 0);
    }
}

#[test]
fn the_loss_of_what_was_forgotten_is_told_until_its_mark_is_deleted() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.turn("The code is zqvault7", "Yes.");
    home.json(&["forget", "--yes", &log.session]);
    let warns = || home.json(&["status"])["warnings"].to_string().contains("can come back");
    assert!(!warns());

    home.json(&["daemon", "stop"]);
    fs::remove_file(home.state().join("durable.sqlite")).unwrap();
    assert_eq!((turns(&home), warns()), (0, false), "the second copy holds");

    home.json(&["daemon", "stop"]);
    for name in ["durable.sqlite", "forgotten.jsonl"] {
        fs::remove_file(home.state().join(name)).unwrap();
    }
    log.append("{}\n");
    assert_eq!((turns(&home), warns()), (1, true));

    home.json(&["forget", "--yes", &log.session]);
    assert!(warns(), "there may have been more");
    fs::remove_file(home.state().join("forgotten.lost")).unwrap();
    assert_eq!((turns(&home), warns()), (0, false));
}
