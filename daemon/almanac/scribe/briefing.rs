//! A wiki and its changes, as an agent is told of them. Pure.

use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};
use similar::TextDiff;
use stillroom::text::cut_middle;

use super::journal::Change;
use crate::almanac::{Catalog, catalog::PageEntry, reference::FileRef};

/// A larger wiki is for the agent to search.
const MAX_PAGES: usize = 300;
const DIFF_BYTES: usize = 16_000;

/// The live pages, the newest first.
pub fn pages(catalog: &Catalog) -> Value {
    let newest = catalog.live().sorted_by_key(|entry| entry.parsed.modified).rev();
    listing(catalog, newest)
}

pub fn listing<'a>(catalog: &Catalog, entries: impl Iterator<Item = &'a PageEntry>) -> Value {
    let describe = |entry: &PageEntry| {
        json!({
            "path": Path::new(catalog.wiki.layout.pages_folder()).join(&entry.file).to_string_lossy(),
            "title": entry.page().title,
            "topics": entry.page().topics,
            "files": entry.files.iter().map(FileRef::path).collect_vec(),
        })
    };
    entries.take(MAX_PAGES).map(describe).collect()
}

/// `folder` is the wiki's, from the repository.
pub fn diff(change: &Change, folder: &str) -> Value {
    let (before, after) = (change.before.as_deref().unwrap_or_default(), change.after.as_str());
    let diff = TextDiff::from_lines(before, after).unified_diff().to_string();
    json!({ "path": format!("{folder}/{}", change.path.display()), "diff": cut_middle(&diff, DIFF_BYTES) })
}
