//! What reading or editing a file brings.

use std::fs;

use serde_json::json;

use super::{CENTS, Shop, named};
use crate::support::wait_for;

const PAGE: &str =
    "---\ntitle: How VAT is rounded\nfiles: [src/vat.rs]\n---\n\nUnreviewed prose.\n";

fn shop_with_ties() -> Shop {
    let shop = Shop::new(false);
    shop.home.write("shop/src/vat.rs", "fn round() {}\n");
    shop.home.write("shop/.almanac/pages/vat-rounding.md", PAGE);
    shop.approve("edited", &format!("{CENTS}\n\n## Evidence\n\n- `src/vat.rs`"));
    shop.approve("naming", "Rates live in `vat.rs`.");
    shop.approve("other", "Totals are cached.\n\n## Evidence\n\n- `lib/src/vat.rs`");
    shop.write_claim("pending", "subject: \"[[shop]]\"\napproved: false", "Delete src/vat.rs.");
    shop
}

#[test]
fn each_agents_file_tools_bring_the_claims_and_the_titles_of_the_pages() {
    let shop = shop_with_ties();
    let patch = "*** Begin Patch\n*** Update File: src/vat.rs\n@@\n-a\n+b\n*** End Patch\n";
    for (event, tool, input) in [
        ("PreToolUse", "Edit", json!({ "file_path": shop.folder.join("src/vat.rs") })),
        ("PostToolUse", "Read", json!({ "file_path": shop.folder.join("src/../src/vat.rs") })),
        ("PostToolUse", "apply_patch", json!({ "command": patch })),
        ("PostToolUse", "Bash", json!({ "command": "cd src && sed -n '1,80p' vat.rs" })),
    ] {
        let output =
            shop.hook(json!({ "hook_event_name": event, "tool_name": tool, "tool_input": input }));
        assert_eq!(output["hookSpecificOutput"]["hookEventName"], event);
        let context = output["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
        assert_eq!(named(context), ["naming", "edited"], "{tool}");
        assert!(
            context.contains("- How VAT is rounded [vat-rounding, less than a day old]"),
            "{context}"
        );
        assert!(!context.contains("Unreviewed") && !context.contains("stale"), "{context}");
    }
    assert_ne!(shop.read("s", "src/vat.rs"), "");
    assert_eq!(shop.read("s", "src/vat.rs"), "");
    assert_eq!(shop.read("s", "src/main.rs"), "");
}

#[test]
fn a_large_wiki_drops_a_page_at_once_and_soon_gains_one() {
    let shop = shop_with_ties();
    for number in 0..250 {
        shop.home.write(format!("shop/.almanac/pages/{number}.md"), "Filler.");
    }
    let names = |slug: &str| shop.read("", "src/vat.rs").contains(slug);
    wait_for("the wiki to be read", || names("vat-rounding"));
    shop.home.write("shop/.almanac/pages/7.md", "# Seventh\n\n[[src/vat.rs]]");
    wait_for("the new mention", || names("Seventh"));

    fs::remove_file(shop.folder.join(".almanac/pages/vat-rounding.md")).unwrap();
    assert!(!names("vat-rounding"));
}

#[test]
fn the_files_own_repository_decides_and_staleness_is_told() {
    let shop = shop_with_ties();
    shop.home.worktree(&shop.folder, "hotfix");
    shop.home.repository("blog", None);
    assert_eq!(named(&shop.read("", "../hotfix/src/vat.rs")), ["naming", "edited"]);
    assert_eq!(shop.read("", "../blog/src/vat.rs"), "");

    fs::remove_dir_all(shop.folder.join(".git")).unwrap();
    assert_eq!(named(&shop.read("", "src/vat.rs")), ["naming", "edited"]);

    fs::remove_file(shop.folder.join("src/vat.rs")).unwrap();
    wait_for("the mark", || shop.read("", "src/vat.rs").contains("`vat.rs`. (possibly stale"));
}

#[test]
fn a_claim_that_lists_no_files_is_tied_to_those_of_its_turn() {
    let shop = Shop::new(false);
    shop.home
        .claude_log(&shop.folder)
        .prompt("Use cents.")
        .edit(shop.folder.join("src/money.rs"))
        .answer("Done.");
    shop.home.json(&["sync"]);
    let turn = shop.home.json(&["feedstock"])["results"][0]["id"].take();
    let note = shop.approve("cents", CENTS);
    fs::write(&note, fs::read_to_string(&note).unwrap().replace("fs-0", turn.as_str().unwrap()))
        .unwrap();
    assert_eq!(named(&shop.read("", "src/money.rs")), ["cents"]);
}

#[test]
fn a_file_with_a_long_history_gives_a_few_claims_and_no_more_later() {
    let shop = Shop::new(false);
    for number in 0..40 {
        shop.approve(&number.to_string(), &format!("About main.rs: {}", "長".repeat(100)));
    }
    let context = shop.read("s", "src/main.rs");
    assert!(named(&context).len() == 5 && context.len() <= 3000, "{context}");
    assert_eq!(shop.read("s", "src/main.rs"), "");
}
