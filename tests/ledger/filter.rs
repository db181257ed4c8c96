//! `filter`'s conditions, beyond those that the original's answers cover.

use std::os::unix::fs::symlink;

use super::{ROOT, filter, home_with_sample_ledger, ledger, messages, sync};
use crate::support::Home;

#[test]
fn kinds_and_agents_narrow_the_rows() {
    let home = home_with_sample_ledger();
    home.claude_log("/repo").turn("Add a retry", "Added.");
    sync(&home);
    for (line, count) in [
        ("--agent codex", 20),
        ("--agent claude", 2),
        ("--kind manual", 3),
        ("--kind session_start", 9),
        ("--kind start --agent codex", 8),
        ("--kind change", 6),
        ("--kind notable_change", 6),
        ("--kind end", 7),
        ("--session nobody --session= --mode= --from=", 25),
        ("--from 2026-03-12 --from 2026-03-11 --to 2026-03-11", 12),
    ] {
        assert_eq!(filter(&home, &Vec::from_iter(line.split(' '))).len(), count, "{line}");
    }
}

#[test]
fn a_limit_keeps_the_last_matches_in_order() {
    let home = home_with_sample_ledger();
    assert_eq!(
        messages(&filter(&home, &["--kind", "manual", "--limit", "2"])),
        ["reviewed the berth migration", "applied naïve fare rounding"]
    );
}

#[test]
fn keywords_must_all_occur_wherever_they_stand() {
    let home = home_with_sample_ledger();
    for line in [
        "NAÏVE fare",
        "fare --from 2026-03-10 rounding",
        "--from 2026-03-10 --to 2026-03-12 00:00 rounding",
    ] {
        let found = filter(&home, &Vec::from_iter(line.split(' ')));
        assert_eq!(messages(&found), ["applied naïve fare rounding"], "{line}");
    }
    for keyword in ["%", "source_key", "ferry-api"] {
        assert!(filter(&home, &[keyword]).is_empty(), "{keyword}");
    }
}

#[test]
fn a_keyword_and_a_workspace_find_rows_far_behind_the_latest() {
    let home = Home::new();
    let row = |day: u32, workspace: &str, message: &str| {
        format!(
            r#"{{"time": "2026-01-{day:02} 10:00", "workspace": "{workspace}", "session": "s", "msg": "{message}"}}"#
        ) + "\n"
    };
    let old =
        row(1, "/old", r"Na\u00cfve OAuth") + &row(1, "/w", "naïve too") + &row(1, "/naïve", "no");
    home.write(format!("{ROOT}/data/ledger-2026-01-01.md"), old);
    for day in 2..5 {
        home.write(
            format!("{ROOT}/data/ledger-2026-01-{day:02}.md"),
            row(day, "/w", "filler").repeat(400),
        );
    }
    for (line, expected) in [
        ("NAÏVE", &["NaÏve OAuth", "naïve too"][..]),
        ("--limit 1 naïve", &["naïve too"]),
        ("--limit 5 auth aïv", &["NaÏve OAuth"]),
        ("--limit 5 --workspace /w naïve", &["naïve too"]),
        ("--limit 5 --workspace /old", &["NaÏve OAuth"]),
        ("--limit 5 workspace", &[]),
    ] {
        assert_eq!(messages(&filter(&home, &Vec::from_iter(line.split(' ')))), expected, "{line}");
    }
}

#[test]
fn a_keyword_finds_the_request_behind_a_remark() {
    let home = Home::new();
    home.codex_log("/repo").prompt("Why is Sunday broken?").remark("Looking.").answer("Fixed.");
    sync(&home);
    assert_eq!(messages(&filter(&home, &["sunday"])), ["session start: Looking."]);
}

