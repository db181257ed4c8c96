//! What `doctor` prints.

use serde_json::{Value, json};
use stillroom::v1::{Check, check::Level};

use crate::output::{
    Report, json,
    layout::{Page, accent, alert, dim, good, plain},
};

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
        let rows = |check: &Check| {
            let style = if check.level() == Level::Ok { good } else { alert };
            let finding =
                [style(level_name(check.level())), dim(&check.name), plain(&check.detail)];
            let fix =
                (!check.fix.is_empty()).then(|| [plain(""), accent("fix"), plain(&check.fix)]);
            [finding].into_iter().chain(fix)
        };
        page.table(self.0.iter().flat_map(rows));
    }
}

fn level_name(level: Level) -> &'static str {
    match level {
        Level::Ok => "ok",
        Level::Warning | Level::Unspecified => "warn",
        Level::Failure => "fail",
    }
}
