//! A call goes where the person's own CLI would send it, or nowhere.

use serde_json::json;

use super::{calls, with_claude};
use crate::support::{Home, Invocation, wait_for};

const AUTOMATIC: &str = "draw.auto = true\nschedule.session_pause = '1ms'";
const BEDROCK: &str =
    "AWS_REGION=eu-west-1 CLAUDE_CODE_USE_BEDROCK=1 HTTPS_PROXY=http://proxy.invalid";
const PROJECT: &str =
    "CLAUDECODE=1 ANTHROPIC_BASE_URL=https://toy.invalid ANTHROPIC_AUTH_TOKEN=toy";

fn in_shell(home: &Home, path: &str, variables: &str, args: &[&str]) -> Invocation {
    let pairs = variables.split_whitespace().filter_map(|pair| pair.split_once('='));
    pairs.fold(home.stillroom(args).env("PATH", path), |run, (name, value)| run.env(name, value))
}

/// Has a new turn drawn unasked. Returns the variables of its call, or why none was made.
fn draw_automatically(home: &Home) -> Result<String, String> {
    let (log, earlier) = (home.claude_log(home.path()), calls(home).len());
    log.turn("About the merger.", "Yes.");
    let event = json!({ "hook_event_name": "Stop", "transcript_path": log.path }).to_string();
    let failure = || home.json(&["jobs"])["failed"][0]["error"].as_str().map(str::to_owned);
    wait_for("the draw", || {
        home.stillroom(&["hook"]).stdin(&*event).succeeds();
        calls(home).len() > earlier || failure().is_some()
    });
    calls(home).get(earlier).map(|call| variables_of(call)).ok_or_else(|| failure().unwrap())
}

fn variables_of(call: &str) -> String {
    call.split_once(" {").unwrap().0.to_owned()
}

#[test]
fn a_command_brings_its_provider_and_proxy_and_gets_none_of_the_daemons() {
    let (home, path) = with_claude("");
    in_shell(&home, &path, PROJECT, &["daemon", "start"]).succeeds();
    for variables in [BEDROCK, ""] {
        home.claude_log(home.path()).turn("Why?", "Because.");
        in_shell(&home, &path, variables, &["draw"]).succeeds();
        assert_eq!(variables_of(&calls(&home).pop().unwrap()), variables);
    }
}

#[test]
fn automatic_work_goes_where_init_recorded_whoever_started_the_daemon() {
    for (chosen, named) in [(BEDROCK, "Amazon Bedrock"), ("", "Claude Code's login")] {
        let (home, path) = with_claude(AUTOMATIC);
        in_shell(&home, &path, chosen, &["init", "--yes", "--service=no"]).succeeds();
        in_shell(&home, &path, PROJECT, &["daemon", "restart"]).succeeds();

        assert_eq!(draw_automatically(&home).as_deref(), Ok(chosen));
        let report = home.stillroom(&["doctor"]).run().stdout;
        assert!(report.contains(named), "{report}");
    }
}

#[test]
fn with_nothing_recorded_a_projects_endpoint_gets_no_call() {
    let (home, path) = with_claude(AUTOMATIC);
    in_shell(&home, &path, PROJECT, &["daemon", "start"]).succeeds();

    assert!(draw_automatically(&home).unwrap_err().contains("stillroom init"));
    assert!(in_shell(&home, &path, PROJECT, &["draw"]).fails().contains("ANTHROPIC_"));
    assert!(calls(&home).is_empty());
}

#[test]
fn with_nothing_recorded_automatic_work_goes_nowhere_but_where_commands_went() {
    let (home, path) = with_claude(AUTOMATIC);
    in_shell(&home, &path, "", &["daemon", "start"]).succeeds();
    in_shell(&home, &path, BEDROCK, &["draw"]).succeeds();

    assert!(draw_automatically(&home).unwrap_err().contains("another provider"));
}

#[test]
fn codex_on_bedrock_needs_no_login_and_an_old_cli_is_named() {
    let home = Home::new();
    home.write_config("llm.backend = 'codex-cli'");
    home.write(".codex/config.toml", "model_provider = 'amazon-bedrock'");
    let script = "case $1 in --version) echo codex-cli 0.42.0;; \
                  *) echo \"error: unexpected argument '--ephemeral' found\" >&2; exit 2;; esac";
    let path = home.install("codex", script);
    home.claude_log(home.path()).turn("Why?", "Because.");

    let report = in_shell(&home, &path, "", &["draw"]).json();
    let reason = report["failures"][0]["reason"].as_str().unwrap();
    assert!(
        reason.contains("Codex 0.42.0 is too old") && reason.contains("--ephemeral"),
        "{reason}"
    );
    assert!(home.stillroom(&["doctor"]).run().stdout.contains("calls go to amazon-bedrock"));
}
