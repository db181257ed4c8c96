//! Text search over a large history.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::Value;

use crate::{Floor, at_most, installation::Installation};

const RUNS: usize = 40;
const LONG_QUERY_WORDS: usize = 2_000;

pub fn text() -> Result<()> {
    let installation = Installation::new()?;
    let corpus = installation.with_logs(&["--turns", "100000", "--lean"])?;
    installation.json(&["sync"])?;
    queries(&installation, &corpus)?;
    crate::vectors::queries(&installation, &corpus)
}

pub fn million() -> Result<()> {
    let mut medians = Vec::new();
    for turns in ["100000", "1000000"] {
        let installation = Installation::new()?;
        let corpus = installation.with_logs(&["--turns", turns, "--lean"])?;
        installation.json(&["sync"])?;
        let question = corpus["question"].as_str().context("no question")?;
        let times = installation.time(RUNS, &["search", question], "")?;
        times.print(&format!("a question, {turns} turns"), &installation.process_floor()?);
        medians.push(times.median());
    }
    at_most("its growth", medians[1].div_duration_f64(medians[0]), 4.0, "times");
    Ok(())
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
        time(command, query("rare")?)?.judge(&label("a rare word"), &floor, 5.0);
        time(command, query("common")?)?.judge(&label("a common word"), &floor, 50.0);
        let question = time(command, query("question")?)?;
        question.judge(&label("a question"), &floor, 25.0);
        let floor = Floor { name: "the question", time: question.median() };
        time(command, &page)?.judge(&label("2,000 words"), &floor, 2.0);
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
