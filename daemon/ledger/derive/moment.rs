//! Something in a turn that is worth a row.

use std::path::Path;

use chrono::Local;
use serde::{Deserialize, Serialize};
use stillroom::{
    agents::Agent,
    time::{self, Time},
};

use super::Spot;
use crate::{
    ledger::{
        row::{Kind, Row, cut},
        skills::Invocation,
    },
    logs::Session,
};

const MESSAGE_CHARACTERS: usize = 240;
pub const REQUEST_CHARACTERS: usize = 1_000;

/// What all rows of a turn have in common.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Frame {
    pub session: Session,
    /// From 1.
    pub index: u32,
    pub turn_id: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Moment {
    pub frame: Frame,
    pub kind: Kind,
    pub spot: Spot,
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
    pub opening: Spot,
    pub request: Option<String>,
}

impl Moment {
    /// Something that the agent said or did.
    pub fn new(frame: &Frame, kind: Kind, spot: Spot, text: &str) -> Self {
        let (frame, text) = (frame.clone(), cut(text, MESSAGE_CHARACTERS));
        Self {
            frame,
            kind,
            spot,
            text,
            from_user: false,
            phase: None,
            invocation: None,
            files: None,
            start: None,
        }
    }

    /// Makes this its turn's start. A subagent's task is no person's request.
    pub fn starting(self, opening: Spot, request: &str) -> Self {
        let by_a_person = !request.is_empty() && !self.frame.session.subagent;
        let request = by_a_person.then(|| cut(request, REQUEST_CHARACTERS));
        Self { kind: Kind::Start, start: Some(Start { opening, request }), ..self }
    }

    pub fn demoted(&self) -> Option<Self> {
        self.start.as_ref().map(|_| Self { kind: Kind::Notable, start: None, ..self.clone() })
    }

    /// The time in the row's identity.
    pub fn identifying_time(&self) -> Time {
        self.start.as_ref().map_or(self.spot.at, |start| start.opening.at)
    }

    /// ag-ledger's keys in its order, then ours.
    pub fn row(&self, agent: Agent, log: &Path) -> Row {
        let (session, kind, path) = (&self.frame.session, self.kind.name(), log.to_string_lossy());
        let folder = || log.parent().unwrap_or(log).to_string_lossy().into_owned();
        let workspace = session.cwd.clone().unwrap_or_else(folder);
        Row::new(
            self.spot.at.with_timezone(&Local).naive_local(),
            &workspace,
            &session.id,
            &format!("{}: {}", kind.replace('_', " "), self.text),
        )
        .with("entry_kind", kind)
        .with("source_key", format!("{path}:{}:{kind}", self.spot.line))
        .with("source_path", path)
        .with("source_line", self.spot.line)
        .with("source_phase", self.phase.clone())
        .with("source_role", if self.from_user { "user" } else { "assistant" })
        .with("source_turn_index", self.frame.index)
        .with("source_session_id", session.id.clone())
        .with("source_workspace", workspace)
        .with_skills(self.invocation.as_ref())
        .with("agent", agent.name())
        .with("request", self.start.as_ref().and_then(|start| start.request.clone()))
        .with("files", self.files.clone())
        .with("source_time", time::format(self.spot.at))
        .with("request_time", self.start.as_ref().map(|start| time::format(start.opening.at)))
        .with("source_turn_id", self.frame.turn_id.clone())
        .with("parent_session_id", session.parent.clone())
    }
}
