//! The hits of `search`: each as its own command prints it, under its kind and approval.

use serde_json::{Value, json};
use stillroom::v1::{SearchHit, search_hit::Record};

use crate::output::{
    json,
    layout::{Page, plain, strong},
    results::Hit,
};

impl Hit for SearchHit {
    const NONE: &str = "Nothing found.";
    const INSTEAD: &str = stillroom::v1::TurnHit::INSTEAD;

    fn json(&self) -> Value {
        let Some(record) = &self.record else { return Value::Null };
        let mut hit = json!({ "kind": kind(record), "approved": self.approved });
        let own = match record {
            Record::Claim(claim) if claim.excerpt.is_empty() => claim.json(),
            Record::Claim(it) => json::with_excerpt(it.json(), &it.excerpt, &it.highlights),
            Record::Document(document) => document.json(),
            Record::Page(hit) => hit.json(),
            Record::Turn(turn) => turn.json(),
        };
        if let (Some(fields), Value::Object(own)) = (hit.as_object_mut(), own) {
            fields.extend(own);
        }
        hit
    }

    fn text(&self, page: &mut Page) {
        let Some(record) = &self.record else { return };
        page.lead_with([strong(kind(record)), plain(if self.approved { "approved" } else { "" })]);
        match record {
            Record::Claim(claim) => claim.text(page),
            Record::Document(document) => document.text(page),
            Record::Page(hit) => hit.text(page),
            Record::Turn(turn) => turn.text(page),
        }
    }

    fn next_step(&self) -> Option<&'static str> {
        match self.record.as_ref()? {
            Record::Claim(claim) => claim.next_step(),
            Record::Document(document) => document.next_step(),
            Record::Page(hit) => hit.next_step(),
            Record::Turn(turn) => turn.next_step(),
        }
    }
}

fn kind(record: &Record) -> &'static str {
    match record {
        Record::Claim(_) => "claim",
        Record::Document(_) => "document",
        Record::Page(_) => "page",
        Record::Turn(_) => "turn",
    }
}
