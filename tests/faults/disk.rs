//! A disk that is full, or that may not be written.

use rustix::process::geteuid;

use super::{
    random,
    world::{STAGES, World, approve_all},
};
use crate::support::{Home, Invocation};

const CLIENT: &str = env!("CARGO_BIN_EXE_stillroom");

/// As on a full disk, a write that would pass the limit is cut short, and the next one fails.
fn with_files_of_at_most(home: &Home, blocks: u32, command: &[&str]) -> Invocation {
    let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" \"$@\"");
    home.program("sh", &[&["-c", &script, CLIENT], command].concat())
}

/// Root writes wherever it likes, unless it gives that right up.
fn bound_by_permissions(home: &Home, command: &[&str]) -> Invocation {
    if !geteuid().is_root() {
        return home.stillroom(command);
    }
    home.program("setpriv", &[&["--bounding-set=-dac_override", CLIENT], command].concat())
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
        approve_all(&home);
    }
    assert!(failures >= STAGES.len());
    world.assert_as_if_undisturbed(&home);
}

#[test]
fn a_read_only_vault_still_answers_spends_nothing_and_catches_up() {
    let mut world = World::new();
    let home = world.installation();
    world.grow(6);
    let claims = super::world::finish(&home).claims.len();
    let chmod = |mode| home.program("chmod", &["-R", mode, "."]).cwd(home.vault()).succeeds();
    chmod("a-w");
    bound_by_permissions(&home, &["daemon", "restart"]).succeeds();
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
