use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::{assert_absent, assert_not_served, delete_index, found, holders, turns};
use crate::support::{Fault, Home, Log, column, wait_for};

#[test]
fn a_forgotten_turn_leaves_every_byte_and_no_rescan_brings_it_back() {
    let home = Home::new();
    home.write_config("[index]\narchive = true");
    let (log, fork) = (home.claude_log("/repo"), home.claude_log("/repo"));
    log.turn("Plan the release", "Planned.").turn("The code is zqvault7", "So, zqvault7.");
    fork.append(&fs::read_to_string(&log.path).unwrap().replace(&log.session, &fork.session));
    assert_eq!(turns(&home), 2);
    assert_ne!(holders(&home.state(), "zqvault7"), [""; 0]);
    let id = found(&home, "zqvault7").remove(0);

    assert_eq!(home.json(&["forget", "--dry-run", &id])["dry_run"], true);
    assert_eq!(turns(&home), 2);
    let reply = home.json(&["forget", "--yes", &id[..11]]);

    assert_eq!([&reply["turns"], &reply["sessions"]], [1, 1], "a copy is no second turn");
    assert_absent(&home.state(), "qvault7");
    assert_ne!(reply["ledger_rows"], json!([]));
    assert_absent(&home.join(".llm"), "qvault7");
    assert_ne!(holders(&home.join(".llm"), "Plan the release"), [""; 0]);

    // The turn goes on, its log is read again, and then the index and the ledger are rebuilt.
    log.remark("Still zqvault7.");
    assert_eq!(turns(&home), 1);
    assert_absent(&home.state(), "qvault7");
    log.turn("Tag it", "Tagged.");
    delete_index(&home);
    fs::remove_dir_all(home.join(".llm")).unwrap();
    assert_eq!(turns(&home), 2);
    assert_absent(&home.state(), "qvault7");
    assert_eq!(holders(&home.join(".llm"), "The code is"), [""; 0]);
    assert_ne!(holders(&home.join(".llm"), "Tag it"), [""; 0]);
}

#[test]
fn a_short_id_means_its_session_also_where_a_ledger_row_goes_by_it() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    log.turn("The code is zqvault7", "Noted.");
    home.stillroom(&["ledger", "append", &log.session[..8], "zqvault7 by hand"]).succeeds();
    assert_eq!(turns(&home), 1);

    assert_eq!(home.json(&["forget", "--yes", &log.session[..8]])["turns"], 1);

    assert_absent(&home.state(), "qvault7");
    assert_absent(&home.join(".llm"), "qvault7");
}

/// Two sessions have decided one thing, and the first another as well. All is distilled.
fn learned(home: &Home) -> Log {
    let shop = home.repository("shop", Some("git@example.com:acme/shop.git"));
    let log = home.codex_log(&shop);
    log.turn("Decision: The code is zqvault7.", "Understood.");
    log.turn("Decision: Tabs are used.", "Understood.");
    home.json(&["draw"]);
    home.json(&["brew"]);
    home.claude_log(&shop).turn("Decision: Tabs are used.", "Understood.");
    home.json(&["draw"]);
    home.json(&["brew"]);
    home.approve_all();
    home.json(&["distill"]);
    log
}

