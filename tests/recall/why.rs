//! `why PATH`.

use std::{fs, os::unix::fs::symlink, path::Path};

use serde_json::{Value, json};

use super::home_with_samples;
use crate::support::{Home, column};

/// Has Claude Code edit a file, in a new session.
fn edit(home: &Home, cwd: &Path, request: &str, file: impl AsRef<Path>) {
    home.claude_log(cwd).prompt(request).edit(file).answer("Done.");
}

/// What was asked in each turn that `why` lists.
#[track_caller]
fn requests(home: &Home, cwd: &Path, path: &str) -> Vec<String> {
    let reply = home.stillroom(&["why", path]).cwd(cwd).json();
    column(&reply["turns"], "user").into_iter().map(str::to_owned).collect()
}

#[test]
fn both_agents_edits_come_newest_first_and_mere_mentions_do_not() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let (claude, codex) = (home.claude_log(&shop), home.codex_log(&shop));
    claude.prompt("Add a cart").edit("src/cart.rs").edit("README.md").answer("Added.");
    claude
        .prompt("Read src/cart.rs")
        .call("Bash", json!({ "command": "cat src/cart.rs" }))
        .answer("Read.");
    codex.prompt("Use cents").edit("src/cart.rs").answer(&"Cents. ".repeat(1000));
    home.json(&["sync"]);

    let reply = home.json(&["why", "shop/src/cart.rs"]);
    let turns = &reply["turns"];
    assert_eq!(column(turns, "user"), ["Use cents", "Add a cart"]);
    assert_eq!(column(turns, "session"), [&codex.session, &claude.session]);
    assert!(column(turns, "assistant_final")[0].len() < 700);
    assert_eq!(turns[1]["assistant_final"], "Added.");
    assert_eq!(turns[1]["files_edited"], json!([shop.join("src/cart.rs")]));
    let shown = home.json(&["show", column(turns, "id")[1]]);
    assert_eq!(shown["feedstocks"][0]["timestamp"], turns[1]["timestamp"]);
    assert_eq!([&reply["knowledge"], &reply["pages"]], [&json!([]); 2]);

    let limited = home.json(&["why", "shop/src/cart.rs", "--limit", "1"]);
    assert_eq!(column(&limited["turns"], "user"), ["Use cents"]);
    assert_eq!(json!([limited["total"], limited["has_more"]]), json!([2, true]));
    assert_eq!(home.model.calls().len(), 0);
}

#[test]
fn a_path_may_be_relative_a_folder_or_gone_but_must_be_the_same() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    home.write("shop/src/cart.rs", "");
    edit(&home, &shop, "cart", "src/cart.rs");
    edit(&home, &shop, "deleted", "src/old/tax.rs");
    edit(&home, &shop, "deeper", "vendor/src/cart.rs");
    edit(&home, &shop, "longer", "src-gen/cart.rs.bak");
    edit(&home, &shop, "odd", "設計/a \"b\" OR.md");
    edit(&home, &shop, "wordless", "_");
    edit(&home, &home.repository("other", None), "namesake", "src/cart.rs");
    home.json(&["sync"]);

    for path in ["cart.rs", "../src/./cart.rs", "~/shop/src/cart.rs"] {
        assert_eq!(requests(&home, &shop.join("src"), path), ["cart"], "{path}");
    }
    assert_eq!(requests(&home, &shop, "src/old/tax.rs"), ["deleted"]);
    assert_eq!(requests(&home, &shop, "src/"), ["deleted", "cart"]);
    assert_eq!(requests(&home, &shop, "設計/a \"b\" OR.md"), ["odd"]);
    assert_eq!(requests(&home, &shop, "_"), ["wordless"]);
    assert_eq!(requests(&home, &shop, ".").len(), 6);
    assert_eq!(requests(&home, &shop, "/").len(), 7);
    let unknown = home.stillroom(&["why", "cart.rs"]).cwd(&shop).json();
    assert!(unknown["total"] == 0 && unknown["warnings"].to_string().contains("no file"));
}

