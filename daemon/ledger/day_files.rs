//! The day files. They are the truth, other programs write them too, and only `forget` does
//! anything but append.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File, OpenOptions},
    io::{self, ErrorKind, Read, Write},
    mem,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::Result;
use chrono::NaiveDate;
use itertools::Itertools;
use memchr::memmem;
use stillroom::files::flush;

use super::{closeout::Blocker, row::Row};
use crate::{
    fs::{
        conflicts,
        files::{self, temp_files},
        stamp::Stamp,
        walk,
    },
    logs::source::{Budget, Cursor, Position, Tail},
};

/// Of the 256 files that macOS lets a process have open.
const OPEN_AT_ONCE: usize = 32;

/// The sole right to append, among all daemons that share the folder.
pub struct AppendLock {
    data: PathBuf,
    _lock: File,
}

impl AppendLock {
    /// Creates the folder if need be. This blocks.
    pub fn take(data: PathBuf) -> Result<Self, Blocker> {
        let folder = fs::create_dir_all(&data)
            .and_then(|()| File::open(&data))
            .map_err(Blocker::at(&data))?;
        // Some network file systems cannot lock a folder, and one daemon alone needs no lock.
        let _ = folder.lock();
        Ok(Self { data, _lock: folder })
    }

    /// Returns how many rows were written, and why any were not. This blocks.
    pub fn append(self, rows: &[Row]) -> (usize, Result<(), Blocker>) {
        let (mut written, mut outcome) = (0, Ok(()));
        let days = rows.iter().into_group_map_by(|row| row.time.date()).into_iter().collect_vec();
        for days in days.chunks(OPEN_AT_ONCE) {
            let append = |(day, rows): &(NaiveDate, Vec<&Row>)| {
                let path = self.data.join(day.format("ledger-%Y-%m-%d.md").to_string());
                (append_lines(&path, rows), path, rows.len())
            };
            // The log's cursor moves next, and a power cut must not leave it ahead of the rows. One
            // wait for the disk covers much of what was written before it.
            for (file, path, count) in days.iter().map(append).collect_vec() {
                match file.and_then(|file| flush(&file)) {
                    Ok(()) => written += count,
                    Err(error) => outcome = outcome.and(Err(Blocker { path, error })),
                }
            }
        }
        (written, outcome)
    }

    /// Rewrites a file without these rows, and without torn lines from their sessions. This blocks.
    pub fn remove(self, path: &Path, rows: &[Row]) -> Result<()> {
        // A run that was killed midway leaves a copy of a day file.
        temp_files::sweep(&self.data);
        let lines: HashSet<_> = rows.iter().map(Row::line).collect();
        let sessions = rows.iter().filter_map(|row| row.text("session"));
        let sessions = sessions.unique().map(|session| format!("\"{session}\"")).collect_vec();
        let stays = |entry: &&[u8]| match Row::parse(entry) {
            Ok(row) => !lines.contains(&row.line()),
            Err(_) => !sessions.iter().any(|it| memmem::find(entry, it.as_bytes()).is_some()),
        };
        let rest_of = |line: &[u8]| {
            let rest =
                line.split_inclusive(|&byte| byte == b'\r').filter(stays).collect_vec().concat();
            if rest != line && rest.trim_ascii().is_empty() { Vec::new() } else { rest }
        };
        let (mut old, mut text) = (File::open(path).map_err(Blocker::at(path))?, Vec::new());
        old.read_to_end(&mut text)?;
        files::replace(path, text.split_inclusive(|&byte| byte == b'\n').map(rest_of).concat())?;
        // Other programs append without our lock, so the old file may have grown meanwhile.
        io::copy(&mut old, &mut OpenOptions::new().append(true).open(path)?)?;
        Ok(())
    }
}

fn append_lines(path: &Path, rows: &[&Row]) -> io::Result<File> {
    let mut file =
        OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
    let mut last = [b'\n'];
    if let Some(end) = file.metadata()?.len().checked_sub(1) {
        file.read_exact_at(&mut last, end)?;
    }
    // A torn last line would otherwise swallow the first of ours.
    let mend = if last == [b'\n'] { "" } else { "\n" };
    file.write_all(
        format!("{mend}{}\n", rows.iter().map(|row| row.line()).format("\n")).as_bytes(),
    )?;
    Ok(file)
}

/// Every sync tool names its copy by adding to the original's name.
pub fn is_a_copy(name: &str) -> bool {
    let stem = name.trim_end_matches(".md");
    let dated = NaiveDate::parse_and_remainder(stem, "ledger-%Y-%m-%d");
    dated.is_ok_and(|(_, added)| !added.is_empty()) || conflicts::is_marked(stem)
}

/// The day files in a folder, and sync tools' copies of them. This blocks.
pub fn list(data: &Path) -> Result<HashMap<String, Stamp>, Blocker> {
    let entries = match fs::read_dir(data) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(HashMap::new());
        }
        entries => entries.map_err(Blocker::at(data))?,
    };
    let day_file = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok();
        let name = name.filter(|name| name.starts_with("ledger-") && name.ends_with(".md"))?;
        Some((name, Stamp::of(&walk::metadata(&entry).ok().filter(fs::Metadata::is_file)?)))
    };
    Ok(entries.flatten().filter_map(day_file).collect())
}

/// What in a line should be a row, with its offset. To ag-ledger a carriage return ends a row too.
pub fn entries(position: Position, line: &[u8]) -> impl Iterator<Item = (i64, &[u8])> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\r', line).map(|at| at + 1).chain([line.len()]);
    ends.map(move |end| mem::replace(&mut start, end)..end)
        .map(move |range| (position.offset + range.start as i64, &line[range]))
        .filter(|(_, bytes)| !bytes.trim_ascii().is_empty())
}

/// All rows of a day file, each with its line. This blocks.
pub fn read(path: &Path) -> Result<Vec<(i64, Row)>, Blocker> {
    let mut rows = Vec::new();
    for_each_line(path, |position, line| {
        let parsed = entries(position, line).map(|(_, it)| Row::parse(it));
        rows.extend(parsed.flatten().map(|row| (position.line, row)));
    })?;
    Ok(rows)
}

/// This blocks.
pub fn for_each_line(path: &Path, mut take: impl FnMut(Position, &[u8])) -> Result<(), Blocker> {
    let (tail, mut budget) = (Tail::open(path).map_err(Blocker::at(path))?, Budget::ENDLESS);
    let reading = tail.read(&mut Cursor::default(), &mut budget, |position, line| {
        take(position, line.unwrap_or_default());
        0
    });
    reading.map(drop).map_err(Blocker::at(path))
}
