//! A run that does not end well is undone, and a person's edits are not.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{App, STRIPE, STRIPE_TEXT, chat::*};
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

/// The stand-in announces a step as the CLI would, takes it, and hangs before it can say more.
#[test]
fn a_cli_dies_with_the_daemon_and_its_last_step_is_undone() {
    let write =
        json!({ "type": "tool_use", "id": "1", "name": "Write", "input": { "file_path": STRIPE } });
    let shell = json!({ "id": "1", "type": "command_execution", "command": "echo x > page" });
    for (program, event) in [
        ("claude", json!({ "type": "assistant", "message": { "id": "m", "content": [write] } })),
        ("codex", json!({ "type": "item.started", "item": shell })),
    ] {
        let app = App::with_wiki();
        let script = format!(
            "#!/bin/sh\ncase $2 in status) exit 0;; esac\n\
             echo '{event}'\necho Ruined >{STRIPE}\necho $$ >../pid\nexec /bin/sleep 600\n"
        );
        let path = app.home.write(format!("bin/{program}"), script);
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
        let before = app.wiki();
        let run = app.almanac(&["bootstrap", "--force"]).env("STILLROOM_API_URL", "");
        let run = run.env("PATH", app.home.join("bin")).spawn();
        let child =
            || fs::read_to_string(app.home.join("pid")).unwrap_or_default().trim().to_owned();
        wait_for("the CLI's edit", || !child().is_empty());

        kill_daemon(&app);
        run.wait();
        wait_for("the CLI to end", || {
            let state = app.home.program("ps", &["-o", "stat=", "-p", &child()]).run().stdout;
            matches!(state.trim().chars().next(), None | Some('Z'))
        });
        app.home.json(&["status"]);
        assert_eq!(app.wiki(), before, "{program}");
    }
}
