//! Whatever goes wrong in a stage, the vault stays valid and the next run finishes the work once.

use rustix::process::{Signal, kill_process};

use super::files_under;
use crate::support::{Fault, Home, wait_for};

const REPOSITORIES: [&str; 2] = ["blog", "shop"];
const TOPICS: [&str; 3] = ["Amounts", "Dates", "Names"];
const CLAIMS: usize = REPOSITORIES.len() * TOPICS.len();

/// Each decision is followed by a turn that settles nothing.
fn home_with_history(config: &str) -> Home {
    let home = Home::new();
    home.write_config(config);
    for name in REPOSITORIES {
        let origin = format!("https://git.example.com/acme/{name}.git");
        let log = home.claude_log(home.repository(name, Some(&origin)));
        for topic in TOPICS {
            log.turn(&format!("Decision: {topic} in {name} are text."), "Understood.");
            log.turn("Run the tests.", "They pass.");
        }
    }
    home
}

#[track_caller]
fn assert_valid(home: &Home) {
    let status = home.json(&["status"]);
    assert_eq!(status["warnings"].as_array().unwrap().len(), 0, "{status:#}");
    assert_eq!(status["budget"]["parked"].as_array().unwrap().len(), 0, "{status:#}");
}

#[track_caller]
fn assert_finished(home: &Home) {
    assert_valid(home);
    let notes = |folder| files_under(&home.vault().join(folder));
    assert_eq!((notes("feedstocks").len(), notes("knowledge").len()), (2 * CLAIMS, CLAIMS));
    assert_eq!(home.json(&["knowledge"])["total"], CLAIMS);
    assert_eq!(notes("documents").concat().matches("are text.").count(), CLAIMS);
}

/// Runs each stage with the fault on every call or every second one, and then without it.
fn survives(fault: Fault) {
    for every in [1, 2] {
        let home = home_with_history("");
        for stage in ["draw", "brew", "distill"] {
            // The short timeout is for the faulty run alone, so that a slow machine fails nothing.
            home.write_config(if fault == Fault::Hang { "llm.timeout = '500ms'" } else { "" });
            let mut calls = 1..;
            home.model.misbehave(move |_| (calls.next()? % every == 0).then_some(fault));
            home.json(&[stage]);
            assert_valid(&home);

            home.write_config("");
            home.model.recover();
            let report = home.json(&[stage]);
            assert!(report["failures"].is_null(), "{stage}, 1 call in {every}: {report:#}");
            home.approve_all();
        }
        assert!(home.model.calls().iter().any(|call| call.fault.is_some()));
        assert_finished(&home);
    }
}

#[test]
fn a_rate_limit_loses_nothing() {
    survives(Fault::Status(429));
}

#[test]
fn a_server_error_loses_nothing() {
    survives(Fault::Status(500));
}

#[test]
fn garbage_loses_nothing() {
    survives(Fault::Garbage);
}

#[test]
fn a_cut_off_answer_loses_nothing() {
    survives(Fault::CutOff);
}

#[test]
fn a_hang_loses_nothing() {
    survives(Fault::Hang);
}

/// The answer is well formed, so its turns are done: the claims are counted, and not asked for again.
#[test]
fn invented_quotes_are_dropped_and_counted() {
    let home = home_with_history("");
    home.model.misbehave(|_| Some(Fault::InventedQuote));
    assert_eq!(home.json(&["draw"])["knowledge_dropped"], CLAIMS);
    assert_valid(&home);
    assert!(files_under(&home.vault().join("knowledge")).is_empty());
    assert_eq!(home.json(&["draw"])["turns_selected"], 0);
}

#[test]
fn a_kill_in_the_middle_of_each_task_loses_nothing() {
    let home = home_with_history("[draw]\nconcurrency = 1");
    // For each task, how many of its calls are answered before the kill.
    for (stage, tasks) in [
        ("draw", &[("draft", 0), ("extract", 0)][..]),
        ("brew", &[("brew", 1)]),
        ("distill", &[("generate", 1)]),
    ] {
        for &(task, answered) in tasks {
            let daemon = home.daemon();
            let mut calls = 0..;
            home.model.misbehave(move |input| {
                (input["task"] == task && calls.next()? >= answered).then_some(Fault::Hang)
            });
            let run = home.stillroom(&[stage]).spawn();
            let hangs = || home.model.calls().into_iter().filter(|call| call.fault.is_some());
            wait_for(task, || hangs().any(|call| call.input["task"] == task));
            kill_process(daemon, Signal::KILL).unwrap();
            assert_eq!(run.wait().code, Some(1));
            assert_valid(&home);
        }
        home.model.recover();
        home.json(&[stage]);
        home.approve_all();
    }
    assert_finished(&home);
}
