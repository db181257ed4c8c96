//! What happened: an append-only record in ag-ledger's files, derived from stored events with no model.
//!
//! A request may name any ledger. The daemon keeps its own one live.

mod closeout;
mod day_files;
mod dedup;
mod derive;
mod fetch;
mod import;
mod keywords;
mod privacy;
mod project;
mod query;
mod row;
mod skills;
mod state_file;
mod sync;

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use anyhow::Result;
use chrono::{FixedOffset, Local, Utc};
use tokio::{sync::Mutex, task::spawn_blocking};

pub use self::{
    closeout::{Closeout, Failure, State},
    privacy::LocatedRow,
    query::{Filter, PAGE},
    row::Row,
    sync::{Report, Scope, sources_for},
};
use self::{
    day_files::AppendLock,
    import::{Importer, Listing},
    skills::{Invocation, Trigger},
};
use crate::{
    config::ConfigFile,
    fs::paths::resolve_links,
    redact::redact,
    store::{
        Store,
        ledger::cursors::{self, LedgerId},
    },
};

pub struct Ledger {
    store: Store,
    config: Arc<ConfigFile>,
    /// Held for a whole pass over the events.
    deriving: Mutex<()>,
    /// Held while day files are imported, and from an import to the append that relies on it.
    files: Mutex<Importer>,
    /// Closeouts whose state file could not be written. They are kept in memory, so that the next
    /// sync can tell that the same failure has recurred.
    unstored: Mutex<HashMap<PathBuf, Closeout>>,
}

/// Where a ledger is, with symbolic links resolved.
#[derive(Clone, Debug)]
pub struct LedgerPaths {
    pub root: PathBuf,
    pub state_file: PathBuf,
}

impl LedgerPaths {
    fn data(&self) -> PathBuf {
        self.root.join("data")
    }
}

/// A ledger that the index knows.
struct OpenLedger {
    id: LedgerId,
    place: LedgerPaths,
}

/// A row that someone adds by hand.
pub struct Note {
    pub workspace: String,
    pub session: String,
    pub message: String,
    pub skill: String,
    pub mode: String,
    pub parent_session: String,
    /// The writer's, if it is known.
    pub zone: Option<FixedOffset>,
}

impl Ledger {
    pub fn new(store: Store, config: Arc<ConfigFile>) -> Self {
        Self {
            store,
            config,
            deriving: Mutex::default(),
            files: Mutex::default(),
            unstored: Mutex::default(),
        }
    }

    /// Fills in what a request left out.
    pub fn place(&self, root: Option<PathBuf>, state_file: Option<PathBuf>) -> LedgerPaths {
        let root = resolve_links(&root.unwrap_or_else(|| self.config.current().ledger.clone()));
        LedgerPaths {
            state_file: resolve_links(
                &state_file.unwrap_or_else(|| root.join("state/sync-state.json")),
            ),
            root,
        }
    }

    pub fn live_place(&self) -> LedgerPaths {
        self.place(None, None)
    }

    /// Needs no lock of ours and no database: the row is indexed by whatever reads the ledger next.
    pub async fn append(&self, place: LedgerPaths, note: Note) -> Result<Row> {
        let now = note.zone.map_or_else(
            || Local::now().naive_local(),
            |zone| Utc::now().with_timezone(&zone).naive_local(),
        );
        let given =
            |text: &str| Some(redact(text.trim()).into_owned()).filter(|text| !text.is_empty());
        let invocation = given(&note.skill)
            .map(|skill| Invocation { skills: vec![skill], trigger: Trigger::Explicit });
        let (workspace, session) = (redact(&note.workspace), redact(&note.session));
        let row = Row::new(now, &workspace, &session, &redact(note.message.trim()))
            .with("invoked_skill", given(&note.skill))
            .with("mode", given(&note.mode))
            .with("parent_session_id", given(&note.parent_session))
            .with_skills(invocation.as_ref());
        let rows = [row.clone()];
        spawn_blocking(move || AppendLock::take(place.data())?.append(&rows).1).await??;
        Ok(row)
    }

    async fn import(&self, ledger: &OpenLedger) -> Result<Listing> {
        self.files.lock().await.import(&self.store, ledger).await
    }

    async fn open(&self, place: LedgerPaths) -> Result<OpenLedger> {
        Ok(OpenLedger {
            id: cursors::register(&self.store, &place.root.to_string_lossy()).await?,
            place,
        })
    }
}
