//! Claude Code's rows, made when a turn stops: the request, the files changed, and the answer.

use std::{mem, path::Path};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    Spot,
    moment::{Frame, Moment},
};
use crate::{
    ledger::{
        row::Kind,
        skills::{Invocation, Trigger},
    },
    logs::{Said, Session},
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ClaudeTurns {
    frame: Frame,
    // What follows has yet to be reported. A Stop hook can make a turn go on after its rows.
    start: Option<Moment>,
    skills: Vec<String>,
    /// The files, and where the last of them was edited.
    edits: Option<(Vec<String>, Spot)>,
    /// The latest reply. It is the answer unless more work follows.
    reply: Option<Moment>,
}

impl ClaudeTurns {
    pub fn hear(&mut self, said: Said, spot: Spot, session: &Session) -> Vec<Moment> {
        match said {
            Said::Prompt { words, turn_id } => {
                let closed = self.close();
                self.frame =
                    Frame { session: session.clone(), index: self.frame.index + 1, turn_id };
                let start = Moment {
                    from_user: true,
                    ..Moment::new(&self.frame, Kind::Start, spot, &words)
                };
                self.start = Some(start.starting(spot, &words));
                return closed;
            }
            _ if self.frame.index == 0 => {}
            Said::Stop => return self.close(),
            Said::Reply { text, .. } => {
                self.reply = Some(Moment::new(&self.frame, Kind::End, spot, &text))
            }
            Said::ToolCall => self.reply = None,
            Said::Edit(path) => {
                let (mut files, _) = self.edits.take().unwrap_or((Vec::new(), spot));
                files.extend((!files.contains(&path)).then_some(path));
                self.edits = Some((files, spot));
            }
            Said::Skill(name) => self.skills.push(name),
            Said::Withdrawn => *self = Self::default(),
            Said::Copy { .. } => {}
        }
        Vec::new()
    }

    /// The rows that the turn still owes. The first of them names the skills.
    pub fn close(&mut self) -> Vec<Moment> {
        let edits = self.edits.take().map(|(files, spot)| self.edited(files, spot));
        let mut moments =
            [self.start.take(), edits, self.reply.take()].into_iter().flatten().collect_vec();
        let skills = mem::take(&mut self.skills).into_iter().unique().collect_vec();
        if let Some(first) = moments.first_mut().filter(|_| !skills.is_empty()) {
            let request =
                first.start.as_ref().and_then(|start| start.request.as_deref()).unwrap_or_default();
            let asked_for = skills.iter().any(|skill| request.contains(skill));
            let trigger = if asked_for { Trigger::Explicit } else { Trigger::Implicit };
            first.invocation = Some(Invocation { skills, trigger });
        }
        moments
    }

    fn edited(&self, files: Vec<String>, spot: Spot) -> Moment {
        let workspace = self.frame.session.cwd.as_deref().unwrap_or_default();
        let names = files
            .iter()
            .map(Path::new)
            .map(|file| file.strip_prefix(workspace).unwrap_or(file).display());
        let text = format!("edited {}", names.format(", "));
        Moment { files: Some(files), ..Moment::new(&self.frame, Kind::Notable, spot, &text) }
    }
}
