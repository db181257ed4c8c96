//! What `init` writes into the agents' files, and what `uninstall` leaves of them.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};

use super::{CLIENT, Machine};

const CLAUDE_SETTINGS: &str = r#"{
    // Mine.
    "zebra": 1.50, "model": "opus",
    "hooks": {
        "Stop": [{"hooks": [{"type": "command", "command": "say done"}]}], /* loud */
        "SessionStart": []
    },
    "env": {},
}"#;

const CODEX_CONFIG: &str = "\
# Mine.
model   = 'gpt-5'  # for now

[mcp_servers.docs]
command = \"docs\"

[tui]
animations = false
# The end.";

fn commands(settings: &Value, event: &str) -> Vec<String> {
    let groups = settings["hooks"][event].as_array().into_iter().flatten();
    let handlers = groups.flat_map(|group| group["hooks"].as_array().unwrap());
    handlers.map(|handler| handler["command"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn init_registers_with_both_agents_shows_their_history_and_changes_nothing_twice() {
    let machine = Machine::with_both_agents();
    machine.claude_log(machine.path()).turn("Why cents?", "Floats drift.");
    let report = machine.run("init --yes");
    assert_eq!((&report["agents"], &report["turns"]), (&json!(["claude", "codex"]), &json!(1)));
    assert!(report["notes"].to_string().contains("/hooks"));
    assert!(machine.model.calls().is_empty());

    for file in [".claude/settings.json", ".codex/hooks.json"] {
        for event in ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"] {
            let found = commands(&machine.read_json(file), event);
            assert_eq!(shell_words::split(&found.concat()).unwrap(), [CLIENT, "hook"]);
        }
    }
    assert_eq!(
        machine.read_json(".claude.json")["mcpServers"]["stillroom"],
        json!({ "type": "stdio", "command": CLIENT, "args": ["mcp"] })
    );
    let codex: Value = toml::from_str(&machine.read(".codex/config.toml")).unwrap();
    assert_eq!(codex["mcp_servers"]["stillroom"], json!({ "command": CLIENT, "args": ["mcp"] }));
    for file in [".claude/CLAUDE.md", ".codex/AGENTS.md"] {
        assert!(machine.read(file).contains("never loop on it"));
    }
    assert!(!machine.join(".codex/rules").exists(), "the sandbox was widened unasked");

    let first = machine.picture();
    assert!(!machine.run("init --yes")["changes"].to_string().contains("written"));
    assert_eq!(machine.picture(), first);

    machine.run("uninstall --yes");
    assert!(!machine.socket().exists());
    assert!(machine.state().join("index.sqlite").exists() && machine.vault().exists());
}

#[test]
fn uninstall_gives_back_every_byte_however_the_files_were_written() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let styles = [
        [CLAUDE_SETTINGS, CODEX_CONFIG, "# Mine\n\nBe brief."].map(String::from),
        [CLAUDE_SETTINGS, CODEX_CONFIG, "# Mine\n\n\n"].map(windows),
        [r#"{"a":1,"hooks":{},"mcpServers":{}}"#, "mcp_servers = { a = { command = 'a' } }", "\n"]
            .map(String::from),
        ["", "", ""].map(String::from),
    ];
    for [json, toml, markdown] in styles {
        let machine = Machine::with_both_agents();
        machine.write(".claude.json", &json);
        machine.write(".codex/config.toml", &toml);
        symlink(
            machine.write("dotfiles/claude.json", &json),
            machine.join(".claude/settings.json"),
        )
        .unwrap();
        machine.write(".codex/AGENTS.md", &markdown);
        symlink("../.codex/AGENTS.md", machine.join(".claude/CLAUDE.md")).unwrap();
        let before = machine.picture();

        let report = machine.run("init --yes --codex-rules --aliases");
        assert!(!report["warnings"].to_string().contains("alone"), "{report:#}");
        let edited = machine.read("dotfiles/claude.json");
        assert!(
            edited.contains("UserPromptSubmit") && machine.join(".claude/CLAUDE.md").is_symlink()
        );
        assert_eq!(edited.contains("// Mine."), json.contains("// Mine."));
        assert_eq!(machine.read(".codex/AGENTS.md").matches("stillroom:start").count(), 1);
        assert!(machine.read(".codex/rules/stillroom.rules").contains("prefix_rule"));
        assert!(machine.join(".local/bin/ag-ledger").is_symlink());

        machine.run("init --yes");
        machine.run("uninstall --yes");
        assert_eq!(machine.picture(), before);
    }
}

#[test]
fn edits_made_after_init_outlive_uninstall_even_without_its_receipt() {
    let machine = Machine::with_both_agents();
    machine.run("init --yes");
    let mut settings = machine.read_json(".claude/settings.json");
    let mine = json!({ "type": "command", "command": "stillroom recap" });
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(mine.clone());
    machine.write(".claude/settings.json", settings.to_string());
    machine.write(
        ".claude/CLAUDE.md",
        format!("Above.\n\n{}\nBelow.\n", machine.read(".claude/CLAUDE.md")),
    );
    machine.write(".codex/config.toml", machine.read(".codex/config.toml") + "[tui]\nx = 1\n");
    fs::remove_file(machine.state().join("setup.json")).unwrap();

    assert!(machine.command("uninstall").fails().contains("--yes"));
    machine.run("uninstall --yes");
    assert_eq!(
        machine.read_json(".claude/settings.json"),
        json!({ "hooks": { "Stop": [{ "hooks": [mine] }] } })
    );
    assert_eq!(machine.read(".claude/CLAUDE.md"), "Above.\n\nBelow.\n");
    assert_eq!(machine.read(".codex/config.toml"), "[tui]\nx = 1\n");
}

#[test]
fn a_file_that_does_not_parse_is_left_alone_and_the_rest_is_done() {
    let machine = Machine::with_both_agents();
    let broken = [
        (".claude/settings.json", r#"{"a": 1 "b": 2}"#),
        (".codex/hooks.json", r#"{"hooks": {"Stop": "say done"}}"#),
        (".codex/config.toml", "model = "),
        (".codex/AGENTS.md", "<!-- stillroom:start -->\nMine.\n"),
    ];
    for (file, text) in broken {
        machine.write(file, text);
    }
    let outcome = machine.command("init --yes").run();
    assert!(machine.read(".claude.json").contains("mcp"));
    machine.run("uninstall --yes");
    for (file, text) in broken {
        assert!(outcome.stderr.contains(&format!("{file} alone")), "{outcome:#?}");
        assert_eq!(machine.read(file), text);
    }
}

#[test]
fn a_choice_of_agents_is_remembered_and_each_profile_is_cleaned_up() {
    let machine = Machine::with_both_agents();
    fs::create_dir(machine.join("work")).unwrap();
    let before = machine.picture();
    machine.run("init --yes");
    machine.run("init --yes --agents claude");
    assert_eq!(machine.run("init --yes")["agents"], json!(["claude"]));
    assert_eq!(fs::read_dir(machine.join(".codex")).unwrap().count(), 0);

    let report = machine.command("init --yes").env("CLAUDE_CONFIG_DIR", "~/work").json();
    let followed = report["sources"].to_string();
    assert!(followed.contains(".claude/projects") && followed.contains("work/projects"));
    assert!(machine.read("work/.claude.json").contains("mcp"));
    machine.run("uninstall --yes");
    assert_eq!(machine.picture(), before);
}

#[test]
fn a_moved_state_folder_is_pinned_for_hooks_and_servers() {
    let machine = Machine::with_both_agents();
    let state = machine.join("my state");
    let run = |line| machine.command(line).env("STILLROOM_STATE_DIR", &state).json();
    run("init --yes");
    run("daemon stop");
    assert!(machine.read(".codex/config.toml").contains("my state"));

    let hook = commands(&machine.read_json(".codex/hooks.json"), "SessionStart").concat();
    crate::support::wait_for("the hook to start that daemon", || {
        machine.program("sh", &["-c", &hook]).stdin(r#"{"hook_event_name":"SessionStart"}"#).run();
        state.join("stillroom.sock").exists()
    });
    run("daemon stop");
    assert!(!machine.state().exists());

    machine.run("init --yes");
    for file in [".codex/hooks.json", ".codex/config.toml", ".claude.json"] {
        assert!(!machine.read(file).contains("my state"), "{file}");
    }
}

#[test]
fn the_old_tools_entries_go_only_when_asked_and_their_programs_never() {
    let machine = Machine::with_both_agents();
    let handler = |command| json!({ "type": "command", "command": command });
    let settings = json!({ "hooks": {
        "SessionStart": [{ "hooks": [handler("'/my bin/knowbrew' context --hook"), handler("date")] }],
        "Stop": [{ "hooks": [handler("/bin/knowbrew draw --hook")] }],
        "SessionEnd": [handler("/hooks/almanac-capture.sh")],
    }});
    machine.write(".claude/settings.json", format!("{settings:#}"));
    machine.write(
        ".claude/CLAUDE.md",
        "Mine.\n\n<!-- knowbrew:start -->\nOld.\n<!-- knowbrew:end -->\n",
    );
    machine.write(
        ".codex/config.toml",
        "a = 1\n# >>> knowbrew >>>\n[[hooks.Stop]]\n[[hooks.Stop.hooks]]\n\
         command = 'knowbrew draw --hook'\n[projects.shop]\ntrust_level = 'trusted'\n\
         # <<< knowbrew <<<\n",
    );
    machine.write(".local/bin/knowbrew", "the real one");

    assert!(machine.run("init --yes")["warnings"].to_string().contains("--replace-old-hooks"));
    assert!(machine.read(".claude/settings.json").contains("almanac-capture"));

    let report = machine.run("init --yes --replace-old-hooks --aliases");
    assert!(report["warnings"].to_string().contains("another program has that name"));
    let almanac = machine.join(".local/bin/almanac");
    assert_eq!(fs::read_link(almanac).unwrap().to_str(), Some(CLIENT));
    machine.run("uninstall --yes");
    assert_eq!(
        machine.read_json(".claude/settings.json"),
        json!({ "hooks": { "SessionStart": [{ "hooks": [handler("date")] }] } })
    );
    assert_eq!(machine.read(".claude/CLAUDE.md"), "Mine.\n");
    assert_eq!(
        machine.read(".codex/config.toml"),
        "a = 1\n[projects.shop]\ntrust_level = 'trusted'\n"
    );
    assert_eq!(machine.read(".local/bin/knowbrew"), "the real one");
}

#[test]
fn the_usage_notes_go_where_codex_reads_them() {
    let machine = Machine::new();
    machine.write(".codex/AGENTS.override.md", "\n");
    machine.run("init --yes");
    machine.write(".codex/AGENTS.override.md", "Be brief.\n");
    assert!(machine.command("doctor").run().stdout.contains("AGENTS.override.md hides"));

    machine.run("init --yes");
    assert!(machine.read(".codex/AGENTS.override.md").contains("stillroom:start"));
    machine.run("uninstall --yes");
    assert_eq!(machine.read(".codex/AGENTS.override.md"), "Be brief.\n");
    assert!(!machine.join(".codex/AGENTS.md").exists());
}
