use std::fs;

use super::{assert_absent, delete_index, found, turns};
use crate::support::{Home, NO_ARCHIVE};

const ON: &str = "[index]\narchive = true";

#[test]
fn a_deleted_log_leaves_the_bytes_and_a_missing_folder_is_no_deletion() {
    let home = Home::new();
    home.write_config(NO_ARCHIVE);
    let log = home.claude_log("/repo");
    log.turn("About zqgone", "Yes.");
    home.claude_log("/repo").turn("Other", "Yes.");
    home.json(&["sync"]);

    let (projects, away) = (home.join(".claude/projects"), home.join("away"));
    fs::rename(&projects, &away).unwrap();
    assert_eq!(turns(&home), 2);
    fs::rename(&away, &projects).unwrap();

    fs::remove_file(&log.path).unwrap();
    assert_eq!(turns(&home), 1);
    assert_absent(&home.state(), "qgone");
}

#[test]
fn the_archive_outlives_its_log_and_the_index() {
    let home = Home::new();
    let (first, second) = (home.claude_log("/repo"), home.codex_log("/repo"));
    home.write_config(NO_ARCHIVE);
    first.prompt("About zqfirst").edit("a.rs").answer("Yes.").turn("Next", "No.");
    second.turn("About zqsecond", "Yes.");
    home.json(&["sync"]);
    let shown = || [&first, &second].map(|log| home.json(&["session", "show", &log.session]));
    let before = shown();

    // It is turned on late. One log goes while the daemon runs, and one together with the index.
    home.write_config(ON);
    home.json(&["sync"]);
    fs::remove_file(&first.path).unwrap();
    assert_eq!(turns(&home), 3);
    delete_index(&home);
    let text = fs::read(&second.path).unwrap();
    fs::remove_file(&second.path).unwrap();

    assert_eq!(turns(&home), 3);
    assert_eq!(shown(), before);
    assert_eq!(found(&home, "zqfirst").len(), 1);

    fs::write(&second.path, text).unwrap();
    second.turn("Back again", "Yes.");
    assert_eq!(turns(&home), 4);
}

#[test]
fn turning_the_archive_off_destroys_no_last_copy_and_keeps_no_new_one() {
    let home = Home::new();
    home.write_config(ON);
    let (early, late) = (home.claude_log("/repo"), home.claude_log("/repo"));
    early.turn("About zqearly", "Yes.");
    late.turn("About xjlate", "Yes.");
    home.json(&["sync"]);
    fs::remove_file(&early.path).unwrap();
    home.json(&["sync"]);

    home.write_config(NO_ARCHIVE);
    fs::remove_file(&late.path).unwrap();
    assert_eq!(turns(&home), 0);
    assert_absent(&home.state(), "jlate");
    assert!(home.json(&["status"])["warnings"].to_string().contains("still holds 1 turn"));

    home.write_config(ON);
    assert_eq!(turns(&home), 1);
    home.write_config(NO_ARCHIVE);
    assert_eq!(home.json(&["forget", "--yes", &early.session])["turns"], 1);
    assert_absent(&home.state(), "qearly");
}
