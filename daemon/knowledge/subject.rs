//! Which subject a place belongs to. The rules are pure, once the place is located.
//!
//! Subjects come from git or from the user, never from a model.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::{Path, PathBuf},
};

use anyhow::Result;
use globset::GlobBuilder;
use itertools::Itertools;
use tokio::task::spawn_blocking;
use unicode_normalization::UnicodeNormalization;

use super::{Knowledge, note::Subject};
use crate::{
    digest,
    fs::{
        git::{self, Repository, canonical_remote, remote_prefix},
        paths::{normalize, resolve_links},
    },
    origin::lineage::{Lineage, MADE_UP_REMOTE},
    store::history::checkouts::Checkout,
};

/// The one default template that is injected.
const FIRST_DOCUMENT: &str = "decisions";
/// The alias of a subject whose claims every session is given.
const EVERYWHERE: &str = "*";

/// Where a session works.
#[derive(Clone, Default)]
pub struct Location {
    pub cwd: Option<PathBuf>,
    pub repository: Option<Repository>,
    lineage: Lineage,
    /// For a submodule, the repositories around it, from the inside out.
    pub superprojects: Vec<Location>,
}

impl Knowledge {
    pub(super) async fn locate(&self, cwd: Option<PathBuf>) -> Result<Location> {
        let discover = move || {
            let cwd = cwd.as_deref().map(resolve_links);
            let nearest = cwd.as_deref().and_then(git::discover);
            (cwd, std::iter::successors(nearest, git::superproject).collect_vec())
        };
        let (cwd, repositories) = spawn_blocking(discover).await?;
        let mut locations = Vec::new();
        for mut repository in repositories {
            let lineage = Lineage::of(&self.store, &repository).await?;
            repository.remote = lineage.own.first().and_then(|it| it.remote.clone());
            let (cwd, repository) = (cwd.clone(), Some(repository));
            locations.push(Location { cwd, repository, lineage, superprojects: Vec::new() });
        }
        let mut locations = locations.into_iter();
        let nearest = locations.next().unwrap_or(Location { cwd, ..Location::default() });
        Ok(Location { superprojects: locations.collect(), ..nearest })
    }
}

impl Subject {
    pub(super) fn new(name: String) -> Self {
        Self { name, documents: BTreeSet::from([FIRST_DOCUMENT.to_owned()]), ..Self::default() }
    }

    /// The subject whose claims every session is given. It may be new.
    pub(super) fn global(subjects: &BTreeMap<String, Self>) -> Self {
        subjects.values().find(|it| it.is_global()).cloned().unwrap_or_else(|| {
            let mut name = "global".to_owned();
            while named(subjects, &name).is_some() {
                name += "-claims";
            }
            Self { name, aliases: [EVERYWHERE.to_owned()].into(), ..Self::default() }
        })
    }

    pub(super) fn is_global(&self) -> bool {
        self.aliases.contains(EVERYWHERE)
    }

    /// Works out what the aliases mean on this machine. This blocks.
    pub(super) fn with_resolved_folders(mut self) -> Self {
        let resolve = |alias: &String| {
            let alias = alias.strip_prefix("file://").unwrap_or(alias);
            let in_home = ["~", "$HOME", "${HOME}"]
                .iter()
                .find_map(|it| Path::new(alias).strip_prefix(it).ok());
            let path = match in_home {
                Some(rest) => env::home_dir()?.join(rest),
                None => Some(PathBuf::from(alias)).filter(|path| path.is_absolute())?,
            };
            resolve_links(&normalize(&path)).into_os_string().into_string().ok()
        };
        self.resolved_folders = self.aliases.iter().filter_map(resolve).collect();
        self
    }

    /// The folders and globs that it names, as they are resolved and as they are written.
    pub(super) fn folders(&self) -> impl Iterator<Item = &String> {
        let written = self
            .aliases
            .iter()
            .filter(|alias| alias.starts_with(['/', '*']) && *alias != EVERYWHERE);
        self.resolved_folders.iter().chain(written)
    }

    fn names_folder(&self, folder: &Path) -> bool {
        self.folders().any(|alias| Path::new(alias) == folder)
    }

    fn names_remote(&self, remote: &str) -> bool {
        let canonical = canonical_remote(remote);
        self.aliases.iter().filter(|alias| *alias != EVERYWHERE).any(|alias| {
            matcher(alias)(Path::new(remote))
                || remote_prefix(alias)
                    .zip(canonical.as_ref())
                    .is_some_and(|(alias, it)| matcher(&alias)(Path::new(it)))
        })
    }

    fn has_remotes(&self) -> bool {
        self.aliases.iter().any(|alias| canonical_remote(alias).is_some())
    }
}

/// The subject of a name in any letter case, since some file systems ignore case.
pub fn named<'a>(subjects: &'a BTreeMap<String, Subject>, name: &str) -> Option<&'a Subject> {
    subjects.values().find(|it| it.name.eq_ignore_ascii_case(name))
}

