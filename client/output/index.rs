//! The vault's index, as the `index` commands report it. It holds no vectors.

use std::borrow::Cow;

use serde_json::{Value, json};
use stillroom::{
    text::counted,
    v1::{SyncIndexResponse, VaultIndex, Warning},
};

use super::{Report, json, page::Page, words};

impl Report for VaultIndex {
    fn json(&self) -> Value {
        let status = json!({
            "index_version": self.version,
            // A daemon migrates its index before it answers.
            "expected_version": self.version,
            "semantic_enabled": false,
            "documents": self.records,
            "vectors": 0,
            "unsynchronized": self.unsynchronized,
            "last_synchronized_at": json::timestamp(self.synchronized_at),
            "last_error": self.last_error,
        });
        json!({
            "status": json::without_empty(status, &["last_error"]),
            "warnings": json::warnings_or_null(&self.warnings),
        })
    }

    fn text(&self, page: &mut Page) {
        page.fields([
            ("indexed", counted(self.records, "note")),
            ("changed since", counted(self.unsynchronized, "note")),
            ("last sync", words::ago(self.synchronized_at)),
            ("error", self.last_error().to_owned()),
        ]);
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}

impl Report for SyncIndexResponse {
    fn json(&self) -> Value {
        let Some(index) = &self.index else { return Value::Null };
        let sync = json!({
            "documents": index.records,
            "embedded": 0,
            "deleted": self.deleted,
            "index_version": index.version,
            "synchronized_at": json::timestamp(index.synchronized_at),
        });
        json!({ "sync": sync, "warnings": json::warnings_or_null(&index.warnings) })
    }

    fn text(&self, page: &mut Page) {
        let notes = counted(self.index.as_ref().map_or(0, |index| index.records), "note");
        page.say(format!("The index is up to date: {notes}, and {} removed.", self.deleted));
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        self.index.as_ref().map(Report::warnings).unwrap_or_default()
    }
}
