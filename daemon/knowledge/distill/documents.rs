//! A subject's documents beside its active claims, and where the two have drifted apart.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use stillroom::time::Time;

use crate::{
    digest,
    knowledge::{
        Claim, Knowledge, Status, index,
        note::{Document, Template},
        vault::Vault,
    },
    store::{
        Store,
        knowledge::{
            distillations,
            vault::{self as sql, ClaimFilter, Folder, NoteRow},
        },
    },
};

#[derive(Default)]
pub struct SubjectDocuments {
    pub subject: String,
    /// The active ones, the most recently changed first.
    pub claims: Vec<Claim>,
    pub slots: Vec<DocumentSlot>,
}

/// One template's document, which may not exist yet.
pub struct DocumentSlot {
    pub template: Template,
    /// Relative to the vault.
    pub source: PathBuf,
    /// As the note stood when it was indexed, if there is one.
    pub note: Option<NoteRow>,
    pub document: Option<Document>,
    /// Why there is no document, although there is a file.
    pub problem: Option<String>,
    pub last: Distillation,
}

/// What the last distill of a document saw.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Distillation {
    /// Of the template, the subject and the guides.
    pub fingerprint: String,
    pub cited: Marks,
    pub passed_over: Marks,
    /// A checksum of each line that it wrote, by which the user's own lines are known.
    #[serde(default)]
    pub lines: BTreeSet<u32>,
}

/// A digest of each claim's text, by id.
pub type Marks = BTreeMap<String, String>;

/// A digest of a claim's type, statement and rationale, to tell when it has been reworded.
pub fn text_digest(claim: &Claim) -> String {
    let sections = claim.sections();
    digest::short([&claim.kind, sections.statement, sections.rationale].join("\0"))
}

impl SubjectDocuments {
    /// A document's text, if every claim under it is still active and says what it did.
    pub fn current_text<'a>(&self, slot: &'a DocumentSlot) -> Option<&'a str> {
        let document = slot.document.as_ref()?;
        let is_unedited = |claim: &&Claim| {
            slot.last.cited.get(&claim.id).is_none_or(|it| *it == text_digest(claim))
        };
        let standing = self.cited(slot).filter(is_unedited).count();
        (standing == document.claims.len()).then_some(&document.body)
    }

    /// The active claims that a document cites.
    pub fn cited(&self, slot: &DocumentSlot) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(|claim| slot.cites(claim))
    }

    /// The active claims that are in none of the documents, and that a distill might yet add.
    pub fn undistilled(&self) -> impl Iterator<Item = &Claim> {
        self.claims
            .iter()
            .filter(|claim| is_undistilled(&self.slots, &claim.id, || text_digest(claim)))
    }
}

fn is_undistilled(slots: &[DocumentSlot], id: &str, digest: impl Fn() -> String) -> bool {
    let cites =
        |slot: &DocumentSlot| slot.document.as_ref().is_some_and(|it| it.claims.contains(id));
    let passed_over =
        |slot: &DocumentSlot| slot.last.passed_over.get(id).is_some_and(|it| *it == digest());
    !slots.iter().any(cites) && (slots.is_empty() || !slots.iter().all(passed_over))
}

impl DocumentSlot {
    pub fn cites(&self, claim: &Claim) -> bool {
        self.document.as_ref().is_some_and(|document| document.claims.contains(&claim.id))
    }

    pub fn passed_over(&self, claim: &Claim) -> bool {
        self.last.passed_over.get(&claim.id).is_some_and(|it| *it == text_digest(claim))
    }
}

fn active_in(subject: &str) -> ClaimFilter<'_> {
    let statuses = Some(vec![Status::Active.name()]);
    ClaimFilter { statuses, subject: Some(subject), ..ClaimFilter::default() }
}

impl Knowledge {
    pub async fn subject_documents(
        &self,
        vault: &Vault,
        subject: &str,
        templates: Vec<Template>,
    ) -> Result<SubjectDocuments> {
        let slots = self.slots(vault, subject, templates).await?;
        let claims = if slots.is_empty() {
            Vec::new()
        } else {
            self.index.claims(&active_in(subject)).await?
        };
        let claims = claims.into_iter().map(|it| it.claim).collect();
        Ok(SubjectDocuments { subject: subject.to_owned(), slots, claims })
    }

