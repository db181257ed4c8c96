//! Keeps what injections derive from the index, until the index reports a change.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;

use tokio::{
    sync::{Mutex, MutexGuard},
    time::Instant,
};

use super::{ActiveClaims, Candidate, SubjectOpening, file_links::FileLinks};
use crate::{
    knowledge::{
        ClaimFile, Exported, Knowledge,
        index::Invalidation,
        vault::{Masters, Vault},
    },
    search::relevance::Tokenizer,
    store::knowledge::families,
};

/// Claims are read in steps, which bounds the memory that it takes.
const CLAIMS_PER_STEP: u32 = 500;
/// Indexing a log does not invalidate the cache, so links that come from logs expire.
const LOGGED_LINKS_LAST: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Cache(Mutex<Contents>);

#[derive(Default)]
pub(super) struct Contents {
    masters: Option<Arc<Masters>>,

    /// By subject, as are the links.
    by_subject: HashMap<String, Arc<ActiveClaims>>,
    links: HashMap<String, (Instant, Arc<FileLinks>)>,
    /// By subject, whether the folder is one of its own, and the exported claims that the agent
    /// already reads.
    pub openings: HashMap<(String, bool, Exported), Arc<SubjectOpening>>,
}

impl Knowledge {
    pub(super) async fn cached_masters(&self, vault: &Vault) -> Result<Arc<Masters>> {
        let mut contents = self.cached().await?;
        if let Some(masters) = &contents.masters {
            return Ok(Arc::clone(masters));
        }
        Ok(Arc::clone(contents.masters.insert(Arc::new(vault.masters().await?))))
    }

    pub(super) async fn cached_claims(&self, subject: &str) -> Result<Arc<ActiveClaims>> {
        self.claims_in(&mut *self.cached().await?, subject).await
    }

    pub(super) async fn cached_links(&self, subject: &str) -> Result<Arc<FileLinks>> {
        let mut contents = self.cached().await?;
        contents.links.retain(|_, (read_at, _)| read_at.elapsed() < LOGGED_LINKS_LAST);
        if let Some((_, links)) = contents.links.get(subject) {
            return Ok(Arc::clone(links));
        }
        let claims = self.claims_in(&mut contents, subject).await?;
        let links =
            Arc::new(FileLinks::new(claims, &families::cited_edits(&self.store, subject).await?));
        contents.links.insert(subject.to_owned(), (Instant::now(), Arc::clone(&links)));
        Ok(links)
    }

    pub(super) async fn claims_in(
        &self,
        contents: &mut Contents,
        subject: &str,
    ) -> Result<Arc<ActiveClaims>> {
        if let Some(claims) = contents.by_subject.get(subject) {
            return Ok(Arc::clone(claims));
        }
        let (mut candidates, mut tokenizer) = (Vec::<Candidate>::new(), Tokenizer::default());
        loop {
            let after = candidates.last().map_or("", |candidate| &candidate.id);
            let rows =
                families::active_claims(&self.store, subject, after, CLAIMS_PER_STEP).await?;
            if rows.is_empty() {
                break;
            }
            for row in rows {
                candidates.push(Candidate::new(&ClaimFile::try_from(row)?.claim, &mut tokenizer));
            }
        }
        let mut claims = ActiveClaims::default();
        claims.revise(&BTreeSet::new(), candidates);
        Ok(Arc::clone(contents.by_subject.entry(subject.to_owned()).or_insert(Arc::new(claims))))
    }

    /// The contents, without what the index has invalidated. If this is cancelled, they are empty.
    pub(super) async fn cached(&self) -> Result<MutexGuard<'_, Contents>> {
        let mut contents = self.cache.0.lock().await;
        if let Some(invalidation) = self.index.take_invalidation() {
            let Contents { by_subject, .. } = std::mem::take(&mut *contents);
            if let Invalidation::Claims(changed) = invalidation {
                contents.by_subject = self.revised(by_subject, &changed).await?;
            }
        }
        Ok(contents)
    }

    async fn revised(
        &self,
        mut by_subject: HashMap<String, Arc<ActiveClaims>>,
        changed: &BTreeSet<String>,
    ) -> Result<HashMap<String, Arc<ActiveClaims>>> {
        if changed.is_empty() || by_subject.is_empty() {
            return Ok(by_subject);
        }
        let claims = self.active(changed).await?;
        let mut tokenizer = Tokenizer::default();
        for (subject, cached) in &mut by_subject {
            let own = claims.iter().filter(|claim| claim.subject.as_ref() == Some(subject));
            let added = own.map(|claim| Candidate::new(claim, &mut tokenizer)).collect();
            Arc::make_mut(cached).revise(changed, added);
        }
        Ok(by_subject)
    }
}
