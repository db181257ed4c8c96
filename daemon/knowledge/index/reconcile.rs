//! Takes changed claims and documents into the index. Only the changed claims and their families
//! are settled again, so the cost of an edit does not grow with the vault.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;
use sqlx::SqliteConnection;
use stillroom::time::Time;

use super::{ClaimFile, Index, Invalidation};
use crate::{
    digest,
    fault::Warning,
    fs::conflicts,
    knowledge::{
        self,
        claims::{
            lifecycle::{self, Claims},
            staleness,
        },
        distill::documents,
        note::{Claim, Document, Status},
        vault::{Edit, Vault, scan::Changes, stem},
    },
    search::notes::{self, Kind},
    store::knowledge::{
        families,
        vault::{self as sql, ClaimKeys, ClaimRow, Folder, NoteRow},
    },
};

/// The whole vault is settled in steps, which bounds the memory that it takes.
const CLAIMS_PER_STEP: usize = 250;

/// What went wrong while claims were settled.
#[derive(Default)]
pub struct Problems {
    pub warnings: Vec<Warning>,
    /// Some notes could not be brought in line with their status.
    pub is_lagging: bool,
}

/// One reconciliation, as far as it has come.
#[derive(Default)]
struct Pass {
    settled: BTreeSet<String>,
    edits: Vec<Edit>,
    warnings: Vec<Warning>,
}

impl Index {
    /// With no `earlier` problems to go on from, every claim is settled.
    pub(super) async fn reconcile(
        &self,
        vault: &Vault,
        claims: Changes<Claim>,
        documents: Changes<Document>,
        earlier: Option<Problems>,
    ) -> Result<Problems> {
        if earlier.is_none() {
            // A cancelled pass may have committed changes without invalidating the cache.
            self.invalidations.report(Invalidation::Everything);
        }
        let earlier = earlier.filter(|it| !it.is_lagging);
        let is_whole = earlier.is_none();
        let mut pass = Pass { warnings: earlier.unwrap_or_default().warnings, ..Pass::default() };

        let paths = claims.paths().cloned().collect_vec();
        let former = families::stamps_at(&self.store, &paths).await?;
        let mut ids: BTreeSet<_> = former.into_iter().map(|row| row.id).collect();
        for (row, claim) in &claims.read {
            let linked = claim.iter().flat_map(|it| it.supersedes.iter().chain(&it.superseded_by));
            ids.extend(linked.chain([&row.id]).cloned());
        }
        let document_rows = sql::stamps(&self.store, Folder::Documents).await?;
        self.step(&mut pass, ids, claims, (document_rows, documents)).await?;

        if is_whole {
            for rows in sql::stamps(&self.store, Folder::Knowledge).await?.chunks(CLAIMS_PER_STEP) {
                let ids = rows.iter().map(|row| &row.id).filter(|id| !pass.settled.contains(*id));
                let ids = ids.cloned().collect();
                self.step(&mut pass, ids, Changes::default(), Default::default()).await?;
            }
        }
        let Pass { edits, mut warnings, .. } = pass;
        // The index has the right statuses already, so a vault that cannot be written still works.
        let lag = vault.try_commit(edits).await.err();
        warnings.extend(lag.iter().map(|error| {
            Warning::new("", format!("some notes lag behind their status: {error:#}"))
        }));
        Ok(Problems { warnings, is_lagging: lag.is_some() })
    }

    /// Settles the families of `ids`, which must cover the claims that changed. Notes and the
    /// claims derived from them commit together, so neither is ever ahead.
    async fn step(
        &self,
        pass: &mut Pass,
        mut ids: BTreeSet<String>,
        claims: Changes<Claim>,
        (document_rows, documents): (Vec<NoteRow>, Changes<Document>),
    ) -> Result<()> {
        let claim_rows = families::notes(&self.store, &ids).await?;
        ids.extend(claim_rows.iter().map(|row| row.id.clone()));
        let revisited: BTreeSet<_> =
            claim_rows.iter().chain(&document_rows).map(|it| &it.path).collect();
        pass.warnings.retain(|warning| !revisited.contains(&warning.path));
        let Settled { mut filed, edits, warnings } = derive_statuses(
            after(claim_rows, &claims),
            after(document_rows, &documents),
            Utc::now(),
        )?;
        self.withhold_claims(&mut filed).await?;

        let old = families::claims(&self.store, &ids).await?;
        let mut gone: HashMap<_, _> = old.into_iter().map(|row| (row.id.clone(), row)).collect();
        let mut changed = Vec::new();
        for ClaimFile { path, claim } in &filed {
            let path = path.to_string_lossy().into_owned();
            let row =
                ClaimRow { id: claim.id.clone(), path, content: serde_json::to_string(claim)? };
            if gone.remove(&claim.id).as_ref() != Some(&row) {
                changed.push((row, claim));
            }
        }
        if !(claims.is_empty() && documents.is_empty() && changed.is_empty() && gone.is_empty()) {
            let mut db = self.store.write().await?;
            save_notes(&mut db, Folder::Knowledge, &claims).await?;
            save_notes(&mut db, Folder::Documents, &documents).await?;
            for id in gone.keys() {
                sql::remove_claim(&mut db, id).await?;
            }
            for (row, claim) in &changed {
                sql::put_claim(&mut db, row, keys(claim)).await?;
            }
            let entries = changed.iter().map(|(_, claim)| knowledge::query::claims::entry(claim));
            notes::put(&mut db, Kind::Claim, &entries.collect_vec()).await?;
            let entries = knowledge::query::documents::entries(&documents.read);
            notes::put(&mut db, Kind::Document, &entries).await?;
            db.commit().await?;
            let ids = changed.iter().map(|(row, _)| &row.id).chain(gone.keys());
            self.invalidations.report(Invalidation::Claims(ids.cloned().collect()));
            self.watch.announce();
        }
        pass.settled.extend(ids);
        pass.edits.extend(edits);
        pass.warnings.extend(warnings);
        Ok(())
    }
}

