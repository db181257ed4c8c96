//! A vault that knowbrew wrote means the same to us, and its finished turns are not drawn again.

use std::{fs, path::Path, sync::LazyLock};

use itertools::Itertools;
use serde_json::Value;

use super::{injected, results, shown, status};
use crate::support::Home;

static EXPECTED: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_slice(&fs::read(Home::sample("knowbrew-vault.expected.json")).unwrap())
        .unwrap()
});

fn home_with_vault() -> Home {
    let home = Home::new();
    home.copy_sample("knowbrew-vault", home.vault());
    home
}

/// The sorted ids that `knowledge` lists.
fn visible(home: &Home, flags: &[&str]) -> Value {
    let reply = home.json(&[&["knowledge"], flags].concat());
    results(&reply).iter().map(|claim| claim["id"].as_str().unwrap()).sorted().collect()
}

#[test]
fn every_claim_has_the_status_and_visibility_that_knowbrew_gives_it() {
    let home = home_with_vault();
    for (id, expected) in EXPECTED["knowledge"].as_object().unwrap() {
        let claim = shown(&home, id);
        for key in ["status", "subject", "type", "approved", "superseded_by"] {
            assert_eq!(claim["knowledge"][key], expected[key], "{key} of {id}");
        }
        assert!(claim["body"].as_str().unwrap().contains(expected["claim"].as_str().unwrap()));
    }
    assert_eq!(visible(&home, &[]), EXPECTED["visible_by_default"]);
    assert_eq!(visible(&home, &["--include-pending"]), EXPECTED["visible_with_include_pending"]);
    assert_eq!(visible(&home, &["--include-retired"]), EXPECTED["visible_with_include_retired"]);
}

#[test]
fn its_documents_are_injected_as_they_are() {
    const ALWAYS: &str = "The user likes replies that open with the result";
    const OF_LEDGERLINE: &str = "Floating point rounding once skewed the VAT report.";
    let home = home_with_vault();
    let clone = home.repository("clone", Some("https://git.example.com/acme/ledgerline"));
    home.json(&["sync"]);

    let (inside, outside) = (injected(&home, &clone), injected(&home, home.path()));
    assert!(inside.contains(ALWAYS) && inside.contains(OF_LEDGERLINE), "{inside}");
    assert!(outside.contains(ALWAYS) && !outside.contains(OF_LEDGERLINE), "{outside}");
}

#[test]
fn notes_saved_by_an_editor_are_read_as_their_owner_meant() {
    for (name, variant) in EXPECTED["obsidian_variants"].as_object().unwrap() {
        let home = home_with_vault();
        home.copy_sample(&format!("knowbrew-obsidian/{name}"), home.vault().join("knowledge"));
        let replaced = Path::new(variant["replaces"].as_str().unwrap());
        let id = replaced.file_stem().unwrap().to_str().unwrap();

        let reply = home.json(&["knowledge"]);
        let is_listed = results(&reply).iter().any(|claim| claim["id"] == id);
        assert_eq!(is_listed, variant["user_means"] == "active", "{name}");
        match variant["user_means"].as_str().unwrap() {
            meant @ ("active" | "invalidated") => assert_eq!(status(&home, id), meant, "{name}"),
            _ => assert!(reply["warnings"].to_string().contains(id), "{name}: {reply:#}"),
        }
    }
}

#[test]
fn only_the_turns_that_knowbrew_left_unfinished_are_drawn() {
    let home = home_with_vault();
    home.copy_sample("knowbrew-logs/claude", ".claude/projects");
    home.copy_sample("knowbrew-logs/codex", ".codex/sessions");

    let report = home.json(&["draw"]);
    assert_eq!(report["turns_selected"], 2, "{report:#}");
    // One of the two already has its summary.
    assert_eq!(report["feedstocks_drawn"], 1);
    assert_eq!(report["feedstocks_extracted"], 2);
    assert_eq!(report["turns_pending"], 0);
}
