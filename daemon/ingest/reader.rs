//! Reads the next stretch of one log, from where the last one ended.

use std::{fs::Metadata, io};
use stillroom::time::Time;

use crate::{
    fs::stamp::Stamp,
    logs::{
        Changes, Parser, Turn,
        source::{Budget, LogFile, Tail, log_stem},
    },
    search::{turns::Words, words::Indexer},
    store::{history::logs::Log, nanos},
};

pub struct Reading {
    pub log: Log,
    /// New turns, and the latest state of one that grew.
    pub turns: Vec<(Turn, Words)>,
    /// Turns from this position on, written earlier, proved not to be this log's own.
    pub withdrawn_from: Option<u32>,
    /// Whether this went on from a saved cursor.
    pub resumed: bool,
    /// Whether the lines added to any turn, even one that is then kept out of the index.
    pub yielded: bool,
}

/// Returns nothing if there is nothing new. A failure is recorded in the log's row.
pub fn read(
    file: &LogFile,
    saved: Option<Log>,
    budget: &mut Budget,
    indexer: &mut Indexer,
) -> Option<Reading> {
    let tail = match Tail::open(&file.path) {
        Ok(tail) => tail,
        // The survey that follows a move or a deletion deals with it.
        Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
        Err(error) => {
            let mut log = saved.unwrap_or_else(|| Log::unread(file, file.stamp.modified_ns));
            fail(&mut log, &error);
            return Some(Reading {
                log,
                turns: Vec::new(),
                withdrawn_from: None,
                resumed: false,
                yielded: false,
            });
        }
    };
    if saved.as_ref().is_some_and(|log| log.head.is_current(file.agent, tail.stamp())) {
        return None;
    }
    let intact = |log: &&Log| {
        log.head.is_read_by_this_parser(file.agent) && tail.continues(&log.head.cursor)
    };
    let resumable =
        saved.as_ref().filter(intact).and_then(|log| serde_json::from_str(&log.parser).ok());
    let resumed = resumable.is_some();
    let (mut log, mut parser) = match (saved, resumable) {
        (Some(log), Some(parser)) => (log, parser),
        (saved, _) => {
            (restart(file, saved, tail.metadata()), Parser::new(file.agent, log_stem(&file.path)?))
        }
    };

    let outcome = tail.read(&mut log.head.cursor, budget, |position, line| {
        let before = parser.buffered_turns();
        if line.is_none_or(|line| parser.read_line(line).is_err()) {
            log.skipped_lines += 1;
            log.first_skipped.get_or_insert(position.line);
        }
        parser.buffered_turns().saturating_sub(before)
    });
    match outcome {
        Ok(at_end) => (log.head.caught_up, log.head.error) = (at_end, None),
        Err(error) => fail(&mut log, &error),
    }
    let Changes { turns, withdrawn_from, began_at } = parser.take_changes();
    // A state that did not save is no cursor, and the log is then read from its start.
    log.parser = serde_json::to_string(&parser).unwrap_or_default();
    log.began_at = began_at.map(nanos);
    log.first_session = log.first_session.or_else(|| Some(turns.first()?.session.id.clone()));
    let words: Vec<_> = turns.iter().map(|turn| Words::of_undrawn(turn, indexer)).collect();
    let turns: Vec<_> = turns.into_iter().zip(words).collect();
    Some(Reading { yielded: !turns.is_empty(), log, turns, withdrawn_from, resumed })
}

fn restart(file: &LogFile, saved: Option<Log>, metadata: &Metadata) -> Log {
    // A restored backup is born late but keeps its modification time.
    let born_at = metadata.created().map_or(i64::MAX, |time| nanos(Time::from(time)));
    let fresh = Log::unread(file, born_at.min(Stamp::of(metadata).modified_ns));
    match saved {
        Some(log) => Log {
            pass: log.pass + 1,
            first_session: log.first_session,
            born_at: log.born_at,
            ..fresh
        },
        None => fresh,
    }
}

/// A failed log leaves the queue, and every survey tries it again.
fn fail(log: &mut Log, error: &io::Error) {
    (log.head.caught_up, log.head.error) = (true, Some(format!("cannot be read: {error}")));
}
