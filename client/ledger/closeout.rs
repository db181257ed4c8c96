//! What `ledger sync` and `ledger status` print.

use serde_json::{Value, json};
use stillroom::{
    text::counted,
    v1::{Closeout, GetCloseoutResponse, LedgerCloseout, LedgerReport, ledger_report::Failure},
};

use crate::output::{Report, json, layout::Page, words};

impl Report for LedgerReport {
    fn json(&self) -> Value {
        let mut line = json!({
            "files_considered": considered(self),
            "files_processed": self.files_processed,
            "files_skipped_unchanged": self.files_skipped_unchanged,
            "entries_appended": self.entries_appended,
            "entries_already_present": self.entries_already_present,
            "files_failed": self.files_failed,
            "session_root": self.session_root,
            "state_file": self.state_file,
            "closeout_persisted": self.closeout_persisted,
        });
        if !self.closeout_persisted {
            line["state_write_failed"] = true.into();
        }
        add_tail(&mut line, "sync", &self.closeout.clone().unwrap_or_default());
        line["failures"] = self.failures.iter().map(failure_json).collect();
        json::without_empty(line, &["failures"])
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
    fn json(&self) -> Value {
        let mut line = json!({ "state_file": self.state_file });
        add_tail(&mut line, "status", &self.closeout.clone().unwrap_or_default());
        line
    }

    fn text(&self, page: &mut Page) {
        let closeout = self.closeout.clone().unwrap_or_default();
        page.fields([("closeout", describe(&closeout)), ("state file", self.state_file.clone())]);
        if closeout.state() == Closeout::Blocked {
            page.hint("`stillroom ledger sync` tries again, and says what fails.");
        }
    }
}

/// A line of stderr for each failure. `None` if there was none.
pub fn failures(report: &LedgerReport) -> Option<String> {
    let line = |Failure { operation, path, error, .. }: &Failure| match operation.as_str() {
        "persist_closeout" => format!("sync closeout persistence failed for {path}: {error}"),
        _ => format!("sync failed for {path}: {error}"),
    };
    report.failures.iter().map(line).reduce(|lines, line| lines + "\n" + &line)
}

fn considered(report: &LedgerReport) -> u64 {
    report.files_processed + report.files_skipped_unchanged + report.files_failed
}

/// The keys that both summaries end with.
fn add_tail(line: &mut Value, mode: &str, closeout: &LedgerCloseout) {
    line["invoked_skill"] = "ag-ledger".into();
    line["invoked_skills"] = json!(["ag-ledger"]);
    line["invocation_trigger"] = "explicit".into();
    line["invocation_source"] = "ag-ledger-cli".into();
    line["mode"] = mode.into();
    line["closeout_state"] = words::closeout(closeout.state()).into();
    line["closeout_reason"] = closeout.reason.as_str().into();
    line["stable_blocked"] = closeout.stable_blocked.into();
    if closeout.state() == Closeout::Blocked {
        line["blocker_occurrences"] = closeout.blocker_occurrences.into();
        line["blocker_fingerprint"] = closeout.blocker_fingerprint.as_str().into();
    }
}

fn failure_json(failure: &Failure) -> Value {
    json!({
        "path": failure.path,
        "operation": failure.operation,
        "error": failure.error,
        "error_type": failure.error_type,
        "blocker_kind": failure.blocker_kind,
        "blocker_scope": failure.blocker_scope,
    })
}

fn describe(closeout: &LedgerCloseout) -> String {
    let detail = if closeout.stable_blocked {
        format!("the same failure, {} syncs in a row", closeout.blocker_occurrences)
    } else {
        closeout.reason.replace('_', " ")
    };
    format!("{} ({detail})", words::closeout(closeout.state()))
}