#[test]
fn a_link_and_what_it_points_to_are_one_folder() {
    let home = Home::new();
    home.repository("shop", None);
    home.write("notes/todo.md", "");
    for folder in ["shop", "notes"] {
        let (real, link) = (home.join(folder), home.join(format!("to-{folder}")));
        symlink(&real, &link).unwrap();
        edit(&home, &real, "directly", "todo.md");
        edit(&home, &link, "through the link", "todo.md");
    }
    home.json(&["sync"]);
    for path in ["shop/todo.md", "to-shop/todo.md", "shop", "notes/todo.md", "to-notes/todo.md"] {
        assert_eq!(requests(&home, home.path(), path), ["through the link", "directly"], "{path}");
    }
}

#[test]
fn every_checkout_of_the_repository_counts() {
    let home = Home::new();
    let shop = home.repository("shop", Some("git@git.example.com:acme/shop.git"));
    let clone = home.repository("clone", Some("https://git.example.com/acme/shop"));
    let (beside, gone) = (home.worktree(&shop, "beside"), home.worktree(&shop, "gone"));
    fs::create_dir(gone.join("src")).unwrap();
    edit(&home, &shop, "main", "src/cart.rs");
    edit(&home, &shop, "reaching over", beside.join("src/cart.rs"));
    edit(&home, &gone.join("src"), "removed", "cart.rs");
    edit(&home, &clone, "clone", "src/cart.rs");
    home.json(&["sync"]);
    home.program("git", &["worktree", "remove", "--force", "../gone"]).cwd(&shop).succeeds();

    for cwd in [&shop, &beside] {
        assert_eq!(
            requests(&home, cwd, "src/cart.rs"),
            ["clone", "removed", "reaching over", "main"]
        );
        fs::write(cwd.join("cart.rs"), "").unwrap();
        assert!(requests(&home, cwd, "cart.rs").is_empty());
        fs::create_dir(cwd.join("src")).unwrap();
        assert_eq!(requests(&home, cwd, "src").len(), 4);
    }
    edit(&home, &home.repository("gone", None), "namesake", "src/cart.rs");
    home.json(&["sync"]);
    assert!(!requests(&home, &shop, "src/cart.rs").contains(&"namesake".to_owned()));
}

#[test]
fn a_subagents_edit_belongs_to_the_turn_that_started_it() {
    let home = home_with_samples();
    for (file, request, subagent) in [
        ("shopfront/src/cart.test.ts", "Get tests written", "agent-ae02a5034dfc5f039"),
        (
            "fieldnotes/src/export.py",
            "Store UTC everywhere",
            "01a2acfd-0560-7ba2-9d00-acd97dc3e754",
        ),
    ] {
        let turns = home.json(&["why", &format!("/home/dev/work/{file}")])["turns"].take();
        assert!(
            matches!(column(&turns, "user")[..], [asked] if asked.starts_with(request)),
            "{turns:#}"
        );
        assert_eq!(turns[0]["subagents"], json!([subagent]));
    }
}

#[test]
fn only_active_claims_of_those_turns_are_given_unless_pending_ones_are_asked_for() {
    let home = Home::new();
    let shop = home.repository("shop", Some("git@git.example.com:acme/shop.git"));
    edit(&home, &shop, "Decision: Amounts are stored as integer cents.", "cart.rs");
    edit(&home, &shop, "Decision: Sessions expire after one hour.", "login.rs");
    edit(&home, &shop, "Tidy up", "cart.rs");
    home.json(&["draw"]);
    home.json(&["brew"]);
    let claims = |flags: &[&str]| -> Value {
        home.json(&[&["why", "shop/cart.rs", "--limit", "1"], flags].concat())["knowledge"].take()
    };

    assert_eq!(claims(&[]), json!([]));
    let pending = claims(&["--include-pending"]);
    assert_eq!(column(&pending, "claim"), ["Amounts are stored as integer cents."]);
    assert_eq!(column(&pending, "status"), ["pending"]);

    let id = column(&pending, "id")[0];
    home.json(&["approve", id]);
    assert_eq!(column(&claims(&[]), "status"), ["active"]);
    home.json(&["reject", id]);
    assert_eq!(claims(&["--include-pending"]), json!([]));
}
