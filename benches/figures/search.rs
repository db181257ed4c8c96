//! Text search over a large history.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::Value;

use crate::{Floor, installation::Installation};

const RUNS: usize = 40;
const LONG_QUERY_WORDS: usize = 2_000;

pub fn text() -> Result<()> {
    let installation = Installation::new()?;
    let corpus = installation.with_logs(&["--turns", "100000", "--lean"])?;
    installation.json(&["sync"])?;
    queries(&installation, &corpus)?;
    crate::vectors::queries(&installation, &corpus)
}

/// Times searches of an installation that has indexed `corpus`.
pub fn queries(installation: &Installation, corpus: &Value) -> Result<()> {
    let query = |name: &str| corpus[name].as_str().context("the corpus names no such query");
    let time = |command: &str, query: &str| {
        let arguments = [command, "--search-mode", "text", "--", query];
        ensure!(installation.json(&arguments)?["returned"] != 0, "{command} found nothing");
        installation.time(RUNS, &arguments, "")
    };
    let (floor, page) = (installation.process_floor()?, page(installation)?);
    for command in ["feedstock", "search"] {
        let label = |what: &str| format!("{command}: {what}");
        time(command, query("rare")?)?.print(&label("a rare word (at most 10)"), &floor);
        time(command, query("common")?)?.print(&label("a common word (at most 50)"), &floor);
        let question = time(command, query("question")?)?;
        question.print(&label("a question (at most 50)"), &floor);
        let floor = Floor { name: "the question", time: question.median() };
        time(command, &page)?.print(&label("2,000 words (at most 2)"), &floor);
    }
    Ok(())
}

/// A long query in the corpus's own words.
fn page(installation: &Installation) -> Result<String> {
    let listed = installation.json(&["feedstock", "--limit", "400"])?;
    let hits = listed["results"].as_array().context("no results")?;
    let words =
        hits.iter().filter_map(|hit| hit["excerpt"].as_str()).flat_map(str::split_whitespace);
    Ok(words.take(LONG_QUERY_WORDS).join(" "))
}
