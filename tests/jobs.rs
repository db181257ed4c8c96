//! The schedule, the Stop hook's queue, and `jobs`.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use serde_json::{Value, json};

use crate::support::{Fault, Home, age, column, wait_for};

/// A line that will not match while a test runs, whenever that is.
const RARELY: &str = "17 4 29 2 *";
const DECISION: &str = "Decision: Amounts are stored as integer cents.";

fn configure(home: &Home, auto: bool, session_pause: &str) {
    let lines = ["sync", "draw", "brew", "distill"].map(|kind| format!("{kind} = '{RARELY}'\n"));
    let lines = lines.concat();
    home.write_config(&format!(
        "[draw]\nauto = {auto}\n[schedule]\nsession_pause = '{session_pause}'\n{lines}"
    ));
}

fn home_with(auto: bool, session_pause: &str) -> Home {
    let home = Home::new();
    configure(&home, auto, session_pause);
    home.json(&["jobs"]);
    home
}

/// Stops the daemon, and makes it look as if that had been in 1970.
fn miss_many_runs(home: &Home) {
    home.json(&["daemon", "stop"]);
    home.sql("durable.sqlite", "UPDATE schedules SET counted_from = 0");
}

/// Waits until `jobs` has `count` entries under `list`, and returns all that it said.
#[track_caller]
fn await_jobs(home: &Home, list: &str, count: usize) -> Value {
    let mut jobs = Value::Null;
    wait_for(&format!("{count} in `{list}`"), || {
        jobs = home.json(&["jobs"]);
        jobs[list].as_array().unwrap().len() == count
    });
    jobs
}

/// Spares the wait until the schedule next looks at the config.
fn wake(home: &Home) {
    home.json(&["resume"]);
}

/// On a busy machine a hook may miss its deadline, so this sends Stop until it has had an effect.
fn stop(home: &Home, hook: &[&str], log: &Path) {
    let event = json!({ "hook_event_name": "Stop", "transcript_path": log }).to_string();
    let traces = || {
        let jobs = home.json(&["jobs"]);
        let ended = ["history", "failed"].iter().flat_map(|list| column(&jobs[list], "origin"));
        (jobs["sessions"].clone(), ended.filter(|&origin| origin == "hook").count())
    };
    let before = traces();
    wait_for("the hook to reach the daemon", || {
        assert_eq!(home.stillroom(hook).stdin(&*event).succeeds(), "");
        traces() != before
    });
}

fn drafted_turns(home: &Home) -> usize {
    let drafts = home.model.calls().into_iter().filter(|call| call.input["task"] == "draft");
    drafts.map(|call| call.input["turns"].as_array().unwrap().len()).sum()
}

#[test]
fn by_default_only_sync_is_scheduled_and_no_hook_queues_anything() {
    let home = Home::new();
    let log = home.claude_log(home.path());
    log.turn(DECISION, "Understood.");
    home.json(&["sync"]);
    let event = json!({ "hook_event_name": "Stop", "transcript_path": log.path });
    home.stillroom(&["hook"]).stdin(event.to_string()).succeeds();

    let jobs = home.json(&["jobs"]);
    assert_eq!(column(&jobs["next"], "kind"), ["sync"]);
    assert_eq!(jobs["next"][0]["schedule"], "0 * * * *");
    assert_eq!(jobs["sessions"], json!([]));
    assert!(column(&jobs["history"], "origin").contains(&"command"));
}

#[test]
fn an_edit_applies_in_local_time_and_a_bad_one_leaves_the_last_good_in_force() {
    let home = Home::new();
    home.stillroom(&["daemon", "start"]).env("TZ", "JST-9").succeeds();
    home.write_config("[draw]\nauto = true\n[schedule]\nsync = '30 18 29 2 *'\nbrew = 'off'");
    let good = home.json(&["jobs"]);
    assert_eq!(column(&good["next"], "kind"), ["sync", "draw", "distill"]);
    assert!(good["next"][0]["due_at"].as_str().unwrap().ends_with("-02-29T09:30:00Z"));
    assert_eq!(good["warnings"], json!([]));

    home.write_config("[schedule]\n\nsync = '0 25 * * *'");
    let bad = home.json(&["jobs"]);
    assert_eq!(bad["next"][0], good["next"][0]);
    let warning = bad["warnings"][0]["reason"].as_str().unwrap();
    assert!(["line 3", "sync =", "not a cron line"].iter().all(|it| warning.contains(it)));
}

