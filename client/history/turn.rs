//! A turn, as the commands that list turns print it.

use std::slice;

use prost_types::Timestamp;
use serde::Serialize;
use serde_json::Value;
use stillroom::{
    text::one_line,
    v1::{Dialogue, Event, Turn, TurnHit},
};

use crate::{
    compat::knowbrew,
    output::{
        layout::{Page, accent, dim, plain},
        words,
    },
    query::Hit,
};

/// A turn in the JSON of our own commands.
#[derive(Serialize)]
pub struct TurnView {
    id: String,
    turn_id: String,
    session: String,
    #[serde(serialize_with = "stillroom::json::timestamp")]
    timestamp: Option<Timestamp>,
    agent: &'static str,
    repo: String,
    branch: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    summary: String,
    started_by: String,
    rewound: bool,
    user: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    in_turn_input: Vec<String>,
    assistant_final: Option<String>,
    files_edited: Vec<String>,
    commands: Vec<String>,
}

impl TurnView {
    pub fn of(turn: &Turn) -> Self {
        let Turn { id, turn_id, session, repo, branch, summary, dialogue, .. } = turn.clone();
        let Dialogue { user, in_turn_input, assistant, files_edited, commands } =
            dialogue.unwrap_or_default();
        Self {
            id,
            turn_id,
            session,
            timestamp: turn.time,
            agent: words::agent(turn.agent()),
            repo,
            branch,
            summary,
            started_by: turn.started_by.clone(),
            rewound: turn.rewound,
            user,
            in_turn_input,
            assistant_final: assistant,
            files_edited,
            commands,
        }
    }
}

impl Hit for TurnHit {
    const NONE: &str = "No turns found.";
    const INSTEAD: &str =
        "Try other words or fewer filters. `stillroom status` shows what is indexed.";

    fn json(&self) -> Value {
        knowbrew::turn_hit(self)
    }

    fn text(&self, page: &mut Page) {
        let Some(turn) = &self.turn else { return };
        heading(page, turn);
        match self.matched.as_str() {
            "" | "prompt" | "trigger" => {}
            kind => {
                page.block(&self.question);
                page.line([dim(format!("  matched in {}:", label(kind).to_lowercase()))]);
            }
        }
        page.highlighted(&self.excerpt, &self.highlights);
        let summary = one_line(&turn.summary);
        if !summary.is_empty() && summary != self.excerpt {
            page.block(&format!("Summary: {summary}"));
        }
    }

    fn next_step(&self) -> Option<&'static str> {
        Some("Read one with `stillroom show ID`.")
    }
}

pub fn heading(page: &mut Page, turn: &Turn) {
    page.line([
        accent(words::short_id(&turn.id)),
        dim(words::ago(turn.time)),
        dim(words::agent(turn.agent())),
        plain(words::place(turn)),
        dim(turn.types.join(", ")),
        plain(if turn.rewound { "rewound" } else { "" }),
        plain(match turn.started_by.as_str() {
            "" | "person" => String::new(),
            other => format!("started by: {other}"),
        }),
    ]);
}

/// A turn's heading and dialogue, or its summary once its log is gone.
pub fn dialogue(page: &mut Page, turn: &Turn) {
    heading(page, turn);
    let opening = if turn.started_by == "person" { "User" } else { "Automatic message" };
    match &turn.dialogue {
        Some(dialogue) => exchange(page, opening, dialogue, &turn.cwd),
        None => page.section("Summary", &turn.summary),
    }
}

pub fn exchange(page: &mut Page, opening: &str, dialogue: &Dialogue, folder: &str) {
    page.section(opening, &dialogue.user);
    page.section("User, during the turn", &dialogue.in_turn_input.join("\n"));
    page.section("Assistant", dialogue.assistant());
    page.section("Files edited", &words::files(&dialogue.files_edited, folder));
}

/// `folder` is the one that paths are shown from.
pub fn event(page: &mut Page, Event { kind, subject, text, .. }: &Event, folder: &str) {
    let subject = if kind == "edit" {
        words::files(slice::from_ref(subject), folder)
    } else {
        one_line(subject)
    };
    match (subject.is_empty(), text.is_empty()) {
        (true, _) => page.section(label(kind), text),
        (false, true) => page.section(label(kind), &subject),
        (false, false) => page.section(&format!("{}: {subject}", label(kind)), text),
    }
}

/// What people call a kind of event.
fn label(kind: &str) -> &str {
    match kind {
        "prompt" => "User",
        "input" => "User, during the turn",
        "shell" => "User's command",
        "trigger" | "notice" => "Automatic message",
        "reply" => "Assistant",
        "question" => "Assistant's question",
        "plan" => "Plan",
        "task" => "Tasks",
        "delegation" => "Subagent's task",
        "report" => "Subagent's result",
        "command" => "Command",
        "failure" => "Failed call",
        "errors" => "Error lines",
        "edit" => "Edit",
        "commit" => "Commit",
        "pull_request" => "Pull request",
        "skill" => "Skill",
        "title" => "Title",
        "cut" => "Cut",
        other => other,
    }
}
