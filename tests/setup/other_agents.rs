//! Registering with pi, Copilot CLI, Gemini CLI and opencode.

use std::fs;

use serde_json::{Value, json};

use super::{CLIENT, Machine};

const FOLDERS: [&str; 4] = [".pi/agent", ".copilot", ".gemini", ".config/opencode"];

fn with_all_four() -> Machine {
    let machine = Machine::new();
    FOLDERS.iter().for_each(|folder| fs::create_dir_all(machine.join(folder)).unwrap());
    // `init` would make it, and it stays.
    machine.write_config("");
    machine
}

fn complaints(machine: &Machine) -> Vec<String> {
    let report: Value = machine.command("doctor").run().stdout.parse().unwrap();
    let checks = report["checks"].as_array().unwrap().iter();
    let ours =
        checks.filter(|it| (it["name"] == "hooks" || it["name"] == "mcp") && it["status"] != "ok");
    ours.map(|it| it["detail"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn init_registers_with_each_and_doctor_checks_it() {
    let machine = with_all_four();
    assert_eq!(complaints(&machine).len(), 8);
    assert_eq!(machine.run("init --yes")["agents"], json!(["pi", "copilot", "gemini", "opencode"]));
    assert_eq!(complaints(&machine), [""; 0]);
    assert!(!machine.run("init --yes")["changes"].to_string().contains("written"));

    let gemini = machine.read_json(".gemini/settings.json");
    let hook = &gemini["hooks"]["BeforeAgent"][0]["hooks"][0];
    assert!(hook["command"].as_str().unwrap().ends_with(" hook gemini") && hook["timeout"] == 3000);
    let server = |file, key| machine.read_json(file)[key]["stillroom"].take();
    assert_eq!(server(".pi/agent/mcp.json", "mcpServers")["exposure"], "direct");
    assert_eq!(server(".config/opencode/opencode.json", "mcp")["command"], json!([CLIENT, "mcp"]));

    let (pi, opencode) =
        (".pi/agent/extensions/stillroom.js", ".config/opencode/plugins/stillroom.js");
    machine.write(pi, machine.read(pi).replace(CLIENT, "/gone/stillroom"));
    machine.write(opencode, machine.read(opencode) + "// Older.\n");
    assert_eq!(
        complaints(&machine),
        [
            "pi's plugin runs /gone/stillroom, which is not there",
            "opencode has another version of our plugin"
        ]
    );
    machine.run("init --yes");
    assert_eq!(complaints(&machine), [""; 0]);
}

#[test]
fn uninstall_gives_back_every_byte() {
    let commented =
        "{\r\n  // Mine.\r\n  \"mcpServers\": {\"a\": {\"command\": \"a\"}}, \"hooks\": {},\r\n}";
    for settings in
        [None, Some(""), Some("{}"), Some(r#"{"a":1,"mcp":{},"mcpServers":{}}"#), Some(commented)]
    {
        let machine = with_all_four();
        let files = ["mcp.json", "mcp-config.json", "settings.json", "opencode.json"];
        for (folder, file) in FOLDERS.iter().zip(files) {
            settings.map(|text| machine.write(format!("{folder}/{file}"), text));
        }
        let before = machine.picture();
        assert_eq!(machine.run("init --yes")["warnings"], json!([]));
        machine.run("uninstall --yes");
        assert_eq!(machine.picture(), before, "{settings:?}");
    }
}

#[test]
fn what_is_the_users_is_neither_hidden_nor_replaced() {
    let machine = with_all_four();
    machine.write(".pi/agent/CLAUDE.md", "Be brief.\n");
    machine.write(".pi/agent/extensions/stillroom.js", "// Mine.\n");
    let before = machine.picture();

    assert!(machine.run("init --yes")["warnings"].to_string().contains("it is not ours"));
    assert!(machine.read(".pi/agent/CLAUDE.md").contains("## stillroom"));
    for hider in [".pi/agent/AGENTS.md", ".config/opencode/AGENTS.md"] {
        assert!(!machine.join(hider).exists());
    }
    machine.write(".pi/agent/AGENTS.md", "Made since.\n");
    machine.run("uninstall --yes");
    fs::remove_file(machine.join(".pi/agent/AGENTS.md")).unwrap();
    assert_eq!(machine.picture(), before);
}
