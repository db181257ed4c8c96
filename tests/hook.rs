//! A hook is never in the agent's way: it gives its whole answer or nothing, and exits 0.

use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};
use stillroom::OWN_RUN_VARIABLE;

use crate::support::{CLIENT, Home, Invocation, wait_for};

const HOOKS: [&[&str]; 3] = [&["hook"], &["context", "--hook"], &["draw", "--hook"]];

const START: &str = r#"{"hook_event_name": "SessionStart", "cwd": "/"}"#;
const STOP: &str = r#"{"hook_event_name": "Stop", "transcript_path": "/no/such/log.jsonl"}"#;

#[track_caller]
fn assert_silent(hook: Invocation) {
    let outcome = hook.run();
    assert_eq!((outcome.code, &*outcome.stdout, &*outcome.stderr), (Some(0), "", ""));
}

/// The sample vault has a document that every session is given, so silence means something.
fn home_with_context() -> Home {
    let home = Home::new();
    home.copy_sample("knowbrew-vault", home.vault());
    home.json(&["sync"]);
    home
}

#[test]
fn a_session_start_is_given_the_context_and_no_other_key() {
    let home = home_with_context();
    let context = home.stillroom(&["context"]).succeeds();

    let mut injected: Value = serde_json::from_str(&home.hook_answer(&["hook"], START)).unwrap();
    // The day's one reminder may have gone to a hook that missed its deadline.
    if let Some(reminder) = injected.as_object_mut().unwrap().remove("systemMessage") {
        assert!(reminder.as_str().unwrap().contains("for your approval"), "{reminder}");
    }
    let expected = json!({ "hookEventName": "SessionStart", "additionalContext": context });
    assert_eq!(injected, json!({ "hookSpecificOutput": expected }));
    assert_eq!(home.hook_answer(&["context", "--hook"], START), context);
    assert_eq!(home.hook_answer(&["context", "--hook"], ""), context);
}

#[test]
fn bad_flags_junk_and_other_events_give_nothing() {
    let home = home_with_context();
    let other = br#"{"hook_event_name": "PreToolUse"}"#;
    for hook in HOOKS {
        assert_silent(home.stillroom(&[hook, &["--no-such-flag"]].concat()).stdin(START));
        for input in [&b"not json"[..], b"\xff\x00", b"[]", b"{\"cwd\":", other, STOP.as_bytes()] {
            assert_silent(home.stillroom(hook).stdin(input));
        }
    }
}

#[test]
fn an_agent_that_serves_as_our_model_is_given_nothing() {
    let home = home_with_context();
    for variable in [OWN_RUN_VARIABLE, "KNOWBREW_INVOCATION_ID"] {
        assert_silent(home.stillroom(&["hook"]).env(variable, "1").stdin(START));
    }
}

#[test]
fn a_stdin_that_never_closes_is_given_up_on() {
    let home = Home::new();
    home.program("mkfifo", &["input"]).succeeds();
    // A pipe that is open for writing as well never reaches its end.
    let shell = ["-c", r#"exec "$0" "$@" <>input"#, CLIENT];
    for hook in HOOKS {
        assert_silent(home.program("sh", &[&shell, hook].concat()));
    }
}

#[test]
fn any_hook_starts_the_daemon() {
    let prompt = r#"{"hook_event_name": "UserPromptSubmit", "prompt": "Hello"}"#;
    let tool = r#"{"hook_event_name": "PostToolUse", "tool_input": {"command": "ls"}}"#;
    for event in [START, prompt, tool, STOP] {
        let home = Home::new();
        wait_for("a hook to start the daemon", || {
            assert_silent(home.stillroom(&["hook"]).stdin(event));
            home.socket().exists()
        });
    }
}

#[test]
fn a_session_that_missed_its_opening_is_given_it_with_a_prompt_and_only_once() {
    let home = home_with_context();
    let context = home.stillroom(&["context"]).succeeds();
    let event = |name| json!({ "hook_event_name": name, "session_id": "s", "prompt": "Hello" });
    let frozen = home.daemon();
    kill_process(frozen, Signal::STOP).unwrap();
    assert_silent(home.stillroom(&["hook"]).stdin(event("SessionStart").to_string()));
    kill_process(frozen, Signal::CONT).unwrap();

    let prompt = event("UserPromptSubmit").to_string();
    let answer: Value = serde_json::from_str(&home.hook_answer(&["hook"], &prompt)).unwrap();
    let expected = json!({ "hookEventName": "UserPromptSubmit", "additionalContext": context });
    assert_eq!(answer["hookSpecificOutput"], expected);
    assert_silent(home.stillroom(&["hook"]).stdin(prompt));
}

#[test]
fn a_daemon_that_cannot_start_gives_nothing() {
    let home = Home::new();
    std::fs::create_dir_all(home.state().join("daemon.log")).unwrap();
    assert_silent(home.stillroom(&["hook"]).stdin(START));
    // Waits for the attempt to end, while the folder is still there to refuse it.
    home.fails(&["status"]);
}

#[test]
fn a_frozen_daemon_is_given_up_on() {
    let home = home_with_context();
    let frozen = home.daemon();
    kill_process(frozen, Signal::STOP).unwrap();
    for hook in HOOKS {
        for event in [START, STOP] {
            assert_silent(home.stillroom(hook).stdin(event));
        }
    }
    kill_process(frozen, Signal::CONT).unwrap();
    assert_eq!(home.daemon(), frozen);
}
