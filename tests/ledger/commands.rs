//! The command line: rows added by hand, each call's own places, and ag-ledger's exit codes.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::{ROOT, keys, ledger, messages, parse, refusal, rows, sync, text_at};
use crate::support::{Home, age};

#[test]
fn append_prints_the_line_that_it_wrote() {
    let home = Home::new();
    let workspace = home.repository("café", None);
    symlink(&workspace, home.join("link")).unwrap();
    let args = [
        "append",
        "s1",
        "--parent-session-id",
        "p",
        "--mode",
        " review ",
        " fixed",
        "it ",
        "--invoked-skill",
        "any",
    ];
    let line = ledger(&home, &args).cwd(home.join("link")).succeeds();

    let time = parse(&line)[0]["time"].as_str().unwrap().to_owned();
    let expected = format!(
        "{{\"time\": \"{time}\", \"workspace\": \"{}/caf\\u00e9\", \"session\": \"s1\", \
         \"msg\": \"fixed it\", \"invoked_skill\": \"any\", \"mode\": \"review\", \
         \"parent_session_id\": \"p\", \"invoked_skills\": [\"any\"], \
         \"invocation_trigger\": \"explicit\"}}\n",
        home.path().display()
    );
    assert_eq!(line, expected);
    let day_file = home.join(ROOT).join(format!("data/ledger-{}.md", &time[..10]));
    assert_eq!(fs::read_to_string(day_file).unwrap(), line);
}

#[test]
fn flags_and_words_are_read_as_argparse_reads_them() {
    let home = Home::new();
    let row =
        ledger(&home, &["apppend", "s", "--mo=first", "--mode", "last", "--inv", " ", "x"]).json();
    assert_eq!(keys(&row), "time workspace session msg mode");
    assert_eq!(row["mode"], "last");

    let long = "word ".repeat(100);
    for words in [&["--", "--force", "it"][..], &["- a list", "-1", "- item"], &[""], &[&long]] {
        ledger(&home, &[&["append", "s"], words].concat()).succeeds();
    }
    assert_eq!(messages(&rows(&home)[1..]), ["--force it", "- a list -1 - item", "", long.trim()]);
}

#[test]
fn the_current_session_is_that_of_either_agent() {
    let home = Home::new();
    for (codex, claude, session) in [(" t1 ", "", "t1"), (" ", "c1", "c1"), ("t2", "c2", "t2")] {
        let inside = |args: &[&str]| {
            ledger(&home, args).env("CODEX_THREAD_ID", codex).env("CLAUDE_CODE_SESSION_ID", claude)
        };
        assert_eq!(inside(&["session-id"]).succeeds(), format!("{session}\n"));
        assert_eq!(inside(&["append-current", "noted"]).json()["session"], session);
        assert_eq!(inside(&["appendc", "noted", "--mode", "m"]).json()["session"], session);
    }
}

#[test]
fn what_needs_no_daemon_starts_none() {
    let home = Home::new();
    assert!(ledger(&home, &["init"]).succeeds().starts_with("ag-ledger init is deprecated"));
    ledger(&home, &["session-id"]).env("CODEX_THREAD_ID", "t").succeeds();
    for args in [&["session-id"][..], &["appendc", "lost"]] {
        let message = refusal(ledger(&home, args));
        assert!(message.starts_with("No Codex session id available."), "{message}");
        assert!(message.contains("CODEX_THREAD_ID") && message.contains("append"));
    }
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}

#[test]
fn bad_usage_exits_2_for_the_ledger_alone() {
    let home = Home::new();
    let lines = [
        "",
        "frobnicate",
        "append s",
        "filter --nope",
        "filter --root r",
        "sync --s x",
        "--version",
    ];
    for line in lines {
        let args: Vec<_> = line.split_whitespace().collect();
        assert!(refusal(ledger(&home, &args)).contains("Usage:"), "{line}");
    }
    home.fails(&["show", "ledger", "--nope"]);
}

