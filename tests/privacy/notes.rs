//! The files that we write: who can read them, and what comes back out of them.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use serde_json::json;

use crate::support::{Home, wait_for};

fn is_private(path: &Path) -> bool {
    path.metadata().unwrap().permissions().mode() & 0o077 == 0
}

#[test]
fn new_notes_are_private_and_old_files_in_the_default_folders_are_closed() {
    let home = Home::new();
    let old = [".llm/ag-ledger/data/ledger-2026-01-01.md", ".local/share/stillroom/vault/a.md"];
    let old = old.map(|path| home.write(path, ""));
    old.iter().for_each(|path| fs::set_permissions(path, Permissions::from_mode(0o644)).unwrap());
    home.write_config(&format!("root = {:?}", home.join("vault")));

    let claim = home.json(&["remember", "--subject", "app", "Tabs are used."]);

    assert!(is_private(claim["path"].as_str().unwrap().as_ref()));
    wait_for("the old files to be closed", || old.iter().all(|path| is_private(path)));
}

#[test]
fn a_claim_may_quote_conflict_markers() {
    let home = Home::new();
    let text = "Keep both:\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x";
    let claim = home.json(&["remember", "--subject", "app", text]);
    assert!(claim["claim"].as_str().unwrap().ends_with(">>>>>>> x"));
    assert_eq!(home.json(&["sync"])["warnings"], json!([]));
}

#[test]
fn a_claim_that_waits_for_approval_does_not_come_back_as_history() {
    let home = Home::new();
    home.json(&["remember", "--subject", "app", "The okapi is fed daily."]);
    for command in ["search", "feedstock"] {
        assert_eq!(home.json(&[command, "okapi"])["total"], 0, "{command}");
    }
}
