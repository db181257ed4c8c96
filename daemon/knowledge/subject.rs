//! Which subject a place belongs to. Pure, once git has been asked where the place is.
//!
//! Subjects come from git or from the user, never from a model.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use globset::GlobBuilder;
use itertools::Itertools;

use super::note::Subject;
use crate::{
    digest,
    fs::git::{self, Repository, canonical_remote},
};

/// The one default template that is injected, so that a first approval shows with no set-up.
const FIRST_DOCUMENT: &str = "decisions";

/// Where a session works.
#[derive(Clone)]
pub struct Location {
    pub cwd: Option<PathBuf>,
    pub repository: Option<Repository>,
}

impl Subject {
    pub(super) fn new(name: String) -> Self {
        Self { name, documents: BTreeSet::from([FIRST_DOCUMENT.to_owned()]), ..Self::default() }
    }
}

impl Location {
    /// This blocks.
    pub fn of(cwd: Option<PathBuf>) -> Self {
        Self { repository: cwd.as_deref().and_then(git::discover), cwd }
    }

    /// Goes by what a turn recorded: the folder may be long gone, or on another machine.
    pub fn recorded(cwd: Option<PathBuf>, root: Option<PathBuf>, remote: Option<String>) -> Self {
        let root = root.or_else(|| remote.as_ref().and(cwd.clone()));
        Self { cwd, repository: root.map(|root| Repository { top: root.clone(), root, remote }) }
    }

    pub fn belongs_to(&self, subject: &Subject) -> bool {
        self.distance(subject).is_some()
    }

    /// The subject with the nearest folder, or else one with the remote.
    pub fn best<'a>(&self, subjects: &'a BTreeMap<String, Subject>) -> Option<&'a Subject> {
        let matching = subjects.values().filter_map(|it| Some((self.distance(it)?, it)));
        matching.min_by_key(|&(distance, _)| distance).map(|(_, subject)| subject)
    }

    /// The subject to write for this place: a new one, or a known one with more aliases.
    pub fn registration(&self, subjects: &BTreeMap<String, Subject>) -> Option<Subject> {
        let Repository { root, remote, .. } = self.repository.as_ref()?;
        let folder = root.to_string_lossy().into_owned();
        if let Some(known) = self.best(subjects) {
            // A repository that has gained a remote can now be recognised in other clones.
            let remote = remote.as_ref().filter(|remote| canonical_remote(remote).is_some())?;
            let is_local = known.aliases.iter().all(|alias| canonical_remote(alias).is_none());
            let aliases = known.aliases.iter().chain([remote]).cloned().collect();
            return (is_local && known.aliases.contains(&folder))
                .then(|| Subject { aliases, ..known.clone() });
        }
        let identity = remote.as_ref().unwrap_or(&folder);
        let mut name = slug(identity);
        // Some file systems ignore case.
        let named = |name: &str| subjects.values().find(|it| it.name.eq_ignore_ascii_case(name));
        // A namesake that has aliases is another repository. One without was made for this one.
        if named(&name).is_some_and(|namesake| !namesake.aliases.is_empty()) {
            name = format!("{name}-{}", &digest::full(identity)[..8]);
        }
        let mut subject = named(&name).cloned().unwrap_or_else(|| Subject::new(name));
        subject.aliases.extend(remote.iter().cloned().chain([folder]));
        Some(subject)
    }

    /// Smaller is nearer. Between two subjects of one folder, the one with the remote is.
    fn distance(&self, subject: &Subject) -> Option<(usize, bool)> {
        let folders = self.folders().collect_vec();
        let steps = subject.aliases.iter().filter_map(|alias| {
            let names = matcher(alias);
            folders.iter().position(|folder| names(folder))
        });
        let remote = self.repository.as_ref().and_then(|it| it.remote.as_deref());
        let has_remote =
            remote.is_some_and(|it| subject.aliases.iter().any(|alias| same_remote(alias, it)));
        if remote.is_some() && !has_remote && self.has_taken_the_folder_of(subject) {
            return None;
        }
        Some((steps.min().or(has_remote.then_some(usize::MAX))?, !has_remote))
    }

    /// Whether the subject's only folder is this one, but was a checkout of some other remote.
    fn has_taken_the_folder_of(&self, subject: &Subject) -> bool {
        let (remotes, folders): (Vec<_>, Vec<_>) =
            subject.aliases.iter().partition(|alias| canonical_remote(alias).is_some());
        let root = self.repository.as_ref().map(|it| it.root.as_path());
        !remotes.is_empty() && matches!(folders[..], [folder] if Some(Path::new(folder)) == root)
    }

    /// The climb ends at the worktree's top, so a repository inside another is not taken for it.
    fn folders(&self) -> impl Iterator<Item = &Path> {
        let repository = self.repository.as_ref();
        let ancestors = self.cwd.iter().flat_map(|cwd| cwd.ancestors());
        let within = ancestors
            .take_while(move |folder| repository.is_none_or(|it| folder.starts_with(&it.top)));
        within.chain(repository.map(|it| it.root.as_path()))
    }
}

fn same_remote(alias: &str, remote: &str) -> bool {
    matcher(alias)(Path::new(remote))
        || canonical_remote(alias).is_some_and(|alias| Some(alias) == canonical_remote(remote))
}

/// An alias names itself, and whatever it matches as a glob that does not cross `/`.
fn matcher(alias: &str) -> impl Fn(&Path) -> bool {
    let build = || GlobBuilder::new(alias).literal_separator(true).build().ok();
    let glob = alias.contains(['*', '?', '[']).then(build).flatten().map(|it| it.compile_matcher());
    move |path| path == Path::new(alias) || glob.as_ref().is_some_and(|glob| glob.is_match(path))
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
        Location { cwd: Some(cwd.into()), repository: Some(repository) }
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
        assert!(Location { cwd: Some("/src/app/api".into()), repository: None }.belongs_to(app));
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
