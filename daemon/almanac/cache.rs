//! Keeps each wiki's catalog in memory between requests, and reads only the files that changed.

use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs::{self, Metadata},
    io, mem,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use stillroom::time::Time;
use tokio::{
    sync::{Mutex as AsyncMutex, watch},
    task::spawn_blocking,
};

use super::{
    Catalog, Dates, Wiki,
    catalog::{Loss, PageEntry, ParsedFile, Problem},
    page::Page,
    text_index::Indexed,
    topics::Topics,
    wiki::read,
};
use crate::{
    digest,
    fs::{
        conflicts, files,
        stamp::{Stamp, TICK, changed_at},
    },
};

#[derive(Default)]
pub struct WikiCaches(Mutex<HashMap<Wiki, Arc<WikiCache>>>);

pub struct WikiCache {
    scanner: Arc<AsyncMutex<Scanner>>,
    /// Readable while a scan is under way.
    latest: watch::Sender<Option<Scan>>,
    dates: AsyncMutex<Arc<Dates>>,
    /// Empty until the text index is first used, and while it is being changed.
    pub indexed: AsyncMutex<Option<Indexed>>,
}

#[derive(Clone)]
pub struct Scan {
    pub catalog: Arc<Catalog>,
    pub began: Instant,
}

impl WikiCaches {
    pub fn of(&self, wiki: &Wiki) -> Arc<WikiCache> {
        let mut caches = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !caches.contains_key(wiki) {
            // Worktrees come and go, each with a wiki of its own.
            caches.retain(|known, _| known.folder().exists());
        }
        Arc::clone(caches.entry(wiki.clone()).or_insert_with(|| Arc::new(WikiCache::new(wiki))))
    }
}

impl WikiCache {
    fn new(wiki: &Wiki) -> Self {
        Self {
            scanner: Arc::new(AsyncMutex::new(Scanner::new(wiki.clone()))),
            latest: watch::Sender::new(None),
            dates: AsyncMutex::default(),
            indexed: AsyncMutex::default(),
        }
    }

    /// Looks at every file. Once begun, this finishes even if its caller is dropped.
    pub async fn scan(self: Arc<Self>) -> Result<Arc<Catalog>> {
        let mut scanner = Arc::clone(&self.scanner).lock_owned().await;
        spawn_blocking(move || self.scan_with(&mut scanner)).await?
    }

    /// Starts a scan for the next caller's benefit, unless one is under way.
    pub fn scan_in_background(self: Arc<Self>) {
        if let Ok(mut scanner) = Arc::clone(&self.scanner).try_lock_owned() {
            // A failure is met again, and reported, by the next query that waits for a scan.
            spawn_blocking(move || self.scan_with(&mut scanner));
        }
    }

    pub fn latest(&self) -> Option<Scan> {
        self.latest.borrow().clone()
    }

    pub async fn dates(&self, catalog: &Catalog) -> Arc<Dates> {
        let mut dates = self.dates.lock().await;
        if let Some(newer) = dates.refreshed(catalog).await {
            *dates = Arc::new(newer);
        }
        Arc::clone(&dates)
    }

    fn scan_with(&self, scanner: &mut Scanner) -> Result<Arc<Catalog>> {
        let began = Instant::now();
        let catalog = scanner.scan()?;
        self.latest.send_replace(Some(Scan { catalog: Arc::clone(&catalog), began }));
        Ok(catalog)
    }
}

/// Its methods block.
struct Scanner {
    wiki: Wiki,
    /// By absolute path.
    pages: HashMap<OsString, CachedPage>,
    root_and_topics: [Option<Version>; 2],
    catalog: Option<Arc<Catalog>>,
}

struct CachedPage {
    /// Absent if the file is to be read again in any case.
    version: Option<Version>,
    entry: Result<Arc<PageEntry>, Problem>,
}

/// A stamp alone would miss a program that sets a file's time back.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Version {
    stamp: Stamp,
    changed: Option<Time>,
}

