//! Claims for every project, claims from other notes, and claims for teammates.

use std::fs;

use serde_json::json;

use super::{CENTS, ORIGIN, context, edit, shown, state, status};
use crate::support::{Home, column};

const BRIEF: &str = "Replies are brief.";

#[test]
fn a_global_claim_is_given_everywhere_once_approved() {
    let home = Home::new();
    let namesake = home.repository("global", None);
    state(&home, &namesake, &[CENTS]);
    let claim = home.json(&["remember", "--global", BRIEF]);
    assert_eq!(context(&home, home.path()), "");
    home.json(&["approve", claim["id"].as_str().unwrap()]);
    for cwd in [home.path(), &home.repository("shop", None)] {
        assert!(context(&home, cwd).contains(BRIEF) && !context(&home, cwd).contains(CENTS));
    }
}

#[test]
fn a_replacement_takes_over_when_it_is_approved() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let old = state(&home, &shop, &["--type", "gotcha", CENTS]);
    assert!(home.fails(&["remember", "--replaces", &old, CENTS]).contains("says this already"));
    let typo = home.json(&["remember", "--replaces", &old[..11], "Amounts are flots."]);
    assert_eq!(
        [&typo["subject"], &typo["type"], &status(&home, &old)],
        ["shop", "gotcha", "active"]
    );

    state(&home, home.path(), &["--replaces", typo["id"].as_str().unwrap(), "Amounts are floats."]);
    assert_eq!(
        column(&home.json(&["knowledge", "--include-pending"])["results"], "claim"),
        ["Amounts are floats."]
    );
    assert!(home.fails(&["remember", "--replaces", &old, BRIEF]).contains("is superseded"));
}

#[test]
fn memory_files_are_imported_once_as_pending_claims_with_their_source() {
    let home = Home::new();
    let shop = home.repository("my.shop", Some(ORIGIN));
    let memory = home.claude_log(&shop).path.with_file_name("memory");
    home.write(
        memory.join("MEMORY.md"),
        format!("# Memory\n\n- [Style](style.md) - how to reply\n- {CENTS}\n"),
    );
    home.write(
        memory.join("style.md"),
        format!("---\nname: style\ndescription: Tone\ntype: feedback\n---\n{BRIEF}\n"),
    );
    let import = |args: &[&str]| home.stillroom(&[&["import"], args].concat()).cwd(&shop);

    let claims = import(&[]).json()["knowledge"].take();
    assert_eq!(
        (column(&claims, "claim"), column(&claims, "type")),
        (vec![CENTS, BRIEF], vec!["decision", "preference"])
    );
    let ids = column(&claims, "id");
    assert!(shown(&home, ids[1])["body"].as_str().unwrap().contains("memory/style.md"));
    assert_eq!(
        (context(&home, &shop), home.json(&["feedstock", "brief"])["total"].take()),
        (String::new(), 0.into())
    );

    edit(&home, ids[0], CENTS, "Reworded.");
    fs::remove_file(home.vault().join(format!("knowledge/{}.md", ids[1]))).unwrap();
    assert_eq!(import(&[]).json()["skipped"], 2);

    let token = format!("ghp_{}", "a1B2".repeat(9));
    home.write("my.shop/notes.md", format!("\u{feff}Deploy with {token}.\r\n"));
    assert!(import(&["notes.md", "missing.md"]).fails().contains("missing.md"));
    assert_eq!(
        column(&import(&["notes.md"]).json()["knowledge"], "claim"),
        ["Deploy with [REDACTED]."]
    );
}

