//! `jobs`, `jobs cancel` and `jobs retry`.

use std::borrow::Cow;

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};
use stillroom::v1::{
    Budget, CancelJobRequest, CancelJobResponse, Job, ListJobsRequest, ListJobsResponse,
    RetryJobRequest, RetryJobResponse, Warning,
    job::State,
    list_jobs_response::{Schedule, Session},
    retry_job_request::Target,
};

use crate::{
    client::Client,
    output::{
        Report, json,
        layout::{Cell, Page, accent, alert, dim, plain, strong},
        words,
    },
    progress,
};

#[derive(Debug, clap::Args)]
pub struct Jobs {
    #[command(subcommand)]
    command: Option<JobsCommand>,
}

#[derive(Debug, Subcommand)]
enum JobsCommand {
    /// Stop a queued or running job, or dismiss a failed one
    #[command(after_help = "Example: stillroom jobs cancel 12")]
    Cancel {
        /// The job's number
        id: i64,
    },
    /// Queue a job that did not succeed again, or unpark a turn and draw it
    #[command(after_help = "Example: stillroom jobs retry 12")]
    Retry {
        /// The job's number, or the turn's id (fs-1a2b3c4d)
        id: String,
    },
}

pub async fn run(client: &Client, Jobs { command }: Jobs) -> Result<()> {
    let mut jobs = client.connect().await?.jobs();
    match command {
        None => client.printer.print(jobs.list_jobs(ListJobsRequest {}).await?.get_ref()),
        Some(JobsCommand::Cancel { id }) => {
            client.printer.print(jobs.cancel_job(CancelJobRequest { id }).await?.get_ref())
        }
        Some(JobsCommand::Retry { id }) => {
            let target = Some(id.parse().map_or(Target::Turn(id), Target::Id));
            let request = RetryJobRequest { target, access: Some(client.model_access()) };
            client.printer.print(jobs.retry_job(request).await?.get_ref())
        }
    }
}

/// How much of the history a terminal shows.
const RECENT: usize = 5;

impl Report for ListJobsResponse {
    fn json(&self) -> Value {
        let live = |state| self.live.iter().filter(move |job| job.state() == state);
        let budget = self.budget.clone().unwrap_or_default();
        json!({
            "running": live(State::Running).map(job_json).collect::<Value>(),
            "queued": live(State::Queued).map(job_json).collect::<Value>(),
            "failed": self.failed.iter().map(job_json).collect::<Value>(),
            "next": self.next,
            "sessions": self.sessions,
            "held": json::text_or_null(&self.held),
            "pauses": budget.pauses,
            "parked": budget.parked,
            "history": self.ended.iter().map(job_json).collect::<Value>(),
            "warnings": self.warnings,
        })
    }

    fn text(&self, page: &mut Page) {
        if self.live.is_empty() {
            page.say("Nothing is running.");
        }
        page.table(self.live.iter().map(job_row));
        let Budget { pauses, parked, .. } = self.budget.clone().unwrap_or_default();
        if !self.held.is_empty() {
            page.gap();
            page.section("Automatic work waits", &self.held);
        }
        let pauses = pauses.iter().map(|pause| {
            [plain(&pause.backend), alert(format!("until {}", words::local_time(pause.until)))]
        });
        titled(page, "Paused", pauses);

        let schedules = self.next.iter().map(|Schedule { kind, line, due_at }| {
            [plain(kind), plain(words::ago(*due_at)), dim(line)]
        });
        titled(page, "Next", schedules);
        let sessions = self.sessions.iter().map(|Session { log, stopped_at }| {
            [plain(format!("stopped {}", words::ago(*stopped_at))), dim(log)]
        });
        titled(page, "Sessions to be drawn once they pause", sessions);
        titled(page, "Recent", self.ended.iter().take(RECENT).map(job_row));

        for job in &self.failed {
            page.gap();
            page.line(job_row(job));
            page.block(&job.error);
        }
        for turn in &parked {
            page.gap();
            let id = words::short_id(&turn.feedstock_id);
            page.line([
                accent(id),
                plain(&turn.stage),
                alert("parked"),
                plain(words::ago(turn.at)),
            ]);
            page.block(&turn.reason);
        }
        if self.failed.len() + parked.len() > 0 {
            page.hint("`stillroom jobs retry ID` tries again; `cancel ID` dismisses a job.");
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}

impl Report for CancelJobResponse {
    fn json(&self) -> Value {
        json!({ "job": self.job.as_ref().map(job_json) })
    }

    fn text(&self, page: &mut Page) {
        let job = self.job.clone().unwrap_or_default();
        let name = format!("job {} ({})", job.id, job.kind);
        page.say(match job.state() {
            State::Failed => format!("Dismissed {name}."),
            State::Done => format!("Too late: {name} was done."),
            _ => format!("Cancelled {name}. Finished work is kept."),
        });
    }
}

impl Report for RetryJobResponse {
    fn json(&self) -> Value {
        json!({ "job": self.job.as_ref().map(job_json) })
    }

    fn text(&self, page: &mut Page) {
        let job = self.job.clone().unwrap_or_default();
        page.say(format!("Job {} ({}) is {}.", job.id, job.kind, words::name(job.state())));
        page.hint("`stillroom jobs` shows how it goes.");
    }
}

/// A table under a heading, or nothing if it has no rows.
fn titled<const N: usize>(
    page: &mut Page,
    heading: &str,
    rows: impl ExactSizeIterator<Item = [Cell; N]>,
) {
    if rows.len() > 0 {
        page.gap();
        page.line([strong(heading)]);
        page.table(rows);
    }
}

fn job_json(job: &Job) -> Value {
    let mut whole = json!(job);
    whole["progress"] = job.progress.as_ref().map(progress::describe).into();
    whole
}

fn job_row(job: &Job) -> [Cell; 6] {
    let style = if job.state() == State::Failed { alert } else { plain };
    let progress = job.progress.as_ref().map(progress::describe).filter(|step| !step.is_empty());
    [
        accent(job.id.to_string()),
        plain(&job.kind),
        style(words::name(job.state())),
        plain(words::ago(job.ended_at.or(job.queued_at))),
        dim(words::name(job.origin())),
        progress.map_or_else(|| dim(&job.scope), plain),
    ]
}
