//! Keeps SQLite in step with the vault. When no file has changed, nothing is written.

mod settle;

use std::{collections::HashMap, path::PathBuf};

use anyhow::Result;
use chrono::Utc;
use serde::Serialize;
use sqlx::SqliteConnection;
use tokio::sync::Mutex;

pub use self::settle::originals;
use self::settle::{Settled, settle};
use super::{
    note::{Claim, Document, Parse, Sections, Status},
    vault::{
        Vault,
        scan::{self, Changes},
    },
};
use crate::{
    fault::Warning,
    files::Entry,
    search::{self, terms},
    stamp::Stamp,
    store::{
        Store,
        turns::{self, Feedstock},
        vault::{self as sql, ClaimFilter, ClaimKeys, ClaimRow, Folder, NoteRow},
    },
};

/// A large vault is indexed in steps, so that other writers get their turn.
const FEEDSTOCKS_PER_TRANSACTION: usize = 200;

pub struct Index {
    store: Store,
    /// What the last reconciliation found odd. Unset until one has run to its end.
    claims: Mutex<Option<Vec<Warning>>>,
    /// Held while feedstocks are indexed. It is apart so that a hook never waits for that.
    feedstocks: Mutex<()>,
}

/// A claim, and the file that holds it.
#[derive(Clone, Debug)]
pub struct Filed {
    pub path: PathBuf,
    pub claim: Claim,
}

impl TryFrom<ClaimRow> for Filed {
    type Error = anyhow::Error;

    fn try_from(row: ClaimRow) -> Result<Self> {
        Ok(Self { path: row.path.into(), claim: serde_json::from_str(&row.content)? })
    }
}

impl Index {
    pub fn new(store: Store) -> Self {
        Self { store, claims: Mutex::new(None), feedstocks: Mutex::new(()) }
    }

    /// Catches up with claims and documents, which is all that a reader needs.
    pub async fn refresh(&self, vault: &Vault) -> Result<()> {
        let mut oddities = self.claims.lock().await;
        let (claims, documents) = tokio::try_join!(
            self.scan(vault, Folder::Knowledge, |claim: &Claim| claim.id.clone()),
            self.scan(vault, Folder::Documents, Document::id),
        )?;
        if oddities.is_some() && claims.is_empty() && documents.is_empty() {
            return Ok(());
        }
        // If this is cancelled or fails from here on, the next call starts it again.
        *oddities = None;
        let Settled { filed, edits, mut warnings } = settle(
            self.notes_after(Folder::Knowledge, &claims).await?,
            self.notes_after(Folder::Documents, &documents).await?,
            Utc::now(),
        )?;
        self.save(&claims, &documents, &filed).await?;
        // The index has the right statuses already, so a vault that cannot be written still works.
        if let Err(error) = vault.try_commit(edits).await {
            warnings
                .push(Warning::new("", format!("some notes lag behind their status: {error:#}")));
        }
        *oddities = Some(warnings);
        Ok(())
    }

    /// Catches up with everything, and retries writes that failed. Do this before changing notes.
    pub async fn refresh_all(&self, vault: &Vault) -> Result<()> {
        let recovered = vault.recover().await;
        {
            let _indexing = self.feedstocks.lock().await;
            let known = sql::stamps(&self.store, Folder::Feedstocks).await?;
            let changes =
                vault.blocking(|vault| scan::changes(vault, Folder::Feedstocks, known)).await?;
            self.save_feedstocks(changes).await?;
        }
        *self.claims.lock().await = None;
        self.refresh(vault).await?;
        recovered
    }

    /// Indexes feedstocks that were just written, without a walk over all the others.
    pub async fn refresh_feedstocks(&self, vault: &Vault, paths: Vec<PathBuf>) -> Result<()> {
        let _indexing = self.feedstocks.lock().await;
        let load = |path: PathBuf| scan::load(Entry { stamp: Stamp::read(&path), path });
        let read = vault.blocking(move |_| Ok(paths.into_iter().map(load).collect())).await?;
        self.save_feedstocks(Changes { read, removed: Vec::new() }).await
    }

    pub async fn claims(&self, filter: &ClaimFilter<'_>) -> Result<Vec<Filed>> {
        sql::claims(&self.store, filter).await?.into_iter().map(Filed::try_from).collect()
    }

    /// The notes that are broken, doubled or stuck, as of the last refresh.
    pub async fn warnings(&self) -> Result<Vec<Warning>> {
        let mut warnings = sql::broken_notes(&self.store).await?;
        warnings.extend(self.claims.lock().await.iter().flatten().cloned());
        Ok(warnings)
    }

    /// The claims that brew cannot take. They are a chore, not a fault, so searches leave them out.
    pub async fn subjectless(&self) -> Result<Vec<Warning>> {
        let advice = "this claim has no subject. Add `subject: \"[[name]]\"` to it and run \
                      `stillroom brew`, or delete it.";
        let paths = sql::paths_without_subject(&self.store, Status::Unbrewed.name()).await?;
        Ok(paths.iter().map(|path| Warning::new(path, advice)).collect())
    }

