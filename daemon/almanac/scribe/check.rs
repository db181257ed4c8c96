//! Checks an agent's changes: front matter, links, file references and secrets.
//!
//! A fault that the wiki had before is not the agent's, and is passed over.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use similar::{DiffTag, TextDiff};

use super::journal::Change;
use crate::{
    almanac::{
        Catalog,
        catalog::{Loss, PageEntry},
    },
    redact::redact,
};

pub struct Finding {
    /// From the repository.
    pub path: PathBuf,
    pub fault: String,
    /// Whether the wiki is better off without the whole run.
    pub is_fatal: bool,
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}: {}", self.path.display(), self.fault)
    }
}

/// This blocks, to see which files exist.
pub fn problems(then: &Catalog, now: &Catalog, changes: &[Change]) -> Vec<Finding> {
    let layout = now.wiki.layout;
    let mut problems = Vec::new();
    for change in changes {
        let path = Path::new(layout.folder()).join(&change.path);
        let mut report =
            |fault, is_fatal| problems.push(Finding { path: path.clone(), fault, is_fatal });
        // The catalog names a page from the pages folder.
        let file = path.strip_prefix(layout.pages_folder()).unwrap_or(&change.path);
        for new in now.problems.iter().filter(|problem| file == Path::new(&problem.file)) {
            if !then.problems.contains(new) {
                report(new.reason.clone(), new.loss != Loss::Key);
            }
        }
        let slug = layout.slug(file);
        if change.before.is_none() && now.collisions.contains_key(&slug) {
            report(format!("another file is already the page \"{slug}\""), true);
        }
        if let Some(page) = now.pages.get(&slug).filter(|page| page.file == file) {
            let old = then.pages.get(&slug).map(Arc::as_ref);
            broken_references(old, page, now).for_each(|fault| report(fault, false));
        }
    }
    problems
}

fn broken_references(
    old: Option<&PageEntry>,
    new: &PageEntry,
    now: &Catalog,
) -> impl Iterator<Item = String> {
    let links = (new.links.iter().chain(&new.page().superseded_by))
        .filter(move |&link| old.is_none_or(|old| !old.links.contains(link)))
        .filter(|&link| !now.pages.contains_key(link))
        .map(|link| format!("links to the page \"{link}\", which does not exist"));
    let files = (new.files.iter())
        .filter(move |&file| old.is_none_or(|old| !old.files.contains(file)))
        .filter(|file| !now.wiki.root.join(file.path()).exists())
        .map(|file| format!("refers to {}, which does not exist", file.path()));
    links.chain(files)
}

/// The further change that takes secrets out of the lines that `change` added, if they hold any.
pub fn without_secrets(change: &Change) -> Option<Change> {
    let before = change.before.as_deref().unwrap_or_default();
    let after = change.after.as_str();
    let lines: Vec<_> = after.split_inclusive('\n').collect();
    let earlier: Vec<_> = before.split_inclusive('\n').collect();
    let mut clean = String::new();
    for operation in TextDiff::from_slices(&earlier, &lines).ops() {
        let text = lines[operation.new_range()].concat();
        match operation.tag() {
            DiffTag::Equal => clean.push_str(&text),
            _ => clean.push_str(&redact(&text)),
        }
    }
    (clean != after).then(|| Change {
        path: change.path.clone(),
        before: Some(change.after.clone()),
        after: clean,
    })
}
