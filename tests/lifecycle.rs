//! The daemon's life as a client sees it: start, stop, upgrade, and what goes wrong on the way.

use std::{
    collections::HashSet,
    fs,
    os::unix::{fs::PermissionsExt, net::UnixListener},
    path::{Path, PathBuf},
};

use regex::Regex;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use stillroom::places::SOCKET_NAME;
use tokio_stream::StreamExt;
use tonic::transport::Endpoint;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};
use walkdir::WalkDir;

use crate::support::{Home, wait_for};

/// Starts the daemon if need be, and returns its pid.
pub fn daemon(home: &Home) -> Pid {
    pid(&home.json(&["daemon", "start"]))
}

pub fn socket(home: &Home) -> PathBuf {
    home.state().join(SOCKET_NAME)
}

fn pid(reply: &Value) -> Pid {
    Pid::from_raw(reply["pid"].as_i64().unwrap().try_into().unwrap()).unwrap()
}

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
    assert_eq!(pids, HashSet::from([daemon(&home)]));
}

#[test]
fn a_stale_socket_does_not_stop_a_start() {
    let home = Home::new();
    fs::create_dir_all(home.state()).unwrap();
    drop(UnixListener::bind(socket(&home)).unwrap());
    assert_eq!(home.json(&["status"])["turns"], 0);
}

#[test]
fn a_killed_daemon_is_replaced_by_the_next_command() {
    let home = Home::new();
    let killed = daemon(&home);
    kill_process(killed, Signal::KILL).unwrap();
    assert_ne!(daemon(&home), killed);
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
    daemon(&home);

    let mode = |path: PathBuf| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(home.state()), mode(socket(&home))), (0o700, 0o600));
}

#[test]
fn sigterm_leaves_no_socket_behind() {
    let home = Home::new();
    kill_process(daemon(&home), Signal::TERM).unwrap();
    wait_for("the daemon to leave", || lock_is_free(&home));
    assert!(!socket(&home).exists());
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
    let first = daemon(&home);
    let second = pid(&home.json(&["daemon", "restart"]));
    assert_ne!(first, second);
    assert_eq!(daemon(&home), second);
    assert_eq!(home.stillroom(&["daemon", "logs", "-n", "2"]).succeeds().lines().count(), 2);
}

#[test]
fn a_frozen_daemon_is_reported_and_can_be_stopped() {
    let home = Home::new();
    let frozen = daemon(&home);
    kill_process(frozen, Signal::STOP).unwrap();

    assert!(home.fails(&["status"]).contains("stillroom daemon restart"));
    assert_eq!(home.json(&["daemon", "stop"])["stopped_pid"], frozen.as_raw_pid());
    assert!(lock_is_free(&home));
}

#[test]
fn the_client_shows_why_the_daemon_cannot_start() {
    let home = Home::new();
    home.write_config("no_such_key = 1\n");
    let message = home.fails(&["status"]);
    assert!(message.starts_with("stillroom: the daemon could not start: "), "{message}");
    assert!(message.contains("no_such_key") && message.contains("config.toml"), "{message}");

    home.write_config("");
    daemon(&home);
}

#[test]
fn a_newer_client_replaces_the_daemon_and_an_older_one_does_not() {
    let home = Home::new();
    let binaries = [env!("CARGO_BIN_EXE_stillroom"), env!("CARGO_BIN_EXE_stillroomd")];
    // Another process copies them: a file that this one had open for writing could leak into a
    // parallel test's child, and then fail to run with "text file busy".
    home.program("cp", &[binaries[0], binaries[1], "."]).succeeds();
    home.program("touch", &["-t", "200001010000", "stillroomd"]).succeeds();
    let ask_old_client = || pid(&home.program(home.join("stillroom"), &["status"]).json());

    let old = ask_old_client();
    assert_eq!(ask_old_client(), old);
    let new = daemon(&home);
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
    daemon(&home);
    let endpoint = Endpoint::from_shared(format!("unix:{}", socket(&home).display())).unwrap();
    let channel = endpoint.connect().await.unwrap();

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
            let source = fs::read_to_string(&path).unwrap();
            assert_eq!(heavy.find(&source), None, "in {}", path.display());
        }
    }
}
