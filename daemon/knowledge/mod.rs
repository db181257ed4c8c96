//! What was learned: claims drawn from turns, approved by a person, distilled into documents.
//!
//! The vault's files are the truth, and the user may edit them at any moment. So every operation
//! starts by bringing the index up to date, and every write first checks what it replaces.
//!
//! `note`, `lifecycle`, `subject` and each stage's rules are pure. Only `vault` touches notes on
//! disk, and only `run` calls a model.

pub mod brew;
pub mod distill;
pub mod draw;
mod index;
mod lifecycle;
mod note;
mod query;
mod request;
mod review;
mod run;
mod shelf;
mod subject;
mod vault;

use std::sync::Arc;

use anyhow::Result;

pub use self::{
    index::Filed,
    note::{Claim, Inject, Status},
    query::{Filter, Overview},
    review::Verdict,
    run::{Caller, Spend},
    shelf::Shelf,
};
use self::{index::Index, vault::Vault};
use crate::{config::ConfigFile, store::Store};

pub struct Knowledge {
    store: Store,
    config: Arc<ConfigFile>,
    index: Index,
}

impl Knowledge {
    pub fn new(store: Store, config: Arc<ConfigFile>) -> Self {
        Self { index: Index::new(store.clone()), store, config }
    }

    /// Indexes the whole vault. Creates nothing if there is none yet.
    pub async fn refresh_all(&self) -> Result<()> {
        self.index.refresh_all(&self.vault()).await
    }

    /// An operation calls this once, so that an edit to the config cannot move it midway.
    fn vault(&self) -> Vault {
        Vault::new(&self.config.current().vault)
    }
}
