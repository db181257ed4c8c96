//! Keeps SQLite in step with the vault. When no file has changed, nothing is written.

mod conflicts;
mod feedstocks;
mod reconcile;
mod withheld;

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{
        self, Arc, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use tokio::sync::{Mutex, watch};

use self::reconcile::Problems;
pub use self::reconcile::originals;
use super::{
    note::{Claim, Document, Parse, RenamedNotes, Status},
    vault::{
        Vault,
        scan::{self, Changes},
        stem,
    },
    watch::{Reliability, Watch},
};
use crate::{
    config::ConfigFile,
    fault::Warning,
    store::{
        Store,
        knowledge::{
            families,
            vault::{self as sql, ClaimFilter, ClaimRow, Folder, NoteRow},
            withheld::claims_among,
        },
    },
};

pub struct Index {
    store: Store,
    config: Arc<ConfigFile>,
    watch: Watch,
    /// Feedstocks have a watch of their own, since they are many and no hook needs them.
    feedstock_watch: Watch,
    invalidations: Invalidations,
    /// The problems that the last reconciliation found. Unset until one has run to its end.
    claims: Mutex<Option<Problems>>,
    /// Held while feedstocks are indexed. It is apart so that a hook never waits for that.
    feedstocks: Mutex<()>,
    /// The digest of the `[privacy]` keys, once the index is known to agree with it.
    applied_privacy: Mutex<Option<String>>,
    /// Set when a feedstock is withheld, since its claims must follow.
    must_settle_all: AtomicBool,
}

/// Which notes are looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ScanScope {
    Hints,
    Everything,
}

/// A claim, and the file that holds it.
#[derive(Clone, Debug)]
pub struct ClaimFile {
    pub path: PathBuf,
    pub claim: Claim,
}

impl TryFrom<ClaimRow> for ClaimFile {
    type Error = anyhow::Error;

    fn try_from(row: ClaimRow) -> Result<Self> {
        Ok(Self { path: row.path.into(), claim: serde_json::from_str(&row.content)? })
    }
}

impl Index {
    pub fn new(store: Store, config: Arc<ConfigFile>) -> Self {
        let cookies = store.folder().join("cookies");
        let feedstocks = |vault: &Vault| vec![vault.folder(Folder::Feedstocks)];
        Self {
            store,
            config,
            applied_privacy: Mutex::default(),
            must_settle_all: AtomicBool::default(),
            watch: Watch::new(cookies.join("notes"), Vault::injected_folders),
            feedstock_watch: Watch::new(cookies.join("feedstocks"), feedstocks),
            invalidations: Invalidations::default(),
            claims: Mutex::new(None),
            feedstocks: Mutex::new(()),
        }
    }

    /// Catches up with claims and documents, which is all that a reader needs.
    pub async fn refresh(&self, vault: &Vault) -> Result<()> {
        let reliability = self.watch.catch_up(vault).await?;
        self.catch_up(
            vault,
            if reliability == Reliability::Exact {
                ScanScope::Hints
            } else {
                ScanScope::Everything
            },
        )
        .await
    }

    /// Like [`Self::refresh`], but goes by hints even if they may be late. For a reader that
    /// looks again at the notes that it uses.
    pub async fn follow_hints(&self, vault: &Vault) -> Result<Reliability> {
        let reliability = self.watch.catch_up(vault).await?;
        let scope = if reliability == Reliability::Unreliable {
            ScanScope::Everything
        } else {
            ScanScope::Hints
        };
        self.catch_up(vault, scope).await.map(|()| reliability)
    }

    /// Catches up with notes that were seen to have changed.
    pub async fn refresh_paths(&self, vault: &Vault, paths: Vec<PathBuf>) -> Result<()> {
        self.watch.mark_changed(paths);
        self.catch_up(vault, ScanScope::Hints).await
    }

    /// What has changed since the last call.
    pub fn take_invalidation(&self) -> Option<Invalidation> {
        self.invalidations.take()
    }

    /// Tells of a change to something other than a claim.
    pub fn report_other_change(&self) {
        self.invalidations.report(Invalidation::Claims(Default::default()));
    }

