//! What the recorded sessions lack. Each case follows its maker's source or schema.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use stillroom::agents::Agent;

use super::{complaints, events, prompts};
use crate::support::{Home, NO_ARCHIVE, Session};

#[test]
fn pi_keeps_what_was_typed_and_counts_a_forks_copies_once() {
    let home = Home::new();
    let mut pi = Session::new(&home, Agent::Pi, home.path());
    pi.turn("<skill name=\"tidy\" location=\"/s\">\nLong rules.\n</skill>\n\nthe shed", "Done.");
    pi.add(json!({"type": "message", "message": {"role": "bashExecution", "command": "ls"}}));
    pi.turn("<file name=\"/a\">\nIts text.\n</file>\nExplain it.", "Done.");
    assert_eq!(prompts(&home, &pi.id), ["/skill:tidy the shed", "Explain it."]);
    assert!(events(&home, "shed").contains(&"shell: ls".into()));

    let header = json!({"type": "session", "id": "fork", "parentSession": pi.path});
    let entries = fs::read_to_string(&pi.path).unwrap().lines().skip(1).join("\n");
    home.write(".pi/agent/sessions/--shop--/2028_fork.jsonl", format!("{header}\n{entries}\n"));
    assert_eq!(home.json(&["sync"])["turns"], 2);
}

#[test]
fn copilot_tells_a_person_from_a_machine_and_reads_older_results() {
    let home = Home::new();
    let mut copilot = Session::new(&home, Agent::Copilot, home.path());
    let call =
        |id, name, arguments| json!({"toolCallId": id, "name": name, "arguments": arguments});
    let done = |id, text| json!({"toolCallId": id, "success": true, "result": {"content": text}});
    let patch = "*** Begin Patch\n*** Add File: a.rs\n+fn a() {}\n*** End Patch";
    let denial = json!({"kind": "denied-interactively-by-user", "feedback": "Keep it."});
    for (kind, data) in [
        ("user.message", json!({"content": "Build the shed."})),
        ("user.message", json!({"content": "Rules of a skill.", "source": "skill-tidy"})),
        (
            "assistant.message",
            json!({"toolRequests": [
                call("1", "bash", json!({"command": "make"})),
                call("2", "ask_user", json!({"question": "Which?", "choices": ["Oak", "Ash"]})),
                call("3", "apply_patch", json!(patch)),
                call("4", "bash", json!({"command": "rm a"})),
            ]}),
        ),
        ("tool.execution_complete", done("1", "<exited with exit code 2>")),
        ("tool.execution_complete", done("2", "User selected: Oak")),
        ("tool.execution_complete", done("3", "")),
        ("permission.completed", json!({"toolCallId": "4", "result": denial})),
        ("tool.execution_complete", json!({"toolCallId": "4", "success": false})),
        ("abort", json!({})),
        ("user.message", json!({"content": "Check the build.", "source": "schedule-1"})),
    ] {
        copilot.add(json!({"type": kind, "data": data}));
    }
    assert_eq!(prompts(&home, &copilot.id), ["Build the shed."]);
    assert_eq!(
        events(&home, "shed")[1..],
        [
            "question: Which? (Oak / Ash)",
            "command: make",
            "failure: <exited with exit code 2>",
            "input: Oak",
            "edit: fn a() {}",
            "input: Keep it."
        ]
    );
}

#[test]
fn gemini_counts_a_compressed_chat_once_and_waits_for_the_calls_after_a_remark() {
    let home = Home::new();
    let user = |id, text| json!({"id": id, "type": "user", "content": [{"text": text}]});
    let answer = |id, text| json!({"id": id, "type": "gemini", "model": "m", "content": text});
    let copy = |id, text| json!({"id": id, "type": "gemini", "content": [{"text": text}]});
    let mut remark = answer("j", "I will look.");
    let mut records = vec![
        json!({"sessionId": "chat", "projectHash": ""}),
        user("a", "Yes."),
        answer("b", "Done."),
        user("c", "/stats"),
        user("d", "<state_snapshot>So far.</state_snapshot>"),
        copy("e", "Got it."),
        user("f", "Yes."),
        copy("g", "Done."),
        json!({"$patch": {"removeIds": ["a", "b"]}}),
        user("h", "Wrong."),
        json!({"$rewindTo": "h"}),
        user("i", "Yes."),
        remark.clone(),
    ];
    let write = |records: &[Value]| {
        let lines = records.iter().map(|record| format!("{record}\n")).join("");
        home.write(".gemini/tmp/shop/chats/session-1.jsonl", lines);
    };
    write(&records);
    assert_eq!(prompts(&home, "chat"), ["Yes.", "undone: Wrong.", "Yes."]);

    let finished = || home.json(&["feedstock", "look"])["total"] == 1;
    assert!(finished());
    remark["toolCalls"] = json!([{"id": "1", "name": "glob", "status": "scheduled"}]);
    records.push(remark);
    write(&records);
    home.json(&["sync"]);
    assert!(!finished());
}

#[test]
fn an_old_gemini_chat_finds_its_folder_and_survives_being_half_written() {
    let home = Home::new();
    home.write_config(NO_ARCHIVE);
    let call =
        json!({"id": "1", "name": "read_file", "args": {"absolute_path": "/work/shop/src/a"}});
    let chat = json!({
        "sessionId": "chat",
        "projectHash": hex::encode(Sha256::digest("/work/shop")),
        "messages": [
            {"id": "a", "type": "user", "content": "Read it."},
            {"id": "b", "type": "gemini", "content": "", "toolCalls": [call]},
        ],
    });
    let (path, text) = (".gemini/tmp/0a1b/chats/session-1.json", format!("{chat:#}"));
    for length in [text.len(), 0, text.len() / 2, text.len()] {
        home.write(path, &text[..length]);
        assert_eq!(prompts(&home, "chat"), ["Read it."]);
    }
    assert_eq!(home.json(&["session", "show", "chat"])["cwd"], "/work/shop");
    assert_eq!(complaints(&home), "");
}

#[test]
fn qwen_marks_a_rewind_and_keeps_what_it_adds_out_of_a_prompt() {
    let home = Home::new();
    let added = "<qwen:user-prompt-submit-context>Notes.</qwen:user-prompt-submit-context>";
    let lines = [
        ("a", None, "user", None, format!("One.{added}")),
        ("b", Some("a"), "user", None, "Two.".into()),
        ("c", Some("a"), "system", Some("rewind"), String::new()),
        ("d", Some("c"), "user", Some("notification"), "<task-notification/>".into()),
        ("e", Some("d"), "user", None, "Three.".into()),
    ]
    .map(|(id, parent, kind, subtype, text)| {
        let message = json!({"parts": [{"text": text}]});
        json!({"uuid": id, "parentUuid": parent, "sessionId": "chat", "type": kind, "subtype": subtype, "message": message})
    });
    home.write(".qwen/projects/-shop/chats/chat.jsonl", lines.iter().join("\n"));
    assert_eq!(prompts(&home, "chat"), ["One.", "undone: Two.", "Three."]);
}