#[test]
fn missed_runs_happen_once_in_order_and_leave_old_history_alone() {
    let home = Home::new();
    let cwd = home.repository("shop", None);
    home.claude_log(&cwd).turn(DECISION, "Understood.");
    let old = home.claude_log(&cwd);
    old.turn("Decision: Tabs are used.", "Understood.");
    age(&old.path, 7 * 24 * 60);
    configure(&home, true, "1h");
    home.json(&["status"]);
    assert_eq!(home.json(&["jobs"])["history"], json!([]), "the first start has missed nothing");

    miss_many_runs(&home);
    let jobs = await_jobs(&home, "history", 4);
    assert_eq!(column(&jobs["history"], "kind"), ["distill", "brew", "draw", "sync"]);
    assert_eq!(column(&jobs["history"], "origin"), ["schedule"; 4]);
    let tasks: Vec<_> = home.model.calls().iter().map(|call| call.input["task"].clone()).collect();
    assert_eq!(tasks[..2], ["draft", "extract"]);
    assert_eq!(drafted_turns(&home), 1);
    assert_eq!(home.json(&["brew"])["subjects_selected"], 0);

    let now = Some(chrono::Utc::now());
    wait_for("every schedule to move on", || {
        column(&home.json(&["jobs"])["next"], "due_at")
            .iter()
            .all(|it| stillroom::time::parse(it) > now)
    });
}

#[test]
fn a_run_never_overlaps_itself_and_one_cut_short_by_a_restart_is_still_due() {
    let home = home_with(true, "1h");
    let log = home.claude_log(home.path());
    log.turn(DECISION, "Understood.");
    home.model.misbehave(|_| Some(Fault::Hang));
    miss_many_runs(&home);
    await_jobs(&home, "history", 1);
    wait_for("the draw to call the model", || home.model.calls().len() == 1);
    // A stop makes the schedule look again, while the draw is both due and running.
    stop(&home, &["hook"], &log.path);
    let jobs = home.json(&["jobs"]);
    assert_eq!(column(&jobs["running"], "kind"), ["draw"]);
    assert_eq!(column(&jobs["queued"], "kind"), ["brew", "distill"]);

    home.model.recover();
    home.json(&["daemon", "restart"]);
    let jobs = await_jobs(&home, "history", 4);
    assert_eq!(column(&jobs["history"], "kind"), ["distill", "brew", "draw", "sync"]);
}

#[test]
fn a_command_is_listed_says_when_it_waits_and_can_be_cancelled() {
    let home = home_with(false, "1h");
    home.claude_log(home.path()).turn(DECISION, "Understood.");
    home.model.misbehave(|_| Some(Fault::Hang));
    let draw = home.stillroom(&["draw", "--verbose"]).spawn();
    await_jobs(&home, "running", 1);
    let brew = home.stillroom(&["brew", "--verbose"]).spawn();
    let id = await_jobs(&home, "queued", 1)["running"][0]["id"].to_string();
    assert!(home.fails(&["jobs", "retry", &id]).contains("has not ended"));

    assert_eq!(home.json(&["jobs", "cancel", &id])["job"]["state"], "cancelled");
    let (draw, brew) = (draw.wait(), brew.wait());
    assert_eq!((draw.code, brew.code), (Some(1), Some(0)));
    assert!(draw.stderr.contains("was cancelled") && !draw.stderr.contains("Waiting"), "{draw:?}");
    assert!(brew.stderr.contains("Waiting for an earlier job"), "{brew:?}");
    assert!(home.fails(&["jobs", "cancel", &id]).contains("already ended"));
    assert!(home.fails(&["jobs", "cancel", "99"]).contains("no job has the id"));
}

