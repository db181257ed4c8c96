//! Reads the next stretch of one log, in bounded memory, from where the last one ended.

use std::{
    fs::{File, Metadata},
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
};

use stillroom::time::Time;

use super::survey::{LogFile, is_compressed, log_stem};
use crate::{
    digest,
    stamp::Stamp,
    store::{
        logs::{Head, Log},
        nanos,
    },
    transcript::{self, BadLine, Changes, Parser},
};

/// Codex has written lines of over 50 MiB, by repeating images. Longer ones are counted as damaged.
const MOST_LINE_BYTES: u64 = 128 << 20;
const BUFFER_BYTES: usize = 256 << 10;
const FINGERPRINT_BYTES: u64 = 1024;

/// How much may be read before the result is committed, and other logs get their turn.
#[derive(Clone, Copy)]
pub struct Budget {
    pub bytes: u64,
    pub turns: usize,
}

impl Budget {
    pub fn is_spent(self) -> bool {
        self.bytes == 0 || self.turns == 0
    }
}

pub struct Reading {
    pub log: Log,
    pub changes: Changes,
    /// Whether this went on from a saved cursor.
    pub resumed: bool,
}

/// Returns nothing if there is nothing new. A failure is recorded in the log's row.
pub fn read(file: &LogFile, saved: Option<Log>, budget: &mut Budget) -> Option<Reading> {
    let opened = File::open(&file.path).and_then(|handle| Ok((handle.metadata()?, handle)));
    let (metadata, handle) = match opened {
        Ok(opened) => opened,
        // The survey that follows a move or a deletion deals with it.
        Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
        Err(error) => {
            let mut log = saved.unwrap_or_else(|| unread_log(file, file.stamp.modified_ns));
            fail(&mut log, &error);
            return Some(Reading { log, changes: Changes::default(), resumed: false });
        }
    };
    let stamp = Stamp::of(&metadata);
    if saved.as_ref().is_some_and(|log| log.head.is_current(file.agent, stamp)) {
        return None;
    }
    let resumable = saved.as_ref().and_then(|log| resume(log, file, &handle, stamp));
    let resumed = resumable.is_some();
    let (mut log, mut parser) = match (saved, resumable) {
        (Some(log), Some(parser)) => (log, parser),
        (saved, _) => {
            (restart(file, saved, &metadata), Parser::new(file.agent, log_stem(&file.path)?))
        }
    };

    (log.head.stamp, log.head.error) = (stamp, None);
    if let Err(error) =
        read_lines(&handle, is_compressed(&file.path), &mut log, &mut parser, budget)
    {
        fail(&mut log, &error);
    }
    let changes = parser.take_changes();
    budget.turns = budget.turns.saturating_sub(changes.turns.len());
    log.fingerprint = fingerprint(&handle, log.head.offset).unwrap_or_default();
    // A state that did not save is no cursor, and the log is then read from its start.
    log.parser = serde_json::to_string(&parser).unwrap_or_default();
    log.began_at = changes.began_at.map(nanos);
    log.first_session =
        log.first_session.or_else(|| Some(changes.turns.first()?.session.id.clone()));
    Some(Reading { log, changes, resumed })
}

/// The saved parser, if the file can only have grown since it was saved.
fn resume(log: &Log, file: &LogFile, handle: &File, now: Stamp) -> Option<Parser> {
    let then = log.head.stamp;
    let appended = || {
        now.inode == then.inode
            && now.size > then.size
            && !is_compressed(&file.path)
            && fingerprint(handle, log.head.offset).is_ok_and(|print| print == log.fingerprint)
    };
    let intact = log.head.is_read_by_this_parser(file.agent) && (now == then || appended());
    serde_json::from_str(intact.then_some(&log.parser)?).ok()
}

fn restart(file: &LogFile, saved: Option<Log>, metadata: &Metadata) -> Log {
    // A restored backup is born late but keeps its modification time.
    let born_at = metadata.created().map_or(i64::MAX, |time| nanos(Time::from(time)));
    let fresh = unread_log(file, born_at.min(Stamp::of(metadata).modified_ns));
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

fn unread_log(file: &LogFile, born_at: i64) -> Log {
    Log {
        head: Head {
            path: file.key(),
            agent: file.agent,
            stamp: file.stamp,
            caught_up: false,
            parser_version: transcript::VERSION,
            error: None,
            offset: 0,
        },
        pass: 0,
        first_session: None,
        began_at: None,
        born_at,
        skipped_lines: 0,
        first_skipped: None,
        lines: 0,
        fingerprint: String::new(),
        parser: String::new(),
    }
}

/// A failed log leaves the queue, and every survey tries it again.
fn fail(log: &mut Log, error: &io::Error) {
    (log.head.caught_up, log.head.error) = (true, Some(format!("cannot be read: {error}")));
}

fn read_lines(
    mut handle: &File,
    compressed: bool,
    log: &mut Log,
    parser: &mut Parser,
    budget: &mut Budget,
) -> io::Result<()> {
    let start = log.head.offset.cast_unsigned();
    let source: Box<dyn Read> = if compressed {
        let mut decoder = zstd::Decoder::new(handle)?;
        io::copy(&mut decoder.by_ref().take(start), &mut io::sink())?;
        Box::new(decoder)
    } else {
        handle.seek(SeekFrom::Start(start))?;
        Box::new(handle)
    };
    let mut source = BufReader::with_capacity(BUFFER_BYTES, source);
    let mut line = Vec::new();
    log.head.caught_up = false;
    // Resuming a compressed log means unpacking its start again, so only memory limits its stretch.
    while (compressed || budget.bytes > 0) && parser.buffered_turns() < budget.turns {
        let Line { bytes, ended, too_long } = next_line(&mut source, &mut line)?;
        if !ended && (too_long || !transcript::is_whole_record(&line)) {
            // Half a line is not yet a line.
            log.head.caught_up = true;
            break;
        }
        if too_long || parser.read_line(&line) == Err(BadLine) {
            log.skipped_lines += 1;
            log.first_skipped.get_or_insert(log.lines + 1);
        }
        log.lines += i64::from(ended);
        log.head.offset += bytes.cast_signed();
        budget.bytes = budget.bytes.saturating_sub(bytes);
    }
    Ok(())
}

struct Line {
    bytes: u64,
    /// Whether a line break follows.
    ended: bool,
    too_long: bool,
}

fn next_line(source: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Line> {
    let mut bytes = 0;
    loop {
        line.clear();
        let piece = source.take(MOST_LINE_BYTES).read_until(b'\n', line)? as u64;
        bytes += piece;
        let ended = line.ends_with(b"\n");
        if ended || piece < MOST_LINE_BYTES {
            return Ok(Line { bytes, ended, too_long: bytes > piece });
        }
    }
}

/// A digest of the file's first bytes and of those just before `offset`.
fn fingerprint(handle: &File, offset: i64) -> io::Result<String> {
    let length = offset.cast_unsigned().min(FINGERPRINT_BYTES);
    let mut bytes = vec![0; 2 * length as usize];
    let (head, tail) = bytes.split_at_mut(length as usize);
    handle.read_exact_at(head, 0)?;
    handle.read_exact_at(tail, offset.cast_unsigned() - length)?;
    Ok(digest::short(bytes))
}
