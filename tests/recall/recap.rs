//! `recap`.

use std::{fs, path::Path};

use serde_json::{Value, json};

use super::home_with_samples;
use crate::support::{Home, age, column};

#[track_caller]
fn recap(home: &Home, cwd: &Path, flags: &[&str]) -> Value {
    home.json(&["sync"]);
    home.stillroom(&[&["recap"], flags].concat()).cwd(cwd).json()
}

/// What was last asked in each session.
fn last_requests(recap: &Value) -> Vec<&str> {
    let sessions = recap["sessions"].as_array().unwrap();
    sessions.iter().map(|session| column(&session["turns"], "user").pop().unwrap()).collect()
}

fn text(recap: &Value) -> &str {
    recap["text"].as_str().unwrap()
}

#[test]
fn it_covers_both_agents_in_every_worktree_and_nothing_else() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let claude = home.claude_log(&shop);
    claude.prompt("Add a cart").edit("src/cart.rs").answer("Added.\n\n## Left to do\nTax.");
    let codex = home.codex_log(home.worktree(&shop, "beside"));
    codex.turn("Use cents", "Done.");
    home.claude_log(home.repository("shop/vendor", None)).turn("Elsewhere", "Yes.");
    fs::create_dir(shop.join("src")).unwrap();

    let reply = recap(&home, &shop.join("src"), &[]);
    assert_eq!(column(&reply["sessions"], "session"), [&codex.session, &claude.session]);
    let session = &reply["sessions"][1];
    assert_eq!(
        json!([session["agent"], session["branch"], session["unfinished"]]),
        json!(["claude", "main", false])
    );
    assert_eq!(session["turns"][0]["files_edited"], json!([shop.join("src/cart.rs")]));
    assert_eq!(reply["has_more"], false);

    let turn = &session["turns"][0];
    let minute = turn["timestamp"].as_str().unwrap()[..16].replace('T', " ");
    let ending = format!(
        "## claude session `{}`\n\n- Folder: `{}`\n- Branch: `main`\n- State: finished\n\
         - Last request, {minute} UTC (`{}`): Add a cart\n\
         - The agent's last words: Added. ## Left to do Tax.\n</stillroom-context>",
        claude.session,
        shop.display(),
        turn["id"].as_str().unwrap()
    );
    assert!(text(&reply).ends_with(&ending), "{}", text(&reply));
    let markdown = home.stillroom(&["recap", "--markdown"]).cwd(home.join("beside")).succeeds();
    assert_eq!(markdown.trim_end(), text(&reply));
    assert_eq!(home.model.calls().len(), 0);
}

#[test]
fn it_hands_over_the_goal_the_tasks_the_results_and_the_last_request_whole() {
    let home = Home::new();
    let log = home.claude_log(home.path());
    log.prompt("Move the invoices to Postgres")
        .tasks(&[("Copy", false), ("Drop the table", false)]);
    log.shell("git commit -am Copy", "[main 1a2b3c4] Copy", false);
    log.shell("gh pr create", "https://git.example.com/acme/shop/pull/7", false);
    log.tasks(&[("Copy", true), ("Drop the table", false)]).answer("Copied.");
    log.turn("No, keep the old ids", "Kept.");
    (0..12).for_each(|number| _ = log.turn(&format!("Check {number}"), "Fine."));
    let request = "Mind this detail. ".repeat(400);
    log.prompt(&request).shell("cargo test", "ids_are_kept FAILED", true).shell("rg old", "", true);
    log.answer(&"This is a whole sentence. ".repeat(400));

    let reply = recap(&home, home.path(), &[]);
    let session = &reply["sessions"][0];
    assert_eq!(
        json!([session["unfinished"], session["open_tasks"]]),
        json!([true, ["Drop the table"]])
    );
    for expected in [
        "**unfinished**, with 1 open task",
        "> Move the invoices to Postgres",
        "- No, keep the old ids",
        "- 1a2b3c4 Copy\n- https://git.example.com/acme/shop/pull/7",
        request.trim_end(),
        "sentence.\n> […]\n> This is",
        "`cargo test`\n\n> ids_are_kept FAILED",
    ] {
        assert!(text(&reply).contains(expected), "{expected}: {}", text(&reply));
    }

    log.prompt("Fix it").shell("cargo test ids", "ok", false).answer("Fixed.");
    assert_eq!(recap(&home, home.path(), &[])["sessions"][0]["failure"], Value::Null);
}

#[test]
fn the_session_that_asks_is_left_out() {
    let home = Home::new();
    let (earlier, own) = (home.codex_log(home.path()), home.claude_log(home.path()));
    earlier.turn("Add a cart", "Added.");
    own.prompt("Where were we?");
    home.json(&["sync"]);
    let reply = home.stillroom(&["recap"]).env("CLAUDE_CODE_SESSION_ID", &own.session).json();
    assert_eq!(last_requests(&reply), ["Add a cart"]);
}

