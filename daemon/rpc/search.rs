//! The `Search` service, and what the searches of the other services share with it.

use std::path::PathBuf;

use chrono::Local;
use stillroom::{
    text::{cut_end, one_line},
    time::to_wire,
    v1::{self, search_hit, search_server::Search},
};
use tonic::{Request, Response, Result};

use super::{
    Api,
    convert::{self, present},
    status,
};
use crate::{
    almanac::ranked_search::FoundPage,
    fault::Warning,
    fs::paths::normalize,
    knowledge::{ClaimFile, query::documents::FiledDocument},
    logs,
    recall::search::{Record, Searcher},
    redact::redact,
    search::{
        Filter, Hit, Kind, Query, Question, excerpt::Excerpt, turns::FoundTurn, vectors::Mode,
    },
};

/// How much of a turn's message a hit shows.
const QUESTION_BYTES: usize = 100;

#[tonic::async_trait]
impl Search for Api {
    async fn search(
        &self,
        request: Request<v1::SearchRequest>,
    ) -> Result<Response<v1::SearchResponse>> {
        let request = request.into_inner();
        let filter = Filter {
            kinds: request.kinds().filter_map(kind).collect(),
            agent: convert::agent_from_wire(request.agent()),
            here: here(request.query.as_ref())?,
            cwd: convert::optional_cwd(&request.cwd),
            subject: present(request.subject),
            r#type: present(request.r#type),
            session: present(request.session),
            template: None,
            include_pending: request.include_pending,
            include_retired: request.include_retired,
        };
        let query = self.query(request.query)?;
        let incomplete = self.warm_up().await;
        let found = match filter.cwd.as_ref().filter(|_| request.favour_here) {
            Some(folder) => self.searcher().near(query, &filter, folder).await,
            None => self.searcher().all(&query, &filter).await,
        };
        let found = found.map_err(status)?;

        let filed = found.hits.iter().filter_map(|hit| match &hit.record {
            Record::Claim(filed) => Some(filed.clone()),
            _ => None,
        });
        let filed = filed.collect();
        let mut claims = self.inspected(filed, &request.cwd).await?.into_iter();
        let hit = |Hit { record, excerpt, .. }: Hit<Record>| v1::SearchHit {
            approved: record.is_approved(),
            record: match record {
                Record::Claim(_) => {
                    claims.next().map(|it| search_hit::Record::Claim(claim(it, excerpt)))
                }
                Record::Document(it) => Some(search_hit::Record::Document(document(it, excerpt))),
                Record::Page(it) => Some(search_hit::Record::Page(page(&it, excerpt))),
                Record::Turn(it) => Some(search_hit::Record::Turn(turn(it, excerpt))),
            },
        };
        Ok(Response::new(v1::SearchResponse {
            hits: found.hits.into_iter().map(hit).collect(),
            total: found.total,
            warnings: self.search_warnings(found.warnings, incomplete),
        }))
    }
}

impl Api {
    /// A search's query, with the model that its mode calls for.
    pub(super) fn query(&self, query: Option<v1::Query>) -> Result<Query> {
        let query = query.unwrap_or_default();
        let mode = match query.mode() {
            // Half a word means nothing to a model.
            v1::SearchMode::Unspecified if query.unfinished => Mode::Text,
            v1::SearchMode::Unspecified | v1::SearchMode::Hybrid => Mode::Hybrid,
            v1::SearchMode::Text => Mode::Text,
            v1::SearchMode::Vector => Mode::Vector,
        };
        Ok(Query {
            meaning: self.vectors.meaning(mode).map_err(status)?,
            question: Question::parse(
                &query.keywords.join(" "),
                query.unfinished,
                Local::now().date_naive(),
            ),
            keywords: query.keywords,
            since: convert::instant(query.since)?,
            until: convert::instant(query.until)?,
            limit: convert::limit_or_default(query.limit),
        })
    }

    pub(super) fn searcher(&self) -> Searcher<'_> {
        let Self { store, config, knowledge, almanac, .. } = self;
        Searcher { store, config, knowledge, almanac }
    }

    /// Includes mistakes in the config, since the embedding model that it names may not be in use.
    pub(super) fn search_warnings(
        &self,
        found: Vec<Warning>,
        incomplete: Option<Warning>,
    ) -> Vec<v1::Warning> {
        convert::warnings(found.into_iter().chain(incomplete).chain(self.config.mistakes()))
    }

    /// Claims as hits, with the files that make them possibly stale.
    pub(super) async fn claim_hits(
        &self,
        hits: Vec<Hit<ClaimFile>>,
        cwd: &str,
    ) -> Result<Vec<v1::Claim>> {
        let (filed, excerpts): (_, Vec<_>) =
            hits.into_iter().map(|it| (it.record, it.excerpt)).unzip();
        let claims = self.inspected(filed, cwd).await?.into_iter().zip(excerpts);
        Ok(claims.map(|(it, excerpt)| claim(it, excerpt)).collect())
    }
}

/// The folder whose repository a query is limited to, if `--here` was given.
pub fn here(query: Option<&v1::Query>) -> Result<Option<PathBuf>> {
    let folder = query.map(|query| query.here.as_str()).filter(|folder| !folder.is_empty());
    folder.map(|folder| convert::absolute("here", folder).map(normalize)).transpose()
}

pub fn turn(FoundTurn { turn, matched }: FoundTurn, excerpt: Excerpt) -> v1::TurnHit {
    v1::TurnHit {
        matched: matched.map(logs::Kind::name).unwrap_or_default(),
        question: one_line(&cut_end(&turn.prompt, QUESTION_BYTES)),
        turn: Some(v1::Turn { dialogue: None, ..turn.into() }),
        highlights: highlights(&excerpt),
        excerpt: excerpt.text,
    }
}

pub fn document(filed: FiledDocument, excerpt: Excerpt) -> v1::Document {
    let FiledDocument { document, path, modified, is_outdated } = filed;
    v1::Document {
        id: document.id(),
        lead: document.lead().to_owned(),
        subject: document.subject,
        template: document.template,
        path,
        modified: Some(to_wire(modified)),
        outdated: is_outdated,
        highlights: highlights(&excerpt),
        excerpt: excerpt.text,
        text: String::new(),
    }
}

fn page(located: &FoundPage, excerpt: Excerpt) -> v1::PageHit {
    v1::PageHit {
        slug: located.slug.clone(),
        title: redact(&located.page.title).into_owned(),
        wiki: located.wiki.clone().unwrap_or_default(),
        path: located.path.to_string_lossy().into_owned(),
        updated_at: Some(to_wire(located.updated)),
        archived: located.page.is_archived(),
        highlights: highlights(&excerpt),
        excerpt: excerpt.text,
    }
}

fn claim(claim: v1::Claim, excerpt: Excerpt) -> v1::Claim {
    v1::Claim { highlights: highlights(&excerpt), excerpt: excerpt.text, ..claim }
}

fn highlights(excerpt: &Excerpt) -> Vec<v1::Span> {
    let spans = excerpt.highlights.iter();
    spans.map(|bytes| v1::Span { start: bytes.start as u32, end: bytes.end as u32 }).collect()
}

fn kind(kind: v1::RecordKind) -> Option<Kind> {
    match kind {
        v1::RecordKind::Claim => Some(Kind::Claim),
        v1::RecordKind::Document => Some(Kind::Document),
        v1::RecordKind::Page => Some(Kind::Page),
        v1::RecordKind::Turn => Some(Kind::Turn),
        v1::RecordKind::Unspecified => None,
    }
}
