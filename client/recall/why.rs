//! `why`.

use std::{borrow::Cow, num::NonZeroU32, path::PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use stillroom::{
    text::{counted, one_line},
    v1::{ExplainPathRequest, ExplainPathResponse, PathChange, Warning, WikiMention},
};

use crate::{
    client::Client,
    flags::count,
    history::turn::{self, TurnView},
    knowledge::claims,
    output::{
        Report, json,
        layout::{Page, accent, plain, strong},
    },
    query::Hit,
};

#[derive(Debug, clap::Args)]
pub struct Why {
    /// A file or a folder, which may have been deleted since
    pub path: PathBuf,
    /// The most turns to list [default: 20]
    #[arg(long, value_name = "N", value_parser = count)]
    pub limit: Option<NonZeroU32>,
    /// Add the claims that wait for approval
    #[arg(long)]
    pub include_pending: bool,
}

pub async fn run(client: &Client, args: Why) -> Result<()> {
    let request = ExplainPathRequest {
        path: client.absolute(&args.path)?,
        limit: args.limit.map_or(0, NonZeroU32::get),
        include_pending: args.include_pending,
    };
    let reply = client.connect().await?.recall().explain_path(request).await?;
    client.printer.print(reply.get_ref())
}

impl Report for ExplainPathResponse {
    fn json(&self) -> Value {
        let reply = json!({
            "path": self.path,
            "turns": self.changes.iter().filter_map(change_json).collect::<Value>(),
            "total": self.total,
            "has_more": left_out(self) > 0,
            "knowledge": self.claims.iter().map(claims::with_status).collect::<Value>(),
            "pages": self.pages,
            "warnings": self.warnings,
        });
        json::without_empty(reply, &["warnings"])
    }

    fn text(&self, page: &mut Page) {
        if self.changes.is_empty() {
            page.say(format!("No turn is known to have changed {}.", self.path));
            mentions_text(page, &self.pages);
            return page.hint(
                "Changes made by shell commands are not tracked. \
                 `stillroom feedstock NAME` searches those too.",
            );
        }
        for change in &self.changes {
            change_text(page, change, &self.path);
        }
        if !self.claims.is_empty() {
            page.gap();
            page.line([strong("Claims drawn from these turns")]);
        }
        for claim in &self.claims {
            page.gap();
            claim.text(page);
        }
        mentions_text(page, &self.pages);
        let more = match left_out(self) {
            0 => String::new(),
            count => format!("Raise --limit for {}. ", counted(count, "earlier turn")),
        };
        page.hint(format!("{more}Read one with `stillroom show ID`."));
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}

fn left_out(reply: &ExplainPathResponse) -> u64 {
    reply.total.saturating_sub(reply.changes.len() as u64)
}

fn change_json(change: &PathChange) -> Option<Value> {
    let mut turn = json!(TurnView::of(change.turn.as_ref()?));
    turn["subagents"] = json!(change.subagents);
    Some(json::without_empty(turn, &["subagents"]))
}

fn mentions_text(page: &mut Page, mentions: &[WikiMention]) {
    if !mentions.is_empty() {
        page.gap();
        page.line([strong("Wiki pages that mention it")]);
        page.table(mentions.iter().map(|it| [accent(&it.slug), plain(&it.title)]));
    }
}

fn change_text(page: &mut Page, change: &PathChange, path: &str) {
    let Some(turn) = &change.turn else { return };
    let Some(dialogue) = &turn.dialogue else { return };
    page.gap();
    turn::heading(page, turn);
    // Naming the file that was asked about would say nothing.
    let files = if dialogue.files_edited == [path] { &[][..] } else { &dialogue.files_edited };
    for (label, text) in [
        ("Asked", &*dialogue.user),
        ("Answered", dialogue.assistant()),
        ("Changed", &files.join(", ")),
        ("Through subagent", &change.subagents.join(", ")),
    ] {
        if !text.is_empty() {
            page.block(&format!("{label}: {}", one_line(text)));
        }
    }
}
