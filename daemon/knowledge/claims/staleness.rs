//! Whether a repository still has the names and paths that a claim rests on.
//!
//! A claim that rests on one that is missing is possibly stale. This is a hint, and changes no
//! status. With no working copy on this machine, nothing is stale.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex, PoisonError},
    time::{Duration, Instant},
};

use anyhow::Result;
use ignore::WalkBuilder;
use itertools::Itertools;
use regex::Regex;
use tokio::task::spawn_blocking;

use super::guidance;
use crate::{
    fs::{git, stamp::Stamp},
    knowledge::{
        ClaimFile, Knowledge, Status,
        note::{Sections, Subject, sections},
        subject::Location,
        vault::Masters,
    },
    store::knowledge::vault as sql,
};

/// A larger file is data or generated, and only its name counts.
const LARGEST_FILE: i64 = 512 << 10;
// A search gives up at either bound, and then calls nothing missing.
const MAX_FILES: usize = 100_000;
const MAX_BYTES: i64 = 256 << 20;
/// A hook does not look for a missing name again until this many times the duration of the last
/// search has passed.
const REST_PER_SEARCH: u32 = 20;
/// A hook waits this long for a search, which then goes on for the next hook.
const HOOK_TIMEOUT: Duration = Duration::from_millis(60);
const MAX_REMEMBERED: usize = 20_000;

/// What a word must end in to be taken for a file's name, if it has no folder.
const EXTENSIONS: &str = "c cc cpp cs css ex go h html java js json jsx kt lock md php proto py rb rs \
                          sh sql swift toml ts tsx vue xml yaml yml";

/// The names that a claim rests on: those that its note lists, or else those in its statement.
pub fn names(claim: Sections<'_>) -> Vec<String> {
    if claim.rests_on.is_empty() {
        return names_in(claim.statement);
    }
    let listed = sections::items(claim.rests_on).filter(|item| *item != NOTHING);
    listed.map(|name| name.trim_matches('`').to_owned()).unique().collect()
}

const NOTHING: &str = "Nothing in the repository.";

/// The text of a section that lists names.
pub fn list(names: &[String]) -> String {
    if names.is_empty() {
        NOTHING.into()
    } else {
        names.iter().map(|it| format!("- `{it}`")).join("\n")
    }
}

/// The words that can only be a relative path or an identifier. A name that a claim warns against
/// is rightly absent, so those after a negation are left out.
pub fn names_in(statement: &str) -> Vec<String> {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r"(?i)^(no|not|never|don't|avoid|instead|than|without)$",
            r"^\.?[\w-]+(/[\w.@+-]+)*/([\w.@+-]*\.[A-Za-z]\w*)?$",
            r"^[\w.]*[a-z\d](_|::)\w[\w:.]*(\(\))?$|^[A-Z\d]+(_[A-Z\d]+)+$|^[\w.]+\(\)$",
            r"^[\w.]*[a-z][A-Z][\w.]*$",
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let [negation, path, identifier, camel_case] = &*PATTERNS;
    let (mut names, mut is_negated) = (Vec::new(), false);
    for written in statement.split_whitespace() {
        let word = written.trim_start_matches(['`', '(', '"']).trim_start_matches("./");
        let word = word.trim_end_matches(['.', ',', ';', ':', '"']).trim_end_matches("'s");
        let word = if word.contains('(') { word } else { word.trim_end_matches(')') };
        let (word, is_code) = (word.trim_end_matches('`'), written.matches('`').count() == 2);
        // `Node.js` and `GitHub` are no part of the repository.
        let is_file = is_file_name(word)
            && (is_code || !word.ends_with(".js") || word.starts_with(char::is_lowercase));
        let is_name = identifier.is_match(word) || is_code && camel_case.is_match(word);
        if path.is_match(word) || is_file || is_name && !is_negated {
            names.push(word.to_owned());
        }
        is_negated =
            negation.is_match(word) || is_negated && !written.ends_with(['.', ',', ';', ':']);
    }
    names.into_iter().unique().collect()
}

fn is_file_name(word: &str) -> bool {
    let is_plain = word.chars().all(|it| it.is_alphanumeric() || "._-".contains(it));
    let extension = Path::new(word).extension();
    is_plain && extension.is_some_and(|it| EXTENSIONS.split_whitespace().any(|known| it == known))
}

