//! What a mistake in the config turns off, and what of the config still holds. Pure.
//!
//! A table with a mistake may have been meant to say anything, so what depends on that table stops.
//! The defaults would not do in its place: they could index, send or spend what it was to forbid.

use std::{fmt, ops::Range};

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

    fn in_table(name: &str, written: &str, error: &anyhow::Error) -> Self {
        let stopped = if privacy::is_mentioned(written) { IN_DOUBT } else { dependents(name) };
        Self { message: format!("{error:#}"), stopped }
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

/// The tables of `text` that are sound, and those of `last_good` in place of the others.
///
/// `check` is given a text without errors of syntax, and the name of the one table to look at.
pub fn salvage(
    text: &str,
    last_good: &str,
    check: impl Fn(&str, &str) -> Result<()>,
) -> (String, Vec<Mistake>) {
    let (mut readable, mut mistakes) = (text.to_owned(), Vec::new());
    let mut tables = loop {
        let error = match readable.parse::<Table>() {
            Ok(tables) => break tables,
            Err(error) => error,
        };
        let section = section_around(&readable, error.span().map_or(0, |span| span.start));
        let is_found = !readable[section.clone()].trim().is_empty();
        let section = if is_found { section } else { 0..readable.len() };
        let written = &readable[section.clone()];
        let header = written.lines().next().and_then(|line| line.trim().strip_prefix('['));
        let name = header.map_or("root", |it| it.trim_matches(['[', ']', ' ']));
        mistakes.push(Mistake::in_table(name, written, &error.into()));
        // Later errors keep the numbers of their lines.
        let blank = "\n".repeat(written.matches('\n').count());
        readable.replace_range(section, &blank);
    };
    tables.retain(|name, value| {
        let Err(error) = check(&readable, name) else { return true };
        let written = Table::from_iter([(name.to_owned(), value.clone())]).to_string();
        mistakes.push(Mistake::in_table(name, &written, &error));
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

/// From the line that opens the table around `offset`, to the one that opens the next.
fn section_around(text: &str, offset: usize) -> Range<usize> {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1));
    let headers = starts.filter(|&at| text[at..].trim_start_matches([' ', '\t']).starts_with('['));
    let (before, after): (Vec<_>, Vec<_>) = headers.partition(|&at| at <= offset);
    before.last().copied().unwrap_or(0)..after.first().copied().unwrap_or(text.len())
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
        _ if table.starts_with("source") => &[Feature::Ingest],
        // It may be a misspelling of any of them.
        _ => &[Feature::Models, Feature::CleanUp],
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const CONFIG: &str = "root = '/notes'\n[draw]\nconcurrency = 2\n\
                          [privacy]\nexclude_folders = [\n  '/secret',\n]\n[llm]\nbackend = 'api'\n";

    #[test]
    fn an_error_of_syntax_costs_only_its_own_table() {
        let (text, mistakes) = salvage(&CONFIG.replace("= 2", "= two"), "", |_, _| Ok(()));
        let mut expected: Table = CONFIG.parse().unwrap();
        expected.remove("draw");
        assert_eq!(text.parse::<Table>().unwrap(), expected);
        assert_eq!(mistakes.iter().map(|it| it.stopped).collect_vec(), [[Feature::Draw]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn stray_punctuation_never_hides_an_exclusion_unnoticed(
            at in 0..CONFIG.len(),
            stray in r#"\[|\]|'|"|'{3}|=|\n"#,
        ) {
            let broken = [&CONFIG[..at], &stray, &CONFIG[at..]].concat();
            let (text, mistakes) = salvage(&broken, "", |_, _| Ok(()));
            let holds = text.parse::<Table>().unwrap().to_string().contains("exclude_folders");
            prop_assert!(holds || mistakes.iter().any(|it| it.stops(Feature::Ingest)), "{broken}");
        }
    }
}
