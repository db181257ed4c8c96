//! A mistake in the config turns off what depends on it, and nothing else.

use std::fs;

use serde_json::{Value, json};

use crate::support::Home;

const CONFIG: &str = ".config/stillroom/config.toml";
const EXCLUDING: &str = "[privacy]\nexclude_folders = ['/secret']\n";

fn hits(home: &Home, word: &str) -> Value {
    home.json(&["feedstock", word])["total"].take()
}

#[test]
fn a_bad_key_stops_its_own_feature_and_the_next_session_is_told() {
    let home = Home::new();
    home.copy_sample("knowbrew-vault", "notes");
    home.write_config("root = '~/notes'\n[draw]\nconcurency = 2\n");
    home.claude_log("/app").prompt("okapi").answer("Done.");
    assert_eq!(home.json(&["sync"])["turns"], 1);
    let refusal = home.fails(&["draw"]);
    assert!(refusal.contains("concurency") && refusal.contains("line 3"), "{refusal}");
    home.json(&["brew"]);

    let start = json!({ "hook_event_name": "SessionStart", "cwd": "/" }).to_string();
    let answer: Value = serde_json::from_str(&home.hook_answer(&["hook"], &start)).unwrap();
    let notice = answer["systemMessage"].as_str().unwrap();
    assert!(notice.contains("concurency") && notice.contains("nothing is drawn"), "{notice}");
    assert!(answer["hookSpecificOutput"]["additionalContext"].is_string());

    home.write_config(&format!("root = '~/notes'\n[draw]\nconcurrency = two\n{EXCLUDING}"));
    assert!(home.fails(&["draw"]).contains("nothing is drawn"));
    home.json(&["sync"]);

    home.write_config("root = '~/notes'");
    home.json(&["draw"]);
}

#[test]
fn the_defaults_never_answer_for_a_backend_that_is_misspelt() {
    let home = Home::new();
    home.claude_log("/app").prompt("okapi").answer("Done.");
    for config in
        ["[llm]\nbakend = 'ollama'", "[lml]\nbackend = 'ollama'", "[llm]\nbackend = ollama"]
    {
        home.write_config(config);
        assert!(home.fails(&["draw"]).contains("no model is called"), "{config}");
        assert_eq!(home.json(&["sync"])["turns"], 1);
    }
}

#[test]
fn new_turns_wait_while_an_exclusion_is_in_doubt_also_after_a_restart() {
    let damages: [fn(&Home); 5] = [
        |home| home.write_config(&EXCLUDING.replace("privacy", "privcy")),
        |home| home.write_config(&EXCLUDING.replace("folders", "folder")),
        |home| home.write_config(&EXCLUDING.replace("']", "")),
        |home| drop(home.write(CONFIG, b"\xff")),
        |home| fs::remove_file(home.join(CONFIG)).unwrap(),
    ];
    for (number, damage) in damages.into_iter().enumerate() {
        let home = Home::new();
        home.write_config(EXCLUDING);
        home.claude_log("/app").prompt("okapi").answer("Done.");
        home.json(&["sync"]);
        damage(&home);
        if number % 2 == 0 {
            home.json(&["daemon", "restart"]);
        }
        home.claude_log("/secret").prompt("zebrafish").answer("Done.");
        home.claude_log("/app").prompt("quokka").answer("Done.");
        assert!(home.fails(&["sync"]).contains("new turns wait"), "{number}");
        assert_eq!(["okapi", "zebrafish", "quokka"].map(|word| hits(&home, word)), [1, 0, 0]);

        home.write_config(EXCLUDING);
        home.json(&["sync"]);
        assert_eq!(["okapi", "zebrafish", "quokka"].map(|word| hits(&home, word)), [1, 0, 1]);
        assert!(!home.stillroom(&["ledger", "filter"]).succeeds().contains("zebrafish"));
    }
}
