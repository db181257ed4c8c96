//! Whatever happens to a log, nothing is lost and nothing is doubled.

use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use serde_json::json;

use super::{column, matches, prompts, synced_turns};
use crate::support::{Home, NO_ARCHIVE, wait_for};

#[test]
fn turns_become_searchable_with_no_sync_even_in_folders_that_appear_later() {
    let home = Home::new();
    assert_eq!(synced_turns(&home), 0);
    for (log, word) in [(home.claude_log("/repo"), "walrus"), (home.codex_log("/repo"), "heron")] {
        for count in 1..=2 {
            log.turn(&format!("Feed the {word}."), "Fed.");
            wait_for("the new turn", || matches(&home, word) == count);
        }
    }
}

#[test]
fn a_folder_that_was_moved_away_and_back_is_still_watched() {
    let home = Home::new();
    let first = home.claude_log("/repo");
    first.turn("Feed the walrus.", "Fed.");
    assert_eq!(synced_turns(&home), 1);
    let (folder, away) = (first.path.parent().unwrap(), home.join("away"));
    fs::rename(folder, &away).and_then(|()| fs::rename(&away, folder)).unwrap();
    assert_eq!(synced_turns(&home), 1);

    home.claude_log("/repo").turn("Feed the heron.", "Fed.");
    wait_for("the new log", || matches(&home, "heron") == 1);
}

#[test]
fn a_turn_is_listed_once_it_ends_or_its_log_goes_quiet() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.append(&format!(
        "{}\n",
        json!({"type": "user", "sessionId": log.session, "message": {"content": "Still running"}})
    ));
    home.json(&["sync"]);
    assert_eq!(matches(&home, "running"), 0);

    File::open(&log.path)
        .unwrap()
        .set_modified(SystemTime::now() - Duration::from_secs(660))
        .unwrap();
    home.json(&["sync"]);
    assert_eq!(matches(&home, "running"), 1);
}

#[test]
fn only_new_bytes_are_read() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    let padding = "x".repeat(2_000);
    log.turn("One", &padding).turn("Before", &padding);
    assert_eq!(synced_turns(&home), 2);
    home.json(&["daemon", "stop"]);

    // A change far from both ends can show only if the old bytes are read again.
    fs::write(&log.path, fs::read_to_string(&log.path).unwrap().replace("Before", "Behind"))
        .unwrap();
    log.turn("Three", "Done.");
    home.json(&["sync"]);
    assert_eq!(prompts(&home, &log.session), ["One", "Before", "Three"]);
}

#[test]
fn a_rollout_survives_archiving_compression_and_resuming() {
    let home = Home::new();
    let mut log = home.codex_log("/repo");
    log.turn("continue", "One.").turn("continue", "Two.");
    home.json(&["sync"]);
    let session = log.session.clone();
    let shown = || {
        home.json(&["sync"]);
        home.json(&["session", "show", &session])
    };
    let before = shown();

    let archived = home
        .write(format!(".codex/archived_sessions/{}", log.path.file_name().unwrap().display()), "");
    fs::rename(&log.path, &archived).unwrap();
    assert_eq!(shown(), before);

    let (plain, compressed) = (fs::read(&archived).unwrap(), archived.with_extension("jsonl.zst"));
    fs::write(&compressed, zstd::encode_all(&plain[..], 0).unwrap()).unwrap();
    assert_eq!(shown(), before);
    fs::remove_file(&archived).unwrap();
    assert_eq!(shown(), before);

    fs::write(&archived, plain).unwrap();
    fs::remove_file(&compressed).unwrap();
    log.path = archived;
    log.turn("and on", "Three.");
    assert_eq!(column(&shown()["turns"], "user"), ["continue", "continue", "and on"]);
}

