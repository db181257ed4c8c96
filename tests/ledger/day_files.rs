//! The day files are the truth, and other programs write to them too.

use std::{fs, io::Write, path::Path};

use super::{ROOT, files_under, filter, home_with_sample_ledger, ledger, messages, sync, text_at};
use crate::support::Home;

fn add_to(file: &Path, text: &str) {
    fs::OpenOptions::new().append(true).open(file).unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn another_programs_rows_are_picked_up_and_never_rewritten() {
    let home = home_with_sample_ledger();
    assert_eq!(filter(&home, &[]).len(), 23);

    let compact = r#"{"time":"2026-03-10 07:00","extra":[1,{"é":null}],"session":"x","msg":"a/b"}"#;
    add_to(&home.join(ROOT).join("data/ledger-2026-03-10.md"), &format!("{compact}\n"));
    home.write(format!("{ROOT}/data/ledger-2026-01-01.md"), format!("{compact}\n"));
    let spaced = r#"{"time": "2026-03-10 07:00", "extra": [1, {"\u00e9": null}], "session": "x", "msg": "a/b"}"#;
    assert_eq!(
        ledger(&home, &["filter", "--session", "x"]).succeeds(),
        format!("{spaced}\n{spaced}\n")
    );

    let before = text_at(&home.join(ROOT));
    home.codex_log("/repo").turn("Add a retry", "Added.");
    sync(&home);
    let after = text_at(&home.join(ROOT));
    assert_eq!(after.strip_prefix(&before).map(|added| added.lines().count()), Some(2));
}

#[test]
fn a_day_file_that_was_edited_or_deleted_is_believed() {
    let home = home_with_sample_ledger();
    assert_eq!(filter(&home, &["--kind", "manual"]).len(), 3);

    let data = home.join(ROOT).join("data");
    fs::remove_file(data.join("ledger-2026-03-12.md")).unwrap();
    let day = data.join("ledger-2026-03-10.md");
    fs::write(&day, fs::read_to_string(&day).unwrap().replace("planned", "thought out")).unwrap();
    assert_eq!(
        messages(&filter(&home, &["--kind", "manual"])),
        ["thought out the timetable fix", "reviewed the berth migration"]
    );
}

#[test]
fn a_torn_last_line_does_not_swallow_the_next() {
    let home = Home::new();
    ledger(&home, &["append", "s", "before"]).succeeds();
    let day = files_under(&home.join(ROOT).join("data")).remove(0);
    add_to(&day, r#"{"time": "2026-"#);
    ledger(&home, &["append", "s", "after"]).succeeds();

    assert_eq!(messages(&filter(&home, &[])), ["before", "after"]);
    assert_eq!(fs::read_to_string(day).unwrap().lines().nth(1), Some(r#"{"time": "2026-"#));
}

#[test]
fn any_line_ending_gives_the_same_rows() {
    let home = Home::new();
    let rows = ["one", "two"].map(|it| format!(r#"{{"time": "2026-03-10 08:00", "msg": "{it}"}}"#));
    for (between, last) in [("\r\n", "\r\n"), ("\r", "\r"), ("\r", ""), ("\n", "")] {
        let text = format!("\u{feff}{}{last}", rows.join(between));
        home.write(format!("{ROOT}/data/ledger-2026-03-10.md"), text);
        assert_eq!(messages(&filter(&home, &[])), ["one", "two"], "{between:?} {last:?}");
    }
}

#[test]
fn lines_that_are_no_rows_are_named_and_skipped() {
    let home = Home::new();
    let good = r#"{"time": "2026-03-10 08:00", "msg": "kept"}"#;
    let lines = ["oops", "", r#"{"msg": "when?"}"#, r#"{"time": "noon"}"#, "[1]", good, ""];
    let day = home.write(format!("{ROOT}/data/ledger-2026-03-10.md"), lines.join("\n"));

    let outcome = ledger(&home, &["filter"]).run();
    assert_eq!((outcome.code, outcome.stdout), (Some(0), format!("{good}\n")));
    let warnings: Vec<_> = outcome.stderr.lines().collect();
    let expected =
        [("invalid JSON", 1), ("entry without valid time", 3), ("entry with invalid time", 4)].map(
            |(reason, line)| format!("Warning: Skipping {reason} in {}:{line}", day.display()),
        );
    assert_eq!(warnings[..3], expected);
    assert!(matches!(warnings[3..], [last] if last.ends_with(":5")), "{warnings:?}");
}

#[test]
fn an_edit_that_a_files_stamp_does_not_show_is_found_once_the_row_is_read() {
    let home = Home::new();
    let row = |word| format!("{{\"time\": \"2026-03-10 08:00\", \"session\": \"{word}\"}}\n");
    let day = home.write(format!("{ROOT}/data/ledger-2026-03-10.md"), row("old"));
    assert_eq!(filter(&home, &["--session", "old"]).len(), 1);

    let modified = day.metadata().unwrap().modified().unwrap();
    fs::write(&day, row("new")).unwrap();
    fs::File::open(&day).unwrap().set_modified(modified).unwrap();
    assert_eq!(filter(&home, &["--session", "old"]).len(), 0);
    assert_eq!(filter(&home, &["--session", "new"]).len(), 1);
}
