//! Faults that users of similar tools have met, where no feature's own suite covers them.
//! `CONTRIBUTING.md` lists the tests of each kind.

use std::{fs, os::unix::fs::PermissionsExt};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Fault, Home, column, wait_for};

const CENTS: &str = "Decision: Amounts are stored as integer cents.";

#[test]
fn no_output_of_a_passing_call_injected_text_or_subagents_prompt_reaches_a_draw() {
    let home = Home::new();
    let log = home.claude_log(home.repository("shop", None));
    let aside = "<system-reminder>\nDecision: zqinjected.\n</system-reminder>";
    log.prompt(&format!("{aside}\n{CENTS}")).call("Bash", json!({ "command": "cat notes" }));
    let text = fs::read_to_string(&log.path).unwrap();
    fs::write(&log.path, text.replace(r#""ok""#, r#""Decision: zqoutput.""#)).unwrap();
    log.answer("Understood.");
    let helper = home.claude_log("/repo");
    helper.turn("Decision: zqdelegated.", "Understood.");
    let text = fs::read_to_string(&helper.path).unwrap().replace(&helper.session, &log.session);
    let text = text.replace(r#""cwd""#, r#""isSidechain":true,"agentId":"a1","cwd""#);
    home.write(log.path.with_extension("").join("subagents/agent-a1.jsonl"), text);
    fs::remove_file(&helper.path).unwrap();

    assert_eq!(home.json(&["draw"])["knowledge_created"], 1);
    let sent: String = home.model.calls().iter().map(|call| call.body.to_string()).collect();
    assert!(!sent.contains("zq"), "{sent}");
}

#[test]
fn a_headless_prompt_is_a_turn_but_never_quoted_as_the_users_words() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let (typed, scripted) = ("the user", "the caller of a headless run");
    let sessions = [
        (home.claude_log(&shop), "cli", typed),
        (home.claude_log(&shop), "sdk-cli", scripted),
        (home.codex_log(&shop), "cli", typed),
        (home.codex_log(&shop), "exec", scripted),
    ];
    for (number, (log, way_in, _)) in sessions.iter().enumerate() {
        log.turn(&format!("Decision: Table{number} is append-only."), "Understood.");
        let text = fs::read_to_string(&log.path).unwrap();
        fs::write(&log.path, text.replace(r#""cli""#, &format!("{way_in:?}"))).unwrap();
    }
    home.json(&["draw"]);
    home.json(&["brew"]);

    for (number, (.., speaker)) in sessions.iter().enumerate() {
        let found = home.json(&["knowledge", "--include-pending", &format!("Table{number}")]);
        let shown = home.json(&["knowledge", "show", column(&found["results"], "id")[0]]);
        let body = column(&shown["knowledge"], "body")[0];
        assert!(body.contains(&format!("Said by {speaker} in")), "{body}");
    }
}

#[test]
fn no_more_children_run_at_once_than_draw_concurrency() {
    let home = Home::new();
    home.write_config("llm.backend = 'claude-cli'\ndraw.concurrency = 2");
    let counts_its_kind = r#"
        cat > /dev/null; mkdir -p ~/running/$$; sleep 0.3
        ls ~/running | wc -l >> ~/counts; rmdir ~/running/$$
        echo '{"is_error":false,"structured_output":{"turns":[]}}'
    "#;
    let path = home.install("claude", counts_its_kind);
    let log = home.claude_log("/repo");
    for _ in 0..100 {
        log.turn("Go on", "Yes.");
    }
    home.stillroom(&["draw"]).env("PATH", path).run();

    let counts = fs::read_to_string(home.join("counts")).unwrap();
    let counts: Vec<u8> = counts.split_whitespace().map(|it| it.parse().unwrap()).collect();
    assert!(counts.len() > 2 && counts.iter().all(|&count| count <= 2), "{counts:?}");
}

#[test]
fn our_own_runs_give_no_turn_and_no_ledger_row_even_if_they_are_logged() {
    let home = Home::new();
    for (log, plain, marked) in [
        (home.claude_log("/repo"), r#""entrypoint":"cli""#, r#""entrypoint":"stillroom""#),
        (home.codex_log("/repo"), r#""source":"cli""#, r#""thread_source":"stillroom""#),
    ] {
        log.turn(CENTS, "Understood.");
        fs::write(&log.path, fs::read_to_string(&log.path).unwrap().replace(plain, marked))
            .unwrap();
    }
    let report = home.json(&["sync"]);
    assert_eq!([&report["turns"], &report["entries_appended"]], [0, 0]);
}

#[test]
fn a_hook_answers_while_a_model_hangs() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let claim = home.stillroom(&["remember", "Tabs are used."]).cwd(&shop).json();
    home.json(&["approve", claim["id"].as_str().unwrap()]);
    home.claude_log(&shop).turn(CENTS, "Understood.");
    home.model.misbehave(|_| Some(Fault::Hang));
    let calls = home.model.calls().len();
    let draw = home.stillroom(&["draw"]).spawn();
    wait_for("the model to be asked", || home.model.calls().len() > calls);

    let event = json!({ "hook_event_name": "SessionStart", "source": "startup", "cwd": shop });
    assert!(home.hook_answer(&["hook"], &event.to_string()).contains("Tabs are used."));
    draw.signal(Signal::INT);
    draw.wait();
}

#[test]
fn the_images_that_a_compaction_repeats_cost_no_turn_and_add_none() {
    let home = Home::new();
    let log = home.codex_log("/repo");
    log.turn("Why is it blue?", "It is the sky.");
    let content = json!([
        { "type": "input_image", "image_url": "IMAGE" },
        { "type": "input_text", "text": "Why is it blue?" },
    ]);
    let history = json!([{ "type": "message", "role": "user", "content": content }]);
    let record = json!({ "type": "compacted", "payload": { "replacement_history": history } });
    log.append(&format!("{record}\n").replace("IMAGE", &"iVBO".repeat(2 << 20)));
    log.turn("And at night?", "Black.");

    let report = home.json(&["sync"]);
    assert_eq!([&report["turns"], &report["skipped_lines"]], [2, 0]);
}

#[test]
fn a_log_is_read_again_after_a_parser_upgrade() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.turn("Add a retry", "Added.");
    home.json(&["sync"]);
    home.json(&["daemon", "stop"]);
    let earlier = "UPDATE logs SET version = version - 1;
                   UPDATE turns SET version = version - 1, prompt = 'Misread'";
    home.sql("index.sqlite", earlier);

    assert_eq!(home.json(&["sync"])["turns"], 1);
    assert_eq!(home.json(&["session", "show", &log.session])["turns"][0]["user"], "Add a retry");
}

#[test]
fn only_the_owner_can_read_a_file_of_the_state_folder() {
    let home = Home::new();
    home.claude_log("/repo").turn(CENTS, "Understood.");
    home.json(&["sync"]);
    for entry in fs::read_dir(home.state()).unwrap().map(Result::unwrap) {
        // The daemon still runs, so a passing file may be gone by now.
        let Ok(metadata) = entry.metadata() else { continue };
        assert_eq!(metadata.permissions().mode() & 0o077, 0, "{entry:?}");
    }
}

#[test]
fn status_tells_a_stages_backlog_its_last_error_and_its_last_success() {
    let home = Home::new();
    home.claude_log("/repo").turn(CENTS, "Understood.");
    let draw = || -> Value {
        home.stillroom(&["draw"]).run();
        let status = home.json(&["status"]);
        status["stages"].as_array().unwrap().iter().find(|it| it["name"] == "draw").unwrap().clone()
    };

    home.model.misbehave(|_| Some(Fault::Status(401)));
    let stage = draw();
    assert!(stage["last_error"].is_string() && stage["last_success"].is_null(), "{stage}");
    assert!(stage["waiting"] == 1 && stage["lag_seconds"].as_u64() > Some(0), "{stage}");

    home.model.recover();
    let stage = draw();
    assert!(stage["last_success"].is_string() && stage["waiting"] == 0, "{stage}");
}