#[test]
fn a_turn_keeps_its_id_through_a_migration_and_a_rebuilt_index() {
    let home = Home::new();
    let log = home.codex_log("/repo");
    let header = fs::read_to_string(&log.path).unwrap();
    let event = |second, payload| {
        format!(
            "{}\n",
            json!({"timestamp": format!("2026-01-01T00:00:0{second}Z"), "type": "event_msg", "payload": payload})
        )
    };
    let ids = || {
        home.json(&["sync"]);
        column(&home.json(&["session", "show", &log.session])["turns"], "id").join(" ")
    };
    log.append(
        &[1, 2]
            .map(|second| event(second, json!({"type": "user_message", "message": "continue"})))
            .concat(),
    );
    let before = ids();

    fs::write(&log.path, "").unwrap();
    home.json(&["sync"]);
    let item = json!({"type": "UserMessage", "content": [{"type": "text", "text": "continue"}]});
    let migrated = |second| {
        event(
            second,
            json!({"type": "item_completed", "turn_id": format!("rollout-{second}"), "item": item}),
        )
    };
    log.append(&(header + &migrated(1) + &migrated(2)));
    assert_eq!(ids(), before);

    home.json(&["daemon", "stop"]);
    fs::remove_file(home.state().join("index.sqlite")).unwrap();
    assert_eq!(ids(), before);
}

#[test]
fn a_log_rewritten_in_place_is_read_again() {
    let home = Home::new();
    home.write_config(NO_ARCHIVE);
    let log = home.claude_log("/repo");
    log.turn("Kept", "Yes.");
    let kept = fs::read(&log.path).unwrap();
    log.turn("Dropped", "No.");
    home.json(&["sync"]);
    home.json(&["daemon", "stop"]);

    fs::write(&log.path, kept).unwrap();
    log.turn("A longer message in its place", "Fine.");
    home.json(&["sync"]);
    assert_eq!(prompts(&home, &log.session), ["Kept", "A longer message in its place"]);
    assert_eq!(matches(&home, "dropped"), 0);
}

#[test]
fn dialogue_goes_with_the_last_copy_of_its_log_but_not_with_a_missing_source() {
    let home = Home::new();
    home.write_config(NO_ARCHIVE);
    let log = home.claude_log("/repo");
    log.turn("One", "Done.");
    assert_eq!(synced_turns(&home), 1);
    let copy = home.write(".claude/projects/backup/copy.jsonl", fs::read(&log.path).unwrap());
    assert_eq!(synced_turns(&home), 1);
    fs::remove_file(copy).unwrap();
    assert_eq!(synced_turns(&home), 1);

    fs::rename(home.join(".claude"), home.join("away")).unwrap();
    assert_eq!(synced_turns(&home), 1);
    fs::rename(home.join("away"), home.join(".claude")).unwrap();
    fs::remove_file(&log.path).unwrap();
    assert_eq!(synced_turns(&home), 0);
}

#[test]
fn an_unmarked_fork_leaves_its_parent_the_shared_turns_whichever_is_read_first() {
    for first in ["parent.jsonl", "fork.jsonl"] {
        let home = Home::new();
        home.write_config(NO_ARCHIVE);
        let (mut parent, mut fork) = (home.claude_log("/repo"), home.claude_log("/repo"));
        (parent.path, fork.path) = (home.join("parent.jsonl"), home.join("fork.jsonl"));
        parent.turn("Shared", "Yes.");
        fork.append(
            &fs::read_to_string(&parent.path).unwrap().replace(&parent.session, &fork.session),
        );
        fork.turn("Own", "Yes.");
        File::open(&parent.path)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(60))
            .unwrap();

        for name in [first, if first == "fork.jsonl" { "parent.jsonl" } else { "fork.jsonl" }] {
            fs::create_dir_all(home.join(".claude/projects/repo")).unwrap();
            fs::rename(home.join(name), home.join(".claude/projects/repo").join(name)).unwrap();
            home.json(&["sync"]);
        }
        assert_eq!(
            [prompts(&home, &parent.session), prompts(&home, &fork.session)],
            [["Shared"], ["Own"]]
        );
        assert_eq!(
            home.json(&["session", "show", &fork.session])["parent_session"],
            parent.session
        );

        fs::remove_file(home.join(".claude/projects/repo/parent.jsonl")).unwrap();
        wait_for("the fork to inherit", || prompts(&home, &fork.session) == ["Shared", "Own"]);
    }
}

#[test]
fn bad_lines_and_files_are_counted_and_stop_nothing() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.turn("Before", "Yes.")
        .append("not json\n[1]\n{\"type\":\"from-the-future\",\"message\":7}\n");
    log.turn("After", "Yes.").append("{\"type\":\"user\",\"half a li");
    home.write(".codex/sessions/rollout-broken.jsonl.zst", "not zstd");

    assert_eq!(synced_turns(&home), 2);
    home.json(&["daemon", "restart"]);
    home.json(&["sync"]);
    let status = home.json(&["status"]);
    assert_eq!([&status["skipped_lines"], &status["failed_logs"]], [2, 1]);
    let warnings = status["warnings"].to_string();
    assert!(
        warnings.contains("rollout-broken") && warnings.contains("starting at line 3"),
        "{warnings}"
    );
}

