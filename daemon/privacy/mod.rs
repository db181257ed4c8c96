//! What must stay out: the places that the config excludes, and the history that was forgotten.
//!
//! Whatever takes something from a log or the vault holds it against the [`Blocklist`] first.

mod leases;
mod modes;
mod rule;
mod trace;
mod unsaved;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::Utc;
use itertools::Itertools;

pub use self::{
    leases::{Lease, Leases},
    modes::close_default_folders,
    rule::{Place, Rule},
    trace::Provenance,
    unsaved::UnsavedStates,
};
use crate::{
    config::Privacy,
    fs::paths::resolve_links,
    origin::origins,
    redact::redact,
    store::{
        Store,
        knowledge::injections::{self, Change, Delivery},
        privacy::forgotten,
    },
};

#[derive(Clone, Debug)]
pub struct Blocklist(Vec<Rule>);

impl Blocklist {
    pub fn new(rules: Vec<Rule>) -> Self {
        Self(rules)
    }

    /// What `forget` has ruled out.
    pub async fn forgotten(store: &Store) -> Result<Self> {
        let rules = forgotten::rules(store).await?;
        let rules = rules.iter().map(|rule| serde_json::from_str(rule)).try_collect();
        Ok(Self(rules.context("cannot read the list of what was forgotten")?))
    }

    /// What the config excludes.
    pub fn excluded(privacy: &Privacy) -> Self {
        // A log may name a folder by a link to it, or the config may.
        let spellings =
            privacy.exclude_folders.iter().flat_map(|it| [it.clone(), resolve_links(it)]);
        // A pattern may match the very name that is excluded, and turns come here redacted.
        let redacted = |path: &Path| PathBuf::from(redact(&path.to_string_lossy()).into_owned());
        let folders = spellings.flat_map(|it| [redacted(&it), it]);
        let folders = folders.unique().map(|path| Place::Folder { path });
        let remotes = privacy.exclude_repositories.iter();
        let remotes = remotes.flat_map(|it| [redact(it).to_lowercase(), it.clone()]);
        let remotes = remotes.dedup().map(|prefix| Place::Remote { prefix });
        Self(folders.chain(remotes).map(|place| Rule::Excluded { place }).collect())
    }

    /// Both what is forgotten and what is excluded.
    pub async fn load(store: &Store, privacy: &Privacy) -> Result<Self> {
        Ok(Self::forgotten(store).await?.and_excluded(privacy))
    }

    /// Also blocks what the config excludes.
    pub fn and_excluded(mut self, privacy: &Privacy) -> Self {
        self.0.extend(Self::excluded(privacy).0);
        self
    }

    /// Adds these rules to what is forgotten, for good.
    pub async fn record(&self, store: &Store) -> Result<()> {
        let rules: Vec<_> = self.0.iter().map(serde_json::to_string).try_collect()?;
        forgotten::add(store, &rules).await
    }

    pub fn rules(&self) -> &[Rule] {
        &self.0
    }

    pub fn shares_a_place_with(&self, other: &Self) -> bool {
        let theirs = other.0.iter().filter_map(Rule::place).collect_vec();
        self.0.iter().filter_map(Rule::place).any(|place| theirs.contains(&place))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn blocks(&self, provenance: &Provenance) -> bool {
        self.0.iter().any(|rule| rule.covers(provenance))
    }

    /// Whether it blocks whatever happens in a folder now.
    pub async fn blocks_folder(&self, store: &Store, folder: &Path) -> sqlx::Result<bool> {
        if self.is_empty() {
            return Ok(false);
        }
        let folder = folder.to_string_lossy().into_owned();
        let origins = origins(store, vec![folder.as_str()]).await?;
        Ok(self.blocks(&Provenance::in_folder("", Utc::now(), Some(&folder), &origins)))
    }

    /// Drops the records of injections that it blocks. They name folders, files and words of prompts.
    pub async fn drop_blocked(&self, store: &Store, changes: &mut Vec<Change>) -> sqlx::Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let folders = changes
            .iter()
            .filter_map(Change::delivery)
            .map(|it| it.cwd.as_str())
            .unique()
            .collect_vec();
        let origins = origins(store, folders).await?;
        let blocks = |Delivery { thread, cwd, at, .. }: &Delivery| {
            self.blocks(&Provenance::in_folder(&thread.session, *at, Some(cwd), &origins))
        };
        changes.retain(|change| !change.delivery().is_some_and(blocks));
        Ok(())
    }

    /// The sessions that have a record which this blocks, whether or not they have a turn.
    pub async fn blocked_recipients(&self, store: &Store) -> sqlx::Result<Vec<String>> {
        let recipients = injections::recipients(store).await?;
        let folders = recipients.iter().map(|it| it.cwd.as_str()).unique().collect_vec();
        let origins = origins(store, folders).await?;
        let blocked = recipients.iter().filter(|it| {
            self.blocks(&Provenance::in_folder(&it.session, it.at, Some(&it.cwd), &origins))
        });
        Ok(blocked.map(|it| it.session.clone()).collect())
    }
}
