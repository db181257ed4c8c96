//! Turns a log's lines into rows. Pure, and resumable between any two lines.
//!
//! What is derived never depends on when a log was read. Rows that are only due because a turn
//! has gone quiet are offered apart, and leave no trace in the state.

mod claude;
mod codex;
mod moment;

use std::path::Path;

use serde::{Deserialize, Serialize};
use stillroom::{agents::Agent, time::Time};

use self::{claude::ClaudeTurns, codex::CodexTurns, moment::Moment};
use super::{row::Row, skills::Skills};
use crate::logs::{self, Parser, Recent};

#[derive(Serialize, Deserialize)]
pub struct Deriver {
    parser_version: i64,
    parser: Parser,
    turns: Turns,
    /// How often each identity has occurred at its time. The oldest logs give all rows the same time.
    repeats: Recent<i64, (Time, usize)>,
}

#[derive(Serialize, Deserialize)]
enum Turns {
    Claude(Box<ClaudeTurns>),
    Codex(Box<CodexTurns>),
}

/// A place in a log.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spot {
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
    pub opening: Option<Spot>,
    /// For a start row: what to write instead if the turn already has another.
    pub demoted: Option<Row>,
    pub scene: Scene,
}

/// What the privacy rules need to know, and a row does not say.
#[derive(Clone, Debug, Default)]
pub struct Scene {
    pub cwd: Option<String>,
    pub remote: Option<String>,
    pub delegated_by: Option<String>,
}

/// What deriving needs from outside the log.
pub struct Setting<'a> {
    pub path: &'a Path,
    pub skills: &'a Skills,
}

impl Deriver {
    pub fn new(agent: Agent, stem: &str) -> Self {
        let turns = match agent {
            Agent::Claude => Turns::Claude(Box::default()),
            Agent::Codex => Turns::Codex(Box::default()),
        };
        let parser = Parser::new(agent, stem).with_remarks();
        Self { parser_version: logs::VERSION, parser, turns, repeats: Recent::default() }
    }

    /// Returns nothing for a state that another version of the parser saved.
    pub fn restore(saved: &str) -> Option<Self> {
        serde_json::from_str(saved)
            .ok()
            .filter(|deriver: &Self| deriver.parser_version == logs::VERSION)
    }

    pub fn read_line(&mut self, line: i64, bytes: &[u8], setting: &Setting) -> Vec<Candidate> {
        // Ingest counts the damaged lines.
        let _ = self.parser.read_line(bytes);
        let mut moments = Vec::new();
        for remark in self.parser.take_remarks() {
            let Some(at) = remark.at else { continue };
            let spot = Spot { line, at };
            match &mut self.turns {
                Turns::Claude(turns) => {
                    moments.extend(turns.hear(remark.said, spot, self.parser.session()))
                }
                Turns::Codex(turns) => moments.extend(turns.hear(
                    remark.said,
                    spot,
                    self.parser.session(),
                    setting.skills,
                )),
            }
        }
        let mut candidates = Vec::new();
        for moment in moments {
            let candidate = self.candidate(&moment, setting.path);
            let at = moment.identifying_time();
            self.repeats.retain(|&(other, _)| other >= at);
            if let Some(identity) = candidate.identity {
                self.repeats.insert(identity, (at, candidate.occurrence));
            }
            candidates.push(candidate);
        }
        candidates
    }

    /// The rows that are due if nothing more is written.
    pub fn waiting(&self, setting: &Setting) -> Vec<Candidate> {
        let moments = match &self.turns {
            Turns::Claude(turns) => turns.clone().close(),
            Turns::Codex(turns) => turns.clone().close(setting.skills),
        };
        // A copy of the log may stop short of the rows already written from the whole.
        moments
            .iter()
            .map(|moment| Candidate { demoted: None, ..self.candidate(moment, setting.path) })
            .collect()
    }

    /// Whether the log says that the agent has stopped, so that waiting rows need not wait.
    pub fn has_stopped(&self) -> bool {
        matches!(&self.turns, Turns::Codex(turns) if turns.stopped)
    }

    fn candidate(&self, moment: &Moment, path: &Path) -> Candidate {
        let agent = match self.turns {
            Turns::Claude(_) => Agent::Claude,
            Turns::Codex(_) => Agent::Codex,
        };
        let row = moment.row(agent, path);
        let identity = row.identity();
        let earlier = identity
            .and_then(|identity| self.repeats.get(&identity))
            .map_or(0, |&(_, count)| count);
        let demoted = moment.demoted().map(|moment| moment.row(agent, path));
        let (session, place) = (&moment.frame.session, self.parser.place());
        let scene = Scene {
            cwd: place.cwd.clone(),
            remote: place.remote.clone(),
            delegated_by: session.parent.clone().filter(|_| session.subagent),
        };
        Candidate {
            scene,
            row,
            identity,
            occurrence: earlier + 1,
            opening: moment.start.as_ref().map(|start| start.opening),
            demoted,
        }
    }
}

#[cfg(test)]
mod tests;
