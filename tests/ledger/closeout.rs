//! How a sync ends: its summary, the state file, and a ledger that cannot be written.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use super::{ROOT, filter, home_with_sample_ledger, keys, ledger, messages, rows, sync};
use crate::support::{Home, wait_for};

const COUNTS: &str = "files_considered files_processed files_skipped_unchanged entries_appended \
    entries_already_present files_failed session_root state_file closeout_persisted";
const TAIL: &str = "invoked_skill invoked_skills invocation_trigger invocation_source mode \
    closeout_state closeout_reason stable_blocked";
const BLOCKER: &str = "blocker_occurrences blocker_fingerprint";

/// ag-ledger's fingerprint for a `data` that is a file.
const PATH_CONFLICT: &str = "bbdb0054fc961c592cee36abbc3d5fee335fdc2a647b41aec7d07b9ac04babbe";

fn outcome(summary: &Value) -> Value {
    json!([summary["closeout_state"], summary["closeout_reason"], summary["stable_blocked"]])
}

/// Expects exit code 1, and returns the summary and stderr.
#[track_caller]
fn blocked_sync(home: &Home) -> (Value, String) {
    let ended = ledger(home, &["sync"]).run();
    assert_eq!(ended.code, Some(1), "{ended:#?}");
    (serde_json::from_str(&ended.stdout).unwrap(), ended.stderr)
}

#[test]
fn status_and_filter_create_nothing() {
    let home = Home::new();
    let expected = format!(
        "{{\"state_file\": \"{}/state/sync-state.json\", \"invoked_skill\": \"ag-ledger\", \
         \"invoked_skills\": [\"ag-ledger\"], \"invocation_trigger\": \"explicit\", \
         \"invocation_source\": \"ag-ledger-cli\", \"mode\": \"status\", \
         \"closeout_state\": \"settled\", \"closeout_reason\": \"no_prior_sync\", \
         \"stable_blocked\": false}}\n",
        home.join(ROOT).display()
    );
    assert_eq!(ledger(&home, &["status"]).succeeds(), expected);
    assert!(filter(&home, &[]).is_empty());
    assert!(!home.join(ROOT).exists());
}

#[test]
fn status_reads_the_originals_state_file() {
    let home = home_with_sample_ledger();
    assert_eq!(
        outcome(&ledger(&home, &["status"]).json()),
        json!(["settled", "no_new_entries", false])
    );
}

#[test]
fn a_closeout_counts_the_rows_since_the_last_one_even_the_watchers() {
    let home = Home::new();
    let log = home.codex_log("/repo");
    sync(&home);
    log.turn("Add a retry", "Added.");
    wait_for("the watcher's rows", || rows(&home).len() == 2);
    home.json(&["daemon", "restart"]);

    let first = sync(&home);
    assert_eq!(keys(&first), format!("{COUNTS} {TAIL}"));
    assert_eq!(outcome(&first), json!(["live_frontier", "entries_appended", false]));
    assert_eq!([&first["entries_appended"], &first["files_considered"]], [2, 1]);
    assert_eq!(outcome(&ledger(&home, &["status"]).json()), outcome(&first));

    let second = sync(&home);
    assert_eq!(outcome(&second), json!(["settled", "no_new_entries", false]));
    assert_eq!([&second["entries_appended"], &second["files_skipped_unchanged"]], [0, 1]);
}

#[test]
fn the_state_file_is_one_that_the_original_could_read() {
    let home = Home::new();
    let log = home.codex_log("/repo");
    log.turn("Add a retry", "Added.");
    sync(&home);

    let path = home.join(ROOT).join("state/sync-state.json");
    let text = fs::read_to_string(&path).unwrap();
    let mut state: Value = serde_json::from_str(&text).unwrap();
    state.sort_all_objects();
    assert_eq!(text, format!("{state:#}\n"));
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(state["version"], 1);
    assert!(state["files"].is_object());
    assert_eq!(
        state["closeout"],
        json!({ "blocker_occurrences": 0, "reason": "entries_appended", "stable": false, "state": "live_frontier" })
    );
}

#[test]
fn an_unwritable_ledger_blocks_only_itself_and_only_for_that_long() {
    let home = Home::new();
    // Permissions would not stop root.
    let data = home.write(format!("{ROOT}/data"), "");
    let log = home.codex_log("/repo");
    log.turn("Add a retry", "Added.");

    let (first, stderr) = blocked_sync(&home);
    let error = format!("[Errno 17] File exists: '{}'", data.display());
    assert_eq!(stderr, format!("sync failed for {}: {error}\n", log.path.display()));
    assert_eq!(keys(&first), format!("{COUNTS} {TAIL} {BLOCKER} failures"));
    assert_eq!(outcome(&first), json!(["blocked", "files_failed", false]));
    assert_eq!(first["blocker_fingerprint"], PATH_CONFLICT);
    let failure = json!({
        "path": log.path, "operation": "sync_rollout", "error": error, "error_type": "FileExistsError",
        "blocker_kind": "path_conflict", "blocker_scope": "ledger_data",
    });
    assert_eq!(first["failures"].to_string(), json!([failure]).to_string());

    let (second, _) = blocked_sync(&home);
    assert_eq!(outcome(&second), json!(["blocked", "files_failed", true]));
    let status = ledger(&home, &["status"]).json();
    assert_eq!(keys(&status), format!("state_file {TAIL} {BLOCKER}"));
    assert_eq!(status["blocker_occurrences"], 2);

    let whole: Value = serde_json::from_str(&home.stillroom(&["sync"]).run().stdout).unwrap();
    assert_eq!(json!([whole["closeout_state"], whole["stable_blocked"]]), json!(["blocked", true]));
    assert_eq!(home.json(&["feedstock", "retry"])["total"], 1);

    fs::remove_file(data).unwrap();
    assert_eq!(outcome(&sync(&home)), json!(["live_frontier", "entries_appended", false]));
    assert_eq!(messages(&rows(&home)), ["session start: Add a retry", "session end: Added."]);
}

#[test]
fn rows_are_written_and_counted_though_the_state_cannot_be() {
    let home = Home::new();
    home.write(format!("{ROOT}/state"), "");
    home.codex_log("/repo").turn("Add a retry", "Added.");

    let (summary, stderr) = blocked_sync(&home);
    assert!(stderr.starts_with("sync closeout persistence failed for "), "{stderr}");
    assert_eq!(keys(&summary), format!("{COUNTS} state_write_failed {TAIL} {BLOCKER} failures"));
    assert_eq!(summary["failures"][0]["operation"], "persist_closeout");
    assert_eq!(summary["entries_appended"], 2);
    assert_eq!(rows(&home).len(), 2);
}

#[test]
fn a_bad_line_in_a_log_blocks_nothing() {
    let home = Home::new();
    let log = home.codex_log("/repo");
    log.append("not json\n");
    log.turn("Add a retry", "Added.").append("{\"timestamp\": \"20");
    assert_eq!(sync(&home)["entries_appended"], 2);
}
