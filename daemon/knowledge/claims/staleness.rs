//! Whether the code has moved on since a claim was made. This is a hint, and changes no status.
//!
//! A claim is possibly stale when at least half of its files are gone or have lost most of their
//! sampled lines. With no working copy on this machine, nothing is.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::Result;
use itertools::Itertools;

use super::footprint::{self, EditedFile, File, LARGEST_FILE, Lines};
use crate::{
    fs::stamp::Stamp,
    knowledge::{Claim, Filed, Knowledge, note::Subject, subject::Location},
};

/// The size of the files that are remembered. Their lines take about a tenth of it.
const REMEMBERED_BYTES: i64 = 4 << 20;
const REMEMBERED_FILES: usize = 500;

#[derive(Debug, PartialEq)]
pub struct StaleFile {
    pub path: String,
    /// Otherwise it has changed a lot.
    pub is_gone: bool,
}

impl Knowledge {
    /// For each claim, the files that make it possibly stale: none, if it is not.
    pub async fn stale_files(
        &self,
        claims: &[Filed],
        cwd: Option<PathBuf>,
    ) -> Result<Vec<Vec<StaleFile>>> {
        let vault = self.vault();
        let masters = vault.masters().await?;
        let claims = claims.iter().map(|filed| filed.claim.clone()).collect_vec();
        vault
            .blocking(move |_| {
                let mut inspector = Inspector::new(Location::of(cwd), u64::MAX);
                let inspect = |claim: &Claim| {
                    let subject = claim.subject.as_ref().and_then(|it| masters.subjects.get(it));
                    subject.map(|subject| inspector.inspect(subject, claim)).unwrap_or_default()
                };
                Ok(claims.iter().map(inspect).collect())
            })
            .await
    }
}

/// Looks at each file once, however many claims list it. This blocks.
pub struct Inspector {
    caller: Location,
    /// Once these are read, files are only looked for.
    bytes_left: u64,
    /// Of each subject's working copy, by the subject's name.
    tops: HashMap<String, Option<PathBuf>>,
    files: HashMap<PathBuf, State>,
    readings: Arc<Readings>,
}

/// The lines of files that were read lately, so that each hook need not read them again.
#[derive(Default)]
pub struct Readings(Mutex<HashMap<PathBuf, (Stamp, Arc<Lines>)>>);

enum State {
    Gone,
    Unread,
    Holds(Arc<Lines>),
}

impl Inspector {
    pub fn new(caller: Location, most_bytes: u64) -> Self {
        let (tops, files, readings) = Default::default();
        Self { caller, bytes_left: most_bytes, tops, files, readings }
    }

    pub fn remembering(self, readings: Arc<Readings>) -> Self {
        Self { readings, ..self }
    }

    pub fn inspect(&mut self, subject: &Subject, claim: &Claim) -> Vec<StaleFile> {
        self.inspect_files(subject, &footprint::files(claim.sections().evidence))
    }

    pub fn inspect_files(&mut self, subject: &Subject, entries: &[EditedFile]) -> Vec<StaleFile> {
        if entries.is_empty() {
            return Vec::new();
        }
        let top = self.tops.entry(subject.name.clone());
        let Some(top) = top.or_insert_with(|| footprint::top(subject, &self.caller)) else {
            return Vec::new();
        };
        let mut files =
            entries.iter().filter_map(|it| Some((footprint::locate(top, it)?, it))).collect_vec();
        // A file that was missing from the start, beside others, is one that the turn removed.
        if files.iter().any(|(_, entry)| entry.sample.is_some()) {
            files.retain(|(_, entry)| entry.sample.is_some());
        }
        let stale = files.iter().filter_map(|(path, entry)| self.judge(path, entry)).collect_vec();
        if 2 * stale.len() >= files.len() { stale } else { Vec::new() }
    }

    fn judge(&mut self, path: &Path, entry: &EditedFile) -> Option<StaleFile> {
        let is_gone = match (self.state(path), &entry.sample) {
            (State::Gone, _) => true,
            (State::Holds(lines), Some(sample)) if sample.is_mostly_lost(lines) => false,
            _ => return None,
        };
        Some(StaleFile { path: entry.path.clone(), is_gone })
    }

    fn state(&mut self, path: &Path) -> &State {
        self.files.entry(path.to_owned()).or_insert_with(|| {
            // Taken before the read, so that an edit during it is noticed next time.
            let stamp = Stamp::read(path).unwrap_or_default();
            if let Some(lines) = self.readings.get(path, stamp) {
                return State::Holds(lines);
            }
            match File::read(path, self.bytes_left.min(LARGEST_FILE)) {
                File::Gone => State::Gone,
                File::Unread => State::Unread,
                File::Read(content) => {
                    self.bytes_left = self.bytes_left.saturating_sub(content.len() as u64);
                    State::Holds(self.readings.put(path, stamp, Lines::of(&content)))
                }
            }
        })
    }
}

impl Readings {
    fn get(&self, path: &Path, stamp: Stamp) -> Option<Arc<Lines>> {
        self.files().get(path).filter(|(then, _)| *then == stamp).map(|(_, it)| Arc::clone(it))
    }

    fn put(&self, path: &Path, stamp: Stamp, lines: Lines) -> Arc<Lines> {
        let (mut files, lines) = (self.files(), Arc::new(lines));
        if files.len() >= REMEMBERED_FILES
            || files.values().map(|(stamp, _)| stamp.size).sum::<i64>() > REMEMBERED_BYTES
        {
            files.clear();
        }
        files.insert(path.to_owned(), (stamp, Arc::clone(&lines)));
        lines
    }

    fn files(&self) -> MutexGuard<'_, HashMap<PathBuf, (Stamp, Arc<Lines>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
