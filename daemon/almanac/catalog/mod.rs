//! A wiki as it stood at one moment: its pages by slug, with their links resolved.

mod entry;
mod problem;

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use itertools::Itertools;

pub use self::{
    entry::{Entry, Reading},
    problem::{Loss, Problem},
};
use super::{Layout, Wiki, slug::kebab, topics::Topics, wiki::TOPICS_FILE};

pub struct Catalog {
    pub wiki: Wiki,
    /// Catalogs share the entries that have not changed between them.
    pub pages: BTreeMap<String, Arc<Entry>>,
    /// Those that the topics file declares.
    pub declared: Topics,
    /// The files of each slug that has several. The first is the page.
    pub collisions: BTreeMap<String, Vec<String>>,
    pub problems: Vec<Problem>,
    renames_told: AtomicBool,
}

impl Catalog {
    /// `is_root_file` says whether a name is that of a file in the wiki's root.
    pub(super) fn new<'a>(
        wiki: Wiki,
        files: impl Iterator<Item = &'a Result<Arc<Entry>, Problem>>,
        declared: anyhow::Result<Topics>,
        is_root_file: impl Fn(&str) -> bool,
    ) -> Self {
        let (mut entries, mut problems): (Vec<&Arc<Entry>>, Vec<Problem>) =
            files.map(|file| file.as_ref().map_err(Problem::clone)).partition_result();
        entries.sort_unstable_by_key(|&entry| (&entry.slug, entry.file.as_os_str()));
        problems.extend(entries.iter().flat_map(|entry| entry.problems()));
        problems.sort_by(|a, b| a.file.cmp(&b.file));
        let declared = declared.unwrap_or_else(|error| {
            problems.push(Problem::new(TOPICS_FILE.as_ref(), format!("{error:#}"), Loss::Yaml));
            Topics::default()
        });

        let is_page = |slug: String| entries.binary_search_by(|it| it.slug.cmp(&slug)).is_ok();
        let names_file = |name: &str| is_root_file(name) && !is_page(kebab(name));
        let (mut pages, mut collisions) = (Vec::new(), BTreeMap::new());
        for namesakes in entries.chunk_by(|a, b| a.slug == b.slug) {
            let first = namesakes[0];
            pages.push((first.slug.clone(), first.resolved(names_file)));
            if namesakes.len() > 1 {
                let files = namesakes.iter().map(|it| it.file.to_string_lossy().into_owned());
                collisions.insert(first.slug.clone(), files.collect());
            }
        }
        let pages = BTreeMap::from_iter(pages);
        Self { wiki, pages, declared, collisions, problems, renames_told: AtomicBool::new(false) }
    }

    pub fn path(&self, entry: &Entry) -> PathBuf {
        self.wiki.pages_folder().join(&entry.file)
    }

    /// The pages that are not archived.
    pub fn live(&self) -> impl Iterator<Item = &Entry> {
        self.pages.values().map(Arc::as_ref).filter(|entry| !entry.page().is_archived())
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
        shadowed + self.problems.iter().filter(|it| it.loss == Loss::File).count()
    }

    /// What a command says on stderr, in codealmanac's words. Whatever makes an answer incomplete
    /// is said every time; that a file's name is not its slug, once for each change to the wiki.
    pub fn warnings(&self) -> Vec<String> {
        let problems = self.problems.iter().map(Problem::to_string);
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
            warnings.extend(renamed.map(|entry| {
                let (file, slug) = (entry.file.display(), &entry.slug);
                format!("warning — \"{file}\" is not canonical; indexed as slug \"{slug}\"")
            }));
        }
        warnings
    }

    fn slugs_where(&self, holds: impl Fn(&Entry) -> bool) -> Vec<String> {
        self.pages.values().filter(|entry| holds(entry)).map(|it| it.slug.clone()).collect()
    }
}