#[test]
fn a_failure_survives_a_restart_and_is_retried_as_it_was_asked_with_the_callers_key() {
    let home = home_with(false, "1h");
    let (asked, other) = (home.claude_log(home.path()), home.claude_log(home.path()));
    asked.turn("Explain the build.", "It is cargo.");
    other.turn("Explain the tests.", "They are quick.");
    home.model.misbehave(|_| Some(Fault::Status(401)));
    for _ in 0..2 {
        home.stillroom(&["draw", asked.path.to_str().unwrap()]).run();
    }
    home.fails(&["draw", "/no/such/log.jsonl"]);
    home.json(&["daemon", "restart"]);
    let failed = home.json(&["jobs"])["failed"].take();
    let stands_once = failed.as_array().unwrap().len() == 1 && failed[0]["id"] == 2;
    assert!(stands_once, "the same failure stands once, and a typo not at all: {failed}");
    assert!(failed[0]["error"].as_str().unwrap().contains("STILLROOM_API_KEY"));

    home.model.recover();
    let retry = home.stillroom(&["jobs", "retry", "2"]).env("STILLROOM_API_KEY", "fresh").json();
    assert_eq!(retry["job"]["id"], 3);
    await_jobs(&home, "failed", 0);
    let call = home.model.calls().pop().unwrap();
    assert_eq!(call.authorization.as_deref(), Some("Bearer fresh"));
    assert_eq!(column(&call.input["turns"], "user"), ["Explain the build."]);
    assert!(home.fails(&["jobs", "retry", "3"]).contains("succeeded"));
}

#[test]
fn a_stopped_session_outlasts_a_restart_and_is_drawn_with_the_turn_flushed_late() {
    let home = home_with(true, "1h");
    let log = home.claude_log(home.path());
    log.turn("Explain the build.", "It is cargo.");
    stop(&home, &["draw", "--hook"], &log.path);
    stop(&home, &["hook"], &home.write("elsewhere.jsonl", ""));
    log.turn(DECISION, "Understood.");
    home.json(&["daemon", "restart"]);
    assert_eq!(home.json(&["jobs"])["sessions"][0]["log"], json!(log.path));
    assert_eq!(drafted_turns(&home), 0);

    configure(&home, true, "1ms");
    wake(&home);
    await_jobs(&home, "sessions", 0);
    let jobs = await_jobs(&home, "history", 1);
    assert_eq!(column(&jobs["history"], "origin"), ["hook"]);
    assert_eq!(jobs["failed"], json!([]), "a log outside the sources is ignored");
    assert_eq!(drafted_turns(&home), 2);
}

#[test]
fn a_full_batch_is_drawn_without_a_pause() {
    let home = home_with(true, "1h");
    let log = home.codex_log(home.path());
    for number in 0..20 {
        log.turn(&format!("Explain step {number}."), "It is simple.");
    }
    stop(&home, &["hook"], &log.path);
    wait_for("the batch to be drawn", || drafted_turns(&home) == 20);
    assert_eq!(column(&home.json(&["jobs"])["sessions"], "log"), [log.path.to_str().unwrap()]);
}

#[test]
fn automatic_work_takes_keys_from_a_private_file_and_refuses_an_open_one() {
    let home = home_with(true, "1ms");
    let keys = home.write(".config/stillroom/keys.env", "STILLROOM_API_KEY=from-the-file\n");
    fs::set_permissions(&keys, Permissions::from_mode(0o644)).unwrap();
    let log = home.claude_log(home.path());
    log.turn("Explain the build.", "It is cargo.");
    stop(&home, &["hook"], &log.path);
    let jobs = await_jobs(&home, "failed", 1);
    let fix = format!("chmod 600 {}", keys.display());
    assert!(jobs["failed"][0]["error"].as_str().unwrap().contains(&fix), "{jobs:#}");
    assert!(home.model.calls().is_empty());

    await_jobs(&home, "sessions", 0);
    home.json(&["jobs", "cancel", &jobs["failed"][0]["id"].to_string()]);
    fs::set_permissions(&keys, Permissions::from_mode(0o600)).unwrap();
    await_jobs(&home, "failed", 0);
    stop(&home, &["hook"], &log.path);
    wait_for("the session to be drawn", || drafted_turns(&home) == 1);
    assert_eq!(home.model.calls()[0].authorization.as_deref(), Some("Bearer from-the-file"));
}

