use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use super::{assert_absent, assert_not_served, delete_index, found, turns};
use crate::support::Home;

#[test]
fn nothing_is_kept_or_sent_of_an_excluded_place() {
    let home = Home::new();
    home.write_config(
        "[privacy]\nexclude_folders = ['~/client']\nexclude_repositories = ['example.com/acme']",
    );
    let client = home.repository("client/app", None);
    let tree = home.worktree(&client, "elsewhere");
    let payroll = home.repository("payroll", Some("git@example.com:Acme/payroll.git"));
    let logs = [home.claude_log(&client), home.codex_log(&tree), home.claude_log(&payroll)];
    for log in &logs {
        log.turn("Decision: use zqhidden", "Done, zqhidden.");
    }
    home.claude_log(home.join("clients")).turn("In the open", "Yes.");

    assert_eq!(turns(&home), 1);
    logs[0].prompt("And again zqhidden");
    assert_eq!(turns(&home), 1);
    home.json(&["draw"]);

    for folder in [home.state(), home.vault(), home.join(".llm")] {
        assert_absent(&folder, "qhidden");
    }
    let sent: String = home.model.calls().iter().map(|call| call.input.to_string()).collect();
    assert!(sent.contains("In the open") && !sent.contains("zqhidden"), "{sent}");
}

#[test]
fn a_new_exclusion_clears_the_index_and_lifting_it_brings_the_turns_back() {
    let home = Home::new();
    home.claude_log("/client").turn("About zqhidden", "Yes.");
    assert_eq!(turns(&home), 1);

    home.write_config("[privacy]\nexclude_folders = ['/client']");
    assert_eq!(turns(&home), 0);
    assert_absent(&home.state(), "qhidden");

    home.write_config("");
    assert_eq!(turns(&home), 1);
    assert_eq!(found(&home, "zqhidden").len(), 1);
}

#[test]
fn what_was_learned_in_a_place_is_withheld_while_it_is_excluded() {
    let home = Home::new();
    let log = home.claude_log(home.repository("client", None));
    log.turn("Decision: Pay is zqhidden.", "Yes.");
    home.json(&["draw"]);
    home.json(&["brew"]);
    home.approve_all();
    home.json(&["distill"]);
    log.turn("Decision: Bonuses are zqhidden too.", "Yes.");
    home.json(&["draw"]);
    let calls = home.model.calls().len();

    home.write_config("[privacy]\nexclude_folders = ['~/client']");
    assert_not_served(&home, "client", "zqhidden");
    delete_index(&home);
    assert_not_served(&home, "client", "zqhidden");
    for stage in ["draw", "brew", "distill"] {
        home.json(&[stage]);
    }
    assert_eq!(home.model.calls().len(), calls);
    assert!(
        home.stillroom(&["remember", "More"]).cwd(home.join("client")).fails().contains("excludes")
    );

    home.write_config("");
    assert_eq!(home.json(&["knowledge"])["results"][0]["claim"], "Pay is zqhidden.");
}

#[test]
fn a_repository_is_excluded_by_any_address_that_it_has_or_had() {
    let home = Home::new();
    home.write(".gitconfig", "[include]\n\tpath = aliases");
    home.write("aliases", "[url \"https://example.com/\"]\n\tinsteadOf = ex:");
    home.write(".ssh/config", "Host work\n  HostName example.com");
    let aliased = home.repository("aliased", Some("ex:acme/a.git"));
    let by_ssh = home.repository("by-ssh", Some("git@work:acme/b.git"));
    let [renamed, moved] = ["c", "d"].map(|it| home.repository(it, Some("git@example.com:acme/c")));
    home.git(&renamed, &["remote", "rename", "origin", "upstream"]);
    home.claude_log(&moved).turn("Earlier zqhidden", "Yes.");
    assert_eq!(turns(&home), 1);
    home.git(&moved, &["remote", "set-url", "origin", "git@example.org:new/home"]);

    home.write_config("[privacy]\nexclude_repositories = ['example.com/acme']");
    for folder in [aliased, by_ssh, renamed, moved] {
        home.claude_log(folder).turn("About zqhidden", "Yes.");
    }

    assert_eq!(turns(&home), 0);
    assert_eq!(home.json(&["status"])["warnings"], serde_json::json!([]));
}

#[test]
fn new_turns_wait_while_their_repository_cannot_be_read() {
    let home = Home::new();
    home.write_config("[privacy]\nexclude_repositories = ['example.com/acme/payroll']");
    let configs = ["payroll", "open"].map(|name| {
        let repository = home.repository(name, Some(&format!("git@example.com:acme/{name}")));
        home.claude_log(&repository).turn(&format!("About zq{name}"), "Yes.");
        repository.join(".git/config")
    });
    let set_modes = |mode| {
        configs.iter().for_each(|it| fs::set_permissions(it, Permissions::from_mode(mode)).unwrap())
    };

    set_modes(0o000);
    assert_eq!(home.stillroom_bound_by_modes(&["sync"]).json()["turns"], 0);
    assert!(home.json(&["status"])["warnings"].to_string().contains("wait"));

    set_modes(0o644);
    assert_eq!((turns(&home), found(&home, "zqopen").len()), (1, 1));
    assert_eq!(home.json(&["status"])["warnings"], serde_json::json!([]));
}

