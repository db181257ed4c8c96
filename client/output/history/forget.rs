//! What `forget` prints.

use itertools::Itertools;
use serde_json::{Value, json};
use stillroom::{
    text::counted,
    v1::{CitingRow, Claim, ForgetResponse},
};

use crate::output::{
    Report,
    knowledge::claims,
    layout::{Page, plain, strong},
    results::Hit,
};

/// The JSON has them all.
const MOST_DAY_FILES: usize = 10;

impl Report for ForgetResponse {
    fn json(&self) -> Value {
        let claim = |claim: &Claim| {
            let (id, status) = (&claim.id, claims::status(claim));
            json!({ "id": id, "status": status, "claim": claim.statement, "path": claim.path })
        };
        let row = |row: &CitingRow| {
            let CitingRow { path, line, time, session, .. } = row;
            json!({ "path": path, "line": line, "time": time, "session": session })
        };
        json!({
            "dry_run": self.dry_run,
            "turns": self.turns,
            "sessions": self.sessions,
            "feedstocks": self.feedstocks,
            "transcripts": self.transcripts,
            "set_aside": self.set_aside,
            "claims": self.claims.iter().map(claim).collect::<Value>(),
            "documents": self.documents,
            "unknown_ids": self.unknown_ids,
            "ledger_rows": self.ledger_rows.iter().map(row).collect::<Value>(),
        })
    }

    fn text(&self, page: &mut Page) {
        page.say(format!(
            "{} {} in {}, and {}.",
            if self.dry_run { "Would forget" } else { "Forgot" },
            counted(self.turns, "turn"),
            counted(self.sessions, "session"),
            counted(self.feedstocks.len() as u64, "feedstock"),
        ));
        list(page, "Ids that match nothing, but are kept out if a log turns up", &self.unknown_ids);
        list(page, "Wiki transcripts that go with them", &self.transcripts);
        list(page, "Corrupt databases that may hold them, for you to delete", &self.set_aside);
        if !self.claims.is_empty() {
            page.gap();
            page.line([strong("Claims that cite them, and may quote them")]);
            self.claims.iter().for_each(|claim| claim.text(page));
        }
        list(page, "Documents that cite those claims", &self.documents);
        if !self.ledger_rows.is_empty() {
            page.gap();
            page.line([strong("Ledger rows from them")]);
            day_files(page, &self.ledger_rows);
        }
        page.hint(if self.claims.is_empty() && self.ledger_rows.is_empty() {
            "The agents' own logs are never changed."
        } else {
            "These files and the agents' own logs are yours: edit or delete what should go too. \
             Then run this command again, to clear those words out of the index."
        });
    }
}

fn list(page: &mut Page, heading: &str, items: &[String]) {
    if !items.is_empty() {
        page.gap();
        page.line([strong(heading)]);
        for item in items {
            page.line([plain(item)]);
        }
    }
}

fn day_files(page: &mut Page, rows: &[CitingRow]) {
    let files = rows.chunk_by(|one, next| one.path == next.path).collect_vec();
    for rows in files.iter().take(MOST_DAY_FILES) {
        let span = |run: &[CitingRow]| {
            [&run[0], &run[run.len() - 1]].map(|row| row.line).iter().dedup().join("-")
        };
        page.line([plain(&rows[0].path)]);
        let mut spans = rows.chunk_by(|one, next| one.line + 1 == next.line).map(span);
        page.block(&format!("lines {}", spans.join(", ")));
    }
    if let Some(more @ 1..) = files.len().checked_sub(MOST_DAY_FILES) {
        page.say(format!("--json lists the rows of {}.", counted(more as u64, "more day file")));
    }
}