    /// When each of a subject's undistilled claims last changed. It reads no claim's text.
    pub(in crate::knowledge) async fn undistilled_times(
        &self,
        vault: &Vault,
        subject: &str,
        templates: Vec<Template>,
    ) -> Result<Vec<Time>> {
        let slots = self.slots(vault, subject, templates).await?;
        if slots.is_empty() {
            return Ok(Vec::new());
        }
        let claims = sql::claim_digests(&self.store, &active_in(subject)).await?.into_iter();
        let waiting = claims.filter(|(id, mark, _)| is_undistilled(&slots, id, || mark.clone()));
        Ok(waiting.map(|(.., updated)| Time::from_timestamp_nanos(updated)).collect())
    }

    async fn slots(
        &self,
        vault: &Vault,
        subject: &str,
        templates: Vec<Template>,
    ) -> Result<Vec<DocumentSlot>> {
        try_join_all(templates.into_iter().map(|it| self.slot(vault, subject, it))).await
    }

    pub async fn slot(
        &self,
        vault: &Vault,
        subject: &str,
        template: Template,
    ) -> Result<DocumentSlot> {
        // The user may have moved or renamed the note, or its subject.
        let (id, usual) =
            (format!("{subject}/{}", template.name), vault.document_path(subject, &template));
        let notes = sql::document_notes(&self.store, &id, &usual.to_string_lossy()).await?;
        let at_usual = notes.iter().find(|note| Path::new(&note.path) == usual).cloned();
        let mut note = at_usual
            .or_else(|| index::originals(notes).0.remove(&id).filter(|it| it.problem.is_none()));
        let path = note.as_ref().map_or(usual, |note| note.path.clone().into());
        let (content, problem) =
            note.as_mut().map_or((None, None), |it| (it.content.take(), it.problem.clone()));
        // By its place in the vault, so that moving the vault costs no new distill.
        let source = vault.relative(&path).to_owned();
        let last = distillations::last(&self.store, &source.to_string_lossy()).await?;
        Ok(DocumentSlot {
            template,
            source,
            note,
            document: content.as_deref().map(serde_json::from_str).transpose()?,
            problem,
            last: last.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default(),
        })
    }
}

#[cfg(test)]
impl SubjectDocuments {
    /// The subject `app`, just after a distill that cited all of `claims` in a document `body`.
    pub fn example(claims: Vec<Claim>, body: &str) -> Self {
        use crate::knowledge::note::Parse;
        let template = include_str!("../../../prompts/masters/templates/decisions.md");
        let cited: Marks =
            claims.iter().map(|claim| (claim.id.clone(), text_digest(claim))).collect();
        let (subject, ids) = ("app".to_owned(), cited.keys().cloned().collect());
        let document = Document {
            subject: subject.clone(),
            template: "decisions".into(),
            claims: ids,
            body: body.into(),
            spellings: Default::default(),
        };
        let slot = DocumentSlot {
            template: Template::parse("decisions", template).unwrap(),
            source: "documents/app/decisions.md".into(),
            note: None,
            document: Some(document),
            problem: None,
            last: Distillation { cited, ..Distillation::default() },
        };
        Self { subject, claims, slots: vec![slot] }
    }
}

/// Fails if a claim that `document` cites may still stand, but is out of sight.
pub async fn ensure_readable(store: &Store, vault: &Vault, document: &Document) -> Result<()> {
    let folder = vault.folder(Folder::Knowledge);
    ensure!(
        tokio::fs::try_exists(&folder).await?,
        "{} is gone. Restore it, or create it empty to withdraw every claim",
        folder.display()
    );
    let (notes, _) = index::originals(sql::stamps(store, Folder::Knowledge).await?);
    let closed_folder = notes.values().find(|row| is_folder(row));
    for id in &document.claims {
        if let Some(NoteRow { path, problem: Some(problem), .. }) = notes.get(id).or(closed_folder)
        {
            bail!("cannot read {path}: {problem}. Mend it, or delete it to withdraw {id}");
        }
    }
    Ok(())
}

/// A folder has a row only when it cannot be listed.
fn is_folder(row: &NoteRow) -> bool {
    Path::new(&row.path).extension().is_none_or(|it| !it.eq_ignore_ascii_case("md"))
}
