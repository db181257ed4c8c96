//! The three search modes and the two fusions, for every kind of record.

use std::fs;

use itertools::Itertools;
use serde_json::json;

use super::{
    remember, small_model,
    stand_in::{CONFIG, StandIn},
};
use crate::{
    search::coding,
    support::{Home, NO_ARCHIVE},
};

/// The excerpt of each hit, or its claim.
fn found(home: &Home, arguments: &str) -> Vec<String> {
    let reply = home.json(&arguments.split(' ').collect_vec());
    let hits = reply["results"].as_array().unwrap().iter();
    hits.map(|hit| hit["claim"].as_str().or(hit["excerpt"].as_str()).unwrap().to_owned()).collect()
}

#[test]
fn meaning_finds_what_words_miss_within_the_filters_and_nonsense_finds_nothing() {
    let home = Home::new();
    StandIn::chosen(&home, "postgres database\nmoney currency");
    let first = home.claude_log("/shop");
    first.turn("restart postgres", "Done.");
    home.claude_log("/shop").turn("the database is slow at night", "Noted.");
    home.codex_log("/shop").turn("postgres has no space left on its disk", "Freed.");
    let claim = "Money is kept in cents.";
    remember(&home, claim);
    home.json(&["remember", "--subject", "shop", "Money is never negative."]);
    home.json(&["sync"]);

    let turns = |flags: &str| found(&home, &format!("feedstock {flags}"));
    assert_eq!(turns("--search-mode text database").len(), 1);
    let (exact, near) = ("the database is slow at night", "restart postgres");
    assert_eq!(turns("database")[..2], [exact, near]);
    assert_eq!(turns("--search-mode vector database")[..2], [near, exact]);
    assert!(turns("--search-mode vector --agent codex --limit 1 database")[0].contains("disk"));
    assert_eq!(home.json(&["feedstock", "--limit", "1", "database"])["total"], 3);

    assert_eq!(found(&home, "knowledge --search-mode text currency"), [""; 0]);
    assert_eq!(found(&home, "knowledge currency"), [claim]);
    assert_eq!(found(&home, "knowledge --include-pending currency").len(), 2);
    assert_eq!(found(&home, "knowledge --subject other currency"), [""; 0]);
    assert_eq!(found(&home, "search currency")[0], claim);
    assert_eq!(home.json(&["search", "xyzzy", "plugh"])["total"], 0);
    assert_eq!(found(&home, "knowledge --search-mode vector xyzzy"), [claim]);

    home.write_config(&format!("{CONFIG}[search]\nfusion = 'rrf'"));
    assert_eq!(turns("database")[..2], [exact, near]);
    assert_eq!(turns("xyzzy"), [""; 0]);

    home.write_config(&format!("{CONFIG}{NO_ARCHIVE}"));
    fs::remove_file(&first.path).unwrap();
    home.json(&["sync"]);
    assert_eq!(home.json(&["feedstock", "database"])["total"], 2);
}

#[test]
fn documents_and_wiki_pages_are_found_by_meaning_too() {
    let home = Home::new();
    StandIn::chosen(&home, "ledgerline zeppelin");
    home.copy_sample("knowbrew-vault", home.vault());
    let repository = home.repository("shop", None);
    home.write("shop/.almanac/pages/ledgerline.md", "# Ledgerline\n\nIt keeps the books.\n");
    super::sync(&home);

    let nearest = home.json(&["document", "--search-mode", "vector", "zeppelin"]);
    assert_eq!(nearest["results"][0]["id"], "ledgerline/decisions");
    let pages = |mode| {
        let args = ["search", "--kind", "page", "--search-mode", mode, "zeppelin"];
        let reply = home.stillroom(&args).cwd(&repository).json();
        json!([reply["total"], reply["results"][0]["slug"]])
    };
    home.write("shop/.almanac/pages/deploys.md", "# Deploys\n\nThey happen at noon.\n");
    assert_eq!(pages("text"), json!([0, null]));
    assert_eq!(pages("hybrid"), json!([1, "ledgerline"]));
    assert_eq!(pages("vector"), json!([2, "ledgerline"]));
    fs::remove_file(repository.join(".almanac/pages/ledgerline.md")).unwrap();
    assert_eq!(pages("hybrid"), json!([0, null]));
}

