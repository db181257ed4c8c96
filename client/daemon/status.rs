//! `status` and `sync`.

use std::borrow::Cow;

use anyhow::Result;
use serde_json::{Value, json};
use stillroom::{
    text::counted,
    v1::{
        Closeout, HelloResponse, IndexSummary, Source, Stage, StatusRequest, StatusResponse,
        SyncReport, SyncRequest, Warning,
    },
};

use super::budget;
use crate::{
    client::Client,
    connection::Connection,
    output::{
        Report, json,
        layout::{Cell, Page, alert, dim, plain},
        stderr, words,
    },
    progress::{self, Meter},
};

pub async fn catch_up(client: &Client, all: bool) -> Result<SyncReport> {
    let request = SyncRequest { all, ledger_root: client.ledger_root()? };
    let mut daemon = client.connect().await?.daemon();
    progress::follow(daemon.sync(request), Meter::new(false)).await
}

pub async fn sync(client: &Client, all: bool) -> Result<()> {
    let report = catch_up(client, all).await?;
    client.printer.print(&report)?;
    if let Some(index) = &report.index {
        explain_if_empty(index);
    }
    Ok(())
}

pub async fn status(client: &Client) -> Result<()> {
    let status = client.connect().await?.daemon().status(StatusRequest {}).await?;
    client.printer.print(status.get_ref())
}

impl Report for StatusResponse {
    fn json(&self) -> Value {
        let daemon = self.daemon.clone().unwrap_or_default();
        let index = self.index.clone().unwrap_or_default();
        json!({
            "pid": daemon.pid,
            "version": daemon.version,
            "started_at": json::timestamp(self.started_at),
            "sessions": index.sessions,
            "turns": index.turns,
            "skipped_lines": index.skipped_lines,
            "failed_logs": index.failed_logs,
            "config": json::text_or_null(&self.config_path),
            "vault": self.vault_path,
            "ledger": self.ledger_path,
            "sources": index.sources,
            "stages": self.stages,
            "claims": {
                "pending": self.pending_claims,
                "active": self.active_claims,
                "without_subject": self.subjectless_claims,
            },
            "budget": self.budget.as_ref().map(budget::json),
            "warnings": index.warnings,
        })
    }

    fn text(&self, page: &mut Page) {
        let HelloResponse { version, pid, .. } = self.daemon.clone().unwrap_or_default();
        let index = self.index.clone().unwrap_or_default();
        let config = if self.config_path.is_empty() { "defaults" } else { &self.config_path };
        let budget = self.budget.clone().unwrap_or_default();
        let fields = [
            ("daemon", format!("{version}, pid {pid}, started {}", words::ago(self.started_at))),
            ("index", totals(&index)),
            ("unread", damage(&index).unwrap_or_default()),
            ("claims", claims(self)),
            ("budget", budget::summary(&budget)),
            ("config", config.into()),
            ("vault", self.vault_path.clone()),
            ("ledger", self.ledger_path.clone()),
        ];
        let sources = index.sources.iter();
        let sources = sources.map(|source| (words::agent(source.agent()), describe_source(source)));
        page.fields(fields.into_iter().chain(sources));

        page.gap();
        let header = ["stage", "last success", "waiting", "lag"].map(dim);
        page.table([header].into_iter().chain(self.stages.iter().map(stage_row)));
        for stage in self.stages.iter().filter(|stage| !stage.last_error.is_empty()) {
            page.gap();
            page.line([alert(describe_failure(stage))]);
            page.block(&stage.last_error);
        }
        budget::print_pauses(&budget, page);
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        self.index.as_ref().map(|index| Cow::from(&index.warnings)).unwrap_or_default()
    }
}

impl Report for SyncReport {
    fn json(&self) -> Value {
        let index = self.index.clone().unwrap_or_default();
        json!({
            "sessions": index.sessions,
            "turns": index.turns,
            "closeout_state": words::closeout(self.closeout()),
            "entries_appended": self.entries_appended,
            "stable_blocked": self.stable_blocked,
            "skipped_lines": index.skipped_lines,
            "failed_logs": index.failed_logs,
            "warnings": index.warnings,
        })
    }

    fn text(&self, page: &mut Page) {
        let index = self.index.clone().unwrap_or_default();
        let blocked = self.closeout() == Closeout::Blocked;
        let outcome = if blocked { "Synced in part" } else { "Up to date" };
        page.say(format!("{outcome}: {}.", totals(&index)));
        if self.entries_appended > 0 {
            page.say(format!("The ledger gained {}.", words::many(self.entries_appended, "row")));
        }
        if let Some(damage) = damage(&index) {
            page.line([alert(format!("Could not read {damage}."))]);
        }
        if blocked {
            page.hint("`stillroom status` shows what failed.");
        } else if index.turns > 0 {
            page.hint("Search them with `stillroom search WORDS`.");
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        self.index.as_ref().map(|index| Cow::from(&index.warnings)).unwrap_or_default()
    }
}

pub fn describe_failure(stage: &Stage) -> String {
    format!("{} failed {}", stage.name, words::ago(stage.last_error_at))
}

fn claims(status: &StatusResponse) -> String {
    let (active, pending) = (status.active_claims, status.pending_claims);
    let counts = format!("{active} active, {pending} waiting for approval");
    match status.subjectless_claims {
        0 => counts,
        subjectless => format!("{counts} and {subjectless} for a subject"),
    }
}

fn totals(index: &IndexSummary) -> String {
    words::turns_in_sessions(index.turns, index.sessions)
}

fn damage(index: &IndexSummary) -> Option<String> {
    let counts = [(index.skipped_lines, "line"), (index.failed_logs, "log")];
    let parts = counts.into_iter().filter(|&(count, _)| count > 0);
    parts
        .map(|(count, noun)| counted(count, noun))
        .reduce(|lines, logs| format!("{lines} and {logs}"))
}

fn stage_row(stage: &Stage) -> [Cell; 4] {
    let lag = if stage.waiting == 0 { "-".into() } else { words::duration(stage.lag_seconds) };
    [stage.name.clone(), words::ago(stage.last_success), stage.waiting.to_string(), lag].map(plain)
}

pub async fn explain_if_no_logs(client: &Client, connection: &Connection) -> Result<()> {
    if client.printer.is_for_people()
        && let Some(index) = connection.daemon().status(StatusRequest {}).await?.into_inner().index
    {
        explain_if_empty(&index);
    }
    Ok(())
}

/// Tells a new user where stillroom looked and what to try.
pub fn explain_if_empty(index: &IndexSummary) {
    if index.sessions > 0 {
        return;
    }
    stderr::note("No sessions are indexed. These folders are searched:");
    for source in &index.sources {
        stderr::note(&format!("  {}", describe_source(source)));
    }
    stderr::note("To try the bundled samples, run `scripts/try-samples.sh` in a checkout.");
}

pub fn describe_source(source: &Source) -> String {
    format!("{}{}", source.path, if source.exists { "" } else { " (no such folder)" })
}
