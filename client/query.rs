//! What every search shares: its flags, and a reply that is cut to a budget.

use std::{borrow::Cow, convert::identity};

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};
use stillroom::{
    time::{self, Time},
    v1::{self, Query, SyncIndexRequest, Warning},
};

use crate::{
    client::Client,
    compat::{Tool, knowbrew},
    connection::Connection,
    flags,
    output::{Encoder, Report, json, layout::Page},
};

// A doc comment here would replace the description of each command that has these flags.
#[derive(Debug, clap::Args)]
pub struct QueryFlags {
    /// Keywords or a question, with phrases in double quotes; with none, the newest come first
    #[arg(value_name = "KEYWORD")]
    pub keywords: Vec<String>,
    /// Not before this date, time or age (2026-03-01, 2026-03-01T09:30, 7d)
    #[arg(long, value_name = "WHEN", value_parser = flags::first_instant)]
    pub since: Option<Time>,
    /// Not after this date, time or age
    #[arg(long, value_name = "WHEN", value_parser = flags::last_instant)]
    pub until: Option<Time>,
    /// Only what belongs to this repository, or outside one to this folder
    #[arg(long)]
    pub here: bool,
    /// The most results to return [default: 20]
    #[arg(long, value_name = "N")]
    pub limit: Option<u32>,
    /// The most tokens of results to return [default: 2000, unless a count is given]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub max_tokens: Option<i64>,
    /// Read every note of the vault again first
    #[arg(long)]
    pub reindex: bool,
    /// How to match; without an embedding model, hybrid means text
    #[arg(long, value_name = "MODE", default_value = "hybrid")]
    pub search_mode: SearchMode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum SearchMode {
    Hybrid,
    Text,
    Vector,
}

const DEFAULT_TOKENS: usize = 2000;
const BYTES_PER_TOKEN: usize = 4;

impl QueryFlags {
    /// Connects, has the vault read again if the flags ask for that, and builds the query.
    pub async fn prepare(&self, client: &Client) -> Result<(Connection, Option<Query>)> {
        flags::check_order(self.since, self.until)?;
        let connection = client.connect().await?;
        if self.reindex {
            connection.vault().sync_index(SyncIndexRequest { rebuild: true }).await?;
        }
        let mode = match self.search_mode {
            SearchMode::Hybrid => v1::SearchMode::Hybrid,
            SearchMode::Text => v1::SearchMode::Text,
            SearchMode::Vector => v1::SearchMode::Vector,
        };
        let words = self.keywords.iter().flat_map(|keyword| keyword.split_whitespace());
        let query = Query {
            keywords: words.map(Into::into).collect(),
            since: self.since.map(time::to_wire),
            until: self.until.map(time::to_wire),
            limit: self.limit.unwrap_or(0),
            here: if self.here { client.cwd() } else { String::new() },
            unfinished: false,
            mode: mode.into(),
        };
        Ok((connection, Some(query)))
    }

    pub fn budget(&self) -> usize {
        budget(self.max_tokens, self.limit.unwrap_or(0))
    }
}

/// The most bytes of results to print. The default protects an agent's context, but whoever asks
/// for a number of results gets that number.
fn budget(max_tokens: Option<i64>, limit: u32) -> usize {
    match max_tokens.and_then(|tokens| usize::try_from(tokens).ok()) {
        Some(tokens @ 1..) => tokens.saturating_mul(BYTES_PER_TOKEN),
        _ if limit > 0 => usize::MAX,
        _ => DEFAULT_TOKENS * BYTES_PER_TOKEN,
    }
}

/// One result of a search.
pub trait Hit {
    /// What to say when there is none.
    const NONE: &str;
    /// What to try then.
    const INSTEAD: &str;

    fn json(&self) -> Value;

    fn text(&self, page: &mut Page);

    /// What a person might do with this result.
    fn next_step(&self) -> Option<&'static str>;
}

pub struct Results<H> {
    /// Each with its JSON.
    hits: Vec<(H, Value)>,
    total: u64,
    /// Whether the budget, not the limit, ended the list.
    over_budget: bool,
    warnings: Vec<Warning>,
}

impl<H: Hit> Results<H> {
    /// Keeps hits while their JSON fits in `budget` bytes. None is shortened or passed over.
    pub fn within(
        budget: usize,
        tool: Tool,
        hits: Vec<H>,
        total: u64,
        warnings: Vec<Warning>,
    ) -> Self {
        let spell = if tool == Tool::Knowbrew { knowbrew::without_additions } else { identity };
        let (found, mut spent) = (hits.len(), 0);
        let with_json = hits.into_iter().map(|hit| {
            let json = spell(hit.json());
            (hit, json)
        });
        let fitting = with_json.take_while(|(_, json)| {
            spent += knowbrew::size(json);
            spent <= budget
        });
        let hits: Vec<_> = fitting.collect();
        Self { over_budget: hits.len() < found, hits, total, warnings }
    }

    pub fn reverse(&mut self) {
        self.hits.reverse();
    }

    fn has_more(&self) -> bool {
        (self.hits.len() as u64) < self.total
    }
}

impl<H: Hit> Report for Results<H> {
    const ENCODE: Encoder = knowbrew::encode;

    fn json(&self) -> Value {
        let reply = json!({
            "results": self.hits.iter().map(|(_, json)| json).collect::<Vec<_>>(),
            "total": self.total,
            "returned": self.hits.len(),
            "has_more": self.has_more(),
            "truncated": self.has_more(),
            "warnings": self.warnings,
        });
        json::without_empty(reply, &["warnings"])
    }

    fn text(&self, page: &mut Page) {
        if self.total == 0 {
            page.say(H::NONE);
            page.hint(H::INSTEAD);
        }
        for (hit, _) in &self.hits {
            page.gap();
            hit.text(page);
        }
        let flag = if self.over_budget { "--max-tokens" } else { "--limit" };
        let more = format!("{} of {}; raise {flag} for more.", self.hits.len(), self.total);
        let hints = [
            self.has_more().then_some(&*more),
            self.hits.iter().find_map(|(hit, _)| hit.next_step()),
        ];
        let hints: Vec<_> = hints.into_iter().flatten().collect();
        if !hints.is_empty() {
            page.hint(hints.join(" "));
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}

#[cfg(test)]
mod tests {
    use stillroom::v1::Claim;

    use super::*;

    #[test]
    fn only_an_explicit_budget_cuts_an_explicit_limit() {
        assert_eq!(budget(None, 0), 8000);
        assert_eq!(budget(Some(-1), 0), 8000);
        assert_eq!(budget(None, 500), usize::MAX);
        assert_eq!(budget(Some(80), 500), 320);
    }

    #[test]
    fn the_first_hit_that_does_not_fit_ends_the_list() {
        let claim = |length| Claim { statement: "x".repeat(length), ..Claim::default() };
        let reply =
            Results::within(100, Tool::Stillroom, vec![claim(10), claim(100), claim(1)], 3, vec![])
                .json();
        assert_eq!((&reply["returned"], &reply["has_more"]), (&json!(1), &json!(true)));
    }
}
