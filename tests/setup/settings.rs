//! What `init` writes into our own config.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};

use super::{CLIENT, Machine};
use crate::review::tmux::Tmux;

const CONFIG: &str = ".config/stillroom/config.toml";

fn config(machine: &Machine) -> Value {
    toml::from_str(&machine.read(CONFIG)).unwrap()
}

#[test]
fn the_defaults_spend_nothing_and_a_second_run_starts_from_the_flags_of_the_first() {
    let machine = Machine::new();
    assert!(machine.command("init").fails().contains("--yes"));
    assert!(!machine.join(CONFIG).exists());
    let report = machine.run("init --yes");
    assert_eq!((&report["vault"], &report["agents"]), (&json!(machine.vault()), &json!([])));
    assert_eq!(config(&machine), json!({ "index": { "archive": true } }));
    assert!(!machine.join(".claude").exists());

    machine.write(CONFIG, "# Mine.\n[index]\narchive = true # for now\n[draw]\nconcurrency = 2\n");
    machine.run(
        "init --yes --vault notes --source codex=logs --source codex=~/more --backend api \
         --model small --brew-model large --auto-draw --daily-tokens 5 --archive=no \
         --embedding-model disabled",
    );
    let expected = json!({
        "root": machine.join("notes"),
        "index": { "archive": false },
        "draw": { "concurrency": 2, "auto": true },
        "llm": {
            "backend": "api", "daily_tokens": 5, "brew_model": "large",
            "draw_draft_model": "small", "draw_extract_model": "small", "distill_model": "small",
        },
        "embedding": { "model": "disabled" },
        "sources": [{ "agent": "codex", "paths": [machine.join("logs"), machine.join("more")] }],
    });
    assert_eq!(config(&machine), expected);
    assert!(machine.read(".config/stillroom/keys.env").contains(&machine.model.url()));
    assert_eq!(machine.run("status")["vault"], expected["root"]);

    let written = machine.read(CONFIG);
    assert!(written.contains("# Mine.") && written.contains("archive = false # for now"));
    machine.run("init --yes");
    assert_eq!(machine.read(CONFIG), written);
    machine.command("init --yes --save-keys").env("STILLROOM_API_KEY", "a b").succeeds();
    machine.run("uninstall --yes");
    let left = machine.read(".config/stillroom/keys.env");
    assert!(left.ends_with("\nSTILLROOM_API_KEY='a b'\n"), "the user's keys are theirs: {left}");
}

#[test]
fn under_knowbrews_name_this_folder_is_the_vault_and_brings_its_settings() {
    let machine = Machine::new();
    let theirs = "[llm]\nbackend = 'codex-cli'\n[[sources]]\nagent = 'codex'\npaths = ['/gone']\n";
    machine.write("notes/.knowbrew/config.toml", theirs);
    symlink(CLIENT, machine.join("knowbrew")).unwrap();
    let init = machine.program(machine.join("knowbrew"), &["init", "--yes"]);
    init.env("PATH", machine.join("bin")).cwd(machine.join("notes")).succeeds();
    assert_eq!(machine.run("status")["vault"], json!(machine.join("notes")));
    assert_eq!(config(&machine)["llm"]["backend"], "codex-cli");
    assert_eq!(config(&machine)["sources"], Value::Null, "another machine's logs are not here");
}

#[test]
fn a_knowbrew_config_stays_in_use_and_its_retired_keys_are_renamed() {
    let machine = Machine::new();
    let theirs = "notes/.knowbrew/config.toml";
    let path = machine.write(theirs, "[llm]\ndraw_model = 'small'\nbrew_model = 'large'\n");
    machine.write(".config/knowbrew/location.toml", format!("config = {}", json!(path)));
    assert_eq!(machine.run("init --yes")["vault"], json!(machine.join("notes")));
    assert_eq!(
        toml::from_str::<Value>(&machine.read(theirs)).unwrap()["llm"],
        json!({ "draw_draft_model": "small", "draw_extract_model": "large", "brew_model": "large" })
    );
    assert!(!machine.join(CONFIG).exists());
    assert_eq!(fs::read_dir(machine.join("notes/.knowbrew")).unwrap().count(), 1);
}

#[test]
fn a_broken_config_is_named_and_kept_while_the_agents_are_registered() {
    let machine = Machine::with_both_agents();
    machine.write(CONFIG, "[llm]\nbackend = ");
    let message = machine.command("init --yes").fails();
    assert!(message.contains("config.toml alone") && message.contains("line 2"), "{message}");
    assert_eq!(machine.read(CONFIG), "[llm]\nbackend = ");
    assert!(machine.read(".claude/settings.json").contains("SessionStart"));
}

#[test]
fn a_vault_that_cannot_be_made_stops_the_set_up_before_it_changes_anything() {
    let machine = Machine::with_both_agents();
    machine.write("notes", "A file.");
    let before = machine.picture();
    let message = machine.command("init --yes --vault notes --auto-draw").fails();
    assert!(message.contains("cannot make the vault"), "{message}");
    assert_eq!(machine.picture(), before);
}

#[test]
fn a_newcomer_sees_the_plan_and_answers_two_questions() {
    let machine = Machine::with_both_agents();
    machine.fake("codex", "");
    let script = r#"STILLROOM_API_URL= PATH=$HOME/bin "$1" init; echo "exit $?"; read -r _"#;
    let Some(terminal) = Tmux::script(&machine, script, &[]) else { return };
    terminal.shows("Set it up like this?").shows("Claude Code, Codex").shows("codex-cli");
    terminal.press(&["Enter"]).shows("It spends your Codex quota");
    terminal.press(&["Enter"]).shows("exit 0");
    let written = config(&machine);
    assert_eq!(
        (&written["llm"]["backend"], &written["draw"]["auto"]),
        (&json!("codex-cli"), &json!(false))
    );
    assert!(machine.read(".claude/settings.json").contains("SessionStart"));
}

#[test]
fn customising_offers_only_installed_backends_and_cancelling_changes_nothing() {
    let machine = Machine::with_both_agents();
    machine.fake("codex", "");
    let script = r#"for _ in 1 2; do PATH=$HOME/bin "$1" init; done; read -r _"#;
    let Some(terminal) = Tmux::script(&machine, script, &[]) else { return };
    terminal.shows("Cancel").press(&["Up", "Enter"]).shows("Nothing was changed.");
    assert!(!machine.join(CONFIG).exists() && !machine.join(".claude/settings.json").exists());

    terminal.shows("> Go ahead").press(&["Down", "Enter"]).shows("another folder");
    terminal.press(&["Enter"]).shows("Read the session logs").press(&["Enter"]);
    let screen = terminal.shows("codex-cli (").screen();
    assert!(
        screen.contains("api (") && !screen.contains("claude-cli") && !screen.contains("ollama")
    );
}
