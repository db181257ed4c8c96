//! `stats`.

use std::{borrow::Cow, collections::HashMap};

use anyhow::Result;
use chrono::{Days, NaiveDate};
use indicatif::HumanCount;
use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    time::{self, Time},
    v1::{
        GetStatsRequest, StatsReport, Warning,
        stats_report::{Count, Spent},
    },
};

use crate::{
    client::Client,
    connection::Connection,
    output::{
        Report, json,
        layout::{
            Cell, Page, blank,
            chart::{self, Row},
            dim, plain, strong,
        },
        words,
    },
};

pub async fn run(client: &Client, since: Option<Time>) -> Result<()> {
    client.printer.print(&fetch(client, &client.connect().await?, since).await?)
}

pub async fn fetch(
    client: &Client,
    daemon: &Connection,
    since: Option<Time>,
) -> Result<StatsReport> {
    let ledger_root = client.ledger_root()?;
    let request = GetStatsRequest { since: since.map(time::to_wire), ledger_root };
    Ok(daemon.stats().get_stats(request).await?.into_inner())
}

/// From this width on, charts stand in two columns.
const WIDE: usize = 76;
const GAP: usize = 4;
const LATEST_DAYS: usize = 5;

impl Report for StatsReport {
    fn json(&self) -> Value {
        let list = |counts: &[Count], key: &str, unit: &str| -> Value {
            let entry = |it: &Count| json!({ key: it.name, "path": it.path, unit: it.count });
            counts.iter().map(|it| json::without_empty(entry(it), &["path"])).collect()
        };
        json!({
            "since": json::text_or_null(&self.first_day),
            "turns": self.turns,
            "sessions": self.sessions,
            "days": list(&self.days, "day", "turns"),
            "repositories": list(&self.repositories, "name", "turns"),
            "agents": list(&self.agents, "name", "turns"),
            "skills": list(&self.skills, "name", "uses"),
            "files": list(&self.files, "name", "turns"),
            "claims": self.claims.iter().map(|it| (it.name.as_str(), it.count)).collect::<Value>(),
            "injections": self.injections,
            "spend": self.spend,
            "warnings": self.warnings,
        })
    }

