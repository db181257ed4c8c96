//! Reads what is new in some logs, for one transaction to write. All of this blocks.

use std::{collections::HashMap, io, mem};

use super::append::Prepared;
use crate::{
    logs::{
        Changes, Parser,
        formats::LineError,
        source::{self, Budget, LogFile, Records},
    },
    search::words::Indexer,
    store::{history::logs::Log, nanos},
};

/// For each batch, which its last log may at most double. It bounds memory, and how long a live turn waits. The items are turns.
const BUDGET: Budget = Budget { bytes: 8 << 20, items: 200 };
pub const MAX_LOGS: usize = 64;
/// A log with more types of record that we do not know is in some other format.
const MAX_UNKNOWN_TYPES: usize = 16;

/// What is read at once.
#[derive(Default)]
pub struct Batch {
    pub readings: Vec<Reading>,
    /// How many of the files were read to their end.
    pub finished: usize,
    /// What was read of the one after those.
    pub bytes_of_unfinished: u64,
    /// For the next batch, which will have many of the same words.
    pub indexer: Indexer,
}

/// What was read of one log.
pub struct Reading {
    pub log: Log,
    /// Its turns are without their events.
    pub changes: Changes,
    /// The events of each of those turns.
    pub prepared: Vec<Prepared>,
    /// The session that this one was forked from.
    pub parent: Option<String>,
    /// Whether this went on from a saved cursor.
    pub resumed: bool,
}

impl Batch {
    /// Reads files until the budget is spent. If `saved` has a log twice, the later entry wins.
    pub fn read(files: &[LogFile], saved: Vec<Log>, indexer: Indexer) -> Self {
        let mut saved: HashMap<_, _> =
            saved.into_iter().map(|log| (log.head.path.clone(), log)).collect();
        let (mut batch, mut budget) = (Self { indexer, ..Self::default() }, BUDGET);
        for file in files {
            // Stopping within a log splits a turn, which must later be joined and indexed again.
            let mut left = BUDGET;
            let reading = read(file, saved.remove(&file.key()), &mut left, &mut batch.indexer);
            let (bytes, turns) = (BUDGET.bytes - left.bytes, BUDGET.items - left.items);
            budget.spend(bytes as usize, turns);
            let unfinished = reading.as_ref().is_some_and(|reading| !reading.log.head.caught_up);
            batch.readings.extend(reading);
            if unfinished {
                batch.bytes_of_unfinished = bytes;
                break;
            }
            batch.finished += 1;
            if budget.is_spent() {
                break;
            }
        }
        batch
    }
}

/// Returns nothing if there is nothing new. A failure is recorded in the log's row.
fn read(
    file: &LogFile,
    saved: Option<Log>,
    budget: &mut Budget,
    indexer: &mut Indexer,
) -> Option<Reading> {
    let records = match Records::open(file) {
        Ok(records) => records,
        // The scan that follows a move or a deletion deals with it.
        Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
        Err(error) => {
            let mut log = saved.unwrap_or_else(|| Log::unread(file, file.stamp.modified_ns));
            fail(&mut log, &error);
            let (changes, prepared) = Default::default();
            return Some(Reading { log, changes, prepared, parent: None, resumed: false });
        }
    };
    if saved.as_ref().is_some_and(|log| log.head.is_current(file.agent, records.stamp())) {
        return None;
    }
    let intact = |log: &&Log| {
        log.head.is_read_by_this_format(file.agent) && records.continues(&log.head.cursor)
    };
    let resumable =
        saved.as_ref().filter(intact).and_then(|log| serde_json::from_str(&log.parser).ok());
    let resumed = resumable.is_some();
    let (mut log, mut parser) = match (saved, resumable) {
        (Some(log), Some(parser)) => (log, parser),
        (saved, _) => (restart(file, saved, &records), source::parser(&file.path, file.agent)),
    };

    let outcome = records.read(&mut log.head.cursor, budget, |position, line| {
        let before = parser.buffered_turns();
        match line.map_or(Err(LineError::Damaged), |line| parser.read_line(position.line, line)) {
            Err(LineError::Damaged) => {
                log.skipped_lines += 1;
                log.first_skipped.get_or_insert(position.line);
            }
            Err(LineError::Unknown(name)) if log.unknown_records.len() < MAX_UNKNOWN_TYPES => {
                *log.unknown_records.entry(name.chars().take(64).collect()).or_default() += 1;
            }
            _ => {}
        }
        parser.buffered_turns().saturating_sub(before)
    });
    match outcome {
        Ok(at_end) => (log.head.caught_up, log.head.error, log.errno) = (at_end, None, None),
        Err(error) => fail(&mut log, &error),
    }
    let mut changes = parser.take_changes();
    note(&mut log, &parser, &changes);
    log.revision +=
        i64::from(resumed && changes.withdrawn_from.or(changes.copied_before).is_some());
    let turns = changes.turns.iter_mut();
    let prepared =
        turns.map(|turn| Prepared::new(turn.earlier_events, mem::take(&mut turn.events), indexer));
    let prepared = prepared.collect();
    Some(Reading { log, changes, prepared, parent: parser.session().parent.clone(), resumed })
}

/// Brings a log's row up to date with what the parser has made of it.
fn note(log: &mut Log, parser: &Parser, changes: &Changes) {
    // If the state cannot be serialised it is left empty, and the log is next read from its start.
    log.parser = serde_json::to_string(parser).unwrap_or_default();
    let beginning = parser.beginning();
    (log.began_at, log.reverts_to) = (beginning.at.map(nanos), beginning.reverts_to);
    let first_session = changes.turns.first().map(|turn| &turn.session);
    let session = first_session.or(log.reverts_to.map(|_| parser.session()));
    log.session = log.session.take().or(session.map(|session| session.id.clone()));
    log.cuts += changes.cuts;
    if changes.turns.iter().any(|turn| !turn.events.is_empty()) {
        log.last_event_line = log.head.cursor.lines;
    }
}

fn restart(file: &LogFile, saved: Option<Log>, records: &Records) -> Log {
    let fresh = Log::unread(file, nanos(records.born_at()));
    match saved {
        Some(Log { pass, revision, session, born_at, .. }) => {
            Log { pass: pass + 1, revision: revision + 1, session, born_at, ..fresh }
        }
        None => fresh,
    }
}

/// A failed log leaves the queue, and every scan tries it again.
fn fail(log: &mut Log, error: &io::Error) {
    (log.head.caught_up, log.errno) = (true, error.raw_os_error());
    log.head.error = Some(format!("cannot be read: {error}"));
}
