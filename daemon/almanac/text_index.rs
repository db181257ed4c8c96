//! Keeps the words of a wiki's pages in SQLite, twice: as they are, to be matched and ranked as
//! codealmanac does, and stemmed among the notes, for the search across all kinds.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use itertools::Itertools;
use tokio::task::spawn_blocking;

use super::{Almanac, Catalog, Wiki, catalog::PageEntry};
use crate::{
    fault::{Warning, explain},
    redact::redact,
    search::{
        notes::{self, Kind},
        words,
    },
    store::almanac::pages::{self, Ranks, Table, Text},
};

/// How many pages share a transaction.
const BATCH: usize = 100;

/// A wiki's table, and the catalog that it agrees with.
pub struct Indexed {
    table: Table,
    catalog: Arc<Catalog>,
}

/// What bringing the index up to date changed.
pub struct Reindexed {
    pub updated: usize,
    pub removed: usize,
}

impl Almanac {
    /// Compares the catalog with SQLite itself, and ignores what is cached about it.
    pub async fn reindex(&self, catalog: &Arc<Catalog>) -> Result<Reindexed> {
        let cache = self.caches.of(&catalog.wiki);
        let mut indexed = cache.indexed.lock().await;
        *indexed = None;
        Ok(self.index(catalog, &mut indexed).await?.1)
    }

    /// The wiki as it is now, and the rank of each of its pages that has every word. The warning
    /// is that of [`Self::index_if_possible`].
    pub(super) async fn with_every_word(
        &self,
        wiki: &Wiki,
        query: &str,
    ) -> Result<(Arc<Catalog>, Ranks, Option<Warning>)> {
        let Some(expression) = expression(query) else {
            return Ok((self.catalog(wiki).await?, Ranks::new(), None));
        };
        let cache = self.caches.of(wiki);
        let mut indexed = cache.indexed.lock().await;
        // Usually no file has changed, so the index is queried during the scan.
        let early = async {
            let Indexed { table, catalog } = indexed.as_ref()?;
            let ranks = pages::matching(&self.store, *table, &expression).await.ok()?;
            Some((Arc::clone(catalog), ranks, None))
        };
        let (catalog, early) = tokio::join!(self.catalog(wiki), early);
        let catalog = catalog?;
        if let Some(answer) = early.filter(|(asked, ..)| Arc::ptr_eq(asked, &catalog)) {
            return Ok(answer);
        }
        let (table, warning) = self.index_if_possible(&catalog, &mut indexed).await?;
        Ok((catalog, pages::matching(&self.store, table, &expression).await?, warning))
    }

    /// The wiki's table, once it agrees with the catalog.
    pub(super) async fn indexed(&self, catalog: &Arc<Catalog>) -> Result<(Table, Option<Warning>)> {
        let cache = self.caches.of(&catalog.wiki);
        let mut indexed = cache.indexed.lock().await;
        if let Some(current) = indexed.as_ref().filter(|it| Arc::ptr_eq(&it.catalog, catalog)) {
            return Ok((current.table, None));
        }
        self.index_if_possible(catalog, &mut indexed).await
    }

    /// If the table cannot be written, as on a full disk, it is searched as it stands.
    async fn index_if_possible(
        &self,
        catalog: &Arc<Catalog>,
        indexed: &mut Option<Indexed>,
    ) -> Result<(Table, Option<Warning>)> {
        let error = match self.index(catalog, indexed).await {
            Ok((table, _)) => return Ok((table, None)),
            Err(error) => error,
        };
        let folder = catalog.wiki.folder();
        let Some(table) = pages::table(&self.store, &folder.to_string_lossy()).await? else {
            return Err(error.context(format!("cannot index the wiki {}", folder.display())));
        };
        let reason = format!("its latest edits are not searched: {}", explain(&error));
        Ok((table, Some(Warning::new(folder, reason))))
    }

