//! One search across every kind of record.
//!
//! To add a kind, name it in [`Kind`] and [`Record`], and give it an arm in each `match`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use futures_util::future::try_join_all;
use itertools::Itertools;
use stillroom::agents::Agent;

use super::checkouts::{self, Checkouts};
use crate::{
    almanac::{
        Almanac,
        ranked_search::{FoundPage, SearchScope},
    },
    config::ConfigFile,
    knowledge::{
        Filed, Knowledge, Status,
        query::{claims, documents},
    },
    search::{
        Found, Hit, Query,
        turns::{self, FoundTurn},
    },
    store::{
        Store,
        history::{sessions, turns::Place},
    },
};

/// A match from the caller's own repository is worth this much more than one as good from another.
const HERE_WEIGHT: f32 = 1.25;

/// What a person approved is worth this much more than a match as good in raw history.
const APPROVAL_WEIGHT: f32 = 1.25;
/// How many approved notes or pages that answer the question come before everything else.
const LEADING_ANSWERS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Claim,
    Document,
    Page,
    Turn,
}

pub enum Record {
    Claim(Filed),
    Document(documents::FiledDocument),
    Page(Arc<FoundPage>),
    Turn(turns::FoundTurn),
}

/// A filter on something that a kind of record does not have leaves that kind out.
#[derive(Default)]
pub struct Filter {
    /// With none, all.
    pub kinds: Vec<Kind>,
    pub subject: Option<String>,
    /// A folder, which stands for its repository.
    pub here: Option<PathBuf>,
    /// The caller's folder, whose wiki is searched even if it is not registered.
    pub cwd: Option<PathBuf>,
    /// A type of knowledge.
    pub r#type: Option<String>,
    pub agent: Option<Agent>,
    /// An id, or the start of one.
    pub session: Option<String>,
    pub include_pending: bool,
    pub include_retired: bool,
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
        let checkouts = checkouts::around(self.store, folder).await?.checkouts;
        let checkouts = checkouts.unwrap_or_else(|| Checkouts::of_folder(folder));
        let subjects = self.knowledge.subjects_at(folder.to_owned()).await?;
        for Hit { record, rank, .. } in kinds.iter_mut().flat_map(|found| &mut found.hits) {
            let is_here = match record {
                Record::Claim(filed) => {
                    subjects.iter().any(|it| filed.claim.subject.as_ref() == Some(it))
                }
                Record::Document(filed) => subjects.contains(&filed.document.subject),
                Record::Page(page) => page.path.starts_with(&checkouts.here),
                Record::Turn(FoundTurn { turn, .. }) => checkouts.hold(&Place(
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

    pub async fn claims(&self, query: &Query, filter: &Filter) -> Result<Found<Filed>> {
        let filter = claims::Filter {
            subject: filter.subject.clone(),
            subjects: self.subjects_here(filter).await?,
            kind: filter.r#type.clone(),
            include_pending: filter.include_pending,
            include_retired: filter.include_retired,
        };
        self.knowledge.search(query, &filter).await
    }

    pub async fn documents(
        &self,
        query: &Query,
        filter: &Filter,
        template: Option<String>,
    ) -> Result<Found<documents::FiledDocument>> {
        let (subject, subjects) = (filter.subject.clone(), self.subjects_here(filter).await?);
        let filter = documents::Filter { subject, subjects, template };
        self.knowledge.search_documents(query, &filter).await
    }

    pub async fn turns(&self, query: &Query, filter: &Filter) -> Result<Found<turns::FoundTurn>> {
        let mut narrowed = turns::Filter { agent: filter.agent, ..turns::Filter::default() };
        if let Some(typed) = &filter.session {
            narrowed.session = Some(sessions::expand(self.store, typed.clone()).await?);
        }
        if let Some(kind) = &filter.r#type {
            self.knowledge.check_type(kind).await?;
            narrowed.kind = Some(kind.clone());
        }
        if let Some(name) = &filter.subject {
            narrowed.subject = Some(self.knowledge.turns_of(name.clone()).await?);
        }
        if let Some(folder) = &filter.here {
            narrowed.places = Some(checkouts::places(self.store, folder).await?);
        }
        turns::search(self.store, query, &narrowed).await
    }

    async fn pages(&self, query: &Query, filter: &Filter) -> Result<Found<Arc<FoundPage>>> {
        let config = self.config.current();
        let scope = SearchScope {
            folder: filter.here.as_deref().or(filter.cwd.as_deref()),
            is_everywhere: filter.here.is_none(),
            include_archived: filter.include_retired,
            privacy: &config.privacy,
        };
        self.almanac.ranked_search(query, scope).await
    }

    async fn each_kind(&self, query: &Query, filter: &Filter) -> Result<Vec<Found<Record>>> {
        let kinds = Kind::ALL.into_iter().filter(|&kind| filter.admits(kind));
        try_join_all(kinds.map(|kind| self.one(kind, query, filter)).collect_vec()).await
    }

    async fn one(&self, kind: Kind, query: &Query, filter: &Filter) -> Result<Found<Record>> {
        Ok(match kind {
            Kind::Claim => self.claims(query, filter).await?.map(Record::Claim),
            Kind::Document => self.documents(query, filter, None).await?.map(Record::Document),
            Kind::Page => self.pages(query, filter).await?.map(Record::Page),
            Kind::Turn => self.turns(query, filter).await?.map(Record::Turn),
        })
    }

    async fn subjects_here(&self, filter: &Filter) -> Result<Option<Vec<String>>> {
        let Some(folder) = filter.here.clone() else { return Ok(None) };
        self.knowledge.subjects_at(folder).await.map(Some)
    }
}

impl Kind {
    /// Of two hits that are as good, the one of the earlier kind leads.
    const ALL: [Self; 4] = [Self::Claim, Self::Document, Self::Page, Self::Turn];
}

impl Filter {
    fn admits(&self, kind: Kind) -> bool {
        let is_of_a_session = self.agent.is_some() || self.session.is_some();
        let has_what_is_asked = match kind {
            Kind::Claim => !is_of_a_session,
            Kind::Document => !is_of_a_session && self.r#type.is_none(),
            Kind::Page => !is_of_a_session && self.r#type.is_none() && self.subject.is_none(),
            Kind::Turn => true,
        };
        has_what_is_asked && (self.kinds.is_empty() || self.kinds.contains(&kind))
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
    let is_literal = query.meaning.is_none() && query.question().is_some_and(|it| !it.is_sentence);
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
