//! Input that is very large or very deep: kept where it is real, and refused by name where not.

use serde_json::json;
use stillroom::v1::{Query, SearchTurnsRequest, history_client::HistoryClient};
use tonic::Code;

use crate::support::Home;

#[test]
fn a_prompt_survives_a_huge_image_and_deep_tool_input() {
    let home = Home::new();
    let image = "iVBO".repeat(15 << 20);
    let content =
        r#"[{"type":"image","source":{"data":"IMAGE"}},{"type":"text","text":"Why is it blue?"}]"#;
    let prompt = format!(r#"{{"type":"user","uuid":"a","message":{{"content":{content}}}}}"#);
    let nest = "[".repeat(100_000) + &"]".repeat(100_000);
    let call = format!(r#"{{"type":"tool_use","id":"t","name":"Bash","input":{{"x":{nest}}}}}"#);
    let log = home.claude_log("/repo");
    log.append(&(prompt.replace("IMAGE", &image) + "\n"));
    log.append(&format!("{{\"type\":\"assistant\",\"message\":{{\"content\":[{call}]}}}}\n"));
    log.append(&format!("{}\n", json!({"type": "novel", "message": "of another shape"})));
    log.answer("It is the sky.");
    // Where a value is needed, such depth costs its line and nothing more.
    let header = format!(r#"{{"type":"session_meta","payload":{{"source":{nest}}}}}"#);
    let other = home.codex_log("/repo");
    other.append(&(header + "\n"));
    other.turn("And then?", "Nothing.");

    let report = home.json(&["sync"]);
    assert_eq!((&report["turns"], &report["skipped_lines"]), (&2.into(), &1.into()), "{report}");
    let turn = &home.json(&["session", "show", &log.session])["turns"][0];
    assert_eq!(turn["user"], "Why is it blue?");
    assert_eq!(turn["assistant_final"], "It is the sky.");
}

#[test]
fn a_note_that_is_too_large_or_too_deep_is_named_and_stops_nothing() {
    let home = Home::new();
    home.copy_sample("knowbrew-vault", home.vault());
    let claims = home.json(&["knowledge"])["total"].clone();
    let folder = home.vault().join("knowledge");
    home.write(folder.join("large.md"), format!("---\nid: large\n---\n{}", "x".repeat(4 << 20)));
    home.write(folder.join("deep.md"), format!("---\nid: {}\n---\n", "[".repeat(100_000)));

    let warnings = home.json(&["sync"])["warnings"].to_string();
    for words in ["large.md", "larger than 4 MiB", "deep.md"] {
        assert!(warnings.contains(words), "{warnings}");
    }
    assert_eq!(home.json(&["knowledge"])["total"], claims);
}

#[test]
fn a_note_that_is_too_large_is_not_searched_for_a_conflict() {
    let home = Home::new();
    let conflict = "<<<<<<< ours\nTabs.\n=======\nSpaces.\n>>>>>>> theirs\n";
    let folder = home.vault().join("documents/shop");
    let small = home.write(folder.join("small.md"), conflict);
    let large = home.write(folder.join("large.md"), conflict.to_owned() + &"x".repeat(4 << 20));

    let warnings = home.json(&["sync"])["warnings"].to_string();
    assert!(warnings.contains("larger than 4 MiB"), "{warnings}");
    // A document with a conflict is settled by deleting it.
    assert_eq!((small.exists(), large.exists()), (false, true));
}

#[test]
fn only_the_start_of_a_subject_that_is_too_large_is_searched_for_aliases() {
    let home = Home::new();
    let [shop, blog] = ["shop", "blog"].map(|name| home.repository(name, None));
    for folder in [&shop, &blog] {
        home.claude_log(folder).turn("Run the tests.", "They pass.");
    }
    let note = format!("---\naliases: [{shop:?}]\n---\n{}\n{blog:?}\n", "x".repeat(4 << 20));
    home.write(home.vault().join("masters/subjects/large.md"), note);

    let report = home.json(&["draw"]);
    assert_eq!([&report["feedstocks_extracted"], &report["turns_pending"]], [1, 1], "{report:#}");
}

#[tokio::test]
async fn a_request_that_is_too_large_is_refused_and_the_daemon_goes_on() {
    let home = Home::new();
    let pid = home.daemon();
    let mut history = HistoryClient::new(home.channel().await);
    let query = Some(Query { keywords: vec!["x".repeat(4 << 20)], ..Query::default() });
    let refusal = history.search_turns(SearchTurnsRequest { query, ..Default::default() }).await;
    assert_eq!(refusal.unwrap_err().code(), Code::OutOfRange);
    assert_eq!(home.daemon(), pid);
}

#[test]
fn what_passes_a_limit_is_named_and_the_daemon_goes_on() {
    let home = Home::new();
    let (shop, pid) = (home.repository("shop", None), home.daemon());
    let run = |args: &[&str]| home.stillroom(args).cwd(&shop);
    let long = "金/".repeat(25_000);
    assert!(run(&["why", &long]).fails().contains("4096 bytes"));
    assert!(run(&["show", &long]).fails().contains("has the id"));
    assert!(run(&["remember", &long]).fails().contains("at most 64 KiB"));
    assert!(run(&["why", &"a/".repeat(2_000)]).fails().contains("is no file"));

    home.write("shop/.almanac/pages/big.md", "word ".repeat(210_000));
    assert!(run(&["search", "word"]).json()["warnings"].to_string().contains("big.md"));
    assert_eq!(home.daemon(), pid);
}