    async fn table(&self, catalog: &Catalog) -> Result<Table> {
        let folder = catalog.wiki.folder().to_string_lossy().into_owned();
        if let Some(table) = pages::table(&self.store, &folder).await? {
            return Ok(table);
        }
        // Worktrees come and go, each with a wiki of its own.
        for (table, folder) in pages::tables(&self.store).await? {
            if !Path::new(&folder).exists() {
                let keys = pages::digests(&self.store, table).await?.into_keys().collect_vec();
                self.remove(table, &keys).await?;
                pages::drop_table(&self.store, table).await?;
            }
        }
        Ok(pages::create_table(&self.store, &folder).await?)
    }

    async fn index(
        &self,
        catalog: &Arc<Catalog>,
        indexed: &mut Option<Indexed>,
    ) -> Result<(Table, Reindexed)> {
        let table = self.table(catalog).await?;
        let mut known = match indexed.take().filter(|it| it.table == table) {
            Some(earlier) => {
                earlier.catalog.pages.values().map(|it| (it.key, it.parsed.digest)).collect()
            }
            None => pages::digests(&self.store, table).await?,
        };
        let mut changed = catalog.pages.values().cloned().collect_vec();
        changed.retain(|it| known.remove(&it.key) != Some(it.parsed.digest));
        // FTS5 writes a new segment whenever a rowid is lower than the one before.
        changed.sort_by_key(|it| it.key);
        let removed = known.into_keys().sorted().collect_vec();
        self.remove(table, &removed).await?;
        for batch in changed.chunks(BATCH) {
            let batch = batch.to_vec();
            let prepare = move || batch.iter().map(|entry| rows(table, entry)).unzip();
            let (texts, entries): (Vec<_>, Vec<_>) = spawn_blocking(prepare).await?;
            let mut transaction = self.store.write().await?;
            pages::put(&mut transaction, table, &texts).await?;
            notes::put(&mut transaction, Kind::Page, &entries).await?;
            transaction.commit().await?;
        }
        *indexed = Some(Indexed { table, catalog: Arc::clone(catalog) });
        Ok((table, Reindexed { updated: changed.len(), removed: removed.len() }))
    }

    async fn remove(&self, table: Table, keys: &[i64]) -> Result<()> {
        for keys in keys.chunks(BATCH) {
            let names = keys.iter().map(|&key| table.name_of(key)).collect_vec();
            let mut transaction = self.store.write().await?;
            pages::remove(&mut transaction, table, keys).await?;
            notes::remove(&mut transaction, Kind::Page, &names).await?;
            transaction.commit().await?;
        }
        Ok(())
    }
}

fn rows(table: Table, entry: &PageEntry) -> (Text, notes::Entry) {
    let title = redact(&entry.page().title).into_owned();
    let body = redact(&entry.page().prose()).into_owned();
    let text = Text {
        key: entry.key,
        digest: entry.parsed.digest,
        slug: folded(&entry.slug),
        title: folded(&title),
        body: folded(&body),
    };
    let title = format!("{title}\n{}", entry.slug);
    (text, notes::Entry { name: table.name_of(entry.key), title, body })
}

/// The words alone, without case and accents.
fn folded(text: &str) -> String {
    words::split(text).map(|word| word.folded()).join(" ")
}

/// The `MATCH` expression for a query, or nothing if it has no word.
fn expression(query: &str) -> Option<String> {
    let query = query.trim();
    words::split(query).next()?;
    if query.starts_with('"') && query.ends_with('"') {
        return Some(format!("\"{}\"", folded(query)));
    }
    // In a script without spaces each character is a word, and those that touch make a phrase.
    let spans = words::split(query).map(|word| word.start..word.end());
    let runs =
        spans.coalesce(|a, b| if a.end == b.start { Ok(a.start..b.end) } else { Err((a, b)) });
    Some(runs.map(|run| format!("\"{}\"*", folded(&query[run]))).unique().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_quotes_around_the_whole_query_are_syntax() {
        assert_eq!(
            expression("nai\u{308}ve OR a-\"金額").unwrap(),
            r#""naive"* "or"* "a"* "金 額"*"#
        );
        assert_eq!(expression("\"rate, limit*\"").unwrap(), "\"rate limit\"");
        assert_eq!(expression("\"!!\""), None);
    }
}
