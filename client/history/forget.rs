//! `forget`.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use anyhow::{Result, ensure};
use clap::ArgGroup;
use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    text::counted,
    time::{self, Time},
    v1::{CitingRow, Claim, ForgetRequest, ForgetResponse, forget_request::Repository},
};

use crate::{
    ask,
    client::Client,
    flags,
    knowledge::claims,
    output::{
        Report,
        layout::{Page, plain, strong},
    },
    progress,
    query::Hit,
};

const EXAMPLES: &str = "Examples:
  stillroom forget fs-1a2b3c4d
  stillroom forget --repo ~/work/client --dry-run
  stillroom forget --before 2026-01-01";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(override_usage = "stillroom forget [OPTIONS] <ID...|--repo <PATH>|--before <WHEN>>")]
#[command(group = ArgGroup::new("by_id").multiple(true).conflicts_with_all(["repo", "before"]))]
#[command(group = ArgGroup::new("target").multiple(true).required(true))]
pub struct Forget {
    /// Sessions or turns
    #[arg(value_name = "ID", groups = ["by_id", "target"])]
    pub ids: Vec<String>,
    /// The same as giving the id alone
    #[arg(long = "session", visible_alias = "turn")]
    #[arg(value_name = "ID", groups = ["by_id", "target"])]
    pub named: Vec<String>,
    /// All history so far of a repository, by a folder of it or by its remote's address
    #[arg(long, alias = "repository", value_name = "PATH|ADDRESS", group = "target")]
    pub repo: Option<String>,
    /// All before this date, time or age (2026-03-01, 2026-03-01T09:30, 90d)
    #[arg(long, value_name = "WHEN", value_parser = flags::first_instant, group = "target")]
    pub before: Option<Time>,
    /// Show what would go, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask first, as is done on a terminal
    #[arg(short, long)]
    pub yes: bool,
}

pub async fn run(client: &Client, args: Forget) -> Result<()> {
    let request = ForgetRequest {
        ids: [args.ids, args.named].concat(),
        repository: args.repo.map(|given| repository(client, given)).transpose()?,
        before: args.before.map(time::to_wire),
        dry_run: args.dry_run,
    };
    let mut privacy = client.connect().await?.privacy();
    if !args.yes && !args.dry_run && client.printer.is_for_people() && io::stdin().is_terminal() {
        let plan = privacy.forget(ForgetRequest { dry_run: true, ..request.clone() }).await?;
        let (turns, sessions) = (plan.get_ref().turns, plan.get_ref().sessions);
        let question = format!(
            "Forget {} in {} for good?",
            counted(turns, "turn"),
            counted(sessions, "session")
        );
        let is_sure = ask::interruptible(|| ask::confirm(&question, false))?;
        ensure!(is_sure, "nothing was forgotten.");
    }
    let forgetting = async { Ok(privacy.forget(request).await?.into_inner()) };
    let fate = "Run the command again to be sure that all of it is forgotten.";
    client.printer.print(&progress::until_interrupted(forgetting, fate).await?)
}

/// The folder may be long gone, so an address is told by its host.
fn repository(client: &Client, given: String) -> Result<Repository> {
    ensure!(!given.is_empty(), "--repo is empty. Give a folder, or a remote's address.");
    let folder = client.absolute(Path::new(&given))?;
    let host = given.split('/').next().unwrap_or_default();
    let is_address = host.contains([':', '.']) && !host.starts_with('.');
    Ok(if is_address && !Path::new(&folder).exists() {
        Repository::Remote(given)
    } else {
        Repository::Folder(folder)
    })
}

/// The JSON has them all.
const MOST_DAY_FILES: usize = 10;

impl Report for ForgetResponse {
    fn json(&self) -> Value {
        let claim = |claim: &Claim| {
            let (id, status) = (&claim.id, claims::status(claim));
            json!({ "id": id, "status": status, "claim": claim.statement, "path": claim.path })
        };
        let row = |row: &CitingRow| {
            let CitingRow { path, line, time, session, .. } = row;
            json!({ "path": path, "line": line, "time": time, "session": session })
        };
        json!({
            "dry_run": self.dry_run,
            "turns": self.turns,
            "sessions": self.sessions,
            "feedstocks": self.feedstocks,
            "transcripts": self.transcripts,
            "set_aside": self.set_aside,
            "claims": self.claims.iter().map(claim).collect::<Value>(),
            "documents": self.documents,
            "unknown_ids": self.unknown_ids,
            "ledger_rows": self.ledger_rows.iter().map(row).collect::<Value>(),
        })
    }

    fn text(&self, page: &mut Page) {
        page.say(format!(
            "{} {} in {}, and {}.",
            if self.dry_run { "Would forget" } else { "Forgot" },
            counted(self.turns, "turn"),
            counted(self.sessions, "session"),
            counted(self.feedstocks.len() as u64, "feedstock"),
        ));
        list(page, "Ids that match nothing, but are kept out if a log turns up", &self.unknown_ids);
        list(page, "Wiki transcripts that go with them", &self.transcripts);
        list(page, "Corrupt databases that may hold them, for you to delete", &self.set_aside);
        if !self.claims.is_empty() {
            page.gap();
            page.line([strong("Claims that cite them, and may quote them")]);
            self.claims.iter().for_each(|claim| claim.text(page));
        }
        list(page, "Documents that cite those claims", &self.documents);
        if !self.ledger_rows.is_empty() {
            page.gap();
            page.line([strong("Ledger rows from them")]);
            day_files(page, &self.ledger_rows);
        }
        page.hint(if self.claims.is_empty() && self.ledger_rows.is_empty() {
            "The agents' own logs are never changed."
        } else {
            "These files and the agents' own logs are yours: edit or delete what should go too. \
             Then run this command again, to clear those words out of the index."
        });
    }
}

fn list(page: &mut Page, heading: &str, items: &[String]) {
    if !items.is_empty() {
        page.gap();
        page.line([strong(heading)]);
        for item in items {
            page.line([plain(item)]);
        }
    }
}

fn day_files(page: &mut Page, rows: &[CitingRow]) {
    let files = rows.chunk_by(|one, next| one.path == next.path).collect_vec();
    for rows in files.iter().take(MOST_DAY_FILES) {
        let span = |run: &[CitingRow]| {
            [&run[0], &run[run.len() - 1]].map(|row| row.line).iter().dedup().join("-")
        };
        page.line([plain(&rows[0].path)]);
        let mut spans = rows.chunk_by(|one, next| one.line + 1 == next.line).map(span);
        page.block(&format!("lines {}", spans.join(", ")));
    }
    if let Some(more @ 1..) = files.len().checked_sub(MOST_DAY_FILES) {
        page.say(format!("--json lists the rows of {}.", counted(more as u64, "more day file")));
    }
}
