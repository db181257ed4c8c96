//! The files that we write: who can read them, and what comes back out of them.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use serde_json::json;

use super::{assert_absent, assert_not_served};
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
    for command in [&["search", "okapi"][..], &["feedstock"]] {
        assert_eq!(home.json(command)["total"], 0, "{command:?}");
    }
}

#[test]
fn a_secret_that_is_typed_into_a_note_stays_in_its_file_and_goes_nowhere_else() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let claim = home.stillroom(&["remember", "Deploys use the bot."]).cwd(&shop).json();
    let path = claim["path"].as_str().unwrap();
    let typed = "the bot, password: zqhunter22 <private>zqhush</private>";
    fs::write(path, fs::read_to_string(path).unwrap().replace("the bot", typed)).unwrap();
    home.approve_all();
    home.json(&["distill"]);
    home.stillroom(&["almanac", "init"]).cwd(&shop).succeeds();
    home.write("shop/.almanac/pages/bot.md", format!("# Ask {typed}\n"));

    assert!(home.stillroom(&["context"]).cwd(&shop).succeeds().contains("Deploys use the bot"));
    let page = home.stillroom(&["almanac", "show", "bot"]).cwd(&shop).succeeds();
    assert!(page.contains("Ask the bot") && !page.contains("zqh"), "{page}");
    assert_not_served(&home, "shop", "zqh");
    assert_absent(&home.state(), "qhunter22");
    assert!(fs::read_to_string(path).unwrap().contains(typed));
}

#[test]
fn a_conflict_copy_is_no_second_day_file() {
    let home = Home::new();
    let row = r#"{"time": "2026-01-01 10:00", "workspace": "/a", "session": "s", "msg": "token=ghp_a1B2c3D4e5F6g7H8i9J0k1"}"#;
    for suffix in ["", " 2", ".sync-conflict-20260101-1-A", "-LAPTOP"] {
        home.write(format!(".llm/ag-ledger/data/ledger-2026-01-01{suffix}.md"), format!("{row}\n"));
    }
    let reply = home.stillroom(&["ledger", "filter"]).run();
    assert_eq!(reply.stdout.matches("token=[REDACTED]").count(), 1, "{reply:?}");
    assert_eq!(reply.stderr.matches("conflict copy").count(), 3, "{reply:?}");
}
