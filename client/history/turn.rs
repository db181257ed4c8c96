//! A turn, as the commands that list turns print it.

use serde_json::{Value, json};
use stillroom::{
    text::one_line,
    v1::{Turn, TurnHit},
};

use crate::{
    output::{
        json,
        layout::{Page, accent, dim, plain},
        words,
    },
    query::Hit,
};

/// A hit with knowbrew's keys and no others.
pub struct KnowbrewHit(pub TurnHit);

impl Hit for KnowbrewHit {
    const NONE: &str = TurnHit::NONE;
    const INSTEAD: &str = TurnHit::INSTEAD;

    fn json(&self) -> Value {
        let mut hit = self.0.json();
        if let Some(fields) = hit.as_object_mut() {
            fields.shift_remove("excerpt");
            fields.shift_remove("highlights");
        }
        json::without_empty(hit, &["summary"])
    }

    fn text(&self, page: &mut Page) {
        self.0.text(page);
    }

    fn next_step(&self) -> Option<&'static str> {
        self.0.next_step()
    }
}

impl Hit for TurnHit {
    const NONE: &str = "No turns found.";
    const INSTEAD: &str =
        "Try other words or fewer filters. `stillroom status` shows what is indexed.";

    fn json(&self) -> Value {
        let Some(turn) = &self.turn else { return Value::Null };
        let hit = json!({
            "id": turn.id,
            "timestamp": json::timestamp(turn.time),
            "agent": words::agent(turn.agent()),
            "session": turn.session,
            "summary": turn.summary,
            "types": turn.types,
        });
        json::with_excerpt(json::without_empty(hit, &["types"]), &self.excerpt, &self.highlights)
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
