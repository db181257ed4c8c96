//! All that happened in a turn is kept, found and shown, and nothing else.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::{column, matches};
use crate::support::Home;

fn only_hit(home: &Home, query: &str) -> Value {
    let mut found = home.json(&["search", "--", query]);
    assert_eq!(found["total"], 1, "{query}: {found}");
    found["results"][0].take()
}

#[test]
fn a_hit_says_what_it_matched_and_what_was_asked() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.prompt("Speed up the import").remark("The walrus table has no index.");
    log.call("ExitPlanMode", json!({ "plan": "Batch the heron rows." }));
    log.shell("cargo test", "\x1b[31merror\x1b[0m: \x1b[1mokapi\x1b[0m is moved", true);
    log.shell("make", "compiling ibex\nwarning: unused tapir", false);
    log.call("Write", json!({ "file_path": "/repo/a.rs", "content": "let quokka = 1;" }));
    log.shell("git commit -am x", "[main 1a2b3c4] Add an index", false).answer("Done.");
    home.json(&["sync"]);

    for (query, kind) in [
        ("walrus", "reply"),
        ("heron", "plan"),
        ("okapi", "failure"),
        ("tapir", "errors"),
        ("quokka", "edit"),
        ("1a2b3c4d5e6f70819a2b3c4d5e6f70819a2b3c4d", "commit"),
    ] {
        let hit = only_hit(&home, query);
        assert_eq!([&hit["matched"], &hit["question"]], [kind, "Speed up the import"], "{query}");
    }
    assert_eq!(only_hit(&home, "import")["matched"], "prompt");
    assert_eq!(matches(&home, "ibex"), 0, "other output stays out");
}

#[test]
fn a_long_turn_is_shown_whole_and_in_order_over_its_pages() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    let steps: Vec<_> =
        (0..40).map(|step| format!("Step {step} {}", "word ".repeat(200))).collect();
    log.prompt("Migrate");
    for (number, step) in steps.iter().enumerate() {
        log.remark(step);
        if number % 15 == 0 {
            home.json(&["sync"]);
        }
    }
    log.answer("Done.");
    home.json(&["sync"]);

    let id = only_hit(&home, "migrate done")["id"].as_str().unwrap().to_owned();
    let page = |n: u64| home.json(&["show", &id, "--page", &n.to_string()])["feedstocks"][0].take();
    let pages = page(1)["total_pages"].as_u64().unwrap();
    let shown: String = (1..=pages).map(|n| column(&page(n)["events"], "text").concat()).collect();
    assert!(pages > 2);
    assert_eq!(shown.replace(' ', ""), format!("Migrate{}Done.", steps.concat()).replace(' ', ""));
}

#[test]
fn a_rewound_turn_is_found_and_marked() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.turn("Start", "Yes.").turn("Use Mongo", "Yes.").turn("Use Postgres", "Yes.");
    let mut ids = Vec::<Value>::new();
    log.rewrite(|record| {
        let parent = if ids.len() == 4 { ids.get(1) } else { ids.last() };
        record["parentUuid"] = json!(parent);
        ids.push(record["uuid"].clone());
    });
    home.json(&["sync"]);
    assert_eq!(only_hit(&home, "mongo")["rewound"], true);
    assert_ne!(only_hit(&home, "postgres")["rewound"], true);
}

#[test]
fn a_date_in_the_future_is_not_today() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.turn("Okapi", "Yes.")
        .rewrite(|it| it["timestamp"] = json!(Utc::now() + TimeDelta::days(365)));
    crate::support::age(&log.path, 7 * 24 * 60);
    home.json(&["sync", "--all"]);
    assert_eq!(matches(&home, "okapi"), 1);
    assert_eq!(home.json(&["feedstock", "--since", "2d"])["total"], 0);
}

#[test]
fn a_flag_within_a_question_is_one_of_its_words() {
    let home = Home::new();
    home.claude_log("/repo").turn("Drop --force", "Removed.");
    home.json(&["sync"]);
    assert_eq!(home.json(&["search", "why", "was", "--force", "removed"])["total"], 1);
}
