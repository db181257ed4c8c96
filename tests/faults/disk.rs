//! A disk that is full, or that may not be written.

use serde_json::Value;

use super::{
    random,
    world::{STAGES, World, finish},
};
use crate::support::{CLIENT, Home, Invocation};

/// As on a full disk, a write that would pass the limit is cut short, and the next one fails.
fn with_files_of_at_most(home: &Home, blocks: u32, command: &[&str]) -> Invocation {
    let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\"");
    home.program("sh", &[&["-c", &script, CLIENT], command].concat())
}

#[test]
fn a_full_disk_is_reported_and_loses_nothing() {
    let (mut world, mut random) = (World::new(), random());
    let (home, mut failures) = (world.installation(), 0);
    for stage in STAGES {
        world.grow(8);
        for most_blocks in [8, 200, 800] {
            home.json(&["daemon", "stop"]);
            let outcome = with_files_of_at_most(&home, random.u32(1..most_blocks), stage).run();
            failures += usize::from(outcome.code != Some(0));
            let names_the_cause =
                ["disk", "too large"].iter().any(|it| outcome.stderr.contains(it));
            assert!(outcome.code == Some(0) || names_the_cause, "{outcome:#?}");
        }
        home.json(&["daemon", "restart"]);
        home.json(stage);
        home.approve_all();
    }
    assert!(failures >= STAGES.len());
    world.assert_as_if_undisturbed(&home);
}

#[test]
fn a_daemon_that_cannot_write_at_all_names_the_disk() {
    let home = Home::new();
    home.daemon();
    home.json(&["daemon", "stop"]);
    let message = with_files_of_at_most(&home, 0, &["search", "okapi"]).fails();
    assert!(message.contains("the disk that holds") && message.contains("is full"), "{message}");
}

#[test]
fn a_wiki_that_cannot_be_indexed_is_searched_as_it_stood() {
    let home = Home::new();
    let shop = home.repository("shop", None);
    let run = |args: &[&str]| home.stillroom(args).cwd(&shop).run();
    home.write("shop/.almanac/pages/first.md", "okapi");
    assert_eq!(run(&["almanac", "search", "okapi"]).stdout, "first\n");
    home.json(&["daemon", "stop"]);
    with_files_of_at_most(&home, 400, &["daemon", "start"]).succeeds();
    let words: String = (0..100_000).map(|number| format!("w{number} ")).collect();
    home.write("shop/.almanac/pages/second.md", words);
    for search in [&["almanac", "search", "okapi"][..], &["search", "okapi"]] {
        let found = run(search);
        assert!(found.stdout.contains("first"), "{found:#?}");
        assert!(found.stderr.contains("latest edits are not searched"), "{found:#?}");
    }
}

#[test]
fn doctor_fails_on_a_full_disk() {
    let home = Home::new();
    let disk = |doctor: Invocation| {
        let report: Value = serde_json::from_str(&doctor.run().stdout).unwrap();
        let mut checks = report["checks"].as_array().unwrap().iter();
        checks.find(|check| check["name"] == "disk").unwrap()["status"].clone()
    };
    assert_eq!(disk(home.stillroom(&["doctor"])), "ok");
    home.json(&["daemon", "stop"]);
    assert_eq!(disk(with_files_of_at_most(&home, 1_000, &["doctor"])), "fail");
}

#[test]
fn a_read_only_vault_still_answers_spends_nothing_and_catches_up() {
    let mut world = World::new();
    let home = world.installation();
    world.grow(6);
    let claims = finish(&home).claims.len();
    let chmod = |mode| home.program("chmod", &["-R", mode, "."]).cwd(home.vault()).succeeds();
    chmod("a-w");
    home.stillroom_bound_by_modes(&["daemon", "restart"]).succeeds();
    world.grow(6);
    let calls = home.model.calls().len();

    home.json(&["sync"]);
    assert_eq!(home.json(&["knowledge"])["total"], claims);
    let id = home.json(&["knowledge"])["results"][0]["id"].take();
    for command in [&["draw"][..], &["reject", id.as_str().unwrap()]] {
        let error = home.fails(command);
        assert!(error.contains(home.vault().to_str().unwrap()), "{error}");
    }
    assert_eq!(home.model.calls().len(), calls);

    chmod("u+w");
    world.assert_as_if_undisturbed(&home);
}
