//! A wiki as it stood at one moment: its pages by slug, with their links resolved.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use itertools::Itertools;
use stillroom::time::Time;

use super::{
    Layout, Wiki,
    page::{Link, Page},
    reference::FileRef,
    slug::kebab,
    topics::Topics,
};
use crate::digest;

pub struct Catalog {
    pub wiki: Wiki,
    pub pages: BTreeMap<String, Entry>,
    /// Those that the topics file declares.
    pub declared: Topics,
    /// The files of each slug that has several. The first is the page.
    pub collisions: BTreeMap<String, Vec<String>>,
    pub problems: Vec<Problem>,
    renames_told: AtomicBool,
}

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

/// Something wrong with one of the wiki's files.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The path from the pages folder, or the name of the topics file.
    pub file: String,
    pub reason: String,
    /// Otherwise the rest of the file was read.
    pub is_skipped: bool,
}

impl Catalog {
    /// `is_root_file` says whether a name is that of a file in the wiki's root.
    pub(super) fn new(
        wiki: Wiki,
        files: Vec<(PathBuf, Result<Reading, String>)>,
        declared: Result<Topics, String>,
        is_root_file: impl Fn(&str) -> bool,
    ) -> Self {
        let mut problems = Vec::new();
        let mut report = |file: &Path, reason: &str, is_skipped| {
            let (file, reason) = (file.to_string_lossy().into_owned(), reason.to_owned());
            problems.push(Problem { file, reason, is_skipped });
        };
        let mut by_slug = BTreeMap::<_, Vec<_>>::new();
        let in_order = files.into_iter().sorted_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
        for (file, reading) in in_order {
            match (wiki.layout.slug(&file), reading) {
                (_, Err(reason)) => report(&file, &reason, true),
                (slug, _) if slug.is_empty() => {
                    report(&file, "filename has no slug-able characters", true);
                }
                (slug, Ok(reading)) => {
                    reading.page.problems.iter().for_each(|reason| report(&file, reason, false));
                    by_slug.entry(slug).or_default().push((file, reading));
                }
            }
        }
        let declared = declared.unwrap_or_else(|reason| {
            report(Path::new("topics.yaml"), &reason, false);
            Topics::default()
        });

        let names_file = |name: &str| !by_slug.contains_key(&kebab(name)) && is_root_file(name);
        let entry = |(slug, files): (&String, &Vec<(PathBuf, Reading)>)| {
            let (file, reading) = files[0].clone();
            (slug.clone(), Entry::new(slug.clone(), file, reading, names_file))
        };
        let collision = |(slug, files): (&String, &Vec<(PathBuf, Reading)>)| {
            let names = files.iter().map(|(file, _)| file.to_string_lossy().into_owned());
            (files.len() > 1).then(|| (slug.clone(), names.collect()))
        };
        Self {
            wiki,
            pages: by_slug.iter().map(entry).collect(),
            declared,
            collisions: by_slug.iter().filter_map(collision).collect(),
            problems,
            renames_told: AtomicBool::new(false),
        }
    }

    pub fn path(&self, entry: &Entry) -> PathBuf {
        self.wiki.pages_folder().join(&entry.file)
    }

    /// The pages that are not archived.
    pub fn live(&self) -> impl Iterator<Item = &Entry> {
        self.pages.values().filter(|entry| !entry.page().is_archived())
    }

    /// The slugs of the pages that link to one.
    pub fn backlinks(&self, slug: &str) -> Vec<String> {
        self.slugs_where(|entry| entry.links.contains(slug))
    }

    /// The slugs of the pages that name one as their replacement.
    pub fn superseded_by(&self, slug: &str) -> Vec<String> {
        self.slugs_where(|entry| entry.page().superseded_by.as_deref() == Some(slug))
    }

    /// How many files are not among the pages.
    pub fn skipped(&self) -> usize {
        let shadowed: usize = self.collisions.values().map(|files| files.len() - 1).sum();
        shadowed + self.problems.iter().filter(|it| it.is_skipped).count()
    }

    /// What a command says on stderr, in codealmanac's words. Whatever makes an answer incomplete
    /// is said every time; that a file's name is not its slug, once for each change to the wiki.
    pub fn warnings(&self) -> Vec<String> {
        let problems = self.problems.iter().map(|Problem { file, reason, is_skipped }| {
            if *is_skipped {
                format!("skipping \"{file}\" — {reason}")
            } else {
                format!("{reason} — in \"{file}\"")
            }
        });
        let collisions = self.collisions.iter().flat_map(|(slug, files)| {
            files[1..].iter().map(move |file| {
                format!(
                    "warning — slug \"{slug}\" collides with an earlier file; skipping \"{file}\""
                )
            })
        });
        let mut warnings = problems.chain(collisions).collect_vec();
        if self.wiki.layout == Layout::Hidden && !self.renames_told.swap(true, Ordering::Relaxed) {
            let renamed =
                self.pages.values().filter(|it| it.file.file_stem() != Some(it.slug.as_ref()));
            warnings.extend(renamed.map(|Entry { slug, file, .. }| {
                let file = file.display();
                format!("warning — \"{file}\" is not canonical; indexed as slug \"{slug}\"")
            }));
        }
        warnings
    }

    fn slugs_where(&self, holds: impl Fn(&Entry) -> bool) -> Vec<String> {
        self.pages.values().filter(|entry| holds(entry)).map(|it| it.slug.clone()).collect()
    }
}

impl Entry {
    fn new(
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
