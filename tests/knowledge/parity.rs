//! knowbrew's commands, flags and config give what its users and their scripts expect.

use std::fs;

use serde_json::{Value, json};

use super::{
    edit, files_under,
    knowbrew::{EXPECTED, home_with_vault},
    results,
};
use crate::support::Home;

/// The one turn that has a feedstock but no summary.
const ACQUIRED: &str = "fs-e503bbc5beb247402ad724464602da29";

fn home_with_logs() -> Home {
    let home = home_with_vault();
    home.copy_sample("knowbrew-logs/claude", ".claude/projects");
    home.copy_sample("knowbrew-logs/codex", ".codex/sessions");
    home.json(&["sync"]);
    home
}

/// `ours` without the keys that `theirs` lacks, and with its placeholders.
fn reduced(ours: &Value, theirs: &Value) -> Value {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => (ours.iter())
            .filter_map(|(key, value)| Some((key.clone(), reduced(value, theirs.get(key)?))))
            .collect(),
        (Value::Array(ours), _) => {
            ours.iter().enumerate().map(|(at, item)| reduced(item, &theirs[at])).collect()
        }
        (Value::String(_), _) if theirs == "<file mtime>" => theirs.clone(),
        _ => ours.clone(),
    }
}

fn keys(object: &Value) -> String {
    itertools::join(object.as_object().unwrap().keys(), " ")
}

fn total(home: &Home, line: &str) -> Value {
    home.json(&Vec::from_iter(line.split(' ')))["total"].take()
}

