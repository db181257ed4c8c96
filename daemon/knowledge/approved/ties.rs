//! Which claims are tied to a file: those drawn from a turn that edited it, and those that name it.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use anyhow::Result;
use itertools::Itertools;

use super::{Card, Outlook};
use crate::{
    knowledge::{footprint, note::Sections},
    store::{
        Store,
        families::{self, CitedEdit},
    },
};

/// A checksum of a path, and of how a claim is tied to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tie(u32);

/// Claims by the files that their turns edited, as the logs tell. Not every note lists them.
pub type LoggedTies = HashMap<Tie, Vec<Box<str>>>;

impl Tie {
    /// For a path from the top of the repository.
    fn edited(path: &Path) -> Self {
        Self(!Self::named(path).0)
    }

    /// For the end of a path.
    fn named(path: &Path) -> Self {
        Self(crc32fast::hash(path.as_os_str().as_encoded_bytes()))
    }
}

pub fn of(sections: Sections<'_>) -> Box<[Tie]> {
    let edited = footprint::entries(sections.evidence);
    let edited = edited.iter().map(|entry| Tie::edited(entry.path.as_ref()));
    edited.chain(file_names(sections.statement).map(|name| Tie::named(name.as_ref()))).collect()
}

/// The words that could be a file's name or path.
fn file_names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"./_-@+".contains(it));
    let bare = words.map(|word| word.trim_end_matches('.').trim_start_matches("./"));
    bare.filter(|word| word.contains(['.', '/']) || word.len() > 4 && word.ends_with("file"))
}

pub async fn logged(store: &Store, subject: &str) -> Result<LoggedTies> {
    let tie = |CitedEdit { claim, file, repo_root, cwd }| {
        let file = Path::new(&file);
        // In a linked worktree, the folder of the session is the best guess at the top.
        let inside = [repo_root, cwd].iter().flatten().find_map(|top| file.strip_prefix(top).ok());
        (Tie::edited(inside.unwrap_or(file)), claim.into())
    };
    Ok(families::cited_edits(store, subject).await?.into_iter().map(tie).into_group_map())
}

impl Outlook<'_> {
    /// The ids of the claims tied to a file in the folder: those that name it, then the newest.
    pub async fn tied_to(&self, file: &Path, most: usize) -> Result<Vec<String>> {
        let inside = self.top().and_then(|top| file.strip_prefix(top).ok()).unwrap_or(file);
        let endings = inside.ancestors().filter_map(|start| inside.strip_prefix(start).ok());
        let named = endings.map(Tie::named).collect_vec();

        let mut tied = Vec::new();
        for (subject, is_here) in self.subjects() {
            let stock = self.knowledge.cached_stock(&subject.name).await?;
            let mut edited = vec![Tie::edited(file)];
            // Another repository's `src/main.rs` is not this one. Outside any repository, a
            // subject's folders stand in for the top.
            if is_here {
                let folders =
                    subject.aliases.iter().map(Path::new).filter(|_| self.top().is_none());
                let tops = folders.chain(self.top());
                edited.extend(tops.filter_map(|top| file.strip_prefix(top).ok()).map(Tie::edited));
            }
            let logged = self.knowledge.cached_ties(&subject.name).await?;
            let logged: BTreeSet<_> =
                edited.iter().filter_map(|tie| logged.get(tie)).flatten().collect();
            let has = |card: &Card, ties: &[Tie]| card.ties.iter().any(|tie| ties.contains(tie));
            let rank = |card: &Card| {
                let names_it = has(card, &named);
                let is_tied = names_it || has(card, &edited) || logged.contains(&card.id);
                is_tied.then(|| (!names_it, card.id.to_string()))
            };
            tied.extend(stock.cards.iter().filter_map(rank));
        }
        tied.sort_by_key(|&(rank, _)| rank);
        Ok(tied.into_iter().take(most).map(|(_, id)| id).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_names_are_freed_from_the_prose_around_them() {
        let text = "Keep `src/vat.rs`, ./Makefile and (theme.ts) apart. See .env.";
        let names = ["src/vat.rs", "Makefile", "theme.ts", ".env"];
        assert_eq!(file_names(text).collect_vec(), names);
    }
}
