//! The daemon's life as a client sees it: start, stop, upgrade, and what goes wrong on the way.

use std::{
    collections::HashSet,
    fs,
    os::unix::{fs::PermissionsExt, net::UnixListener},
    path::{Path, PathBuf},
};

use regex::Regex;
use rustix::process::{Signal, kill_process};
use serde_json::json;
use tokio_stream::StreamExt;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};
use walkdir::WalkDir;

use crate::support::{CLIENT, DAEMON, Home, pid, wait_for};

fn lock_is_free(home: &Home) -> bool {
    fs::File::open(home.state().join("daemon.lock")).unwrap().try_lock_shared().is_ok()
}

#[test]
fn twenty_clients_at_once_share_one_daemon() {
    let home = Home::new();
    let clients: Vec<_> = (0..20).map(|_| home.stillroom(&["status"]).spawn()).collect();
    let mut pids = HashSet::new();
    for client in clients {
        let outcome = client.wait();
        assert_eq!(outcome.code, Some(0), "{outcome:#?}");
        pids.insert(pid(&serde_json::from_str(&outcome.stdout).unwrap()));
    }
    assert_eq!(pids, HashSet::from([home.daemon()]));
}

#[test]
fn a_stale_socket_does_not_stop_a_start() {
    let home = Home::new();
    fs::create_dir_all(home.state()).unwrap();
    drop(UnixListener::bind(home.socket()).unwrap());
    assert_eq!(home.json(&["status"])["turns"], 0);
}

#[test]
fn a_killed_daemon_is_replaced_by_the_next_command() {
    let home = Home::new();
    let killed = home.daemon();
    kill_process(killed, Signal::KILL).unwrap();
    assert_ne!(home.daemon(), killed);
}

#[test]
fn a_home_too_long_for_a_socket_address_works() {
    let home = Home::new();
    let long = home.join("a-rather-long-name-".repeat(8));
    fs::create_dir(&long).unwrap();
    let run = |args: &[&str]| home.stillroom(args).env("HOME", &long).json();

    let status = run(&["status"]);
    assert_eq!(run(&["daemon", "stop"])["stopped_pid"], status["pid"]);
}

#[test]
fn only_the_owner_can_reach_the_socket() {
    let home = Home::new();
    fs::create_dir_all(home.state()).unwrap();
    fs::set_permissions(home.state(), fs::Permissions::from_mode(0o755)).unwrap();
    home.daemon();

    let mode = |path: PathBuf| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(home.state()), mode(home.socket())), (0o700, 0o600));
}

#[test]
fn sigterm_leaves_no_socket_behind() {
    let home = Home::new();
    kill_process(home.daemon(), Signal::TERM).unwrap();
    wait_for("the daemon to leave", || lock_is_free(&home));
    assert!(!home.socket().exists());
}

#[test]
fn stop_and_logs_start_nothing() {
    let home = Home::new();
    assert_eq!(home.json(&["daemon", "stop"]), json!({ "running": false, "stopped_pid": null }));
    assert_eq!(home.stillroom(&["daemon", "logs"]).succeeds(), "");
    assert!(!home.state().exists());
}

#[test]
fn restart_gives_a_new_daemon() {
    let home = Home::new();
    let first = home.daemon();
    let second = pid(&home.json(&["daemon", "restart"]));
    assert_ne!(first, second);
    assert_eq!(home.daemon(), second);
    assert_eq!(home.stillroom(&["daemon", "logs", "-n", "2"]).succeeds().lines().count(), 2);
}

#[test]
fn a_frozen_daemon_is_reported_and_can_be_stopped() {
    let home = Home::new();
    let frozen = home.daemon();
    kill_process(frozen, Signal::STOP).unwrap();

    assert!(home.fails(&["status"]).contains("stillroom daemon restart"));
    assert_eq!(home.json(&["daemon", "stop"])["stopped_pid"], frozen.as_raw_pid());
    assert!(lock_is_free(&home));
}

#[test]
fn the_client_shows_why_the_daemon_cannot_start() {
    let home = Home::new();
    let in_the_way = home.state().join("daemon.log");
    std::fs::create_dir_all(&in_the_way).unwrap();
    let message = home.fails(&["status"]);
    assert!(message.starts_with("stillroom: the daemon could not start: "), "{message}");
    assert!(message.contains("cannot write the log"), "{message}");

    std::fs::remove_dir(in_the_way).unwrap();
    home.daemon();
}

#[test]
fn a_newer_client_replaces_the_daemon_and_an_older_one_does_not() {
    let home = Home::new();
    let old_client = home.copy_binaries();
    home.program("touch", &["-t", "200001010000", "stillroomd"]).succeeds();
    let ask_old_client = || pid(&home.program(&old_client, &["status"]).json());

    let old = ask_old_client();
    assert_eq!(ask_old_client(), old);
    let new = home.daemon();
    assert_ne!(new, old);
    assert_eq!(ask_old_client(), new);
}

#[test]
fn a_usage_error_exits_1_and_starts_nothing() {
    let home = Home::new();
    for args in [&["nonsense"][..], &["feedstock", "--last", "0"], &["draw", "--since", "soon"]] {
        assert!(home.fails(args).starts_with("stillroom: "));
    }
    assert!(!home.state().exists());
}

#[tokio::test]
async fn health_and_reflection_answer() {
    let home = Home::new();
    home.daemon();
    let channel = home.channel().await;

    let health = HealthClient::new(channel.clone()).check(HealthCheckRequest::default()).await;
    assert_eq!(health.unwrap().into_inner().status(), ServingStatus::Serving);

    let question = tokio_stream::once(ServerReflectionRequest {
        host: String::new(),
        message_request: Some(MessageRequest::ListServices(String::new())),
    });
    let answers = ServerReflectionClient::new(channel).server_reflection_info(question).await;
    let answer = answers.unwrap().into_inner().next().await.unwrap().unwrap();
    let Some(MessageResponse::ListServicesResponse(list)) = answer.message_response else {
        panic!("not a list of services: {answer:?}");
    };
    assert!(list.service.iter().any(|service| service.name == "stillroom.v1.History"));
}

/// The binaries share one list of dependencies, so only this keeps the client thin.
#[test]
fn the_client_names_no_heavy_crate() {
    let heavy =
        r"\b(sqlx|libsqlite3_sys|reqwest|notify|tokio_cron_scheduler|zstd|rten|tokenizers)::";
    let heavy = Regex::new(heavy).unwrap();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = ["client", "proto"].into_iter().flat_map(|name| WalkDir::new(root.join(name)));
    for path in entries.map(|entry| entry.unwrap().into_path()) {
        if path.extension().is_some_and(|extension| extension == "rs")
            && !path.ends_with("build.rs")
        {
            // The table of agents only derives this, for the daemon.
            let source = fs::read_to_string(&path).unwrap().replace("sqlx::Type,", "");
            assert_eq!(heavy.find(&source), None, "in {}", path.display());
        }
    }
    let has_sqlite =
        |program| memchr::memmem::find(&fs::read(program).unwrap(), b"SQLite format 3").is_some();
    assert_eq!([CLIENT, DAEMON].map(has_sqlite), [false, true]);
}
