//! Whether an answer of one size costs more when the history is ten times as long.

use std::{thread, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    Timings, at_most,
    corpus::Session,
    installation::{CLIENT, Installation},
    stand_in::StandIn,
};

const SMALL: u32 = 4_000;
const RUNS: usize = 15;
/// Long enough for the bytes of a `forget` to be cleared.
const SCRUB: Duration = Duration::from_secs(10);

pub fn commands() -> Result<()> {
    let (small, large) = (costs(SMALL)?, costs(10 * SMALL)?);
    for ((name, small), (_, large)) in small.into_iter().zip(large) {
        println!("  {name:<46} {small:>8.1?}, then {large:>8.1?}");
        at_most("its growth", large.div_duration_f64(small), 2.5, "times");
    }
    Ok(())
}

/// A history, and the median times that were taken in it.
struct History {
    installation: Installation,
    costs: Vec<(String, Duration)>,
}

fn costs(turns: u32) -> Result<Vec<(String, Duration)>> {
    let installation = Installation::new()?;
    installation.generate(&["--turns", &turns.to_string(), "--lean"])?;
    installation.with_own_vault(u64::from(turns) / 10)?;
    installation.json(&["sync", "--all"])?;
    rustix::fs::sync();
    let mut history = History { installation, costs: Vec::new() };
    let hit = history.hit(7)?;
    let (turn, session) = hit["id"].as_str().zip(hit["session"].as_str()).context("no turn")?;
    history.queries(turn, session)?;
    history.hooks_and_tools(turn)?;
    history.claims()?;
    history.live_turns_and_forgets()?;
    Ok(history.costs)
}

impl History {
    fn time(
        &mut self,
        name: &str,
        mut work: impl FnMut(&Installation) -> Result<()>,
    ) -> Result<()> {
        let times = Timings::of(RUNS, || work(&self.installation))?;
        self.costs.push((name.to_owned(), times.median()));
        Ok(())
    }

    fn hit(&self, turn: usize) -> Result<Value> {
        Ok(self.installation.json(&["feedstock", &format!("needle{turn}x")])?["results"][0].take())
    }

    fn queries(&mut self, turn: &str, session: &str) -> Result<()> {
        for command in [
            "",
            "status",
            "stats --since 1h",
            "jobs",
            "recap",
            "why README.md",
            "search needle7x",
            "search --here needle7x",
            "feedstock --limit 10",
            "knowledge --limit 10",
            "document",
            "context",
            "review",
            "session list --limit 10",
            "session list --here --limit 10",
            &format!("session show {session}"),
            &format!("show {turn}"),
            "ledger filter --limit 10",
            "ledger filter --here --limit 10",
            "ledger filter --limit 10 needle7x",
            "ledger append by-hand note",
            "brew",
        ] {
            let words: Vec<_> = command.split_whitespace().collect();
            self.time(&format!("stillroom {command:.35}"), |it| {
                it.run(CLIENT, &words, "").map(drop)
            })?;
        }
        Ok(())
    }

    fn hooks_and_tools(&mut self, turn: &str) -> Result<()> {
        let cwd = self.installation.home().to_owned();
        for event in ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"] {
            let input = json!({
                "hook_event_name": event, "session_id": "s", "cwd": cwd, "prompt": "word3",
                "tool_input": { "file_path": "README.md" },
            });
            self.time(event, |it| it.run(CLIENT, &["hook"], &input.to_string()).map(drop))?;
        }
        let client = json!({ "name": "figures", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        for (tool, arguments) in [
            ("search", json!({ "query": "needle7x" })),
            ("show", json!({ "id": turn })),
            ("why", json!({ "path": "README.md" })),
            ("recap", json!({})),
            ("ledger", json!({ "query": "needle7x" })),
            ("remember", json!({ "statement": "Tools agree.", "subject": "rules" })),
        ] {
            let call = json!({ "name": tool, "arguments": arguments });
            let input = [
                json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
                json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
                json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call }),
            ];
            let input = input.map(|message| format!("{message}\n")).concat();
            self.time(&format!("the MCP tool {tool}, with its server's start"), |it| {
                let output = String::from_utf8(it.run(CLIENT, &["mcp"], &input)?)?;
                let reply: Value =
                    serde_json::from_str(output.lines().nth(1).context("no reply")?)?;
                ensure!(
                    reply["result"].is_object() && reply["result"]["isError"] != true,
                    "{reply}"
                );
                Ok(())
            })?;
        }
        Ok(())
    }

    fn claims(&mut self) -> Result<()> {
        let mut ids = Vec::new();
        self.time("remember", |it| {
            let claim = format!("Rule {} holds.", ids.len());
            ids.push(it.json(&["remember", "--subject", "rules", &claim])?["id"].take());
            Ok(())
        })?;
        self.time("approve", |it| {
            let id = ids.pop().context("no claim")?;
            it.run(CLIENT, &["approve", id.as_str().context("no id")?], "").map(drop)
        })?;
        let mut model = StandIn::start(&self.installation.home().join("calls.jsonl"))?;
        let url = format!("STILLROOM_API_URL={}", model.url()?);
        self.time("draw of one turn", |it| {
            it.run("env", &[&url, CLIENT, "draw", "--max", "1"], "").map(drop)
        })
    }

    fn live_turns_and_forgets(&mut self) -> Result<()> {
        let mut session = Session::new(&self.installation)?;
        self.time("a live turn, until it is found", |it| session.turn_until_found(it))?;

        let id = |turn| Ok(self.hit(turn)?["id"].as_str().context("no id")?.to_owned());
        let mut ids: Vec<_> = (100..600 + RUNS).map(id).collect::<Result<_>>()?;
        self.time("forget of one turn", |it| {
            it.json(&["forget", "--yes", &ids.pop().context("no turn")?]).map(drop)
        })?;
        let many = ["forget", "--yes"].into_iter().chain(ids.iter().map(String::as_str));
        self.installation.json(&Vec::from_iter(many))?;
        thread::sleep(SCRUB);
        self.time("a live turn, after a forget of 500", |it| session.turn_until_found(it))
    }
}
