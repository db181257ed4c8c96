//! The service, under fake managers. Only systemd's checker and its notify protocol are real.

use std::{
    fs,
    os::unix::{fs::PermissionsExt, net::UnixDatagram},
    path::Path,
};

use serde_json::{Value, json};

use super::{DAEMON, Machine};
use crate::support::wait_for;

const UNIT: &str = ".config/systemd/user/stillroom.service";
const PLIST: &str = "Library/LaunchAgents/stillroom.plist";

/// A daemon that it starts can be told from any other by its embedding model.
fn fake_systemd(machine: &Machine) {
    let script = r#"
        wants=$HOME/.config/systemd/user/default.target.wants
        socket=$HOME/.local/state/stillroom/stillroom.sock
        start() {
            STILLROOM_EMBEDDING_MODEL=managed "DAEMON" --detach </dev/null >/dev/null 2>&1 &
            until [ -S "$socket" ] || ! kill -0 $!; do sleep 0.02; done
        }
        case $2 in
            show-environment) echo "HOME=$HOME" ;;
            is-active) [ -L "$wants/stillroom.service" ] && [ -S "$socket" ] ;;
            enable) mkdir -p "$wants" && ln -sf ../stillroom.service "$wants" && start ;;
            start) start ;;
            disable) rm -r "$wants" ;;
        esac"#;
    machine.fake("systemctl", &script.replace("DAEMON", DAEMON));
}

#[test]
fn systemd_takes_over_from_a_running_daemon_and_starts_the_next_one_too() {
    let machine = Machine::new();
    fake_systemd(&machine);
    let is_managed = || machine.run("index status").to_string().contains("managed");
    assert!(!is_managed());
    assert_eq!(machine.run("service status")["state"], "not_installed");

    assert_eq!(machine.run("service install --manager systemd")["state"], "running");
    assert!(is_managed());
    machine.run("daemon stop");
    assert_eq!(machine.run("service status")["state"], "stopped");
    assert!(is_managed());

    // Another installation's client must not be handed this one's daemon.
    let other = machine.program(machine.copy_binaries(), &["daemon", "restart"]);
    other.env("PATH", machine.join("bin")).succeeds();
    assert!(!is_managed());

    assert_eq!(machine.run("service uninstall")["installed"], false);
    assert!(machine.read("calls").contains("--user disable --now stillroom.service"));
    assert!(!machine.join(".config").exists());
}

