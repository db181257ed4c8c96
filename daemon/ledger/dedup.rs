//! Decides whether the ledger already holds a row. Pure.
//!
//! Our rows carry exact times. ag-ledger's have only a local minute in an unknown zone, so they
//! are recognised by their line in the log or, once that has shifted, by their text.

use chrono::{NaiveDateTime, Timelike};
use foldhash::{HashMap, HashSet};

use super::{
    derive::{Candidate, Location},
    row::{Kind, Row},
};
use crate::redact::MARK;

/// Enough of a request to recognise it by, and little enough to survive ag-ledger's cuts.
const REQUEST_SAMPLE: usize = 20;

/// The rows of a ledger that some candidates might repeat.
#[derive(Default)]
pub struct ExistingRows {
    /// The messages of our rows, by identity.
    ours: HashMap<i64, Vec<String>>,
    inherited: Vec<Row>,
    /// The time of each `source_key`, if its row is ours.
    keys: HashMap<String, Option<String>>,
    /// The keys of the rows in which something was redacted.
    redacted: HashSet<String>,
}

impl ExistingRows {
    pub fn add(&mut self, row: &Row) {
        self.add_known(row, row.identity());
    }

    fn add_known(&mut self, row: &Row, identity: Option<i64>) {
        let text = |key| row.text(key).map(str::to_owned);
        self.keys.extend(text("source_key").map(|key| (key, text("source_time"))));
        self.redacted.extend(text("source_key").filter(|_| message(row).contains(MARK)));
        match identity {
            Some(identity) => self.ours.entry(identity).or_default().push(message(row).to_owned()),
            None => self.inherited.push(row.clone()),
        }
    }

    /// The row to append for a candidate, if any. It counts as existing from now on.
    /// `emitted` says whether the state file lists a key.
    pub fn admit(&mut self, candidate: Candidate, emitted: impl Fn(&str) -> bool) -> Option<Row> {
        let Candidate { row: own, identity, occurrence, opening, demoted, whereabouts } = candidate;
        let row = &own;
        let key = row.text("source_key").unwrap_or_default();
        let same_record = |time: &Option<String>| time.as_deref() == row.text("source_time");
        let is_redacted = message(row).contains(MARK) || self.redacted.contains(key);
        if is_redacted && self.keys.get(key).is_some_and(same_record) {
            // It was written under other rules of redaction.
            return None;
        }
        let twins = identity.and_then(|identity| self.ours.get(&identity));
        let twin = twins.and_then(|twins| twins.get(occurrence - 1));
        if twin.is_some_and(|twin| twin == message(row))
            || self.inherited.iter().any(|old| covers(old, row))
        {
            return None;
        }
        let opened = |old: &Row| opening.is_some_and(|opening| starts_from(old, row, opening));
        let started_by_ag_ledger = self.inherited.iter().any(opened);
        if twin.is_some() || started_by_ag_ledger {
            // The turn has its start row. One from ag-ledger differs from ours only by its markup.
            let adds_nothing = started_by_ag_ledger && row.text("source_role") == Some("user");
            let row = demoted.filter(|_| !adds_nothing)?;
            let identity = row.identity();
            let demoted = Candidate {
                row,
                identity,
                occurrence: 1,
                opening: None,
                demoted: None,
                whereabouts,
            };
            return self.admit(demoted, emitted);
        }
        if !self.keys.contains_key(key) && emitted(key) {
            // It was written once, so someone has removed it.
            return None;
        }
        // A migration shifts lines, and a new message can land on one that an older row names.
        let mut numbered = (2..).map(|number| format!("{key}#{number}"));
        let is_taken = self.keys.contains_key(key);
        let free = is_taken.then(|| numbered.find(|key| !self.keys.contains_key(key))).flatten();
        let row = own.with("source_key", free);
        self.add_known(&row, identity);
        Some(row)
    }
}

fn message(row: &Row) -> &str {
    row.text("msg").unwrap_or_default()
}

/// Whether a row that ag-ledger wrote stands for one of ours.
fn covers(old: &Row, new: &Row) -> bool {
    let same = |key| old.text(key) == new.text(key);
    let line = new.number("source_line").unwrap_or_default();
    // ag-ledger wrote no end for an answer without a phase. Its past is left as it recorded it.
    let unphased =
        new.text("entry_kind") == Some(Kind::End.name()) && new.text("source_phase").is_none();
    let went_past = || old.number("source_line") > Some(line) || old.time > new.time;
    is_at(old, new, line, new.time)
        || same("msg") && may_have_shifted(old, new, new.time)
        || unphased && went_past() && old.source_log() == new.source_log()
}

/// Whether `old` is the start row that ag-ledger made from the turn's opening messages.
fn starts_from(old: &Row, new: &Row, opening: Location) -> bool {
    let request: String =
        new.text("request").unwrap_or_default().chars().take(REQUEST_SAMPLE).collect();
    let has_the_request =
        old.text("source_role") == Some("user") && message(old).contains(&request);
    let time = opening.at.naive_utc();
    is_at(old, new, opening.line, time) || has_the_request && may_have_shifted(old, new, time)
}

/// Whether `old` could be `new` from before a migration. That drops undone turns, so a turn's
/// number can fall but never rise. ag-ledger gave a fork's rows its parent's session.
fn may_have_shifted(old: &Row, new: &Row, time: NaiveDateTime) -> bool {
    old.text("entry_kind") == new.text("entry_kind")
        && old.number("source_turn_index") >= new.number("source_turn_index")
        && could_be_the_same_minute(old.time, time)
        && (old.text("session") == new.text("session") || old.source_log() == new.source_log())
}

/// Whether `old` is of the same kind as `new`, and from this line of the same log.
fn is_at(old: &Row, new: &Row, line: i64, time: NaiveDateTime) -> bool {
    old.number("source_line") == Some(line)
        && old.text("entry_kind") == new.text("entry_kind")
        && could_be_the_same_minute(old.time, time)
        && old.source_log() == new.source_log()
}

/// Time zones differ by whole quarters of an hour, and by at most 26 hours.
fn could_be_the_same_minute(one: NaiveDateTime, other: NaiveDateTime) -> bool {
    one.minute() % 15 == other.minute() % 15 && (one - other).num_hours().abs() <= 26
}
