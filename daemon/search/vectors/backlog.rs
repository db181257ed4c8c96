//! Embeds what waits: claims and documents first, and then the newest turns.
//!
//! The queue is in the database and each vector commits alone, so any of this may be cancelled.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use stillroom::text::counted;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Vectors, passage, sql};
use crate::{
    fault::Warning,
    progress::{Progress, Reporter},
    search::embedding::{self, ModelFiles, Priority},
};

/// How often the queue and the config are looked at.
const POLL: Duration = Duration::from_secs(2);
/// The pause after a failure, since loading a model is costly.
const RETRY: Duration = Duration::from_secs(20);

/// A search waits for a backlog of up to this many records, for up to this long.
const SHORT_BACKLOG: u32 = 100;
const SEARCH_WAIT: Duration = Duration::from_secs(3);

impl Vectors {
    /// Works in the background until the daemon stops, and then lets the model go.
    pub async fn keep_up(self: Arc<Self>, stop: CancellationToken) -> Result<()> {
        stop.run_until_cancelled(self.poll()).await;
        self.loaded().take();
        Ok(())
    }

    async fn poll(&self) {
        let mut pause = Duration::ZERO;
        loop {
            let is_wanted = timeout(pause, self.wanted.notified()).await.is_ok();
            let outcome = self.work_once(is_wanted).await;
            pause = if outcome.is_ok() { POLL } else { RETRY };
            if let Err(error) = outcome {
                self.note_error(&error);
            }
        }
    }

    /// Downloads the model if need be, and proves that it runs.
    pub async fn prepare(&self, hub: Option<&str>, reporter: &Reporter) -> Result<()> {
        let Some(settings) = self.settings() else { return Ok(()) };
        embedding::install(&settings, hub, reporter).await?;
        self.load().await.map(drop)
    }

    /// Embeds all that waits, or with `again` everything. Returns how many records were embedded
    /// from the call on, which includes the time that `ready` takes.
    pub async fn sync(
        &self,
        ready: impl Future<Output = Result<()>>,
        again: bool,
        reporter: &Reporter,
    ) -> Result<u64> {
        let _alone = self.embedding.lock().await;
        ready.await?;
        let Some(loaded) = self.load().await? else { return Ok(0) };
        if again {
            sql::start_over(&self.store, &loaded.encoder.files().identity()).await?;
        }
        let (mut done, total) = (0, sql::backlog(&self.store, u32::MAX).await?);
        while self.embed_next(Priority::Foreground).await? {
            done += 1;
            let (activity, total) = ("Embedding".to_owned(), total.max(done));
            reporter.send_replace(Progress { activity, done, total, ..Progress::default() });
        }
        Ok(done)
    }

    /// Lets a search find what was written a moment ago. Warns if too much waits for that.
    pub(super) async fn catch_up_briefly(&self) -> Result<Option<Warning>> {
        let waiting = sql::backlog(&self.store, SHORT_BACKLOG).await?;
        let drain = async {
            let _alone = self.embedding.lock().await;
            while self.embed_next(Priority::Foreground).await? {}
            anyhow::Ok(())
        };
        let is_short = waiting < SHORT_BACKLOG.into();
        if waiting == 0 {
            return Ok(None);
        }
        if is_short && let Ok(outcome) = timeout(SEARCH_WAIT, drain).await {
            return outcome.map(|()| None);
        }
        let bound = if is_short { "up to" } else { "at least" };
        let reason = format!(
            "search by meaning lacks {bound} {} so far. `stillroom index sync` waits for them.",
            counted(waiting, "record")
        );
        Ok(Some(Warning::new("", reason)))
    }

    async fn work_once(&self, is_wanted: bool) -> Result<()> {
        let settings = self.settings();
        // A model that is not there is for a command to report, or to download.
        let files = settings.as_ref().and_then(|settings| ModelFiles::locate(settings).ok());
        self.loaded().take_if(|loaded| {
            files.as_ref() != Some(loaded.encoder.files())
                || settings.is_none_or(|settings| loaded.idle_for() >= settings.idle)
        });
        let Some(files) = files else { return Ok(()) };
        if is_wanted
            || !sql::are_from_model(&self.store, &files.identity()).await?
            || sql::backlog(&self.store, 1).await? > 0
        {
            loop {
                // Taken anew for each record, so that whoever waits can take over.
                let _alone = self.embedding.lock().await;
                if !self.embed_next(Priority::Background).await? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Returns false if nothing waits. The caller holds `self.embedding`.
    async fn embed_next(&self, priority: Priority) -> Result<bool> {
        let Some(loaded) = self.load().await? else { return Ok(false) };
        let (store, encoder) = (&self.store, &loaded.encoder);
        // The copy in memory is updated first. If this were cancelled between storing a vector and
        // copying it, searches would miss the record until the model is next loaded.
        let stored = if let Some(note) = sql::next_passage(store).await? {
            let vector = encoder.passage(&note.text, priority).await?;
            loaded.put_passage(note.kind, &note.id, &vector);
            let model = encoder.files().identity();
            sql::put_passage_vector(store, &model, &note, &vector.to_bytes()).await
        } else if let Some((ticket, turn)) = sql::next_turn(store).await? {
            let vector = encoder.passage(&passage::of_turn(&turn), priority).await?;
            loaded.put_turn(turn.key.into(), &vector);
            sql::put_turn_vector(store, ticket, &vector.to_bytes()).await
        } else {
            return Ok(false);
        };
        stored.context("cannot store a vector")?;
        self.last_error().take();
        Ok(true)
    }
}
