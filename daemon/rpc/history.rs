//! The `History` service.

use stillroom::{
    time::to_wire,
    v1::{self, history_server::History},
};
use tonic::{Request, Response, Result, Status};

use super::{
    Api,
    convert::{self, present},
    search, status,
};
use crate::{
    recall::search::Filter,
    store::history::{
        sessions::{self, Session},
        turns::{self, Role, StoredTurn},
    },
};

#[tonic::async_trait]
impl History for Api {
    async fn search_turns(
        &self,
        request: Request<v1::SearchTurnsRequest>,
    ) -> Result<Response<v1::SearchTurnsResponse>> {
        let request = request.into_inner();
        let warming = self.warm_up().await;
        let filter = Filter {
            agent: convert::agent_from_wire(request.agent()),
            here: search::here(request.query.as_ref())?,
            session: present(request.session),
            r#type: present(request.r#type),
            subject: present(request.subject),
            ..Filter::default()
        };
        let query = self.query(request.query)?;
        let found = self.searcher().turns(&query, &filter).await.map_err(status)?;
        Ok(Response::new(v1::SearchTurnsResponse {
            hits: found.hits.into_iter().map(|hit| search::turn(hit.record, hit.excerpt)).collect(),
            total: found.total,
            warnings: self.search_warnings(found.warnings, warming),
        }))
    }

    async fn get_turns(
        &self,
        request: Request<v1::GetTurnsRequest>,
    ) -> Result<Response<v1::GetTurnsResponse>> {
        self.warm_up().await;
        let mut turns = Vec::new();
        for id in &request.get_ref().ids {
            turns.push(turns::get(&self.store, id).await.map_err(status)?.into());
        }
        Ok(Response::new(v1::GetTurnsResponse { turns }))
    }

    async fn get_turn_context(
        &self,
        request: Request<v1::GetTurnContextRequest>,
    ) -> Result<Response<v1::GetTurnContextResponse>> {
        self.warm_up().await;
        let turn = turns::get(&self.store, &request.get_ref().id).await.map_err(status)?;
        if turn.role.is_none() {
            return Err(Status::not_found(format!(
                "the log of {0} is not on this machine. `stillroom show {0}` prints its summary.",
                turn.id
            )));
        }
        let count = self.config.current().draw.max_context_turns;
        let earlier = turns::before(&self.store, turn.key, count).await.map_err(status)?;
        Ok(Response::new(v1::GetTurnContextResponse {
            id: turn.id,
            user: turn.prompt,
            earlier: earlier.into_iter().filter_map(|it| v1::Turn::from(it).dialogue).collect(),
        }))
    }

    async fn list_sessions(
        &self,
        request: Request<v1::ListSessionsRequest>,
    ) -> Result<Response<v1::ListSessionsResponse>> {
        let warnings = convert::warnings(self.warm_up().await);
        let sessions = sessions::list(&self.store, convert::limit(request.get_ref().limit))
            .await
            .map_err(status)?;
        Ok(Response::new(v1::ListSessionsResponse {
            sessions: sessions.into_iter().map(Into::into).collect(),
            warnings,
        }))
    }

    async fn get_session(
        &self,
        request: Request<v1::GetSessionRequest>,
    ) -> Result<Response<v1::GetSessionResponse>> {
        self.warm_up().await;
        let request = request.get_ref();
        let id = sessions::resolve(&self.store, &request.id).await.map_err(status)?;
        let session = sessions::get(&self.store, &id).await.map_err(status)?.ok_or_else(|| {
            Status::not_found(format!(
                "the log of session {id} is not on this machine. `stillroom feedstock --session {id}` lists its summaries."
            ))
        })?;
        let turns =
            sessions::turns(&self.store, &session, request.offset, convert::limit(request.limit))
                .await
                .map_err(status)?;
        let (mut delegated, own): (Vec<_>, Vec<_>) =
            turns.into_iter().partition(|turn| turn.role == Some(Role::Delegated));
        Ok(Response::new(v1::GetSessionResponse {
            session: Some(session.into()),
            turns: own.into_iter().map(Into::into).collect(),
            delegated: delegated.pop().and_then(|turn| v1::Turn::from(turn).dialogue),
        }))
    }

    async fn notice_log(
        &self,
        request: Request<v1::NoticeLogRequest>,
    ) -> Result<Response<v1::NoticeLogResponse>> {
        self.jobs.turn_ended(request.into_inner().path.into()).await.map_err(status)?;
        Ok(Response::new(v1::NoticeLogResponse {}))
    }
}

impl From<StoredTurn> for v1::Turn {
    fn from(turn: StoredTurn) -> Self {
        Self {
            id: turn.id,
            turn_id: turn.turn_id,
            agent: v1::Agent::from(turn.agent).into(),
            session: turn.session,
            time: Some(to_wire(turn.at)),
            cwd: turn.cwd.unwrap_or_default(),
            repo: turn.repo.unwrap_or_default(),
            repo_root: turn.repo_root.unwrap_or_default(),
            branch: turn.branch.unwrap_or_default(),
            summary: turn.summary,
            types: turn.types,
            dialogue: turn.role.map(|_| v1::Dialogue {
                user: turn.prompt,
                assistant: turn.answer,
                in_turn_input: turn.inputs,
                files_edited: turn.files,
                commands: turn.commands,
            }),
        }
    }
}

impl From<Session> for v1::Session {
    fn from(session: Session) -> Self {
        Self {
            id: session.session,
            agent: v1::Agent::from(session.agent).into(),
            cwd: session.cwd.unwrap_or_default(),
            parent: session.parent,
            turn_count: session.turn_count,
            started_at: Some(to_wire(session.started_at)),
            last_turn_at: Some(to_wire(session.last_turn_at)),
        }
    }
}
