//! A wiki's pages, topics and health, as they go on the wire.

use itertools::Itertools;
use stillroom::{
    time::{self, Time},
    v1::{
        self,
        check_wiki_response::{Collision, CrossReference, Reference, Stale, Unreadable},
    },
};

use crate::{
    almanac::{
        Catalog, Dates, Mention,
        catalog::{PageEntry, Problem},
        health::{Health, Pair},
        registry,
        topics::{Topic, Topics},
    },
    redact::redact,
};

pub fn head(entry: &PageEntry, updated: Time) -> v1::WikiPageHead {
    let page = entry.page();
    v1::WikiPageHead {
        slug: entry.slug.clone(),
        title: redact(&page.title).into_owned(),
        updated_at: Some(time::to_wire(updated)),
        archived_at: page.archived_at.map(time::to_wire),
        superseded_by: page.superseded_by.clone().unwrap_or_default(),
        topics: page.topics.iter().cloned().collect(),
        summary: redact(page.summary.as_deref().unwrap_or_default()).into_owned(),
    }
}

pub fn page(catalog: &Catalog, entry: &PageEntry, dates: &Dates) -> v1::WikiPage {
    let cross_link = |(wiki, target): (&str, &str)| v1::CrossWikiLink {
        wiki: wiki.into(),
        target: target.into(),
    };
    v1::WikiPage {
        head: Some(head(entry, dates.updated(entry))),
        path: catalog.path(entry).to_string_lossy().into_owned(),
        supersedes: catalog.superseded_by(&entry.slug),
        files: entry.files.iter().map(|file| file.path().to_owned()).collect(),
        links: entry.links.iter().cloned().collect(),
        backlinks: catalog.backlinks(&entry.slug),
        cross_links: entry.cross_links().into_iter().map(cross_link).collect(),
        body: redact(&entry.page().body).into_owned(),
    }
}

pub fn topic(all: &Topics, slug: &str, topic: &Topic, pages: Vec<String>) -> v1::WikiTopic {
    v1::WikiTopic {
        slug: slug.to_owned(),
        title: topic.title.clone(),
        description: topic.description.clone().unwrap_or_default(),
        parents: topic.parents.iter().sorted().cloned().collect(),
        children: all.children(slug),
        pages,
    }
}

impl From<registry::Registration> for v1::RegisteredWiki {
    fn from(
        registry::Registration { name, description, path, registered_at, .. }: registry::Registration,
    ) -> Self {
        Self { name, description, path: path.to_string_lossy().into_owned(), registered_at }
    }
}

impl From<Mention> for v1::WikiMention {
    fn from(Mention { slug, title, path, .. }: Mention) -> Self {
        Self { slug, title, path: path.to_string_lossy().into_owned() }
    }
}

impl From<Health> for v1::CheckWikiResponse {
    fn from(health: Health) -> Self {
        let references = |pairs: Vec<Pair>| {
            pairs.into_iter().map(|(slug, target)| Reference { slug, target }).collect()
        };
        let stale = |(slug, updated)| Stale { slug, updated_at: Some(time::to_wire(updated)) };
        let cross_link = |(slug, wiki, target)| CrossReference { slug, wiki, target };
        let collision = |(slug, paths)| Collision { slug, paths };
        let unreadable = |Problem { file, reason, .. }| Unreadable { path: file, reason };
        Self {
            orphans: health.orphans,
            stale: health.stale.into_iter().map(stale).collect(),
            dead_refs: references(health.dead_refs),
            broken_links: references(health.broken_links),
            broken_cross_links: health.broken_cross_links.into_iter().map(cross_link).collect(),
            empty_topics: health.empty_topics,
            empty_pages: health.empty_pages,
            slug_collisions: health.collisions.into_iter().map(collision).collect(),
            outdated: references(health.outdated),
            unreadable: health.unreadable.into_iter().map(unreadable).collect(),
            warnings: health.warnings,
        }
    }
}
