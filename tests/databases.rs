//! Databases that are corrupt, or from a newer version.

use std::{
    collections::BTreeSet,
    fs::{self, OpenOptions},
    os::unix::fs::FileExt,
    path::PathBuf,
};

use serde_json::Value;

use crate::support::Home;

const PAGE: usize = 4096;

/// Holds one turn, its two ledger rows and one job, and has no daemon running.
fn used_home() -> Home {
    let home = Home::new();
    home.codex_log("/repo").turn("Add a retry", "Added.");
    home.json(&["sync"]);
    home.json(&["daemon", "stop"]);
    home
}

fn set_aside(report: &Value) -> Vec<PathBuf> {
    let warnings = report["warnings"].as_array().unwrap().iter();
    let corrupt = warnings.filter(|it| it["reason"].as_str().unwrap().contains("corrupt"));
    corrupt.map(|it| it["path"].as_str().unwrap().into()).collect()
}

#[test]
fn a_corrupt_index_is_set_aside_and_rebuilt_and_the_rest_outlives_it() {
    let header: fn(&mut Vec<u8>) = |bytes| bytes[..100].fill(b'x');
    let middle: fn(&mut Vec<u8>) = |bytes| bytes[5 * PAGE..7 * PAGE].fill(b'x');
    let end: fn(&mut Vec<u8>) = |bytes| bytes.truncate(bytes.len() / 2);
    for damage in [header, middle, end] {
        let home = used_home();
        let index = home.state().join("index.sqlite");
        let mut bytes = fs::read(&index).unwrap();
        damage(&mut bytes);
        fs::write(&index, &bytes).unwrap();

        let report = home.json(&["sync"]);
        assert_eq!((&report["turns"], &report["entries_appended"]), (&1.into(), &0.into()));
        let [aside] = &set_aside(&report)[..] else { panic!("{report}") };
        assert!(fs::read(aside).unwrap() == bytes);
        let syncs = "SELECT count(*) FROM jobs WHERE origin = 'command'";
        assert_eq!(home.sql("durable.sqlite", syncs), [2]);

        fs::remove_file(aside).unwrap();
        assert_eq!(set_aside(&home.json(&["status"])), [] as [PathBuf; 0]);
    }
}

#[test]
fn a_damaged_page_costs_neither_the_archive_nor_what_was_forgotten() {
    for table in ["spend", "forgotten", "_sqlx_migrations"] {
        let home = Home::new();
        home.write_config("[index]\narchive = true");
        let (old, secret) = (home.claude_log("/repo"), home.claude_log("/repo"));
        old.turn("Add a retry", "Added.");
        secret.turn("The okapi is hidden", "Yes.");
        home.json(&["sync"]);
        fs::remove_file(&old.path).unwrap();
        home.json(&["forget", "--yes", &secret.session]);
        home.json(&["daemon", "stop"]);
        let root = format!("SELECT rootpage FROM sqlite_schema WHERE name = '{table}'");
        damage_page(&home, home.sql("durable.sqlite", root.leak())[0]);
        fs::remove_file(home.state().join("index.sqlite")).unwrap();

        assert_eq!(set_aside(&home.json(&["sync"])).len(), 1, "{table}");
        let hits = ["retry", "okapi"].map(|word| home.json(&["feedstock", word])["total"].clone());
        assert_eq!(hits, [1, 0], "{table}");
    }
}

#[test]
fn what_a_damaged_archive_lost_is_copied_from_the_index_again() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.turn("Add a retry", "Added.");
    home.json(&["sync"]);
    fs::remove_file(&log.path).unwrap();
    home.json(&["sync"]);
    home.json(&["daemon", "stop"]);
    let root = "SELECT rootpage FROM sqlite_schema WHERE name = 'archived_events'";
    damage_page(&home, home.sql("durable.sqlite", root)[0]);

    home.json(&["sync"]);
    home.json(&["daemon", "stop"]);
    fs::remove_file(home.state().join("index.sqlite")).unwrap();
    home.json(&["sync"]);
    assert_eq!(home.json(&["feedstock", "retry"])["total"], 1);
}