impl Location {
    /// Goes by what a turn recorded: the folder may be long gone, or on another machine.
    pub fn recorded(
        cwd: Option<PathBuf>,
        root: Option<PathBuf>,
        remote: Option<String>,
        known: &[Checkout],
    ) -> Self {
        let root = root.or_else(|| remote.as_ref().and(cwd.clone()));
        Self::within(cwd, root.map(|root| Repository { top: root.clone(), root, remote }), known)
    }

    pub fn within(
        cwd: Option<PathBuf>,
        repository: Option<Repository>,
        known: &[Checkout],
    ) -> Self {
        let lineage =
            repository.as_ref().map(|it| Lineage::recorded(&it.root, it.remote.as_deref(), known));
        Self { cwd, repository, lineage: lineage.unwrap_or_default(), superprojects: Vec::new() }
    }

    /// The top of the worktree.
    pub fn top(&self) -> Option<&Path> {
        self.repository.as_ref().map(|repository| repository.top.as_path())
    }

    /// Every main worktree that the repository has had.
    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        self.repository.iter().map(|it| it.root.as_path()).chain(self.lineage.roots())
    }

    pub fn belongs_to(&self, subject: &Subject) -> bool {
        self.distance(subject).is_some()
    }

    /// Whether a session here is given the subject's claims.
    pub fn is_given(&self, subject: &Subject) -> bool {
        subject.is_global() || self.owner(subject).is_some()
    }

    /// This place or the nearest superproject, whichever belongs to the subject.
    pub fn owner(&self, subject: &Subject) -> Option<&Self> {
        [self].into_iter().chain(&self.superprojects).find(|it| it.belongs_to(subject))
    }

    /// The subject with the nearest folder, or else one with the remote.
    pub fn best<'a>(&self, subjects: &'a BTreeMap<String, Subject>) -> Option<&'a Subject> {
        let matching = subjects.values().filter_map(|it| Some((self.distance(it)?, it)));
        matching.min_by_key(|&(distance, _)| distance).map(|(_, subject)| subject)
    }

    /// The subject to write for this place: a new one, or a known one with more aliases.
    pub fn registration(&self, subjects: &BTreeMap<String, Subject>) -> Option<Subject> {
        let Repository { root, remote, .. } = self.repository.as_ref()?;
        if let Some(known) = self.best(subjects) {
            return self.with_new_aliases(known);
        }
        let folder = root.to_string_lossy().into_owned();
        let identity = remote.as_ref().unwrap_or(&folder);
        let mut name = slug(if identity.starts_with(MADE_UP_REMOTE) { &folder } else { identity });
        // A namesake that has aliases is another repository. One without was made for this one.
        if named(subjects, &name).is_some_and(|namesake| !namesake.aliases.is_empty()) {
            name = format!("{name}-{}", &digest::full(identity)[..8]);
        }
        let mut subject = named(subjects, &name).cloned().unwrap_or_else(|| Subject::new(name));
        subject.aliases.extend(remote.iter().cloned().chain([folder]));
        Some(subject)
    }

    /// Adds a new remote or folder to the repository's own subject, so that other clones and
    /// other machines recognise it too.
    fn with_new_aliases(&self, known: &Subject) -> Option<Subject> {
        self.roots().any(|root| known.names_folder(root)).then_some(())?;
        // A subject that lists only other remotes is one that several repositories share.
        let is_own = !known.has_remotes() || self.remotes().any(|it| known.names_remote(it));
        let remotes = self
            .remotes()
            .filter(|it| is_own && canonical_remote(it).is_some() && !known.names_remote(it));
        let roots = self.roots().filter(|root| !known.names_folder(root)).filter_map(Path::to_str);
        let mut subject = known.clone();
        subject.aliases.extend(remotes.chain(roots).map(str::to_owned));
        (subject != *known).then_some(subject)
    }

    /// Smaller is nearer. Between two subjects of one folder, the one with the remote is.
    fn distance(&self, subject: &Subject) -> Option<(usize, bool)> {
        let steps = subject.folders().filter_map(|alias| {
            let names = matcher(alias);
            self.folders().position(names)
        });
        let has_remote = self.remotes().any(|remote| subject.names_remote(remote));
        let steps = steps.min().or(has_remote.then_some(usize::MAX))?;
        (has_remote || !self.has_taken_the_folder_of(subject)).then_some((steps, !has_remote))
    }

    /// Whether the subject is that of another repository, which was once in this one's folder.
    fn has_taken_the_folder_of(&self, subject: &Subject) -> bool {
        let is_its_subject = |other: &Checkout| match &other.remote {
            Some(remote) => subject.names_remote(remote),
            None => !subject.has_remotes() && subject.names_folder(other.root.as_ref()),
        };
        // The other may never have been seen here. Its remote and its one folder tell of it.
        let has_other_remote = self.remotes().next().is_some() && subject.has_remotes();
        let folders = subject.aliases.iter().filter(|alias| canonical_remote(alias).is_none());
        self.lineage.others.iter().any(is_its_subject)
            || has_other_remote
                && folders.count() == 1
                && self.roots().any(|root| subject.names_folder(root))
    }

    fn remotes(&self) -> impl Iterator<Item = &str> {
        let current = self.repository.as_ref().and_then(|it| it.remote.as_deref());
        current.into_iter().chain(self.lineage.remotes())
    }

    /// The climb ends at the worktree's top, so a repository inside another is not taken for it.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        let ancestors = self.cwd.iter().flat_map(|cwd| cwd.ancestors());
        let within =
            ancestors.take_while(|folder| self.top().is_none_or(|top| folder.starts_with(top)));
        within.chain(self.roots())
    }
}