#[test]
fn automatic_work_waits_out_a_usage_limit() {
    let home = home_with(true, "1ms");
    let log = home.claude_log(home.path());
    log.turn(DECISION, "Understood.");
    home.model.misbehave(|_| Some(Fault::Status(402)));
    miss_many_runs(&home);
    await_jobs(&home, "history", 2);
    stop(&home, &["hook"], &log.path);
    await_jobs(&home, "queued", 0);
    let jobs = await_jobs(&home, "running", 0);
    assert_eq!(column(&jobs["history"], "state"), ["postponed", "done"]);
    assert!(jobs["held"].as_str().unwrap().contains("stillroom resume"), "{jobs:#}");
    assert_eq!(column(&jobs["pauses"], "backend"), ["api"]);

    home.model.recover();
    home.json(&["resume"]);
    let jobs = await_jobs(&home, "sessions", 0);
    assert_eq!((&jobs["held"], &jobs["failed"]), (&Value::Null, &json!([])));
    assert!(home.model.calls().iter().any(|call| call.input["task"] == "extract"));
}

#[test]
fn a_session_stays_queued_while_the_budget_is_spent() {
    let home = Home::new();
    let config = "[draw]\nauto = true\n[schedule]\nsession_pause = '1ms'\ndraw = 'off'\n[llm]\n";
    home.write_config(&format!("{config}daily_tokens = 1"));
    let log = home.claude_log(home.path());
    log.turn("Explain the build.", "It is cargo.");
    stop(&home, &["hook"], &log.path);
    wait_for("work to be held", || home.json(&["jobs"])["held"].is_string());
    assert_eq!(column(&home.json(&["jobs"])["sessions"], "log"), [log.path.to_str().unwrap()]);

    home.write_config(config);
    assert_eq!(home.json(&["jobs"])["held"], Value::Null);
    wake(&home);
    await_jobs(&home, "sessions", 0);
    assert_eq!(drafted_turns(&home), 1);
}

#[test]
fn a_parked_turn_is_listed_and_retried_alone() {
    let home = home_with(false, "1h");
    let log = home.claude_log(home.path());
    for prompt in ["Explain the build.", "Explain the tests.", "Explain the riddle."] {
        log.turn(prompt, "It is simple.");
    }
    home.model.misbehave(|input| input.to_string().contains("riddle").then_some(Fault::Garbage));
    home.json(&["draw"]);
    let turn = await_jobs(&home, "parked", 1)["parked"][0]["feedstock_id"].take();
    assert!(home.fails(&["jobs", "retry", "fs-none"]).contains("no parked turn"));

    home.model.recover();
    log.turn("Explain the docs.", "They are short.");
    let retry = home.json(&["jobs", "retry", &turn.as_str().unwrap()[..11]]);
    assert_eq!(retry["job"]["scope"], turn);
    assert_eq!(await_jobs(&home, "history", 1)["parked"], json!([]));
    let call = home.model.calls().pop().unwrap();
    assert_eq!(
        (call.fault, column(&call.input["turns"], "user")),
        (None, vec!["Explain the riddle."])
    );
}

#[test]
fn a_retried_sync_writes_the_ledger_that_was_asked_for() {
    let home = Home::new();
    home.claude_log("/repo").turn("Explain the build.", "It is cargo.");
    home.json(&["daemon", "start"]);
    let obstacle = home.write("other/data", "");
    home.stillroom(&["sync"]).env("META_LEDGER_ROOT", home.join("other")).succeeds();
    let failed = await_jobs(&home, "failed", 1)["failed"][0]["id"].to_string();

    fs::remove_file(&obstacle).unwrap();
    home.json(&["jobs", "retry", &failed]);
    await_jobs(&home, "failed", 0);
    assert!(obstacle.is_dir());
}
