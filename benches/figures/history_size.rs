//! Whether an answer of one size costs more when the history is ten times as long.

use anyhow::{Context, Result};
use serde_json::json;

use crate::{
    Timings, at_most,
    installation::{CLIENT, Installation},
};

const SMALL: u32 = 4_000;
const RUNS: usize = 9;

pub fn commands() -> Result<()> {
    let (small, large) = (costs(SMALL)?, costs(10 * SMALL)?);
    for ((name, small), (_, large)) in small.into_iter().zip(large) {
        let (small, large) = (small.median(), large.median());
        println!("  {name:<46} {small:>8.1?}, then {large:>8.1?}");
        at_most("its growth", large.div_duration_f64(small), 2.5, "times");
    }
    Ok(())
}

fn costs(turns: u32) -> Result<Vec<(String, Timings)>> {
    let installation = Installation::new()?;
    installation.with_logs(&["--turns", &turns.to_string(), "--lean"])?;
    installation.with_own_vault(u64::from(turns) / 10)?;
    installation.json(&["sync", "--all"])?;
    let hit = installation.json(&["feedstock", "needle7x"])?["results"][0].take();
    let (turn, session) = hit["id"].as_str().zip(hit["session"].as_str()).context("no turn")?;

    let mut costs = Vec::new();
    for command in [
        "",
        "status",
        "recap",
        "why README.md",
        "search needle7x",
        "feedstock --limit 10",
        "session list --limit 10",
        &format!("session show {session}"),
        &format!("show {turn}"),
        "ledger filter --limit 10",
        "ledger filter --limit 10 needle7x",
        "brew",
    ] {
        let words: Vec<_> = command.split_whitespace().collect();
        costs.push((format!("stillroom {command:.35}"), installation.time(RUNS, &words, "")?));
    }
    for event in ["SessionStart", "UserPromptSubmit", "Stop"] {
        let input = json!({ "hook_event_name": event, "session_id": "s", "cwd": installation.home(), "prompt": "word3" });
        costs.push((event.to_owned(), installation.time(RUNS, &["hook"], &input.to_string())?));
    }

    let (mut claims, mut number) = (Vec::new(), 10);
    let remember = || {
        let claim = format!("Rule {} holds.", claims.len());
        claims.push(installation.json(&["remember", "--subject", "rules", &claim])?["id"].take());
        Ok(())
    };
    costs.push(("remember".to_owned(), Timings::of(RUNS, remember)?));
    let approve = || {
        let id = claims.pop().context("no claim")?;
        installation.run(CLIENT, &["approve", id.as_str().context("no id")?], "").map(drop)
    };
    costs.push(("approve".to_owned(), Timings::of(RUNS, approve)?));
    let forget = || {
        number += 1;
        let hit = installation.json(&["feedstock", &format!("needle{number}x")])?;
        installation
            .json(&["forget", "--yes", hit["results"][0]["id"].as_str().context("no id")?])
            .map(drop)
    };
    costs.push(("forget of one turn".to_owned(), Timings::of(3, forget)?));
    Ok(costs)
}
