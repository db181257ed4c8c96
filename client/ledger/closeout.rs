//! What `ledger sync` and `ledger status` print.

use serde_json::Value;
use stillroom::{
    text::counted,
    v1::{Closeout, GetCloseoutResponse, LedgerCloseout, LedgerReport},
};

use crate::{
    compat::ag_ledger,
    output::{Encoder, Report, layout::Page, words},
};

impl Report for LedgerReport {
    const ENCODE: Encoder = ag_ledger::encode;

    fn json(&self) -> Value {
        ag_ledger::sync_summary(self)
    }

    fn text(&self, page: &mut Page) {
        let closeout = self.closeout.clone().unwrap_or_default();
        page.fields([
            ("closeout", describe(&closeout)),
            ("added", format!("{} since the last sync", counted(self.entries_appended, "row"))),
            (
                "logs",
                format!(
                    "{} read, {} unchanged, {} failed",
                    self.files_processed, self.files_skipped_unchanged, self.files_failed
                ),
            ),
        ]);
        if closeout.state() != Closeout::Blocked {
            page.hint("Read the latest rows with `stillroom ledger filter --limit 20`.");
        }
    }
}

impl Report for GetCloseoutResponse {
    const ENCODE: Encoder = ag_ledger::encode;

    fn json(&self) -> Value {
        ag_ledger::status_summary(self)
    }

    fn text(&self, page: &mut Page) {
        let closeout = self.closeout.clone().unwrap_or_default();
        page.fields([("closeout", describe(&closeout)), ("state file", self.state_file.clone())]);
        if closeout.state() == Closeout::Blocked {
            page.hint("`stillroom ledger sync` tries again, and says what fails.");
        }
    }
}

fn describe(closeout: &LedgerCloseout) -> String {
    let detail = if closeout.stable_blocked {
        format!("the same failure, {} syncs in a row", closeout.blocker_occurrences)
    } else {
        closeout.reason.replace('_', " ")
    };
    format!("{} ({detail})", words::closeout(closeout.state()))
}
