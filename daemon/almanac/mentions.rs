//! The pages that mention a file, for `why` and for hooks. This registers and writes nothing.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::{Almanac, Catalog, Wiki, catalog::Entry, reference::FileRef};
use crate::{paths::resolve_links, stamp::Stamp};

/// Up to this many pages, a survey costs a hook next to nothing.
const SMALL_WIKI: usize = 200;
/// How old a larger wiki's catalog may get before a hook has it renewed.
const RENEW_AFTER: Duration = Duration::from_secs(2);
/// How old it may be and still answer a hook meanwhile.
const TRUSTED_FOR: Duration = Duration::from_secs(600);

/// A live page that mentions a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mention {
    pub slug: String,
    pub title: String,
    /// The page's file.
    pub path: PathBuf,
}

impl Almanac {
    /// The pages that mention an absolute path, in the wiki around it. Those that name the path
    /// itself come first.
    pub async fn pages_mentioning(&self, path: &Path) -> Result<Vec<Mention>> {
        let Some((wiki, asked)) = self.locate(path).await? else { return Ok(Vec::new()) };
        let catalog = self.catalog(&wiki).await?;
        Ok(mentions(&catalog, &asked))
    }

    /// Like [`Self::pages_mentioning`], but in a large wiki only the pages that are found are
    /// checked against their files. A mention that was just added may be one call late.
    #[allow(dead_code, reason = "for the file hook")]
    pub async fn pages_mentioning_quickly(&self, path: &Path) -> Result<Vec<Mention>> {
        let Some((wiki, asked)) = self.locate(path).await? else { return Ok(Vec::new()) };
        let shelf = self.shelves.of(&wiki);
        let usable = shelf.latest().filter(|survey| {
            survey.catalog.pages.len() > SMALL_WIKI
                && survey.began.elapsed() < TRUSTED_FOR
                && found(&survey.catalog, &asked).all(|it| is_unchanged(&survey.catalog, it))
        });
        let Some(survey) = usable else { return Ok(mentions(&*shelf.survey().await?, &asked)) };
        if survey.began.elapsed() > RENEW_AFTER {
            shelf.survey_in_background();
        }
        Ok(mentions(&survey.catalog, &asked))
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

fn found<'a>(catalog: &'a Catalog, asked: &FileRef) -> impl Iterator<Item = &'a Entry> {
    catalog.live().filter(|entry| entry.mentions(asked))
}

fn is_unchanged(catalog: &Catalog, entry: &Entry) -> bool {
    Stamp::read(&catalog.path(entry)).is_ok_and(|now| now.modified() == entry.reading.modified)
}

fn mentions(catalog: &Catalog, asked: &FileRef) -> Vec<Mention> {
    let mut entries: Vec<_> = found(catalog, asked).collect();
    entries.sort_by_key(|entry| !entry.files.iter().any(|file| file.is_same(asked)));
    let mention = |entry: &Entry| Mention {
        slug: entry.slug.clone(),
        title: entry.page().title.clone(),
        path: catalog.path(entry),
    };
    entries.into_iter().map(mention).collect()
}
