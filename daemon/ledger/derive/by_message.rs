//! ag-ledger's rows: a start, each later commentary, and each final answer.
//!
//! Turns are counted as ag-ledger counts them: a message in the user's role opens one, unless the
//! open turn has had no reply yet.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    Location,
    pending_row::{NO_REQUEST, PendingRow, REQUEST_CHARACTERS, TurnFields},
};
use crate::{
    ledger::{
        row::{Kind, cut},
        skills::Skills,
    },
    logs::{self, Event},
};

/// How much of each prompt a start row shows.
const PROMPT_CHARACTERS: usize = 80;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ByMessage {
    turn: TurnFields,
    replied: bool,
    /// Whether the last event was that the agent has stopped.
    pub stopped: bool,
    started: bool,
    /// The turn's first message of its own.
    opening: Option<Location>,
    first_reply: Option<Location>,
    /// What the person typed, until the start row is made.
    prompts: Vec<(Location, String)>,
    /// A reply with no phase. It is the answer unless more work follows.
    unphased: Option<PendingRow>,
}

impl ByMessage {
    pub fn read(
        &mut self,
        event: &Event,
        location: Location,
        turn: &TurnFields,
        skills: &Skills,
    ) -> Vec<PendingRow> {
        let Event { subject, text, .. } = event;
        if event.kind.is_shown() {
            return Vec::new();
        }
        self.stopped = event.kind == logs::Kind::Stop;
        self.turn = TurnFields { index: self.turn.index, ..turn.clone() };
        match event.kind {
            logs::Kind::ModelInput => {
                let closed = self.open(skills);
                self.opening.get_or_insert(location);
                self.prompts
                    .extend((!text.is_empty()).then(|| (location, cut(text, REQUEST_CHARACTERS))));
                return closed;
            }
            logs::Kind::CopiedInput => return self.open(skills),
            logs::Kind::CopiedOutput => self.replied = self.turn.index > 0,
            logs::Kind::ModelOutput if self.turn.index > 0 => {
                let phase = Some(subject.clone()).filter(|phase| !phase.is_empty());
                return self.reply(text, phase, location, skills);
            }
            logs::Kind::Call => self.unphased = None,
            // With no reply yet, the next prompt still joins this turn.
            logs::Kind::Stop if self.replied => return self.close(skills),
            _ => {}
        }
        Vec::new()
    }

    /// The rows that the turn still owes.
    pub fn close(&mut self, skills: &Skills) -> Vec<PendingRow> {
        self.start_from_prompts(skills).into_iter().chain(self.unphased.take()).collect()
    }

    fn open(&mut self, skills: &Skills) -> Vec<PendingRow> {
        if self.turn.index > 0 && !self.replied {
            return Vec::new();
        }
        let closed = self.close(skills);
        *self = Self {
            turn: TurnFields { index: self.turn.index + 1, ..self.turn.clone() },
            ..Self::default()
        };
        closed
    }

    fn reply(
        &mut self,
        text: &str,
        phase: Option<String>,
        location: Location,
        skills: &Skills,
    ) -> Vec<PendingRow> {
        self.replied = true;
        self.first_reply.get_or_insert(location);
        let mut draft = PendingRow::new(&self.turn, Kind::End, location, text);
        (draft.phase, draft.invocation) = (phase, skills.detect(text));
        self.unphased = None;
        match draft.phase.as_deref() {
            Some("commentary") if self.started => vec![PendingRow { kind: Kind::Notable, ..draft }],
            Some("commentary") => vec![self.start(draft)],
            Some("final_answer" | "final") => {
                self.start_from_prompts(skills).into_iter().chain([draft]).collect()
            }
            _ => {
                self.unphased = Some(draft);
                Vec::new()
            }
        }
    }

    fn start_from_prompts(&mut self, skills: &Skills) -> Option<PendingRow> {
        if self.started {
            return None;
        }
        let (location, text) = match self.prompts.first() {
            Some(&(location, _)) => (
                location,
                self.prompts.iter().map(|(_, words)| cut(words, PROMPT_CHARACTERS)).join(" | "),
            ),
            None => (self.first_reply?, NO_REQUEST.to_owned()),
        };
        let mut draft = PendingRow::new(&self.turn, Kind::Start, location, &text);
        (draft.from_user, draft.invocation) = (true, skills.detect(&text));
        Some(self.start(draft))
    }

    fn start(&mut self, draft: PendingRow) -> PendingRow {
        self.started = true;
        let opening = self.opening.unwrap_or(draft.location);
        draft.starting(opening, &self.prompts.drain(..).map(|(_, words)| words).join(" | "))
    }
}
