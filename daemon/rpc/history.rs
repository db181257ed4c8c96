//! The `History` service.

use std::mem;

use stillroom::{
    text::{counted, cut_end},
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
    fs::paths::normalize,
    logs::{Event, TurnSummary},
    recall,
    search::Filter,
    store::history::{
        events,
        sessions::{self, Session},
        turns::{self, Role, StoredTurn},
    },
};

/// About the size of a page of a turn, and what an event takes of it besides its text.
const PAGE_BYTES: usize = 12_000;
const EVENT_BYTES: usize = 70;

/// Of a message or an answer, in an outline or as a neighbour's first line.
const LINE_BYTES: usize = 120;
const MAX_AROUND: u32 = 50;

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
            let turn = turns::get(&self.store, id).await.map_err(status)?;
            let events = events::of_turns(&self.store, &[turn.key]).await.map_err(status)?;
            let events = events.into_values().next().unwrap_or_default();
            let pages = pages(&events);
            let (count, page) = (pages.len() as u32, request.get_ref().page.max(1));
            let Some(shown) = pages.into_iter().nth(page as usize - 1) else {
                let has = counted(count.into(), "page");
                return Err(Status::invalid_argument(format!(
                    "there is no page {page}: this turn has {has}"
                )));
            };
            let around = request.get_ref().around.min(MAX_AROUND);
            let [before, after] =
                sessions::around(&self.store, &turn, around.max(1)).await.map_err(status)?;
            let asked_for = |side: Vec<StoredTurn>| {
                side.into_iter().take(around as usize).map(Into::into).collect()
            };
            turns.push(v1::Turn {
                events: shown,
                pages: count,
                previous: before.last().map(neighbour),
                next: after.first().map(neighbour),
                before: asked_for(before),
                after: asked_for(after),
                ..with_commands(turn, &events)
            });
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
            earlier: self.whole(earlier).await?.into_iter().filter_map(|it| it.dialogue).collect(),
        }))
    }

    async fn list_sessions(
        &self,
        request: Request<v1::ListSessionsRequest>,
    ) -> Result<Response<v1::ListSessionsResponse>> {
        let warnings = convert::warnings(self.warm_up().await);
        let request = request.into_inner();
        let filter = sessions::Filter {
            since: convert::instant(request.since)?,
            until: convert::instant(request.until)?,
            agent: convert::agent_from_wire(request.agent()),
            without_subagents: request.without_subagents,
            ..sessions::Filter::default()
        };
        let here = present(request.here)
            .map(|it| convert::absolute("here", &it).map(normalize))
            .transpose()?;
        let limit = convert::limit(request.limit);
        let sessions =
            recall::sessions::list(&self.store, filter, here.as_deref(), &request.keywords, limit)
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
        let roles: Vec<_> = turns.iter().map(|turn| turn.role).collect();
        let turns = if request.outline {
            turns.into_iter().map(outlined).collect()
        } else {
            self.whole(turns).await?
        };
        let mut reply =
            v1::GetSessionResponse { session: Some(session.into()), ..Default::default() };
        for ((turn, role), before) in turns.into_iter().zip(roles).zip(u64::from(request.offset)..)
        {
            let turn = v1::Turn { number: before as u32 + 1, ..turn };
            match role {
                Some(Role::Delegated) => reply.delegated = turn.dialogue,
                Some(Role::Own) => reply.turns.push(turn),
                _ => reply.automatic_turns.push(turn),
            }
        }
        Ok(Response::new(reply))
    }

    async fn get_resume_command(
        &self,
        request: Request<v1::GetResumeCommandRequest>,
    ) -> Result<Response<v1::ResumeCommand>> {
        self.warm_up().await;
        let found = recall::sessions::resumption(&self.store, &request.get_ref().id).await;
        let recall::sessions::Resumption { session, command, log } = found.map_err(status)?;
        Ok(Response::new(v1::ResumeCommand {
            session: session.session,
            agent: session.agent.into(),
            command,
            cwd: session.cwd.unwrap_or_default(),
            repo_root: session.repo_root.unwrap_or_default(),
            log: log.to_string_lossy().into_owned(),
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

impl Api {
    /// The turns with their commands, which only their events hold.
    async fn whole(&self, turns: Vec<StoredTurn>) -> Result<Vec<v1::Turn>> {
        let keys: Vec<_> = turns.iter().map(|turn| turn.key).collect();
        let events = events::of_turns(&self.store, &keys).await.map_err(status)?;
        let events = |key| events.get(&key).map_or(&[][..], |events| events);
        Ok(turns
            .into_iter()
            .zip(keys)
            .map(|(turn, key)| with_commands(turn, events(key)))
            .collect())
    }
}

fn neighbour(turn: &StoredTurn) -> v1::Neighbour {
    v1::Neighbour { id: turn.id.clone(), first_line: first_line(&turn.prompt) }
}

fn outlined(mut turn: StoredTurn) -> v1::Turn {
    (turn.prompt, turn.answer) = (first_line(&turn.prompt), turn.answer.as_deref().map(first_line));
    turn.inputs.clear();
    turn.into()
}

fn first_line(text: &str) -> String {
    cut_end(text.lines().next().unwrap_or_default(), LINE_BYTES).into_owned()
}

fn with_commands(turn: StoredTurn, events: &[Event]) -> v1::Turn {
    let mut turn = v1::Turn::from(turn);
    if let Some(dialogue) = &mut turn.dialogue {
        dialogue.commands =
            TurnSummary::of(events).commands.into_iter().map(str::to_owned).collect();
    }
    turn
}

/// An event that is larger than a page goes on as another of its kind. There is always a page.
fn pages(events: &[Event]) -> Vec<Vec<v1::Event>> {
    let (mut pages, mut page, mut room) = (Vec::new(), Vec::new(), PAGE_BYTES);
    for event in events.iter().filter(|event| event.kind.is_shown()) {
        // That of a prompt is only the id of its record.
        let subject = if event.kind.opens_a_turn() { "" } else { &event.subject };
        let mut rest = Some(event.text.as_str());
        while let Some(text) = rest {
            let (text, more) = text.split_at(text.floor_char_boundary(PAGE_BYTES));
            rest = Some(more).filter(|more| !more.is_empty());
            let bytes = EVENT_BYTES + subject.len() + text.len();
            if bytes > room && !page.is_empty() {
                pages.push(mem::take(&mut page));
                room = PAGE_BYTES;
            }
            room = room.saturating_sub(bytes);
            let (kind, time) = (event.kind.name(), event.at.map(to_wire));
            page.push(v1::Event { kind, time, subject: subject.to_owned(), text: text.to_owned() });
        }
    }
    pages.push(page);
    pages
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
                commands: Vec::new(),
            }),
            started_by: turn.started_by.name().to_owned(),
            rewound: turn.rewound,
            input_tokens: turn.tokens.input_tokens.unsigned_abs(),
            output_tokens: turn.tokens.output_tokens.unsigned_abs(),
            ..Self::default()
        }
    }
}

impl From<Session> for v1::Session {
    fn from(session: Session) -> Self {
        Self {
            title: recall::sessions::title(&session),
            id: session.session,
            agent: v1::Agent::from(session.agent).into(),
            cwd: session.cwd.unwrap_or_default(),
            parent: session.parent,
            turn_count: session.turn_count,
            branch: session.branch.unwrap_or_default(),
            commit_count: session.commits.len() as u32,
            commits: session.commits.into_iter().filter(|hash| !hash.is_empty()).collect(),
            subagents: session.subagents,
            input_tokens: session.tokens.input_tokens.unsigned_abs(),
            output_tokens: session.tokens.output_tokens.unsigned_abs(),
            started_at: Some(to_wire(session.started_at)),
            last_turn_at: Some(to_wire(session.last_turn_at)),
        }
    }
}
