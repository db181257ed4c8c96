//! Searches the documents.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use stillroom::time::Time;

use crate::{
    knowledge::{Knowledge, Status, note::Document},
    search::{
        Filter, Found, Query,
        excerpt::{Excerpt, Excerpter},
        notes::{self, Entry, Kind},
    },
    store::{
        knowledge::vault::{self as sql, NoteRow},
        nanos,
    },
};

#[derive(Clone)]
pub struct FiledDocument {
    pub document: Document,
    pub path: String,
    pub modified: Time,
    /// Whether it cites a claim that is no longer active.
    pub is_outdated: bool,
}

/// Those that pass a filter. Documents are few, so all are read.
struct Admitted(Vec<FiledDocument>);

impl Knowledge {
    pub async fn search_documents(
        &self,
        query: &Query,
        filter: &Filter,
    ) -> Result<Found<FiledDocument>> {
        self.index.refresh(&self.vault()).await?;
        let documents = self.index.documents().await?;
        let mut active = HashSet::new();
        if !documents.is_empty() {
            active.extend(sql::ids_with(&self.store, Status::Active.name()).await?);
        }
        let subjects = self.subjects_here(filter).await?;
        let passes = |document: &Document| {
            filter.subject.as_ref().is_none_or(|it| *it == document.subject)
                && subjects.as_ref().is_none_or(|it| it.contains(&document.subject))
                && filter.template.as_ref().is_none_or(|it| *it == document.template)
        };
        let mut admitted = Vec::new();
        for (row, document) in documents {
            if passes(&document) {
                let is_outdated = !document.claims.iter().all(|id| active.contains(id));
                let modified = row.stamp.modified();
                admitted.push(FiledDocument { document, path: row.path, modified, is_outdated });
            }
        }
        let mut found = notes::search(&self.store, query, &Admitted(admitted)).await?;
        found.warnings.extend(self.index.warnings().await?);
        Ok(found)
    }
}

impl notes::Collection for Admitted {
    const KIND: Kind = Kind::Document;
    type Note = FiledDocument;

    async fn admit(&self, among: Option<&[String]>) -> Result<Vec<(String, i64)>> {
        let asked = self.0.iter().filter(|it| among.is_none_or(|paths| paths.contains(&it.path)));
        Ok(asked.map(|it| (it.path.clone(), nanos(it.modified))).collect())
    }

    async fn fetch(&self, paths: &[String]) -> Result<HashMap<String, FiledDocument>> {
        let asked = self.0.iter().filter(|it| paths.contains(&it.path));
        Ok(asked.map(|it| (it.path.clone(), it.clone())).collect())
    }

    fn excerpt(filed: &FiledDocument, excerpter: &Excerpter) -> Option<Excerpt> {
        excerpter.matching(&[&filed.document.body])
    }
}

/// A broken note has none.
pub fn entries(notes: &[(NoteRow, Option<Document>)]) -> Vec<Entry> {
    let whole =
        notes.iter().filter_map(|(row, document)| Some((row.path.clone(), document.as_ref()?)));
    whole.map(|(name, it)| Entry { name, title: it.id(), body: it.body.clone() }).collect()
}
