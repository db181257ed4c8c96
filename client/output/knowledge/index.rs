//! The vault's index and the vectors, as the `index` commands report them.

use std::borrow::Cow;

use itertools::Itertools;
use serde_json::{Map, Value, json};
use stillroom::{
    text::counted,
    v1::{VaultIndex, Vectors, Warning, vectors::Share},
};

use crate::output::{Report, json, layout::Page, words};

/// What `index sync` did.
pub struct Synced {
    pub index: VaultIndex,
    pub embedded: u64,
    pub deleted: u64,
}

impl Report for VaultIndex {
    fn json(&self) -> Value {
        let vectors = self.vectors.as_ref();
        let shares = vectors.map_or(&[][..], |vectors| &vectors.coverage);
        let share = |it: &Share| {
            (format!("{}s", it.kind), json!({ "embedded": it.embedded, "total": it.total }))
        };
        let status = json!({
            "index_version": self.version,
            // A daemon migrates its index before it answers.
            "expected_version": self.version,
            "model": vectors.map(|vectors| &vectors.model),
            "semantic_enabled": vectors.is_some(),
            "documents": self.records,
            "vectors": shares.iter().map(|share| share.embedded).sum::<u64>(),
            "unsynchronized": self.unsynchronized,
            "last_synchronized_at": json::timestamp(self.synchronized_at),
            "last_error": last_error(self),
            "model_loaded": vectors.map(|vectors| vectors.loaded),
            "unembedded": vectors.map(unembedded),
            "coverage": vectors.map(|_| shares.iter().map(share).collect::<Map<_, _>>()),
        });
        let optional = ["model", "last_error", "model_loaded", "unembedded", "coverage"];
        json!({
            "status": json::without_empty(status, &optional),
            "warnings": json::warnings_or_null(&self.warnings),
        })
    }

    fn text(&self, page: &mut Page) {
        let vectors = self.vectors.as_ref();
        page.fields([
            ("indexed", counted(self.records, "note")),
            ("changed since", counted(self.unsynchronized, "note")),
            ("last sync", words::ago(self.synchronized_at)),
            ("model", vectors.map_or("none, so search is by text", |it| &it.name).to_owned()),
            ("embedded", vectors.map(coverage).unwrap_or_default()),
            ("error", last_error(self).unwrap_or_default().to_owned()),
        ]);
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        Cow::from(&self.warnings)
    }
}

impl Report for Synced {
    fn json(&self) -> Value {
        let index = &self.index;
        let sync = json!({
            "documents": index.records,
            "embedded": self.embedded,
            "deleted": self.deleted,
            "model": index.vectors.as_ref().map(|vectors| &vectors.model),
            "index_version": index.version,
            "synchronized_at": json::timestamp(index.synchronized_at),
        });
        json!({
            "sync": json::without_empty(sync, &["model"]),
            "warnings": json::warnings_or_null(&index.warnings),
        })
    }

    fn text(&self, page: &mut Page) {
        let notes = counted(self.index.records, "note");
        page.say(format!("The index is up to date: {notes}, and {} removed.", self.deleted));
        if let Some(vectors) = &self.index.vectors {
            page.say(format!("Embedded with {}: {}.", vectors.name, coverage(vectors)));
        }
    }

    fn warnings(&self) -> Cow<'_, [Warning]> {
        self.index.warnings()
    }
}

fn last_error(index: &VaultIndex) -> Option<&str> {
    index.last_error.as_deref().or_else(|| index.vectors.as_ref()?.error.as_deref())
}

fn unembedded(vectors: &Vectors) -> u64 {
    vectors.coverage.iter().map(|share| share.total.saturating_sub(share.embedded)).sum()
}

/// "9 of 9 claims, 120 of 4000 turns".
fn coverage(vectors: &Vectors) -> String {
    let share = |it: &Share| format!("{} of {}", it.embedded, counted(it.total, &it.kind));
    vectors.coverage.iter().map(share).join(", ")
}