impl Scanner {
    fn new(wiki: Wiki) -> Self {
        Self { wiki, pages: HashMap::new(), root_and_topics: [None; 2], catalog: None }
    }

    /// Returns the very same catalog as last time if nothing has changed.
    fn scan(&mut self) -> Result<Arc<Catalog>> {
        // File times are coarse: a file that changed after this can change again and keep its time.
        let settled = Utc::now() - TICK;
        let root_and_topics =
            [&self.wiki.root, &self.wiki.topics_file()].map(|it| Version::read(it));
        let any_changed = self.scan_pages(settled)?;
        let is_same = !any_changed && root_and_topics == self.root_and_topics;
        if let Some(catalog) = self.catalog.as_ref().filter(|_| is_same) {
            return Ok(Arc::clone(catalog));
        }
        self.root_and_topics = root_and_topics.map(|it| it.filter(|it| it.is_older(settled)));
        let catalog = Arc::new(self.assemble());
        // A topics file that is too new to be remembered may be gone by the next scan.
        self.catalog = (self.root_and_topics == root_and_topics).then(|| Arc::clone(&catalog));
        Ok(catalog)
    }

    /// Returns whether any page is new, changed or gone.
    fn scan_pages(&mut self, settled: Time) -> Result<bool> {
        let folder = self.wiki.pages_folder();
        let found = files::markdown(&folder, Version::of)?;
        let mut earlier = mem::replace(&mut self.pages, HashMap::with_capacity(found.len()));
        let mut any_read = false;
        for files::MarkdownFile { path, stamp } in found {
            let version = stamp.as_ref().ok().copied();
            let cached = match earlier.remove(path.as_os_str()) {
                Some(cached) if version.is_some() && cached.version == version => cached,
                _ => {
                    let file = path.strip_prefix(&folder).unwrap_or(&path);
                    if !self.wiki.layout.is_page(file) {
                        continue;
                    }
                    any_read = true;
                    let skipped = |error| Problem::new(file, format!("{error:#}"), Loss::File);
                    CachedPage {
                        version: version.filter(|it| it.is_older(settled)),
                        entry: self.read_page(&path, file, stamp).map(Arc::new).map_err(skipped),
                    }
                }
            };
            self.pages.insert(path.into_os_string(), cached);
        }
        Ok(any_read || !earlier.is_empty())
    }

    /// `file` is `path` from the pages folder.
    fn read_page(
        &self,
        path: &Path,
        file: &Path,
        version: io::Result<Version>,
    ) -> Result<PageEntry> {
        let (layout, modified) = (self.wiki.layout, version?.stamp.modified());
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        ensure!(!conflicts::is_marked(&stem), conflicts::IGNORED);
        let text = read(path)?.context("it was deleted meanwhile")?;
        let slug = layout.slug(file);
        ensure!(!slug.is_empty(), "filename has no slug-able characters");
        let page = Arc::new(Page::parse(layout, file, &text));
        let parsed = ParsedFile { page, digest: digest::number(&text), modified };
        Ok(PageEntry::new(slug, file.to_owned(), parsed))
    }

    fn assemble(&self) -> Catalog {
        let topics = read(&self.wiki.topics_file())
            .and_then(|text| Topics::parse(&text.unwrap_or_default()));
        let in_root = fs::read_dir(&self.wiki.root).into_iter().flatten().flatten();
        let root_files: HashSet<_> =
            in_root.filter(|it| it.path().is_file()).map(|it| it.file_name()).collect();
        let pages = self.pages.values().map(|cached| &cached.entry);
        Catalog::new(self.wiki.clone(), pages, topics, |name| root_files.contains(OsStr::new(name)))
    }
}

impl Version {
    fn read(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|metadata| Self::of(&metadata))
    }

    fn of(metadata: &Metadata) -> Self {
        Self { stamp: Stamp::of(metadata), changed: changed_at(metadata) }
    }

    fn is_older(&self, than: Time) -> bool {
        self.changed.is_some_and(|changed| changed < than)
    }
}