fn markdown(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = WalkDir::new(folder).into_iter().flatten().map(|it| it.into_path());
    let notes = paths.filter(|path| path.extension().is_some_and(|it| it == "md"));
    notes.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn notes_and_rows_go_with_their_turns_and_so_do_their_conflict_copies() {
    for by in ["--session", "--repo"] {
        let home = Home::new();
        let log = learned(&home);
        for (path, bytes) in markdown(home.path()) {
            if String::from_utf8_lossy(&bytes).contains("zqvault7") {
                fs::write(path.with_extension("sync-conflict-20260101-1-A.md"), bytes).unwrap();
            }
        }

        home.json(&["forget", "--yes", by, if by == "--repo" { "shop" } else { &log.session }]);

        for folder in [home.vault(), home.state(), home.join(".llm")] {
            assert_absent(&folder, "qvault7");
        }
        assert_eq!(home.json(&["status"])["warnings"].to_string().matches("vault").count(), 0);
    }
}

#[test]
fn a_claim_with_other_evidence_loses_only_its_quote() {
    let home = Home::new();
    let log = learned(&home);

    let reply = home.json(&["forget", "--yes", &log.session]);

    assert_eq!(column(&reply["claims"], "claim"), ["The code is zqvault7."]);
    assert_eq!(column(&home.json(&["knowledge"])["results"], "claim"), ["Tabs are used."]);
    let note = fs::read_to_string(column(&reply["trimmed_claims"], "path")[0]).unwrap();
    for feedstock in reply["feedstocks"].as_array().unwrap() {
        let id = Path::new(feedstock.as_str().unwrap()).file_stem().unwrap();
        assert!(!note.contains(id.to_str().unwrap()), "{note}");
    }
    assert!(note.matches("\n> ").count() == note.matches("\nSaid by").count(), "{note}");
}

#[test]
fn files_that_another_machine_brings_back_are_not_served() {
    let home = Home::new();
    let log = learned(&home);
    let saved = markdown(home.path());
    home.json(&["forget", "--yes", &log.session]);

    saved.iter().for_each(|(path, bytes)| drop(home.write(path, bytes)));
    log.turn("More about zqvault7", "Yes.");

    assert_eq!(turns(&home), 1);
    assert_not_served(&home, "shop", "zqvault7");
    assert!(home.json(&["status"])["warnings"].to_string().contains("was forgotten"));
    home.json(&["forget", "--yes", &log.session]);
    assert_absent(&home.vault(), "qvault7");
}

#[test]
fn a_later_import_into_another_agent_does_not_bring_a_turn_back() {
    let home = Home::new();
    home.copy_sample("codex-import/claude", ".claude");
    home.json(&["sync", "--all"]);
    home.json(&["forget", "--yes", &found(&home, "bisque")[0]]);

    home.copy_sample("codex-import/codex", ".codex");
    home.json(&["sync", "--all"]);
    assert_eq!(found(&home, "bisque"), [""; 0]);
}

#[test]
fn an_address_takes_the_turns_from_before_its_remote_was_renamed() {
    let home = Home::new();
    let shop = home.repository("shop", Some("git@example.com:acme/old"));
    home.claude_log(&shop).turn("One", "Yes.");
    assert_eq!(turns(&home), 1);
    home.git(&shop, &["remote", "set-url", "origin", "git@example.com:acme/new"]);
    home.claude_log(&shop).turn("Two", "Yes.");

    assert_eq!(home.json(&["forget", "--yes", "--repo", "example.com/acme/new"])["turns"], 2);
}

#[test]
fn a_title_in_a_later_turn_does_not_keep_a_forgotten_turns_words() {
    let home = Home::new();
    let log = home.claude_log("/repo");
    let title =
        json!({ "type": "ai-title", "aiTitle": "About zqvault7", "sessionId": log.session });
    log.turn("The code is zqcode", "Yes.").turn("Next", "Yes.").append(&format!("{title}\n"));
    assert_eq!(turns(&home), 2);
    let titles = || home.json(&["session", "list"]).to_string();
    assert!(titles().contains("zqvault7"));

    home.json(&["forget", "--yes", &found(&home, "zqcode")[0]]);
    assert!(!titles().contains("zqvault7"));
    delete_index(&home);
    assert_eq!((turns(&home), titles().contains("zqvault7")), (1, false));
}

#[test]
fn nothing_goes_without_a_yes_or_from_an_agents_shell() {
    let home = Home::new();
    home.claude_log("/repo").turn("One", "Yes.");

    let unasked = home.stillroom(&["forget", "--repo", "/repo"]).stdin("yes\n").fails();
    assert!(
        unasked.contains("/repo and the folders below") && unasked.contains("--yes"),
        "{unasked}"
    );
    let by_agent = home.stillroom(&["forget", "--yes", "--repo", "/repo"]).env("CLAUDECODE", "1");
    assert!(by_agent.fails().contains("agent's shell"));
    assert_eq!(turns(&home), 1);
}

#[test]
fn a_folder_never_stands_for_the_repository_around_it_or_for_another_clone() {
    let home = Home::new();
    let [one, other] = ["one", "other"].map(|it| home.repository(it, Some("git@example.com:a/b")));
    fs::create_dir(one.join("api")).unwrap();
    for folder in [one.join("api"), one.clone(), other] {
        home.claude_log(folder).turn("Hello", "Yes.");
    }
    for (folder, left) in [("one/api", 2), ("one", 1)] {
        home.json(&["forget", "--yes", "--repo", folder]);
        assert_eq!(turns(&home), left);
    }
}

#[test]
fn a_repository_or_a_date_is_forgotten_up_to_now_and_later_work_is_kept() {
    let home = Home::new();
    let shop = home.repository("shop", Some("git@example.com:acme/shop.git"));
    let (tree, blog) = (home.worktree(&shop, "fix"), home.repository("blog", None));
    home.claude_log(&shop).turn("One zqcart", "Yes.");
    home.codex_log(&tree).turn("Two zqcart", "Yes.");
    let log = home.claude_log(&blog);
    log.turn("Three", "Yes.");

    assert_eq!(
        home.json(&["forget", "--yes", "--repo", "example.com/acme", "--dry-run"])["turns"],
        2
    );
    let reply = home.json(&["forget", "--yes", "--repo", "shop"]);
    assert_eq!([&reply["turns"], &reply["other_folders"]], [&json!(1), &json!([tree])]);
    assert_eq!(home.json(&["forget", "--yes", "--repo", "fix"])["turns"], 1);
    assert_eq!(turns(&home), 1);
    assert_absent(&home.state(), "qcart");

    assert_eq!(home.json(&["forget", "--yes", "--before", "2001-01-01"])["turns"], 0);
    assert_eq!(home.json(&["forget", "--yes", "--before", "2999-01-01"])["turns"], 1);
    let later = home.claude_log(&shop);
    later.turn("Four", "Yes.");
    let text = fs::read_to_string(&later.path).unwrap();
    fs::write(&later.path, text.replace(r#""timestamp":"20"#, r#""timestamp":"21"#)).unwrap();
    assert_eq!(turns(&home), 1);
}

#[test]
fn a_captures_transcript_goes_too_and_a_database_that_was_set_aside_is_named() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    home.stillroom(&["almanac", "init"]).cwd(&shop).succeeds();
    let logs = ["Kept", "Gone"].map(|said| {
        let log = home.claude_log(&shop);
        log.turn(said, "Yes.");
        home.stillroom(&["almanac", "capture", "--session", &log.session]).cwd(&shop).succeeds();
        log
    });
    let [kept, gone] =
        logs.each_ref().map(|log| shop.join(format!(".almanac/.capture-{}.log", log.session)));
    let aside = home.write(home.state().join("durable.sqlite.corrupt-1"), "Gone");
    let index = home.write(home.state().join("index.sqlite.corrupt-1"), "Gone");

    let plan = home.json(&["forget", "--dry-run", &logs[1].session]);
    assert_eq!([&plan["transcripts"], &plan["set_aside"]], [&json!([gone]), &json!([aside])]);
    assert!(gone.exists());

    home.json(&["forget", "--yes", &logs[1].session]);
    assert_eq!(
        [kept.exists(), gone.exists(), aside.exists(), index.exists()],
        [true, false, true, false]
    );
}

#[test]
fn subagents_go_with_their_session_and_are_not_counted() {
    let home = Home::new();
    home.copy_sample("codex", ".codex");
    let (parent, subagent) = ("01a2acfc-faec", "01a2acfd-0560");
    let before = turns(&home);
    assert_eq!(home.json(&["forget", "--dry-run", subagent])["sessions"], 1);

    let reply = home.json(&["forget", "--yes", parent]);

    assert_eq!([&reply["turns"], &reply["sessions"]], [before - turns(&home), 1]);
    assert_eq!(home.json(&["forget", "--yes", subagent])["turns"], 0);
}

#[test]
fn a_draw_drops_its_call_about_a_forgotten_turn_and_goes_on_with_the_rest() {
    for task in ["draft", "extract"] {
        let home = Home::new();
        let shop = home.repository("shop", None);
        let log = home.claude_log(&shop);
        log.turn("Decision: The code is zqvault7.", "Understood.");
        log.turn("Decision: Tabs are used.", "Understood.");
        assert_eq!(turns(&home), 2);
        let id = found(&home, "zqvault7").remove(0);
        home.model.misbehave(move |input| {
            (input["task"] == task && input.to_string().contains("zqvault7")).then_some(Fault::Hang)
        });

        let draw = home.stillroom(&["draw"]).spawn();
        wait_for("the call", || hung_calls(&home) == 1);
        home.json(&["forget", "--yes", &id]);

        let report: Value = serde_json::from_str(&draw.wait().stdout).unwrap();
        assert_eq!([&report["knowledge_created"], &report["feedstocks_failed"]], [1, 0]);
        assert_eq!(hung_calls(&home), 1);
        assert_absent(&home.vault(), "qvault7");
        assert_absent(&home.state(), "qvault7");
    }
}

#[test]
fn a_capture_is_undone_when_its_session_is_forgotten_and_only_then() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    home.stillroom(&["almanac", "init"]).cwd(&shop).succeeds();
    let (log, other) = (home.claude_log(&shop), home.claude_log(&shop));
    log.turn("The code is zqvault7", "Yes.");
    other.turn("Another matter", "Yes.");
    home.model.misbehave(|input| (input["task"] == "reviewer").then_some(Fault::Hang));
    let capture = ["almanac", "capture", "--session", &log.session];
    let capture = home.stillroom(&capture).cwd(&shop).spawn();
    wait_for("the review", || hung_calls(&home) == 1);

    home.json(&["forget", "--yes", &other.session]);
    assert_ne!(holders(&shop.join(".almanac/pages"), "zqvault7"), [""; 0]);
    home.json(&["forget", "--yes", &log.session]);

    assert_absent(&shop, "qvault7");
    assert_absent(&home.state(), "qvault7");
    let said = capture.wait().stderr;
    assert!(said.contains("forgotten meanwhile"), "{said}");
}

fn hung_calls(home: &Home) -> usize {
    home.model.calls().iter().filter(|call| call.fault == Some(Fault::Hang)).count()
}

#[test]
fn a_wrong_target_is_refused_and_nothing_goes() {
    let home = Home::new();
    home.claude_log("/repo").turn("One", "Yes.").turn("Two", "Yes.");
    for (args, said) in [
        (&["forget"][..], "required"),
        (&["forget", "fs-"], "several"),
        (&["forget", ""], "no session or turn"),
        (&["forget", "nothing"], "no session or turn"),
        (&["forget", "--repo", "/elsewhere"], "no turn is known"),
        (&["forget", "--repo", ""], "empty"),
        (&["forget", "fs-1", "--before", "1d"], "cannot be used with"),
    ] {
        let error = home.fails(args);
        assert!(error.contains(said), "{args:?}: {error}");
    }
    assert_eq!(turns(&home), 2);
}