fn keys(claim: &Claim) -> ClaimKeys<'_> {
    ClaimKeys {
        status: claim.status().name(),
        subject: claim.subject.as_deref(),
        kind: &claim.kind,
        updated: claim.updated,
        wording: digest::number(claim.wording()),
        digest: documents::text_digest(claim),
        names: staleness::names(claim.sections()),
        feedstocks: &claim.feedstocks,
    }
}

/// Rows as they will be once `changes` are saved.
fn after<N>(old: Vec<NoteRow>, changes: &Changes<N>) -> Vec<NoteRow> {
    let rows = old.into_iter().chain(changes.read.iter().map(|(row, _)| row.clone()));
    let mut rows: HashMap<_, _> = rows.map(|row| (row.path.clone(), row)).collect();
    for path in &changes.removed {
        rows.remove(path);
    }
    rows.into_values().collect()
}

async fn save_notes<N>(
    db: &mut SqliteConnection,
    folder: Folder,
    changes: &Changes<N>,
) -> Result<()> {
    for path in &changes.removed {
        sql::remove_note(db, path).await?;
    }
    let rows = changes.read.iter().map(|(row, _)| row).collect_vec();
    Ok(sql::put_notes(db, folder, &rows).await?)
}

const EARLY_APPROVAL: &str = "this approval counts once `stillroom brew` has seen the claim.";

pub struct Settled {
    pub filed: Vec<ClaimFile>,
    /// What would bring the notes in line with `filed`.
    pub edits: Vec<Edit>,
    pub warnings: Vec<Warning>,
}

pub fn derive_statuses(
    claims: Vec<NoteRow>,
    documents: Vec<NoteRow>,
    now: Time,
) -> Result<Settled> {
    let (rows, mut warnings) = originals(claims);
    warnings.extend(originals(documents).1);

    let (mut written, mut unreadable) = (Claims::new(), BTreeSet::new());
    for (id, row) in &rows {
        if let Some(content) = &row.content {
            written.insert(id.clone(), serde_json::from_str(content)?);
        } else {
            unreadable.insert(id.clone());
        }
    }
    let mut settled = written.clone();
    let broken_links = lifecycle::reconcile(&mut settled, &unreadable, now);
    warnings.extend(
        broken_links.into_iter().map(|broken| Warning::new(&rows[&broken.id].path, broken.reason)),
    );

    let (mut filed, mut edits) = (Vec::new(), Vec::new());
    for (before, claim) in written.into_values().zip(settled.into_values()) {
        let path = PathBuf::from(&rows[&claim.id].path);
        if claim.approved && claim.status() == Status::Unbrewed {
            warnings.push(Warning::new(&path, EARLY_APPROVAL));
        }
        if before != claim {
            edits.push(Edit::note(path.clone(), Some(before), Some(claim.clone())));
        }
        filed.push(ClaimFile { path, claim });
    }
    Ok(Settled { filed, edits, warnings })
}

/// Picks one note for each id, and warns of the others.
///
/// Sync tools name a conflict copy by adding to the original's name. A broken original still
/// wins, and a numbered copy never does, so that an approval in a copy cannot take effect.
pub fn originals(mut rows: Vec<NoteRow>) -> (BTreeMap<String, NoteRow>, Vec<Warning>) {
    rows.sort_by_cached_key(|row| {
        (stem(Path::new(&row.path)) != row.id, row.path.len(), row.path.clone())
    });
    let (mut originals, mut warnings) = (BTreeMap::<_, NoteRow>::new(), Vec::new());
    for row in rows {
        if let Some(original) = originals.get(&row.id) {
            let reason =
                format!("it is ignored as a copy of {}. Keep one of the two.", original.path);
            warnings.push(Warning::new(row.path, reason));
        } else if is_numbered_copy(&row) {
            warnings.push(Warning::new(row.path, conflicts::IGNORED));
        } else {
            originals.insert(row.id.clone(), row);
        }
    }
    (originals, warnings)
}

/// A claim's file is named after its id, and a document's after the last part of its id.
fn is_numbered_copy(row: &NoteRow) -> bool {
    conflicts::unnumbered(&stem(Path::new(&row.path))) == row.id.rsplit('/').next()
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::{fs::stamp::Stamp, knowledge::Claim};

    fn row(name: &str, claim: Option<&Claim>) -> NoteRow {
        let content = claim.map(|claim| serde_json::to_string(claim).unwrap());
        NoteRow {
            path: format!("/v/{name}.md"),
            stamp: Stamp::default(),
            id: "a".into(),
            problem: None,
            content,
        }
    }

    #[test]
    fn an_approval_in_a_conflict_copy_never_counts() {
        let [pending, active] =
            [Status::Pending, Status::Active].map(|it| Claim::example("a", it, "x"));
        for original in [Some(&pending), None] {
            let rows = vec![row("a 2", Some(&active)), row("a", original)];
            let settled = derive_statuses(rows, Vec::new(), Time::UNIX_EPOCH).unwrap();
            assert_eq!(settled.filed.first().map(|filed| &filed.claim), original);
            assert_eq!(settled.warnings[0].path, "/v/a 2.md");
        }
    }
}