    /// Catches up with everything, and retries writes that failed. Do this before changing notes.
    pub async fn refresh_all(&self, vault: &Vault) -> Result<()> {
        let recovered = vault.recover().await;
        let notes = async {
            self.claims.lock().await.take_if(|problems| problems.is_lagging);
            self.watch.retry().await;
            self.refresh(vault).await
        };
        let (feedstocks, notes) = tokio::join!(self.catch_up_with_feedstocks(vault), notes);
        feedstocks.and(notes)?;
        self.catch_up(vault, ScanScope::Hints).await?;
        recovered
    }

    /// Has the next refresh read every note, even if it looks unchanged.
    pub async fn invalidate_stamps(&self) -> Result<()> {
        sql::invalidate_stamps(&self.store).await?;
        self.distrust_hints();
        Ok(())
    }

    /// Has the next refresh look at every note, whatever the watches say.
    pub fn distrust_hints(&self) {
        self.distrust_hints_of_claims();
        self.feedstock_watch.mark_all_changed();
    }

    /// The same for claims and documents alone.
    pub fn distrust_hints_of_claims(&self) {
        self.watch.mark_all_changed();
    }

    pub fn generation(&self) -> watch::Receiver<u64> {
        self.watch.generation()
    }

    pub async fn claims(&self, filter: &ClaimFilter<'_>) -> Result<Vec<ClaimFile>> {
        sql::claims(&self.store, filter).await?.into_iter().map(ClaimFile::try_from).collect()
    }

    /// The documents that can be read, without conflict copies and those of withheld claims.
    pub async fn documents(&self) -> Result<Vec<(NoteRow, Document)>> {
        let (rows, _) = originals(sql::notes(&self.store, Folder::Documents).await?);
        let mut documents = Vec::new();
        for mut row in rows.into_values() {
            if let Some(content) = row.content.take() {
                documents.push((row, serde_json::from_str(&content)?));
            }
        }
        let cited = documents.iter().flat_map(|(_, it): &(_, Document)| &it.claims).collect_vec();
        let withheld = claims_among(&self.store, &cited).await?;
        documents.retain(|(_, it)| !it.claims.iter().any(|id| withheld.contains(id)));
        Ok(documents)
    }

    /// The notes that are broken, doubled or stuck, as of the last refresh.
    pub async fn warnings(&self) -> Result<Vec<Warning>> {
        let mut warnings = sql::broken_notes(&self.store).await?;
        warnings.extend(self.claims.lock().await.iter().flat_map(|it| it.warnings.clone()));
        Ok(warnings)
    }

    /// The claims that brew cannot take. They are a chore, not a fault, so searches leave them out.
    pub async fn subjectless(&self) -> Result<Vec<Warning>> {
        let advice = "this claim has no subject. Give it one in `stillroom review`, or add \
                      `subject: \"[[name]]\"` to it and run `stillroom brew`.";
        let paths = sql::paths_without_subject(&self.store, Status::Unbrewed.name()).await?;
        Ok(paths.iter().map(|path| Warning::new(path, advice)).collect())
    }

    async fn catch_up(&self, vault: &Vault, scope: ScanScope) -> Result<()> {
        self.apply_privacy(vault).await?;
        self.scan_and_settle(vault, scope).await
    }

    async fn scan_and_settle(&self, vault: &Vault, scope: ScanScope) -> Result<()> {
        if self.must_settle_all.load(Ordering::Relaxed) {
            self.claims.lock().await.take();
            self.must_settle_all.store(false, Ordering::Relaxed);
        }
        // With nothing to catch up with, there is no need to wait for somebody else's scan.
        let was_cut_short = || self.claims.try_lock().is_ok_and(|it| it.is_none());
        if scope == ScanScope::Hints && self.watch.hints().is_empty() && !was_cut_short() {
            return Ok(());
        }
        let mut problems = self.claims.lock().await;
        let hints = self.watch.hints();
        let among = hints.paths.as_deref().filter(|_| scope == ScanScope::Hints);
        let (mut claims, mut documents) = tokio::try_join!(
            self.scan(vault, Folder::Knowledge, among, |claim: &Claim| claim.id.clone()),
            self.scan(vault, Folder::Documents, among, Document::id),
        )?;
        let renamed_now: RenamedNotes = renamed_among(&claims).collect();
        if !claims.read.is_empty() || !documents.read.is_empty() {
            let known = sql::renamed_notes(&self.store).await?.into_iter();
            let mut renamed: RenamedNotes =
                known.map(|(path, id)| (stem(path.as_ref()), id)).collect();
            renamed.extend(renamed_now.clone());
            fill_rows(&mut claims, |claim| claim.resolve_links(&renamed))?;
            fill_rows(&mut documents, |document| document.resolve_links(&renamed))?;
        }
        self.read_feedstocks_of(vault, &claims).await?;
        if problems.is_none() || !claims.is_empty() || !documents.is_empty() {
            // If this is cancelled or fails, the next call settles everything.
            let earlier = problems.take();
            *problems = Some(self.reconcile(vault, claims, documents, earlier).await?);
        }
        // A master may have changed, and they are not indexed.
        self.report_other_change();
        self.watch.dismiss(&hints);
        drop(problems);
        if self.relink(renamed_now.into_keys().collect()).await? {
            Box::pin(self.scan_and_settle(vault, ScanScope::Hints)).await?;
        }
        Ok(())
    }

