//! Keeps the index of a ledger level with its day files.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::{
    OpenLedger,
    closeout::Blocker,
    day_files::{self, entries},
    row::{INVALID_JSON, Row},
};
use crate::{
    logs::source::{Budget, Position, Tail},
    store::{
        Store,
        ledger::{
            cursors::LedgerId,
            rows::{self, Day, Indexed, Span},
        },
    },
};

/// One transaction.
const STEP: Budget = Budget { bytes: 8 << 20, items: 4_000 };

/// Caches how far each ledger's day files have been imported. An entry is taken out while the
/// index changes, so a failure or a cancellation cannot leave a stale one.
#[derive(Default)]
pub struct Importer(HashMap<LedgerId, HashMap<String, Day>>);

/// The names in a ledger's folder.
#[derive(Default)]
pub struct Listing {
    pub days: Vec<String>,
    /// Sync tools made these. They are not imported.
    pub copies: Vec<String>,
}

#[derive(Default)]
struct Step {
    listing: Listing,
    /// Those that were deleted or rewritten.
    dropped: Vec<String>,
    read: Vec<(Day, Vec<Indexed>)>,
    more: bool,
}

impl Importer {
    /// Writes nothing if nothing has changed.
    pub async fn import(&mut self, store: &Store, ledger: &OpenLedger) -> Result<Listing> {
        let mut known = match self.0.remove(&ledger.id) {
            Some(known) => known,
            None => by_name(rows::days(store, ledger.id).await?),
        };
        loop {
            let data = ledger.place.data();
            let step;
            (step, known) = spawn_blocking(move || (read_step(&data, &known), known)).await?;
            let Step { listing, dropped, read, more } = step?;
            if !dropped.is_empty() || !read.is_empty() {
                let mut db = store.write().await?;
                for name in &dropped {
                    rows::drop_day(&mut db, ledger.id, name).await?;
                }
                for (day, rows) in &read {
                    rows::extend_day(&mut db, ledger.id, day, rows).await?;
                }
                db.commit().await?;
            }
            dropped.iter().for_each(|name| drop(known.remove(name)));
            known.extend(by_name(read.into_iter().map(|(day, _)| day)));
            if !more {
                self.0.insert(ledger.id, known);
                return Ok(listing);
            }
        }
    }

    /// Has the next import read these day files from their start.
    pub async fn reset(&mut self, store: &Store, ledger: LedgerId, names: &[String]) -> Result<()> {
        self.0.remove(&ledger);
        let mut db = store.write().await?;
        for name in names {
            rows::drop_day(&mut db, ledger, name).await?;
        }
        Ok(db.commit().await?)
    }
}

fn by_name(days: impl IntoIterator<Item = Day>) -> HashMap<String, Day> {
    days.into_iter().map(|day| (day.name.clone(), day)).collect()
}

/// Lists a folder, and names the day files that have anything new. This blocks.
fn compare(data: &Path, known: &HashMap<String, Day>) -> Result<(Listing, Vec<String>), Blocker> {
    let (mut listing, mut changed) = (Listing::default(), Vec::new());
    for (name, stamp) in day_files::list(data)? {
        match known.get(&name) {
            Some(day) if day.caught_up && day.cursor.stamp == stamp => {}
            None if day_files::is_a_copy(&name) => {
                listing.copies.push(name);
                continue;
            }
            _ => changed.push(name.clone()),
        }
        listing.days.push(name);
    }
    listing.copies.sort();
    changed.sort();
    Ok((listing, changed))
}

/// This blocks.
fn read_step(data: &Path, known: &HashMap<String, Day>) -> Result<Step, Blocker> {
    let (listing, changed) = compare(data, known)?;
    let on_disk: HashSet<_> = listing.days.iter().collect();
    let dropped = known.keys().filter(|name| !on_disk.contains(name)).cloned().collect();
    let (mut step, mut budget) = (Step { listing, dropped, ..Step::default() }, STEP);
    for name in changed {
        let path = data.join(&name);
        let tail = Tail::open(&path).map_err(Blocker::at(&path))?;
        let mut day =
            known.get(&name).filter(|day| tail.continues(&day.cursor)).cloned().unwrap_or_else(
                || {
                    step.dropped.push(name.clone());
                    Day { name, ..Day::default() }
                },
            );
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
