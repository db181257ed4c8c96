//! Through a link named `knowbrew`, the client is that tool.

use std::{os::unix::fs::symlink, path::PathBuf};

use serde_json::json;

use crate::support::{CLIENT, Home, wait_for};

fn link(home: &Home) -> PathBuf {
    let link = home.join("knowbrew");
    symlink(CLIENT, &link).unwrap();
    link
}

#[test]
fn it_goes_by_that_name() {
    let home = Home::new();
    let knowbrew = link(&home);
    let run = |args: &[&str]| home.program(&knowbrew, args);

    assert_eq!(run(&["-v"]).succeeds(), format!("knowbrew version {}\n", stillroom::VERSION));
    let help = run(&["--help"]).succeeds();
    assert!(help.contains("Usage: knowbrew") && help.contains("distill"), "{help}");
    assert!(!help.contains("daemon"), "{help}");
    for mistake in [&["draw", "--no-such-flag"][..], &["show", "fs-0"]] {
        assert!(run(mistake).fails().starts_with("knowbrew: "), "{mistake:?}");
    }
}

#[test]
fn the_hooks_that_knowbrew_registered_go_on_working() {
    let home = Home::new();
    home.copy_sample("knowbrew-vault", home.vault());
    let knowbrew = link(&home);
    let context = home.program(&knowbrew, &["context"]).succeeds();
    assert!(context.contains("\n# knowbrew session context\n"), "{context}");

    let start = json!({ "hook_event_name": "SessionStart", "cwd": home.path() }).to_string();
    let on_start = || home.program(&knowbrew, &["context", "--hook"]).stdin(&*start);
    wait_for("the hook to answer", || on_start().succeeds() == context);
    assert_eq!(on_start().env("KNOWBREW_INVOCATION_ID", "1").succeeds(), "");

    let stop = json!({ "hook_event_name": "Stop", "transcript_path": "" }).to_string();
    assert_eq!(home.program(&knowbrew, &["draw", "--hook"]).stdin(stop).succeeds(), "");
}

#[test]
fn feedstock_has_only_knowbrews_keys() {
    let home = Home::new();
    home.claude_log(home.path()).turn("Why is the report off?", "Floats.");
    home.json(&["sync"]);
    let keys = |reply: serde_json::Value| {
        itertools::join(reply["results"][0].as_object().unwrap().keys(), " ")
    };
    let knowbrew = link(&home);
    let through_link = || keys(home.program(&knowbrew, &["feedstock"]).json());
    assert_eq!(through_link(), "id timestamp agent session");
    assert_eq!(keys(home.json(&["feedstock"])), "id timestamp agent session summary excerpt");
    home.json(&["draw"]);
    assert_eq!(through_link(), "id timestamp agent session summary");
}
