//! `draw`, `brew`, `distill` and `resume`: the commands about model work.
//!
//! An item that fails is named on stderr but does not fail the command: the next run retries it.

use std::{borrow::Cow, num::NonZeroU32, path::PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use indicatif::HumanCount;
use serde_json::{Value, json};
use stillroom::{
    agents::Agent,
    text::counted,
    time::{self, Time},
    v1::{
        BrewReport, BrewRequest, DistillReport, DistillRequest, DrawReport, DrawRequest,
        EstimateDrawResponse, ResumeRequest, Usage, Warning,
    },
};

use crate::{
    ask,
    client::Client,
    compat::{Tool, knowbrew},
    flags::{self, count},
    output::{
        Encoder, Report,
        layout::{Page, alert, dim},
    },
    progress::{self, Meter},
};

/// A busy day has about this many turns.
const USUAL_TURNS: u64 = 200;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "With no path, bound or --max, the logs of the last 24 hours are drawn.\n\n\
    Example: stillroom draw --since 7d --estimate"
)]
pub struct Draw {
    /// Logs, or folders of logs, inside the sources
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The most turns to draw
    #[arg(long, value_name = "N", value_parser = count)]
    pub max: Option<NonZeroU32>,
    /// Only logs changed since this date, time or age (2026-03-01, 90m, 7d)
    #[arg(long, value_name = "WHEN", value_parser = flags::first_instant)]
    pub since: Option<Time>,
    /// Only logs last changed by this date, time or age
    #[arg(long, value_name = "WHEN", value_parser = flags::last_instant)]
    pub until: Option<Time>,
    /// Only these agents' logs
    #[arg(long, value_name = "AGENT", value_delimiter = ',', conflicts_with = "paths")]
    pub source: Vec<Agent>,
    /// Which turns come first
    #[arg(long, default_value = "newest")]
    pub order: Order,
    /// Also read for claims the turns that were drawn before
    #[arg(long)]
    pub again: bool,
    /// Say how many turns, calls and tokens it would take, and call no model
    #[arg(long)]
    pub estimate: bool,
    /// Do not ask before a large draw
    #[arg(long, short)]
    pub yes: bool,
    /// Print each step on stderr
    #[arg(long)]
    pub verbose: bool,
    /// Act as a Stop hook: with `draw.auto`, queue the session named on stdin
    #[arg(long)]
    hook: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Order {
    Newest,
    Oldest,
}

#[derive(Debug, clap::Args)]
pub struct Brew {
    /// The most subjects to brew
    #[arg(long, value_name = "N", value_parser = count)]
    pub max: Option<NonZeroU32>,
    /// Print each step on stderr
    #[arg(long)]
    pub verbose: bool,
}

#[derive(Debug, clap::Args)]
pub struct Distill {
    /// The most documents to consider, going on from where the last such run stopped
    #[arg(long, value_name = "N", value_parser = count)]
    pub max: Option<NonZeroU32>,
    /// Only this subject's documents
    #[arg(long)]
    pub subject: Option<String>,
    /// Only documents made from this template
    #[arg(long)]
    pub template: Option<String>,
    /// Print each step on stderr
    #[arg(long)]
    pub verbose: bool,
}

pub async fn draw(client: &Client, args: Draw) -> Result<()> {
    flags::check_order(args.since, args.until)?;
    let paths = args.paths.iter().map(|path| client.absolute(path));
    let request =
        DrawRequest {
            access: Some(client.model_access()),
            paths: paths.collect::<Result<_>>()?,
            agents: args.source.into_iter().map(Into::into).collect(),
            since: args.since.map(time::to_wire),
            until: args
                .until
                .map(|until| {
                    if client.tool == Tool::Knowbrew { knowbrew::draw_until(until) } else { until }
                })
                .map(time::to_wire),
            max: args.max.map_or(0, NonZeroU32::get),
            oldest_first: args.order == Order::Oldest,
            again: args.again,
        };
    let mut knowledge = client.connect().await?.knowledge();
    if args.estimate {
        return client.printer.print(knowledge.estimate_draw(request).await?.get_ref());
    }
    if args.max.is_none_or(|max| u64::from(max.get()) > USUAL_TURNS) {
        confirm_cost(knowledge.estimate_draw(request.clone()).await?.get_ref(), args.yes)?;
    }
    let report = progress::follow(knowledge.draw(request), Meter::new(args.verbose)).await?;
    client.printer.print(&report)?;

    let unread = report.source_failures.len() as u64;
    ensure!(unread == 0, "{} could not be read", counted(unread, "log"));
    Ok(())
}

/// Says what a draw will cost if it is far larger than usual, and asks if there is someone to ask.
fn confirm_cost(estimate: &EstimateDrawResponse, is_confirmed: bool) -> Result<()> {
    let &EstimateDrawResponse { turns, calls, tokens, .. } = estimate;
    if turns <= USUAL_TURNS {
        return Ok(());
    }
    let (turns, calls, tokens) = (HumanCount(turns), counted(calls, "call"), HumanCount(tokens));
    eprintln!("Drawing {turns} turns takes about {calls} and {tokens} tokens. --max draws fewer.");
    if !is_confirmed && ask::is_possible() {
        ensure!(ask::interruptible(|| ask::confirm("Draw them?", false))?, "nothing was drawn");
    }
    Ok(())
}

pub async fn brew(client: &Client, args: Brew) -> Result<()> {
    let request = BrewRequest {
        access: Some(client.model_access()),
        max: args.max.map_or(0, NonZeroU32::get),
    };
    let mut knowledge = client.connect().await?.knowledge();
    client
        .printer
        .print(&progress::follow(knowledge.brew(request), Meter::new(args.verbose)).await?)
}

pub async fn distill(client: &Client, args: Distill) -> Result<()> {
    let request = DistillRequest {
        access: Some(client.model_access()),
        subject: args.subject.unwrap_or_default(),
        template: args.template.unwrap_or_default(),
        max: args.max.map_or(0, NonZeroU32::get),
    };
    let mut knowledge = client.connect().await?.knowledge();
    client
        .printer
        .print(&progress::follow(knowledge.distill(request), Meter::new(args.verbose)).await?)
}

pub async fn resume(client: &Client) -> Result<()> {
    let mut knowledge = client.connect().await?.knowledge();
    client.printer.print(knowledge.resume(ResumeRequest {}).await?.get_ref())
}

impl Report for DrawReport {
    const ENCODE: Encoder = knowbrew::encode;

