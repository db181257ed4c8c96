//! Turns, as `feedstock` lists them and `show` prints them.

use std::borrow::Cow;

use serde_json::{Value, json};
use stillroom::{
    text::{cut_middle, one_line},
    v1::{GetTurnsResponse, Turn, TurnHit},
};

use crate::output::{
    Report, json,
    layout::{Page, accent, dim, plain},
    results::Hit,
    words,
};

/// How much of a message `show` prints without `--raw`.
const PREVIEW_BYTES: usize = 1200;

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

impl Report for GetTurnsResponse {
    fn json(&self) -> Value {
        let entry = |turn: &Turn| {
            json!({
                "id": turn.id,
                "turn_id": turn.turn_id,
                "timestamp": json::timestamp(turn.time),
                "agent": words::agent(turn.agent()),
                "session": { "id": turn.session },
                "summary": turn.summary,
                "types": turn.types,
            })
        };
        json!({ "feedstocks": self.turns.iter().map(entry).collect::<Value>() })
    }

    fn text(&self, page: &mut Page) {
        for turn in &self.turns {
            page.gap();
            heading(page, turn);
            page.fields([
                ("time", words::local_time(turn.time)),
                ("session", turn.session.clone()),
                ("folder", turn.cwd.clone()),
                ("branch", turn.branch.clone()),
            ]);
            page.gap();
            page.section("Summary", &turn.summary);
            preview(page, turn);
        }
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

fn preview(page: &mut Page, turn: &Turn) {
    let Some(dialogue) = &turn.dialogue else { return };
    let sections = [
        ("User", &*dialogue.user),
        ("User, during the turn", &dialogue.in_turn_input.join("\n")),
        ("Assistant", dialogue.assistant()),
    ];
    let mut was_cut = false;
    for (heading, text) in sections {
        let shown = cut_middle(text, PREVIEW_BYTES);
        was_cut |= matches!(shown, Cow::Owned(_));
        page.section(heading, &shown);
    }
    page.section("Files edited", &words::files(&dialogue.files_edited, &turn.cwd));
    page.section("Commands", &cut_middle(&dialogue.commands.join("\n"), PREVIEW_BYTES));
    if was_cut {
        let id = words::short_id(&turn.id);
        page.hint(format!("Read all of it with `stillroom show {id} --raw`."));
    }
}
