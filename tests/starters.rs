//! The daemon is the same whoever starts it: a service, a shell, a script or a hook.

use std::fs;

use serde_json::{Value, json};

use crate::support::{CLIENT, Home, Invocation, Log, column, wait_for};

fn places(status: Invocation) -> [Value; 4] {
    let mut status = status.json();
    ["config", "vault", "ledger", "sources"].map(|key| status[key].take())
}

#[test]
fn what_init_chose_holds_for_a_starter_with_no_variables_or_with_others() {
    let home = Home::new();
    let own = |args: &[&str]| {
        let command = home.stillroom(args).env("XDG_CONFIG_HOME", home.join("dotfiles"));
        let command = command.env("XDG_DATA_HOME", home.join("data"));
        command.env("META_LEDGER_ROOT", "~/ledger").env("CLAUDE_CONFIG_DIR", "~/work")
    };
    own(&["init", "--yes", "--service=no"]).succeeds();
    let chosen = places(own(&["status"]));
    assert_eq!(chosen[0], json!(home.join("dotfiles/stillroom/config.toml")));
    assert_eq!(chosen[2], json!(home.join("ledger")));

    home.json(&["daemon", "restart"]);
    assert_eq!(places(home.stillroom(&["status"])), chosen);

    home.json(&["daemon", "stop"]);
    let other = home.write("other.toml", "root = '~/elsewhere'");
    let script = || home.stillroom(&["status"]).env("STILLROOM_CONFIG", &other);
    assert_eq!(places(script().env("META_LEDGER_ROOT", "~/team")), chosen);
    assert!(script().run().stderr.contains("this shell's config is not in force"));

    home.stillroom(&["daemon", "restart"]).env("STILLROOM_CONFIG", &other).succeeds();
    assert_eq!(home.json(&["status"])["vault"], json!(home.join("elsewhere")));
}

#[test]
fn without_init_the_first_shells_config_stays_and_one_calls_ledger_does_not() {
    let home = Home::new();
    let config = home.write("mine.toml", "");
    let first = home.stillroom(&["status"]).env("STILLROOM_CONFIG", &config);
    let first = places(first.env("META_LEDGER_ROOT", "~/team"));
    assert_eq!((&first[0], &first[2]), (&json!(config), &json!(home.join(".llm/ag-ledger"))));
    home.json(&["daemon", "stop"]);
    assert_eq!(places(home.stillroom(&["status"])), first);
}

#[test]
fn a_profile_that_a_hook_names_is_followed_unless_the_config_lists_the_sources() {
    let home = Home::new();
    home.claude_log("/app").prompt("main").answer("Done.");
    let second = Log::claude(&home.join("second/projects"), "/app".as_ref());
    second.prompt("second").answer("Done.");
    let stop = json!({ "hook_event_name": "Stop", "transcript_path": second.path });
    home.daemon();
    wait_for("the profile to be followed", || {
        home.stillroom(&["hook"]).stdin(stop.to_string()).succeeds();
        home.json(&["sync"])["turns"] == 2
    });
    let followed = home.join("second/projects");
    let is_followed =
        || column(&home.json(&["status"])["sources"], "path").contains(&followed.to_str().unwrap());
    home.json(&["daemon", "restart"]);
    assert!(is_followed());
    home.write_config("[[sources]]\nagent = 'claude'\npaths = ['~/.claude/projects']");
    assert!(!is_followed());
}

#[test]
fn the_daemon_keeps_no_descriptor_of_its_starter() {
    let home = Home::new();
    // The run ends only once every copy of its stdout is closed.
    home.program("sh", &["-c", r#"exec 3>&1 9>&2; "$0" daemon start"#, CLIENT]).succeeds();
}

#[test]
fn a_hook_from_any_folder_runs_and_is_recognised() {
    for name in ["a=b", "o'brien $HOME"] {
        let home = Home::new();
        let (folder, state) = (home.join(name), home.join("state"));
        fs::create_dir(home.join(".claude")).unwrap();
        fs::create_dir(&folder).unwrap();
        home.copy_binaries();
        home.program("mv", &["stillroom", "stillroomd", name]).succeeds();
        let run = |args: &[&str]| {
            home.program(folder.join("stillroom"), args).env("STILLROOM_STATE_DIR", &state).json()
        };
        run(&["init", "--yes", "--service=no"]);
        let settings = fs::read_to_string(home.join(".claude/settings.json")).unwrap();
        let settings: Value = serde_json::from_str(&settings).unwrap();
        let command = settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
        home.program("sh", &["-c", command]).stdin("{}").succeeds();
        run(&["uninstall", "--yes"]);
        assert!(!home.join(".claude/settings.json").exists());
    }
}
