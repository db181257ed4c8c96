//! A vault that knowbrew wrote means the same to us, and its finished turns are not drawn again.

use std::{fs, path::Path, sync::LazyLock};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{injected, results, shown, status};
use crate::support::{Home, column};

pub(super) static EXPECTED: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_slice(&fs::read(Home::sample("knowbrew-vault.expected.json")).unwrap())
        .unwrap()
});

pub(super) fn home_with_vault() -> Home {
    let home = Home::new();
    home.copy_sample("knowbrew-vault", home.vault());
    home
}

/// The sorted ids that `knowledge` lists.
fn visible(home: &Home, flags: &[&str]) -> Value {
    let reply = home.json(&[&["knowledge"], flags].concat());
    column(&reply["results"], "id").into_iter().sorted().collect()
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
fn each_folder_is_given_the_documents_that_knowbrew_gave_it() {
    let home = home_with_vault();
    for (cwd, expected) in EXPECTED["context_documents_by_cwd"].as_object().unwrap() {
        // These folders do not exist, so only a hook can ask about them.
        let event = json!({ "hook_event_name": "SessionStart", "cwd": cwd }).to_string();
        let context = home.hook_answer(&["context", "--hook"], &event);
        let sources = context.lines().filter_map(|line| line.strip_prefix("Source: documents/"));
        let given: Value = sources.map(|source| source.trim_end_matches(".md")).collect();
        assert_eq!(given, *expected, "{cwd}");
    }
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

#[test]
fn masters_and_claims_pasted_from_a_web_page_or_saved_on_windows_mean_the_same() {
    const NOTES: [&str; 4] = [
        "knowledge/kn-2365b125-6510-4f96-a860-4a0fa94899cb.md",
        "masters/subjects/ledgerline.md",
        "masters/types/decision.md",
        "masters/templates/decisions.md",
    ];
    type Rewrite = fn(&str) -> String;
    let variants: [(&str, Rewrite); 4] = [
        ("md", |text| text.replace(": ", ":\u{a0}").replace("  - ", "\u{a0} -\u{a0}")),
        ("md", |text| format!("\u{feff}{}", text.replace('\n', "\r\n"))),
        ("md", |text| text.replace('\n', " \n")),
        ("MD", |text| text.trim_end().to_owned()),
    ];
    for (extension, rewrite) in variants {
        let home = home_with_vault();
        for note in NOTES.map(|note| home.vault().join(note)) {
            let text = rewrite(&fs::read_to_string(&note).unwrap());
            fs::remove_file(&note).unwrap();
            fs::write(note.with_extension(extension), text).unwrap();
        }
        let reply = home.json(&["knowledge", "--type", "decision", "cents"]);
        assert_eq!(results(&reply)[0]["claim"], "Monetary amounts are stored as integer cents.");
        let clone = home.repository("clone", Some("https://git.example.com/acme/ledgerline"));
        assert!(injected(&home, &clone).contains("Source: documents/ledgerline/decisions.md"));
    }
}
