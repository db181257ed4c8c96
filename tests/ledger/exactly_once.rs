//! Whatever happens to logs, clocks and databases, every row is there exactly once.

use std::fs;

use itertools::Itertools;

use super::{
    IDLE_MINUTES, ROOT, files_under, filter, home_with_sample_rollouts, ledger, messages, parse,
    rows, sync, text_at,
};
use crate::support::{Home, age};

/// The sample's rollouts and a Claude Code turn, synced. Also returns the day files' text.
fn synced_home() -> (Home, String) {
    let home = home_with_sample_rollouts();
    home.claude_log("/repo").prompt("Add a retry").edit("retry.rs").answer("Added.");
    assert_eq!(sync(&home)["entries_appended"], 24);
    let text = text_at(&home.join(ROOT));
    (home, text)
}

/// Leaves the day files as the only record of what was written.
fn lose_database_and_state(home: &Home) {
    home.json(&["daemon", "stop"]);
    fs::remove_dir_all(home.state()).unwrap();
    fs::remove_dir_all(home.join(ROOT).join("state")).unwrap();
}

#[track_caller]
fn assert_sync_adds_nothing(home: &Home, before: &str) {
    assert_eq!(sync(home)["closeout_state"], "settled");
    assert_eq!(text_at(&home.join(ROOT)), before);
    assert_eq!(ledger(home, &["filter"]).succeeds(), before);
}

#[test]
fn syncs_at_once_share_the_work() {
    // The first root is the watcher's too.
    for root in [ROOT, "unwatched"] {
        let home = home_with_sample_rollouts();
        let running = [(); 4].map(|()| ledger(&home, &["--root", root, "sync"]).spawn());
        let summaries = running.map(|sync| parse(&sync.wait().stdout).remove(0));
        let counts = summaries.iter().map(|summary| summary["entries_appended"].as_u64().unwrap());
        assert_eq!(counts.sum::<u64>(), 21);
        assert_eq!(parse(&text_at(&home.join(root))).len(), 21);
    }
}

#[test]
fn a_sync_after_every_line_gives_the_rows_of_one_sync() {
    let home = Home::new();
    let log = home.codex_log("/repo");
    log.prompt("First")
        .remark("Looking.")
        .remark("Found it.")
        .answer("Fixed.")
        .turn("Second", "Done.");
    let text = fs::read_to_string(&log.path).unwrap();
    fs::remove_file(&log.path).unwrap();
    for line in text.split_inclusive('\n') {
        log.append(line);
        sync(&home);
    }
    let expected = [
        "session start: Looking.",
        "notable change: Found it.",
        "session end: Fixed.",
        "session start: Second",
        "session end: Done.",
    ];
    assert_eq!(messages(&rows(&home)), expected);
}

#[test]
fn a_turn_that_wakes_after_idling_gets_no_second_start() {
    let home = Home::new();
    let log = home.codex_log("/repo");
    age(&log.prompt("Think hard").path, IDLE_MINUTES);
    sync(&home);
    log.remark("Still here.").answer("Done.");
    sync(&home);
    assert_eq!(messages(&filter(&home, &["--kind", "start"])), ["session start: Think hard"]);
    assert_eq!(messages(&filter(&home, &["--kind", "end"])), ["session end: Done."]);

    let before = text_at(&home.join(ROOT));
    lose_database_and_state(&home);
    assert_sync_adds_nothing(&home, &before);
}

#[test]
fn archiving_and_compressing_logs_adds_nothing() {
    let (home, before) = synced_home();
    let archive = home.join(".codex/archived_sessions");
    fs::create_dir(&archive).unwrap();
    for log in files_under(&home.join(".codex/sessions")) {
        fs::rename(&log, archive.join(log.file_name().unwrap())).unwrap();
    }
    assert_sync_adds_nothing(&home, &before);

    for log in files_under(&archive) {
        let packed = zstd::encode_all(&*fs::read(&log).unwrap(), 0).unwrap();
        age(&home.write(log.with_added_extension("zst"), packed), IDLE_MINUTES);
        fs::remove_file(log).unwrap();
    }
    assert_sync_adds_nothing(&home, &before);
}

#[test]
fn a_migration_that_renumbers_lines_adds_nothing() {
    let (home, before) = synced_home();
    for log in files_under(&home.join(".codex/sessions")) {
        let text = fs::read_to_string(&log).unwrap();
        let migrated = text.lines().filter(|line| !line.contains("\"event_msg\"")).join("\n\n");
        let draft = home.write("draft", migrated + "\n");
        age(&draft, IDLE_MINUTES);
        fs::rename(draft, log).unwrap();
    }
    assert_sync_adds_nothing(&home, &before);
}

#[test]
fn a_deleted_database_is_rebuilt_from_the_day_files() {
    let (home, before) = synced_home();
    lose_database_and_state(&home);
    assert_sync_adds_nothing(&home, &before);
}

#[test]
fn a_change_of_time_zone_adds_nothing() {
    let (home, before) = synced_home();
    lose_database_and_state(&home);
    home.stillroom(&["daemon", "start"]).env("TZ", "JST-9").succeeds();
    assert_sync_adds_nothing(&home, &before);
}

#[test]
fn the_same_words_in_the_same_minute_are_two_rows() {
    let home = Home::new();
    for log in [home.codex_log("/repo"), home.claude_log("/repo")] {
        log.turn("continue", "Done.").turn("continue", "Done.");
    }
    assert_eq!(sync(&home)["entries_appended"], 8);
}

#[test]
fn a_migration_adds_nothing_to_the_originals_rows_either() {
    let home = home_with_sample_rollouts();
    home.copy_sample("ag-ledger/ledger/data", format!("{ROOT}/data"));
    for log in files_under(&home.join(".codex/sessions")) {
        fs::write(&log, format!("\n\n{}", fs::read_to_string(&log).unwrap())).unwrap();
        age(&log, IDLE_MINUTES);
    }
    assert_sync_adds_nothing(&home, &text_at(&home.join(ROOT)));
}

#[test]
fn a_deleted_row_stays_deleted_also_when_its_log_is_archived() {
    for first_sync in [&["sync"][..], &["ledger", "sync"]] {
        let home = home_with_sample_rollouts();
        home.json(first_sync);
        let day = home.join(ROOT).join("data/ledger-2026-03-10.md");
        fs::write(&day, fs::read_to_string(&day).unwrap().split_once('\n').unwrap().1).unwrap();
        let before = text_at(&home.join(ROOT));
        if first_sync.len() > 1 {
            fs::create_dir(home.join(".codex/archived_sessions")).unwrap();
            fs::rename(
                home.join(".codex/sessions/2026"),
                home.join(".codex/archived_sessions/2026"),
            )
            .unwrap();
        }
        assert_sync_adds_nothing(&home, &before);
    }
}
