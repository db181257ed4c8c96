//! Reads rows back from the day files, at the places that the index has for them.

use std::{
    fs::File,
    io::{self, ErrorKind},
    os::unix::fs::FileExt,
    path::Path,
};

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::{Ledger, OpenLedger, Row, closeout::Blocker};
use crate::store::ledger::rows::{Location, RowKey, Span};

#[derive(Default)]
pub struct Fetched {
    pub rows: Vec<(RowKey, Row)>,
    /// The day files in which a row was no longer at its place.
    pub edited: Vec<String>,
}

impl Ledger {
    /// The rows that still exist.
    pub(super) async fn rows_at(
        &self,
        ledger: &OpenLedger,
        locations: Vec<Location>,
    ) -> Result<Vec<(RowKey, Row)>> {
        let Fetched { rows, edited } = fetch(ledger, locations).await?;
        if !edited.is_empty() {
            self.files.lock().await.reset(&self.store, ledger.id, &edited).await?;
        }
        Ok(rows)
    }
}

pub(super) async fn fetch(ledger: &OpenLedger, locations: Vec<Location>) -> Result<Fetched> {
    let data = ledger.place.data();
    Ok(spawn_blocking(move || read_all(&data, &locations)).await??)
}

fn read_all(data: &Path, locations: &[Location]) -> Result<Fetched, Blocker> {
    let mut fetched = Fetched::default();
    for run in locations.chunk_by(|one, next| one.name == next.name) {
        let path = data.join(&run[0].name);
        let file = unless_gone(File::open(&path)).map_err(Blocker::at(&path))?;
        let expected = fetched.rows.len() + run.len();
        if let Some(file) = file {
            for &Location { key, span, .. } in run {
                let row = read(&file, span).map_err(Blocker::at(&path))?;
                fetched.rows.extend(row.map(|row| (key, row)));
            }
        }
        if fetched.rows.len() < expected {
            fetched.edited.push(run[0].name.clone());
        }
    }
    Ok(fetched)
}

fn read(file: &File, Span { start, length, checksum }: Span) -> io::Result<Option<Row>> {
    let mut line = vec![0; length as usize];
    let is_there = unless_gone(file.read_exact_at(&mut line, start.cast_unsigned()))?.is_some();
    Ok(Row::parse(&line).ok().filter(|_| is_there && crc32fast::hash(&line) == checksum))
}

fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) => {
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}
