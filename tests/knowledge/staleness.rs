//! A claim is marked when the repository lacks a name or a path that it rests on.

use std::{fs, path::Path};

use serde_json::{Value, json};

use super::{ORIGIN, context, edit, injected, results, shown, state};
use crate::support::{Home, wait_for};

const ROUNDING: &str = "Totals go through `round_half` in src/money.rs.";

#[test]
fn a_claim_is_marked_for_as_long_as_a_name_is_missing() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let id = state(&home, &shop, &[ROUNDING]);
    home.stillroom(&["export"]).cwd(&shop).json();
    home.write("shop/CLAUDE.md", "");
    let missing = || {
        let (hit, entry) = (results(&home.json(&["knowledge"]))[0].clone(), shown(&home, &id));
        assert_eq!(hit["stale_files"], entry["stale_files"]);
        let is_marked = context(&home, &shop).contains(&format!("{ROUNDING} (possibly stale"));
        assert_eq!(is_marked, hit["possibly_stale"] == true);
        hit["stale_files"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| it["path"].clone())
            .collect::<Value>()
    };
    assert_eq!(missing(), json!(["round_half", "src/money.rs"]));
    let file = home.write("shop/api/src/money.rs", "fn round_half() {}");
    assert_eq!(missing(), json!([]));
    fs::write(&file, "fn round_half_up() {}").unwrap();
    assert_eq!(missing(), json!(["round_half"]));
    wait_for("the hook to mark it", || injected(&home, &shop).contains("has no round_half"));
    home.write("shop/lib/moved.rs", "fn round_half() {}");
    assert_eq!(missing(), json!([]));
    fs::remove_file(&file).unwrap();
    assert_eq!(missing(), json!(["src/money.rs"]));
}

#[test]
fn the_notes_own_list_decides_and_the_files_of_its_turn_do_not() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let id = state(&home, &shop, &[ROUNDING]);
    edit(
        &home,
        &id,
        "## Evidence",
        "## Rests on\n\n- `Makefile_target`\n\n## Evidence\n\n- `gone.rs`",
    );
    assert_eq!(
        shown(&home, &id)["stale_files"],
        json!([{ "path": "Makefile_target", "state": "gone" }])
    );
    home.write("shop/Makefile", "Makefile_target:");
    assert_eq!(shown(&home, &id)["stale_files"], Value::Null);
}

#[test]
fn another_machine_judges_by_its_own_clone_or_not_at_all() {
    let (first, second) = (Home::new(), Home::new());
    let shop = first.repository("shop", Some(ORIGIN));
    state(&first, &shop, &[ROUNDING]);
    fs::create_dir_all(second.vault()).unwrap();
    fs::rename(first.vault(), second.vault()).unwrap();
    fs::remove_dir_all(&shop).unwrap();

    let clone = second.repository("code/store", Some(ORIGIN));
    let is_stale = |cwd: &Path| {
        results(&second.stillroom(&["knowledge"]).cwd(cwd).json())[0]["possibly_stale"] == true
    };
    assert!(is_stale(&clone) && !is_stale(second.path()));
    second.write("code/store/src/money.rs", "round_half\r\n");
    assert!(!is_stale(&clone));
}

#[test]
fn a_stale_claim_is_named_after_the_document_that_cites_it() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let file = home.write("shop/src/money.rs", "round_half");
    state(&home, &shop, &[ROUNDING]);
    home.json(&["distill"]);
    assert!(!context(&home, &shop).contains("stale"));

    fs::remove_file(file).unwrap();
    let context = context(&home, &shop);
    let (_, after_title) = context.split_once("# Decisions").unwrap();
    assert!(after_title.contains(&format!("{ROUNDING} (possibly stale")), "{context}");
}
