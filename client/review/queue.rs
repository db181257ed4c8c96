//! The claims that wait, as `review` lists them without a terminal to take over.

use std::borrow::Cow;

use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    text::counted,
    v1::{ClaimQueue, Warning},
};

use crate::output::{
    Report,
    layout::{Page, accent, strong},
    words,
};

impl Report for ClaimQueue {
    fn json(&self) -> Value {
        json!({
            "total": self.claims.len(),
            "unbrewed": self.unbrewed,
            "knowledge": self.claims,
            "warnings": self.warnings,
        })
    }

    fn text(&self, page: &mut Page) {
        for (subject, claims) in &self.claims.iter().chunk_by(|claim| claim.subject.as_deref()) {
            page.gap();
            page.line([strong(subject.unwrap_or("No subject"))]);
            for claim in claims {
                page.hanging(accent(words::short_id(&claim.id)), 11, &claim.statement);
            }
        }
        if self.claims.is_empty() {
            page.say("Nothing is waiting.");
        } else {
            page.hint("Decide with `stillroom approve ID` or `stillroom reject ID`.");
        }
        if self.unbrewed > 0 {
            let claims = counted(self.unbrewed, "new claim");
            page.hint(format!("`stillroom brew` would bring up to {claims}."));
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}