#[test]
fn bad_input_gets_the_originals_message() {
    let home = Home::new();
    let negative = refusal(ledger(&home, &["sync", "--lookback-minutes", "-1"]));
    assert_eq!(negative, "--lookback-minutes must be >= 0.\n");

    for path in [home.join("absent"), home.write("a-file", "")] {
        let message = refusal(ledger(&home, &["sync", "--session-root", path.to_str().unwrap()]));
        assert_eq!(message, format!("Session root does not exist: {}\n", path.display()));
    }
    home.codex_log("/repo");
    for (state, complaint) in [
        ("{", "Invalid sync state JSON in"),
        (r#"{"version": 2, "files": {}}"#, "Unsupported sync state format in"),
        (r#"{"version": 1, "files": []}"#, "Unsupported sync state format in"),
    ] {
        let path = home.write("state.json", state);
        for command in ["sync", "status"] {
            let message = refusal(ledger(&home, &[command, "--state-file", "state.json"]));
            assert_eq!(message, format!("{complaint} {}\n", path.display()));
        }
        assert_eq!(fs::read_to_string(path).unwrap(), state);
    }
}

#[test]
fn each_call_has_its_own_root() {
    let home = Home::new();
    let work = home.repository("work", None);
    home.json(&["daemon", "start"]);
    for (flag, variable, root) in [
        ("~/flag", "ignored", "flag"),
        ("near", "", "work/near"),
        ("", "~/variable", "variable"),
        ("", "", ROOT),
    ] {
        let run = |args: &[&str]| {
            let command = ledger(&home, &[&["--root", flag], args].concat());
            command.env("META_LEDGER_ROOT", variable).cwd(&work).succeeds()
        };
        let line = run(&["append", "s", root]);
        assert_eq!(text_at(&home.join(root)), line);
        assert_eq!(run(&["filter"]), line);
    }
    assert_eq!(home.json(&["status"])["ledger"], json!(home.join(ROOT)));
}

#[test]
fn each_sync_has_its_own_logs_and_state() {
    let home = Home::new();
    home.codex_log("/repo").turn("Elsewhere", "Yes.");
    fs::rename(home.join(".codex"), home.join("other")).unwrap();
    symlink(home.join("other/sessions"), home.join("link")).unwrap();
    home.codex_log("/repo").turn("At home", "Yes.");
    sync(&home);

    let by_variable = ledger(&home, &["--root", "a", "sync"]).env("CODEX_HOME", "~/other").json();
    let flags = ["--root", "b", "sync", "--session-root", "link", "--state-file", "~/kept/s.json"];
    let by_flag = ledger(&home, &flags).json();
    for (summary, root, state) in
        [(by_variable, "a", "a/state/sync-state.json"), (by_flag, "b", "kept/s.json")]
    {
        assert_eq!(summary["session_root"], json!(home.join("other/sessions")));
        assert_eq!(summary["state_file"], json!(home.join(state)));
        assert!(home.join(state).is_file());
        let rows = parse(&text_at(&home.join(root)));
        assert_eq!(messages(&rows), ["session start: Elsewhere", "session end: Yes."]);
    }
    assert_eq!(messages(&rows(&home)), ["session start: At home", "session end: Yes."]);
}

#[test]
fn the_lookback_goes_by_when_a_log_last_changed() {
    let home = Home::new();
    for (request, days) in [("Recent", 0), ("Older", 2), ("Oldest", 30)] {
        age(&home.codex_log("/repo").turn(request, "Done.").path, days * 1440);
    }
    assert_eq!(sync(&home)["entries_appended"], 2);
    assert_eq!(ledger(&home, &["sync", "--look=4000"]).json()["entries_appended"], 2);
    assert_eq!(home.json(&["sync"])["entries_appended"], 0);
    assert_eq!(home.json(&["sync", "--all"])["entries_appended"], 2);

    home.stillroom(&["sync", "--all"]).env("META_LEDGER_ROOT", "second").succeeds();
    assert_eq!(parse(&text_at(&home.join("second"))).len(), 6);
}

#[test]
fn a_link_named_ag_ledger_is_that_tool() {
    let home = Home::new();
    let link = home.join("ag-ledger");
    symlink(env!("CARGO_BIN_EXE_stillroom"), &link).unwrap();

    let line = home.program(&link, &["--root", "hook", "append", "s", "linked"]).succeeds();
    assert_eq!(home.program(&link, &["--root=hook", "filter", "--sess", "s"]).succeeds(), line);
    assert_eq!(home.program(&link, &["status"]).json()["mode"], "status");
    for args in [&[][..], &["hook"], &["--version"]] {
        assert!(refusal(home.program(&link, args)).contains("Usage: ag-ledger"));
    }
}

#[test]
fn a_sync_of_other_logs_leaves_the_gap_since_the_originals_last_one() {
    let home = Home::new();
    let root = home.join("other-ledger");
    age(
        &home.write("other-ledger/state/sync-state.json", r#"{"version": 1, "files": {}}"#),
        5 * 24 * 60,
    );
    let log = home.claude_log("/repo");
    age(&log.turn("Three days ago", "Done.").path, 3 * 24 * 60);
    let sync = |args: &[&str]| {
        ledger(&home, &[&["--root", root.to_str().unwrap(), "sync"], args].concat()).json()
    };

    assert_eq!(sync(&["--session-root", root.to_str().unwrap()])["entries_appended"], 0);
    assert_eq!(sync(&[])["entries_appended"], 2);
    let mistyped = ledger(&home, &["sync"]).env("CODEX_HOME", home.join("typo"));
    assert!(refusal(mistyped).starts_with("Session root does not exist"));
}

#[test]
fn a_manual_row_has_its_callers_time() {
    let home = Home::new();
    let stamped = |zone| {
        let row = ledger(&home, &["append", "s", "note"]).env("TZ", zone).json();
        stillroom::time::parse(&format!("{}:00Z", row["time"].as_str().unwrap())).unwrap()
    };
    let in_utc = stamped("UTC");
    assert_eq!((stamped("JST-9") - in_utc).num_hours(), 9);
}
