//! `stats`, and the overview that a bare `stillroom` prints.

use serde_json::json;

use crate::support::{Home, column, wait_for};

const CENTS: &str = "Amounts are stored as integer cents.";

#[test]
fn work_claims_injections_and_spend_are_counted() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let branch = home.worktree(&shop, "branch");
    let log = home.claude_log(&shop);
    log.prompt(&format!("Decision: {CENTS}")).edit("money.rs").edit("vat.rs");
    log.call("Skill", json!({ "skill": "lint" })).answer("Done.").turn("Thanks.", "Welcome.");
    home.codex_log(&branch).prompt("Round it.").edit("money.rs").answer("Done.");
    for command in ["sync", "draw", "brew"] {
        home.json(&[command]);
    }
    let unregistered = home.json(&[]);
    assert_eq!(unregistered["healthy"], false);
    assert!(unregistered["problems"][0].as_str().unwrap().contains("has no hook of ours"));
    home.json(&["init", "--yes", "--agents=claude", "--service=no"]);
    let overview = home.json(&[]);
    assert_eq!(overview["healthy"], true, "{overview:#}");
    assert_eq!(
        (&overview["claims"]["waiting"], &overview["next"]),
        (&json!(1), &json!("stillroom review"))
    );

    let id = home.json(&["review"])["knowledge"][0]["id"].take();
    home.json(&["approve", id.as_str().unwrap()]);
    let event = json!({ "hook_event_name": "SessionStart", "source": "startup", "session_id": "next", "cwd": shop });
    wait_for("an injection to be counted", || {
        home.stillroom(&["hook"]).stdin(event.to_string()).succeeds();
        column(&home.json(&["stats"])["injections"], "claim") == [CENTS]
    });

    let stats = home.json(&["stats"]);
    assert_eq!([&stats["turns"], &stats["sessions"]], [3, 2]);
    assert_eq!(stats["repositories"], json!([{ "name": "shop", "path": shop, "turns": 3 }]));
    assert_eq!(
        stats["agents"],
        json!([{ "name": "claude", "turns": 2 }, { "name": "codex", "turns": 1 }])
    );
    assert_eq!(stats["skills"], json!([{ "name": "lint", "uses": 1 }]));
    assert_eq!(column(&stats["files"], "name"), ["shop/money.rs", "shop/vat.rs"]);
    assert_eq!(stats["files"][0]["turns"], 2);
    assert_eq!(stats["claims"], json!({ "active": 1 }));
    assert!(column(&stats["spend"], "stage").contains(&"draft"));

    let later = home.json(&["stats", "--since", "2100-01-01"]);
    for list in ["days", "repositories", "agents", "skills", "files", "injections", "spend"] {
        assert_eq!(later[list], json!([]), "{list}");
    }
}

#[test]
fn a_new_installation_is_told_where_to_begin() {
    let home = Home::new();
    assert_eq!(home.json(&[])["next"], "stillroom init");
    assert_eq!(home.json(&["stats"])["turns"], 0);
    assert!(home.fails(&["stats", "--since", "soon"]).contains("expected a date"));
}
