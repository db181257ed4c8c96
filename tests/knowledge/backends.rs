//! How the backends are called, and what the user hears when they fail.

use std::fs;

use rustix::process::{Signal, kill_process};
use serde_json::Value;

use super::{CENTS, ORIGIN, decide, files_under, learn, results};
use crate::support::{Fault, Home, wait_for};

/// Records how it was called, and answers with a summary of the one turn and no claim.
const ANSWERING_CLAUDE: &str = r#"
printf '%s\n' "$@" >> "$HOME/args"
env > "$HOME/env"
id=$(tee "$HOME/stdin" | sed 's/.*"turns":\[{"id":"\([^"]*\)".*/\1/')
printf '{"is_error":false,"usage":{"input_tokens":5,"cache_read_input_tokens":2,"output_tokens":3},
  "structured_output":{"knowledge":[],"turns":[{"id":"%s","summary":"From the CLI.","types":[]}]}}' "$id"
"#;

const ANSWERING_CODEX: &str = r#"
printf '%s\n' "$@" >> "$HOME/args"
env > "$HOME/env"
cat <<'END'
{"type":"error","message":"Reconnecting... 1/5"}
{"type":"item.completed","item":{"type":"agent_message","text":"{\"knowledge\":[],\"turns\":[{\"id\":\"t1\",\"summary\":\"From the CLI.\",\"types\":[]}]}"}}
{"type":"item.completed","item":{"type":"reasoning","text":"That is all."}}
{"type":"turn.completed","usage":{"input_tokens":5,"cached_input_tokens":2,"output_tokens":3}}
END
"#;

/// Never answers, and has a child of its own that holds a named pipe open for as long as it lives.
const STUCK_CLAUDE: &str = r#"
{ touch "$HOME/stuck"; sleep 120; } > "$HOME/pipe" &
wait
"#;

/// A home with one turn to draw, and a config that goes on from `[llm]`.
fn home_with(llm: &str) -> Home {
    let home = Home::new();
    home.write_config(&format!("[llm]\n{llm}"));
    decide(&home, &home.repository("shop", Some(ORIGIN)), CENTS);
    home
}

/// Why the first turn of a draw failed. As in knowbrew, that does not fail the command.
#[track_caller]
fn failure(report: &Value) -> &str {
    report["failures"][0]["reason"].as_str().unwrap()
}

#[test]
fn the_api_gets_the_callers_key_and_each_stages_model() {
    const KEY: &str = "a-key-for-this-call-only";
    let home = home_with("draw_draft_model = 'small'\ndraw_extract_effort = ''");
    home.json(&["sync"]);

    let report = home.stillroom(&["draw"]).env("KNOWBREW_API_KEY", KEY).json();
    assert_eq!(report["usage"]["backend"], "api");
    assert_eq!(report["usage"]["total_tokens"], 220);

    let [draft, extract] = home.model.calls().try_into().unwrap();
    assert_eq!(draft.authorization, Some(format!("Bearer {KEY}")));
    assert_eq!(draft.body["model"], "small");
    assert_eq!(draft.body["messages"][0]["content"], include_str!("../../prompts/draft.md"));
    assert_eq!(extract.input["turns"][0]["subject"], "shop");
    assert_eq!(extract.body.get("reasoning_effort"), None);

    home.json(&["brew"]);
    assert_eq!(home.model.calls()[2].authorization, None);
    home.stillroom(&["daemon", "stop"]).succeeds();
    assert!(!files_under(home.path()).iter().any(|file| file.contains(KEY)));
}

#[test]
fn a_passing_rate_limit_is_waited_out() {
    let home = home_with("");
    let mut faults = [Fault::Status(429), Fault::Status(503)].into_iter();
    home.model.misbehave(move |_| faults.next());

    assert_eq!(home.json(&["draw"])["knowledge_created"], 1);
    assert_eq!(home.model.calls().iter().filter(|call| call.fault.is_some()).count(), 2);
}

#[test]
fn a_refused_key_stops_the_job_and_says_what_to_set() {
    let home = home_with("[draw]\nconcurrency = 1");
    let several_batches = home.claude_log(home.path());
    for number in 0..50 {
        several_batches.turn(&format!("Look into ticket {number}."), "It is fixed.");
    }
    home.model.misbehave(|_| Some(Fault::Status(401)));

    assert!(failure(&home.json(&["draw"])).contains("STILLROOM_API_KEY"));
    assert_eq!(home.model.calls().len(), 1);
}

#[test]
fn a_backend_that_cannot_work_fails_each_command_that_has_work_for_it() {
    for (backend, fix) in [("codex-cli", "Install Codex"), ("ollama", "Name one for each stage")] {
        let home = home_with("");
        home.json(&["approve", &learn(&home, CENTS)]);
        home.write_config(&format!("llm.backend = '{backend}'"));
        home.json(&["daemon", "restart"]);
        let run = |command| home.stillroom(&[command]).env("PATH", home.join("bin"));

        run("draw").succeeds();
        assert!(run("distill").fails().contains(fix));
        decide(&home, home.path(), "Tabs are used.");
        assert!(run("draw").fails().contains(fix));
    }
}

