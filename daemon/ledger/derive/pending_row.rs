//! Something in a turn that is worth a row.

use chrono::Local;
use serde::{Deserialize, Serialize};
use stillroom::{
    agents::Agent,
    time::{self, Time},
};

use super::{DeriveContext, Location};
use crate::{
    ledger::{
        row::{Kind, Row, cut},
        skills::Invocation,
    },
    logs::{Session, Turn, source::believable},
    store::history::{filing::TurnHead, turns::Role},
};

const MESSAGE_CHARACTERS: usize = 240;
pub const REQUEST_CHARACTERS: usize = 1_000;

/// Starts a turn that a hook or another agent set off.
pub const NO_REQUEST: &str = "(no request from a person)";

/// What all rows of a turn have in common.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TurnFields {
    pub session: Session,
    /// From 1.
    pub index: u32,
    pub turn_id: Option<String>,
    pub cwd: Option<String>,
    pub remote: Option<String>,
    /// Whether its log marks it as a copy.
    pub is_marked: bool,
    /// Whether it is a copy, marked or not. Its rows are then its parent's.
    pub is_copy: bool,
}

impl From<&TurnHead> for TurnFields {
    fn from(head: &TurnHead) -> Self {
        let session = Session {
            id: head.session.clone(),
            cwd: head.session_cwd.clone(),
            parent: head.parent_session.clone(),
            subagent: head.role == Role::Delegated,
            headless: head.headless,
        };
        let (cwd, remote) = (head.cwd.clone(), head.repo.clone());
        let (is_marked, is_copy) = (head.copied, head.role == Role::Copy);
        Self { session, cwd, remote, is_marked, is_copy, ..Self::default() }
    }
}

impl From<&Turn> for TurnFields {
    fn from(Turn { session, place, copied, .. }: &Turn) -> Self {
        let (cwd, remote) = (place.cwd.clone(), place.remote.clone());
        Self { session: session.clone(), cwd, remote, is_marked: *copied, ..Self::default() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PendingRow {
    pub turn: TurnFields,
    pub kind: Kind,
    pub location: Location,
    pub text: String,
    pub from_user: bool,
    pub phase: Option<String>,
    pub invocation: Option<Invocation>,
    pub files: Option<Vec<String>>,
    pub start: Option<Start>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    /// The turn's first message, injected or not.
    pub opening: Location,
    pub request: Option<String>,
}

impl PendingRow {
    /// Something that the agent said or did.
    pub fn new(turn: &TurnFields, kind: Kind, location: Location, text: &str) -> Self {
        let (turn, text) = (turn.clone(), cut(text, MESSAGE_CHARACTERS));
        Self {
            turn,
            kind,
            location,
            text,
            from_user: false,
            phase: None,
            invocation: None,
            files: None,
            start: None,
        }
    }

    /// Makes this its turn's start. A subagent's task is no person's request.
    pub fn starting(self, opening: Location, request: &str) -> Self {
        let by_a_person = !request.is_empty() && !self.turn.session.subagent;
        let request = by_a_person.then(|| cut(request, REQUEST_CHARACTERS));
        Self { kind: Kind::Start, start: Some(Start { opening, request }), ..self }
    }

    pub fn demoted(&self) -> Option<Self> {
        self.start.as_ref().map(|_| Self { kind: Kind::Notable, start: None, ..self.clone() })
    }

    /// The time in the row's identity.
    pub fn identifying_time(&self) -> Time {
        self.start.as_ref().map_or(self.location.at, |start| start.opening.at)
    }

    /// ag-ledger's keys in its order, then ours.
    pub fn row(
        &self,
        agent: Agent,
        DeriveContext { path: log, modified, .. }: &DeriveContext,
    ) -> Row {
        let (session, kind, path) = (&self.turn.session, self.kind.name(), log.to_string_lossy());
        let folder = || log.parent().unwrap_or(log).to_string_lossy().into_owned();
        let workspace = session.cwd.clone().unwrap_or_else(folder);
        Row::new(
            believable(self.location.at, *modified).with_timezone(&Local).naive_local(),
            &workspace,
            &session.id,
            &format!("{}: {}", kind.replace('_', " "), self.text),
        )
        .with("entry_kind", kind)
        .with("source_key", format!("{path}:{}:{kind}", self.location.line))
        .with("source_path", path)
        .with("source_line", self.location.line)
        .with("source_phase", self.phase.clone())
        .with("source_role", if self.from_user { "user" } else { "assistant" })
        .with("source_turn_index", self.turn.index)
        .with("source_session_id", session.id.clone())
        .with("source_workspace", workspace)
        .with_skills(self.invocation.as_ref())
        .with("agent", agent.name())
        .with("request", self.start.as_ref().and_then(|start| start.request.clone()))
        .with("files", self.files.clone())
        .with("source_time", time::format(self.location.at))
        .with("request_time", self.start.as_ref().map(|start| time::format(start.opening.at)))
        .with("source_turn_id", self.turn.turn_id.clone())
        .with("parent_session_id", session.parent.clone())
    }
}
