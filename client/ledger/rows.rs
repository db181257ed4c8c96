//! Ledger rows: streamed into a pipe as they come, or gathered into a timeline for people.

use anyhow::Result;
use chrono::NaiveDate;
use stillroom::{
    text::{cut_end, one_line},
    v1::{Agent, LedgerRow, Warning},
};

use crate::output::{
    self, Printer,
    layout::{Page, accent, dim, strong},
    stderr, words,
};

pub enum Listing {
    Lines,
    Timeline(Vec<LedgerRow>),
}

impl Listing {
    pub fn new(printer: Printer) -> Self {
        if printer.is_for_people() { Self::Timeline(Vec::new()) } else { Self::Lines }
    }

    pub fn add(&mut self, batch: Vec<LedgerRow>) -> Result<()> {
        match self {
            Self::Lines => {
                output::write(&String::from_iter(batch.iter().flat_map(|row| [&row.line, "\n"])))
            }
            Self::Timeline(rows) => {
                rows.extend(batch);
                Ok(())
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Lines => Ok(()),
            Self::Timeline(rows) => output::write_page(|page| draw(page, rows)),
        }
    }
}

/// Names the lines of the day files that are no rows.
pub fn warn_of(skipped: &[Warning]) {
    for Warning { path, reason } in skipped {
        stderr::note(&format!("Warning: Skipping {reason} in {path}"));
    }
}

/// Fits `09:14 asked`.
const MARGIN: usize = 11;

/// About as much as a derived row's message holds.
const REQUEST_BYTES: usize = 240;

/// In order of time, under a heading for each day and each change of session.
fn draw(page: &mut Page, mut rows: Vec<LedgerRow>) {
    if rows.is_empty() {
        page.say("No rows found.");
        return page.hint("`stillroom sync --all` writes the rows of older history too.");
    }
    // Day files are in the order of writing.
    rows.sort_by(|a, b| a.time.cmp(&b.time));
    for day in rows.chunk_by(|a, b| date_and_clock(a).0 == date_and_clock(b).0) {
        page.gap();
        page.line([strong(day_heading(date_and_clock(&day[0]).0))]);
        for run in day.chunk_by(|a, b| a.session == b.session && a.workspace == b.workspace) {
            page.gap();
            session_heading(page, run);
            run.iter().for_each(|row| entry(page, row));
        }
    }
}

fn date_and_clock(row: &LedgerRow) -> (&str, &str) {
    row.time.split_once(' ').unwrap_or((&row.time, ""))
}

fn day_heading(date: &str) -> String {
    date.parse::<NaiveDate>().map_or_else(|_| date.into(), |date| date.format("%A %F").to_string())
}

fn session_heading(page: &mut Page, run: &[LedgerRow]) {
    let agent = run.iter().map(LedgerRow::agent).find(|&agent| agent != Agent::Unspecified);
    page.line([
        strong(words::base_name(&run[0].workspace)),
        dim(agent.map_or("", words::agent)),
        accent(words::short_session(&run[0].session)),
    ]);
}

fn entry(page: &mut Page, row: &LedgerRow) {
    let (verb, prefix) = match row.kind.as_str() {
        "session_start" => ("began", "session start: "),
        "notable_change" => ("then", "notable change: "),
        "session_end" => ("done", "session end: "),
        _ => ("note", ""),
    };
    let message = row.message.strip_prefix(prefix).unwrap_or(&row.message);
    let request = one_line(&row.request);
    let skills: String = row.skills.iter().map(|skill| format!(" [{skill}]")).collect();
    let mut say = |verb: &str, text: &str| {
        page.hanging(dim(format!("{} {verb}", date_and_clock(row).1)), MARGIN, text);
    };
    let asked = cut_end(&request, REQUEST_BYTES);
    if request.is_empty() {
        say(verb, &format!("{message}{skills}"));
    } else if request.starts_with(message.trim_end_matches("...")) {
        // The message was made from the request, and would only repeat it.
        say("asked", &format!("{asked}{skills}"));
    } else {
        say("asked", &asked);
        say(verb, &format!("{message}{skills}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(time: &str, kind: &str, message: &str, request: &str) -> LedgerRow {
        LedgerRow {
            time: format!("2026-03-{time}"),
            workspace: "/work/ferry".into(),
            session: "s1".into(),
            agent: if kind.is_empty() { Agent::Unspecified } else { Agent::Codex }.into(),
            kind: kind.into(),
            message: message.into(),
            request: request.into(),
            ..LedgerRow::default()
        }
    }

    #[test]
    fn rows_are_sorted_grouped_and_wrapped_and_no_request_is_said_twice() {
        let end = row("10 09:16", "session_end", "session end: Sunday is the seventh day now.", "");
        let rows = vec![
            row("10 09:14", "session_start", "session start: Looking.", "Why 500?"),
            LedgerRow { skills: vec!["lint".into()], ..end },
            row("10 08:00", "", "planned", ""),
            row("11 10:00", "session_start", "session start: Draft the...", "Draft the\nnotes"),
        ];
        let mut page = Page::new(40);
        draw(&mut page, rows);
        let expected = "\
Tuesday 2026-03-10

ferry  codex  s1
08:00 note   planned
09:14 asked  Why 500?
09:14 began  Looking.
09:16 done   Sunday is the seventh day
             now. [lint]

Wednesday 2026-03-11

ferry  codex  s1
10:00 asked  Draft the notes
";
        assert_eq!(anstream::adapter::strip_str(page.as_str()).to_string(), expected);
    }
}
