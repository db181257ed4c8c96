//! A wiki as it stood at one moment: its pages by slug, with their links resolved.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fmt,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use itertools::Itertools;
use stillroom::time::Time;

use super::{
    Layout, Wiki, links::Link, page::Page, reference::FileRef, slug::kebab, topics::Topics,
    wiki::TOPICS_FILE,
};
use crate::{digest, fs::conflicts};

pub struct Catalog {
    pub wiki: Wiki,
    /// Catalogs share the entries that have not changed between them.
    pub pages: BTreeMap<String, Arc<PageEntry>>,
    /// Those that the topics file declares.
    pub declared: Topics,
    /// The files of each slug that has several. The first is the page.
    pub collisions: BTreeMap<String, Vec<String>>,
    pub problems: Vec<Problem>,
    has_warned_of_names: AtomicBool,
}

impl Catalog {
    /// `is_root_file` says whether a name is that of a file in the wiki's root.
    pub(super) fn new<'a>(
        wiki: Wiki,
        files: impl Iterator<Item = &'a Result<Arc<PageEntry>, Problem>>,
        declared: anyhow::Result<Topics>,
        is_root_file: impl Fn(&str) -> bool,
    ) -> Self {
        let (mut entries, mut problems): (Vec<&Arc<PageEntry>>, Vec<Problem>) =
            files.map(|file| file.as_ref().map_err(Problem::clone)).partition_result();
        let files: HashSet<PathBuf> = entries.iter().map(|it| it.file.with_extension("")).collect();
        let is_a_copy = |entry: &mut &Arc<PageEntry>| {
            let stem = entry.file.file_stem().unwrap_or_default().to_string_lossy();
            conflicts::unnumbered(&stem)
                .is_some_and(|it| files.contains(&entry.file.with_file_name(it)))
        };
        let copies = entries.extract_if(.., is_a_copy);
        problems
            .extend(copies.map(|it| Problem::new(&it.file, conflicts::IGNORED.into(), Loss::File)));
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
        for same_slug in entries.chunk_by(|a, b| a.slug == b.slug) {
            let first = same_slug[0];
            pages.push((first.slug.clone(), first.resolved(names_file)));
            if same_slug.len() > 1 {
                let files = same_slug.iter().map(|it| it.file.to_string_lossy().into_owned());
                collisions.insert(first.slug.clone(), files.collect());
            }
        }
        let pages = BTreeMap::from_iter(pages);
        Self {
            wiki,
            pages,
            declared,
            collisions,
            problems,
            has_warned_of_names: AtomicBool::new(false),
        }
    }

    pub fn path(&self, entry: &PageEntry) -> PathBuf {
        self.wiki.pages_folder().join(&entry.file)
    }

    /// The pages that are not archived.
    pub fn live(&self) -> impl Iterator<Item = &PageEntry> {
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
        if self.wiki.layout == Layout::Hidden
            && !self.has_warned_of_names.swap(true, Ordering::Relaxed)
        {
            let renamed =
                self.pages.values().filter(|it| it.file.file_stem() != Some(it.slug.as_ref()));
            warnings.extend(renamed.map(|entry| {
                let (file, slug) = (entry.file.display(), &entry.slug);
                format!("warning — \"{file}\" is not canonical; indexed as slug \"{slug}\"")
            }));
        }
        warnings
    }

    fn slugs_where(&self, holds: impl Fn(&PageEntry) -> bool) -> Vec<String> {
        self.pages.values().filter(|entry| holds(entry)).map(|it| it.slug.clone()).collect()
    }

    /// Those that are declared, and those that only pages name.
    pub fn topics(&self) -> Topics {
        let mut topics = self.declared.clone();
        for slug in self.used_topics() {
            topics.declare(slug);
        }
        topics
    }

    /// The topics of all pages, archived ones too.
    pub fn used_topics(&self) -> BTreeSet<&String> {
        self.pages.values().flat_map(|entry| &entry.page().topics).collect()
    }

    /// The slugs of the live pages that carry any of some topics.
    pub fn tagged(&self, topics: &BTreeSet<String>) -> Vec<String> {
        let tagged = self.live().filter(|entry| !entry.page().topics.is_disjoint(topics));
        tagged.map(|entry| entry.slug.clone()).collect()
    }
}

/// One page, with the pages and files that it refers to.
pub struct PageEntry {
    pub slug: String,
    /// Stands for the slug in the text index.
    pub key: i64,
    /// The path from the pages folder.
    pub file: PathBuf,
    pub parsed: ParsedFile,
    /// From the front matter and the body, sorted.
    pub files: Vec<FileRef>,
    /// The slugs that it links to, whether or not they exist.
    pub links: BTreeSet<String>,
}

/// What was read from a page's file.
#[derive(Clone)]
pub struct ParsedFile {
    pub page: Arc<Page>,
    pub digest: i64,
    pub modified: Time,
}

impl PageEntry {
    /// Treats each bare `[[name]]` as a page. [`Catalog::new`] corrects those that are files.
    pub fn new(slug: String, file: PathBuf, parsed: ParsedFile) -> Self {
        Self::linked(slug, file, parsed, |_| false)
    }

    /// The same entry, unless some of those names are files.
    fn resolved(self: &Arc<Self>, names_file: impl Fn(&str) -> bool) -> Arc<Self> {
        let is_file = |link: &Link| matches!(link, Link::Name(name) if names_file(name));
        if !self.page().links.iter().any(is_file) {
            return Arc::clone(self);
        }
        Arc::new(Self::linked(
            self.slug.clone(),
            self.file.clone(),
            self.parsed.clone(),
            names_file,
        ))
    }

    fn linked(
        slug: String,
        file: PathBuf,
        parsed: ParsedFile,
        names_file: impl Fn(&str) -> bool,
    ) -> Self {
        let (mut files, mut links) = (parsed.page.files.clone(), BTreeSet::new());
        for link in &parsed.page.links {
            match link {
                Link::Page(slug) => links.extend([slug.clone()]),
                Link::Name(name) if names_file(name) => files.extend(FileRef::new(name)),
                Link::Name(name) => links.extend(Some(kebab(name)).filter(|it| !it.is_empty())),
                Link::File(file) => files.push(file.clone()),
                Link::OtherWiki { .. } => {}
            }
        }
        let key = digest::number(&slug);
        Self { slug, key, file, parsed, files: FileRef::distinct(files), links }
    }

    pub fn page(&self) -> &Page {
        &self.parsed.page
    }

    fn problems(&self) -> impl Iterator<Item = Problem> {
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

/// Something wrong with one of a wiki's files.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// The path from the pages folder, or the name of the topics file.
    pub file: String,
    pub reason: String,
    pub loss: Loss,
}

/// How much of the file could not be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    File,
    /// All of a page's front matter, or all declared topics.
    Yaml,
    Key,
}

impl Problem {
    pub fn new(file: &Path, reason: String, loss: Loss) -> Self {
        Self { file: file.to_string_lossy().into_owned(), reason, loss }
    }
}

/// In codealmanac's words.
impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { file, reason, loss } = self;
        match loss {
            Loss::File => write!(formatter, "skipping \"{file}\" — {reason}"),
            Loss::Yaml | Loss::Key => write!(formatter, "{reason} — in \"{file}\""),
        }
    }
}