#[test]
fn a_broken_model_fails_a_search_with_its_fix_and_spares_text_search() {
    let home = Home::new();
    remember(&home, "Money is kept in cents.");
    let model = StandIn::chosen(&home, "broken");
    let fails_with = |named: &[&str]| {
        for command in ["knowledge", "feedstock", "document", "search"] {
            let error = home.fails(&[command, "money"]);
            assert!(named.iter().all(|it| error.contains(it)), "{error}");
        }
        assert_eq!(found(&home, "knowledge --search-mode text money").len(), 1);
    };
    fails_with(&["invalid magic", "Mend"]);
    fs::write(model.file("model.gguf"), "").unwrap();
    model.describe("stand-in@1", 8);
    fails_with(&["1024 values", "`dimension` is 8"]);
    fs::remove_file(model.file("model.gguf")).unwrap();
    fails_with(&["model.gguf is missing"]);
    for (name, fix) in [
        ("custom", "embedding.path"),
        ("bert", "one of: all-MiniLM"),
        (small_model::NAME, "index sync"),
    ] {
        home.write_config(&format!("[embedding]\nmodel = '{name}'"));
        fails_with(&[fix]);
    }
}

#[test]
fn a_search_names_a_mistake_in_its_settings() {
    let home = Home::new();
    StandIn::write(&home, "model", "");
    remember(&home, "Money is kept in cents.");
    home.write_config(&format!("{CONFIG}[search]\nfusion = 'best'"));
    for command in ["knowledge", "feedstock", "document", "search"] {
        let warnings = home.json(&[command, "money"])["warnings"].to_string();
        assert!(warnings.contains("`score` or `rrf`"), "{command}: {warnings}");
    }
}

#[test]
fn the_small_model_answers_coding_questions_no_worse_than_before() {
    /// For each kind of question: the least recall at 5, and the least mean reciprocal rank.
    const FLOORS: [(&str, f64, f64); 6] = [
        ("error", 1.0, 0.95),
        ("follow-up", 1.0, 0.6),
        ("identifier", 1.0, 0.95),
        ("paraphrase", 0.9, 0.75),
        ("path", 1.0, 0.9),
        ("reversal", 1.0, 0.78),
    ];
    let Some(source) = small_model::folder() else { return };
    let home = Home::new();
    for file in ["model.onnx", "tokenizer.json"] {
        home.write(format!("model/{file}"), fs::read(source.join(file)).unwrap());
    }
    // The download tests run it by name. This is the same model, as knowbrew would describe it.
    let manifest = json!({
        "id": "mine", "backend": "onnx", "dimension": 384, "max_length": 256,
        "model_file": "model.onnx", "tokenizer_file": "tokenizer.json", "runtime_file": "unused.so",
        "input_names": ["input_ids", "attention_mask", "token_type_ids"],
        "output_name": "last_hidden_state",
    });
    home.write("model/manifest.json", manifest.to_string());
    home.write_config(CONFIG);

    let scores = coding::measure(&home, &[], || drop(super::sync(&home)));
    for nonsense in ["xyzzy plugh", "zxqvbn wkrtpl", "qqqqxxxx", "purple elephant banana", "???"] {
        assert_eq!(home.json(&["search", nonsense])["total"], 0, "{nonsense}");
    }
    for (kind, least_recall, least_rank) in FLOORS {
        let (recall, rank) = scores[kind];
        assert!(recall >= least_recall && rank >= least_rank, "{kind} fell: {scores:.3?}");
    }
}
