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
use stillroom::places::flush;
use tokio::task::spawn_blocking;

use super::{
    closeout::Blocker,
    row::{INVALID_JSON, Row},
};
use crate::{
    fs::{
        conflicts,
        files::{self, drafts},
        stamp::Stamp,
    },
    logs::source::{Budget, Cursor, Position, Tail},
    store::{
        Store,
        ledger::{
            cursors::LedgerId,
            rows::{self, Day, Indexed, Span},
        },
    },
};

/// One transaction of an import.
const STEP: Budget = Budget { bytes: 8 << 20, items: 4_000 };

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
        let mut written = 0;
        for (day, rows) in rows.iter().into_group_map_by(|row| row.time.date()) {
            let path = self.data.join(day.format("ledger-%Y-%m-%d.md").to_string());
            if let Err(error) = append_lines(&path, &rows) {
                return (written, Err(Blocker { path, error }));
            }
            written += rows.len();
        }
        (written, Ok(()))
    }

    /// Rewrites a file without these rows, and without torn lines from their sessions. This blocks.
    pub fn remove(self, path: &Path, rows: &[Row]) -> Result<()> {
        // A run that was killed midway leaves a copy of a day file.
        drafts::sweep(&self.data);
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

fn append_lines(path: &Path, rows: &[&Row]) -> io::Result<()> {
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
    // The log's cursor moves next, and a power cut must not leave it ahead of the rows.
    flush(&file)
}

/// Brings the index up to date with the folder. Writes nothing if nothing has changed.
pub async fn import(store: &Store, ledger: LedgerId, data: &Path) -> Result<()> {
    loop {
        let folder = data.to_owned();
        let (on_disk, known) =
            tokio::join!(spawn_blocking(move || list(&folder)), rows::days(store, ledger));
        let (mut changed, mut known) = (on_disk??, known?);
        known.retain(|day| {
            let current = day.caught_up && changed.get(&day.name) == Some(&day.cursor.stamp);
            !(current && changed.remove(&day.name).is_some())
        });
        if changed.is_empty() && known.is_empty() {
            return Ok(());
        }
        let folder = data.to_owned();
        let step = spawn_blocking(move || {
            read_step(&folder, changed.into_keys().sorted().collect(), known)
        })
        .await??;

        let mut db = store.write().await?;
        for name in &step.forgotten {
            rows::forget_day(&mut db, ledger, name).await?;
        }
        for (day, rows) in &step.read {
            rows::extend_day(&mut db, ledger, day, rows).await?;
        }
        db.commit().await?;
        if !step.more {
            return Ok(());
        }
    }
}

fn list(data: &Path) -> Result<HashMap<String, Stamp>, Blocker> {
    Ok(list_with_copies(data)?.into_iter().filter(|(name, _)| !is_a_copy(name)).collect())
}

/// Every sync tool names its copy by adding to the original's name.
pub fn is_a_copy(name: &str) -> bool {
    let stem = name.trim_end_matches(".md");
    let dated = NaiveDate::parse_and_remainder(stem, "ledger-%Y-%m-%d");
    dated.is_ok_and(|(_, added)| !added.is_empty()) || conflicts::is_marked(stem)
}

pub fn list_with_copies(data: &Path) -> Result<HashMap<String, Stamp>, Blocker> {
    let entries = match fs::read_dir(data) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(HashMap::new());
        }
        entries => entries.map_err(Blocker::at(data))?,
    };
    let day_file = |entry: fs::DirEntry| {
        let name = entry
            .file_name()
            .into_string()
            .ok()
            .filter(|name| name.starts_with("ledger-") && name.ends_with(".md"))?;
        Some((name, Stamp::of(&entry.path().metadata().ok().filter(fs::Metadata::is_file)?)))
    };
    Ok(entries.flatten().filter_map(day_file).collect())
}

#[derive(Default)]
struct ImportBatch {
    /// Deleted or rewritten.
    forgotten: Vec<String>,
    read: Vec<(Day, Vec<Indexed>)>,
    more: bool,
}

fn read_step(data: &Path, changed: Vec<String>, known: Vec<Day>) -> Result<ImportBatch, Blocker> {
    let (mut known, gone): (HashMap<_, _>, HashMap<_, _>) = known
        .into_iter()
        .map(|day| (day.name.clone(), day))
        .partition(|(name, _)| changed.contains(name));
    let (mut step, mut budget) =
        (ImportBatch { forgotten: gone.into_keys().collect(), ..ImportBatch::default() }, STEP);
    for name in changed {
        let path = data.join(&name);
        let tail = Tail::open(&path).map_err(Blocker::at(&path))?;
        let mut day =
            known.remove(&name).filter(|day| tail.continues(&day.cursor)).unwrap_or_else(|| {
                step.forgotten.push(name.clone());
                Day { name, ..Day::default() }
            });
        let mut rows = Vec::new();
        let reading = tail.read(&mut day.cursor, &mut budget, |position, bytes| {
            rows.extend(index(position, bytes));
            1
        });
        day.caught_up = reading.map_err(Blocker::at(&path))?;
        step.read.push((day, rows));
        step.more = budget.is_spent();
        if step.more {
            break;
        }
    }
    Ok(step)
}

fn index(position: Position, bytes: Option<&[u8]>) -> Vec<Indexed> {
    let line = position.line;
    let bad = |problem| Indexed { line, problem: Some(problem), ..Indexed::default() };
    let Some(bytes) = bytes else { return vec![bad(INVALID_JSON)] };
    let indexed = |(start, bytes): (i64, &[u8])| {
        let span = Span { start, length: bytes.len() as u32, checksum: crc32fast::hash(bytes) };
        Row::parse(bytes).map_or_else(bad, |row| row.indexed(line, span))
    };
    entries(position, bytes).map(indexed).collect()
}

/// What in a line should be a row, with its offset. To ag-ledger a carriage return ends a row too.
fn entries(position: Position, line: &[u8]) -> impl Iterator<Item = (i64, &[u8])> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\r', line).map(|at| at + 1).chain([line.len()]);
    ends.map(move |end| mem::replace(&mut start, end)..end)
        .map(move |range| (position.offset + range.start as i64, &line[range]))
        .filter(|(_, bytes)| !bytes.trim_ascii().is_empty())
}

/// All rows of a day file, each with its line. This blocks.
pub fn read(path: &Path) -> Result<Vec<(i64, Row)>, Blocker> {
    let (mut rows, mut budget) = (Vec::new(), Budget::ENDLESS);
    let tail = Tail::open(path).map_err(Blocker::at(path))?;
    let reading = tail.read(&mut Cursor::default(), &mut budget, |position, line| {
        let parsed = entries(position, line.unwrap_or_default()).map(|(_, it)| Row::parse(it));
        rows.extend(parsed.flatten().map(|row| (position.line, row)));
        0
    });
    reading.map(|_| rows).map_err(Blocker::at(path))
}
