//! `doctor`, and what a command says when a sandbox denies it the socket.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use serde_json::Value;

use super::Machine;
use crate::support::Invocation;

/// Each finding that is not `ok`, on one line. Also holds the exit code and the fixes to account.
fn findings(doctor: Invocation) -> Vec<String> {
    let outcome = doctor.run();
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let checks = report["checks"].as_array().unwrap().iter();
    let line = |check: &Value| {
        ["status", "name", "detail", "fix"].map(|key| check[key].as_str().unwrap()).join(" ")
    };
    let findings: Vec<_> = checks.filter(|check| check["status"] != "ok").map(line).collect();
    let has_failed = findings.iter().any(|line| line.starts_with("fail"));
    assert_eq!(outcome.code, Some(has_failed.into()), "{outcome:#?}");
    findings
}

/// Each of `expected` gives a finding's start, and something that it mentions.
#[track_caller]
fn assert_finds(doctor: Invocation, expected: &[(&str, &str)]) {
    let found = findings(doctor);
    let is_found = |(start, part): &(&str, &str)| {
        found.iter().any(|line| line.starts_with(start) && line.contains(part))
    };
    assert!(found.len() == expected.len() && expected.iter().all(is_found), "{found:#?}");
}

/// A machine on which `doctor` finds nothing.
fn healthy() -> Machine {
    let machine = Machine::new();
    machine.claude_log(machine.path()).turn("Why cents?", "Floats drift.");
    machine.run("init --yes --archive=no");
    machine
}

#[test]
fn growing_logs_that_give_no_turns_are_noticed_and_samples_and_excluded_ones_are_not() {
    let machine = healthy();
    assert_finds(machine.command("doctor"), &[]);
    machine.write_config("[privacy]\nexclude_folders = ['~/secret']");
    let excluded = machine.claude_log(machine.join("secret"));
    for _ in 0..20 {
        excluded.turn("Keep this out", "Fine.");
    }
    machine.copy_sample("claude", ".claude");
    machine.copy_sample("codex", ".codex");
    machine.run("sync");
    assert!(!findings(machine.command("doctor")).concat().contains("gave no turns"));

    let unknown = "{\"type\":\"message_v9\",\"text\":\"Hello\"}\n";
    machine.write(".claude/projects/new/session.jsonl", unknown.repeat(20));
    let log = machine.claude_log(machine.path());
    log.turn("Before the update", "Fine.");
    machine.run("sync");
    log.append(&unknown.repeat(200));
    machine.run("sync");
    assert!(findings(machine.command("doctor")).concat().contains("warn turns 2 logs grew"));
}

#[test]
fn what_the_daemon_does_not_follow_is_reported() {
    let machine = healthy();
    machine.write(".claude-new/projects/shop/log.jsonl", "");
    machine.write(".claude-home/projects/shop/log.jsonl", "");
    assert_finds(
        machine
            .command("doctor")
            .env("CLAUDE_CONFIG_DIR", "~/.claude-new")
            .env("META_LEDGER_ROOT", "~/l"),
        &[
            ("warn sources", ".claude-home/projects"),
            ("warn ledger", "stillroom init"),
            ("warn hooks", "SessionStart"),
            ("warn mcp", "stillroom init"),
        ],
    );
}

