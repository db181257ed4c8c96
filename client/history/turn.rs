//! A turn, as the commands that list turns print it.

use prost_types::Timestamp;
use serde::Serialize;
use serde_json::Value;
use stillroom::{
    text::one_line,
    v1::{Dialogue, Turn, TurnHit},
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
    ]);
}
