//! Rows come from both agents' logs as they are written, with no sync.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{IDLE_MINUTES, filter, install_logs, messages, rows, sync};
use crate::support::{Home, age, wait_for};

#[test]
fn codex_rows_appear_as_the_turn_goes() {
    let home = Home::new();
    let log = home.codex_log("/repo");
    home.json(&["daemon", "start"]);

    log.prompt("Why is Sunday broken?").remark("Looking.");
    wait_for("the start row", || rows(&home).len() == 1);
    log.remark("Found it.").answer("Fixed.");
    wait_for("the other rows", || rows(&home).len() == 3);

    let rows = rows(&home);
    assert_eq!(
        messages(&rows),
        ["session start: Looking.", "notable change: Found it.", "session end: Fixed."]
    );
    assert_eq!(rows[0]["request"], "Why is Sunday broken?");
}

#[test]
fn a_claude_turn_gives_its_request_skills_files_and_answer() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.turn("Hello", "Hi.");
    sync(&home);

    log.prompt("Record the fix").call("Skill", json!({ "skill": "changelog" }));
    log.edit("CHANGELOG.md").edit("src/lib.rs").answer("Recorded.");
    wait_for("the turn's rows", || rows(&home).len() == 5);

    let [start, change, end] = &rows(&home)[2..] else { unreachable!() };
    for (row, kind) in [(start, "session_start"), (change, "notable_change"), (end, "session_end")]
    {
        let found = ["entry_kind", "agent", "session", "workspace"].map(|key| &row[key]);
        assert_eq!(found, [kind, "claude", &log.session, "/repo"]);
    }
    assert_eq!(start["msg"], "session start: Record the fix");
    assert_eq!(start["request"], "Record the fix");
    assert_eq!(start["invoked_skills"], json!(["changelog"]));
    assert_eq!(change["files"], json!(["/repo/CHANGELOG.md", "/repo/src/lib.rs"]));
    assert_eq!(end["msg"], "session end: Recorded.");
}

#[test]
fn a_start_row_made_from_the_prompt_waits_until_the_turn_is_idle() {
    let home = Home::new();
    let logs = [home.codex_log("/repo"), home.claude_log("/repo")];
    logs.iter().for_each(|log| _ = log.prompt("Still running"));
    sync(&home);
    assert!(rows(&home).is_empty());

    logs.iter().for_each(|log| age(&log.path, IDLE_MINUTES));
    sync(&home);
    assert_eq!(messages(&rows(&home)), ["session start: Still running"; 2]);
}

#[test]
fn secrets_do_not_reach_the_ledger() {
    let home = Home::new();
    let secret = format!("ghp_{}", "a1B2c3".repeat(6));
    for log in [home.codex_log("/repo"), home.claude_log("/repo")] {
        log.prompt(&format!("Use {secret}")).remark(&secret).answer(&format!("Used {secret}"));
    }
    sync(&home);
    assert_eq!(filter(&home, &["--kind", "end"]).len(), 2);
    assert!(!json!(rows(&home)).to_string().contains(&secret));
}

#[test]
fn real_logs_give_no_markup_no_replayed_history_and_each_fork_its_own_rows() {
    let home = Home::new();
    install_logs(&home, "codex", ".codex");
    install_logs(&home, "claude", ".claude");
    assert_eq!(sync(&home)["closeout_state"], "live_frontier");

    let all = rows(&home);
    assert_eq!(
        all.iter().map(|row| &row["source_key"]).duplicates().collect_vec(),
        [&Value::Null; 0]
    );
    for markup in [
        "<environment_context>",
        "<user_instructions>",
        "<turn_aborted>",
        "<user_shell_command>",
        "<hook_prompt",
    ] {
        assert!(!json!(all).to_string().contains(markup), "{markup}");
    }
    for agent in ["codex", "claude"] {
        let expected = fs::read(Home::sample(agent).join("expected.json")).unwrap();
        for session in serde_json::from_slice::<Vec<Value>>(&expected).unwrap() {
            let own = all.iter().filter(|row| row["session"] == session["session"]).collect_vec();
            assert!(!own.is_empty(), "no rows of {}", session["session"]);
            assert!(own.iter().all(|row| row["agent"] == agent));
            if !session["parent_session"].is_null() {
                assert!(
                    own.iter().all(|row| row["parent_session_id"] == session["parent_session"]),
                    "{own:#?}"
                );
                let requests = own.iter().filter(|row| row.get("request").is_some());
                assert_eq!(
                    requests.count(),
                    session["turns"].as_array().unwrap().len(),
                    "{own:#?}"
                );
            }
        }
    }
}