    /// Scans a folder whose notes are kept whole in their rows.
    async fn scan<N: Parse + Serialize + Send + 'static>(
        &self,
        vault: &Vault,
        folder: Folder,
        id: fn(&N) -> String,
    ) -> Result<Changes<N>> {
        let known = sql::stamps(&self.store, folder).await?;
        let mut changes = vault.blocking(move |vault| scan::changes(vault, folder, known)).await?;
        for (row, note) in &mut changes.read {
            if let Some(note) = note {
                row.id = id(note);
                row.content = Some(serde_json::to_string(note)?);
            }
        }
        Ok(changes)
    }

    /// A folder's rows as they will be once `changes` are saved.
    async fn notes_after<N>(&self, folder: Folder, changes: &Changes<N>) -> Result<Vec<NoteRow>> {
        let old = sql::notes(&self.store, folder).await?;
        let rows = old.into_iter().chain(changes.read.iter().map(|(row, _)| row.clone()));
        let mut rows: HashMap<_, _> = rows.map(|row| (row.path.clone(), row)).collect();
        for path in &changes.removed {
            rows.remove(path);
        }
        Ok(rows.into_values().collect())
    }

    /// Notes and the claims derived from them commit together, so neither is ever ahead.
    async fn save(
        &self,
        claims: &Changes<Claim>,
        documents: &Changes<Document>,
        filed: &[Filed],
    ) -> Result<()> {
        let old = sql::claims(&self.store, &ClaimFilter::default()).await?;
        let mut gone: HashMap<_, _> = old.into_iter().map(|row| (row.id.clone(), row)).collect();
        let mut changed = Vec::new();
        for Filed { path, claim } in filed {
            let path = path.to_string_lossy().into_owned();
            let row =
                ClaimRow { id: claim.id.clone(), path, content: serde_json::to_string(claim)? };
            if gone.remove(&claim.id).as_ref() != Some(&row) {
                changed.push((row, claim));
            }
        }
        if claims.is_empty() && documents.is_empty() && changed.is_empty() && gone.is_empty() {
            return Ok(());
        }
        let mut db = self.store.write().await?;
        save_notes(&mut db, Folder::Knowledge, claims).await?;
        save_notes(&mut db, Folder::Documents, documents).await?;
        for id in gone.keys() {
            sql::remove_claim(&mut db, id).await?;
        }
        for (row, claim) in changed {
            sql::put_claim(&mut db, &row, keys(claim)).await?;
        }
        Ok(db.commit().await?)
    }

    async fn save_feedstocks(&self, changes: Changes<Feedstock>) -> Result<()> {
        for paths in changes.removed.chunks(FEEDSTOCKS_PER_TRANSACTION) {
            let mut db = self.store.write().await?;
            for path in paths {
                sql::remove_note(&mut db, path).await?;
                let keys = turns::remove_feedstock(&mut db, path).await?;
                search::turns::reindex(&mut db, &keys).await?;
            }
            db.commit().await?;
        }
        for notes in changes.read.chunks(FEEDSTOCKS_PER_TRANSACTION) {
            let mut db = self.store.write().await?;
            for (row, feedstock) in notes {
                sql::put_note(&mut db, Folder::Feedstocks, row).await?;
                // The turn of a broken feedstock keeps what the note said when it was whole.
                if let Some(feedstock) = feedstock {
                    let key = turns::put_feedstock(&mut db, &row.path, feedstock).await?;
                    search::turns::reindex(&mut db, &[key]).await?;
                }
            }
            db.commit().await?;
        }
        Ok(())
    }
}

async fn save_notes<N>(
    db: &mut SqliteConnection,
    folder: Folder,
    changes: &Changes<N>,
) -> Result<()> {
    for path in &changes.removed {
        sql::remove_note(db, path).await?;
    }
    for (row, _) in &changes.read {
        sql::put_note(db, folder, row).await?;
    }
    Ok(())
}

fn keys(claim: &Claim) -> ClaimKeys<'_> {
    let labels = [&claim.kind].into_iter().chain(&claim.subject).chain(&claim.supersedes);
    let labels = itertools::join(labels, "\n");
    // Evidence is left out here, since parts of its ids and samples would match by chance.
    let Sections { statement, rationale, .. } = claim.sections();
    let folded = [statement, rationale, &labels].join("\n");
    let rest = format!("{}\n{labels}", claim.body);
    ClaimKeys {
        folded: folded.to_lowercase(),
        status: claim.status().name(),
        subject: claim.subject.as_deref(),
        kind: &claim.kind,
        updated: claim.updated,
        feedstocks: &claim.feedstocks,
        text: [statement, &rest].map(|text| terms::indexable(text).into_owned()),
    }
}
