//! What is read at once, and then written in one transaction. Reading it blocks.

use std::collections::HashMap;

use super::reader::{self, Reading};
use crate::{
    logs::source::{Budget, LogFile},
    search::words::Indexer,
    store::history::logs::Log,
};

/// Bounds memory, and how long a live turn waits.
const BUDGET: Budget = Budget { bytes: 32 << 20, items: 400 };
pub const MOST_LOGS: usize = 64;

#[derive(Default)]
pub struct Step {
    pub readings: Vec<Reading>,
    /// How many of the files were read to their end.
    pub finished: usize,
    /// What was read of the one after those.
    pub bytes_of_unfinished: u64,
    /// For the next step, which will have many of the same words.
    pub indexer: Indexer,
}

impl Step {
    /// Reads files until the budget is spent. The last of a log's saved states counts.
    pub fn read(files: &[LogFile], saved: Vec<Log>, indexer: Indexer) -> Self {
        let mut saved: HashMap<_, _> =
            saved.into_iter().map(|log| (log.head.path.clone(), log)).collect();
        let (mut step, mut budget) = (Self { indexer, ..Self::default() }, BUDGET);
        for file in files {
            let before = budget.bytes;
            let reading =
                reader::read(file, saved.remove(&file.key()), &mut budget, &mut step.indexer);
            let unfinished = reading.as_ref().is_some_and(|reading| !reading.log.head.caught_up);
            step.readings.extend(reading);
            if unfinished {
                step.bytes_of_unfinished = before - budget.bytes;
                break;
            }
            step.finished += 1;
            if budget.is_spent() {
                break;
            }
        }
        step
    }
}
