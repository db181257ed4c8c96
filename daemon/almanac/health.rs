//! `almanac health`: what in a wiki needs attention. Archived pages never do.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;
use tokio::task::spawn_blocking;

use super::{
    Almanac, Catalog,
    catalog::{PageEntry, Problem},
    history::Changes,
    reference::FileRef,
    slug::kebab,
};

/// Which pages to look at.
#[derive(Default)]
pub struct Scope {
    /// Only pages with this topic or one below it.
    pub topic: Option<String>,
    pub slugs: Option<BTreeSet<String>>,
}

/// A page's slug, and the path or the page that it names.
pub type Pair = (String, String);

/// Each list is sorted by slug and then by target, except `stale`, which has the oldest first.
pub struct Health {
    /// Pages with no topic.
    pub orphans: Vec<String>,
    pub stale: Vec<(String, Time)>,
    /// References to files that do not exist.
    pub dead_refs: Vec<Pair>,
    pub broken_links: Vec<Pair>,
    /// A page, the wiki that it links to, and the page there.
    pub broken_cross_links: Vec<(String, String, String)>,
    pub empty_topics: Vec<String>,
    pub empty_pages: Vec<String>,
    pub collisions: Vec<(String, Vec<String>)>,
    /// References to files that were committed after the page last changed.
    pub outdated: Vec<Pair>,
    pub unreadable: Vec<Problem>,
    /// Checks that could not be made.
    pub warnings: Vec<String>,
}

impl Almanac {
    pub async fn health(
        &self,
        catalog: &Catalog,
        scope: &Scope,
        stale_before: Time,
    ) -> Result<Health> {
        let topics = catalog.topics();
        let family = scope.topic.as_ref().map(|topic| topics.with_descendants(&kebab(topic)));
        let is_in_scope = |entry: &&PageEntry| {
            scope.slugs.as_ref().is_none_or(|slugs| slugs.contains(&entry.slug))
                && family.as_ref().is_none_or(|family| !family.is_disjoint(&entry.page().topics))
        };
        let pages = catalog.live().filter(is_in_scope).collect_vec();

        let dates = self.dates(catalog).await;
        let wikis = self.with_registry(|registry| registry.reachable()).await?;
        let dead_refs = missing_files(catalog, &pages).await?;
        let (mut outdated, warnings) = match outdated(catalog, &pages).await {
            Ok(outdated) => (outdated, Vec::new()),
            Err(error) => (Vec::new(), vec![format!("cannot look for outdated pages: {error:#}")]),
        };
        outdated.retain(|pair| !dead_refs.contains(pair));

        let slugs = |holds: fn(&PageEntry) -> bool| {
            pages.iter().filter(|it| holds(it)).map(|it| it.slug.clone()).collect()
        };
        let dated = pages.iter().map(|it| (it.slug.clone(), dates.updated(it)));
        let links = pages.iter().flat_map(|it| it.links.iter().map(move |link| (&it.slug, link)));
        let cross_links = pages.iter().flat_map(|it| {
            let links = it.cross_links().into_iter();
            links.map(move |(wiki, page)| (it.slug.clone(), wiki.to_owned(), page.to_owned()))
        });
        let used = catalog.used_topics();
        let is_empty = |topic: &&String| {
            !used.contains(topic) && family.as_ref().is_none_or(|family| family.contains(*topic))
        };
        Ok(Health {
            orphans: slugs(|entry| entry.page().topics.is_empty()),
            stale: dated.filter(|it| it.1 < stale_before).sorted_by_key(|it| it.1).collect(),
            dead_refs,
            broken_links: links
                .filter(|(_, target)| !catalog.pages.contains_key(*target))
                .map(|(slug, target)| (slug.clone(), target.clone()))
                .collect(),
            broken_cross_links: cross_links
                .filter(|(_, wiki, _)| !wikis.iter().any(|known| known.is_called(wiki)))
                .collect(),
            empty_topics: topics.iter().map(|(slug, _)| slug).filter(is_empty).cloned().collect(),
            empty_pages: slugs(|entry| entry.page().is_empty()),
            collisions: catalog.collisions.clone().into_iter().collect(),
            outdated,
            unreadable: catalog.problems.clone(),
            warnings,
        })
    }
}

async fn missing_files(catalog: &Catalog, pages: &[&PageEntry]) -> Result<Vec<Pair>> {
    let mut references = pairs(pages, |_, _| true);
    let root = catalog.wiki.root.clone();
    let look = move || {
        references.retain(|(_, path)| !root.join(path).exists());
        references
    };
    Ok(spawn_blocking(look).await?)
}

async fn outdated(catalog: &Catalog, pages: &[&PageEntry]) -> Result<Vec<Pair>> {
    let references = pages.iter().flat_map(|entry| &entry.files).collect_vec();
    let Some(changes) = Changes::read(catalog, &references).await? else { return Ok(Vec::new()) };
    Ok(pairs(pages, |entry, file| changes.outdates(file, catalog, entry)))
}

fn pairs(pages: &[&PageEntry], holds: impl Fn(&PageEntry, &FileRef) -> bool) -> Vec<Pair> {
    let all = pages.iter().flat_map(|entry| entry.files.iter().map(move |file| (entry, file)));
    let held = all.filter(|(entry, file)| holds(entry, file));
    held.map(|(entry, file)| (entry.slug.clone(), file.path().to_owned())).collect()
}