#[test]
fn the_rows_on_both_sides_of_a_damaged_page_are_salvaged() {
    let home = used_home();
    let fill = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
                INSERT INTO captured_turns SELECT format('turn-%04d', i), 'run' FROM n";
    home.sql("durable.sqlite", fill);
    let leaves = "SELECT pageno FROM dbstat WHERE name = 'captured_turns' AND pagetype = 'leaf'";
    damage_page(&home, home.sql("durable.sqlite", leaves)[4]);

    home.json(&["sync"]);
    home.json(&["daemon", "stop"]);
    let rows = home.sql("durable.sqlite", "SELECT count(*) FROM captured_turns")[0];
    assert!((1700..2000).contains(&rows), "{rows}");
}

#[test]
fn a_durable_file_that_is_no_database_is_set_aside() {
    let home = used_home();
    fs::write(home.state().join("durable.sqlite"), "no database".repeat(1_000)).unwrap();
    let report = home.json(&["sync"]);
    assert_eq!((set_aside(&report).len(), &report["turns"]), (1, &1.into()));
}

fn damage_page(home: &Home, number: u32) {
    let file = OpenOptions::new().write(true).open(home.state().join("durable.sqlite")).unwrap();
    file.write_all_at(&[0xff; 16], (u64::from(number) - 1) * PAGE as u64).unwrap();
}

#[test]
fn corruption_that_only_a_query_meets_is_repaired_for_the_next_command() {
    let home = used_home();
    let index = home.state().join("index.sqlite");
    let modified = index.metadata().unwrap().modified().unwrap();
    let root = "SELECT rootpage FROM sqlite_schema WHERE name = 'turns_text_data'";
    let page = home.sql("index.sqlite", root)[0] as usize - 1;
    // A failing disk changes no file's time.
    let file = OpenOptions::new().write(true).open(&index).unwrap();
    file.write_all_at(&[b'x'; PAGE], (page * PAGE) as u64).unwrap();
    file.set_modified(modified).unwrap();

    home.json(&["daemon", "start"]);
    assert!(home.fails(&["feedstock", "retry"]).contains("Run the command again"));
    assert_eq!(set_aside(&home.json(&["sync"])).len(), 1);
    assert_eq!(home.json(&["feedstock", "retry"])["total"], 1);
}

#[test]
fn a_newer_database_is_refused_and_nothing_is_touched() {
    for [newer, other] in [["index.sqlite", "durable.sqlite"], ["durable.sqlite", "index.sqlite"]] {
        let home = used_home();
        let future = "INSERT INTO _sqlx_migrations VALUES (9999, 'future', '', 1, x'', 0)";
        home.sql(newer, future);
        // Even this is for the newer version to judge.
        fs::write(home.state().join(other), "another format".repeat(1_000)).unwrap();
        let databases = || {
            let paths = fs::read_dir(home.state()).unwrap().map(|entry| entry.unwrap().path());
            let paths = paths.filter(|path| path.to_string_lossy().contains(".sqlite"));
            paths.map(|path| (fs::read(&path).unwrap(), path)).collect::<BTreeSet<_>>()
        };

        let before = databases();
        let error = home.fails(&["sync"]);
        assert!(error.contains("a newer stillroom") && error.contains(newer), "{error}");
        assert!(databases() == before);
    }
}

/// A connection that has searched remembers segments of the text index, which `draw` merges away.
#[test]
fn doctor_finds_an_index_sound_that_has_changed_since_a_search() {
    let home = Home::new();
    for number in 0..60 {
        home.claude_log("/repo").turn(&format!("Retry upload {number}"), "Done.");
    }
    let assert_sound = || {
        let report = home.stillroom(&["doctor"]).run().stdout;
        assert!(report.contains("index.sqlite is sound"), "{report}");
    };
    home.json(&["sync"]);
    for _ in 0..4 {
        home.json(&["search", "retry"]);
        assert_sound();
    }
    home.json(&["draw"]);
    assert_sound();
}
