//! The almanac: a Markdown wiki in each repository, in codealmanac's formats.
//!
//! The files are the truth. A query first looks at the stamps of a wiki's files and reads those
//! that changed into a [`Catalog`], so it sees whatever was done just before it.

mod cache;
pub mod catalog;
pub mod health;
mod history;
mod init;
mod links;
mod mentions;
pub mod page;
pub mod ranked_search;
pub mod reference;
pub mod registry;
pub mod scribe;
pub mod search;
pub mod slug;
pub mod tags;
mod text_index;
pub mod topics;
mod wiki;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result};
use tokio::{sync::Mutex, task::spawn_blocking};

use self::{cache::WikiCaches, registry::Registry};
pub use self::{
    catalog::Catalog,
    history::Dates,
    mentions::Mention,
    wiki::{Layout, Wiki},
};
use crate::{fault::Fault, fs::paths::resolve_links, privacy::Leases, store::Store};

pub struct Almanac {
    store: Store,
    home: PathBuf,
    registry: Arc<Registry>,
    caches: WikiCaches,
    /// Held through each of our edits to pages and topics.
    editing: Arc<Mutex<()>>,
    /// Lets `forget` interrupt the capture of a session that is to be forgotten.
    pub leases: Leases,
}

/// Which wiki a command means.
pub struct Address {
    /// The caller's folder, an absolute path.
    pub cwd: PathBuf,
    /// A name in the registry. Without one, it is the wiki around `cwd`.
    pub name: Option<String>,
}

impl Almanac {
    pub fn new(store: Store, home: &Path) -> Self {
        Self {
            store,
            home: resolve_links(home),
            registry: Arc::new(Registry::in_home(home)),
            caches: WikiCaches::default(),
            editing: Arc::default(),
            leases: Leases::default(),
        }
    }

    /// Removes the temporary files that a killed daemon left. Nobody waits for this, since a
    /// wiki's disk may be slow or away.
    pub fn sweep_in_background(&self) {
        let registry = Arc::clone(&self.registry);
        spawn_blocking(move || registry.sweep());
    }

    /// Finds the wiki for a command, and registers the one that the command was run in.
    pub async fn open(&self, Address { cwd, name }: Address) -> Result<Wiki> {
        let home = self.home.clone();
        self.with_registry(move |registry| {
            let around = Wiki::around(&cwd, &home);
            if let Some(wiki) = &around {
                registry.ensure_registered(wiki)?;
            }
            let missing = "no .almanac/ found in this directory or any parent. Run `stillroom almanac init` to start a wiki.";
            match name {
                Some(name) => registry.wiki(&name),
                None => around.with_context(|| Fault::Precondition(missing.into())),
            }
        })
        .await
    }

    /// The wiki that holds a path, if any. This registers nothing.
    pub async fn around(&self, path: &Path) -> Result<Option<Wiki>> {
        let (path, home) = (path.to_owned(), self.home.clone());
        Ok(spawn_blocking(move || Wiki::around(&path, &home)).await?)
    }

    /// What a wiki's files say at this moment.
    pub async fn catalog(&self, wiki: &Wiki) -> Result<Arc<Catalog>> {
        self.caches.of(wiki).scan().await
    }

    /// When the pages of a catalog were last changed.
    pub async fn dates(&self, catalog: &Catalog) -> Arc<Dates> {
        self.caches.of(&catalog.wiki).dates(catalog).await
    }

    /// The registered wikis that can be reached, the one around `cwd` among them.
    pub async fn list(&self, cwd: &Path) -> Result<Vec<registry::Registration>> {
        let around = self.around(cwd).await?;
        self.with_registry(move |registry| {
            around.iter().try_for_each(|wiki| registry.ensure_registered(wiki))?;
            registry.reachable()
        })
        .await
    }

    /// Takes a wiki off the registry, and leaves its files alone.
    pub async fn unregister(&self, name: String) -> Result<Option<registry::Registration>> {
        self.with_registry(move |registry| registry.remove(&name)).await
    }

    async fn with_registry<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Registry) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let registry = Arc::clone(&self.registry);
        spawn_blocking(move || work(&registry)).await?
    }

    /// Runs an edit off the async threads, on a catalog that no other edit of ours outdates.
    async fn edit<T: Send + 'static>(
        &self,
        wiki: &Wiki,
        work: impl FnOnce(&Catalog) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let guard = Arc::clone(&self.editing).lock_owned().await;
        let catalog = self.catalog(wiki).await?;
        spawn_blocking(move || {
            let _guard = guard;
            work(&catalog)
        })
        .await?
    }
}
