//! The cases that the recordings of Codex's logs lack.

use serde_json::{Value, json};
use stillroom::agents::Agent;

use crate::logs::{
    Kind, Starter, TurnSummary,
    formats::tests::{events, hash_of, ids, parse, said, starters},
};

fn record(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload})
}

fn prompt(text: &str) -> Value {
    record("event_msg", json!({"type": "user_message", "message": text}))
}

fn item(role: &str, text: &str) -> Value {
    record(
        "response_item",
        json!({"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}),
    )
}

#[test]
fn a_rollout_without_events_is_read_from_its_items() {
    let records = [
        item("user", "<environment_context><cwd>/repo</cwd></environment_context>"),
        item("developer", "hook context"),
        item("user", "Why?"),
        item("assistant", "Because."),
        item("user", "And?"),
    ];
    let turns = parse(Agent::Codex, &records);
    assert_eq!(said(&turns), [("Why?", Some("Because.")), ("And?", None)]);
    assert_eq!(turns[0].session.cwd.as_deref(), Some("/repo"));
}

#[test]
fn a_payload_may_come_before_its_type() {
    let payload = json!({"message": "Why?", "type": "user_message"});
    let turns = parse(Agent::Codex, &[json!({"payload": payload, "type": "event_msg"})]);
    assert_eq!(said(&turns), [("Why?", None)]);
}

#[test]
fn a_subagents_turn_keeps_its_id_when_its_prompt_is_logged_twice() {
    let header = record("session_meta", json!({"id": "s", "source": {"subagent": "review"}}));
    let turns = parse(Agent::Codex, &[header, item("user", "Review"), prompt("Review")]);
    assert_eq!(ids(&turns), ["delegated"]);
}

#[test]
fn a_prompt_event_overrules_the_items_before_it() {
    let records = [
        item("user", "<new_wrapper/>"),
        item("user", "Why?"),
        prompt("Why?"),
        item("user", "<other/>"),
    ];
    assert_eq!(said(&parse(Agent::Codex, &records)), [("Why?", None)]);
}

#[test]
fn an_id_is_not_final_while_its_event_may_follow() {
    let fragile = |records: &[Value]| parse(Agent::Codex, records)[0].has_fragile_id();
    assert!(!fragile(&[item("user", "Why?")]));
    assert!(fragile(&[item("user", "Why?"), prompt("Why?")]));
    assert!(fragile(&[item("user", "Why?"), item("assistant", "Because.")]));
}

#[test]
fn ids_follow_knowbrews_rules() {
    let context = record("turn_context", json!({"turn_id": "t"}));
    let message =
        json!({"type": "UserMessage", "content": [{"type": "text", "text": "steer again"}]});
    let paginated =
        record("event_msg", json!({"type": "item_completed", "turn_id": "t", "item": message}));
    let turns = parse(
        Agent::Codex,
        &[context.clone(), prompt("start"), context, prompt("steer"), paginated],
    );
    assert_eq!(ids(&turns), ["t", &hash_of(&prompt("steer")), "t.2"]);
}

#[test]
fn editor_state_and_stock_reviews_are_not_a_persons_words() {
    let records = [
        prompt(
            "# Context from my IDE setup:\n\n## Open tabs:\n- a.rs\n\n## My request for Codex:\nRename it.",
        ),
        item("assistant", "Renamed."),
        prompt(
            "Review the code changes introduced by commit abc123. Provide prioritized, actionable findings.",
        ),
        item("assistant", "No findings."),
    ];
    let turns = parse(Agent::Codex, &records);
    assert_eq!(said(&turns[..1]), [("Rename it.", Some("Renamed."))]);
    assert_eq!(starters(&turns), [Starter::Person, Starter::Harness]);
}

#[test]
fn a_person_may_write_much_as_codex_does() {
    for text in [
        "Review the code changes introduced by commit abc123 for locking.",
        "## Context\nPostgres.\n## My request:\nMigrate.",
    ] {
        assert_eq!(said(&parse(Agent::Codex, &[prompt(text)])), [(text, None)]);
    }
}

#[test]
fn only_a_patchs_own_output_counts_as_an_edit() {
    let call = |id, command: Value| {
        let arguments = json!({"command": command, "workdir": "sub"}).to_string();
        record(
            "response_item",
            json!({"type": "function_call", "name": "shell", "call_id": id, "arguments": arguments}),
        )
    };
    let output = |id, path| {
        let output = format!("Success. Updated the following files:\nM {path}\n");
        record(
            "response_item",
            json!({"type": "function_call_output", "call_id": id, "output": output}),
        )
    };
    let records = [
        record("session_meta", json!({"id": "s", "cwd": "/repo"})),
        prompt("Move it."),
        call("1", json!(["bash", "-lc", "cat old.log"])),
        output("1", "quoted.rs"),
        call(
            "2",
            json!(["apply_patch", "*** Begin Patch\n*** Update File: a.rs\n*** Move to: b.rs\n"]),
        ),
        output("2", "b.rs"),
    ];
    let turns = parse(Agent::Codex, &records);
    assert_eq!(TurnSummary::of(&turns[0].events).files, ["/repo/sub/a.rs", "/repo/sub/b.rs"]);
    assert_eq!(TurnSummary::of(&turns[0].events).commands, ["cat old.log"]);
}

fn event(payload: Value) -> Value {
    record("event_msg", payload)
}

fn call(name: &str, arguments: Value, output: &str) -> [Value; 2] {
    let call = json!({"type": "function_call", "name": name, "call_id": "c", "arguments": arguments.to_string()});
    let output = json!({"type": "function_call_output", "call_id": "c", "output": output});
    [call, output].map(|payload| record("response_item", payload))
}

#[test]
fn a_failure_is_known_from_its_exit_code_even_if_that_comes_later() {
    let calls = [
        call(
            "exec_command",
            json!({"cmd": "make"}),
            "Process running with session ID 7\nOutput:\ncc a.c",
        ),
        call(
            "write_stdin",
            json!({"session_id": 7}),
            "Process exited with code 2\nOutput:\nno rule",
        ),
        call(
            "shell",
            json!({"command": ["ls"]}),
            r#"{"output":"gone","metadata":{"exit_code":1}}"#,
        ),
        call(
            "request_user_input",
            json!({}),
            r#"{"answers":{"q":{"answers":["Blue","user_note: for now"]}}}"#,
        ),
        call("wait_agent", json!({}), r#"{"status":{"id":{"completed":"Found."}}}"#),
        call("close_agent", json!({}), r#"{"previous_status":{"completed":"Found."}}"#),
    ];
    let turns = parse(Agent::Codex, &[&[prompt("Go")], calls.as_flattened()].concat());
    let expected = [
        (Kind::Command, "", "make"),
        (Kind::Failure, "make", "no rule"),
        (Kind::Command, "", "ls"),
        (Kind::Failure, "ls", "gone"),
        (Kind::Input, "", "Blue"),
        (Kind::Input, "", "for now"),
        (Kind::Report, "", "Found."),
    ];
    assert_eq!(events(&turns[0]), expected);
}

#[test]
fn output_without_a_status_is_a_failure_unless_it_is_a_file_that_was_read() {
    let run = |command: &str, output| call("exec_command", json!({ "cmd": command }), output);
    let refusal = "exec_command failed for `cat b`: denied";
    let calls = [run("cat a", "fn main() {}"), run("cat b", refusal), run("make", "not now")];
    let turns = parse(Agent::Codex, &[&[prompt("Go")], calls.as_flattened()].concat());
    let failures = events(&turns[0]).into_iter().filter(|event| event.0 == Kind::Failure);
    let failures: Vec<_> = failures.map(|(_, command, text)| (command, text)).collect();
    assert_eq!(failures, [("cat b", refusal), ("make", "not now")]);
}

#[test]
fn a_goal_is_one_turn_however_many_rounds_it_takes() {
    let round = |id: &str, reply: &str| {
        [
            event(json!({"type": "task_started", "turn_id": id})),
            item(
                "user",
                "<codex_internal_context source=\"goal\"><objective>port it</objective></codex_internal_context>",
            ),
            event(json!({"type": "agent_message", "message": reply})),
            event(json!({"type": "task_complete"})),
        ]
    };
    let before = [prompt("Hi"), event(json!({"type": "task_complete"}))];
    let goal = [event(json!({"type": "thread_goal_updated", "goal": {"objective": "port it"}}))];
    let beat = [prompt("<heartbeat><instructions>Check.</instructions></heartbeat>")];
    let records =
        [&before[..], &goal, &round("1", "Half."), &goal, &round("2", "All."), &beat].concat();
    let turns = parse(Agent::Codex, &records);
    assert_eq!(said(&turns), [("Hi", None), ("port it", Some("All.")), ("Check.", None)]);
    assert_eq!(starters(&turns), [Starter::Person, Starter::Person, Starter::Scheduler]);
}

#[test]
fn a_prompts_item_is_filed_under_its_own_turn_whether_it_comes_first_or_last() {
    let records = [
        item("user", "one"),
        prompt("one"),
        item("user", "two"),
        prompt("two"),
        prompt("three"),
        item("user", "three"),
    ];
    for (turn, word) in parse(Agent::Codex, &records).iter().zip(["one", "two", "three"]) {
        assert_eq!(turn.events.iter().map(|event| &event.text).collect::<Vec<_>>(), [word; 2]);
    }
}

#[test]
fn a_file_name_gives_the_thread() {
    let thread = "01a2acfc-d04e-7eb2-9350-6d9eef58a2aa";
    for stem in [
        format!("rollout-2026-12-25T11-36-23-{thread}"),
        format!("rollout-2026-12-25T11-36-23-{thread}_0-1-2"),
    ] {
        assert_eq!(super::session_in_name(&stem), thread);
    }
}
