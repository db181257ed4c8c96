//! Keeps a wiki's catalog true by reading only the files that changed. All of this blocks.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use chrono::{TimeDelta, Utc};
use stillroom::time::Time;

use super::{Catalog, Wiki, catalog::Reading, page::Page, topics::Topics, wiki::read};
use crate::{digest, files, stamp::Stamp};

/// File times move in ticks, so a file that changed this recently can change again unseen.
const TICK: TimeDelta = TimeDelta::milliseconds(20);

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
    reading: Result<Reading, String>,
}

/// A stamp and the time of the last change to the inode, which no program can set back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version {
    stamp: Stamp,
    changed: Option<Time>,
}

impl Scanner {
    pub fn new(wiki: Wiki) -> Self {
        Self { wiki, pages: HashMap::new(), surroundings: [None; 2], catalog: None }
    }

    /// Returns the very same catalog as last time if nothing has changed.
    pub fn survey(&mut self) -> Result<Arc<Catalog>> {
        let settled = Utc::now() - TICK;
        let surroundings = [&self.wiki.root, &self.wiki.topics_file()].map(|it| Version::read(it));
        let found = self.list()?;
        let is_known = |file: &files::Entry<Version>| {
            let known = self.pages.get(file.path.as_os_str()).and_then(|seen| seen.version);
            known.is_some() && known.as_ref() == file.stamp.as_ref().ok()
        };
        let is_same = surroundings == self.surroundings
            && found.len() == self.pages.len()
            && found.iter().all(is_known);
        if let Some(catalog) = self.catalog.as_ref().filter(|_| is_same) {
            return Ok(Arc::clone(catalog));
        }

        let mut known = std::mem::take(&mut self.pages);
        for files::Entry { path, stamp } in found {
            let old = known.remove(path.as_os_str());
            let seen = match (stamp, old) {
                (Ok(version), Some(old)) if old.version == Some(version) => old,
                (Ok(version), _) => Seen {
                    version: Some(version).filter(|it| it.is_older(settled)),
                    reading: self.read_page(&path, version).map_err(|error| format!("{error:#}")),
                },
                (Err(error), _) => Seen { version: None, reading: Err(error.to_string()) },
            };
            self.pages.insert(path.into_os_string(), seen);
        }
        self.surroundings = surroundings.map(|it| it.filter(|it| it.is_older(settled)));
        let catalog = Arc::new(self.assemble());
        // A topics file that is too new to be remembered may be gone by the next survey.
        self.catalog = (self.surroundings == surroundings).then(|| Arc::clone(&catalog));
        Ok(catalog)
    }

    fn list(&self) -> Result<Vec<files::Entry<Version>>> {
        let folder = self.wiki.pages_folder();
        let mut found = files::markdown(&folder, Version::of)?;
        // Taking a path apart is slow, and a known page has been judged before.
        found.retain(|file| {
            self.pages.contains_key(file.path.as_os_str())
                || self.wiki.layout.is_page(inside(&folder, &file.path))
        });
        Ok(found)
    }

    fn read_page(&self, path: &Path, version: Version) -> Result<Reading> {
        let text = read(path)?.context("it was deleted meanwhile")?;
        let page = Page::parse(self.wiki.layout, inside(&self.wiki.pages_folder(), path), &text);
        Ok(Reading {
            page: Arc::new(page),
            digest: digest::number(&text),
            modified: version.stamp.modified(),
        })
    }

    fn assemble(&self) -> Catalog {
        let folder = self.wiki.pages_folder();
        let page = |(path, seen): (&OsString, &Seen)| {
            (PathBuf::from(inside(&folder, Path::new(path))), seen.reading.clone())
        };
        let topics = read(&self.wiki.topics_file())
            .and_then(|text| Topics::parse(&text.unwrap_or_default()))
            .map_err(|error| format!("{error:#}"));
        let in_root = fs::read_dir(&self.wiki.root).into_iter().flatten().flatten();
        let root_files: HashSet<_> =
            in_root.filter(|it| it.path().is_file()).map(|it| it.file_name()).collect();
        let pages = self.pages.iter().map(page).collect();
        Catalog::new(self.wiki.clone(), pages, topics, |name| {
            root_files.contains(&OsString::from(name))
        })
    }
}

impl Version {
    fn read(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|metadata| Self::of(&metadata))
    }

    fn of(metadata: &Metadata) -> Self {
        let nanos = metadata.ctime_nsec().try_into().unwrap_or(0);
        Self { stamp: Stamp::of(metadata), changed: Time::from_timestamp(metadata.ctime(), nanos) }
    }

    fn is_older(&self, than: Time) -> bool {
        self.changed.is_some_and(|changed| changed < than)
    }
}

fn inside<'a>(folder: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(folder).unwrap_or(path)
}