#[test]
fn the_recorded_commands_print_what_knowbrew_printed() {
    for (home, has_logs) in [(home_with_vault(), false), (home_with_logs(), true)] {
        home.json(&["sync"]);
        for command in EXPECTED["commands"].as_array().unwrap() {
            let args = command["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
            let args = Vec::from_iter(args);
            if args.contains(&"--raw") && !has_logs {
                assert!(home.fails(&args).contains("log"));
                continue;
            }
            let printed = home.stillroom(&args).succeeds();
            let printed = printed.replace(home.vault().to_str().unwrap(), "/home/dev/vault");
            let ours = reduced(&serde_json::from_str(&printed).unwrap(), &command["stdout"]);
            // As text, so that the order of keys counts.
            assert_eq!(ours.to_string(), command["stdout"].to_string(), "{args:?}, {has_logs}");
        }
    }
}

#[test]
fn a_keyword_matches_inside_a_word_in_any_case() {
    let home = home_with_vault();
    assert_eq!(total(&home, "knowledge GRESQL ledg"), 1);
    assert_eq!(total(&home, "knowledge GRESQL uoy"), 0);
    assert_eq!(total(&home, "document GRESQL"), 1);
    assert_eq!(total(&home, "feedstock POOL offl"), 1);
    // A whole word is found once, and ranks above a part of one.
    assert_eq!(total(&home, "feedstock spool"), 1);
    edit(&home, "kn-2365b125-6510-4f96-a860-4a0fa94899cb", "Monetary", "Prefiled");
    let reply = home.json(&["knowledge", "file"]);
    let starts = results(&reply).iter().map(|hit| &hit["claim"].as_str().unwrap()[..6]);
    assert_eq!(Vec::from_iter(starts), ["Export", "Prefil"]);
}

#[test]
fn filters_select_and_mistakes_in_them_are_named() {
    let home = home_with_vault();
    assert_eq!(total(&home, "feedstock --subject tidewatch"), 4);
    assert_eq!(total(&home, "feedstock --subject ledgerline"), 8);
    assert_eq!(total(&home, "feedstock --subject working-style"), 1);
    assert_eq!(total(&home, "feedstock --subject nothing"), 0);
    assert_eq!(total(&home, "document --template profile --search-mode text"), 1);
    assert_eq!(total(&home, "document --subject tidewatch"), 0);
    assert_eq!(total(&home, "document --until 2001-01-01"), 0);
    for command in ["knowledge", "feedstock"] {
        assert!(home.fails(&[command, "--type", "rule"]).contains("Use one of: constraint, "));
    }
    for command in ["knowledge", "feedstock", "document"] {
        assert!(home.fails(&[command, "--search-mode", "vector"]).contains("embedding model"));
    }
}

#[test]
fn a_document_that_cites_a_withdrawn_claim_says_so() {
    let home = home_with_vault();
    let outdated = || results(&home.json(&["document", "cents"]))[0]["outdated"].clone();
    assert_eq!(outdated(), Value::Null);
    home.json(&["reject", "kn-2365b125"]);
    assert_eq!(outdated(), true);
}

#[test]
fn the_index_commands_count_what_changed() {
    let home = home_with_vault();
    let synced = home.json(&["index", "sync"]);
    assert_eq!(keys(&synced["sync"]), "documents embedded deleted index_version synchronized_at");
    assert_eq!((&synced["sync"]["documents"], &synced["warnings"]), (&json!(25), &Value::Null));

    fs::remove_file(home.vault().join("documents/working-style/profile.md")).unwrap();
    let status = home.json(&["index", "status"])["status"].take();
    assert_eq!(
        keys(&status),
        "index_version expected_version semantic_enabled documents vectors unsynchronized last_synchronized_at"
    );
    assert_eq!(
        (&status["unsynchronized"], &status["semantic_enabled"]),
        (&json!(1), &json!(false))
    );
    assert_eq!(home.json(&["index", "rebuild"])["sync"]["deleted"], 1);
    assert_eq!(home.json(&["index", "status"])["status"]["unsynchronized"], 0);
}

#[test]
fn reindexing_sees_an_edit_that_kept_size_and_time() {
    let home = home_with_vault();
    home.json(&["sync"]);
    // A daemon that was still on its first pass could see the edit before the time is put back.
    home.json(&["daemon", "stop"]);
    let note = home.vault().join("knowledge/kn-2365b125-6510-4f96-a860-4a0fa94899cb.md");
    let modified = note.metadata().unwrap().modified().unwrap();
    fs::write(&note, fs::read_to_string(&note).unwrap().replace("cents", "mills")).unwrap();
    fs::File::open(&note).unwrap().set_modified(modified).unwrap();

    assert_eq!(total(&home, "knowledge mills"), 0);
    assert_eq!(total(&home, "knowledge mills --reindex"), 1);
}

#[test]
fn a_turn_can_be_read_in_context_and_drafted_by_hand() {
    let home = home_with_logs();
    let context = home.json(&["feedstock", "context", "fs-04364c34"]);
    assert_eq!(keys(&context), "feedstock_id target_user_input prior_turns");
    assert_eq!(context["target_user_input"], "Run the tests.");
    let just_before = context["prior_turns"].as_array().unwrap().last().unwrap();
    assert_eq!(keys(just_before), "offset user_input agent_response");
    assert_eq!(just_before["offset"], -1);

    let draft = ["feedstock", "draft", ACQUIRED, "--summary", "By hand.", "--type"];
    assert!(home.fails(&[&draft[..], &["rule"]].concat()).contains("unknown type"));
    let draft = [&draft[..], &["decision"]].concat();
    assert_eq!(home.json(&draft), json!({ "drawn": true, "feedstock_id": ACQUIRED }));
    assert!(home.fails(&draft).contains("has a summary already"));
    assert_eq!(home.json(&["show", ACQUIRED])["feedstocks"][0]["summary"], "By hand.");
    let report = home.json(&["draw"]);
    assert_eq!([&report["feedstocks_drawn"], &report["feedstocks_extracted"]], [0, 2]);
}

#[test]
fn a_vault_of_schema_7_is_read_and_drawn_on() {
    let home = home_with_logs();
    let notes = walkdir::WalkDir::new(home.vault().join("feedstocks")).into_iter().flatten();
    for note in notes.filter(|entry| entry.file_type().is_file()) {
        let text = fs::read_to_string(note.path()).unwrap();
        let old = text.replace("schema: 8", "schema: 7").replace("drafted_at", "annotated_at");
        fs::write(note.path(), old).unwrap();
    }
    let report = home.json(&["draw"]);
    assert_eq!([&report["feedstocks_drawn"], &report["feedstocks_extracted"]], [1, 2]);
    // A note that was written to is of one schema throughout, or knowbrew would refuse it.
    for note in files_under(&home.vault().join("feedstocks")) {
        let foreign = if note.contains("schema: 7") { "drafted_at" } else { "annotated_at" };
        assert!(!note.contains(foreign), "{note}");
    }
}

#[test]
fn an_unmounted_or_unreadable_vault_is_not_an_empty_one() {
    let home = home_with_logs();
    let (vault, away) = (home.vault(), home.join("away"));
    let is_refused = || {
        for line in ["knowledge", "document", "draw", "index rebuild", "remember --subject a b"] {
            let message = home.fails(&Vec::from_iter(line.split(' ')));
            assert!(message.contains(vault.to_str().unwrap()), "{line}: {message}");
        }
        let status = home.json(&["index", "status"])["status"].take();
        assert!(status["documents"] == 25 && status["last_error"].is_string(), "{status}");
    };
    fs::rename(&vault, &away).unwrap();
    is_refused();
    fs::create_dir(&vault).unwrap();
    is_refused();
    // This fails if anything was written to the mount point.
    fs::remove_dir(&vault).unwrap();
    fs::write(&vault, "").unwrap();
    is_refused();

    fs::remove_file(&vault).unwrap();
    fs::rename(&away, &vault).unwrap();
    assert_eq!(home.json(&["draw"])["turns_selected"], 2);
}

#[test]
fn knowbrews_config_may_have_unknown_keys_but_no_retired_ones() {
    let home = Home::new();
    home.copy_sample("knowbrew-vault", "notes");
    let config = home.write("notes/.knowbrew/config.toml", "[llm]\ndraw_model = 'small'\n");
    home.write(".config/knowbrew/location.toml", format!("config = {config:?}"));
    assert!(home.fails(&["brew"]).contains("Rename it to draw_draft_model"));

    fs::write(&config, "[llm]\ntemperature = 0\n").unwrap();
    assert_eq!(total(&home, "knowledge"), 5);
    assert!(home.json(&["status"])["warnings"].to_string().contains("llm.temperature is unknown"));
}
