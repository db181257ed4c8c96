//! Reads what is new in some logs, and appends the rows that the ledger lacks.
//!
//! Rows reach their files before a cursor moves. After a crash in between, they are recognised.

use std::{collections::VecDeque, path::Path, sync::Arc};

use anyhow::Result;
use itertools::Itertools;
use tokio::{sync::MutexGuard, task::spawn_blocking};

use super::{
    Book, Ledger,
    closeout::{Blocker, Failure},
    day_files::{self, Pen},
    fetch::{Fetched, fetch},
    held::Held,
    row::log_number,
    skills::Skills,
    state_file::StateFile,
    stretch::{STEP_LOGS, Step, Stretch},
};
use crate::{
    logs::source::LogFile,
    progress::{Progress, Reporter},
    store::ledger::{
        cursors::{self, Followed},
        rows,
    },
};

#[derive(Default)]
pub struct Tally {
    appended: usize,
    /// Rows that the ledger had and the state file did not know of.
    pub already_present: u64,
    pub failures: Vec<Failure>,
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
        let (total, mut queue) = (files.len() as u64, VecDeque::from(files));
        let (mut step, mut tally) = (Step::default(), Tally::default());
        while !(queue.is_empty() && step.is_empty()) {
            let unfinished = step.stretches.last().filter(|stretch| !stretch.at_end);
            if let Some(stretch) = unfinished {
                queue.push_front(stretch.file.clone());
            }
            let (activity, done) = ("Writing the ledger".to_owned(), total - queue.len() as u64);
            reporter.send_replace(Progress { activity, done, total, ..Progress::default() });

            // Writing is mostly waiting for the disk, so the next step is read meanwhile.
            let ahead = unfinished.map(|stretch| stretch.followed.clone());
            let blocked;
            ((step, queue), blocked) = tokio::try_join!(
                self.read_step(book, queue, ahead, Arc::clone(&skills)),
                self.commit(book, state, step, &mut tally),
            )?;
            // A cursor must not pass rows that were never written.
            step.stretches.retain(|stretch| !blocked.contains(&stretch.followed.path));
        }
        Ok(tally)
    }

    /// `ahead` is a log's state that has yet to be saved. Gives the rest of the queue back.
    async fn read_step(
        &self,
        book: &Book,
        mut queue: VecDeque<LogFile>,
        ahead: Option<Followed>,
        skills: Arc<Skills>,
    ) -> Result<(Step, VecDeque<LogFile>)> {
        let paths = queue.iter().take(STEP_LOGS).map(LogFile::key).collect_vec();
        let mut saved = cursors::by_paths(&self.store, book.id, &paths).await?;
        let unsaved = self.unsaved.lock().await;
        for log in &mut saved {
            unsaved.restore(&log.path, log.cursor.offset, &mut log.deriver);
        }
        drop(unsaved);
        saved.extend(ahead);
        Ok(spawn_blocking(move || (Step::read(&mut queue, saved, &skills), queue)).await?)
    }

    /// Writes a step's rows, and then its cursors. Returns the logs whose rows could not be written.
    async fn commit(
        &self,
        book: &Book,
        state: &StateFile,
        Step { mut stretches, unreadable }: Step,
        tally: &mut Tally,
    ) -> Result<Vec<String>> {
        let failure = |log: &Path, blocker: &Blocker| {
            Failure::new(Failure::SYNC_LOG, log, blocker, &book.place)
        };
        tally.failures.extend(unreadable.iter().map(|blocker| failure(&blocker.path, blocker)));
        self.screen(&mut stretches).await?;
        let (mut blocked, appended_before) = (Vec::new(), tally.appended);
        if let Err(error) = self.write(book, state, &mut stretches, tally).await {
            let blocker = error.downcast::<Blocker>()?;
            for stretch in stretches.extract_if(.., |stretch| !stretch.candidates.is_empty()) {
                tally.failures.push(failure(&stretch.file.path, &blocker));
                blocked.push(stretch.followed.path);
            }
        }
        let appended = u32::try_from(tally.appended - appended_before)?;
        // Side by side, the two wait for the index's writer only once.
        let (saved, ()) = tokio::join!(self.save(book, &stretches, appended), async {
            if appended > 0 {
                // Whatever needs the rows next imports them again, and reports a failure.
                let _ = self.import(book).await;
            }
        });
        saved?;
        Ok(blocked)
    }

    async fn save(&self, book: &Book, stretches: &[Stretch], appended: u32) -> sqlx::Result<()> {
        if appended == 0 && stretches.is_empty() {
            return Ok(());
        }
        let mut db = self.store.write().await?;
        cursors::add_unreported(&mut db, book.id, appended).await?;
        for stretch in stretches {
            cursors::save(&mut db, book.id, &stretch.followed).await?;
        }
        db.commit().await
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
        let files = self.files.lock().await;
        let data = book.place.data();
        let pen = spawn_blocking(move || Pen::take(data)).await??;
        let mut held = self.held(book, stretches, &files).await?;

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
        tally.appended += written;
        Ok(outcome?)
    }

    /// The rows that the candidates might repeat, as the day files stand now.
    async fn held(
        &self,
        book: &Book,
        stretches: &[Stretch],
        files: &MutexGuard<'_, ()>,
    ) -> Result<Held> {
        let candidates = || stretches.iter().flat_map(|stretch| &stretch.candidates);
        let first_line = |stretch: &Stretch| {
            let lines = stretch
                .candidates
                .iter()
                .filter_map(|it| it.opening.map(|spot| spot.line).or(it.row.number("source_line")));
            Some((log_number(&stretch.file.path), lines.min()?))
        };
        let demoted = candidates().filter_map(|it| it.demoted.as_ref()?.identity());
        let identities = candidates().filter_map(|it| it.identity).chain(demoted).collect_vec();
        let logs = stretches.iter().filter_map(first_line).collect_vec();
        let sessions = candidates().filter_map(|it| it.row.text("session")).unique().collect_vec();

        loop {
            day_files::import(&self.store, book.id, &book.place.data()).await?;
            let related = rows::related(&self.store, book.id, &identities, &logs, &sessions);
            let Fetched { rows, edited } = fetch(book, related.await?).await?;
            if edited.is_empty() {
                let mut held = Held::default();
                rows.iter().for_each(|(_, row)| held.add(row));
                return Ok(held);
            }
            self.forget_days(book, &edited, files).await?;
        }
    }
}
