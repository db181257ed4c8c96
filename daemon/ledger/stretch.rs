//! Reads what is new in some logs, and derives candidate rows from it. All of this blocks.

use std::{
    collections::{HashMap, VecDeque},
    io::{self, ErrorKind},
};

use chrono::Utc;

use super::{
    closeout::Blocker,
    derive::{Candidate, Deriver, Setting},
    skills::Skills,
};
use crate::{
    logs::source::{self, Budget, LogFile, Tail, log_stem},
    store::{ledger::cursors::Followed, nanos},
};

/// Bounds memory, and how long a query or a manual row waits.
const STEP: Budget = Budget { bytes: 64 << 20, items: 2_000 };
pub const STEP_LOGS: usize = 256;

/// A stretch of one log.
pub struct Stretch {
    pub file: LogFile,
    pub followed: Followed,
    pub candidates: Vec<Candidate>,
    /// Those that are not due yet, whose words the deriver holds.
    pub waiting: Vec<Candidate>,
    pub at_end: bool,
}

/// What is read at once, and then written at once.
#[derive(Default)]
pub struct Step {
    /// Only the last can stop short of its log's end.
    pub stretches: Vec<Stretch>,
    pub unreadable: Vec<Blocker>,
}

impl Step {
    /// Takes logs off the queue until the budget is spent. The last of a log's saved states counts.
    pub fn read(queue: &mut VecDeque<LogFile>, saved: Vec<Followed>, skills: &Skills) -> Self {
        let mut saved: HashMap<_, _> =
            saved.into_iter().map(|log| (log.path.clone(), log)).collect();
        let (mut step, mut budget) = (Self::default(), STEP);
        for _ in 0..STEP_LOGS {
            let Some(file) = queue.pop_front_if(|_| !budget.is_spent()) else { break };
            let path = file.path.clone();
            match read(saved.remove(&file.key()), file, skills, &mut budget) {
                Ok(stretch) => step.stretches.push(stretch),
                // It has moved, and is read under its new name.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => step.unreadable.push(Blocker { path, error }),
            }
        }
        step
    }

    pub fn is_empty(&self) -> bool {
        self.stretches.is_empty() && self.unreadable.is_empty()
    }
}

fn read(
    saved: Option<Followed>,
    file: LogFile,
    skills: &Skills,
    budget: &mut Budget,
) -> io::Result<Stretch> {
    let tail = Tail::open(&file.path)?;
    let intact = saved.filter(|log| tail.continues(&log.cursor));
    let resumed = intact.and_then(|log| Some((log.cursor, Deriver::restore(&log.deriver)?)));
    let fresh =
        || (Default::default(), Deriver::new(file.agent, log_stem(&file.path).unwrap_or_default()));
    let (mut cursor, mut deriver) = resumed.unwrap_or_else(fresh);

    let (setting, mut candidates) = (Setting { path: &file.path, skills }, Vec::new());
    let at_end = tail.read(&mut cursor, budget, |position, line| {
        let before = candidates.len();
        candidates.extend(
            line.into_iter().flat_map(|line| deriver.read_line(position.line, line, &setting)),
        );
        candidates.len() - before
    })?;

    let (mut waiting, idle_at) = (deriver.waiting(&setting), source::idle_at(cursor.stamp));
    let due_at = if !at_end {
        Some(0)
    } else if deriver.has_stopped() || idle_at <= Utc::now() {
        candidates.append(&mut waiting);
        None
    } else {
        (!waiting.is_empty()).then(|| nanos(idle_at))
    };
    let followed =
        Followed { path: file.key(), cursor, due_at, deriver: serde_json::to_string(&deriver)? };
    Ok(Stretch { file, followed, candidates, waiting, at_end })
}
