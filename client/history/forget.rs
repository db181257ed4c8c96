//! `forget`.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use clap::ArgGroup;
use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    text::counted,
    time::{self, Time},
    v1::{CitingRow, Claim, ForgetRequest, ForgetResponse, forget_request::Repository},
};

use crate::{
    agent_shell, ask,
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
    /// All history so far in a folder and below it, or in every checkout of a remote's address
    #[arg(long, alias = "repository", value_name = "PATH|ADDRESS", group = "target")]
    pub repo: Option<String>,
    /// All before this date, time or age (2026-03-01, 2026-03-01T09:30, 90d)
    #[arg(long, value_name = "WHEN", value_parser = flags::first_instant, group = "target")]
    pub before: Option<Time>,
    /// Show what would go, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask first. Without a terminal this is required
    #[arg(short, long)]
    pub yes: bool,
}

pub async fn run(client: &Client, args: Forget) -> Result<()> {
    if let Some(mark) = agent_shell::mark(&client.environment).filter(|_| !args.dry_run) {
        bail!(
            "only a person may erase history, and this is an agent's shell ({mark} is set). \
             Ask the user to run `stillroom forget` in a terminal of their own."
        );
    }
    let request = ForgetRequest {
        ids: [args.ids, args.named].concat(),
        repository: args.repo.map(|given| repository(client, given)).transpose()?,
        before: args.before.map(time::to_wire),
        dry_run: args.dry_run,
    };
    let mut privacy = client.connect().await?.privacy();
    if !args.yes && !args.dry_run {
        let plan = privacy.forget(ForgetRequest { dry_run: true, ..request.clone() }).await?;
        let mut page = Page::for_terminal();
        plan.get_ref().text(&mut page);
        anstream::eprintln!("{}", page.as_str());
        ensure!(
            ask::is_possible(),
            "nothing was forgotten, since there is no terminal to ask on. Add --yes to go ahead."
        );
        let answer = ask::interruptible(|| ask::edit("Type yes to erase this for good", ""))?;
        ensure!(["yes", "y"].contains(&&*answer.to_lowercase()), "nothing was forgotten.");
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
const MAX_DAY_FILES: usize = 10;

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
            "places": self.places,
            "other_folders": self.other_folders,
            "turns": self.turns,
            "sessions": self.sessions,
            "feedstocks": self.feedstocks,
            "transcripts": self.transcripts,
            "set_aside": self.set_aside,
            "claims": self.claims.iter().map(claim).collect::<Value>(),
            "trimmed_claims": self.trimmed_claims.iter().map(claim).collect::<Value>(),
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
        list(page, "Where and when", &self.places);
        list(page, "Ids that match nothing, but are kept out if a log turns up", &self.unknown_ids);
        list(page, "Wiki transcripts that go with them", &self.transcripts);
        list(page, "Damaged files that may hold them, for you to delete", &self.set_aside);
        for (heading, claims) in [
            ("Claims that go with them", &self.claims),
            ("Claims that have other evidence, and lose their quotes", &self.trimmed_claims),
        ] {
            if !claims.is_empty() {
                page.gap();
                page.line([strong(heading)]);
                claims.iter().for_each(|claim| claim.text(page));
            }
        }
        list(page, "Documents that go with those claims", &self.documents);
        if !self.ledger_rows.is_empty() {
            page.gap();
            page.line([strong("Ledger rows that go with them")]);
            day_files(page, &self.ledger_rows);
        }
        list(page, "Other folders of this repository, whose history stays", &self.other_folders);
        page.hint("The agents' own logs, wiki pages and git history are never changed.");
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
    for rows in files.iter().take(MAX_DAY_FILES) {
        let span = |run: &[CitingRow]| {
            [&run[0], &run[run.len() - 1]].map(|row| row.line).iter().dedup().join("-")
        };
        page.line([plain(&rows[0].path)]);
        let mut spans = rows.chunk_by(|one, next| one.line + 1 == next.line).map(span);
        page.block(&format!("lines {}", spans.join(", ")));
    }
    if let Some(more @ 1..) = files.len().checked_sub(MAX_DAY_FILES) {
        page.say(format!("--json lists the rows of {}.", counted(more as u64, "more day file")));
    }
}
