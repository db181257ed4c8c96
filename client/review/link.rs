//! The review's calls to the daemon. Each connects afresh, so a restart between two goes unnoticed.

use std::time::Duration;

use anyhow::Result;
use stillroom::{
    places::StateFolder,
    v1::{
        ClaimQueue, DecideRequest, Document, GetDossierRequest, GetResumeCommandRequest,
        GetTurnContextRequest, GetTurnsRequest, ListQueueRequest, PageHit, Query, QueueKind,
        Receipt, ResumeCommand, SearchRequest, TurnHit,
        decide_request::{Decision, Shown},
        search_hit::Record,
    },
};
use tokio::time::sleep;

use super::model::{Event, Focus, Hit, Preview, View};
use crate::{
    connection::{self, Connection},
    exit,
    output::words,
};

const MAX_HITS: u32 = 100;

#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub state: &'a StateFolder,
    pub cwd: &'a str,
}

impl Link<'_> {
    /// The waiting claims, up to `limit` unless that is 0.
    pub async fn waiting(self, limit: u32) -> Result<ClaimQueue> {
        let request = ListQueueRequest { limit, ..ListQueueRequest::default() };
        let reply = self.open().await?.review().list_queue(request).await?;
        Ok(reply.into_inner().queue.unwrap_or_default())
    }

    /// Looks at a queue after a pause. It starts no daemon, so that one which was stopped stays so.
    pub async fn poll(self, view: View, known_version: String, pause: Duration) -> Event {
        sleep(pause).await;
        let Ok(Some(daemon)) = connection::find(self.state).await else {
            return Event::Reached(false);
        };
        let kind = if view == View::Stale { QueueKind::Stale } else { QueueKind::Waiting };
        let request =
            ListQueueRequest { kind: kind.into(), cwd: self.cwd.into(), known_version, limit: 0 };
        match daemon.review().list_queue(request).await.map(|reply| reply.into_inner().queue) {
            Ok(Some(queue)) => Event::Listed(view, queue),
            Ok(None) => Event::Reached(true),
            Err(status) if exit::is_disconnection(&status) => Event::Reached(false),
            Err(status) => Event::Failed(exit::message(&status.into())),
        }
    }

    pub async fn decide(self, claims: Vec<Shown>, decision: Decision) -> Result<Receipt> {
        let request = DecideRequest { claims, decision: Some(decision), cwd: self.cwd.into() };
        Ok(self.open().await?.review().decide(request).await?.into_inner())
    }

    pub async fn undo(self, receipt: Receipt) -> Result<Receipt> {
        self.open().await?.review().undo(receipt).await?;
        Ok(Receipt::default())
    }

    /// Nothing if what is in focus has gone, or the daemon has: the next poll tells of either.
    pub async fn preview(self, focus: Focus) -> Option<Event> {
        let daemon = connection::find(self.state).await.ok()??;
        let preview = match focus.clone() {
            Focus::Claim(id) => {
                let request = GetDossierRequest { id, cwd: self.cwd.into() };
                Preview::Claim(daemon.review().get_dossier(request).await.ok()?.into_inner().into())
            }
            Focus::Turn(id) => {
                let mut history = daemon.history();
                let reply = history
                    .get_turns(GetTurnsRequest { ids: vec![id.clone()], page: 1, around: 0 })
                    .await;
                let turn = reply.ok()?.into_inner().turns.pop()?;
                // A turn whose log is gone has none.
                let context = history.get_turn_context(GetTurnContextRequest { id }).await;
                let earlier = context.map(|it| it.into_inner().earlier).unwrap_or_default();
                Preview::Conversation(turn.into(), earlier)
            }
        };
        Some(Event::Previewed(focus, preview))
    }

    pub async fn resume_command(self, id: String) -> Result<ResumeCommand> {
        let request = GetResumeCommandRequest { id };
        Ok(self.open().await?.history().get_resume_command(request).await?.into_inner())
    }

    pub async fn search(self, query: String) -> Event {
        self.hits(&query)
            .await
            .map_or_else(|error| Event::Failed(exit::message(&error)), Event::Found)
    }

    async fn hits(self, query: &str) -> Result<Vec<Hit>> {
        let keywords = query.split_whitespace().map(str::to_owned).collect();
        let unfinished = !query.ends_with(' ');
        let request = SearchRequest {
            query: Some(Query { keywords, limit: MAX_HITS, unfinished, ..Query::default() }),
            include_pending: true,
            cwd: self.cwd.into(),
            ..SearchRequest::default()
        };
        let reply = self.open().await?.search().search(request).await?.into_inner();
        Ok(reply.hits.into_iter().filter_map(|it| it.record).map(hit).collect())
    }

    async fn open(self) -> Result<Connection> {
        Ok(connection::open(self.state).await?.connection)
    }
}

fn hit(record: Record) -> Hit {
    match record {
        Record::Claim(claim) => Hit {
            kind: if claim.approved { "claim" } else { "pending" },
            place: claim.subject.unwrap_or_default(),
            time: claim.updated,
            excerpt: or_else(claim.excerpt, claim.statement),
            focus: Some(Focus::Claim(claim.id)),
        },
        Record::Document(Document { subject, modified, excerpt, lead, .. }) => {
            let excerpt = or_else(excerpt, lead);
            Hit { focus: None, kind: "document", place: subject, time: modified, excerpt }
        }
        Record::Page(PageHit { title, wiki, updated_at, excerpt, .. }) => {
            let excerpt = format!("{title}: {excerpt}");
            Hit { focus: None, kind: "wiki page", place: wiki, time: updated_at, excerpt }
        }
        Record::Turn(TurnHit { turn, excerpt, .. }) => {
            let turn = turn.unwrap_or_default();
            let place = words::place(&turn).to_owned();
            Hit { focus: Some(Focus::Turn(turn.id)), kind: "turn", place, time: turn.time, excerpt }
        }
    }
}

fn or_else(text: String, fallback: String) -> String {
    if text.is_empty() { fallback } else { text }
}
