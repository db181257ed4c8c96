//! What the daemon remembers of each wiki between requests.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use anyhow::Result;
use tokio::{
    sync::{Mutex as AsyncMutex, watch},
    task::spawn_blocking,
};

use super::{Catalog, Dates, Wiki, scanner::Scanner, text_index::Indexed};

#[derive(Default)]
pub struct Shelves(Mutex<HashMap<Wiki, Arc<Shelf>>>);

pub struct Shelf {
    scanner: Arc<AsyncMutex<Scanner>>,
    /// Readable while a survey is under way.
    latest: watch::Sender<Option<Survey>>,
    dates: AsyncMutex<Arc<Dates>>,
    /// Empty until the text index is first used, and while it is being changed.
    pub indexed: AsyncMutex<Option<Indexed>>,
}

#[derive(Clone)]
pub struct Survey {
    pub catalog: Arc<Catalog>,
    pub began: Instant,
}

impl Shelves {
    pub fn of(&self, wiki: &Wiki) -> Arc<Shelf> {
        let mut shelves = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !shelves.contains_key(wiki) {
            // Worktrees come and go, each with a wiki of its own.
            shelves.retain(|known, _| known.folder().exists());
        }
        Arc::clone(shelves.entry(wiki.clone()).or_insert_with(|| Arc::new(Shelf::new(wiki))))
    }
}

impl Shelf {
    fn new(wiki: &Wiki) -> Self {
        Self {
            scanner: Arc::new(AsyncMutex::new(Scanner::new(wiki.clone()))),
            latest: watch::Sender::new(None),
            dates: AsyncMutex::default(),
            indexed: AsyncMutex::default(),
        }
    }

    /// Looks at every file. Once begun, this finishes even if its caller is dropped.
    pub async fn survey(self: Arc<Self>) -> Result<Arc<Catalog>> {
        let mut scanner = Arc::clone(&self.scanner).lock_owned().await;
        spawn_blocking(move || self.survey_with(&mut scanner)).await?
    }

    /// Starts a survey for the next caller's benefit, unless one is under way.
    pub fn survey_in_background(self: Arc<Self>) {
        if let Ok(mut scanner) = Arc::clone(&self.scanner).try_lock_owned() {
            // A failure is met again, and reported, by the next query that waits for a survey.
            spawn_blocking(move || self.survey_with(&mut scanner));
        }
    }

    pub fn latest(&self) -> Option<Survey> {
        self.latest.borrow().clone()
    }

    pub async fn dates(&self, catalog: &Catalog) -> Arc<Dates> {
        let mut dates = self.dates.lock().await;
        if let Some(newer) = dates.renewed(catalog).await {
            *dates = Arc::new(newer);
        }
        Arc::clone(&dates)
    }

    fn survey_with(&self, scanner: &mut Scanner) -> Result<Arc<Catalog>> {
        let began = Instant::now();
        let catalog = scanner.survey()?;
        self.latest.send_replace(Some(Survey { catalog: Arc::clone(&catalog), began }));
        Ok(catalog)
    }
}
