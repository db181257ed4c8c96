//! What a model is shown of a repository's sessions, and what is kept of its answer.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{CENTS, ORIGIN, decide, files_under, learn, results};
use crate::support::{Fault, Home};

fn extracts(home: &Home) -> Vec<Value> {
    let inputs = home.model.calls().into_iter().map(|call| call.input);
    inputs.filter(|input| input["task"] == "extract").collect()
}

fn typed(input: &Value) -> Vec<&str> {
    input["turns"].as_array().unwrap().iter().map(|turn| turn["user"].as_str().unwrap()).collect()
}

#[test]
fn each_repositorys_sessions_are_read_whole_and_in_date_order() {
    let home = Home::new();
    let (shop, blog) = (home.repository("shop", Some(ORIGIN)), home.repository("blog", None));
    let first = home.claude_log(&shop);
    first.turn("Add a cart.", "Added.");
    home.claude_log(&blog).turn("Fix the feed.", "Fixed.");
    home.codex_log(&shop).turn("Add tax.", "Added.");
    first.turn("Undo that.", "Undone.");
    home.json(&["draw"]);

    let calls = extracts(&home);
    let read = calls.iter().map(typed).sorted().collect_vec();
    assert_eq!(read, [vec!["Add a cart.", "Undo that.", "Add tax."], vec!["Fix the feed."]]);

    first.turn("Add it back.", "Added.");
    home.json(&["draw"]);
    assert_eq!(typed(&extracts(&home)[2]), ["Add it back."]);
}

#[test]
fn a_trap_is_drawn_from_a_failure_and_keeps_the_mistake_that_it_prevents() {
    let home = Home::new();
    home.claude_log(home.repository("shop", Some(ORIGIN)))
        .prompt("Commit this.")
        .shell("make test", "Trap: connection refused", true)
        .remark("Redis is not running.")
        .shell("make redis test", "12 passed", false)
        .shell("git commit -am 'Add a cart'", "[main 1a2b3c4] Add a cart", false)
        .answer("Committed.");
    home.json(&["draw"]);

    let turn = &extracts(&home)[0]["turns"][0];
    assert_eq!(turn["failures"][0]["remarks"], json!(["Redis is not running."]));
    assert_eq!(turn["commits"], json!(["Add a cart"]));
    assert!(!turn.to_string().contains("12 passed"));
    let [note] = files_under(&home.vault().join("knowledge")).try_into().unwrap();
    for part in [
        "## Claim\n\nRun make redis test.\n",
        "## Prevents\n\nIt would hang.\n\n## When\n\n- make test\n\n## Evidence",
        "Said by the output of a failed call",
    ] {
        assert!(note.contains(part), "{note}");
    }
    assert_eq!(results(&home.json(&["feedstock"]))[0]["types"], json!(["gotcha"]));
}

#[test]
fn the_repositorys_guidance_is_shown_but_nothing_secret_or_outside_it() {
    // In two parts, so that secret scanners pass over this file.
    let token = ["ghp_", "0123456789abcdefghijABCDEFGHIJ012345"].concat();
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    home.write(shop.join("CLAUDE.md"), format!("Use {token}.\n@../diary.md"));
    home.write(shop.join("AGENTS.md"), "See [style](docs/style.md).");
    home.write(shop.join("docs/style.md"), "Indent with tabs.");
    home.write(shop.join(".agents/skills/release/SKILL.md"), "Tag first.");
    home.write(shop.with_file_name("diary.md"), "Private.");
    decide(&home, &shop, CENTS);
    home.json(&["draw"]);

    let expected = json!([
        { "file": "CLAUDE.md", "text": "Use [REDACTED].\n@../diary.md" },
        { "file": "AGENTS.md", "text": "See [style](docs/style.md)." },
        { "file": "docs/style.md", "text": "Indent with tabs." },
        { "file": ".agents/skills/release/SKILL.md", "text": "Tag first." },
    ]);
    assert_eq!(extracts(&home)[0]["guidance"], expected);
}

#[test]
fn another_repository_at_the_same_path_lends_no_guidance() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    decide(&home, &shop, CENTS);
    home.json(&["sync"]);
    fs::remove_dir_all(&shop).unwrap();
    home.write(
        home.repository("shop", Some("https://example.com/other.git")).join("AGENTS.md"),
        "Private.",
    );
    home.json(&["draw"]);
    assert_eq!(extracts(&home)[0]["guidance"], json!([]));
}

#[test]
fn earlier_requests_are_recalled_unless_they_were_never_drawn_or_are_forgotten() {
    const KEPT: &str = "Update the changelog as well.";
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let [kept, forgotten, undrawn, latest] = [(); 4].map(|()| home.claude_log(&shop));
    kept.turn(KEPT, "Updated.").turn("Yes.", "Done.");
    forgotten.turn("Update the changelog in secret.", "Updated.");
    home.claude_log(home.repository("blog", None)).turn("Update the blog's changelog.", "Updated.");
    home.json(&["draw"]);
    home.json(&["forget", "--session", &forgotten.session, "--yes"]);
    undrawn.turn("Update the changelog unseen.", "Updated.");
    latest.turn("You forgot the changelog again.", "Sorry.");

    home.json(&["draw", latest.path.to_str().unwrap()]);
    assert_eq!(extracts(&home).last().unwrap()["asked_before"], json!([KEPT]));
}

#[test]
fn a_period_is_extracted_again_only_when_asked_and_a_later_draw_finishes_that() {
    let home = Home::new();
    decide(&home, &home.repository("shop", Some(ORIGIN)), CENTS);
    let id = learn(&home, CENTS);
    let estimate = home.json(&["draw", "--again", "--estimate"]);
    assert_eq!([&estimate["turns"], &estimate["calls"]], [1, 1]);
    assert_eq!(home.json(&["draw"])["turns_selected"], 0);

    home.model.misbehave(|_| Some(Fault::Garbage));
    assert_eq!(home.json(&["draw", "--again"])["feedstocks_failed"], 1);
    home.model.recover();
    let report = home.json(&["draw"]);
    assert_eq!([&report["feedstocks_drawn"], &report["knowledge_created"]], [0, 1]);
    assert_eq!(learn(&home, CENTS), id);
    assert_eq!(files_under(&home.vault().join("knowledge")).len(), 1);
}