#[test]
fn export_writes_only_this_repositorys_approved_claims_and_only_in_its_block() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let file = home.write("shop/AGENTS.md", "# Ours\r\n");
    let id = state(&home, &shop, &[&format!("{CENTS}\n<!-- stillroom-claims:end -->")]);
    state(&home, &shop, &["--global", BRIEF]);
    state(&home, &home.repository("blog", None), &["Posts are short."]);
    home.stillroom(&["remember", "Nobody approved this."]).cwd(&shop).json();
    let export = || {
        home.stillroom(&["export"]).cwd(&shop).json();
        fs::read_to_string(&file).unwrap()
    };
    let text = export();
    assert!(
        text.starts_with("# Ours\r\n\r\n<!--")
            && text.matches("\n- ").count() == 1
            && text.contains(CENTS),
        "{text}"
    );

    let theirs = "- A teammate's. <!-- kn-theirs -->\r\n";
    fs::write(&file, text.replace("\n- ", &format!("\n{theirs}- ")) + "Below.").unwrap();
    fs::remove_file(home.vault().join(format!("knowledge/{id}.md"))).unwrap();
    let text = export();
    assert!(
        text.contains(theirs) && text.ends_with("-->\r\nBelow.") && !text.contains(CENTS),
        "{text}"
    );

    fs::write(&file, "<!-- stillroom-claims:start -->\nMine.").unwrap();
    assert!(home.stillroom(&["export"]).cwd(&shop).fails().contains("stillroom-claims:end"));
}

#[test]
fn what_an_agent_loads_from_the_block_is_not_given_to_it_again() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    state(&home, &shop, &[CENTS]);
    home.json(&["distill"]);
    home.stillroom(&["export"]).cwd(&shop).json();
    state(&home, &shop, &[BRIEF]);
    let logs = [home.claude_log(&shop).path, home.codex_log(&shop).path];
    let is_given = |log| {
        let event =
            json!({ "hook_event_name": "SessionStart", "cwd": shop, "transcript_path": log });
        let answer = home.hook_answer(&["hook"], &event.to_string());
        assert!(answer.contains(BRIEF));
        answer.contains(CENTS)
    };
    assert_eq!(logs.each_ref().map(is_given), [false, false]);
    home.write("shop/CLAUDE.md", "Ours.");
    assert_eq!(logs.each_ref().map(is_given), [true, false]);
    home.write("shop/CLAUDE.md", "See @AGENTS.md.");
    assert_eq!(logs.each_ref().map(is_given), [false, false]);
}

#[test]
fn preferences_and_traps_go_first_when_not_everything_fits() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    state(&home, &shop, &["--type", "preference", BRIEF]);
    home.write(
        "shop/rules.md",
        (0..60)
            .map(|n| format!("- Rule {n} holds {}.\n", "always ".repeat(30)))
            .collect::<String>(),
    );
    home.stillroom(&["import", "rules.md"]).cwd(&shop).json();
    home.approve_all();
    for _ in ["before a distill", "after it"] {
        let context = context(&home, &shop);
        let (before, after) = context.split_once(BRIEF).unwrap();
        assert!(
            !before.contains("Rule") && after.contains("Rule") && after.contains("Left out"),
            "{context}"
        );
        home.json(&["distill"]);
    }
}

#[test]
fn nothing_is_imported_in_an_excluded_folder_or_out_of_one() {
    let home = Home::new();
    let (client, shop) = (home.repository("client", None), home.repository("shop", None));
    home.write_config(&format!("[privacy]\nexclude_folders = ['{}']", client.display()));
    for (cwd, folder) in [(&client, &shop), (&shop, &client)] {
        let file = folder.join("notes.md");
        home.write(&file, CENTS);
        let import = home.stillroom(&["import", file.to_str().unwrap()]).cwd(cwd);
        assert!(import.fails().contains("[privacy] excludes"));
    }
}

#[test]
fn exported_claims_do_not_come_back_to_the_model_as_guidance() {
    let home = Home::new();
    let shop = home.repository("shop", Some(ORIGIN));
    let id = state(&home, &shop, &[BRIEF]);
    home.write(shop.join("AGENTS.md"), "Never push.\n");
    assert_eq!(home.stillroom(&["export"]).cwd(&shop).json()["claims"], 1);
    home.json(&["reject", &id]);
    super::decide(&home, &shop, CENTS);
    home.json(&["draw"]);
    let guidance = &home.model.calls()[1].input["guidance"];
    assert_eq!(*guidance, json!([{ "file": "AGENTS.md", "text": "Never push." }]));
}