#[test]
fn lines_that_a_turn_elsewhere_adds_to_an_excluded_place_are_not_kept() {
    for is_excluded_first in [true, false] {
        let home = Home::new();
        let file = home.repository("payroll", Some("git@example.com:acme/payroll")).join("pay.rs");
        let edit = serde_json::json!({ "file_path": file, "new_string": "let zqsalary = 9;" });
        home.claude_log(home.repository("app", None))
            .prompt("Next door")
            .call("Edit", edit)
            .answer("Done.");
        if !is_excluded_first {
            assert_eq!((turns(&home), found(&home, "zqsalary").len()), (1, 1));
        }
        home.write_config(match is_excluded_first {
            true => "[privacy]\nexclude_repositories = ['example.com/acme']",
            false => "[privacy]\nexclude_folders = ['~/payroll']",
        });
        assert_eq!((turns(&home), found(&home, "zqsalary").len()), (1, 0));
    }
}

#[test]
fn a_folders_exclusion_follows_its_repository_when_it_is_moved() {
    let home = Home::new();
    home.write_config("[privacy]\nexclude_folders = ['~/client']");
    let (old, new) = (home.repository("client/app", None), home.join("app"));
    home.claude_log(&old).turn("One", "Yes.");
    assert_eq!(turns(&home), 0);

    fs::rename(old, &new).unwrap();
    home.claude_log(&new).turn("Two", "Yes.");
    assert_eq!(turns(&home), 0);
}

#[test]
fn the_claims_of_a_session_that_began_in_an_excluded_place_are_withheld() {
    let home = Home::new();
    let (client, app) = (home.repository("client", None), home.repository("app", None));
    let log = home.claude_log(&client);
    log.turn("Hello", "Yes.");
    let first = fs::read_to_string(&log.path).unwrap();
    log.turn("Decision: Pay is zqhidden.", "Yes.");
    let second = &fs::read_to_string(&log.path).unwrap()[first.len()..];
    let moved = second.replace(client.to_str().unwrap(), app.to_str().unwrap());
    fs::write(&log.path, first + &moved).unwrap();
    home.json(&["draw"]);
    home.json(&["brew"]);
    home.approve_all();

    home.write_config("[privacy]\nexclude_folders = ['~/client']");
    assert_not_served(&home, "app", "zqhidden");
}

#[test]
fn an_exclusion_that_matches_nothing_is_named() {
    let home = Home::new();
    home.write_config(
        "[privacy]\nexclude_folders = ['~/payrol']\nexclude_repositories = ['example.com/acmee']",
    );
    let warnings = home.json(&["status"])["warnings"].to_string();
    assert!(warnings.contains("payrol") && warnings.contains("acmee"), "{warnings}");
}

#[test]
fn a_place_stays_excluded_when_a_pattern_hides_its_name() {
    let home = Home::new();
    home.write_config(
        "[privacy]\npatterns = ['acme']\nexclude_folders = ['/work/acme']\n\
         exclude_repositories = ['example.com/acme']",
    );
    let payroll = home.repository("payroll", Some("git@example.com:acme/payroll.git"));
    home.claude_log("/work/acme/app").turn("About zqhidden", "Yes.");
    home.claude_log(&payroll).turn("About zqhidden", "Yes.");
    home.claude_log("/work/open").turn("In the open", "Yes.");

    assert_eq!(turns(&home), 1);
    assert_absent(&home.join(".llm"), "qhidden");
}

#[test]
fn a_wiki_in_an_excluded_place_answers_only_to_its_own_commands() {
    let home = Home::new();
    home.write_config(
        "[privacy]\nexclude_folders = ['~/client']\nexclude_repositories = ['example.com/acme']",
    );
    let client = home.repository("client/app", None);
    let payroll = home.repository("payroll", Some("git@example.com:acme/payroll.git"));
    let open = home.repository("open", None);
    for (place, word) in [(&client, "zqhidden"), (&payroll, "zqhidden"), (&open, "daylight")] {
        home.stillroom(&["almanac", "init"]).cwd(place).succeeds();
        home.write(place.join(".almanac/pages/tariffs.md"), format!("# Tariffs\n\n{word}\n"));
    }

    for place in [&client, &open] {
        let reply = home.stillroom(&["search", "tariffs"]).cwd(place).succeeds();
        assert!(reply.contains("daylight") && !reply.contains("zqhidden"), "{reply}");
    }
    assert_absent(&home.state(), "qhidden");
    let asked = home.stillroom(&["almanac", "search", "zqhidden"]).cwd(&client).succeeds();
    assert!(asked.contains("tariffs"), "{asked}");
}

#[test]
fn a_mistaken_privacy_key_is_named() {
    for (key, said) in [
        ("patterns = ['(']", "unclosed group"),
        ("patterns = ['a*']", "empty text"),
        ("exclude_folders = ['~/work/*']", "no wildcard"),
        ("exclude_folders = ['work/app']", "Start it with"),
        ("exclude_folders = ['$HOME/work']", "no variable"),
        ("exclude_folders = ['/home/$USER/work']", "no variable"),
        ("exclude_repositories = ['~/work']", "exclude_folders"),
    ] {
        let home = Home::new();
        home.write_config(&format!("[privacy]\n{key}"));
        let error = home.fails(&["sync"]);
        assert!(error.contains(said), "{key}: {error}");
    }
}

#[test]
fn no_model_is_called_while_a_config_with_privacy_keys_is_broken() {
    let home = Home::new();
    home.claude_log(home.repository("payroll", None)).turn("Decision: Pay is zqhidden.", "Yes.");
    assert_eq!(turns(&home), 1);

    home.write_config("[privacy]\nexclude_repositories = ['team/payroll']");
    assert!(home.fails(&["draw"]).contains("team/payroll"));
    assert!(home.json(&["jobs"])["held"].to_string().contains("team/payroll"));
    assert_eq!(home.model.calls().len(), 0);

    home.write_config("[search]\nfusion = 'best'");
    assert_eq!(home.json(&["draw"])["knowledge_created"], 1);
}