    fn json(&self) -> Value {
        knowbrew::draw_report(self)
    }

    fn text(&self, page: &mut Page) {
        if self.turns_selected == 0 {
            return nothing_to_draw(page);
        }
        let claims = counted(self.knowledge_created, "claim");
        page.say(format!(
            "Drew {} and found {claims}.",
            counted(self.feedstocks_extracted, "turn")
        ));
        if self.knowledge_dropped > 0 {
            let dropped = counted(self.knowledge_dropped, "claim");
            page.say(format!("Dropped {dropped} that failed a check, such as that of the quote."));
        }
        if self.turns_pending > 0 {
            page.say(format!("Still to draw: {}.", counted(self.turns_pending, "turn")));
        }
        if self.turns_parked > 0 {
            let parked = counted(self.turns_parked, "turn");
            page.line([alert(format!("Parked {parked} that the model keeps failing on."))]);
        }
        let retried = self.failures.len().saturating_sub(self.turns_parked as usize);
        footer(page, retried, "turn", self.usage.as_ref());
        if self.knowledge_created > 0 {
            page.hint("Next, `stillroom brew` merges new claims with what is already known.");
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        let failed = self.failures.iter();
        let failed = failed.map(|turn| failure(&turn.feedstock_id, &turn.phase, &turn.reason));
        self.source_failures.iter().cloned().chain(failed).chain(self.warnings.clone()).collect()
    }
}

impl Report for EstimateDrawResponse {
    fn json(&self) -> Value {
        json!(self)
    }