#[test]
fn a_workspace_matches_however_it_is_spelled_but_not_below() {
    let home = Home::new();
    let (work, below) = (home.repository("work", None), home.repository("work/below", None));
    symlink(&work, home.join("link")).unwrap();
    ledger(&home, &["append", "s", "top"]).cwd(&work).succeeds();
    ledger(&home, &["append", "s", "below"]).cwd(&below).succeeds();
    for spelling in ["work", "./work/", "~/work", "link", "work/below/.."] {
        assert_eq!(messages(&filter(&home, &["--workspace", spelling])), ["top"], "{spelling}");
    }
}

#[test]
fn a_long_answer_comes_whole_and_in_order() {
    let home = Home::new();
    let row = |number| format!("{{\"time\": \"2026-03-10 08:00\", \"msg\": \"{number}\"}}\n");
    let day: String = (0..5000).map(row).collect();
    home.write(format!("{ROOT}/data/ledger-2026-03-10.md"), &day);
    assert!(ledger(&home, &["filter"]).succeeds() == day);
}

#[test]
fn since_and_until_mean_what_they_mean_in_a_search() {
    let home = Home::new();
    let row = |time| format!(r#"{{"time": "2026-03-{time}", "session": "s", "msg": "at {time}"}}"#);
    let rows = ["09 23:59", "10 00:00", "10 23:59", "11 00:00"].map(row);
    for (day, rows) in [("09", &rows[..1]), ("10", &rows[1..3]), ("11", &rows[3..])] {
        home.write(format!(".llm/ag-ledger/data/ledger-2026-03-{day}.md"), rows.join("\n") + "\n");
    }
    let found = |flags: &[&str]| {
        home.stillroom(&[&["ledger", "filter"], flags].concat()).succeeds().lines().count()
    };
    assert_eq!(found(&["--since", "2026-03-10", "--until", "2026-03-10"]), 2);
    assert_eq!(found(&["--since", "2026-03-10T12:00"]), 2);
    assert_eq!(found(&["--until", "1h", "--s", "s"]), 4);
}

#[test]
fn here_is_the_repository_with_its_worktrees_and_without_those_inside_it() {
    let home = Home::new();
    let shop = home.repository("work/shop", None);
    let (branch, vendored) =
        (home.worktree(&shop, "branch"), home.repository("work/shop/vendor", None));
    let source = home.write("work/shop/src/a.rs", "").with_file_name("");
    for (folder, message) in [(&source, "source"), (&branch, "branch"), (&vendored, "vendored")] {
        home.stillroom(&["ledger", "append", "s", message]).cwd(folder).succeeds();
    }
    let found = |folder| {
        let rows = home.stillroom(&["ledger", "filter", "--here"]).cwd(folder).succeeds();
        let message = |row| serde_json::from_str::<serde_json::Value>(row).unwrap()["msg"].take();
        rows.lines().map(message).collect::<Vec<_>>()
    };
    assert_eq!(found(shop), ["source", "branch"]);
    assert_eq!(found(home.join("work")), ["source", "vendored"]);
}

#[test]
fn a_limit_gives_the_latest_rows_by_time_whichever_log_was_read_last() {
    let home = Home::new();
    let (early, late) = (home.claude_log("/repo"), home.codex_log("/repo"));
    early.turn("Feed the okapi", "Early.");
    let held_back = std::fs::read_to_string(&early.path).unwrap();
    std::fs::remove_file(&early.path).unwrap();
    late.turn("Feed the quokka", "Late.");
    ledger(&home, &["sync"]).succeeds();
    early.append(&held_back);
    early.rewrite(|it| {
        it["timestamp"] = (chrono::Utc::now() - chrono::TimeDelta::hours(2)).to_rfc3339().into()
    });
    crate::support::age(&early.path, super::IDLE_MINUTES);
    ledger(&home, &["sync"]).succeeds();
    assert!(ledger(&home, &["filter"]).succeeds().contains("Early."));
    assert!(ledger(&home, &["filter", "--limit", "1"]).succeeds().contains("Late."));
}
