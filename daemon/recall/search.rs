//! One search across every kind of record.
//!
//! To add a kind, name it in [`Kind`] and [`Record`], and give it an arm in each `match`.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use futures_util::future::try_join_all;
use itertools::Itertools;

use super::checkouts;
use crate::{
    almanac::{Almanac, ranked_search::FoundPage},
    config::ConfigFile,
    knowledge::{ClaimFile, Knowledge, Status, query::documents},
    search::{
        Filter, Found, Hit, Kind, Query,
        turns::{self, FoundTurn},
    },
    store::{Store, history::turns::TurnPlace},
};

/// A match from the caller's own repository is worth this much more than one as good from another.
const HERE_WEIGHT: f32 = 1.25;

/// What a person approved is worth this much more than a match as good in raw history.
const APPROVAL_WEIGHT: f32 = 1.25;
/// How many approved notes or pages that answer the question come before everything else.
const LEADING_ANSWERS: usize = 3;

pub enum Record {
    Claim(ClaimFile),
    Document(documents::FiledDocument),
    Page(Arc<FoundPage>),
    Turn(turns::FoundTurn),
}

pub struct Searcher<'a> {
    pub store: &'a Store,
    pub config: &'a ConfigFile,
    pub knowledge: &'a Knowledge,
    pub almanac: &'a Almanac,
}

impl Searcher<'_> {
    pub async fn all(&self, query: &Query, filter: &Filter) -> Result<Found<Record>> {
        Ok(merge(self.each_kind(query, filter).await?, query))
    }

    /// Like [`Self::all`], but favours the records of the repository around a folder.
    pub async fn near(
        &self,
        mut query: Query,
        filter: &Filter,
        folder: &Path,
    ) -> Result<Found<Record>> {
        // A match from here may stand below the limit until it is favoured.
        let limit = query.limit;
        query.limit = limit.saturating_mul(3);
        let mut kinds = self.each_kind(&query, filter).await?;
        let checkouts = checkouts::around_or_folder(self.store, folder).await?;
        let subjects = self.knowledge.subjects_at(folder.to_owned()).await?;
        for Hit { record, rank, .. } in kinds.iter_mut().flat_map(|found| &mut found.hits) {
            let is_here = match record {
                Record::Claim(filed) => {
                    subjects.iter().any(|it| filed.claim.subject.as_ref() == Some(it))
                }
                Record::Document(filed) => subjects.contains(&filed.document.subject),
                Record::Page(page) => page.path.starts_with(&checkouts.here),
                Record::Turn(FoundTurn { turn, .. }) => checkouts.contains_place(&TurnPlace(
                    turn.cwd.clone(),
                    turn.repo_root.clone(),
                    turn.repo.clone(),
                )),
            };
            rank.score *= if is_here { HERE_WEIGHT } else { 1.0 };
        }
        query.limit = limit;
        Ok(merge(kinds, &query))
    }

    pub async fn turns(&self, query: &Query, filter: &Filter) -> Result<Found<turns::FoundTurn>> {
        if let Some(kind) = &filter.r#type {
            self.knowledge.check_type(kind).await?;
        }
        let mut places = turns::Places::default();
        if let Some(name) = &filter.subject {
            places.of_subject = self.knowledge.places_of(name).await?;
        }
        if let Some(folder) = &filter.here {
            places.here = checkouts::places(self.store, folder).await?;
        }
        turns::search(self.store, query, filter, &places).await
    }

    async fn each_kind(&self, query: &Query, filter: &Filter) -> Result<Vec<Found<Record>>> {
        let kinds = Kind::ALL.into_iter().filter(|&kind| filter.admits(kind));
        try_join_all(kinds.map(|kind| self.one(kind, query, filter)).collect_vec()).await
    }

    async fn one(&self, kind: Kind, query: &Query, filter: &Filter) -> Result<Found<Record>> {
        Ok(match kind {
            Kind::Claim => self.knowledge.search(query, filter).await?.map(Record::Claim),
            Kind::Document => {
                self.knowledge.search_documents(query, filter).await?.map(Record::Document)
            }
            Kind::Page => {
                let privacy = &self.config.current().privacy;
                self.almanac.ranked_search(query, filter, privacy).await?.map(Record::Page)
            }
            Kind::Turn => self.turns(query, filter).await?.map(Record::Turn),
        })
    }
}

impl Record {
    /// Whether a person's approval stands behind it now.
    pub fn is_approved(&self) -> bool {
        match self {
            Self::Claim(filed) => filed.claim.status() == Status::Active,
            Self::Document(filed) => !filed.is_outdated,
            Self::Page(_) | Self::Turn(_) => false,
        }
    }
}

fn merge(mut kinds: Vec<Found<Record>>, query: &Query) -> Found<Record> {
    let warnings = kinds.iter_mut().flat_map(|found| found.warnings.drain(..));
    let warnings = warnings.unique_by(|it| (it.path.clone(), it.reason.clone())).collect();
    // Keywords fall back to partial matches only if no kind has a complete one.
    let has_complete = |found: &Found<Record>| found.hits.iter().any(|hit| hit.rank.is_complete);
    let is_literal =
        query.meaning.is_none() && query.question.as_ref().is_some_and(|it| !it.is_sentence);
    if is_literal && kinds.iter().any(has_complete) {
        kinds.retain(has_complete);
    }
    let total = kinds.iter().map(|found| found.total).sum();
    let mut hits = kinds.into_iter().flat_map(|found| found.hits).collect_vec();
    for hit in hits.iter_mut().filter(|hit| hit.record.is_approved()) {
        hit.rank.score *= APPROVAL_WEIGHT;
    }
    hits.sort_by(|a, b| a.rank.best_first(&b.rank));
    let is_answer = |hit: &mut Hit<Record>| {
        hit.rank.is_answer && (hit.record.is_approved() || matches!(hit.record, Record::Page(_)))
    };
    let answers = hits.extract_if(.., is_answer).take(LEADING_ANSWERS).collect_vec();
    hits.splice(..0, answers);
    hits.truncate(query.limit as usize);
    Found { hits, total, warnings }
}