    fn text(&self, page: &mut Page) {
        if self.turns == 0 {
            return nothing_to_draw(page);
        }
        let (turns, calls) = (counted(self.turns, "turn"), counted(self.calls, "call"));
        let tokens = HumanCount(self.tokens);
        page.say(format!("Drawing {turns} would take about {calls} and {tokens} tokens."));
        if let Some(days) = self.days {
            let (days, cap) = (counted(days, "day"), HumanCount(self.daily_tokens));
            page.say(format!("That fits into {days} at {cap} tokens a day."));
        }
        page.hint("The backend's account pays: by default, your Claude subscription.");
    }
}

impl Report for BrewReport {
    const ENCODE: Encoder = knowbrew::encode;

    fn json(&self) -> Value {
        knowbrew::brew_report(self)
    }

    fn text(&self, page: &mut Page) {
        if self.subjects_selected == 0 {
            page.say("No new claims to brew.");
            return page.hint("`stillroom draw` finds claims in your sessions.");
        }
        page.say(format!("Brewed {}.", counted(self.subjects_processed, "subject")));
        if !self.changed_subjects.is_empty() {
            page.say(format!("Changed: {}.", self.changed_subjects.join(", ")));
        }
        if self.subjects_pending > 0 {
            page.say(format!("Still to brew: {}.", counted(self.subjects_pending, "subject")));
        }
        footer(page, self.failures.len(), "subject", self.usage.as_ref());
        if !self.changed_subjects.is_empty() {
            page.hint("Next, `stillroom review` goes through the claims to approve.");
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        let failed = self.failures.iter().map(|one| failure(&one.subject, "brew", &one.reason));
        failed.chain(self.warnings.clone()).collect()
    }
}

impl Report for DistillReport {
    const ENCODE: Encoder = knowbrew::encode;

    fn json(&self) -> Value {
        knowbrew::distill_report(self)
    }

    fn text(&self, page: &mut Page) {
        let written = self.documents_created + self.documents_updated;
        if written > 0 {
            let claims = counted(self.knowledge_used, "claim");
            page.say(format!("Wrote {} from {claims}.", counted(written, "document")));
        }
        if self.documents_deleted > 0 {
            let deleted = counted(self.documents_deleted, "document");
            page.say(format!("Removed {deleted} that no approved claim supports."));
        }
        if written + self.documents_deleted == 0 {
            page.say("No document changed.");
        }
        footer(page, self.failures.len(), "document", self.usage.as_ref());
        if written > 0 {
            page.hint("In a project's folder, `stillroom context` shows what a session is given.");
        } else if self.documents_available == 0 {
            page.hint("Documents come from the claims that you approve in `stillroom review`.");
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        let failed = self.failures.iter().map(|document| {
            let name = format!("{}/{}", document.subject, document.template);
            failure(&name, &document.stage, &document.reason)
        });
        failed.chain(self.warnings.clone()).collect()
    }
}

fn nothing_to_draw(page: &mut Page) {
    page.say("No new turns to draw.");
    page.hint("To reach back more than 24 hours, add `--since 30d` or `--max 50`.");
}

fn failure(item: &str, step: &str, reason: &str) -> Warning {
    Warning { path: String::new(), reason: format!("{item}: {step} failed: {reason}") }
}

fn footer(page: &mut Page, failed: usize, noun: &str, usage: Option<&Usage>) {
    if failed > 0 {
        let failed = counted(failed as u64, noun);
        page.line([alert(format!("{failed} failed, to be tried again by the next run."))]);
    }
    if let Some(reason) = usage.and_then(|usage| usage.postponed.as_ref()) {
        page.say(format!("Stopped early: {reason}"));
    }
    if let Some(usage) = usage.filter(|usage| usage.input_tokens > 0) {
        let (input, output) = (HumanCount(usage.input_tokens), HumanCount(usage.output_tokens));
        let model = format!("{} {}", usage.backend, usage.model);
        page.line([dim(format!("{input} tokens in, {output} out ({})", model.trim()))]);
    }
}
