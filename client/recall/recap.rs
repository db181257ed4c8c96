//! `recap`: Markdown to paste, or JSON that also carries it.

use anyhow::Result;
use serde_json::{Value, json};
use stillroom::{
    time::{self, Time},
    v1::{Ending, GetRecapRequest, GetRecapResponse, SessionRecap},
};

use crate::{
    agent_shell,
    client::Client,
    flags,
    history::turn::TurnView,
    output::{Printer, json, stderr, words, write},
};

#[derive(Debug, clap::Args)]
pub struct Recap {
    /// Only turns since this date, time or age (2026-03-01, 2026-03-01T09:30, 7d)
    #[arg(long, value_name = "WHEN", value_parser = flags::first_instant)]
    pub since: Option<Time>,
    /// Only this session, wherever it ran, and more of it
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Print the Markdown alone, even into a pipe
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
}

pub async fn run(client: &Client, args: Recap) -> Result<()> {
    let request = GetRecapRequest {
        cwd: client.cwd(),
        since: args.since.map(time::to_wire),
        session: args.session.unwrap_or_default(),
        askers: agent_shell::sessions(&client.environment),
    };
    let reply = client.connect().await?.recall().get_recap(request).await?;
    print(client.printer, reply.get_ref(), args.markdown)
}

fn print(printer: Printer, recap: &GetRecapResponse, markdown_only: bool) -> Result<()> {
    stderr::warnings(&recap.warnings);
    if !markdown_only && !printer.is_for_people() {
        return write(&json::pretty(&whole(recap)));
    }
    if recap.text.is_empty() {
        stderr::note("No work found. `stillroom session list` shows the sessions of all folders.");
        return Ok(());
    }
    let text = format!("{}\n", recap.text);
    if markdown_only {
        printer.print_verbatim("text", &text)
    } else {
        printer.print_prose("text", &text)
    }
}

fn whole(recap: &GetRecapResponse) -> Value {
    let whole = json!({
        "sessions": recap.sessions.iter().filter_map(session).collect::<Value>(),
        "has_more": recap.has_more,
        "text": recap.text,
        "warnings": recap.warnings,
    });
    json::without_empty(whole, &["warnings"])
}

fn session(session: &SessionRecap) -> Option<Value> {
    let last = session.turns.last()?;
    Some(json!({
        "session": last.session,
        "agent": words::agent(last.agent()),
        "cwd": last.cwd,
        "branch": json::text_or_null(&last.branch),
        "unfinished": session.ending() != Ending::Finished || !session.open_tasks.is_empty(),
        "running": session.ending() == Ending::Running,
        "title": json::text_or_null(&session.title),
        "goal": session.goal,
        "open_tasks": session.open_tasks,
        "commits": session.commits,
        "pull_requests": session.pull_requests,
        "failure": session.failure.as_ref().map(|it| json!({ "call": it.subject, "output": it.text })),
        "turns": session.turns.iter().map(TurnView::of).collect::<Vec<_>>(),
    }))
}
