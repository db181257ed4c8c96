//! What `context --explain` prints.

use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    text::one_line,
    v1::{ExplainContextResponse, GivenItem},
};

use crate::output::{
    Report, json,
    layout::{Page, accent, dim, plain, strong},
    words,
};

impl Report for ExplainContextResponse {
    fn json(&self) -> Value {
        let item = |item: &GivenItem| {
            let entry = json!({
                "kind": item.kind,
                "id": item.id,
                "claim": item.statement,
                "occasion": item.occasion,
                "reason": item.reason,
                "timestamp": json::timestamp(item.time),
                "subagent": item.subagent,
                "in_context": item.in_context,
            });
            json::without_empty(entry, &["claim", "subagent"])
        };
        json!({
            "session": json::text_or_null(&self.session),
            "items": self.items.iter().map(item).collect::<Value>(),
            "turned_off": self.turned_off,
        })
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
