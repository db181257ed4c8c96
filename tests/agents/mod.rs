//! The agents other than Claude Code and Codex get all that those two get.

mod formats;
mod opencode;

use std::fs;

use serde_json::{Value, json};
use stillroom::agents::Agent;

use crate::support::{Home, OPENCODE_DB, Session, column, wait_for};

/// The prompt of each turn, with a mark before one that was undone.
fn prompts(home: &Home, session: &str) -> Vec<String> {
    home.json(&["sync"]);
    let shown = home.json(&["session", "show", session]);
    let prompt = |turn: &Value| {
        let mark = if turn["rewound"] == true { "undone: " } else { "" };
        format!("{mark}{}", turn["user"].as_str().unwrap())
    };
    shown["turns"].as_array().unwrap().iter().map(prompt).collect()
}

/// The events of the one turn that has a word, as `kind: text`.
#[track_caller]
fn events(home: &Home, word: &str) -> Vec<String> {
    home.json(&["sync"]);
    let found = home.json(&["feedstock", word]);
    assert_eq!(found["total"], 1, "{found}");
    let shown = home.json(&["show", found["results"][0]["id"].as_str().unwrap()]);
    let events = shown["feedstocks"][0]["events"].as_array().unwrap_or_else(|| panic!("{shown}"));
    let line = |event: &Value| {
        format!("{}: {}", event["kind"].as_str().unwrap(), event["text"].as_str().unwrap_or(""))
    };
    events.iter().map(line).collect()
}

/// What `doctor` finds amiss with the logs.
fn complaints(home: &Home) -> String {
    home.json(&["sync"]);
    let report: Value = home.stillroom(&["doctor"]).run().stdout.parse().unwrap();
    let checks = report["checks"].as_array().unwrap().iter();
    let of_logs = checks.filter(|it| it["name"] == "sources" || it["name"] == "turns");
    of_logs.filter(|it| it["status"] != "ok").map(|it| it["detail"].as_str().unwrap()).collect()
}

fn opencode_sample(version: u8) -> String {
    fs::read_to_string(Home::sample(&format!("opencode/version-{version}.sql"))).unwrap()
}

#[test]
fn the_recorded_sessions_keep_their_work_and_none_of_our_injections() {
    let of_files = [Agent::Pi, Agent::Copilot, Agent::Gemini, Agent::Qwen].map(|agent| (agent, 0));
    for (agent, version) in of_files.into_iter().chain([1, 2].map(|it| (Agent::Opencode, it))) {
        let home = Home::new();
        match agent {
            Agent::Opencode => Session::execute(&home.join(OPENCODE_DB), &opencode_sample(version)),
            _ => home.copy_sample(agent.name(), agent.traits().default_home),
        }
        let mut events = events(&home, "zebra");
        events.retain(|event| !event.starts_with("title"));
        let failure = events.remove(5);
        let mut expected = vec![
            "prompt: Set the zebra rate.",
            "reply: I will start with the file.",
            "edit: standard 20",
            "edit: standard 21",
            "command: echo no quokka here >&2; exit 2",
            "delegation: Count the wombats.",
            "report: There are three wombats.",
            "reply: The zebra rate is set.",
        ];
        expected.retain(|event| agent != Agent::Pi || !event.contains("wombats"));
        assert_eq!(events, expected, "{agent} {version}");
        assert!(failure.starts_with("failure: no quokka here"), "{agent}: {failure}");
        assert_eq!(home.json(&["search", "integer", "cents"])["results"], json!([]), "{agent}");
        assert_eq!(complaints(&home), "", "{agent}");
    }
}

