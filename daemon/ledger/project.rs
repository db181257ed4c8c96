//! Turns the events that are new into rows, and appends those that the ledger lacks.
//!
//! Rows reach their files before a cursor moves. After a crash in between, they are recognised.

use std::{
    collections::{HashMap, HashSet},
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use super::{
    Ledger, OpenLedger,
    closeout::{Blocker, Failure},
    day_files::AppendLock,
    dedup::ExistingRows,
    derive::{Candidate, DeriveContext, Deriver, TurnFields},
    fetch::{Fetched, fetch},
    import::Importer,
    row::log_number,
    skills::Skills,
    state_file::StateFile,
};
use crate::{
    logs::{Event, source},
    progress::{Progress, Reporter},
    store::{
        history::{
            events::{self, Part},
            filing::{self, TurnHead},
            turns::Key,
        },
        ledger::{
            cursors::{self, Cursor, KnownLog, LogRevision},
            rows,
        },
        nanos,
    },
};

/// Bounds memory, and how long a query or a manual row waits.
const TURNS_AT_ONCE: usize = 300;

#[derive(Default)]
pub struct Tally {
    appended: usize,
    /// Rows that the ledger had and the state file did not know of.
    pub already_present: u64,
    pub failures: Vec<Failure>,
}

/// How far one log has been turned into rows.
struct Projection {
    log: KnownLog,
    state: State,
}

#[derive(Serialize, Deserialize)]
struct State {
    /// The events that this holds for.
    reading: Option<LogRevision>,
    /// The position of the latest turn, and how many of its events have been read.
    position: u32,
    events: u32,
    deriver: Deriver,
}

/// What a batch made of one log.
pub struct Projected {
    pub cursor: Cursor,
    pub candidates: Vec<Candidate>,
    /// Those that are not due yet, whose words the state holds.
    pub waiting: Vec<Candidate>,
}

/// A piece of work on the log with this index: one of its turns, or else its end.
type Task = (usize, Option<Key>);

impl Projection {
    fn resume(log: KnownLog, saved: Option<&String>) -> Self {
        let saved = saved.and_then(|state| serde_json::from_str::<State>(state).ok());
        let state = saved.filter(|state| state.reading == log.reading).unwrap_or_else(|| State {
            reading: log.reading,
            position: 0,
            events: 0,
            deriver: Deriver::new(log.agent),
        });
        Self { log, state }
    }

    fn read(&mut self, turn: &TurnFields, events: &[Event], skills: &Skills) -> Vec<Candidate> {
        self.state.deriver.read(turn, events, &context(&self.log, skills))
    }

    fn read_stored(
        &mut self,
        head: &TurnHead,
        parts: &[Part],
        skills: &Skills,
    ) -> Result<Vec<Candidate>> {
        let from = self.first_unread(head.position);
        let events = events::unpack(parts, from)?;
        (self.state.position, self.state.events) = (head.position, from + events.len() as u32);
        Ok(self.read(&head.into(), &events, skills))
    }

    fn first_unread(&self, position: u32) -> u32 {
        if position == self.state.position { self.state.events } else { 0 }
    }

    fn pause(&self, mut candidates: Vec<Candidate>, at_end: bool, skills: &Skills) -> Projected {
        let Self { log, state } = self;
        let mut waiting = state.deriver.waiting(&context(log, skills));
        let idle_at = source::idle_at(log.stamp);
        let due_at = if !at_end {
            Some(0)
        } else if state.deriver.has_stopped() || idle_at <= Utc::now() {
            candidates.append(&mut waiting);
            None
        } else {
            (!waiting.is_empty()).then(|| nanos(idle_at))
        };
        candidates.retain(|it| it.row.number("source_line") > Some(log.inherited_lines));
        // Nothing is kept of a log outside the sources.
        let saved = log.reading.and_then(|_| serde_json::to_string(state).ok()).unwrap_or_default();
        let cursor = Cursor { path: log.path.clone(), stamp: log.stamp, due_at, state: saved };
        Projected { cursor, candidates, waiting }
    }
}

fn context<'a>(log: &'a KnownLog, skills: &'a Skills) -> DeriveContext<'a> {
    DeriveContext { path: Path::new(&log.path), skills, modified: log.stamp.modified() }
}

impl Ledger {
    /// The caller holds `self.deriving`. One log's failure does not stop the others.
    pub(super) async fn project(
        &self,
        ledger: &OpenLedger,
        state: &StateFile,
        logs: Vec<KnownLog>,
        reporter: &Reporter,
    ) -> Result<Tally> {
        let mut tally = Tally::default();
        if logs.is_empty() {
            return Ok(tally);
        }
        let folders = self.config.current().skill_folders.clone();
        let skills = Arc::new(spawn_blocking(move || Skills::under(&folders)).await?);
        let (stored, mut outside): (Vec<_>, Vec<_>) =
            logs.into_iter().partition(|log| log.reading.is_some());

        let paths = stored.iter().map(|log| log.path.as_str()).collect_vec();
        let saved = cursors::states(&self.store, ledger.id, &paths).await?;
        let resume = |log: KnownLog| Projection::resume(log.clone(), saved.get(&log.path));
        let mut projections: HashMap<_, _> = stored.into_iter().map(resume).enumerate().collect();
        let tasks = self.tasks_by_time(&projections).await?;
        let mut derived = Vec::new();
        for (number, batch) in tasks.chunks(TURNS_AT_ONCE).enumerate() {
            let (done, total) = ((number * TURNS_AT_ONCE) as u64, tasks.len() as u64);
            let activity = "Writing the ledger".to_owned();
            reporter.send_replace(Progress { activity, done, total, ..Progress::default() });
            // One batch is derived while the one before it is written.
            let (next, blocked) = tokio::join!(
                self.project_batch(&mut projections, batch, Arc::clone(&skills)),
                self.commit(ledger, state, derived, &mut tally)
            );
            // A cursor must not pass rows that were never written.
            let blocked = blocked?;
            projections.retain(|_, projection| !blocked.contains(&projection.log.path));
            derived = next?;
            derived.retain(|log| !blocked.contains(&log.cursor.path));
        }
        self.commit(ledger, state, derived, &mut tally).await?;

        outside.sort_by(|one, other| other.path.cmp(&one.path));
        while !outside.is_empty() {
            let skills = Arc::clone(&skills);
            let reading = spawn_blocking(move || (read_outside(&mut outside, &skills), outside));
            let (projected, unreadable);
            ((projected, unreadable), outside) = reading.await?;
            let failure =
                |it: &Blocker| Failure::new(Failure::SYNC_LOG, &it.path, it, &ledger.place);
            tally.failures.extend(unreadable.iter().map(failure));
            self.commit(ledger, state, projected, &mut tally).await?;
        }
        Ok(tally)
    }

    /// The turns of all logs by time, but those of each log in their own order.
    async fn tasks_by_time(&self, projections: &HashMap<usize, Projection>) -> Result<Vec<Task>> {
        let cursor =
            |(&index, it): (&usize, &Projection)| Some((index, it.log.reading?, it.state.position));
        let from = projections.iter().filter_map(cursor).collect_vec();
        let mut latest = vec![i64::MIN; projections.len()];
        let mut tasks = Vec::new();
        for (index, key, at) in cursors::turns_from(&self.store, &from).await? {
            latest[index] = at.max(latest[index]);
            tasks.push((latest[index], (index, Some(key))));
        }
        tasks.extend(latest.into_iter().enumerate().map(|(index, at)| (at, (index, None))));
        tasks.sort_by_key(|&(at, (index, _))| (at, index));
        Ok(tasks.into_iter().map(|(_, task)| task).collect())
    }

    async fn project_batch(
        &self,
        projections: &mut HashMap<usize, Projection>,
        tasks: &[Task],
        skills: Arc<Skills>,
    ) -> Result<Vec<Projected>> {
        let mut db = self.store.reader().begin().await?;
        let keys = tasks.iter().filter_map(|&(_, key)| key).collect_vec();
        let heads = filing::heads(&mut db, &keys).await?;
        let heads: HashMap<_, _> = heads.into_iter().map(|row| (row.key, row.head)).collect();
        let unread = |&(index, key): &Task| {
            Some((key?, projections.get(&index)?.first_unread(heads.get(&key?)?.position)))
        };
        let parts = events::parts(&mut db, &tasks.iter().filter_map(unread).collect_vec()).await?;
        drop(db);

        let by_log = tasks.iter().copied().into_group_map().into_iter().sorted_by_key(|it| it.0);
        let by_log =
            by_log.filter_map(|(index, keys)| Some((index, projections.remove(&index)?, keys)));
        let mut by_log = by_log.collect_vec();
        let deriving = spawn_blocking(move || {
            let mut projected = Vec::new();
            for (_, projection, keys) in &mut by_log {
                let mut candidates = Vec::new();
                for key in keys.iter().flatten() {
                    if let Some((head, parts)) = heads.get(key).zip(parts.get(key)) {
                        candidates.extend(projection.read_stored(head, parts, &skills)?);
                    }
                }
                projected.push(projection.pause(candidates, keys.contains(&None), &skills));
            }
            by_log.retain(|(.., keys)| !keys.contains(&None));
            anyhow::Ok((projected, by_log))
        });
        let (projected, unfinished) = deriving.await??;
        projections
            .extend(unfinished.into_iter().map(|(index, projection, _)| (index, projection)));
        Ok(projected)
    }

    /// Writes a batch's rows, and then its cursors. Returns the logs whose rows could not be written.
    async fn commit(
        &self,
        ledger: &OpenLedger,
        state: &StateFile,
        mut logs: Vec<Projected>,
        tally: &mut Tally,
    ) -> Result<Vec<String>> {
        if logs.is_empty() {
            return Ok(Vec::new());
        }
        self.drop_blocked(&mut logs).await?;
        let with_rows = logs.iter().filter(|log| !log.candidates.is_empty());
        let mut at_stake: HashSet<_> = with_rows.map(|log| log.cursor.path.clone()).collect();
        let (mut blocked, appended_before) = (Vec::new(), tally.appended);
        if let Err(error) = self.write(ledger, state, &mut logs, &mut at_stake, tally).await {
            let blocker = error.downcast::<Blocker>()?;
            for Projected { cursor, .. } in
                logs.extract_if(.., |log| at_stake.contains(&log.cursor.path))
            {
                let path = PathBuf::from(&cursor.path);
                tally.failures.push(Failure::new(
                    Failure::SYNC_LOG,
                    &path,
                    &blocker,
                    &ledger.place,
                ));
                blocked.push(cursor.path);
            }
        }
        let appended = u32::try_from(tally.appended - appended_before)?;
        let saved = logs.into_iter().map(|log| log.cursor).collect_vec();
        // Side by side, the two wait for the index's writer only once.
        let (saved, ()) =
            tokio::join!(cursors::save(&self.store, ledger.id, &saved, appended), async {
                if appended > 0 {
                    // Whatever needs the rows next imports them again, and reports a failure.
                    let _ = self.import(ledger).await;
                }
            });
        saved?;
        Ok(blocked)
    }

    /// `at_stake` are the logs that a failure costs rows. One that proves to have no new row leaves it.
    async fn write(
        &self,
        ledger: &OpenLedger,
        state: &StateFile,
        logs: &mut [Projected],
        at_stake: &mut HashSet<String>,
        tally: &mut Tally,
    ) -> Result<()> {
        if at_stake.is_empty() {
            return Ok(());
        }
        let mut importer = self.files.lock().await;
        let data = ledger.place.data();
        let lock = spawn_blocking(move || AppendLock::take(data)).await??;
        let mut existing = self.existing(ledger, logs, &mut importer).await?;

        let mut rows = Vec::new();
        for log in logs {
            let emitted = &state.emitted_by(Path::new(&log.cursor.path));
            let before = rows.len();
            for candidate in log.candidates.drain(..) {
                let is_listed = candidate.row.text("source_key").is_some_and(emitted);
                let new = existing.admit(candidate, emitted);
                tally.already_present += u64::from(new.is_none() && !is_listed);
                rows.extend(new);
            }
            if rows.len() == before {
                at_stake.remove(&log.cursor.path);
            }
        }
        rows.sort_by_key(|row| row.time);
        let (written, outcome) = spawn_blocking(move || lock.append(&rows)).await?;
        tally.appended += written;
        Ok(outcome?)
    }

    /// The rows that the candidates might repeat, as the day files stand now.
    async fn existing(
        &self,
        ledger: &OpenLedger,
        logs: &[Projected],
        importer: &mut Importer,
    ) -> Result<ExistingRows> {
        let candidates = || logs.iter().flat_map(|log| &log.candidates);
        let lines_of = |log: &Projected| {
            let lines =
                |it: &Candidate| [it.opening.map(|at| at.line), it.row.number("source_line")];
            let (first, last) =
                log.candidates.iter().flat_map(lines).flatten().minmax().into_option()?;
            Some((log_number(Path::new(&log.cursor.path)), first, last))
        };
        let demoted = candidates().filter_map(|it| it.demoted.as_ref()?.identity());
        let identities = candidates().filter_map(|it| it.identity).chain(demoted).collect_vec();
        let lines = logs.iter().filter_map(lines_of).collect_vec();
        let sessions = candidates().filter_map(|it| it.row.text("session")).unique().collect_vec();

        loop {
            importer.import(&self.store, ledger).await?;
            let related = rows::related(&self.store, ledger.id, &identities, &lines, &sessions);
            let Fetched { rows, edited } = fetch(ledger, related.await?).await?;
            if edited.is_empty() {
                let mut existing = ExistingRows::default();
                rows.iter().for_each(|(_, row)| existing.add(row));
                return Ok(existing);
            }
            importer.reset(&self.store, ledger.id, &edited).await?;
        }
    }
}

/// Reads some logs that lie in no source, taking them from the end of the list. This blocks.
fn read_outside(logs: &mut Vec<KnownLog>, skills: &Skills) -> (Vec<Projected>, Vec<Blocker>) {
    let (mut projected, mut unreadable, mut count) = (Vec::new(), Vec::new(), 0);
    while let Some(log) = logs.pop_if(|_| count < TURNS_AT_ONCE) {
        match source::read_once(Path::new(&log.path), log.agent) {
            Ok(turns) => {
                count += turns.len();
                let mut projection = Projection::resume(log, None);
                let read =
                    turns.iter().flat_map(|it| projection.read(&it.into(), &it.events, skills));
                let candidates = read.collect();
                projected.push(projection.pause(candidates, true, skills));
            }
            // It has moved, and is read under its new name.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => unreadable.push(Blocker { path: log.path.into(), error }),
        }
    }
    (projected, unreadable)
}
