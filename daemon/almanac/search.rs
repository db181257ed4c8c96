//! `almanac search`: the pages that have every word and pass every filter.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;

use super::{Almanac, Catalog, Wiki, catalog::PageEntry, reference::FileRef, slug::kebab};
use crate::fault::Warning;

#[derive(Debug, Default)]
pub struct Search {
    /// Each word must start a word of the page. In double quotes, it is one exact phrase.
    pub text: Option<String>,
    /// The page must carry all of them itself.
    pub topics: Vec<String>,
    /// A file, or a folder with a trailing `/`.
    pub mentions: Option<String>,
    pub updated_since: Option<Time>,
    pub updated_before: Option<Time>,
    /// Only pages with no topic.
    pub orphans: bool,
    pub archive: Archive,
    pub limit: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Archive {
    #[default]
    Hidden,
    Included,
    Only,
}

pub struct Hit {
    pub entry: Arc<PageEntry>,
    pub updated: Time,
}

impl Almanac {
    /// The wiki as it is now, and its hits: the best first, then the newest, then by slug. Also
    /// why its latest edits were not searched, if they were not.
    pub async fn search(
        &self,
        wiki: &Wiki,
        search: &Search,
    ) -> Result<(Arc<Catalog>, Vec<Hit>, Option<Warning>)> {
        let (catalog, ranks, warning) =
            match search.text.as_deref().filter(|it| !it.trim().is_empty()) {
                Some(text) => {
                    let (catalog, ranks, warning) = self.with_every_word(wiki, text).await?;
                    (catalog, Some(ranks), warning)
                }
                None => (self.catalog(wiki).await?, None, None),
            };
        let dates = self.dates(&catalog).await;
        let admits = search.filter(wiki);
        let ranked = catalog.pages.values().filter_map(|entry| {
            let rank = ranks.as_ref().map_or(Some(0.0), |ranks| ranks.get(&entry.key).copied())?;
            let hit = Hit { entry: Arc::clone(entry), updated: dates.updated(entry) };
            admits(&hit).then_some((rank, hit))
        });
        // The pages come in the order of their slugs, and the sort is stable.
        let best = ranked.sorted_by(|a, b| a.0.total_cmp(&b.0).then(b.1.updated.cmp(&a.1.updated)));
        let hits = best.map(|(_, hit)| hit).take(search.limit.unwrap_or(usize::MAX)).collect();
        Ok((catalog, hits, warning))
    }
}

impl Search {
    fn filter(&self, wiki: &Wiki) -> impl Fn(&Hit) -> bool {
        let topics = self.topics.iter().map(|topic| kebab(topic)).collect_vec();
        // Agents tend to know a file by its absolute path.
        let root = format!("{}/", wiki.root.display());
        let asked = self.mentions.as_deref().map(|path| path.strip_prefix(&root).unwrap_or(path));
        let asked = asked.map(FileRef::new);
        move |&Hit { ref entry, updated }| {
            let page = entry.page();
            let is_shown = match self.archive {
                Archive::Hidden => !page.is_archived(),
                Archive::Included => true,
                Archive::Only => page.is_archived(),
            };
            let is_mentioned = match &asked {
                None => true,
                Some(Some(path)) => entry.mentions(path),
                // The root itself, which every reference is under.
                Some(None) => !entry.files.is_empty(),
            };
            is_shown
                && is_mentioned
                && topics.iter().all(|topic| page.topics.contains(topic))
                && (!self.orphans || page.topics.is_empty())
                && self.updated_since.is_none_or(|since| updated >= since)
                && self.updated_before.is_none_or(|before| updated < before)
        }
    }
}
