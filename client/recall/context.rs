//! `context` and `context --explain`.

use std::num::NonZeroU32;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    text::one_line,
    v1::{ExplainContextRequest, ExplainContextResponse, GetContextRequest, GivenItem},
};

use crate::{
    agent_shell,
    client::Client,
    flags::count,
    output::{
        Report,
        layout::{Page, accent, dim, plain, strong},
        stderr, words,
    },
};

#[derive(Debug, clap::Args)]
pub struct Context {
    /// The most tokens to print [default: from the config]
    #[arg(long, value_name = "N", value_parser = count)]
    pub max_tokens: Option<NonZeroU32>,
    /// Show what the latest session here was given, and why
    #[arg(long, conflicts_with_all = ["max_tokens", "hook"])]
    pub explain: bool,
    /// Explain this session instead: its id, or the start of it
    #[arg(long, value_name = "ID", requires = "explain")]
    pub session: Option<String>,
    /// Act as a SessionStart hook that prints plain text
    #[arg(long)]
    hook: bool,
}

pub async fn run(client: &Client, args: Context) -> Result<()> {
    if args.explain {
        return explain(client, args.session).await;
    }
    let request = GetContextRequest {
        cwd: client.cwd(),
        max_tokens: args.max_tokens.map_or(0, NonZeroU32::get),
        for_hook: false,
        program: client.tool.name().into(),
    };
    let reply = client.connect().await?.recall().get_context(request).await?.into_inner();
    client.printer.print_prose("context", &reply.text)?;
    stderr::warnings(&reply.warnings);
    if reply.text.is_empty() && client.printer.is_for_people() {
        stderr::note(
            "A session that starts here is given nothing yet. \
             Claims get here through `stillroom draw`, `brew`, `review` and `distill`.",
        );
    }
    Ok(())
}

/// Inside an agent's shell, the session that is meant is that agent's.
async fn explain(client: &Client, session: Option<String>) -> Result<()> {
    let session = session.or_else(|| agent_shell::session(&client.environment));
    let request = ExplainContextRequest { session: session.unwrap_or_default(), cwd: client.cwd() };
    client.printer.print(client.connect().await?.flow().explain_context(request).await?.get_ref())
}

impl Report for ExplainContextResponse {
    fn json(&self) -> Value {
        json!(self)
    }

    fn text(&self, page: &mut Page) {
        page.say(match (self.session.as_str(), self.items.is_empty()) {
            ("", true) => {
                "No session here was given anything, nor would one be at its start.".into()
            }
            ("", false) => "No session here was given anything yet. One would be given:".into(),
            (session, true) => format!("Session {session} was given nothing."),
            (session, false) => format!("Session {session} was given:"),
        });
        for (_, delivery) in &self.items.iter().chunk_by(|item| item.time) {
            for (position, item) in delivery.enumerate() {
                if position == 0 {
                    heading(page, item);
                }
                let id = if item.kind == "claim" { words::short_id(&item.id) } else { &item.id };
                page.line([accent(id), plain(&item.kind), dim(format!("because {}", item.reason))]);
                if !item.statement.is_empty() {
                    page.block(&one_line(&item.statement));
                }
            }
        }
        if !self.turned_off.is_empty() {
            page.hint(format!("Turned off in the config: {}.", self.turned_off.join(", ")));
        }
    }
}

fn heading(page: &mut Page, item: &GivenItem) {
    let occasion = match item.occasion.as_str() {
        "start" => "At its start",
        "prompt" => "On a prompt",
        _ => "On a file",
    };
    let subagent = if item.subagent.is_empty() { "" } else { "to a subagent" };
    let fate = if item.in_context { "" } else { "since compacted or cleared" };
    page.gap();
    page.line([strong(occasion), dim(words::ago(item.time)), dim(subagent), dim(fate)]);
}
