//! `feedstock`, `show` and `session`.

use serde_json::json;

use super::{column, matches};
use crate::support::Home;

#[test]
fn the_timeline_is_newest_first_and_filters_apply_before_the_limit() {
    let home = Home::new();
    let codex = home.codex_log("/repo");
    codex.turn("First", "Done.");
    home.claude_log("/repo").turn("Second", "Done.").turn("Third", "Done.");
    home.json(&["sync"]);
    let listed = |args: &[&str]| {
        column(&home.json(&[&["feedstock"], args].concat())["results"], "excerpt").join(" ")
    };

    assert_eq!(listed(&[]), "Third Second First");
    assert_eq!(listed(&["--last", "2"]), "Second Third");
    assert_eq!(listed(&["--agent", "codex", "--limit", "1"]), "First");
    assert_eq!(listed(&["--session", &codex.session[..8], "--limit", "1"]), "First");
    assert_eq!(listed(&["--until", "2020-01-01"]), "");
    let sessions = home.json(&["session", "list", "--limit", "1"])["sessions"].take();
    assert_eq!(
        json!([sessions[0]["agent"], sessions[0]["turn_count"], sessions[1]]),
        json!(["claude", 2, null])
    );
}

#[test]
fn search_ranks_by_relevance_and_shows_the_match() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.turn("Fix the retries.", "Retrying is capped.");
    log.turn("Tidy up.", &format!("{} One retry was dead code.", "Moved a file.".repeat(30)));
    for _ in 0..4 {
        log.turn("Unrelated.", "Yes.");
    }
    home.json(&["sync"]);

    let found = home.json(&["feedstock", "retry"]);
    let excerpts = column(&found["results"], "excerpt");
    assert_eq!((excerpts.len(), excerpts[0]), (2, "Fix the retries."));
    assert!(excerpts[1].starts_with('…') && excerpts[1].ends_with("One retry was dead code."));
    assert_eq!(found["results"][0]["summary"], "");
}

#[test]
fn any_script_is_found_and_punctuation_is_only_text() {
    let home = Home::new();
    home.claude_log("/repo").turn("金額はSQLiteで保存 in main.rs, don't use café-mode", "Yes.");
    home.json(&["sync"]);
    for keyword in ["金額", "額", "sqlite", "main.rs", "don't", "cafe-mode", "\"main", "main* -"]
    {
        assert_eq!(matches(&home, keyword), 1, "{keyword}");
    }
    for keyword in ["額金", "absent OR missing", "NEAR(", "prompt:sqlite", "*"] {
        assert_eq!(matches(&home, keyword), 0, "{keyword}");
    }
}

#[test]
fn a_turn_is_shown_by_the_start_of_its_id() {
    let home = Home::new();
    home.claude_log("/repo").turn("Why?", "Because.").turn("And?", "That is all.");
    home.json(&["sync"]);
    let found = home.json(&["feedstock", "because"]);
    let raw = home.json(&["show", &column(&found["results"], "id")[0][..11], "--raw"]);

    assert_eq!(
        raw["messages"],
        json!([{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Because."}])
    );
    assert!(home.fails(&["show", "fs-"]).contains("Give more of it"));
    assert!(home.fails(&["session", "show", "nope"]).contains("stillroom session list"));
}

#[test]
fn with_no_logs_sync_says_where_it_looked() {
    let home = Home::new();
    let said = home.stillroom(&["sync"]).run().stderr;
    for part in [".claude/projects", ".codex/sessions", "try-samples.sh"] {
        assert!(said.contains(part), "{said}");
    }
}

#[test]
fn every_command_takes_the_short_id_of_a_session() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.turn("Rename the ferry", "Done.");
    home.claude_log("/repo").turn("Paint the ferry", "Done.");
    home.json(&["sync", "--all"]);
    for command in [
        &["feedstock", "--session"][..],
        &["search", "ferry", "--session"],
        &["ledger", "filter", "--session"],
        &["recap", "--session"],
        &["session", "show"],
    ] {
        let output = home.stillroom(&[command, &[&log.session[..8]]].concat()).succeeds();
        assert!(output.contains("Rename") && !output.contains("Paint"), "{command:?}: {output}");
    }
}

#[test]
fn a_start_that_several_sessions_share_is_refused() {
    let home = Home::new();
    for session in ["5a", "5b"] {
        let mut log = home.claude_log("/repo");
        log.path.set_file_name(format!("{session}.jsonl"));
        log.session = session.into();
        log.turn("Paint the ferry", "Done.");
    }
    home.json(&["sync"]);
    for command in ["search", "feedstock"] {
        let error = home.fails(&[command, "ferry", "--session", "5"]);
        assert!(error.contains("several sessions"), "{error}");
        let total = |session| home.json(&[command, "ferry", "--session", session])["total"].take();
        assert_eq!([total("5a"), total("6")], [1, 0]);
    }
}
