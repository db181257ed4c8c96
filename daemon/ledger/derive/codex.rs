//! Codex's rows: a start, each later commentary, and each final answer.
//!
//! Turns are counted as ag-ledger counts them: a message in the user's role opens one, unless the
//! open turn has had no reply yet.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    Spot,
    moment::{Frame, Moment, REQUEST_CHARACTERS},
};
use crate::{
    ledger::{
        row::{Kind, cut},
        skills::Skills,
    },
    logs::{Said, Session},
};

/// How much of each prompt a start row shows.
const PROMPT_CHARACTERS: usize = 80;
/// Starts a turn that a hook or another agent set off.
const NO_REQUEST: &str = "(no request from a person)";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CodexTurns {
    frame: Frame,
    replied: bool,
    /// Whether the last thing heard was that the agent has stopped.
    pub stopped: bool,
    started: bool,
    /// The turn's first message of its own.
    opening: Option<Spot>,
    first_reply: Option<Spot>,
    /// What the person typed, until the start row is made.
    prompts: Vec<(Spot, String)>,
    /// A reply with no phase. It is the answer unless more work follows.
    unphased: Option<Moment>,
}

impl CodexTurns {
    pub fn hear(
        &mut self,
        said: Said,
        spot: Spot,
        session: &Session,
        skills: &Skills,
    ) -> Vec<Moment> {
        self.stopped = matches!(said, Said::Stop);
        if self.frame.session != *session {
            self.frame.session = session.clone();
        }
        match said {
            Said::Prompt { words, .. } => {
                let closed = self.open(skills);
                self.opening.get_or_insert(spot);
                self.prompts
                    .extend((!words.is_empty()).then(|| (spot, cut(&words, REQUEST_CHARACTERS))));
                return closed;
            }
            Said::Copy { from_user: true } => return self.open(skills),
            Said::Copy { from_user: false } => self.replied = self.frame.index > 0,
            Said::Reply { text, phase } if self.frame.index > 0 => {
                return self.reply(&text, phase, spot, skills);
            }
            Said::ToolCall => self.unphased = None,
            // With no reply yet, the next prompt still joins this turn.
            Said::Stop if self.replied => return self.close(skills),
            _ => {}
        }
        Vec::new()
    }

    /// The rows that the turn still owes.
    pub fn close(&mut self, skills: &Skills) -> Vec<Moment> {
        self.start_from_prompts(skills).into_iter().chain(self.unphased.take()).collect()
    }

    fn open(&mut self, skills: &Skills) -> Vec<Moment> {
        if self.frame.index > 0 && !self.replied {
            return Vec::new();
        }
        let closed = self.close(skills);
        *self = Self {
            frame: Frame { index: self.frame.index + 1, ..self.frame.clone() },
            ..Self::default()
        };
        closed
    }

    fn reply(
        &mut self,
        text: &str,
        phase: Option<String>,
        spot: Spot,
        skills: &Skills,
    ) -> Vec<Moment> {
        self.replied = true;
        self.first_reply.get_or_insert(spot);
        let mut moment = Moment::new(&self.frame, Kind::End, spot, text);
        (moment.phase, moment.invocation) = (phase, skills.detect(text));
        self.unphased = None;
        match moment.phase.as_deref() {
            Some("commentary") if self.started => vec![Moment { kind: Kind::Notable, ..moment }],
            Some("commentary") => vec![self.start(moment)],
            Some("final_answer" | "final") => {
                self.start_from_prompts(skills).into_iter().chain([moment]).collect()
            }
            _ => {
                self.unphased = Some(moment);
                Vec::new()
            }
        }
    }

    fn start_from_prompts(&mut self, skills: &Skills) -> Option<Moment> {
        if self.started {
            return None;
        }
        let (spot, text) = match self.prompts.first() {
            Some(&(spot, _)) => (
                spot,
                self.prompts.iter().map(|(_, words)| cut(words, PROMPT_CHARACTERS)).join(" | "),
            ),
            None => (self.first_reply?, NO_REQUEST.to_owned()),
        };
        let mut moment = Moment::new(&self.frame, Kind::Start, spot, &text);
        (moment.from_user, moment.invocation) = (true, skills.detect(&text));
        Some(self.start(moment))
    }

    fn start(&mut self, moment: Moment) -> Moment {
        self.started = true;
        let opening = self.opening.unwrap_or(moment.spot);
        moment.starting(opening, &self.prompts.drain(..).map(|(_, words)| words).join(" | "))
    }
}