    /// Has the notes read again that linked to one of these names before any note had it.
    /// Says whether there are any.
    async fn relink(&self, names: Vec<String>) -> Result<bool> {
        if names.is_empty() {
            return Ok(false);
        }
        let paths = sql::invalidate_stamps_linking(&self.store, &names).await?;
        self.watch.mark_changed(paths.iter().map(PathBuf::from).collect());
        Ok(!paths.is_empty())
    }

    /// Scans a folder whose notes are kept whole in their rows: all of it, or only some paths.
    async fn scan<N: Parse + Send + 'static>(
        &self,
        vault: &Vault,
        folder: Folder,
        among: Option<&[PathBuf]>,
        id: fn(&N) -> String,
    ) -> Result<Changes<N>> {
        let mut changes = if let Some(paths) = among {
            let top = vault.folder(folder);
            let inside = paths.iter().filter(|path| path.starts_with(&top)).cloned().collect_vec();
            let names = inside.iter().map(|path| path.to_string_lossy().into()).collect_vec();
            let known = families::stamps_at(&self.store, &names).await?;
            vault.blocking(move |_| Ok(scan::changes_among(inside, known))).await?
        } else {
            let known = sql::stamps(&self.store, folder).await?;
            vault.blocking(move |vault| scan::changes(vault, folder, known)).await?
        };
        for (row, note) in &mut changes.read {
            if let Some(note) = note {
                row.id = id(note);
            }
        }
        Ok(changes)
    }
}

/// The file name and id of each note that was read and is not named after its id.
fn renamed_among<N>(changes: &Changes<N>) -> impl Iterator<Item = (String, String)> {
    let whole = changes.read.iter().filter(|(_, note)| note.is_some());
    whole.map(|(row, _)| (stem(row.path.as_ref()), row.id.clone())).filter(|(name, id)| name != id)
}

/// Gives each row the content of its note, once `resolve` has seen to the links.
fn fill_rows<N: Serialize>(changes: &mut Changes<N>, resolve: impl Fn(&mut N)) -> Result<()> {
    for (row, note) in &mut changes.read {
        if let Some(note) = note {
            resolve(note);
            row.content = Some(serde_json::to_string(note)?);
        }
    }
    Ok(())
}

/// Beyond this many, deriving everything again costs no more.
const MAX_CLAIMS: usize = 1_000;

/// What has changed in the index, for whoever caches something that is derived from it.
pub enum Invalidation {
    /// These claims changed, and any document or master may have.
    Claims(BTreeSet<String>),
    Everything,
}

#[derive(Default)]
pub struct Invalidations(sync::Mutex<Option<Invalidation>>);

impl Invalidations {
    pub fn report(&self, invalidation: Invalidation) {
        let mut pending = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *pending = Some(
            match (pending.take().unwrap_or(Invalidation::Claims(BTreeSet::new())), invalidation) {
                (Invalidation::Claims(mut old), Invalidation::Claims(new))
                    if old.len() + new.len() <= MAX_CLAIMS =>
                {
                    old.extend(new);
                    Invalidation::Claims(old)
                }
                _ => Invalidation::Everything,
            },
        );
    }

    pub fn take(&self) -> Option<Invalidation> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}