impl Knowledge {
    /// For each claim, the names that make it possibly stale: none, if it is not.
    pub async fn missing_names(
        &self,
        claims: &[ClaimFile],
        cwd: Option<PathBuf>,
    ) -> Result<Vec<Vec<String>>> {
        if claims.is_empty() {
            return Ok(Vec::new());
        }
        let (masters, caller) = (self.vault().masters().await?, self.locate(cwd).await?);
        let claims = claims.iter().map(|ClaimFile { claim, .. }| {
            (claim.subject.clone().unwrap_or_default(), names(claim.sections()))
        });
        self.missing_among(claims.collect(), Arc::new(masters), caller, false).await
    }

    /// The ids of the active claims that have such names.
    pub(in crate::knowledge) async fn stale_ids(
        &self,
        cwd: Option<PathBuf>,
    ) -> Result<Vec<String>> {
        let (masters, caller) = (self.vault().masters().await?, self.locate(cwd).await?);
        let claims = sql::claim_names(&self.store, Status::Active.name()).await?.into_iter();
        let (ids, claims): (Vec<_>, _) =
            claims.map(|(id, subject, names)| (id, (subject, names))).unzip();
        let missing = self.missing_among(claims, Arc::new(masters), caller, false).await?;
        Ok(ids
            .into_iter()
            .zip(missing)
            .filter(|(_, it)| !it.is_empty())
            .map(|(id, _)| id)
            .collect())
    }

    /// The missing names for subjects with names. A hook is told of none if the search takes too long.
    pub(in crate::knowledge) async fn missing_among(
        &self,
        claims: Vec<(String, Vec<String>)>,
        masters: Arc<Masters>,
        caller: Location,
        is_for_hook: bool,
    ) -> Result<Vec<Vec<String>>> {
        let none = vec![Vec::new(); claims.len()];
        if claims.iter().all(|(_, names)| names.is_empty()) {
            return Ok(none);
        }
        let (cache, vault) = (Arc::clone(&self.name_cache), self.vault());
        let search = spawn_blocking(move || {
            let mut missing = HashMap::new();
            for (name, names) in
                claims.iter().map(|(subject, names)| (subject, names)).into_group_map()
            {
                if let Some(top) =
                    masters.subjects.get(name).and_then(|it| working_copy(it, &caller))
                {
                    let needles = names.into_iter().flatten().flat_map(|it| Needle::all_of(it));
                    missing.insert(
                        name,
                        cache.missing(&top, vault.root(), needles.collect(), is_for_hook),
                    );
                }
            }
            let of_claim = |(subject, names): &(String, Vec<String>)| {
                let is_missing =
                    |needle: &Needle| missing.get(subject).is_some_and(|it| it.contains(needle));
                names
                    .iter()
                    .filter(|name| Needle::all_of(name).iter().any(is_missing))
                    .cloned()
                    .collect()
            };
            claims.iter().map(of_claim).collect()
        });
        let timeout = if is_for_hook { HOOK_TIMEOUT } else { Duration::MAX };
        Ok(tokio::time::timeout(timeout, search).await.unwrap_or(Ok(none))?)
    }
}

/// The top of a subject's working copy: the caller's, or else the first that an alias names.
fn working_copy(subject: &Subject, caller: &Location) -> Option<PathBuf> {
    let named = || {
        let folder = subject.folders().map(Path::new).find(|it| it.is_dir())?;
        Some(git::discover(folder).map_or_else(|| folder.to_owned(), |it| it.top))
    };
    caller.owner(subject).and_then(Location::top).map(Path::to_owned).or_else(named)
}

/// What is looked for in a working copy.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Needle {
    /// The end of a file's or a folder's path.
    Path(String),
    /// A whole word in a file.
    Word(String),
}

impl Needle {
    fn all_of(name: &str) -> Vec<Self> {
        if name.contains('/') || is_file_name(name) || name.starts_with('.') {
            return vec![Self::Path(name.trim_start_matches("./").to_owned())];
        }
        words(name).map(|word| Self::Word(word.to_owned())).collect()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|it| !it.is_empty())
}

/// Where each needle was last found, by working copy. One search runs at a time.
#[derive(Default)]
pub struct NameCache(Mutex<HashMap<PathBuf, BTreeMap<Needle, Finding>>>);

enum Finding {
    In(PathBuf, Stamp),
    /// `is_missing` is false if the search gave up.
    Nowhere {
        is_missing: bool,
        until: Instant,
    },
}

