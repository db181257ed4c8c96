//! The folders that are searched for logs, which matter most when none were found.

use serde_json::{Value, json};
use stillroom::v1::{IndexSummary, Source};

use crate::output::{stderr, words};

/// Tells a new user where stillroom looked and what to try.
pub fn explain_if_empty(index: &IndexSummary) {
    if index.sessions > 0 {
        return;
    }
    stderr::note("No Claude Code or Codex sessions are indexed. These folders are searched:");
    for source in &index.sources {
        stderr::note(&format!("  {}", describe(source)));
    }
    stderr::note("To try the bundled samples, run `scripts/try-samples.sh` in a checkout.");
}

pub fn describe(source: &Source) -> String {
    format!("{}{}", source.path, if source.exists { "" } else { " (no such folder)" })
}

pub fn json(source: &Source) -> Value {
    json!({ "agent": words::agent(source.agent()), "path": source.path, "exists": source.exists })
}
