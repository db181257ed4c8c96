//! The review's calls to the daemon. Each connects afresh, so a restart between two goes unnoticed.

use std::time::Duration;

use anyhow::Result;
use stillroom::{
    places::StateFolder,
    v1::{
        ClaimQueue, DecideRequest, GetDossierRequest, GetTurnContextRequest, GetTurnsRequest,
        ListQueueRequest, Query, QueueKind, Receipt, SearchTurnsRequest,
        decide_request::{Decision, Shown},
    },
};
use tokio::time::sleep;

use super::model::{Event, Focus, Hit, Preview, View};
use crate::{
    connection::{self, Connection},
    exit,
};

const MOST_HITS: u32 = 100;

#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub state: &'a StateFolder,
    pub cwd: &'a str,
}

impl Link<'_> {
    pub async fn first_queue(self) -> Result<ClaimQueue> {
        let queue = self.queue(self.open().await?, QueueKind::Waiting, String::new()).await?;
        Ok(queue.unwrap_or_default())
    }

    /// Looks at a queue after a pause. It starts no daemon, so that one which was stopped stays so.
    pub async fn poll(self, view: View, known_version: String, pause: Duration) -> Event {
        sleep(pause).await;
        let Ok(Some(daemon)) = connection::find(self.state).await else {
            return Event::Reached(false);
        };
        let kind = if view == View::Stale { QueueKind::Stale } else { QueueKind::Waiting };
        match self.queue(daemon, kind, known_version).await {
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
                let reply = history.get_turns(GetTurnsRequest { ids: vec![id.clone()] }).await;
                let turn = reply.ok()?.into_inner().turns.pop()?;
                // A turn whose log is gone has none.
                let context = history.get_turn_context(GetTurnContextRequest { id }).await;
                let earlier = context.map(|it| it.into_inner().earlier).unwrap_or_default();
                Preview::Conversation(turn.into(), earlier)
            }
        };
        Some(Event::Previewed(focus, preview))
    }

    pub async fn search(self, query: String) -> Event {
        self.hits(&query)
            .await
            .map_or_else(|error| Event::Failed(exit::message(&error)), Event::Found)
    }

    async fn hits(self, query: &str) -> Result<Vec<Hit>> {
        let keywords = query.split_whitespace().map(str::to_owned).collect();
        let query = Some(Query { keywords, limit: MOST_HITS, ..Query::default() });
        let request = SearchTurnsRequest { query, ..SearchTurnsRequest::default() };
        let reply = self.open().await?.history().search_turns(request).await?.into_inner();
        let hit = |hit: stillroom::v1::TurnHit| {
            let turn = hit.turn.unwrap_or_default();
            let place = turn.cwd.rsplit('/').next().unwrap_or_default().to_owned();
            Hit {
                focus: Some(Focus::Turn(turn.id)),
                kind: "turn",
                place,
                time: turn.time,
                excerpt: hit.excerpt,
            }
        };
        Ok(reply.hits.into_iter().map(hit).collect())
    }

    async fn queue(
        self,
        daemon: Connection,
        kind: QueueKind,
        known_version: String,
    ) -> tonic::Result<Option<ClaimQueue>> {
        let request = ListQueueRequest { kind: kind.into(), cwd: self.cwd.into(), known_version };
        Ok(daemon.review().list_queue(request).await?.into_inner().queue)
    }

    async fn open(self) -> Result<Connection> {
        Ok(connection::open(self.state).await?.connection)
    }
}
