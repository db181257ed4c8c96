//! Adds events to stored turns, with all that is derived from them.
//!
//! A log gives the same events whenever it is read. So a turn only needs those that it lacks, and a
//! stale copy of a log, or a second reading, changes nothing.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;
use sqlx::SqliteConnection;

use crate::{
    logs::{Event, Kind, TurnSummary, formats::layout_of},
    privacy::Blocklist,
    search::{self, turns::Words, words::Indexer},
    store::history::{
        copies,
        events::{self, Part},
        filing::{self, ExistingTurn, Filing, TurnHead, Upsert},
        landmarks,
        logs::ARCHIVED_PASS,
        turns::Key,
    },
    store::packed::Packed,
};

/// Events of one turn, ready to be written. Making this is the slow part, and needs no database.
pub struct Prepared {
    events: Vec<Event>,
    part: Part,
    words: Words,
    answer: Packed,
}

impl Prepared {
    /// `first` is the number of the turn's events that come before these.
    pub fn new(first: u32, events: Vec<Event>, indexer: &mut Indexer) -> Self {
        let (part, answer) =
            (Part::pack(first, &events), Packed::of(TurnSummary::of(&events).answer));
        Self { part, answer, words: Words::of("", &events, indexer), events }
    }

    /// The folders of the files that it edits.
    pub fn edited_folders(&self) -> impl Iterator<Item = &str> {
        let edits = self.events.iter().filter(|event| event.kind == Kind::Edit);
        edits.filter_map(|edit| Some(edit.subject.rsplit_once('/')?.0))
    }

    pub fn without_blocked_text(mut self, session: &str, blocklist: &Blocklist) -> Self {
        if !blocklist.blank_events(session, &mut self.events) {
            return self;
        }
        Self::new(self.first(), self.events, &mut Indexer::default())
    }

    fn first(&self) -> u32 {
        self.part.first
    }

    fn end(&self) -> u32 {
        self.first() + self.events.len() as u32
    }
}

pub struct Append {
    pub head: TurnHead,
    pub filing: Filing,
    pub prepared: Prepared,
}

/// What becomes of a turn that the index has, when it is read again.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Merge {
    Replace,
    /// The events from this number on are new. There may be none.
    Extend(u32),
    Ignore,
}

/// What to do with a turn that is read again from the same log, and now has fewer events.
#[derive(Clone, Copy, PartialEq)]
pub enum OnReread {
    Replace,
    KeepLonger,
}

/// Returns the keys of the turns that were written.
pub async fn write(
    db: &mut SqliteConnection,
    mut appends: Vec<Append>,
    on_reread: OnReread,
) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    while !appends.is_empty() {
        // One statement cannot write a turn twice, so a second log's copy of it waits.
        let mut ids = HashSet::new();
        let distinct = appends.iter().take_while(|append| ids.insert(&append.head.id)).count();
        let rest = appends.split_off(distinct);
        keys.extend(write_distinct(db, appends, on_reread).await?);
        appends = rest;
    }
    Ok(keys)
}

async fn write_distinct(
    db: &mut SqliteConnection,
    mut appends: Vec<Append>,
    on_reread: OnReread,
) -> Result<Vec<Key>> {
    let ids = appends.iter().map(|append| append.head.id.as_str()).collect_vec();
    let filed = filing::filed(db, &ids).await?;
    let mut filed: HashMap<_, _> = filed.into_iter().map(|turn| (turn.id.clone(), turn)).collect();
    let mut replaced = Vec::new();
    appends.retain_mut(|append| {
        let Some(stored) = filed.get_mut(&append.head.id) else { return true };
        match merge(stored, append, on_reread) {
            Merge::Ignore => return false,
            Merge::Replace => {
                replaced.push(stored.key);
                stored.inputs.clear();
            }
            Merge::Extend(first) if first == append.prepared.first() => {}
            Merge::Extend(first) => {
                let new =
                    append.prepared.events.split_off((first - append.prepared.first()) as usize);
                append.prepared = Prepared::new(first, new, &mut Indexer::default());
            }
        }
        true
    });
    filing::empty(db, &replaced).await?;

    let upserts = appends.iter().map(|Append { head, filing, prepared }| {
        let mut outcome = TurnSummary::of(&prepared.events);
        let earlier = filed.get(&head.id).into_iter().flat_map(|turn| &turn.inputs);
        outcome.inputs.splice(..0, earlier.map(String::as_str));
        Upsert {
            head,
            filing: *filing,
            event_count: prepared.end(),
            first: prepared.first(),
            outcome,
            answer: &prepared.answer,
        }
    });
    let written = filing::upsert(db, &upserts.collect_vec()).await?;
    let grown = written.iter().zip(&appends).map(|(turn, append)| (*turn, &append.prepared));
    let grown = grown.filter(|(_, prepared)| !prepared.events.is_empty()).collect_vec();
    events::insert(db, &grown.iter().map(|(turn, new)| (turn.key, &new.part)).collect_vec())
        .await?;
    landmarks::insert(
        db,
        grown.iter().map(|(turn, new)| (turn.key, new.first(), &new.events[..])).collect(),
    )
    .await?;

    let is_continued = |append: &Append| append.prepared.first() > 0 && !append.head.copied;
    let opened = written.iter().zip(&appends).filter(|(_, append)| !is_continued(append));
    copies::after_adding(db, &opened.map(|(turn, _)| turn.key).collect_vec()).await?;

    // A turn's first row also holds its summary. These come last and all at once, since FTS5
    // writes out a segment whenever another statement comes in between.
    let (drawn, rest): (Vec<_>, Vec<_>) =
        grown.into_iter().partition(|(turn, new)| turn.has_feedstock && new.first() == 0);
    let rows = rest.into_iter().map(|(turn, new)| (turn.key, new.first(), &new.words));
    search::turns::index(db, rows.collect()).await?;
    search::turns::reindex(db, &drawn.into_iter().map(|(turn, _)| turn.key).collect_vec()).await?;
    Ok(written.into_iter().map(|turn| turn.key).collect())
}

/// A turn that is read from its start replaces the stored one if it is newer, or is read by a new
/// version of its format, or has as much and the stored one has lost its log. Otherwise only
/// events beyond the stored ones count.
fn merge(
    stored: &ExistingTurn,
    Append { head, filing, prepared }: &Append,
    on_reread: OnReread,
) -> Merge {
    let must_replace = on_reread == OnReread::Replace || layout_of(head.agent).rewinds_by_deleting;
    let is_same_log = stored.log == filing.log;
    let is_other_version = stored.version != head.version;
    // Another log may take a turn over only in the cases below, or a backup would claim every turn
    // that it shares with the live log.
    let is_from_the_archive = stored.pass == ARCHIVED_PASS;
    let may_take_over = is_same_log || stored.kept || is_from_the_archive || is_other_version;
    let is_newer = head.changed_at > stored.changed_at;
    let is_as_new = head.changed_at >= stored.changed_at;
    let (first, end, count) = (prepared.first(), prepared.end(), stored.event_count);

    if first == 0 {
        let has_as_much = is_as_new && (end >= count || is_other_version);
        if is_newer
            || is_same_log && (must_replace || is_other_version)
            || may_take_over && has_as_much
        {
            return Merge::Replace;
        }
    }
    if !is_other_version && (end > count || end == count && (may_take_over || is_newer)) {
        Merge::Extend(count.max(first))
    } else {
        Merge::Ignore
    }
}
