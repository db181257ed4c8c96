//! File events that run out or overflow, and a clock that jumps.

use std::fs;

use rustix::process::{Signal, kill_process};

use super::world::{World, finish};
use crate::support::{CLIENT, DAEMON, Home, wait_for};

#[track_caller]
fn wait_for_turns(home: &Home, turns: u64) {
    wait_for("the turns to be indexed with no sync", || home.json(&["status"])["turns"] == turns);
}

#[test]
fn a_log_whose_event_was_lost_in_an_overflow_is_found() {
    let home = Home::new();
    let first = home.claude_log("/repo");
    first.turn("One", "Yes.");
    home.json(&["sync"]);
    let daemon = home.daemon();
    let signal = |signal| kill_process(daemon, signal).unwrap();

    signal(Signal::STOP);
    let queue = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap_or_default();
    let litter = first.path.with_file_name("litter.tmp");
    for _ in 0..queue.trim().parse().unwrap_or(16_384_u32).min(100_000) {
        fs::write(&litter, "").and_then(|()| fs::remove_file(&litter)).unwrap();
    }
    home.claude_log("/elsewhere").turn("Two", "Yes.");
    signal(Signal::CONT);

    wait_for_turns(&home, 2);
}

#[test]
#[ignore = "needs Linux with user namespaces"]
fn when_watches_run_out_the_folders_are_polled_and_status_says_so() {
    let mut world = World::new();
    let home = world.installation();
    world.grow(6);
    let script = "echo 1 > /proc/sys/user/max_inotify_watches && exec \"$0\" sync";
    home.program("unshare", &["--map-root-user", "sh", "-c", script, CLIENT]).succeeds();
    assert!(home.json(&["status"])["warnings"].to_string().contains("polled"));

    world.grow(10);
    // Each growth also adds a turn for each of the four other agents.
    wait_for_turns(&home, 16 + 2 * 4);

    home.json(&["daemon", "restart"]);
    world.assert_as_if_undisturbed(&home);
}

#[test]
#[ignore = "needs faketime"]
fn a_clock_that_jumps_both_ways_loses_nothing_and_stalls_nothing() {
    let mut world = World::new();
    let home = world.installation();
    let clock = home.write("clock", "+0");
    // With no FAKETIME the library follows the file. Files keep their real times.
    let start = ["-m", "--exclude-monotonic", "-f", "+0", "env", "-u", "FAKETIME"];
    let daemon = home
        .program("faketime", &[&start[..], &[DAEMON]].concat())
        .env("FAKETIME_TIMESTAMP_FILE", &clock)
        .env("FAKETIME_NO_CACHE", "1")
        .env("NO_FAKE_STAT", "1")
        .spawn();
    wait_for("the daemon to listen", || home.socket().exists());

    for (jump, days) in [("+0", 0), ("+400d", 400), ("-3d", -3), ("+0", 0)] {
        fs::rename(home.write("next", jump), &clock).unwrap();
        world.grow(5);
        finish(&home);
        let jobs = home.json(&["jobs"]);
        let due = stillroom::time::parse(jobs["next"][0]["due_at"].as_str().unwrap()).unwrap();
        let ahead = (due - chrono::Utc::now()).num_hours() - 24 * days;
        assert!(ahead <= 1, "after {jump}, the hourly sync is {ahead} hours away");
    }

    world.assert_as_if_undisturbed(&home);
    home.json(&["daemon", "stop"]);
    daemon.wait();
}
