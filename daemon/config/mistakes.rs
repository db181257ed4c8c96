//! What a mistake in the config turns off, and what of the config still holds. Pure.
//!
//! A table with a mistake may have been meant to say anything, so what depends on that table stops.
//! The defaults would not do in its place: they could index, send or spend what it was to forbid.

use std::fmt;

use anyhow::Result;
use itertools::Itertools;
use toml::Table;

use super::privacy;

/// What a mistake can turn off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Ingest,
    /// Every call to a model.
    Models,
    Draw,
    Wiki,
    Schedule,
    Injection,
    Embedding,
    /// Dropping the turns of deleted logs.
    CleanUp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    message: String,
    stopped: &'static [Feature],
}

/// For a file that may hold rules of privacy which are not in force.
const IN_DOUBT: &[Feature] = &[Feature::Ingest, Feature::Models, Feature::CleanUp];

impl Mistake {
    pub fn unreadable(error: &anyhow::Error) -> Self {
        Self { message: format!("{error:#}"), stopped: IN_DOUBT }
    }

    pub fn stops(&self, feature: Feature) -> bool {
        self.stopped.contains(&feature)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let effects = self.stopped.iter().map(|feature| match feature {
            Feature::Ingest => "new turns wait",
            Feature::Models => "no model is called",
            Feature::Draw => "nothing is drawn",
            Feature::Wiki => "no agent works on a wiki",
            Feature::Schedule => "nothing is drawn, brewed or distilled unasked",
            Feature::Injection => "sessions are given nothing",
            Feature::Embedding => "search is by text alone",
            Feature::CleanUp => "the turns of deleted logs stay",
        });
        let effects = effects.chain(["the last good settings stay in force"]).join(", ");
        write!(formatter, "{}\nUntil that is fixed, {effects}.", self.message.trim_end())
    }
}

/// The tables of `text` that `check` passes, and those of `last_good` in place of the others.
pub fn salvage(
    text: &str,
    last_good: &str,
    check: impl Fn(&str) -> Result<()>,
) -> (String, Vec<Mistake>) {
    let mistake =
        |error: anyhow::Error, stopped| Mistake { message: format!("{error:#}"), stopped };
    let mut tables = match text.parse::<Table>() {
        Ok(tables) => tables,
        Err(error) => {
            let may_bar_turns = privacy::is_mentioned(text) || text.contains("sources");
            let stopped =
                if may_bar_turns { IN_DOUBT } else { &[Feature::Models, Feature::CleanUp] };
            return (last_good.to_owned(), vec![mistake(error.into(), stopped)]);
        }
    };
    let mut mistakes = Vec::new();
    tables.retain(|name, value| {
        let Err(error) = check(name) else { return true };
        let written = Table::from_iter([(name.to_owned(), value.clone())]).to_string();
        let is_about_privacy = privacy::is_mentioned(&written);
        mistakes.push(mistake(error, if is_about_privacy { IN_DOUBT } else { dependents(name) }));
        false
    });
    if mistakes.is_empty() {
        return (text.to_owned(), mistakes);
    }
    // A table whose name is misspelt is missing, and keeps its last good value too.
    for (name, value) in last_good.parse::<Table>().unwrap_or_default() {
        tables.entry(name).or_insert(value);
    }
    (tables.to_string(), mistakes)
}

fn dependents(table: &str) -> &'static [Feature] {
    match table {
        "almanac" => &[Feature::Wiki],
        "context" => &[Feature::Injection],
        "draw" => &[Feature::Draw],
        "embedding" => &[Feature::Embedding],
        "index" => &[Feature::CleanUp],
        "ledger" | "search" => &[],
        "llm" | "root" => &[Feature::Models],
        "schedule" => &[Feature::Schedule],
        "sources" => &[Feature::Ingest],
        // It may be a misspelling of any of them.
        _ if table.starts_with("source") => &[Feature::Ingest],
        _ => &[Feature::Models, Feature::CleanUp],
    }
}
