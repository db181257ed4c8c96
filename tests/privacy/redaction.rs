use serde_json::json;

use super::{assert_absent, found, holders, turns};
use crate::support::Home;

const KEY: &str = "ghp_zqsecreta1B2c3D4e5F6g7H8i9J0k1L2";

#[test]
fn no_secret_reaches_a_file_or_a_model_by_any_field() {
    let home = Home::new();
    home.write_config("[privacy]\npatterns = ['ACME-[a-z0-9]+']\n[index]\narchive = true");
    let origin = "https://dev:zqsecret1@example.com/acme/shop.git";
    let repository = home.repository("shop", Some(origin));
    let said =
        format!("Decision: use {KEY}, ACME-zqsecret2 and <private>zqsecret3</private> here.");
    home.codex_log(&repository).turn(&said, "Set DB_PASSWORD=zqsecret4 or password = zqsecret");
    home.claude_log(&repository)
        .prompt(&said)
        .call("Bash", json!({ "command": "psql postgres://app:zqsecret5@db/app" }))
        .edit(format!("keys/{KEY}"))
        .remark("Trying ACME-zqsecret6.")
        .answer("Done.\n<private>It was\nzqsecret9.");
    // A log that cannot be read is named in the daemon's own log and warnings.
    home.write(".claude/projects/p/damaged.jsonl", format!("{{{KEY}\n"));

    home.stillroom(&["sync", "--all"]).env("STILLROOM_LOG", "debug").succeeds();
    home.stillroom(&["ledger", "append", "manual", "Used ACME-zqsecret7"]).succeeds();
    home.stillroom(&["remember", "Sign with ACME-zqsecret8."]).cwd(&repository).succeeds();
    for stage in ["draw", "brew", "sync"] {
        home.json(&[stage]);
    }

    for folder in [home.state(), home.vault(), home.join(".llm")] {
        assert_ne!(holders(&folder, "[REDACTED]"), [""; 0]);
        assert_absent(&folder, "qsecret");
    }
    let sent: String = home.model.calls().iter().map(|call| call.input.to_string()).collect();
    assert!(sent.contains("[REDACTED]") && !sent.contains("zqsecret"), "{sent}");
}

#[test]
fn a_new_pattern_reaches_what_is_indexed_or_archived_and_doubles_no_ledger_row() {
    let home = Home::new();
    home.write_config("[index]\narchive = true");
    let (kept, gone) = (home.codex_log("/repo"), home.claude_log("/repo"));
    kept.turn("Kept", "It is ACME-zqsecret.");
    gone.turn("Gone with ACME-zqsecret", "Yes.");
    turns(&home);
    std::fs::remove_file(&gone.path).unwrap();
    assert_eq!(turns(&home), 2);
    let rows = || home.stillroom(&["ledger", "filter"]).succeeds().lines().count();
    let before = rows();

    home.write_config("[index]\narchive = true\n[privacy]\npatterns = ['ACME-\\w+']");
    assert_eq!(turns(&home), 2);
    kept.append("\n");
    turns(&home);

    assert_absent(&home.state(), "qsecret");
    assert_eq!(found(&home, "gone").len(), 1);
    assert_eq!(rows(), before);
}
