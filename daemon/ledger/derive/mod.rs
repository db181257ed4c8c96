//! Turns a log's events into rows. Pure, and resumable between any two events.
//!
//! What is derived never depends on when a log was read. Rows that are only due because a turn
//! has gone quiet are offered apart, and leave no trace in the state.

mod by_message;
mod by_turn;
mod pending_row;

use std::path::Path;

use serde::{Deserialize, Serialize};
use stillroom::{agents::Agent, time::Time};

pub use self::pending_row::TurnFields;
use self::{by_message::ByMessage, by_turn::ByTurn, pending_row::PendingRow};
use super::{row::Row, skills::Skills};
use crate::logs::{Event, Recent};

#[derive(Serialize, Deserialize)]
pub struct Deriver {
    agent: Agent,
    style: Style,
    /// How often each identity has occurred at its time. The oldest logs give all rows the same time.
    repeats: Recent<i64, (Time, usize)>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Style {
    /// ag-ledger's, for the one agent that it read.
    ByMessage(Box<ByMessage>),
    ByTurn(Box<ByTurn>),
}

/// A place in a log.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub line: i64,
    pub at: Time,
}

/// A row that the ledger may or may not hold yet.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub row: Row,
    /// The row's, which takes a digest to work out.
    pub identity: Option<i64>,
    /// 2 for the second row of its log with this identity.
    pub occurrence: usize,
    /// For a start row: the message that ag-ledger would take for the turn's first.
    pub opening: Option<Location>,
    /// For a start row: what to write instead if the turn already has another.
    pub demoted: Option<Row>,
    pub whereabouts: Whereabouts,
}

/// What the privacy rules need to know, and a row does not say.
#[derive(Clone, Debug, Default)]
pub struct Whereabouts {
    pub cwd: Option<String>,
    pub remote: Option<String>,
    pub delegated_by: Option<String>,
}

/// What deriving needs besides the events.
pub struct DeriveContext<'a> {
    pub path: &'a Path,
    pub skills: &'a Skills,
    /// When the log was last written.
    pub modified: Time,
}

impl Deriver {
    pub fn new(agent: Agent) -> Self {
        let style = match agent {
            Agent::OF_AG_LEDGER => Style::ByMessage(Box::default()),
            _ => Style::ByTurn(Box::default()),
        };
        Self { agent, style, repeats: Recent::default() }
    }

    /// Takes the next events of the log, which are all of one turn.
    pub fn read(
        &mut self,
        turn: &TurnFields,
        events: &[Event],
        context: &DeriveContext,
    ) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for event in events {
            let Some(at) = event.at else { continue };
            let location = Location { line: event.line, at };
            let drafts = match &mut self.style {
                Style::ByMessage(style) => style.read(event, location, turn, context.skills),
                Style::ByTurn(style) => style.read(event, location, turn),
            };
            for draft in drafts {
                let (candidate, at) = (self.candidate(&draft, context), draft.identifying_time());
                self.repeats.retain(|&(other, _)| other >= at);
                if let Some(identity) = candidate.identity {
                    self.repeats.insert(identity, (at, candidate.occurrence));
                }
                candidates.push(candidate);
            }
        }
        candidates
    }

    /// The rows that are due if nothing more is written.
    pub fn waiting(&self, context: &DeriveContext) -> Vec<Candidate> {
        let drafts = match self.style.clone() {
            Style::ByMessage(mut style) => style.close(context.skills),
            Style::ByTurn(mut style) => style.close(),
        };
        // A copy of the log may stop short of the rows already written from the whole.
        let candidate = |draft| Candidate { demoted: None, ..self.candidate(draft, context) };
        drafts.iter().map(candidate).collect()
    }

    /// Whether the log says that the agent has stopped, so that waiting rows need not wait.
    pub fn has_stopped(&self) -> bool {
        matches!(&self.style, Style::ByMessage(style) if style.stopped)
    }

    fn candidate(&self, draft: &PendingRow, context: &DeriveContext) -> Candidate {
        let row = draft.row(self.agent, context);
        let identity = row.identity();
        let earlier = identity.and_then(|identity| self.repeats.get(&identity));
        let TurnFields { session, cwd, remote, .. } = &draft.turn;
        Candidate {
            row,
            identity,
            occurrence: earlier.map_or(1, |&(_, count)| count + 1),
            opening: draft.start.as_ref().map(|start| start.opening),
            demoted: draft.demoted().map(|draft| draft.row(self.agent, context)),
            whereabouts: Whereabouts {
                cwd: cwd.clone(),
                remote: remote.clone(),
                delegated_by: session.parent.clone().filter(|_| session.subagent),
            },
        }
    }
}

#[cfg(test)]
mod tests;