/// An alias names itself, and whatever it matches as a glob that does not cross `/`.
/// macOS spells accents in paths decomposed, and editors do not.
fn matcher(alias: &str) -> impl Fn(&Path) -> bool + use<> {
    let composed =
        |text: &str| if text.is_ascii() { text.to_owned() } else { text.nfc().collect() };
    let alias = composed(alias);
    let build =
        || GlobBuilder::new(alias.trim_end_matches('/')).literal_separator(true).build().ok();
    let glob = alias.contains(['*', '?', '[']).then(build).flatten().map(|it| it.compile_matcher());
    move |path| {
        let path = composed(&path.to_string_lossy());
        Path::new(&path) == Path::new(&alias)
            || glob.as_ref().is_some_and(|glob| glob.is_match(path))
    }
}

/// A name from the last segment of a remote or folder.
fn slug(identity: &str) -> String {
    const MAX_LENGTH: usize = 100;
    let segment = identity.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or(identity);
    let segment = segment.strip_suffix(".git").unwrap_or(segment).to_ascii_lowercase();
    let words = segment.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name: String = words.collect_vec().join("-").chars().take(MAX_LENGTH).collect();
    if name.is_empty() { "unknown-subject".to_owned() } else { name }
}

#[cfg(test)]
mod tests {

    use super::*;

    fn within(cwd: &str, top: &str, root: &str, remote: Option<&str>) -> Location {
        let repository =
            Repository { top: top.into(), root: root.into(), remote: remote.map(Into::into) };
        Location::within(Some(cwd.into()), Some(repository), &[])
    }

    fn at(folder: &str, remote: Option<&str>) -> Location {
        within(folder, folder, folder, remote)
    }

    fn register(locations: &[Location]) -> BTreeMap<String, Subject> {
        let mut subjects = BTreeMap::new();
        for location in locations {
            subjects.extend(location.registration(&subjects).map(|it| (it.name.clone(), it)));
        }
        subjects
    }

    #[test]
    fn a_subject_follows_its_repository_but_not_into_another() {
        let subjects = register(&[at("/src/app", Some("git@host:acme/My_App.git"))]);
        let app = &subjects["my-app"];
        assert!(within("/src/app/api", "/src/app", "/src/app", None).belongs_to(app));
        assert!(within("/tmp/fix/api", "/tmp/fix", "/src/app", None).belongs_to(app));
        assert!(at("/elsewhere", Some("https://host/acme/my_app")).belongs_to(app));
        assert!(Location::within(Some("/src/app/api".into()), None, &[]).belongs_to(app));
        assert!(!at("/src/app/vendor/lib", None).belongs_to(app));
        assert!(!at("/src/app2", None).belongs_to(app));
    }

    #[test]
    fn namesakes_never_share_a_subject() {
        let remotes = [None, None, Some("git@host:a/app"), Some("git@host:b/app")];
        let locations =
            remotes.iter().zip(0..).map(|(it, n)| at(&format!("/{n}/app"), *it)).collect_vec();
        let subjects = register(&locations);
        assert_eq!(
            locations.iter().map(|it| &it.best(&subjects).unwrap().name).unique().count(),
            4
        );
    }

    #[test]
    fn another_repository_in_the_same_folder_is_another_subject() {
        let (old, new) =
            (at("/app", Some("git@host:a/billing")), at("/app", Some("git@host:b/shop")));
        let subjects = register(&[old, at("/app", Some("git@host:b/shop"))]);
        assert!(new.belongs_to(&subjects["shop"]) && !new.belongs_to(&subjects["billing"]));
    }

    #[test]
    fn a_new_remote_is_added_and_a_worktree_is_not() {
        let remote = Some("git@host:a/app");
        let subjects = register(&[at("/app", None), within("/fix", "/fix", "/app", remote)]);
        assert_eq!(Vec::from_iter(&subjects["app"].aliases), ["/app", "git@host:a/app"]);
    }

    #[test]
    fn a_glob_does_not_cross_a_slash() {
        let work = Subject { aliases: ["/work/*".to_owned()].into(), ..Subject::default() };
        assert!(at("/work/app", None).belongs_to(&work));
        assert!(!at("/work/team/app", None).belongs_to(&work));
    }
}
