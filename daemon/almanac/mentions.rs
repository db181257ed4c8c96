//! The pages that mention a file, for `why` and for hooks. This registers and writes nothing.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use itertools::Itertools;
use stillroom::time::Time;
use tokio::task::spawn_blocking;

use super::{Almanac, Catalog, Wiki, cache::Scan, catalog::PageEntry, reference::FileRef};
use crate::{
    fs::{paths::resolve_links, stamp::Stamp},
    redact::redact,
};

/// The most pages that a hook's look-up returns. It is more than a hook can show.
const FEW: usize = 20;
/// Up to this many pages, a scan costs a hook next to nothing.
const SMALL_WIKI: usize = 200;
/// How old a larger wiki's catalog may get before a hook has it refreshed.
const RESCAN_AFTER: Duration = Duration::from_secs(2);
/// How old it may be and still answer a hook meanwhile.
const TRUSTED_FOR: Duration = Duration::from_secs(600);

/// A live page that mentions a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub slug: String,
    pub title: String,
    /// The page's file.
    pub path: PathBuf,
    pub modified: Time,
}

impl Almanac {
    /// The pages that mention an absolute path, in the wiki around it. Those that name the path
    /// itself come first.
    pub async fn pages_mentioning(&self, path: &Path) -> Result<Vec<Mention>> {
        let Some((wiki, asked)) = self.locate(path).await? else { return Ok(Vec::new()) };
        let catalog = self.catalog(&wiki).await?;
        Ok(found(&catalog, &asked).map(|entry| mention(&catalog, entry)).collect())
    }

    /// The first few of [`Self::pages_mentioning`]. In a large wiki only those are checked against
    /// their files, so a mention that was just added may be one call late.
    pub async fn pages_mentioning_quickly(&self, path: &Path) -> Result<Vec<Mention>> {
        let Some((wiki, asked)) = self.locate(path).await? else { return Ok(Vec::new()) };
        let cache = self.caches.of(&wiki);
        let usable = cache.latest().filter(|Scan { catalog, began }| {
            catalog.pages.len() > SMALL_WIKI
                && began.elapsed() < TRUSTED_FOR
                && found(catalog, &asked).take(FEW).all(|entry| is_unchanged(catalog, entry))
        });
        let catalog = match usable {
            Some(Scan { catalog, began }) => {
                if began.elapsed() > RESCAN_AFTER {
                    cache.scan_in_background();
                }
                catalog
            }
            None => cache.scan().await?,
        };
        Ok(found(&catalog, &asked).take(FEW).map(|entry| mention(&catalog, entry)).collect())
    }

    async fn locate(&self, path: &Path) -> Result<Option<(Wiki, FileRef)>> {
        let (path, home) = (path.to_owned(), self.home.clone());
        let locate = move || {
            let path = resolve_links(&path);
            let wiki = Wiki::around(&path, &home)?;
            let inside = path.strip_prefix(&wiki.root).ok()?.to_str()?;
            let asked = FileRef::new(&format!("{inside}{}", if path.is_dir() { "/" } else { "" }))?;
            Some((wiki, asked))
        };
        Ok(spawn_blocking(locate).await?)
    }
}

fn found<'a>(catalog: &'a Catalog, asked: &FileRef) -> impl Iterator<Item = &'a PageEntry> {
    let entries = catalog.live().filter(|entry| entry.mentions(asked));
    entries.sorted_by_key(|entry| !entry.files.iter().any(|file| file.is_same(asked)))
}

fn is_unchanged(catalog: &Catalog, entry: &PageEntry) -> bool {
    Stamp::read(&catalog.path(entry)).is_ok_and(|now| now.modified() == entry.parsed.modified)
}

fn mention(catalog: &Catalog, entry: &PageEntry) -> Mention {
    Mention {
        slug: entry.slug.clone(),
        title: redact(&entry.page().title).into_owned(),
        path: catalog.path(entry),
        modified: entry.parsed.modified,
    }
}
