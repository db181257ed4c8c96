//! `almanac capture`, by hand and at the end of a session.

use std::{
    fs::{self, File},
    path::Path,
};

use serde_json::{Value, json};
use stillroom::agents::Agent;

use super::{App, STRIPE, TOKEN, chat::*};
use crate::support::{Log, Session, wait_for};

#[test]
fn a_writer_and_a_reviewer_fold_each_turn_in_once() {
    let app = App::with_wiki();
    app.write(".almanac/pages/old.md", "---\ntitle: Old\n---\nWe poll.\n");
    let log = app.home.codex_log(&app.root);
    log.prompt(&format!("Why do retries fail? {TOKEN}"))
        .edit("src/lib/stripe.ts")
        .answer("Reused keys.");
    app.chat.script([
        call([
            edit(STRIPE, "In cents.", "Keys expire."),
            write(".almanac/pages/webhooks.md", "# Webhooks\n\nSee [[stripe]].\n"),
            edit(".almanac/pages/old.md", "title: Old", "archived_at: 2026-01-01"),
        ]),
        say("Written."),
        call([write(STRIPE, "The reviewer's own.")]),
        say("must: stripe: \"Keys expire\": nobody said so."),
        call([edit(STRIPE, "Keys expire.", "Keys are single-use.")]),
        say("Mended."),
    ]);
    insta::assert_snapshot!(app.almanac(&["capture"]).succeeds().replace(&log.session, "ID"), @r"
    [writer] editing .almanac/pages/stripe.md
    [writer] writing .almanac/pages/webhooks.md
    [writer] editing .almanac/pages/old.md
    [reviewer] starting
    [reviewer] writing .almanac/pages/stripe.md
    [writer] weighing the review
    [writer] editing .almanac/pages/stripe.md
    [done] 1 page updated, 1 created, 1 archived, tokens: 600, turns: 6 (transcript: .almanac/.capture-ID.log)
    ");
    assert!(app.read(STRIPE).ends_with("Takes payments.\n\nKeys are single-use.\n"));
    let inputs = app.chat.inputs();
    let user = "Why do retries fail? [REDACTED]";
    let turn = json!({ "user": user, "assistant": "Reused keys.", "files": "src/lib/stripe.ts" });
    assert_eq!(inputs[0]["turns"], json!([turn]));
    assert!(inputs[1]["changes"].to_string().contains("+Keys expire."));

    let path = log.path.to_str().unwrap();
    assert!(app.almanac(&["capture", path]).succeeds().contains("no turn left"));
    log.turn("Thanks.", "Welcome.");
    app.chat.script([say("Nothing to keep.")]);
    let line = app.almanac(&["capture", "--session", &log.session[..8], "--quiet"]).succeeds();
    assert!(
        line.starts_with("[capture] no new knowledge met the notability bar (0 pages written)")
    );
    assert_eq!(
        app.chat.inputs()[3]["turns"],
        json!([{ "user": "Thanks.", "assistant": "Welcome." }])
    );
}

#[test]
fn a_transcript_may_lie_anywhere_but_is_screened_and_captured_once() {
    let app = App::with_wiki();
    let moved = |log: &Log, name: &str| {
        log.turn(&format!("From {name}. {TOKEN}"), "Yes.");
        fs::rename(&log.path, app.root.join(name)).unwrap();
    };
    let claude = app.home.claude_log(&app.root);
    moved(&claude, "claude.jsonl");
    moved(&app.home.codex_log(&app.root), "codex.txt");
    moved(&app.home.claude_log(app.home.join("client")), "client.jsonl");
    app.home.write_config("privacy.exclude_folders = ['~/client']");

    for name in ["claude.jsonl", "codex.txt"] {
        app.chat.script([say("Nothing.")]);
        app.almanac(&["capture", name]).succeeds();
        let turn = json!({ "user": format!("From {name}. [REDACTED]"), "assistant": "Yes." });
        assert_eq!(app.chat.inputs().pop().unwrap()["turns"], json!([turn]));
    }
    assert!(app.almanac(&["capture", "client.jsonl"]).fails().contains("excludes it"));
    fs::rename(app.root.join("claude.jsonl"), &claude.path).unwrap();
    assert!(app.almanac(&["capture"]).succeeds().contains("no turn left"));
}

#[test]
fn what_is_missing_is_named() {
    let app = App::new();
    assert!(app.almanac(&["capture"]).fails().contains("no .almanac/ found"));
    app.almanac(&["init"]).succeeds();
    app.home.claude_log(app.home.join("bootstrap-test-2")).turn("Elsewhere.", "Yes.");
    for (args, named) in [
        (&["capture"][..], "could not auto-resolve transcript"),
        (&["capture", "gone.jsonl"], "transcript not found"),
        (&["capture", "README.md"], "README.md holds no turn"),
        (&["capture", "--session", "xyz"], "no transcript found for session xyz under"),
    ] {
        let error = app.almanac(args).fails();
        assert!(error.starts_with("almanac: ") && error.contains(named), "{error}");
    }
}

#[test]
fn sessions_are_captured_as_they_end_only_once_that_is_turned_on() {
    let app = App::with_wiki();
    let end = |log: &Path| {
        let event = json!({ "hook_event_name": "SessionEnd", "transcript_path": log });
        app.home.stillroom(&["hook"]).stdin(event.to_string()).succeeds();
    };
    let captures = || {
        let jobs = app.home.json(&["jobs"]).to_string();
        jobs.matches(r#""capture""#).count()
    };
    let early = app.home.claude_log(&app.root);
    end(&early.turn("Before.", "Yes.").path);
    app.home.codex_log(&app.root).turn("Also before.", "Yes.");
    // A hook that ran out of time could otherwise still be heard after the switch.
    app.home.json(&["daemon", "stop"]);

    app.home.write_config("almanac.idle = '1ms'");
    app.almanac(&["hook", "install"]).succeeds();
    app.chat.script([say("Nothing."), say("Nothing.")]);
    app.home.codex_log(&app.root).turn("With Codex.", "Yes.");
    let (claude, stray) = (app.home.claude_log(&app.root), app.home.claude_log(app.home.path()));
    end(&stray.turn("No wiki here.", "No.").path);
    claude.turn("With Claude.", "Yes.");
    wait_for("both captures", || {
        end(&claude.path);
        app.chat.inputs().len() >= 2
    });
    let mut prompts: Vec<_> =
        app.chat.inputs().iter().map(|it| it["turns"][0]["user"].to_string()).collect();
    prompts.sort();
    assert_eq!(prompts, [r#""With Claude.""#, r#""With Codex.""#]);
    assert!(captures() >= 2);
}

#[test]
fn a_quiet_log_is_captured_although_its_time_is_no_later_than_that_of_the_last() {
    let app = App::with_wiki();
    app.home.write_config("almanac.idle = '1ms'");
    app.almanac(&["hook", "install"]).succeeds();
    app.chat.script([say("Nothing."), say("Nothing."), say("Nothing.")]);
    let start_and_see_captured = |prompts: &[&str]| {
        app.almanac(&["list"]).succeeds();
        for &prompt in prompts {
            wait_for(prompt, || {
                app.chat.inputs().iter().any(|it| it["turns"][0]["user"] == prompt)
            });
        }
        // This waits for its turn behind the captures.
        assert!(app.almanac(&["capture"]).succeeds().contains("no turn left"));
        app.home.json(&["daemon", "stop"]);
    };
    app.home.json(&["daemon", "stop"]);
    let grown = app.home.codex_log(&app.root);
    let time = grown.turn("First.", "Yes.").path.metadata().unwrap().modified().unwrap();
    start_and_see_captured(&["First."]);

    let late = app.home.codex_log(&app.root);
    for log in [grown.turn("Within the tick.", "Yes."), late.turn("Indexed late.", "Yes.")] {
        File::open(&log.path).unwrap().set_modified(time).unwrap();
    }
    start_and_see_captured(&["Within the tick.", "Indexed late."]);
}

#[test]
fn a_session_that_ended_without_a_daemon_is_captured_until_all_is_uninstalled() {
    let app = App::with_wiki();
    app.home.write_config("almanac.idle = '1ms'");
    app.almanac(&["hook", "install"]).succeeds();
    app.home.json(&["daemon", "stop"]);
    app.home.claude_log(&app.root).turn("Unheard.", "Yes.");
    app.chat.script([say("Nothing.")]);
    app.almanac(&["list"]).succeeds();
    wait_for("the capture", || !app.chat.inputs().is_empty());
    assert_eq!(app.chat.inputs()[0]["turns"][0]["user"], "Unheard.");

    app.home.json(&["uninstall", "--yes"]);
    let said = app.almanac(&["hook", "uninstall"]).succeeds();
    assert_eq!(said, "almanac: SessionEnd hook not installed\n");
}

#[test]
fn sessions_whose_events_name_no_log_are_captured_too() {
    let app = App::with_wiki();
    app.home.write_config("almanac.idle = '1ms'");
    app.almanac(&["hook", "install"]).succeeds();
    app.chat.script([say("Nothing."), say("Nothing.")]);
    let mut copilot = Session::new(&app.home, Agent::Copilot, &app.root);
    copilot.turn("With Copilot.", "Yes.");
    let end = json!({ "hook_event_name": "SessionEnd", "session_id": copilot.id }).to_string();
    wait_for("its capture", || {
        app.home.stillroom(&["hook", "copilot"]).stdin(&*end).succeeds();
        !app.chat.inputs().is_empty()
    });
    Session::new(&app.home, Agent::Opencode, &app.root).turn("With opencode.", "Yes.");
    wait_for("the capture of a quiet session", || app.chat.inputs().len() == 2);
    let prompts: Vec<_> =
        app.chat.inputs().iter().map(|it| it["turns"][0]["user"].clone()).collect();
    assert_eq!(prompts, ["With Copilot.", "With opencode."]);
}

#[test]
fn a_restart_does_not_capture_a_session_whose_end_was_dealt_with() {
    let app = App::new();
    app.home.write_config("almanac.idle = '1ms'");
    app.almanac(&["hook", "install"]).succeeds();
    let end_session = |prompt, settled: u32| {
        let log = app.home.claude_log(&app.root);
        log.turn(prompt, "Yes.");
        let event = json!({ "hook_event_name": "SessionEnd", "transcript_path": log.path });
        app.home.stillroom(&["hook"]).stdin(event.to_string()).succeeds();
        let sql =
            "SELECT count(*) FROM quiet_logs WHERE log NOT IN (SELECT log FROM ended_sessions)";
        wait_for(prompt, || app.home.sql("durable.sqlite", sql) == [settled]);
    };
    end_session("Before there is a wiki.", 1);
    app.almanac(&["init"]).succeeds();
    app.chat.script([Reply::Refuse]);
    end_session("Refused.", 2);

    app.home.json(&["daemon", "stop"]);
    app.home.claude_log(&app.root).turn("Unheard.", "Yes.");
    app.almanac(&["list"]).succeeds();
    // The oldest session would be first.
    app.chat.wait_until_asked();
    let prompts: Vec<_> =
        app.chat.inputs().iter().map(|it| it["turns"][0]["user"].clone()).collect();
    assert_eq!(prompts, ["Refused.", "Unheard."]);
}

#[test]
fn the_hook_replaces_the_originals_and_keeps_other_settings() {
    let app = App::new();
    let other = json!({ "hooks": [{ "type": "command", "command": "beep" }] });
    let original = json!({ "type": "command", "command": "/x/almanac-capture.sh" });
    let settings = json!({ "theme": "dark", "hooks": { "SessionEnd": [original, other] } });
    let path = app.home.write(".claude/settings.json", settings.to_string());
    for (command, first_line) in [
        ("install", "almanac: SessionEnd hook installed\n  script: "),
        ("install", "almanac: SessionEnd hook already installed at "),
        ("status", "SessionEnd hook: installed\n"),
        ("uninstall", "almanac: SessionEnd hook removed\n"),
        ("uninstall", "almanac: SessionEnd hook not installed\n"),
        ("status", "SessionEnd hook: not installed\n"),
    ] {
        let said = app.almanac(&["hook", command]).succeeds();
        assert!(said.starts_with(first_line), "{said}");
    }
    let left: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    assert_eq!(left, json!({ "theme": "dark", "hooks": { "SessionEnd": [other] } }));
}

#[test]
fn git_sees_no_transcript_even_in_a_wiki_that_init_did_not_set_up() {
    let app = App::new();
    app.write(STRIPE, "# Stripe\n");
    app.home.claude_log(&app.root).turn("Why?", "Because.");
    let status = || {
        app.home
            .program("git", &["status", "--short", "--untracked-files"])
            .cwd(&app.root)
            .succeeds()
    };
    let before = status();
    app.chat.script([say("Nothing.")]);
    app.almanac(&["capture"]).succeeds();
    assert_eq!((status(), app.transcripts().len()), (before, 1));
}
