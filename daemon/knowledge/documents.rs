//! Searches the documents. They are few, so they have no text index.

use std::{cmp::Reverse, collections::HashSet};

use anyhow::Result;
use stillroom::time::Time;

use super::{Knowledge, Status, index, note::Document};
use crate::{
    search::{Found, Query, terms},
    store::vault::{self as sql, Folder},
};

pub struct Filter {
    pub subject: Option<String>,
    pub template: Option<String>,
}

pub struct Hit {
    pub document: Document,
    pub path: String,
    pub modified: Time,
    /// Whether it cites a claim that is no longer active.
    pub is_outdated: bool,
}

impl Knowledge {
    /// Those with the most occurrences of the keywords come first, and then the newest.
    pub async fn search_documents(&self, query: &Query, filter: &Filter) -> Result<Found<Hit>> {
        self.index.refresh(&self.vault()).await?;
        let (rows, _) = index::originals(sql::notes(&self.store, Folder::Documents).await?);
        let active: HashSet<_> =
            sql::ids_with(&self.store, Status::Active.name()).await?.into_iter().collect();
        let (keywords, (since, until)) = (terms::substrings(&query.keywords), query.time_range());

        let mut hits = Vec::new();
        for row in rows.into_values() {
            let Some(content) = &row.content else { continue };
            let document: Document = serde_json::from_str(content)?;
            if filter.admits(&document)
                && (since..=until).contains(&row.stamp.modified_ns)
                && let Some(score) = occurrences(&document, &keywords)
            {
                let is_outdated = !document.claims.iter().all(|id| active.contains(id));
                let modified = row.stamp.modified();
                hits.push((score, Hit { document, path: row.path, modified, is_outdated }));
            }
        }
        hits.sort_by_key(|(score, hit)| Reverse((*score, hit.modified)));
        Ok(Found {
            total: hits.len() as u64,
            hits: hits.into_iter().take(query.limit as usize).map(|(_, hit)| hit).collect(),
            warnings: self.index.warnings().await?,
        })
    }
}

impl Filter {
    fn admits(&self, document: &Document) -> bool {
        self.subject.as_ref().is_none_or(|it| *it == document.subject)
            && self.template.as_ref().is_none_or(|it| *it == document.template)
    }
}

/// Returns nothing unless every keyword occurs.
fn occurrences(document: &Document, keywords: &[String]) -> Option<usize> {
    let text = format!("{}\n{}", document.id(), document.body).to_lowercase();
    keywords.iter().map(|it| Some(text.matches(it).count()).filter(|&count| count > 0)).sum()
}
