//! What ag-ledger wrote and answered, in `tests/samples/ag-ledger`, is what we write and answer.

use std::fs;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use stillroom::spaced_json;

use super::{
    ROOT, files_under, filter, home_with_sample_ledger, home_with_sample_rollouts, keys, ledger,
    messages, parse, rows, sync, text_at,
};
use crate::support::Home;

const FERRY: &str = "019c0a10-1111-7000-8000-00000000a001";
const SUBAGENT: &str = "019c0a10-2222-7000-8000-00000000a002";

/// Puts the sample's rollouts where this home has them.
fn relocated(text: &str, home: &Home) -> String {
    text.replace("/home/dev/.codex", home.join(".codex").to_str().unwrap())
}

/// The original's derived rows, with its faults mended.
fn expected_rows(home: &Home) -> Vec<Value> {
    let mut expected = Vec::new();
    for mut row in parse(&relocated(&text_at(&Home::sample("ag-ledger/ledger")), home)) {
        let message = row["msg"].as_str().unwrap().to_owned();
        let Some(line) = row["source_line"].as_u64() else { continue };
        if let Some((_markup, typed)) = message.split_once(" | ") {
            point_at(&mut row, line + 1, "session_start", &format!("session start: {typed}"));
        }
        expected.push(row.clone());
        if message.contains("<environment_context>") {
            let answer = "session end: This model sends no phase: the label has a fixed width.";
            point_at(&mut row, line + 2, "session_end", answer);
            row["source_role"] = "assistant".into();
            expected.push(row);
        }
    }
    expected
}

fn point_at(row: &mut Value, line: u64, kind: &str, message: &str) {
    row["source_key"] = format!("{}:{line}:{kind}", row["source_path"].as_str().unwrap()).into();
    row["source_line"] = line.into();
    row["entry_kind"] = kind.into();
    row["msg"] = message.into();
}

#[test]
fn rows_have_the_originals_bytes_and_then_our_keys() {
    let home = home_with_sample_rollouts();
    assert_eq!(sync(&home)["entries_appended"], 21);

    let written = text_at(&home.join(ROOT));
    // Sessions may be read in any order, but each keeps its own.
    let by_session = |line: &&str| parse(&format!("{line}\n"))[0]["session"].to_string();
    let written = written.lines().sorted_by_key(by_session);
    for (line, expected) in written.zip_eq(expected_rows(&home)) {
        let start = spaced_json::to_string(&expected);
        let start = format!("{}, \"agent\": \"codex\"", start.strip_suffix('}').unwrap());
        assert!(line.starts_with(&start), "\n  written {line}\n expected {start}");
    }
    let days = files_under(&home.join(ROOT).join("data"));
    let names = days.iter().map(|day| day.file_name().unwrap()).collect_vec();
    assert_eq!(names, ["ledger-2026-03-10.md", "ledger-2026-03-11.md"]);
}

#[test]
fn a_start_row_keeps_the_persons_words_and_a_subagent_names_its_parent() {
    let home = home_with_sample_rollouts();
    sync(&home);

    let starts = filter(&home, &["--session", FERRY, "--kind", "start"]);
    assert_eq!(
        starts[0]["request"],
        "The timetable endpoint returns 500 on Sundays. Find out why."
    );
    assert!(keys(&starts[0]).contains("source_workspace agent request source_time"));
    assert_eq!(starts[0].get("parent_session_id"), None);

    let delegated = filter(&home, &["--parent-session-id", FERRY]);
    assert_eq!(delegated.len(), 7);
    for row in delegated {
        assert_eq!((&row["session"], row.get("request")), (&json!(SUBAGENT), None));
        assert!(keys(&row).ends_with(" parent_session_id"));
    }
}

#[test]
fn skills_are_known_from_the_agents_own_folders_by_default() {
    let home = Home::new();
    home.write(".codex/skills/lint/SKILL.md", "");
    home.write(".claude/skills/release-notes/SKILL.md", "");
    home.codex_log("/repo").turn("Go on", "Using `release-notes`, `unknown` and `lint`.");
    sync(&home);
    assert_eq!(rows(&home)[1]["invoked_skills"], json!(["release-notes", "lint"]));
}

#[test]
fn filter_gives_the_originals_answers() {
    #[derive(Deserialize)]
    struct Case {
        args: Vec<String>,
        exit: i32,
        rows: Vec<usize>,
        stderr: String,
    }
    let home = home_with_sample_ledger();
    let all = text_at(&home.join(ROOT));
    assert_eq!(ledger(&home, &["filter"]).succeeds(), all);

    let lines = all.split_inclusive('\n').collect_vec();
    let cases = fs::read(Home::sample("ag-ledger/filter.expected.json")).unwrap();
    for Case { args, exit, rows, stderr } in serde_json::from_slice::<Vec<_>>(&cases).unwrap() {
        let outcome = ledger(&home, &args.iter().map(String::as_str).collect_vec()).run();
        let stdout: String = rows.iter().map(|row| lines[row - 1]).collect();
        assert_eq!(
            (outcome.code, outcome.stdout, outcome.stderr),
            (Some(exit), stdout, stderr),
            "{args:?}"
        );
    }
}

#[test]
fn a_sync_over_the_originals_ledger_adds_nothing_wherever_the_logs_now_are() {
    for logs_have_moved in [false, true] {
        let home = home_with_sample_rollouts();
        home.copy_sample("ag-ledger/ledger", ROOT);
        if !logs_have_moved {
            for file in files_under(&home.join(ROOT)) {
                home.write(&file, relocated(&fs::read_to_string(&file).unwrap(), &home));
            }
        }
        let before = rows(&home);
        let summary = sync(&home);
        assert_eq!(messages(&rows(&home)), messages(&before), "moved: {logs_have_moved}");
        assert_eq!(summary["entries_appended"], 0);
        assert_eq!(summary["closeout_state"], "settled");
    }
}
