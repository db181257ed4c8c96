//! What git knows of a wiki: when its pages really changed, and which files changed after them.
//!
//! A clone gives every file the same new time, so file times alone say little. History cannot be
//! read without running `git`; where that fails, file times are what is left.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;

use super::{Catalog, catalog::PageEntry, reference::FileRef};
use crate::fs::{
    git::{
        self,
        history::{self, Depth, LastCommit},
    },
    stamp::Stamp,
};

/// When each page was last committed.
#[derive(Default)]
pub struct Dates {
    /// The stamp of the repository's head when git was asked.
    head: Option<Stamp>,
    /// By slug, for the pages that were as committed: their digest then, and the commit's time.
    committed: HashMap<String, (i64, Time)>,
}

impl Dates {
    /// A page's file time, or the time of its commit if that is earlier and it is as committed.
    pub fn updated(&self, entry: &PageEntry) -> Time {
        let modified = entry.parsed.modified;
        let time = match self.committed.get(&entry.slug) {
            Some(&(digest, committed)) if digest == entry.parsed.digest => committed.min(modified),
            _ => modified,
        };
        Time::from_timestamp(time.timestamp(), 0).unwrap_or(time)
    }

    /// Asks git again if the repository's head has moved. Until then, a page with another digest
    /// is one that was edited.
    pub(super) async fn refreshed(&self, catalog: &Catalog) -> Option<Self> {
        let head = git::head_stamp(&catalog.wiki.root);
        if head == self.head {
            return None;
        }
        let mut committed = HashMap::new();
        match Changes::read(catalog, &[]).await {
            Ok(changes) => committed.extend(catalog.pages.values().filter_map(|entry| {
                let commit = changes.as_ref()?.of_page(catalog, entry)?;
                Some((entry.slug.clone(), (entry.parsed.digest, commit.time)))
            })),
            Err(error) => tracing::warn!("pages are dated by their files: {error:#}"),
        }
        Some(Self { head, committed })
    }
}

/// The last commit to each of a wiki's pages, and to some of the files that they reference.
pub struct Changes {
    /// The wiki's root, from the top of the repository.
    prefix: PathBuf,
    /// By path from the top, for files and the folders above them.
    last: HashMap<PathBuf, LastCommit>,
    uncommitted: HashSet<PathBuf>,
}

impl Changes {
    /// Returns nothing outside a repository.
    pub async fn read(catalog: &Catalog, references: &[&FileRef]) -> Result<Option<Self>> {
        let root = &catalog.wiki.root;
        let Some(top) = git::discover(root).map(|it| it.top) else { return Ok(None) };
        let prefix = root.strip_prefix(&top)?.to_owned();
        let pages = prefix.join(catalog.wiki.layout.pages_folder());
        let uncommitted = history::uncommitted(&top, &pages).await?;
        let depth = if references.is_empty() {
            let all = catalog.pages.values().map(|entry| pages.join(&entry.file));
            Depth::Until(all.filter(|page| !uncommitted.contains(page)).collect())
        } else {
            Depth::Whole
        };
        let last = if matches!(&depth, Depth::Until(pages) if pages.is_empty()) {
            HashMap::new()
        } else {
            let files = references.iter().map(|file| prefix.join(file.path()));
            history::last_commits(&top, &files.chain([pages]).unique().collect_vec(), depth).await?
        };
        Ok(Some(Self { prefix, last, uncommitted }))
    }

    /// Whether a file's last commit came after the page's last change.
    pub fn outdates(&self, file: &FileRef, catalog: &Catalog, entry: &PageEntry) -> bool {
        let file = self.prefix.join(file.path());
        self.last.get(&file).is_some_and(|change| match self.of_page(catalog, entry) {
            Some(page) => change.is_after(page),
            None => change.time > entry.parsed.modified,
        })
    }

    /// The commit that made a page what it is, unless it was edited since.
    fn of_page(&self, catalog: &Catalog, entry: &PageEntry) -> Option<&LastCommit> {
        let path = self.prefix.join(catalog.wiki.layout.pages_folder()).join(&entry.file);
        self.last.get(&path).filter(|_| !self.uncommitted.contains(&path))
    }
}
