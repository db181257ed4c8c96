//! Which claims are tied to a file: those drawn from a turn that edited it, and those that name it.

use std::{collections::HashMap, path::Path, sync::Arc};

use anyhow::Result;
use itertools::Itertools;

use super::{ActiveClaims, FolderView, candidates::FileLink};
use crate::{knowledge::subject::Location, store::knowledge::families::CitedEdit};

/// A subject's claims by the files that they are tied to.
pub struct FileLinks {
    claims: Arc<ActiveClaims>,
    /// Positions in the claims.
    candidates: HashMap<FileLink, Vec<usize>>,
}

impl FileLinks {
    /// Not every note lists the files that its turns edited, so what is `logged` counts too.
    pub(super) fn new(claims: Arc<ActiveClaims>, logged: &[CitedEdit]) -> Self {
        let logged =
            logged.iter().map(|edit| (&*edit.claim, FileLink::logged(edit))).into_group_map();
        let links = claims.candidates.iter().enumerate().flat_map(|(position, candidate)| {
            let links =
                candidate.links.iter().chain(logged.get(&*candidate.id).into_iter().flatten());
            links.map(move |&link| (link, position))
        });
        Self { candidates: links.into_group_map(), claims }
    }

    /// The ids of the first so many claims that have any of these links, in order of priority:
    /// standing preferences and traps first, then the most recently changed.
    fn having(&self, links: &[FileLink], most: usize) -> impl Iterator<Item = String> {
        let positions = links.iter().filter_map(|link| self.candidates.get(link)).kmerge().dedup();
        positions.take(most).map(|&position| self.claims.candidates[position].id.to_string())
    }
}

impl FolderView<'_> {
    /// The ids of the claims tied to a file in the folder: those that name it, then those drawn
    /// from a turn that edited it.
    pub async fn linked_to(&self, file: &Path, most: usize) -> Result<Vec<String>> {
        let inside = self.relative(file);
        let endings = inside.ancestors().filter_map(|start| inside.strip_prefix(start).ok());
        let named = endings.map(FileLink::named).collect_vec();

        let (mut naming, mut editing) = (Vec::new(), Vec::new());
        for (subject, is_here) in self.subjects() {
            let mut edited = vec![FileLink::edited(file)];
            // Another repository's `src/main.rs` is not this one. Outside any repository, a
            // subject's folders stand in for the top.
            if is_here {
                let folders = subject.folders().map(Path::new).filter(|_| self.top().is_none());
                let tops = folders.chain(self.location.owner(subject).and_then(Location::top));
                edited.extend(
                    tops.filter_map(|top| file.strip_prefix(top).ok()).map(FileLink::edited),
                );
            }
            let links = self.knowledge.cached_links(&subject.name).await?;
            naming.extend(links.having(&named, most));
            editing.extend(links.having(&edited, most));
        }
        Ok(naming.into_iter().chain(editing).unique().take(most).collect())
    }
}
