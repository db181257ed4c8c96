//! SIGKILL at random moments of every stage.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use rustix::process::{Signal, kill_process};
use walkdir::WalkDir;

use super::{
    random, setting,
    world::{STAGES, World},
};
use crate::{
    privacy::holders,
    support::{Home, wait_for},
};

/// Each attempt may run twice as long, so that the kills spread over a stage of any length.
const FIRST_WINDOW: Duration = Duration::from_millis(20);

struct Killer {
    random: fastrand::Rng,
    /// A client with no daemon beside it, which cannot make up for a kill by starting another.
    client: PathBuf,
    kills: u64,
}

impl Killer {
    /// Repeats a command until it ends before the kill does. Only kills that cut it short count.
    fn harass(&mut self, home: &Home, folder: &Path, command: &[&str]) {
        let mut window = FIRST_WINDOW;
        loop {
            let daemon = home.daemon();
            let running = home.program(&self.client, command).cwd(folder).spawn();
            thread::sleep(window.mul_f64(self.random.f64()));
            kill_process(daemon, Signal::KILL).unwrap();
            if running.wait().code == Some(0) {
                return;
            }
            (self.kills, window) = (self.kills + 1, window * 2);
        }
    }
}

/// Kills the daemon while it waits for a model's program, which would then run for ever.
fn orphan_a_child(world: &World, home: &Home) {
    home.write_config(&(world.config() + "llm.backend = 'claude-cli'\ndraw.concurrency = 1"));
    let path = home.install("claude", "cat > /dev/null\nexec 3> ~/pipe\ntouch ~/stuck\nsleep 600");
    let _ = fs::remove_file(home.join("stuck"));
    let reads_until_the_child_is_gone = home.program("cat", &["pipe"]).spawn();
    let daemon = home.daemon();

    let draw = home.stillroom(&["draw"]).env("PATH", path).spawn();
    wait_for("claude to start", || home.join("stuck").exists());
    kill_process(daemon, Signal::KILL).unwrap();
    draw.wait();

    home.write_config(&world.config());
    home.json(&["daemon", "start"]);
    reads_until_the_child_is_gone.wait();
}

/// Whether a temporary file, under our name or `tempfile`'s own, lies anywhere below a folder.
fn has_strays(folder: &Path) -> bool {
    WalkDir::new(folder).min_depth(1).into_iter().flatten().any(|entry| {
        let name = entry.file_name().to_string_lossy();
        name.starts_with(".stillroom-") || name.starts_with(".tmp")
    })
}

#[test]
fn the_next_daemon_sweeps_what_a_kill_left_half_written() {
    let home = Home::new();
    let repository = home.repository("shop", None);
    home.stillroom(&["almanac", "init"]).cwd(&repository).succeeds();
    home.json(&["daemon", "stop"]);
    let in_vault = ["feedstocks/claude/2026/01", "knowledge", ".knowbrew/state/transactions"];
    let elsewhere = [".llm/ag-ledger/state", ".almanac", "shop", "shop/.almanac/pages"];
    let folders = in_vault.map(|it| home.vault().join(it));
    for folder in folders.into_iter().chain(elsewhere.map(|it| home.join(it))) {
        home.write(folder.join(".stillroom-1f-AbCdEf.tmp"), "A whole note.");
    }

    home.json(&["daemon", "start"]);

    wait_for("the sweep", || !has_strays(home.path()));
}

#[test]
fn kills_lose_nothing_double_nothing_and_leave_no_child() {
    let mut world = World::new();
    let home = world.installation();
    home.program("mkfifo", &["pipe"]).succeeds();
    home.stillroom(&["almanac", "init"]).cwd(&world.repositories[0]).succeeds();
    let client = home.copy_binaries();
    fs::remove_file(home.join("stillroomd")).unwrap();
    let mut killer = Killer { client, random: random(), kills: 0 };

    while killer.kills < setting("STILLROOM_TEST_KILLS", 25) {
        world.grow(12);
        let doomed = world.session_to_forget();
        for stage in STAGES {
            match stage {
                ["draw"] => orphan_a_child(&world, &home),
                ["distill"] => home.approve_all(),
                _ => {}
            }
            killer.harass(&home, home.path(), stage);
        }
        let (repository, session) = (&world.repositories[0], world.first_session());
        let capture = ["almanac", "capture", "--session", session];
        killer.harass(&home, repository, &capture);

        killer.harass(&home, home.path(), &["forget", "--yes", &doomed.session]);
        fs::remove_file(&doomed.path).unwrap();
        home.json(&["daemon", "start"]);
        wait_for("the forgotten words to go", || holders(home.path(), "qdoomed").is_empty());
    }

    let pages = fs::read_dir(world.repositories[0].join(".almanac/pages")).unwrap();
    let pages: String = pages.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    let turns = home.json(&["session", "show", world.first_session()])["turn_count"].take();
    assert_eq!(pages.matches("\n- ").count(), turns, "{pages}");

    world.assert_as_if_undisturbed(&home);
    wait_for("the sweep", || !has_strays(home.path()) && !has_strays(&world.repositories[0]));
}