#[test]
fn each_is_followed_live_and_gets_every_view() {
    let home = Home::new();
    let shop = home.repository("shop", Some("git@example.com:acme/shop"));
    let file = home.write("shop/schema.sql", "CREATE TABLE t;\n");
    home.json(&["sync"]);
    let in_shop = |args: &[&str]| home.stillroom(args).cwd(&shop).json();

    for agent in Session::AGENTS {
        let mut session = Session::new(&home, agent, &shop);
        let found = || home.json(&["feedstock", "--agent", agent.name()]);
        session.turn(&format!("Decision: Table{agent} is append-only."), "Noted.");
        wait_for("the first turn", || found()["total"] == 1);
        session.turn("Go on.", &format!("{agent} has stopped."));
        wait_for("the second turn", || found()["total"] == 2);

        let why = in_shop(&["why", file.to_str().unwrap()]).to_string();
        assert!(why.contains(&session.id), "{agent}: {why}");
        assert!(in_shop(&["recap"]).to_string().contains(&format!("{agent} has stopped.")));
        let resume = in_shop(&["session", "resume", &session.id])["command"].take();
        assert_eq!((&resume[0], &resume[2]), (&json!(agent), &json!(session.id)));
        home.json(&["sync", "--all"]);
        let rows = home.stillroom(&["ledger", "filter", "--session", &session.id]).succeeds();
        assert!(rows.contains("edited schema.sql") && rows.contains("Noted."), "{agent}: {rows}");
    }

    assert_eq!(home.json(&["draw"])["knowledge_created"], 4);
    // knowbrew passes over these folders' notes, and reads its own.
    for agent in Session::AGENTS {
        assert!(home.vault().join("feedstocks").join(agent.name()).is_dir());
    }
    assert_eq!(home.json(&["status"])["warnings"], json!([]));
}

#[test]
fn a_turn_that_is_undone_is_marked() {
    let home = Home::new();
    for agent in [Agent::Pi, Agent::Copilot, Agent::Opencode] {
        let mut session = Session::new(&home, agent, home.path());
        session.turn("One.", "Done.").turn("Two.", "Done.");
        assert_eq!(prompts(&home, &session.id), ["One.", "Two."]);
        session.undo().turn("Three.", "Done.");
        assert_eq!(prompts(&home, &session.id), ["One.", "undone: Two.", "Three."], "{agent}");
    }
}

#[test]
fn a_folder_can_be_named_and_other_files_in_it_are_no_logs() {
    let (home, elsewhere) = (Home::new(), Home::new());
    let mut config = String::new();
    for agent in Session::AGENTS {
        Session::new(&elsewhere, agent, home.path()).turn("Hello.", "Done.");
        let folder = agent.log_folders(&elsewhere.join(agent.traits().default_home)).next();
        config += &format!("[[sources]]\nagent = '{agent}'\npaths = [{:?}]\n", folder.unwrap());
    }
    for stray in [
        ".copilot/session-state/a/files/events.jsonl",
        ".gemini/tmp/a/logs/session-a.jsonl",
        ".gemini/tmp/a/logs.json",
        ".local/share/opencode/worktree/a/opencode.db",
    ] {
        elsewhere.write(stray, "junk\n");
    }
    home.write_config(&config);

    assert_eq!(complaints(&home), "");
    let found = home.json(&["feedstock"]);
    let mut agents = column(&found["results"], "agent");
    agents.sort_unstable();
    assert_eq!(agents, ["copilot", "gemini", "opencode", "pi"]);
}

#[test]
fn an_unknown_version_is_named_and_stops_nothing() {
    let home = Home::new();
    let mut pi = Session::new(&home, Agent::Pi, home.path());
    pi.add(json!({"type": "session", "version": 4, "id": pi.id}));
    pi.turn("Hello.", "Done.");
    let mut opencode = Session::new(&home, Agent::Opencode, home.path());
    opencode.turn("Hello.", "Done.");
    Session::execute(&opencode.path, "CREATE TABLE session_v3 (id)");

    let complaints = complaints(&home);
    assert!(complaints.contains("version 4") && complaints.contains("unknown version of opencode"));
    assert_eq!(home.json(&["sync"])["turns"], 2);
}

#[test]
fn their_shells_cannot_approve_or_forget() {
    let home = Home::new();
    for mark in ["PI_CODING_AGENT", "COPILOT_CLI", "GEMINI_CLI", "OPENCODE"] {
        for command in [&["approve", "kn-a"][..], &["forget", "--yes", "fs-0"]] {
            let refusal = home.stillroom(command).env(mark, "1").fails();
            assert!(refusal.contains("only a person") && refusal.contains(mark), "{refusal}");
        }
    }
}
