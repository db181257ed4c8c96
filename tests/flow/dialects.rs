//! The hook answers each agent in its own way, and one that it does not know in none.

use serde_json::{Value, json};

use super::{CENTS, ON_CENTS, Shop};
use crate::support::wait_for;

/// Runs an agent's hook, for a new session each time until one meets its deadline.
fn answer(shop: &Shop, agent: &str, mut event: Value) -> Value {
    let mut output = String::new();
    wait_for("the hook to answer", || {
        (event["session_id"], event["cwd"]) =
            (json!(uuid::Uuid::new_v4().to_string()), json!(shop.folder));
        output = shop.home.stillroom(&["hook", agent]).stdin(event.to_string()).succeeds();
        !output.is_empty()
    });
    output.parse().unwrap()
}

#[test]
fn each_agent_is_answered_where_it_looks() {
    let shop = Shop::new(false);
    shop.approve("cents", &format!("{CENTS}\n\n## Evidence\n\n- `money.rs`"));
    shop.home.json(&["sync"]);
    let (nested, top) = ("/hookSpecificOutput/additionalContext", "/additionalContext");
    for (agent, event, tool_input, place) in [
        ("copilot", "SessionStart", json!(null), top),
        ("copilot", "UserPromptSubmit", json!(null), top),
        ("copilot", "PostToolUse", json!({"path": "money.rs"}), top),
        ("gemini", "BeforeAgent", json!(null), nested),
        ("gemini", "AfterTool", json!({"file_path": "money.rs"}), nested),
        ("opencode", "PostToolUse", json!({"filePath": "money.rs"}), nested),
    ] {
        let sent = json!({"hook_event_name": event, "prompt": ON_CENTS, "tool_input": tool_input});
        let answer = answer(&shop, agent, sent);
        assert!(answer.pointer(place).unwrap().to_string().contains(CENTS), "{agent} {event}");
    }
}

#[test]
fn an_unknown_agent_that_runs_claude_codes_hooks_does_no_harm() {
    let shop = Shop::new(false);
    shop.approve("cents", CENTS);
    let line = json!({"type": "user", "message": {"content": "Not in a log of ours."}});
    for (log, version) in [
        (".cursor/projects/shop/agent-transcripts/a.jsonl", json!("3.0")),
        (".other/projects/shop/chats/a.jsonl", json!(null)),
        (".another/sessions/shop/a.jsonl", json!(null)),
    ] {
        let log = shop.home.write(log, format!("{line}\n"));
        for name in ["sessionStart", "beforeSubmitPrompt", "stop", "Stop", "SessionEnd"] {
            let event =
                json!({"hook_event_name": name, "cursor_version": version, "transcript_path": log});
            assert_eq!(shop.home.stillroom(&["hook"]).stdin(event.to_string()).succeeds(), "");
        }
    }
    let synced = shop.home.json(&["sync"]);
    assert!(!synced.to_string().contains("other") && !synced.to_string().contains(".cursor"));
    assert_eq!(synced["turns"], 0);
}
