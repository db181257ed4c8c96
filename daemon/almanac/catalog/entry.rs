//! One page in a catalog, with the pages and files that it refers to.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use stillroom::time::Time;

use super::{Loss, Problem};
use crate::{
    almanac::{links::Link, page::Page, reference::FileRef, slug::kebab},
    digest,
};

pub struct Entry {
    pub slug: String,
    /// Stands for the slug in the text index.
    pub key: i64,
    /// The path from the pages folder.
    pub file: PathBuf,
    pub reading: Reading,
    /// From the front matter and the body, sorted.
    pub files: Vec<FileRef>,
    /// The slugs that it links to, whether or not they exist.
    pub links: BTreeSet<String>,
}

/// What was read from a page's file.
#[derive(Clone)]
pub struct Reading {
    pub page: Arc<Page>,
    pub digest: i64,
    pub modified: Time,
}

impl Entry {
    /// Takes each bare name among its links for a page. Only a catalog can know better.
    pub fn new(slug: String, file: PathBuf, reading: Reading) -> Self {
        Self::linked(slug, file, reading, |_| false)
    }

    /// The same entry, unless some of those names are files.
    pub(super) fn resolved(self: &Arc<Self>, names_file: impl Fn(&str) -> bool) -> Arc<Self> {
        let is_file = |link: &Link| matches!(link, Link::Name(name) if names_file(name));
        if !self.page().links.iter().any(is_file) {
            return Arc::clone(self);
        }
        Arc::new(Self::linked(
            self.slug.clone(),
            self.file.clone(),
            self.reading.clone(),
            names_file,
        ))
    }

    fn linked(
        slug: String,
        file: PathBuf,
        reading: Reading,
        names_file: impl Fn(&str) -> bool,
    ) -> Self {
        let (mut files, mut links) = (reading.page.files.clone(), BTreeSet::new());
        for link in &reading.page.links {
            match link {
                Link::Page(slug) => links.extend([slug.clone()]),
                Link::Name(name) if names_file(name) => files.extend(FileRef::new(name)),
                Link::Name(name) => links.extend(Some(kebab(name)).filter(|it| !it.is_empty())),
                Link::File(file) => files.push(file.clone()),
                Link::OtherWiki { .. } => {}
            }
        }
        let key = digest::number(&slug);
        Self { slug, key, file, reading, files: FileRef::distinct(files), links }
    }

    pub fn page(&self) -> &Page {
        &self.reading.page
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        let loss = if self.page().is_malformed { Loss::Yaml } else { Loss::Key };
        self.page()
            .problems
            .iter()
            .map(move |reason| Problem::new(&self.file, reason.clone(), loss))
    }

    pub fn mentions(&self, asked: &FileRef) -> bool {
        self.files.iter().any(|file| file.mentions(asked))
    }

    /// Each wiki's name, and the page in it.
    pub fn cross_links(&self) -> BTreeSet<(&str, &str)> {
        let pairs = self.page().links.iter().filter_map(|link| match link {
            Link::OtherWiki { wiki, target } => Some((wiki.as_str(), target.as_str())),
            _ => None,
        });
        pairs.collect()
    }
}