#[test]
fn without_a_manager_of_this_home_the_unit_is_written_and_commands_start_the_daemon() {
    let machine = Machine::new();
    machine.fake("systemctl", "echo HOME=/home/somebody-else");
    let odd = machine.join(r#"100% "odd" \ $bin"#);
    let install = machine.command("service install --manager systemd");
    let report = install
        .env("PATH", std::env::join_paths([machine.join("bin"), odd, "relative".into()]).unwrap())
        .env("META_LEDGER_ROOT", "~/my ledger")
        .env("STILLROOM_EMBEDDING_MODEL", "disabled")
        .env("STILLROOM_API_KEY", "hunter2")
        .json();
    assert!(report["message"].as_str().unwrap().contains("no service manager"));
    assert!(machine.run("status")["pid"].is_u64());
    assert!(machine.read("calls").lines().all(|call| call == "--user show-environment"));

    let (unit, home) = (machine.read(UNIT), machine.path().display());
    let expected = [
        format!("ExecStart=\"{DAEMON}\""),
        format!(r#"Environment="PATH={home}/bin:{home}/100%% \"odd\" \\ $bin:/usr/bin:/bin""#),
        format!("Environment=\"META_LEDGER_ROOT={home}/my ledger\""),
        r#"Environment="STILLROOM_EMBEDDING_MODEL=disabled""#.into(),
    ];
    assert!(expected.iter().all(|line| unit.lines().any(|it| it == line)), "{unit}");
    let keys = machine.join(".config/stillroom/keys.env");
    assert_eq!(fs::metadata(keys).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!format!("{:?}", machine.picture()).contains("hunter2"));

    // The checker reads files, and talks to no manager.
    if Path::new("/usr/bin/systemd-analyze").exists() {
        let template = Path::new(env!("CARGO_MANIFEST_DIR")).join("systemd/stillroom.service");
        for file in [machine.join(UNIT), template] {
            let check =
                machine.program("systemd-analyze", &["verify", file.to_str().unwrap()]).run();
            assert!(check.code == Some(0) && !check.stderr.contains("stillroom"), "{check:#?}");
        }
    }
}

#[test]
fn a_program_whose_path_systemd_refuses_is_run_through_a_shell() {
    let machine = Machine::new();
    machine.copy_binaries();
    fs::create_dir(machine.join("o'brien $x")).unwrap();
    machine.program("mv", &["stillroom", "stillroomd", "o'brien $x"]).succeeds();
    let install = ["service", "install", "--manager", "systemd"];
    machine
        .program(machine.join("o'brien $x/stillroom"), &install)
        .env("PATH", machine.join("bin"))
        .succeeds();
    let (unit, home) = (machine.read(UNIT), machine.path().display());
    let expected =
        format!(r#"ExecStart="/bin/sh" "-c" "exec \"$$0\"" "{home}/o'brien $$x/stillroomd""#);
    assert!(unit.lines().any(|line| line == expected), "{unit}");
}

#[test]
fn the_plist_parses_and_a_refused_bootstrap_is_tried_again() {
    let machine = Machine::new();
    let script = r#"case $1:$2 in
        print:*/stillroom) [ -e "$HOME/loaded" ] && echo "state = running" ;;
        bootstrap:*) if mkdir "$HOME/refused"; then exit 5; else touch "$HOME/loaded"; fi ;;
        bootout:*) rm "$HOME/loaded" ;;
    esac"#;
    machine.fake("launchctl", script);
    machine.fake("id", "echo 'dev:*:501:20::0:0:Dev:/Users/dev:/bin/zsh'");
    assert_eq!(machine.run("service install --manager launchd")["state"], "no_manager");
    assert!(!machine.read("calls").contains("gui/"), "another home's service is left alone");

    machine.fake("id", r#"echo "dev:*:501:20::0:0:Dev:$HOME:/bin/zsh""#);
    let install = machine.command("service install --manager launchd");
    assert_eq!(install.env("CODEX_HOME", "/a <b> & c").json()["state"], "running");

    let plist: Value = plist::from_file(machine.join(PLIST)).unwrap();
    assert_eq!(plist["ProgramArguments"], json!([DAEMON]));
    assert_eq!(plist["EnvironmentVariables"]["CODEX_HOME"], "/a <b> & c");
    assert_eq!(plist["KeepAlive"], json!({ "SuccessfulExit": false }));
    plist::from_bytes::<Value>(include_bytes!("../../launchd/stillroom.plist")).unwrap();

    machine.run("uninstall --yes");
    assert!(!machine.join("loaded").exists() && !machine.join("Library").exists());
}

#[test]
fn the_daemon_says_ready_once_it_can_answer() {
    let machine = Machine::new();
    let manager = UnixDatagram::bind(machine.join("notify")).unwrap();
    manager.set_nonblocking(true).unwrap();
    let daemon = || machine.program(DAEMON, &[]).env("NOTIFY_SOCKET", machine.join("notify"));
    let mut message = [0; 64];

    machine.write_config("mistake = 1");
    let running = daemon().spawn();
    wait_for("a notification", || manager.recv(&mut message).is_ok());
    assert!(message.starts_with(b"READY=1") && machine.socket().exists());
    assert_eq!(daemon().run().code, Some(3));
    machine.run("daemon stop");
    assert_eq!(running.wait().code, Some(0));
}
