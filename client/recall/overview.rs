//! A bare `stillroom`: how things stand, on one screen, and what to do next.

use anyhow::Result;
use chrono::Local;
use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    time,
    v1::{
        Check, ClaimQueue, DoctorRequest, ListQueueRequest, QueueKind, StatsReport, StatusRequest,
        StatusResponse, check::Level,
    },
};

use super::stats;
use crate::{
    client::Client,
    daemon::{budget, status},
    output::{
        Report, json,
        layout::{Cell, Page, accent, alert, blank, chart, dim, good, plain, strong},
        words::{self, many},
    },
    setup::doctor,
};

pub async fn run(client: &Client) -> Result<()> {
    let daemon = client.connect().await?;
    let status = async { anyhow::Ok(daemon.daemon().status(StatusRequest {}).await?.into_inner()) };
    let midnight = time::from_local(Local::now().date_naive().into());
    let (status, today) = tokio::try_join!(status, stats::fetch(client, &daemon, midnight))?;
    let queue = async |kind: QueueKind| -> ClaimQueue {
        let request =
            ListQueueRequest { kind: kind.into(), cwd: client.cwd(), ..Default::default() };
        // A vault that cannot be read is among the warnings of the status.
        let reply = daemon.review().list_queue(request).await.ok();
        reply.and_then(|reply| reply.into_inner().queue).unwrap_or_default()
    };
    let (waiting, stale) = tokio::join!(queue(QueueKind::Waiting), queue(QueueKind::Stale));
    let stale = stale.claims.len() as u64;
    let mut overview = Overview { status, today, waiting, stale, findings: Vec::new() };
    // What the status reports, `doctor` would only repeat.
    if overview.problems().is_empty() {
        overview.findings = doctor::checks(client, DoctorRequest { quick: true }).await;
        overview.findings.retain(|check| check.level() != Level::Ok);
    }
    client.printer.print(&overview)
}

const MARGIN: usize = 9;
const GAUGE: usize = 20;
const MAX_NAMES: usize = 3;
const MAX_PROBLEMS: usize = 4;

struct Overview {
    status: StatusResponse,
    today: StatsReport,
    waiting: ClaimQueue,
    stale: u64,
    /// What `doctor` warns of.
    findings: Vec<Check>,
}

impl Overview {
    /// What is wrong, in a line each. Notes that only lack a subject are claims that wait.
    fn problems(&self) -> Vec<String> {
        let failed = self.status.stages.iter().filter(|stage| !stage.last_error.is_empty());
        let failed = failed
            .map(|stage| format!("{}: {}", status::describe_failure(stage), stage.last_error));
        let pauses = self.status.budget.iter().flat_map(|budget| &budget.pauses);
        let paused = pauses.map(budget::describe_pause);
        let warnings = self.status.index.iter().flat_map(|index| &index.warnings);
        let warnings =
            warnings.filter(|it| self.waiting.claims.iter().all(|claim| claim.path != it.path));
        let findings = self.findings.iter().map(|it| format!("{}: {}", it.name, it.detail));
        failed.chain(paused).chain(warnings.map(words::brief)).chain(findings).collect()
    }

    /// A command, and why.
    fn next_step(&self) -> (&'static str, String) {
        let stage = |name| self.status.stages.iter().find(|stage| stage.name == name);
        let backlog = |name| stage(name).map_or(0, |stage| stage.waiting);
        let turns = self.status.index.as_ref().map_or(0, |index| index.turns);
        let waiting = self.waiting.claims.len() as u64;
        let steps = [
            (
                self.status.stages.iter().any(|it| !it.last_error.is_empty()),
                "status",
                "shows what failed".into(),
            ),
            (waiting > 0, "review", format!("goes through {}", many(waiting, "claim"))),
            (
                self.stale > 0,
                "review",
                format!("confirms or retires {}", many(self.stale, "claim")),
            ),
            (turns == 0, "init", "connects your agents".into()),
            (!self.findings.is_empty(), "doctor", "says how to fix what is wrong".into()),
            (
                self.waiting.unbrewed > 0,
                "brew",
                format!("brings {} to review", many(self.waiting.unbrewed, "new claim")),
            ),
            (backlog("distill") > 0, "distill", "brings the documents up to date".into()),
            (
                backlog("draw") > 0,
                "draw --estimate",
                "tells what it takes to find new claims".into(),
            ),
        ];
        let step = steps.into_iter().find(|(is_due, ..)| *is_due);
        step.map_or(("search WORDS", "finds past work".into()), |(_, command, why)| (command, why))
    }

    fn work(&self) -> String {
        let StatsReport { turns, sessions, repositories, .. } = &self.today;
        if *turns == 0 {
            return "No turns yet".into();
        }
        let places = leaders(repositories.iter().map(|it| (it.name.as_str(), it.count)));
        words::turns_in_sessions(*turns, *sessions) + &places
    }

    fn claims(&self) -> String {
        if self.waiting.claims.is_empty() {
            return "None waiting".into();
        }
        let subjects =
            self.waiting.claims.iter().map(|it| it.subject.as_deref().unwrap_or("no subject"));
        let counts =
            subjects.dedup_with_count().sorted_by_key(|(count, _)| std::cmp::Reverse(*count));
        let subjects = leaders(counts.map(|(count, name)| (name, count as u64)));
        format!("{} waiting{subjects}", self.waiting.claims.len())
    }
}

