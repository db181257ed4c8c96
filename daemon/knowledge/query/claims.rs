//! Searches the claims.

use std::{collections::HashMap, path::PathBuf, sync::LazyLock};

use anyhow::Result;
use regex::Regex;

use crate::{
    knowledge::{Claim, ClaimFile, Knowledge, Status},
    search::{
        Filter, Found, Query,
        excerpt::{Excerpt, Excerpter},
        notes::{self, Entry, Kind},
    },
    store::{
        Store,
        knowledge::vault::{self as sql, ClaimFilter},
    },
};

struct Claims<'a> {
    store: &'a Store,
    filter: &'a Filter,
    /// Those of the filter's `here`.
    subjects: Option<Vec<String>>,
}

impl Knowledge {
    pub async fn search(&self, query: &Query, filter: &Filter) -> Result<Found<ClaimFile>> {
        self.index.refresh(&self.vault()).await?;
        if let Some(kind) = &filter.r#type {
            self.check_type(kind).await?;
        }
        let claims =
            Claims { store: &self.store, filter, subjects: self.subjects_here(filter).await? };
        let mut found = notes::search(&self.store, query, &claims).await?;
        found.warnings.extend(self.index.warnings().await?);
        Ok(found)
    }

    pub(super) async fn subjects_here(&self, filter: &Filter) -> Result<Option<Vec<String>>> {
        let Some(folder) = filter.here.clone() else { return Ok(None) };
        self.subjects_at(folder).await.map(Some)
    }

    /// The names of the subjects that a folder belongs to.
    pub async fn subjects_at(&self, folder: PathBuf) -> Result<Vec<String>> {
        let location = self.locate(Some(folder)).await?;
        let subjects = self.vault().masters().await?.subjects.into_values();
        Ok(subjects.filter(|it| location.is_given(it)).map(|it| it.name).collect())
    }
}

impl notes::Collection for Claims<'_> {
    const KIND: Kind = Kind::Claim;
    type Note = ClaimFile;

    async fn admit(&self, among: Option<&[String]>) -> Result<Vec<(String, i64)>> {
        let filter = self.filter;
        let statuses = [
            (Status::Active, true),
            (Status::Pending, filter.include_pending),
            (Status::Superseded, filter.include_retired),
            (Status::Invalidated, filter.include_retired),
        ];
        let shown = statuses.iter().filter(|(_, shown)| *shown).map(|(it, _)| it.name());
        let filter = ClaimFilter {
            statuses: Some(shown.collect()),
            subject: filter.subject.as_deref(),
            subjects: self.subjects.as_deref(),
            kind: filter.r#type.as_deref(),
            ids: among,
            ..ClaimFilter::default()
        };
        Ok(sql::claim_times(self.store, &filter).await?)
    }

    async fn fetch(&self, ids: &[String]) -> Result<HashMap<String, ClaimFile>> {
        let filter = ClaimFilter { ids: Some(ids), ..ClaimFilter::default() };
        let rows = sql::claims(self.store, &filter).await?;
        rows.into_iter().map(|row| Ok((row.id.clone(), row.try_into()?))).collect()
    }

    fn excerpt(ClaimFile { claim, .. }: &ClaimFile, excerpter: &Excerpter) -> Option<Excerpt> {
        let in_the_rest = || excerpter.matching(&[claim.sections().rationale, &entry(claim).body]);
        excerpter.whole(claim.statement()).or_else(in_the_rest)
    }
}

pub fn entry(claim: &Claim) -> Entry {
    // The ids that we add to evidence, and hidden comments, would match by chance.
    static BOOKKEEPING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"Said by the [a-z ]+ in \[\[[^\]]*\]\]\.( Files edited:)?|<!--.*?-->")
            .expect("the pattern is valid")
    });
    let labels = [&claim.kind].into_iter().chain(&claim.subject).chain(&claim.supersedes);
    let body = BOOKKEEPING.replace_all(&claim.body, "");
    Entry {
        name: claim.id.clone(),
        title: claim.statement().to_owned(),
        body: format!("{body}\n{}", itertools::join(labels, "\n")),
    }
}
