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
        words,
    },
    query::Hit,
};

#[derive(Debug, clap::Args)]
pub struct Why {
    /// A file or a folder, even a deleted one; PATH:LINE or PATH:FIRST-LAST; or a commit
    #[arg(value_name = "PATH|PATH:LINE|COMMIT")]
    pub subject: PathBuf,
    /// The most turns to list [default: 20]
    #[arg(long, value_name = "N", value_parser = count)]
    pub limit: Option<NonZeroU32>,
    /// Add the claims that wait for approval
    #[arg(long)]
    pub include_pending: bool,
}

pub async fn run(client: &Client, args: Why) -> Result<()> {
    let request = ExplainPathRequest {
        path: client.absolute(&args.subject)?,
        typed: args.subject.to_string_lossy().into_owned(),
        cwd: client.cwd(),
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
            "lines": (self.first_line > 0).then_some([self.first_line, self.last_line]),
            "commits": self.commits,
            "turns": self.changes.iter().filter_map(change_json).collect::<Value>(),
            "total": self.total,
            "has_more": left_out(self) > 0,
            "knowledge": self.claims.iter().map(claims::with_status).collect::<Value>(),
            "pages": self.pages,
            "warnings": self.warnings,
        });
        json::without_empty(reply, &["path", "lines", "commits", "warnings"])
    }

    fn text(&self, page: &mut Page) {
        page.table(
            self.commits
                .iter()
                .map(|it| [accent(it.hash.get(..7).unwrap_or_default()), plain(&it.subject)]),
        );
        if self.changes.is_empty() {
            page.gap();
            page.say(match (self.first_line, self.last_line) {
                _ if self.path.is_empty() => "No turn is known to have made this commit.".into(),
                (0, _) => format!("No turn is known to have changed {}.", self.path),
                (first, last) if first == last => {
                    "No turn is known to have written this line.".into()
                }
                _ => "No turn is known to have written these lines.".into(),
            });
            mentions_text(page, &self.pages);
            return page.hint(
                "A person may have done it, or a session whose log is not here. \
                 `stillroom search` finds where it was talked about.",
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
            count => format!("Raise --limit for {}. ", counted(count, "more turn")),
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
    turn["basis"] = json!(change.basis);
    turn["reason"] = json!(change.reason);
    turn["said_before"] = json!(change.said_before);
    Some(json::without_empty(turn, &["subagents", "said_before"]))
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
        ("Said just before", &change.said_before),
        ("Answered", dialogue.assistant()),
        ("Changed", &words::files(files, &turn.cwd).replace('\n', ", ")),
        ("Through subagent", &change.subagents.join(", ")),
        ("Known because", &change.reason),
    ] {
        if !text.is_empty() {
            page.block(&format!("{label}: {}", one_line(text)));
        }
    }
}
