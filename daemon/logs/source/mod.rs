//! Reads the logs that other programs append to, move, compress and rewrite. Most are files of JSON
//! Lines, which are read here.

mod database;
mod find;
mod lines;
mod records;

use std::{
    fs::{File, Metadata},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::Path,
};

use chrono::{TimeDelta, Utc};
use stillroom::{agents::Agent, time::Time};

use self::lines::{Line, Lines};
pub use self::{
    find::{LogFile, Root, Scan, Source, is_there, may_be_a_log, scan, sessions_in},
    records::{Records, parser},
};
use super::{Changes, Turn};
use crate::{digest, fs::stamp::Stamp};

const FINGERPRINT_BYTES: u64 = 1024;
/// A log that has been quiet for this long has ended its turn. A killed agent writes no end.
pub const IDLE: TimeDelta = TimeDelta::minutes(10);

/// How far a file has been read.
#[derive(Clone, Debug, Default, serde::Deserialize, sqlx::FromRow)]
pub struct Cursor {
    /// The file as it stood then.
    #[sqlx(flatten)]
    pub stamp: Stamp,
    /// In a compressed file, this counts unpacked bytes.
    pub offset: i64,
    /// Line breaks before the offset.
    pub lines: i64,
    /// A digest of bytes before the offset, which a rewrite would change.
    pub fingerprint: String,
}

/// Where a line starts.
#[derive(Clone, Copy)]
pub struct Position {
    /// From 1.
    pub line: i64,
    pub offset: i64,
}

/// How much may be read before the result is committed, and other files get their turn.
#[derive(Clone, Copy)]
pub struct Budget {
    pub bytes: u64,
    /// A count of whatever the caller keeps in memory, such as turns or rows.
    pub items: usize,
}

impl Budget {
    pub const ENDLESS: Self = Self { bytes: u64::MAX, items: usize::MAX };

    pub fn is_spent(self) -> bool {
        self.bytes == 0 || self.items == 0
    }

    pub fn spend(&mut self, bytes: usize, items: usize) {
        self.bytes = self.bytes.saturating_sub(bytes as u64);
        self.items = self.items.saturating_sub(items);
    }
}

/// An open file.
pub struct Tail {
    handle: File,
    metadata: Metadata,
    compressed: bool,
}

impl Tail {
    pub fn open(path: &Path) -> io::Result<Self> {
        let handle = File::open(path)?;
        Ok(Self { metadata: handle.metadata()?, handle, compressed: find::is_compressed(path) })
    }

    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    pub fn stamp(&self) -> Stamp {
        Stamp::of(&self.metadata)
    }

    /// Whether the file can only have grown since the cursor was saved.
    pub fn continues(&self, cursor: &Cursor) -> bool {
        let (now, then) = (self.stamp(), cursor.stamp);
        let grown = now.inode == then.inode && now.size > then.size && !self.compressed;
        now == then
            || grown
                && self.fingerprint(cursor.offset).is_ok_and(|print| print == cursor.fingerprint)
    }

    /// Hands over the lines after the cursor, and says whether the end was reached.
    ///
    /// `take` gets each line's position, and its bytes unless it is too long. It returns how many
    /// items it kept. The cursor follows the lines handed over, also when reading fails.
    pub fn read(
        &self,
        cursor: &mut Cursor,
        budget: &mut Budget,
        take: impl FnMut(Position, Option<&[u8]>) -> usize,
    ) -> io::Result<bool> {
        let outcome = self.read_lines(cursor, budget, take);
        cursor.stamp = self.stamp();
        cursor.fingerprint = self.fingerprint(cursor.offset).unwrap_or_default();
        outcome
    }

    fn read_lines(
        &self,
        cursor: &mut Cursor,
        budget: &mut Budget,
        mut take: impl FnMut(Position, Option<&[u8]>) -> usize,
    ) -> io::Result<bool> {
        let mut lines = Lines::new(self.bytes_from(cursor.offset.cast_unsigned())?);
        // Resuming a compressed file means unpacking its start again, so it ignores the budget of
        // bytes.
        while (self.compressed || budget.bytes > 0) && budget.items > 0 {
            let Line { content, length, ended } = lines.next()?;
            if !ended && !content.is_some_and(ends_with_whole_record) {
                // Half a line is not yet a line.
                return Ok(true);
            }
            let kept = take(Position { line: cursor.lines + 1, offset: cursor.offset }, content);
            cursor.lines += i64::from(ended);
            cursor.offset += length as i64;
            budget.spend(length, kept);
        }
        Ok(false)
    }

    fn bytes_from(&self, offset: u64) -> io::Result<Box<dyn Read + '_>> {
        let mut handle = &self.handle;
        if !self.compressed {
            handle.seek(SeekFrom::Start(offset))?;
            return Ok(Box::new(handle));
        }
        handle.rewind()?;
        let mut decoder = zstd::Decoder::new(handle)?;
        io::copy(&mut decoder.by_ref().take(offset), &mut io::sink())?;
        Ok(Box::new(decoder))
    }

    /// A digest of the file's first bytes and of those just before `offset`.
    fn fingerprint(&self, offset: i64) -> io::Result<String> {
        let length = offset.cast_unsigned().min(FINGERPRINT_BYTES);
        let mut bytes = vec![0; 2 * length as usize];
        let (head, tail) = bytes.split_at_mut(length as usize);
        self.handle.read_exact_at(head, 0)?;
        self.handle.read_exact_at(tail, offset.cast_unsigned() - length)?;
        Ok(digest::short(bytes))
    }
}

/// Reads a whole log that the index does not hold, and keeps nothing of it. Damaged lines are skipped.
pub fn read_once(path: &Path, agent: Agent) -> io::Result<Vec<Turn>> {
    let file = LogFile { path: path.to_owned(), agent, stamp: Stamp::default() };
    let (mut parser, mut budget) = (parser(path, agent), Budget::ENDLESS);
    Records::open(&file)?.read(&mut Cursor::default(), &mut budget, |position, line| {
        let _ = parser.read_line(position.line, line.unwrap_or_default());
        0
    })?;
    let Changes { mut turns, copied_before, rewound, .. } = parser.take_changes();
    for turn in &mut turns {
        turn.copied |= copied_before.is_some_and(|end| turn.position < end);
        turn.rewound = rewound.iter().any(|positions| positions.contains(&turn.position));
    }
    Ok(turns)
}

/// Corrects a time that lies in the future, and so comes from a wrong clock. The log's modification
/// time is the best guess.
pub fn believable(time: Time, log_modified: Time) -> Time {
    /// Machines that share logs disagree about the time by less than this.
    const CLOCK_SKEW: TimeDelta = TimeDelta::hours(1);
    /// Up to here, if the log's file agrees with its records, it may be our clock that is behind.
    const SLOW_CLOCK: TimeDelta = TimeDelta::days(30);
    let now = Utc::now();
    let latest = log_modified.clamp(now, now + SLOW_CLOCK) + CLOCK_SKEW;
    if time > latest { log_modified.min(now) } else { time }
}

/// When a log will have been quiet for long enough to have ended its turn.
pub fn idle_at(log: Stamp) -> Time {
    log.modified().min(Utc::now()) + IDLE
}

/// Whether a last line that has no line feed yet is nevertheless complete. It may be many records,
/// if an editor has ended each with a carriage return alone.
fn ends_with_whole_record(line: &[u8]) -> bool {
    let line = line.trim_ascii_end();
    let last = &line[memchr::memrchr(b'\r', line).map_or(0, |at| at + 1)..];
    last.ends_with(b"}") && serde_json::from_slice::<serde::de::IgnoredAny>(last).is_ok()
}
