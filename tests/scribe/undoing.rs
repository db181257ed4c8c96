//! A run that does not end well is undone, and a person's edits are not.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{App, STRIPE, STRIPE_TEXT, TOKEN, chat::*};
use crate::support::wait_for;

const NEW: &str = ".almanac/pages/notes/new.md";
const MINE: &str = ".almanac/pages/mine.md";

fn pid(number: &Value) -> Pid {
    Pid::from_raw(number.as_i64().unwrap().try_into().unwrap()).unwrap()
}

fn kill_daemon(app: &App) {
    kill_process(pid(&app.home.json(&["status"])["pid"]), Signal::KILL).unwrap();
}

#[test]
fn a_failure_an_interrupt_or_a_kill_takes_back_only_the_agents_edits() {
    for ending in ["failure", "interrupt", "kill"] {
        let app = App::with_wiki();
        app.home.claude_log(&app.root).turn("Why?", "Because.");
        let mut expected = app.wiki();
        app.chat.script([call([edit(STRIPE, "Takes", "Grabs"), write(NEW, "# New\n")])]);
        let run = app.almanac(&["capture"]).spawn();
        app.chat.wait_until_asked();
        app.write(STRIPE, &(app.read(STRIPE) + "\nMine.\n"));
        app.write(MINE, "Mine.\n");
        expected.insert(STRIPE.into(), format!("{STRIPE_TEXT}\nMine.\n"));
        expected.insert(MINE.into(), "Mine.\n".into());

        match ending {
            "failure" => app.chat.script([call([write(MINE, "Blindly.")]), Reply::Refuse]),
            "interrupt" => run.signal(Signal::INT),
            _ => kill_daemon(&app),
        }
        assert_ne!(run.wait().code, Some(0));
        app.chat.hang_up();
        app.home.json(&["status"]);
        wait_for(&format!("the undoing after a {ending}"), || app.wiki() == expected);

        app.chat.script([say("Nothing.")]);
        assert!(app.almanac(&["capture"]).succeeds().contains("no new knowledge"), "{ending}");
        assert!(!app.root.join(NEW).parent().unwrap().exists());
    }
}

/// Finds the MCP server among its arguments as either CLI would, uses it, and hangs.
const CLI: &str = r#"
case $2 in status) exit;; esac
relay=$(printf '%s\n' "$@" | grep -e --relay)
program=$(echo "$relay" | sed 's/.*command"* *[:=] *"\([^"]*\)".*/\1/')
echo $$ >~/pid
{ cat ~/requests; sleep 600; } | "$program" --relay "$PWD" >~/replies
"#;

#[test]
fn a_cli_gets_our_tools_and_dies_with_the_daemon_and_its_work_is_undone() {
    let client = json!({ "name": "cli", "version": "1" });
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let tool = |id, (name, arguments)| json!({ "id": id, "method": "tools/call", "params": { "name": name, "arguments": arguments } });
    let requests = [
        json!({ "id": 0, "method": "initialize", "params": hello }),
        json!({ "method": "notifications/initialized" }),
        tool(1, read("src/config.ts")),
        tool(2, read("../requests")),
        tool(3, write(STRIPE, "Ruined")),
    ];
    let requests = requests.map(|mut request| {
        request["jsonrpc"] = "2.0".into();
        format!("{request}\n")
    });
    for program in ["claude", "codex"] {
        let app = App::with_wiki();
        app.write("src/config.ts", &format!("// {TOKEN}\n"));
        app.home.write("requests", requests.concat());
        app.home.write_config(&format!("llm.backend = '{program}-cli'"));
        let (path, before) = (app.home.install(program, CLI), app.wiki());
        let run = app.almanac(&["bootstrap", "--force"]).env("PATH", path).spawn();
        let file = |name| fs::read_to_string(app.home.join(name)).unwrap_or_default();
        wait_for("the CLI's calls", || file("replies").lines().count() == 4);
        let replies = file("replies");
        assert!(replies.contains("// [REDACTED]") && replies.contains("outside the repository"));
        assert_eq!(app.read(STRIPE), "Ruined");

        kill_daemon(&app);
        run.wait();
        wait_for("the CLI to end", || {
            let state = app.home.program("ps", &["-o", "stat=", "-p", file("pid").trim()]).run();
            matches!(state.stdout.trim().chars().next(), None | Some('Z'))
        });
        app.home.json(&["status"]);
        assert_eq!(app.wiki(), before, "{program}");
    }
}
