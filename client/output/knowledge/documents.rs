//! Documents, as `document` lists them.

use serde_json::{Value, json};
use stillroom::v1::Document;

use crate::output::{
    json,
    layout::{Page, accent, alert, dim},
    results::Hit,
    words,
};

impl Hit for Document {
    const NONE: &str = "No documents found.";
    const INSTEAD: &str = "`stillroom distill` writes them from approved claims.";

    fn json(&self) -> Value {
        let hit = json!({
            "id": self.id,
            "timestamp": json::timestamp(self.modified),
            "subject": self.subject,
            "claim": self.lead,
            "template": self.template,
            "path": self.path,
            "outdated": self.outdated.then_some(true),
        });
        let hit = json::with_excerpt(hit, &self.excerpt, &self.highlights);
        json::without_empty(hit, &["claim", "outdated", "excerpt"])
    }

    fn text(&self, page: &mut Page) {
        let mark = if self.outdated { "outdated" } else { "" };
        page.line([accent(&self.id), dim(words::ago(self.modified)), alert(mark)]);
        page.line([dim(&self.path)]);
        if self.excerpt.is_empty() {
            page.block(&self.lead);
        } else {
            page.highlighted(&self.excerpt, &self.highlights);
        }
    }

    fn next_step(&self) -> Option<&'static str> {
        self.outdated.then_some("`stillroom distill` rewrites what cites a withdrawn claim.")
    }
}
