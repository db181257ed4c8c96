//! What was learned: claims drawn from turns, approved by a person, distilled into documents.
//!
//! The vault's files are the truth, and the user may edit them at any moment. So every operation
//! starts by bringing the index up to date, and every write first checks what it replaces.
//!
//! `note`, `subject`, the lifecycle and each stage's rules are pure. Only `vault` touches notes on
//! disk, only `claims` reads the code that they are about, and only `stage` calls a model.

pub mod active;
pub mod brew;
pub mod claims;
pub mod distill;
pub mod draw;
mod forgetting;
mod index;
mod note;
pub mod query;
pub mod review;
mod stage;
mod status;
mod subject;
mod vault;
mod watch;

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::{Mutex, OnceCell};

use self::{claims::staleness::NameCache, index::Index, vault::Vault};
pub use self::{
    claims::{
        export::{Export, Exported},
        import::{Import, Imported},
        remember::{Remembered, Statement, SubjectChoice},
    },
    forgetting::CitingNotes,
    index::ClaimFile,
    note::{Claim, Inject, Status},
    query::Overview,
    review::Verdict,
    stage::{Caller, Spend},
    status::IndexStatus,
    vault::Change,
};
use crate::{config::ConfigFile, privacy::Leases, store::Store};

pub struct Knowledge {
    store: Store,
    config: Arc<ConfigFile>,
    index: Index,
    cache: active::Cache,
    name_cache: Arc<NameCache>,
    /// Held from the search for an equal claim until the new one is written.
    remembering: Mutex<()>,
    /// Set once the vault is rid of what an earlier daemon left half written.
    swept: OnceCell<()>,
    /// Lets `forget` interrupt a draw that has read the turns to be forgotten.
    pub leases: Leases,
}

impl Knowledge {
    pub fn new(store: Store, config: Arc<ConfigFile>) -> Self {
        Self {
            index: Index::new(store.clone(), Arc::clone(&config)),
            cache: active::Cache::default(),
            name_cache: Arc::default(),
            store,
            config,
            remembering: Mutex::new(()),
            swept: OnceCell::new(),
            leases: Leases::default(),
        }
    }

    /// Looks at every note, whatever the watcher says.
    pub async fn rescan(&self) -> Result<()> {
        self.index.distrust_hints();
        self.refresh_all().await
    }

    /// The same, but goes by the watcher for feedstocks, which are many and which nobody edits.
    pub async fn rescan_claims(&self) -> Result<()> {
        self.index.distrust_hints_of_claims();
        self.refresh_all().await
    }

    /// Catches up with the whole vault. Creates nothing if there is none yet.
    pub async fn refresh_all(&self) -> Result<()> {
        let vault = self.vault();
        if let Err(error) = self.swept.get_or_try_init(|| vault.sweep()).await {
            tracing::warn!("cannot sweep the vault: {error:#}");
        }
        self.index.refresh_all(&vault).await?;
        if self.resolve_conflicts(&vault).await? {
            self.index.refresh_all(&vault).await?;
        }
        Ok(())
    }

    /// The new default types that the vault lacks. Adds them if `add` is set.
    pub async fn new_types(&self, add: bool) -> Result<Vec<&'static str>> {
        self.vault().new_types(add).await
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