#[test]
fn with_no_repository_it_covers_the_folder_and_below() {
    let home = Home::new();
    for folder in ["notes", "notes/2026", "notes-old", ""] {
        fs::create_dir_all(home.join(folder)).unwrap();
        home.claude_log(home.join(folder)).turn(&format!("In /{folder}"), "Yes.");
    }
    let notes = home.join("notes");
    assert_eq!(last_requests(&recap(&home, &notes, &[])), ["In /notes/2026", "In /notes"]);

    home.repository("notes", None);
    assert_eq!(last_requests(&recap(&home, &notes, &[])), ["In /notes/2026", "In /notes"]);
}

#[test]
fn it_tells_how_the_last_turn_ended() {
    let home = Home::new();
    let state = |session: &str| {
        let reply = recap(&home, home.path(), &["--session", session]);
        let session = &reply["sessions"][0];
        assert_eq!(session["unfinished"], text(&reply).contains("unfinished"));
        (session["unfinished"] == true, session["running"] == true)
    };
    let codex_event = |kind| json!({ "type": "event_msg", "payload": { "type": kind } });
    let claude_limit = json!({
        "type": "assistant",
        "message": { "model": "<synthetic>", "content": [{ "type": "text", "text": "Limit reached" }] },
    });
    let claude_escape =
        json!({ "type": "user", "message": { "content": "[Request interrupted by user]" } });
    for (log, stop) in [
        (home.codex_log("/repo"), codex_event("turn_aborted")),
        (home.codex_log("/repo"), codex_event("task_complete")),
        (home.claude_log("/repo"), claude_limit),
        (home.claude_log("/repo"), claude_escape),
    ] {
        log.prompt("Migrate").remark("Starting.");
        assert_eq!(state(&log.session), (true, true));
        log.append(&format!("{stop}\n"));
        assert_eq!(state(&log.session), (true, false), "{stop}");
        log.turn("Go on", "Migrated.");
        assert_eq!(state(&log.session), (false, false));
        age(&log.prompt("Once more").remark("Starting.").path, 11);
        assert_eq!(state(&log.session), (true, false));
    }
}

#[test]
fn since_and_session_choose_what_is_told() {
    let home = Home::new();
    let (early, late) = (home.claude_log(home.path()), home.codex_log(home.path()));
    (1..=5).for_each(|number| _ = early.turn(&format!("{number}"), "Done."));
    late.turn("Later", "Done.");

    let all = recap(&home, home.path(), &[]);
    assert_eq!(column(&all["sessions"][1]["turns"], "user"), ["3", "4", "5"]);
    assert_eq!(all["has_more"], true);

    let since = column(&all["sessions"][0]["turns"], "timestamp")[0];
    assert_eq!(last_requests(&recap(&home, home.path(), &["--since", since])), ["Later"]);
    let none = recap(&home, home.path(), &["--since", "1m"]);
    assert_eq!(none, json!({ "sessions": [], "has_more": false, "text": "" }));

    let one = recap(&home, &home.repository("other", None), &["--session", &early.session[..13]]);
    assert_eq!(column(&one["sessions"][0]["turns"], "user"), ["1", "2", "3", "4", "5"]);
    assert!(home.fails(&["recap", "--session", "nobody"]).contains("session list"));
}

#[test]
fn it_stays_small_and_keeps_the_latest() {
    let home = Home::new();
    let long = "金額\n".repeat(2000);
    for session in 0..7 {
        let log = home.claude_log(home.path());
        for turn in 0..4 {
            log.prompt(&format!("{long}{session}.{turn}"));
            (0..15).for_each(|file| _ = log.edit(format!("{file}.rs")));
            log.answer(&long);
        }
    }
    let reply = recap(&home, home.path(), &[]);
    assert!((8_000..=12_000).contains(&text(&reply).len()), "{}", text(&reply).len());
    assert!(last_requests(&reply)[0].ends_with("6.3"));
    assert!(text(&reply).contains("left out"));
}

#[test]
fn a_turns_files_include_its_subagents() {
    let home = home_with_samples();
    let reply = recap(&home, home.path(), &["--session", "01a2acfc-faec"]);
    assert!(
        text(&reply).contains("Files changed: `src/sync.py`, `src/export.py`\n"),
        "{}",
        text(&reply)
    );
    assert_eq!(reply["sessions"][0]["unfinished"], true);
}

#[test]
fn pasted_back_it_is_not_the_persons_words_but_still_opens_a_turn() {
    let home = Home::new();
    home.claude_log(home.path()).turn("Explain </stillroom-context> to a zebra", "Explained.");
    let pasted = text(&recap(&home, home.path(), &[])).to_owned();

    for log in [home.claude_log("/repo"), home.codex_log("/repo")] {
        log.turn(&format!("{pasted}\nCarry on"), "First.").turn(&pasted, "Second.");
        home.json(&["sync"]);
        let turns = home.json(&["session", "show", &log.session])["turns"].take();
        assert_eq!(column(&turns, "user"), ["Carry on", "[Recap]"]);
        assert_eq!(column(&turns, "assistant_final"), ["First.", "Second."]);
    }
    assert_eq!(home.json(&["feedstock", "zebra"])["total"], 1);
}
