//! What was learned: claims drawn from turns, approved by a person, distilled into documents.
//!
//! The vault's files are the truth, and the user may edit them at any moment. So every operation
//! starts by bringing the index up to date, and every write first checks what it replaces.
//!
//! `note`, `lifecycle`, `subject` and each stage's rules are pure. Only `vault` touches notes on
//! disk, only `checkout` reads the code that they are about, and only `run` calls a model.

pub mod approved;
pub mod brew;
mod checkout;
pub mod claims;
mod conflicts;
mod dangling;
pub mod distill;
pub mod documents;
pub mod draw;
mod feedstocks;
mod footprint;
mod forgetting;
mod health;
mod index;
mod lifecycle;
mod note;
mod query;
mod remember;
mod request;
pub mod review;
mod run;
mod shelf;
mod split;
mod staleness;
mod subject;
mod upkeep;
mod vault;
mod watch;
mod workshop;

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::{Mutex, OnceCell};

pub use self::{
    index::Filed,
    note::{Claim, Inject, Status},
    query::Overview,
    remember::{Remembered, Statement},
    review::Verdict,
    run::{Caller, Spend},
    staleness::StaleFile,
    upkeep::Standing,
    vault::Change,
};
use self::{index::Index, vault::Vault};
use crate::{config::ConfigFile, privacy::Leases, store::Store};

pub struct Knowledge {
    store: Store,
    config: Arc<ConfigFile>,
    index: Index,
    cache: approved::Cache,
    /// Held from the search for an equal claim until the new one is written.
    remembering: Mutex<()>,
    /// Set once the vault is rid of what an earlier daemon left half written.
    swept: OnceCell<()>,
    /// On the turns that are being drawn.
    pub leases: Leases,
}

impl Knowledge {
    pub fn new(store: Store, config: Arc<ConfigFile>) -> Self {
        Self {
            index: Index::new(store.clone()),
            cache: approved::Cache::default(),
            store,
            config,
            remembering: Mutex::new(()),
            swept: OnceCell::new(),
            leases: Leases::default(),
        }
    }

    /// Indexes the whole vault. Creates nothing if there is none yet.
    pub async fn refresh_all(&self) -> Result<()> {
        let vault = self.vault();
        if let Err(error) = self.swept.get_or_try_init(|| vault.sweep()).await {
            tracing::warn!("cannot sweep the vault: {error:#}");
        }
        self.index.refresh_all(&vault).await?;
        if self.settle_conflicts(&vault).await? {
            self.index.refresh_all(&vault).await?;
        }
        Ok(())
    }

    /// A counter that rises when a claim, document or master may have changed. The index catches
    /// up with the next query.
    pub fn generation(&self) -> tokio::sync::watch::Receiver<u64> {
        self.index.generation()
    }

    /// An operation calls this once, so that an edit to the config cannot move it midway.
    fn vault(&self) -> Vault {
        Vault::new(&self.config.current().vault)
    }
}
