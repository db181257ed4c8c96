//! The approved claims, cached so that a hook's time does not grow with the vault.
//!
//! What is kept here only picks the candidates. Before any is given, its note and the notes that
//! could supersede it are looked at again, so a withdrawal holds even if its event is late.

mod cache;
mod candidates;
mod file_links;
mod opening;
mod revalidate;

use std::{collections::BTreeSet, path::Path, sync::Arc};

use anyhow::Result;

pub use self::{
    cache::Cache,
    candidates::{ActiveClaims, Candidate},
    opening::{Opening, OpeningDocument, SubjectOpening},
    revalidate::{ClaimView, Stale},
};
use super::{
    Claim, Inject, Knowledge, Status,
    note::Subject,
    subject::Location,
    vault::{Masters, Vault},
    watch::Reliability,
};

/// The vault as it applies to sessions in one folder.
pub struct FolderView<'a> {
    knowledge: &'a Knowledge,
    vault: Vault,
    reliability: Reliability,
    masters: Arc<Masters>,
    location: Location,
    /// Whether the caller has a deadline.
    is_for_hook: bool,
}

impl Knowledge {
    pub async fn view(&self, folder: &Path, is_for_hook: bool) -> Result<FolderView<'_>> {
        let (vault, locate) = (self.vault(), self.locate(Some(folder.to_owned())));
        let (reliability, location) = tokio::try_join!(self.index.follow_hints(&vault), locate)?;
        let masters = self.cached_masters(&vault).await?;
        Ok(FolderView { knowledge: self, vault, reliability, masters, location, is_for_hook })
    }

    /// Those of these claims that the index has as active.
    async fn active(&self, ids: &BTreeSet<String>) -> Result<Vec<Claim>> {
        let claims = self.known(ids).await?.into_iter().map(|filed| filed.claim);
        Ok(claims.filter(|claim| claim.status() == Status::Active).collect())
    }
}

impl FolderView<'_> {
    /// The top of the repository around the folder.
    pub fn top(&self) -> Option<&Path> {
        self.location.top()
    }

    /// The main worktree of that repository.
    pub fn root(&self) -> Option<&Path> {
        self.location.roots().next()
    }

    /// A file's path from the top of that repository, or else all of it.
    pub fn relative<'p>(&self, file: &'p Path) -> &'p Path {
        self.top().and_then(|top| file.strip_prefix(top).ok()).unwrap_or(file)
    }

    /// The claims of the folder's subjects, and of those that every session is given.
    pub async fn by_subject(&self) -> Result<Vec<Arc<ActiveClaims>>> {
        let mut by_subject = Vec::new();
        for (subject, _) in self.subjects() {
            by_subject.push(self.knowledge.cached_claims(&subject.name).await?);
        }
        Ok(by_subject)
    }

    /// Each with whether the folder is one of its own.
    fn subjects(&self) -> Vec<(&Subject, bool)> {
        let is_always_given = |subject: &Subject| {
            let mut templates =
                subject.documents.iter().filter_map(|it| self.masters.templates.get(it));
            templates.any(|template| template.inject == Some(Inject::Always))
        };
        let subjects = self.masters.subjects.values().map(|it| (it, self.location.is_given(it)));
        subjects.filter(|&(subject, is_here)| is_here || is_always_given(subject)).collect()
    }
}