    fn text(&self, page: &mut Page) {
        let width = page.width();
        activity(self, page);
        let half = if width >= WIDE { (width - GAP) / 2 } else { width };
        let narrow = [
            ("Repositories", &self.repositories),
            ("Agents", &self.agents),
            ("Skills", &self.skills),
            ("Claims", &self.claims),
        ];
        let narrow = narrow.map(|(title, counts)| chart::bars(title, &pairs(counts), half));
        let mut narrow = narrow.into_iter().filter(|rows| !rows.is_empty());
        while let Some(left) = narrow.next() {
            let right = if half < width { narrow.next() } else { None };
            draw(page, chart::beside(left, right.unwrap_or_default(), half, GAP));
        }
        draw(page, chart::bars("Most edited files", &pairs(&self.files), width));
        let injected = self.injections.iter().map(|it| (it.statement.as_str(), it.count));
        draw(page, chart::bars("Most injected claims", &injected.collect_vec(), width));
        draw(page, spend(&self.spend, width));
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}

fn activity(stats: &StatsReport, page: &mut Page) {
    let first = stats.first_day.parse::<NaiveDate>().ok();
    let since = first.map(|day| format!(" since {day}")).unwrap_or_default();
    if stats.turns == 0 {
        page.say(format!("No turns{since}."));
        return page.hint(match first {
            Some(_) => "Leave out --since for all of history.",
            None => "`stillroom sync` reads the agents' logs, and says where it looked.",
        });
    }
    let (sessions, days) =
        (words::many(stats.sessions, "session"), words::many(stats.days.len() as u64, "day"));
    let rest = dim(format!("in {sessions}, on {days}{since}"));
    page.row([strong(words::many(stats.turns, "turn")), blank(1), rest]);

    let dated = stats.days.iter().filter_map(|day| Some((day.name.parse().ok()?, day.count)));
    let counts: HashMap<NaiveDate, u64> = dated.collect();
    let today = stats.today.parse::<NaiveDate>().unwrap_or_default();
    draw(
        page,
        chart::calendar(&counts, first.unwrap_or(today - Days::new(365)), today, page.width()),
    );
}

/// The latest days by stage, and then the whole period. A narrow page has only the totals.
fn spend(spend: &[Spent], width: usize) -> Vec<Row> {
    const LABEL: usize = 12;
    const COLUMN: usize = 11;
    let stages = spend.iter().map(|it| it.stage.as_str()).unique().sorted().collect_vec();
    let stages = if LABEL + COLUMN * (stages.len() + 1) <= width { &stages[..] } else { &[] };
    let right = |cell: Cell| [blank(COLUMN.saturating_sub(cell.width())), cell];
    let row = |label: &str, rows: &[Spent]| -> Row {
        let sum = |stage: Option<&str>| {
            let rows = rows.iter().filter(|it| stage.is_none_or(|stage| it.stage == stage));
            match rows.map(|it| it.tokens).sum::<u64>() {
                0 => right(dim("-")),
                tokens => right(plain(HumanCount(tokens).to_string())),
            }
        };
        let sums = stages.iter().map(|stage| Some(*stage)).chain([None]).flat_map(sum);
        [plain(label).fitted(LABEL)].into_iter().chain(sums).collect()
    };
    if spend.is_empty() {
        return Vec::new();
    }
    let names = stages.iter().chain(&["total"]).flat_map(|name| right(dim(name)));
    let mut rows = vec![[strong("Tokens").fitted(LABEL)].into_iter().chain(names).collect()];
    let days = spend.chunk_by(|a, b| a.day == b.day).collect_vec();
    rows.extend(days.iter().tail(LATEST_DAYS).map(|day| row(&day[0].day, day)));
    rows.extend((days.len() > 1).then(|| row(&format!("all {} days", days.len()), spend)));
    rows
}

fn pairs(counts: &[Count]) -> Vec<(&str, u64)> {
    counts.iter().map(|it| (it.name.as_str(), it.count)).collect()
}

fn draw(page: &mut Page, rows: Vec<Row>) {
    if !rows.is_empty() {
        page.gap();
    }
    rows.into_iter().for_each(|row| page.row(row));
}

#[cfg(test)]
mod tests {
    use stillroom::v1::stats_report::Injected;

    use super::*;

    fn sample() -> StatsReport {
        let count =
            |&(name, count): &(&str, u64)| Count { name: name.into(), count, path: String::new() };
        let counts = |pairs: &[(&str, u64)]| pairs.iter().map(count).collect();
        let spent = |day: &str, stage: &str, tokens| Spent {
            day: day.into(),
            stage: stage.into(),
            calls: 1,
            tokens,
        };
        let statement =
            "Amounts are stored as integer cents, in the database and on the wire alike.";
        StatsReport {
            today: "2026-03-18".into(),
            turns: 1234,
            sessions: 56,
            days: counts(&[
                ("2026-02-02", 1),
                ("2026-02-08", 9),
                ("2026-03-17", 24),
                ("2026-03-18", 1200),
            ]),
            repositories: counts(&[("ledgerline", 1000), ("潮位", 233), ("a\x1b[2J", 1)]),
            agents: counts(&[("claude", 900), ("codex", 334)]),
            skills: counts(&[("release-notes", 4)]),
            files: counts(&[("ledgerline/src/money.rs", 40), ("ledgerline/README.md", 7)]),
            claims: counts(&[("active", 12), ("pending", 3)]),
            injections: vec![Injected {
                id: "kn-1".into(),
                statement: statement.into(),
                count: 31,
                last_at: None,
            }],
            spend: vec![
                spent("2026-03-17", "brew", 900),
                spent("2026-03-17", "draft", 41_000),
                spent("2026-03-18", "draft", 5),
            ],
            ..StatsReport::default()
        }
    }

    #[test]
    fn the_charts_fit_their_page() {
        insta::assert_snapshot!("wide", Page::plain_text(80, &sample()));
        let since = StatsReport { first_day: "2026-01-28".into(), ..sample() };
        insta::assert_snapshot!("narrow", Page::plain_text(40, &since));
        insta::assert_snapshot!("empty", Page::plain_text(80, &StatsReport::default()));
    }
}