impl Report for Overview {
    fn json(&self) -> Value {
        let (problems, today) = (self.problems(), self.today.json());
        json!({
            "healthy": problems.is_empty(),
            "problems": problems,
            "started_at": json::timestamp(self.status.started_at),
            "today": {
                "turns": today["turns"], "sessions": today["sessions"],
                "repositories": today["repositories"], "files": today["files"],
            },
            "claims": {
                "waiting": self.waiting.claims.len(), "unbrewed": self.waiting.unbrewed,
                "active": self.status.active_claims, "possibly_stale": self.stale,
            },
            "budget": self.status.budget.as_ref().map(budget::json),
            "next": format!("stillroom {}", self.next_step().0),
        })
    }

    fn text(&self, page: &mut Page) {
        let room = page.width() - MARGIN;
        let mut line =
            |label: &str, cell: Cell| page.row([dim(label).fitted(MARGIN), cell.cut(room)]);
        let (problems, index) = (self.problems(), self.status.index.clone().unwrap_or_default());
        if problems.is_empty() {
            line("Health", good("All is well"));
        }
        for (number, problem) in problems.iter().take(MAX_PROBLEMS).enumerate() {
            line(if number == 0 { "Health" } else { "" }, alert(problem));
        }
        if let more @ 1.. = problems.len().saturating_sub(MAX_PROBLEMS) {
            let lister = if self.findings.is_empty() { "status" } else { "doctor" };
            line("", alert(format!("and {more} more, which `stillroom {lister}` lists")));
        }
        line("", dim(format!("{} indexed", words::turns_in_sessions(index.turns, index.sessions))));
        line("Today", plain(self.work()));
        if !self.today.files.is_empty() {
            let files = self.today.files.iter().take(MAX_NAMES);
            let names = files.map(|file| words::base_name(&file.name)).join(", ");
            line("", dim(format!("Most edited: {names}")));
        }
        line("Claims", plain(self.claims()));
        let stale =
            if self.stale > 0 { format!(", {} possibly stale", self.stale) } else { String::new() };
        line("", dim(format!("{} approved{stale}", self.status.active_claims)));

        let budget = self.status.budget.clone().unwrap_or_default();
        line("Tokens", plain(budget::summary(&budget)));
        if budget.daily_tokens > 0 {
            let filled = chart::scaled(budget::spent(&budget), budget.daily_tokens, GAUGE);
            page.row([blank(MARGIN), accent("━".repeat(filled)), dim("─".repeat(GAUGE - filled))]);
        }
        let (command, why) = self.next_step();
        page.gap();
        let label = |text| strong(text).fitted(MARGIN - 2);
        page.line([label("Next"), accent(format!("stillroom {command}")), plain(why)]);
        page.line([label(""), dim("`stillroom --help` lists every command.")]);
    }
}

/// Such as ": shop 12, docs 3", or nothing.
fn leaders<'a>(counts: impl Iterator<Item = (&'a str, u64)>) -> String {
    let mut named = counts.map(|(name, count)| format!("{name} {count}"));
    let first = named.by_ref().take(MAX_NAMES).join(", ");
    let rest = if named.next().is_some() { ", …" } else { "" };
    if first.is_empty() { first } else { format!(": {first}{rest}") }
}

#[cfg(test)]
mod tests {
    use stillroom::v1::{
        Budget, IndexSummary, QueuedClaim, Stage, Warning, budget::Spent, stats_report::Count,
    };

    use super::*;

    #[test]
    fn it_says_how_things_stand_and_what_to_do_next() {
        let (status, today, waiting) = Default::default();
        let mut overview = Overview { status, today, waiting, stale: 0, findings: Vec::new() };
        insta::assert_snapshot!("fresh", Page::plain_text(80, &overview));

        let count = |name: &str, count| Count { name: name.into(), count, ..Count::default() };
        let claim = |subject: Option<&str>| QueuedClaim {
            subject: subject.map(Into::into),
            path: "/kn-1.md".into(),
            ..QueuedClaim::default()
        };
        let chore = Warning { path: "/kn-1.md".into(), reason: "it has no subject".into() };
        let spent = Spent { stage: "draft".into(), calls: 3, tokens: 50_000 };
        overview.status = StatusResponse {
            index: Some(IndexSummary {
                turns: 12_345,
                sessions: 678,
                warnings: vec![chore],
                ..Default::default()
            }),
            budget: Some(Budget { daily_tokens: 200_000, today: vec![spent], ..Budget::default() }),
            active_claims: 41,
            ..StatusResponse::default()
        };
        overview.today = StatsReport {
            turns: 15,
            sessions: 2,
            repositories: vec![count("shop", 12), count("docs", 3)],
            files: vec![count("shop/src/money.rs", 4)],
            ..StatsReport::default()
        };
        overview.waiting.claims =
            [Some("docs"), Some("shop"), Some("shop"), None].map(claim).into();
        overview.stale = 2;
        insta::assert_snapshot!("busy", Page::plain_text(80, &overview));

        let last_error = "the model's endpoint refused the key. ".repeat(3);
        overview.status.stages =
            vec![Stage { name: "draw".into(), last_error, ..Stage::default() }];
        assert_eq!(overview.json()["healthy"], false);
        assert_eq!(overview.json()["next"], "stillroom status");
    }
}
