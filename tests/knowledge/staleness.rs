//! A claim is marked once the files of its turn are gone or much changed.

use std::{fs, ops::Range, path::Path};

use serde_json::{Value, json};

use super::{CENTS, ORIGIN, injected, learn, results, shown};
use crate::support::Home;

fn code(lines: Range<u32>) -> String {
    lines.map(|n| format!("const RATE_{n}: u32 = {n};\n")).collect()
}

/// Returns the id of an approved claim from a turn that edited `files`.
fn approved_claim(home: &Home, shop: &Path, files: &[&str]) -> String {
    let log = home.claude_log(shop);
    log.prompt(&format!("Decision: {CENTS}"));
    for file in files {
        log.edit(file);
    }
    log.answer("Done.");
    let id = learn(home, CENTS);
    home.json(&["approve", &id]);
    id
}

#[test]
fn a_rewrite_or_a_removal_marks_the_claim_and_growth_does_not() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let file = home.write("shop/src/money.rs", code(0..100));
    let id = approved_claim(&home, &shop, &["src/money.rs"]);
    let state = || {
        let (hit, entry) = (results(&home.json(&["knowledge"]))[0].clone(), shown(&home, &id));
        assert_eq!(hit["stale_files"], entry["stale_files"]);
        let is_marked = injected(&home, &shop).contains(&format!("{CENTS} (possibly stale"));
        assert_eq!(is_marked, hit["possibly_stale"] == true);
        hit["stale_files"].clone()
    };
    fs::write(&file, code(10..900)).unwrap();
    assert_eq!(state(), Value::Null);
    fs::write(&file, code(90..190)).unwrap();
    assert_eq!(state(), json!([{ "path": "src/money.rs", "state": "changed" }]));
    fs::remove_file(&file).unwrap();
    assert_eq!(state(), json!([{ "path": "src/money.rs", "state": "gone" }]));
}

#[test]
fn it_takes_half_of_the_files_that_the_turn_left_in_the_repository() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let files = ["shop/a", "shop/b", "shop/c", "scratch"].map(|it| home.write(it, code(0..9)));
    let edited = ["a", "b", "c", "removed", files[3].to_str().unwrap()];
    let id = approved_claim(&home, &shop, &edited);
    for (file, is_stale) in [(3, false), (0, false), (1, true)] {
        fs::remove_file(&files[file]).unwrap();
        assert_eq!(shown(&home, &id)["possibly_stale"] == true, is_stale, "{file}");
    }
}

#[test]
fn another_machine_judges_by_its_own_clone_or_not_at_all() {
    let (first, second) = (Home::new(), Home::new());
    let shop = first.repository("shop", Some(ORIGIN));
    first.write("shop/money.rs", code(0..100));
    approved_claim(&first, &shop, &["money.rs"]);
    fs::create_dir_all(second.vault()).unwrap();
    fs::rename(first.vault(), second.vault()).unwrap();
    fs::remove_dir_all(&shop).unwrap();

    let clone = second.repository("code/store", Some(ORIGIN));
    let is_stale = |cwd: &Path| {
        results(&second.stillroom(&["knowledge"]).cwd(cwd).json())[0]["possibly_stale"] == true
    };
    second.write("code/store/money.rs", code(0..100).replace('\n', "\r\n"));
    assert!(!is_stale(&clone));
    second.write("code/store/money.rs", code(100..200));
    assert!(is_stale(&clone) && !is_stale(second.path()));
}

#[test]
fn a_stale_claim_is_named_after_the_document_that_cites_it() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let file = home.write("shop/money.rs", code(0..100));
    approved_claim(&home, &shop, &["money.rs"]);
    home.json(&["distill"]);
    assert!(!injected(&home, &shop).contains("stale"));

    fs::remove_file(file).unwrap();
    let context = injected(&home, &shop);
    let (_, after_title) = context.split_once("# Decisions").unwrap();
    assert!(after_title.contains(&format!("{CENTS} (possibly stale")), "{context}");
}