impl NameCache {
    /// This blocks.
    fn missing(
        &self,
        top: &Path,
        vault: &Path,
        needles: BTreeSet<Needle>,
        is_for_hook: bool,
    ) -> BTreeSet<Needle> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if cache.values().map(BTreeMap::len).sum::<usize>() > MAX_REMEMBERED {
            cache.clear();
        }
        let findings = cache.entry(top.to_owned()).or_default();
        let (mut sought, mut last_seen_in) = (BTreeSet::new(), Vec::new());
        for needle in &needles {
            match findings.get(needle) {
                Some(Finding::In(file, stamp)) if Stamp::read(file).ok() == Some(*stamp) => {
                    continue;
                }
                Some(Finding::In(file, _)) => last_seen_in.push(file.clone()),
                _ if matches!(needle, Needle::Path(path) if top.join(path).exists()) => {
                    findings.remove(needle);
                    continue;
                }
                Some(Finding::Nowhere { until, .. }) if is_for_hook && Instant::now() < *until => {
                    continue;
                }
                _ => {}
            }
            sought.insert(needle.clone());
        }
        findings.extend(search(last_seen_in.into_iter().chain(walk(top, vault)), sought));
        let is_missing = |it: &Needle| {
            matches!(findings.get(it), Some(Finding::Nowhere { is_missing: true, .. }))
        };
        needles.into_iter().filter(is_missing).collect()
    }
}

/// Every file and folder that git does not ignore. A vault inside would find each claim in itself.
fn walk(top: &Path, vault: &Path) -> impl Iterator<Item = PathBuf> {
    let (mut builder, vault) = (WalkBuilder::new(top), vault.to_owned());
    let notes = ["knowledge", "documents", "feedstocks", "edits"].map(|folder| vault.join(folder));
    builder.hidden(false).filter_entry(move |it| {
        it.file_name() != ".git" && !notes.iter().any(|folder| it.path() == folder)
    });
    std::iter::once(builder).flat_map(|it| it.build()).flatten().map(ignore::DirEntry::into_path)
}

fn search(
    paths: impl Iterator<Item = PathBuf>,
    sought: BTreeSet<Needle>,
) -> Vec<(Needle, Finding)> {
    let (mut endings, mut wanted) = (Vec::new(), HashSet::new());
    for needle in sought {
        match needle {
            Needle::Path(path) => endings.push(path),
            Needle::Word(word) => drop(wanted.insert(word)),
        }
    }
    let (mut paths, start, mut findings) = (paths, Instant::now(), Vec::new());
    let (mut files, mut bytes) = (0, 0);
    while !(endings.is_empty() && wanted.is_empty())
        && files < MAX_FILES
        && bytes < MAX_BYTES
        && let Some(path) = paths.next()
    {
        files += 1;
        let Ok(metadata) = path.symlink_metadata() else { continue };
        let stamp = Stamp::of(&metadata);
        let mut found =
            endings.extract_if(.., |ending| path.ends_with(ending)).map(Needle::Path).collect_vec();
        // Guidance may hold the claim itself, once it is exported.
        if !wanted.is_empty()
            && metadata.is_file()
            && stamp.size <= LARGEST_FILE
            && !guidance::is_guidance(&path)
        {
            bytes += stamp.size;
            let content = fs::read(&path).unwrap_or_default();
            found.extend(
                words(&String::from_utf8_lossy(&content))
                    .filter_map(|word| wanted.take(word))
                    .map(Needle::Word),
            );
        }
        findings.extend(found.into_iter().map(|needle| (needle, Finding::In(path.clone(), stamp))));
    }
    let is_missing = files < MAX_FILES && bytes < MAX_BYTES;
    let until = Instant::now() + start.elapsed() * REST_PER_SEARCH;
    let rest = endings.into_iter().map(Needle::Path).chain(wanted.into_iter().map(Needle::Word));
    findings.extend(rest.map(|needle| (needle, Finding::Nowhere { is_missing, until })));
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_must_be_in_the_repository_is_taken_for_a_name() {
        for (statement, names) in [
            ("Rates live in src/vat.rs, `docs/` and (theme.ts).", "src/vat.rs docs/ theme.ts"),
            (
                "Call `Cart::total`, round_half() or `netPrice` with MAX_RETRIES.",
                "Cart::total round_half() netPrice MAX_RETRIES",
            ),
            (
                "Use `parse_date`, never `old_parse` or parse_any. Never edit gen/api.go.",
                "parse_date gen/api.go",
            ),
            ("Node.js on GitHub and/or macOS, e.g. v1.2 of `cargo test --no-run`.", ""),
            (
                "See https://example.com/a_b.html, example.com/x.go, /etc/a.toml, ~/b.md or `*.rs`.",
                "",
            ),
        ] {
            assert_eq!(names_in(statement).join(" "), names);
        }
    }
}