#[test]
fn ollama_gets_the_schema_and_room_for_the_whole_request() {
    let home = home_with(
        "backend = 'ollama'\ndraw_draft_model = 'small'\ndraw_draft_effort = 'low'\n\
         draw_extract_model = 'large'\nbrew_model = 'large'",
    );
    let run = |command| home.stillroom(&[command]).env("OLLAMA_HOST", home.model.host()).json();

    let report = run("draw");
    assert_eq!(report["knowledge_created"], 1);
    assert_eq!(report["usage"]["total_tokens"], 220);
    let [thinking, draft, extract] = home.model.calls().try_into().unwrap();
    assert_eq!((&thinking.body["think"], draft.body.get("think")), (&"low".into(), None));
    assert_eq!(extract.body["model"], "large");
    assert_eq!(extract.body["format"]["required"][0], "knowledge");
    assert_eq!(extract.body["options"]["num_ctx"], 16_384);

    home.model.misbehave(|_| Some(Fault::CutOff));
    assert_eq!(run("brew")["subjects_failed"], 1);
}

#[test]
fn codex_runs_with_the_users_provider_and_nothing_else_of_their_config() {
    let home = home_with("backend = 'codex-cli'\ndraw_draft_effort = 'low'");
    home.write(
        ".codex/config.toml",
        "model_provider = 'work'\nmodel_providers.work.env_key = 'WORK_KEY'\n\
         mcp_servers.docs.command = 'docs'",
    );
    let path = home.install("codex", ANSWERING_CODEX);
    let draw = home.stillroom(&["draw"]).env("PATH", path).env("WORK_KEY", "k");

    assert_eq!(draw.env("ANTHROPIC_API_KEY", "unrelated").json()["usage"]["total_tokens"], 2 * 8);
    assert_eq!(results(&home.json(&["feedstock"]))[0]["summary"], "From the CLI.");
    let [args, env] = ["args", "env"].map(|name| fs::read_to_string(home.join(name)).unwrap());
    for flag in ["--ignore-user-config", "model_provider=\"work\"", "effort=\"low\""] {
        assert!(args.contains(flag), "{flag} is not in {args}");
    }
    assert!(!args.contains("mcp_servers") && !args.contains(CENTS));
    assert!(env.contains("WORK_KEY=k") && !env.contains("ANTHROPIC_API_KEY"));
}

#[test]
fn claude_runs_without_tools_hooks_or_a_log_and_reads_the_turn_from_stdin() {
    let home = home_with("backend = 'claude-cli'\ndraw_draft_model = 'haiku'");
    let path = home.install("claude", ANSWERING_CLAUDE);
    let draw = home.stillroom(&["draw"]).env("PATH", path).env("GITHUB_TOKEN", "unrelated");

    assert_eq!(draw.json()["usage"]["total_tokens"], 2 * 10);
    assert_eq!(results(&home.json(&["feedstock"]))[0]["summary"], "From the CLI.");

    let [args, env, stdin] =
        ["args", "env", "stdin"].map(|name| fs::read_to_string(home.join(name)).unwrap());
    for flag in ["--safe-mode", "--tools\n", "--no-session-persistence", "--model\nhaiku"] {
        assert!(args.contains(&format!("\n{flag}\n")), "{flag} is not in {args}");
    }
    for setting in ["CLAUDE_CODE_DISABLE_ATTACHMENTS=1", "STILLROOM_INVOCATION=1"] {
        assert!(env.contains(setting), "{setting} is not in {env}");
    }
    assert!(!env.contains("GITHUB_TOKEN"));
    assert!(stdin.contains(CENTS) && !args.contains(CENTS));
    assert_eq!(serde_json::from_str::<Value>(&stdin).unwrap()["task"], "extract");
}

#[test]
fn a_missing_or_logged_out_claude_stops_the_job_with_the_fix() {
    let home = home_with("backend = 'claude-cli'");
    home.json(&["sync"]);
    let message = home.stillroom(&["draw"]).env("PATH", home.join("bin")).fails();
    assert!(message.contains("Install Claude Code"), "{message}");

    let path =
        home.install("claude", r#"echo '{"is_error":true,"result":"Not logged in"}'; exit 1"#);
    let report = home.stillroom(&["draw"]).env("PATH", path).json();
    assert!(failure(&report).contains("claude auth login"), "{report:#}");
}

#[test]
fn a_timeout_ends_claude_and_its_children() {
    let home = home_with("backend = 'claude-cli'\ntimeout = '3s'");
    let path = home.install("claude", STUCK_CLAUDE);
    home.program("mkfifo", &["pipe"]).succeeds();
    let reads_until_the_child_is_gone = home.program("cat", &["pipe"]).spawn();

    let report = home.stillroom(&["draw"]).env("PATH", path).json();
    assert!(failure(&report).contains("llm.timeout"), "{report:#}");
    reads_until_the_child_is_gone.wait();
}

#[test]
fn an_interrupt_ends_claude_and_its_children() {
    let home = home_with("backend = 'claude-cli'");
    let path = home.install("claude", STUCK_CLAUDE);
    home.program("mkfifo", &["pipe"]).succeeds();
    let reads_until_the_child_is_gone = home.program("cat", &["pipe"]).spawn();

    let draw = home.stillroom(&["draw"]).env("PATH", path).spawn();
    wait_for("claude to start", || home.join("stuck").exists());
    draw.signal(Signal::INT);
    draw.wait();
    reads_until_the_child_is_gone.wait();
}

#[test]
fn a_killed_daemon_takes_claude_and_its_children_with_it() {
    let home = home_with("backend = 'claude-cli'");
    let path = home.install("claude", STUCK_CLAUDE);
    home.program("mkfifo", &["pipe"]).succeeds();
    let reads_until_the_child_is_gone = home.program("cat", &["pipe"]).spawn();
    let daemon = home.daemon();

    let draw = home.stillroom(&["draw"]).env("PATH", path).spawn();
    wait_for("claude to start", || home.join("stuck").exists());
    kill_process(daemon, Signal::KILL).unwrap();
    draw.wait();
    reads_until_the_child_is_gone.wait();
}
