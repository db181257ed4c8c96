//! Reads what is new in some logs, and appends the rows that the ledger lacks.
//!
//! Rows reach their files before a cursor moves. After a crash in between, they are recognised.

use std::{
    collections::{HashMap, VecDeque},
    io::{self, ErrorKind},
    path::PathBuf,
    sync::Arc,
};

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;
use tokio::task::spawn_blocking;

use super::{
    Book, Ledger,
    closeout::{Blocker, Failure},
    day_files::{self, Pen},
    derive::{Candidate, Deriver, Setting},
    held::Held,
    row::{Row, log_number},
    skills::Skills,
    state_file::StateFile,
};
use crate::{
    progress::{Progress, Reporter},
    store::{
        ledger_logs::{self, Followed},
        ledger_rows, nanos,
    },
    tail::{self, Budget, LogFile, Tail, log_stem},
};

/// Bounds memory, and how long a query or a manual row waits.
const STEP: Budget = Budget { bytes: 64 << 20, items: 700 };
const STEP_LOGS: usize = 256;

#[derive(Default)]
pub struct Tally {
    /// Rows that the ledger had and the state file did not know of.
    pub already_present: u64,
    pub failures: Vec<Failure>,
}

/// A stretch of one log.
struct Stretch {
    file: LogFile,
    followed: Followed,
    candidates: Vec<Candidate>,
    at_end: bool,
}

impl Ledger {
    /// The caller holds `self.deriving`. One log's failure does not stop the others.
    pub(super) async fn follow(
        &self,
        book: &Book,
        state: &StateFile,
        files: Vec<LogFile>,
        reporter: &Reporter,
    ) -> Result<Tally> {
        let folders = self.config.current().skill_folders.clone();
        let skills = Arc::new(spawn_blocking(move || Skills::under(&folders)).await?);
        let (total, mut queue, mut tally) =
            (files.len() as u64, VecDeque::from(files), Tally::default());
        while !queue.is_empty() {
            let (activity, done) = ("Writing the ledger".to_owned(), total - queue.len() as u64);
            reporter.send_replace(Progress { activity, done, total, ..Progress::default() });

            let paths = queue.iter().take(STEP_LOGS).map(LogFile::key).collect_vec();
            let (saved, skills) =
                (ledger_logs::by_paths(&self.store, book.id, &paths).await?, Arc::clone(&skills));
            let (mut stretches, mut failed);
            (stretches, failed, queue) =
                spawn_blocking(move || read_step(queue, saved, &skills)).await?;

            if let Err(error) = self.write(book, state, &mut stretches, &mut tally).await {
                let blocker = Arc::new(error.downcast::<Blocker>()?);
                let blocked = stretches.extract_if(.., |stretch| !stretch.candidates.is_empty());
                failed.extend(blocked.map(|stretch| (stretch.file.path, Arc::clone(&blocker))));
            }
            let failure = |(log, blocker): (PathBuf, Arc<Blocker>)| {
                Failure::new(Failure::SYNC_LOG, &log, &blocker, &book.place)
            };
            tally.failures.extend(failed.into_iter().map(failure));

            let mut db = self.store.write().await?;
            for Stretch { file, followed, at_end, .. } in stretches {
                ledger_logs::save(&mut db, book.id, &followed).await?;
                if !at_end {
                    queue.push_front(file);
                }
            }
            db.commit().await?;
        }
        Ok(tally)
    }

    /// Leaves each stretch with the candidates that were new: the ones that a failure costs.
    async fn write(
        &self,
        book: &Book,
        state: &StateFile,
        stretches: &mut [Stretch],
        tally: &mut Tally,
    ) -> Result<()> {
        if stretches.iter().all(|stretch| stretch.candidates.is_empty()) {
            return Ok(());
        }
        let _files = self.files.lock().await;
        let data = book.place.data();
        let pen = spawn_blocking(move || Pen::take(data)).await??;
        day_files::import(&self.store, book.id, &book.place.data()).await?;
        let mut held = self.held(book, stretches).await?;

        let mut rows = Vec::new();
        for stretch in stretches {
            let emitted = &state.emitted_by(&stretch.file.path);
            stretch.candidates.retain(|candidate| {
                let new = held.admit(candidate, emitted);
                let is_new = new.is_some();
                tally.already_present +=
                    u64::from(!is_new && !candidate.row.text("source_key").is_some_and(emitted));
                rows.extend(new);
                is_new
            });
        }
        let (written, outcome) = spawn_blocking(move || pen.append(&rows)).await?;
        ledger_logs::add_unreported(&self.store, book.id, written.try_into()?).await?;
        Ok(outcome?)
    }

