//! Ledger rows: streamed into a pipe as they come, or gathered into a timeline for people.

use anyhow::Result;
use stillroom::v1::{LedgerRow, Warning};

use super::timeline;
use crate::output::{self, Printer, stderr};

pub enum Listing {
    Lines,
    Timeline(Vec<LedgerRow>),
}

impl Listing {
    pub fn new(printer: Printer) -> Self {
        if printer.is_for_people() { Self::Timeline(Vec::new()) } else { Self::Lines }
    }

    pub fn add(&mut self, batch: Vec<LedgerRow>) -> Result<()> {
        match self {
            Self::Lines => {
                output::write(&String::from_iter(batch.iter().flat_map(|row| [&row.line, "\n"])))
            }
            Self::Timeline(rows) => {
                rows.extend(batch);
                Ok(())
            }
        }
    }

    pub fn finish(self) -> Result<()> {
        match self {
            Self::Lines => Ok(()),
            Self::Timeline(rows) => output::write_page(|page| timeline::draw(page, rows)),
        }
    }
}

/// Names the lines of the day files that are no rows.
pub fn warn_of(skipped: &[Warning]) {
    for Warning { path, reason } in skipped {
        stderr::note(&format!("Warning: Skipping {reason} in {path}"));
    }
}