#[test]
fn a_log_longer_than_one_step_is_read_to_its_end() {
    let home = Home::new();
    home.write_config(NO_ARCHIVE);
    let log = home.codex_log("/repo");
    for number in 0..900 {
        log.turn(&format!("Message {number}"), "Done.");
    }
    let plain = fs::read(&log.path).unwrap();
    assert_eq!(synced_turns(&home), 900);
    fs::remove_file(&log.path).unwrap();
    assert_eq!(synced_turns(&home), 0);
    fs::write(log.path.with_extension("jsonl.zst"), zstd::encode_all(&plain[..], 0).unwrap())
        .unwrap();
    assert_eq!(synced_turns(&home), 900);
}

#[test]
fn a_worktree_belongs_to_its_repository_even_after_it_is_deleted() {
    let home = Home::new();
    let repository = home.repository("app", Some("https://token@example.com/acme/app.git"));
    let worktree = home.worktree(&repository, "app-fix");
    let log = home.claude_log(&worktree);
    log.turn("One", "Done.");
    home.json(&["sync"]);
    fs::remove_dir_all(worktree).unwrap();
    log.turn("Two", "Done.");
    home.json(&["sync"]);
    let shown = home.json(&["session", "show", &log.session]);
    assert_eq!(column(&shown["turns"], "repo"), ["https://example.com/acme/app.git"; 2]);
}

#[test]
fn history_stays_while_another_profile_or_an_absent_disk_hides_its_logs() {
    let home = Home::new();
    home.claude_log("/repo").turn("One", "Done.");
    let mut linked = home.claude_log("/other");
    linked.path = home.join("disk/other/session.jsonl");
    linked.turn("Two", "Done.");
    std::os::unix::fs::symlink(home.join("disk/other"), home.join(".claude/projects/other"))
        .unwrap();
    assert_eq!(synced_turns(&home), 2);

    home.stillroom(&["daemon", "restart"]).env("CLAUDE_CONFIG_DIR", home.join("work")).succeeds();
    assert_eq!(synced_turns(&home), 2);
    fs::rename(home.join("disk"), home.join("away")).unwrap();
    home.json(&["daemon", "restart"]);
    assert_eq!(synced_turns(&home), 2);
}

#[test]
fn the_command_after_the_index_is_deleted_gets_a_new_one() {
    let home = Home::new();
    home.claude_log("/repo").turn("One", "Done.");
    assert_eq!(synced_turns(&home), 1);
    let index = home.state().join("index.sqlite");
    fs::remove_file(&index).unwrap();
    assert_eq!(synced_turns(&home), 1);
    assert!(index.exists());
}

#[test]
fn a_log_that_is_emptied_or_replaced_by_a_stale_copy_takes_no_turn_with_it() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    let stale = fs::read(&log.turn("One", "Done.").path).unwrap();
    log.turn("Two", "Done.");
    assert_eq!(synced_turns(&home), 2);
    for content in [stale, Vec::new()] {
        fs::write(&log.path, content).unwrap();
        assert_eq!(synced_turns(&home), 2);
    }
    log.turn("Three", "Done.");
    home.json(&["sync"]);
    assert_eq!(prompts(&home, &log.session), ["One", "Two", "Three"]);
}

#[test]
fn a_marked_fork_keeps_its_copies_when_the_parents_log_goes() {
    let home = Home::new();
    home.write_config(NO_ARCHIVE);
    let (parent, fork) = (home.claude_log("/repo"), home.claude_log("/repo"));
    fork.append(&fs::read_to_string(&parent.turn("Walrus", "Yes.").path).unwrap());
    fork.rewrite(|it| {
        it["forkedFrom"] = json!({ "sessionId": parent.session, "messageUuid": it["uuid"] });
        it["sessionId"] = json!(fork.session);
    });
    fork.turn("Own", "Yes.");
    let owners = || {
        home.json(&["sync"]);
        column(&home.json(&["feedstock", "walrus"])["results"], "session").join(" ")
    };
    assert_eq!(owners(), parent.session);
    fs::remove_file(&parent.path).unwrap();
    assert_eq!(owners(), fork.session);
}
