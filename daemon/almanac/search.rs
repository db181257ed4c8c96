//! `almanac search`: the pages that have every word and pass every filter.

use std::{cmp::Reverse, sync::Arc};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;

use super::{Almanac, Catalog, catalog::Entry, reference::FileRef, slug::kebab};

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

pub struct Hit<'a> {
    pub entry: &'a Entry,
    pub updated: Time,
}

impl Almanac {
    /// The best first, then the newest, then by slug.
    pub async fn search<'a>(
        &self,
        catalog: &'a Arc<Catalog>,
        search: &Search,
    ) -> Result<Vec<Hit<'a>>> {
        let scored = match search.text.as_deref().filter(|text| !text.trim().is_empty()) {
            Some(text) => self.with_every_word(catalog, text).await?,
            None => catalog.pages.values().map(|entry| (entry, 0.0)).collect(),
        };
        let dates = self.dates(catalog).await;
        let admits = search.filter(catalog);
        let order = |hit: &Hit<'a>| (Reverse(hit.updated), &hit.entry.slug);
        let hits = scored
            .into_iter()
            .map(|(entry, rank)| (rank, Hit { entry, updated: dates.updated(entry) }))
            .filter(|(_, hit)| admits(hit))
            .sorted_by(|a, b| a.0.total_cmp(&b.0).then_with(|| order(&a.1).cmp(&order(&b.1))));
        Ok(hits.map(|(_, hit)| hit).take(search.limit.unwrap_or(usize::MAX)).collect())
    }
}

impl Search {
    fn filter(&self, catalog: &Catalog) -> impl Fn(&Hit<'_>) -> bool {
        let topics = self.topics.iter().map(|topic| kebab(topic)).collect_vec();
        // Agents tend to know a file by its absolute path.
        let root = format!("{}/", catalog.wiki.root.display());
        let asked = self.mentions.as_deref().map(|path| path.strip_prefix(&root).unwrap_or(path));
        let asked = asked.map(FileRef::new);
        move |&Hit { entry, updated }| {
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