#[test]
fn hooks_are_checked_for_their_program_and_for_codexs_trust() {
    let machine = healthy();
    fs::create_dir(machine.join(".codex")).unwrap();
    machine.run("init --yes");
    assert_finds(machine.command("doctor"), &[("warn trust", "/hooks")]);

    // The hash is the one that the real Codex gave for this entry.
    let hooks = |timeout: u32| {
        let entry =
            format!(r#"{{"type":"command","command":"/x/stillroom hook","timeout":{timeout}}}"#);
        machine.write(
            ".codex/hooks.json",
            format!(r#"{{"hooks":{{"SessionStart":[{{"hooks":[{entry}]}}]}}}}"#),
        )
    };
    let trust = format!(
        "[hooks.state.\"{}:session_start:0:0\"]\ntrusted_hash = \
         'sha256:6046a174b64ebd000c2986afd10eb8eab2ded9c6e3051160da85f0206582e588'\n",
        hooks(3).display()
    );
    machine.write(".codex/config.toml", machine.read(".codex/config.toml") + &trust);
    let gone = ("fail hooks", "/x/stillroom, which is not there");
    assert_finds(machine.command("doctor"), &[gone]);
    hooks(4);
    assert_finds(machine.command("doctor"), &[gone, ("warn trust", "SessionStart")]);
}

#[test]
fn the_backend_is_checked_with_the_daemons_variables_and_no_model_is_called() {
    let machine = healthy();
    machine.write_config("[llm]\nbackend = 'claude-cli'");
    assert_finds(machine.command("doctor"), &[("warn backend", "no `claude` program")]);
    machine.fake("claude", "[ -n \"$ANTHROPIC_API_KEY\" ]");
    let with_a_key_in_the_shell = machine.command("doctor").env("ANTHROPIC_API_KEY", "dummy");
    assert_finds(with_a_key_in_the_shell, &[("warn backend", "claude auth login")]);
    machine.write(".config/stillroom/keys.env", "ANTHROPIC_API_KEY=dummy");
    assert_finds(machine.command("doctor"), &[]);
    assert_eq!(machine.read("calls"), "auth status\nauth status\n");

    machine.write_config("[llm]\nbackend = 'codex-cli'");
    machine.fake("codex", "false");
    assert_finds(machine.command("doctor"), &[("warn backend", "codex login")]);

    // The port is ours, and refuses connections.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("STILLROOM_API_URL=http://{}", closed.local_addr().unwrap());
    machine.write(".config/stillroom/keys.env", url);
    machine.write_config("[llm]\nbackend = 'api'");
    assert_finds(machine.command("doctor"), &[("warn backend", "cannot reach")]);
    assert!(machine.model.calls().is_empty());
}

#[test]
fn a_model_that_is_chosen_but_not_downloaded_is_a_failure() {
    let machine = healthy();
    machine.write_config("[embedding]\nmodel = 'all-MiniLM-L6-v2'");
    assert_finds(machine.command("doctor"), &[("fail model", "index sync")]);
}

#[test]
fn a_vault_that_is_no_folder_and_a_mistake_in_the_config_are_explained() {
    let machine = healthy();
    machine.write("notes", "");
    machine.write_config("root = '~/notes'");
    assert!(findings(machine.command("doctor")).concat().contains("fail vault"));

    machine.run("daemon stop");
    fs::remove_file(machine.join("notes")).unwrap();
    machine.write_config("[llm]\nbakend = 'api'");
    machine.write(".claude/settings.json", "{");
    assert_finds(
        machine.command("doctor"),
        &[("warn config", "line 2"), ("fail hooks", "settings.json: it does not parse")],
    );
}

#[test]
fn a_denied_socket_gets_a_hint_and_never_a_second_daemon() {
    let machine = Machine::new();
    let pid = machine.run("status")["pid"].clone();
    let (socket, start_log) = (machine.socket(), machine.state().join("start.log"));
    fs::remove_file(&start_log).unwrap();
    fs::set_permissions(&socket, Permissions::from_mode(0o000)).unwrap();
    let confined = |args: &[&str]| machine.stillroom_bound_by_modes(args);
    for args in [&["status"][..], &["daemon", "restart"], &["daemon", "stop"]] {
        let message = confined(args).fails();
        assert!(message.contains("sandbox") && message.contains("MCP"), "{message}");
    }
    assert_eq!(confined(&["hook"]).stdin(r#"{"hook_event_name":"SessionStart"}"#).succeeds(), "");

    fs::set_permissions(&socket, Permissions::from_mode(0o600)).unwrap();
    assert!(!start_log.exists(), "a daemon was spawned");
    assert_eq!(machine.run("status")["pid"], pid);
}
