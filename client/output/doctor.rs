//! What `doctor` prints.

use serde_json::{Value, json};
use stillroom::v1::{Check, check::Level};

use super::{
    Report, json,
    page::{Page, accent, alert, dim},
};

/// Room for a level and the longest name.
const MARGIN: usize = 16;

pub struct Diagnosis(pub Vec<Check>);

impl Diagnosis {
    pub fn failures(&self) -> u64 {
        self.0.iter().filter(|check| check.level() == Level::Failure).count() as u64
    }
}

impl Report for Diagnosis {
    fn json(&self) -> Value {
        let entry = |check: &Check| {
            json!({
                "name": check.name,
                "status": level_name(check.level()),
                "detail": check.detail,
                "fix": json::text_or_null(&check.fix),
            })
        };
        json!({ "ok": self.failures() == 0, "checks": self.0.iter().map(entry).collect::<Value>() })
    }

    fn text(&self, page: &mut Page) {
        for check in &self.0 {
            let label = format!("{}: {}", check.name, level_name(check.level()));
            let label = if check.level() == Level::Ok { dim(label) } else { alert(label) };
            page.hanging(label, MARGIN, &check.detail);
            if !check.fix.is_empty() {
                page.hanging(accent("fix"), MARGIN, &check.fix);
            }
        }
    }
}

fn level_name(level: Level) -> &'static str {
    match level {
        Level::Ok => "ok",
        Level::Warning | Level::Unspecified => "warn",
        Level::Failure => "fail",
    }
}
