//! Keeps a wiki's catalog true by reading only the files that changed. All of this blocks.

use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs::{self, Metadata},
    io, mem,
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use stillroom::time::Time;

use super::{
    Catalog, Wiki,
    catalog::{Entry, Loss, Problem, Reading},
    page::Page,
    topics::Topics,
    wiki::read,
};
use crate::{
    digest,
    fs::{
        files,
        stamp::{Stamp, TICK, changed_at},
    },
};

pub struct Scanner {
    wiki: Wiki,
    /// By absolute path.
    pages: HashMap<OsString, Seen>,
    /// Of the root and the topics file.
    surroundings: [Option<Version>; 2],
    catalog: Option<Arc<Catalog>>,
}

struct Seen {
    /// Absent if the file is to be read again in any case.
    version: Option<Version>,
    entry: Result<Arc<Entry>, Problem>,
}

/// A stamp alone would miss a program that sets a file's time back.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Version {
    stamp: Stamp,
    changed: Option<Time>,
}

impl Scanner {
    pub fn new(wiki: Wiki) -> Self {
        Self { wiki, pages: HashMap::new(), surroundings: [None; 2], catalog: None }
    }

    /// Returns the very same catalog as last time if nothing has changed.
    pub fn survey(&mut self) -> Result<Arc<Catalog>> {
        // A file that changed later than this can change again unseen.
        let settled = Utc::now() - TICK;
        let surroundings = [&self.wiki.root, &self.wiki.topics_file()].map(|it| Version::read(it));
        let any_changed = self.look_at_pages(settled)?;
        let is_same = !any_changed && surroundings == self.surroundings;
        if let Some(catalog) = self.catalog.as_ref().filter(|_| is_same) {
            return Ok(Arc::clone(catalog));
        }
        self.surroundings = surroundings.map(|it| it.filter(|it| it.is_older(settled)));
        let catalog = Arc::new(self.assemble());
        // A topics file that is too new to be remembered may be gone by the next survey.
        self.catalog = (self.surroundings == surroundings).then(|| Arc::clone(&catalog));
        Ok(catalog)
    }

    /// Returns whether any page is new, changed or gone.
    fn look_at_pages(&mut self, settled: Time) -> Result<bool> {
        let folder = self.wiki.pages_folder();
        let found = files::markdown(&folder, Version::of)?;
        let mut earlier = mem::replace(&mut self.pages, HashMap::with_capacity(found.len()));
        let mut any_read = false;
        for files::Entry { path, stamp } in found {
            let version = stamp.as_ref().ok().copied();
            let seen = match earlier.remove(path.as_os_str()) {
                Some(seen) if version.is_some() && seen.version == version => seen,
                _ => {
                    let file = path.strip_prefix(&folder).unwrap_or(&path);
                    if !self.wiki.layout.is_page(file) {
                        continue;
                    }
                    any_read = true;
                    let skipped = |error| Problem::new(file, format!("{error:#}"), Loss::File);
                    Seen {
                        version: version.filter(|it| it.is_older(settled)),
                        entry: self.read_page(&path, file, stamp).map(Arc::new).map_err(skipped),
                    }
                }
            };
            self.pages.insert(path.into_os_string(), seen);
        }
        Ok(any_read || !earlier.is_empty())
    }

    /// `file` is `path` from the pages folder.
    fn read_page(&self, path: &Path, file: &Path, version: io::Result<Version>) -> Result<Entry> {
        let (layout, modified) = (self.wiki.layout, version?.stamp.modified());
        let text = read(path)?.context("it was deleted meanwhile")?;
        let slug = layout.slug(file);
        ensure!(!slug.is_empty(), "filename has no slug-able characters");
        let page = Arc::new(Page::parse(layout, file, &text));
        let reading = Reading { page, digest: digest::number(&text), modified };
        Ok(Entry::new(slug, file.to_owned(), reading))
    }

    fn assemble(&self) -> Catalog {
        let topics = read(&self.wiki.topics_file())
            .and_then(|text| Topics::parse(&text.unwrap_or_default()));
        let in_root = fs::read_dir(&self.wiki.root).into_iter().flatten().flatten();
        let root_files: HashSet<_> =
            in_root.filter(|it| it.path().is_file()).map(|it| it.file_name()).collect();
        let pages = self.pages.values().map(|seen| &seen.entry);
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
