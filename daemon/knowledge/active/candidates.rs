//! What is kept in memory of a subject's approved claims, to pick among them. Pure.

use std::{cmp::Reverse, collections::BTreeSet, path::Path, sync::OnceLock};

use stillroom::time::Time;

use crate::{
    knowledge::{
        Claim,
        claims::{edited_files, export},
        distill::documents,
        note::Sections,
    },
    search::relevance::{ClaimIndex, ClaimTerms, Tokenizer},
    store::knowledge::families::CitedEdit,
};

#[derive(Clone, Default)]
pub struct ActiveClaims {
    /// In the order of [`priority`].
    pub candidates: Vec<Candidate>,
    /// Made when a prompt first needs it.
    index: OnceLock<ClaimIndex>,
}

#[derive(Clone)]
pub struct Candidate {
    pub id: Box<str>,
    pub terms: ClaimTerms,
    pub(super) links: Box<[FileLink]>,
    pub(super) text_crc: u32,
    /// Of its statement, to recognise it in an exported block.
    pub(super) checksum: u32,
    priority: Reverse<(bool, Time)>,
}

impl Candidate {
    pub(super) fn new(claim: &Claim, tokenizer: &mut Tokenizer) -> Self {
        let sections = claim.sections();
        Self {
            id: claim.id.as_str().into(),
            terms: ClaimTerms::new(tokenizer, sections.statement, sections.rationale, claim.when()),
            links: file_links(sections),
            text_crc: text_crc(&documents::text_digest(claim)),
            checksum: export::checksum(sections.statement),
            priority: priority(claim),
        }
    }
}

/// Sorts standing preferences and traps first, and then the most recently changed.
pub fn priority(claim: &Claim) -> Reverse<(bool, Time)> {
    Reverse((claim.is_standing(), claim.updated))
}

/// A short form of a claim's [`documents::text_digest`].
pub fn text_crc(digest: &str) -> u32 {
    crc32fast::hash(digest.as_bytes())
}

impl ActiveClaims {
    /// Its positions are those of [`Self::candidates`].
    pub fn index(&self) -> &ClaimIndex {
        self.index.get_or_init(|| ClaimIndex::new(self.candidates.iter().map(|it| &it.terms)))
    }

    /// Takes out the claims that `changed`, and adds those of them that belong here now.
    pub(super) fn revise(&mut self, changed: &BTreeSet<String>, added: Vec<Candidate>) {
        let removed =
            self.candidates.extract_if(.., |candidate| changed.contains(&*candidate.id)).count();
        if removed == 0 && added.is_empty() {
            return;
        }
        self.index.take();
        self.candidates.extend(added);
        self.candidates
            .sort_by(|one, other| (one.priority, &one.id).cmp(&(other.priority, &other.id)));
    }
}

/// A checksum of a path, and of how a claim is tied to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileLink(u32);

impl FileLink {
    pub(super) fn logged(CitedEdit { file, repo_root, cwd, .. }: &CitedEdit) -> Self {
        let file = Path::new(file);
        // In a linked worktree, the folder of the session is the best guess at the top.
        let inside =
            [repo_root, cwd].into_iter().flatten().find_map(|top| file.strip_prefix(top).ok());
        Self::edited(inside.unwrap_or(file))
    }

    /// For a path from the top of the repository.
    pub(super) fn edited(path: &Path) -> Self {
        Self(!Self::named(path).0)
    }

    /// For the end of a path.
    pub(super) fn named(path: &Path) -> Self {
        Self(crc32fast::hash(path.as_os_str().as_encoded_bytes()))
    }
}

fn file_links(sections: Sections<'_>) -> Box<[FileLink]> {
    let edited = edited_files::read(sections.evidence).map(|path| FileLink::edited(path.as_ref()));
    edited
        .chain(file_names(sections.statement).map(|name| FileLink::named(name.as_ref())))
        .collect()
}

/// The words that could be a file's name or path.
fn file_names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"./_-@+".contains(it));
    let bare = words.map(|word| word.trim_end_matches('.').trim_start_matches("./"));
    bare.filter(|word| word.contains(['.', '/']) || word.len() > 4 && word.ends_with("file"))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn file_names_are_freed_from_the_prose_around_them() {
        let text = "Keep `src/vat.rs`, ./Makefile and (theme.ts) apart. See .env.";
        let names = ["src/vat.rs", "Makefile", "theme.ts", ".env"];
        assert_eq!(file_names(text).collect_vec(), names);
    }
}