    async fn held(&self, book: &Book, stretches: &[Stretch]) -> Result<Held> {
        let candidates = || stretches.iter().flat_map(|stretch| &stretch.candidates);
        let rows = || {
            candidates()
                .flat_map(|candidate| [&candidate.row].into_iter().chain(&candidate.demoted))
        };
        let first_line = |stretch: &Stretch| {
            let lines = stretch
                .candidates
                .iter()
                .filter_map(|it| it.opening.map(|spot| spot.line).or(it.row.number("source_line")));
            Some((log_number(&stretch.file.path), lines.min()?))
        };
        let identities = rows().filter_map(Row::identity).collect_vec();
        let logs = stretches.iter().filter_map(first_line).collect_vec();
        let sessions = rows().filter_map(|row| row.text("session")).unique().collect_vec();

        let mut held = Held::default();
        let related =
            ledger_rows::related(&self.store, book.id, &identities, &logs, &sessions).await?;
        related.iter().flat_map(|text| Row::parse(text.as_bytes())).for_each(|row| held.add(&row));
        Ok(held)
    }
}

type Failed = Vec<(PathBuf, Arc<Blocker>)>;

/// Takes logs off the queue until the budget is spent, and gives the rest back.
fn read_step(
    mut queue: VecDeque<LogFile>,
    saved: Vec<Followed>,
    skills: &Skills,
) -> (Vec<Stretch>, Failed, VecDeque<LogFile>) {
    let mut saved: HashMap<_, _> = saved.into_iter().map(|log| (log.path.clone(), log)).collect();
    let (mut stretches, mut failed, mut budget) = (Vec::new(), Vec::new(), STEP);
    for _ in 0..STEP_LOGS {
        let Some(file) = queue.pop_front_if(|_| !budget.is_spent()) else { break };
        let path = file.path.clone();
        match read(saved.remove(&file.key()), file, skills, &mut budget) {
            Ok(stretch) => stretches.push(stretch),
            // It has moved, and is read under its new name.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => failed.push((path.clone(), Arc::new(Blocker { path, error }))),
        }
    }
    (stretches, failed, queue)
}

fn read(
    saved: Option<Followed>,
    file: LogFile,
    skills: &Skills,
    budget: &mut Budget,
) -> io::Result<Stretch> {
    let tail = Tail::open(&file.path)?;
    let intact = saved.filter(|log| tail.continues(&log.cursor));
    let resumed = intact.and_then(|log| Some((log.cursor, Deriver::restore(&log.deriver)?)));
    let fresh =
        || (Default::default(), Deriver::new(file.agent, log_stem(&file.path).unwrap_or_default()));
    let (mut cursor, mut deriver) = resumed.unwrap_or_else(fresh);

    let (setting, mut candidates) = (Setting { path: &file.path, skills }, Vec::new());
    let at_end = tail.read(&mut cursor, budget, |number, line| {
        let before = candidates.len();
        candidates
            .extend(line.into_iter().flat_map(|line| deriver.read_line(number, line, &setting)));
        candidates.len() - before
    })?;

    let (waiting, idle_at) = (deriver.waiting(&setting), tail::idle_at(cursor.stamp));
    let due_at = if !at_end {
        Some(0)
    } else if deriver.has_stopped() || idle_at <= Utc::now() {
        candidates.extend(waiting);
        None
    } else {
        (!waiting.is_empty()).then(|| nanos(idle_at))
    };
    let followed =
        Followed { path: file.key(), cursor, due_at, deriver: serde_json::to_string(&deriver)? };
    Ok(Stretch { file, followed, candidates, at_end })
}
