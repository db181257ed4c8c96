//! Keeps the words of a wiki's pages in SQLite, and matches queries as codealmanac does: whole
//! words or their starts, without stemming.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Weak},
};

use anyhow::Result;
use itertools::Itertools;
use tokio::task::spawn_blocking;
use unicode_normalization::UnicodeNormalization;

use super::{Almanac, Catalog, catalog::Entry};
use crate::{
    redact::redact,
    search::words::spaced,
    store::pages::{self, Table, Text},
};

/// How many pages share a transaction.
const BATCH: usize = 200;

/// What bringing the index up to date changed.
#[derive(Default)]
pub struct Reindexed {
    pub updated: usize,
    pub removed: usize,
}

impl Almanac {
    pub async fn reindex(&self, catalog: &Arc<Catalog>) -> Result<Reindexed> {
        let shelf = self.shelves.of(&catalog.wiki);
        let mut indexed = shelf.indexed.lock().await;
        let table = self.table(catalog).await?;
        self.index(table, catalog, &mut indexed).await
    }

    /// The pages that match, each with its BM25 rank. Lower is better.
    pub(super) async fn with_every_word<'a>(
        &self,
        catalog: &'a Arc<Catalog>,
        query: &str,
    ) -> Result<Vec<(&'a Entry, f64)>> {
        let Some(expression) = expression(query) else { return Ok(Vec::new()) };
        let shelf = self.shelves.of(&catalog.wiki);
        // Held to the end, so that the index does not move on to a later catalog meanwhile.
        let mut indexed = shelf.indexed.lock().await;
        let table = self.table(catalog).await?;
        if indexed.as_ptr() != Arc::as_ptr(catalog) {
            self.index(table, catalog, &mut indexed).await?;
        }
        let ranks = pages::matching(&self.store, table, &expression).await?;
        let by_key: HashMap<_, _> = catalog.pages.values().map(|it| (it.key, it)).collect();
        Ok(ranks.into_iter().filter_map(|(key, rank)| Some((*by_key.get(&key)?, rank))).collect())
    }

    async fn table(&self, catalog: &Catalog) -> Result<Table> {
        let folder = catalog.wiki.folder().to_string_lossy().into_owned();
        if let Some(table) = pages::table(&self.store, &folder).await? {
            return Ok(table);
        }
        // Worktrees come and go, each with a wiki of its own.
        for (table, folder) in pages::tables(&self.store).await? {
            if !Path::new(&folder).exists() {
                pages::drop_table(&self.store, table).await?;
            }
        }
        Ok(pages::create_table(&self.store, &folder).await?)
    }

    async fn index(
        &self,
        table: Table,
        catalog: &Arc<Catalog>,
        indexed: &mut Weak<Catalog>,
    ) -> Result<Reindexed> {
        *indexed = Weak::new();
        let mut known = pages::digests(&self.store, table).await?;
        let changed = catalog.pages.values();
        let changed = changed.filter(|it| known.remove(&it.key) != Some(it.reading.digest));
        // FTS5 writes a new segment whenever a rowid is lower than the one before.
        let changed = changed.sorted_by_key(|it| it.key).map(|it| it.slug.clone()).collect_vec();
        let removed = known.into_keys().collect_vec();
        pages::remove(&self.store, table, &removed).await?;
        for slugs in changed.chunks(BATCH) {
            let (slugs, catalog) = (slugs.to_vec(), Arc::clone(catalog));
            let texts = move || slugs.iter().map(|slug| text(&catalog.pages[slug])).collect_vec();
            pages::put(&self.store, table, &spawn_blocking(texts).await?).await?;
        }
        *indexed = Arc::downgrade(catalog);
        Ok(Reindexed { updated: changed.len(), removed: removed.len() })
    }
}

fn text(entry: &Entry) -> Text {
    let page = entry.page();
    let body = page.summary.iter().chain([&page.body]).join("\n");
    Text {
        key: entry.key,
        digest: entry.reading.digest,
        slug: prepared(&entry.slug),
        title: prepared(&redact(&page.title)),
        body: prepared(&redact(&body)),
    }
}

fn prepared(text: &str) -> String {
    if text.is_ascii() { text.into() } else { spaced(&text.nfc().collect::<String>()) }
}

/// The `MATCH` expression for a query, or nothing if it has no word.
fn expression(query: &str) -> Option<String> {
    let query: String = query.trim().nfc().collect();
    let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words = words.map(spaced).collect_vec();
    if words.is_empty() {
        None
    } else if query.starts_with('"') && query.ends_with('"') {
        Some(format!("\"{}\"", words.join(" ")))
    } else {
        Some(words.iter().unique().map(|word| format!("\"{word}\"*")).join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_quotes_around_the_whole_query_are_syntax() {
        assert_eq!(expression("nai\u{308}ve OR a-\"b").unwrap(), r#""naïve"* "OR"* "a"* "b"*"#);
        assert_eq!(expression("\"rate, limit*\"").unwrap(), "\"rate limit\"");
        assert_eq!(expression("\"!!\""), None);
    }
}
