//! Rows that are made when a turn stops: the request, the files changed, and the answer.

use std::{mem, path::Path};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    Location,
    pending_row::{NO_REQUEST, PendingRow, TurnFields},
};
use crate::{
    ledger::{
        row::Kind,
        skills::{Invocation, Trigger},
    },
    logs::{self, Event},
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ByTurn {
    turn: TurnFields,
    // What follows has yet to be reported. A Stop hook can make a turn go on after its rows.
    start: Option<PendingRow>,
    skills: Vec<String>,
    /// The files, and where the last of them was edited.
    edits: Option<(Vec<String>, Location)>,
    /// The latest reply. It is the answer unless more work follows.
    reply: Option<PendingRow>,
}

impl ByTurn {
    pub fn read(
        &mut self,
        event: &Event,
        location: Location,
        turn: &TurnFields,
    ) -> Vec<PendingRow> {
        let Event { subject, text, .. } = event;
        match event.kind {
            _ if turn.is_marked => {}
            logs::Kind::Prompt | logs::Kind::Trigger => {
                let closed = self.close();
                let (index, turn_id) = (self.turn.index + 1, Some(subject.clone()));
                self.turn = TurnFields { index, turn_id, ..turn.clone() };
                let words = if text.is_empty() { NO_REQUEST } else { text };
                let start = PendingRow {
                    from_user: true,
                    ..PendingRow::new(&self.turn, Kind::Start, location, words)
                };
                self.start =
                    Some(start.starting(location, if event.kind.is_typed() { text } else { "" }));
                return closed;
            }
            _ if self.turn.index == 0 => {}
            logs::Kind::Stop => return self.close(),
            logs::Kind::Reply => {
                self.reply = Some(PendingRow::new(&self.turn, Kind::End, location, text))
            }
            logs::Kind::Call => self.reply = None,
            logs::Kind::Edit => {
                let (mut files, _) = self.edits.take().unwrap_or((Vec::new(), location));
                if !files.contains(subject) {
                    files.push(subject.clone());
                }
                self.edits = Some((files, location));
            }
            logs::Kind::Skill => self.skills.push(text.clone()),
            _ => {}
        }
        Vec::new()
    }

    /// The rows that the turn still owes. The first of them names the skills.
    pub fn close(&mut self) -> Vec<PendingRow> {
        let edits = self.edits.take().map(|(files, location)| self.edited(files, location));
        let mut drafts =
            [self.start.take(), edits, self.reply.take()].into_iter().flatten().collect_vec();
        let skills = mem::take(&mut self.skills).into_iter().unique().collect_vec();
        if let Some(first) = drafts.first_mut().filter(|_| !skills.is_empty()) {
            let request =
                first.start.as_ref().and_then(|start| start.request.as_deref()).unwrap_or_default();
            let asked_for = skills.iter().any(|skill| request.contains(skill));
            let trigger = if asked_for { Trigger::Explicit } else { Trigger::Implicit };
            first.invocation = Some(Invocation { skills, trigger });
        }
        drafts.retain(|draft| !draft.turn.is_copy);
        drafts
    }

    fn edited(&self, files: Vec<String>, location: Location) -> PendingRow {
        let workspace = self.turn.session.cwd.as_deref().unwrap_or_default();
        let names = files
            .iter()
            .map(Path::new)
            .map(|file| file.strip_prefix(workspace).unwrap_or(file).display());
        let text = format!("edited {}", names.format(", "));
        PendingRow {
            files: Some(files),
            ..PendingRow::new(&self.turn, Kind::Notable, location, &text)
        }
    }
}
