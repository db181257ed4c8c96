//! What must stay out: the places that the config excludes, and the history that was forgotten.
//!
//! Whatever takes something from a log or the vault checks it against the [`Blocklist`] first.

pub mod exclusions;
mod leases;
mod modes;
mod provenance;
mod rule;
mod unsaved;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use chrono::Utc;
use itertools::Itertools;
use stillroom::time::Time;

pub use self::{
    leases::{Lease, Leases},
    modes::close_default_folders,
    provenance::Provenance,
    rule::{Place, Rule},
    unsaved::UnsavedStates,
};
use crate::{
    config::Privacy,
    fs::paths::resolve_links,
    logs::{Event, Kind},
    origin::origins,
    redact::redact,
    store::{
        Store,
        history::identities::Origin,
        knowledge::injections::{self, Change, Delivery},
        privacy::{self as sql, forgotten},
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
    pub async fn excluded(store: &Store, privacy: &Privacy) -> Result<Self> {
        if !privacy.excludes_anything() {
            return Ok(Self(Vec::new()));
        }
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
        let mut places = folders.chain(remotes).collect_vec();
        let is_inside = |root: &Path| {
            privacy.exclude_folders.iter().any(|it| root.starts_with(resolve_links(it)))
        };
        places
            .extend(exclusions::folders_over_time(store, |it| is_inside(it.root.as_ref())).await?);
        let matches = sql::exclusions::matches(store, &privacy.exclude_repositories).await?;
        let roots = matches
            .into_iter()
            .map(|(_, root)| Place::Repository { root: root.into(), remote: None });
        let rules = places.into_iter().chain(roots).map(|place| Rule::Excluded { place });
        let mut blocklist = Self(rules.collect());
        for (session, folder) in sql::exclusions::session_folders(store).await? {
            if blocklist.blocks_path(&folder) {
                blocklist.0.push(Rule::Session { session });
            }
        }
        Ok(blocklist)
    }

    /// Both what is forgotten and what is excluded.
    pub async fn load(store: &Store, privacy: &Privacy) -> Result<Self> {
        let (forgotten, excluded) =
            (Self::forgotten(store).await?, Self::excluded(store, privacy).await?);
        Ok(Self([forgotten.0, excluded.0].concat()))
    }

    /// For new turns in these folders. Where a repository cannot be read, they wait.
    pub async fn for_new_turns(store: &Store, privacy: &Privacy, folders: &[&str]) -> Result<Self> {
        let unreadable = exclusions::check(store, privacy, folders).await?;
        let mut blocklist = Self::load(store, privacy).await?;
        for folder in unreadable {
            sql::exclusions::add_unreadable(store, folder).await?;
            blocklist.0.push(Rule::Excluded { place: Place::Exactly { path: folder.into() } });
        }
        Ok(blocklist)
    }

    /// For what was stored earlier in these folders. Their repositories come with it.
    pub async fn for_folders(
        store: &Store,
        privacy: &Privacy,
        folders: Vec<&str>,
    ) -> Result<(Self, HashMap<String, Origin>)> {
        exclusions::check(store, privacy, &folders).await?;
        let blocklist = Self::load(store, privacy).await?;
        let folders = if blocklist.is_empty() { Vec::new() } else { folders };
        Ok((blocklist, origins(store, folders).await?))
    }

    /// Whether the config excludes whatever happens in a folder now.
    pub async fn excludes(store: &Store, privacy: &Privacy, folder: &Path) -> Result<bool> {
        let folder = folder.to_string_lossy();
        let (blocklist, origins) = Self::for_folders(store, privacy, vec![&folder]).await?;
        Ok(blocklist.blocks(&Provenance::in_folder("", Utc::now(), Some(&folder), &origins)))
    }

    /// Those of these folders that the config excludes, by their path or as a repository's top.
    pub async fn excluded_among(
        store: &Store,
        privacy: &Privacy,
        mut folders: Vec<PathBuf>,
    ) -> Result<Vec<PathBuf>> {
        let tops = folders.iter().filter(|folder| folder.join(".git").exists());
        let (blocklist, origins) =
            Self::for_folders(store, privacy, tops.filter_map(|it| it.to_str()).collect()).await?;
        folders.retain(|it| {
            blocklist.blocks(&Provenance::in_folder("", Time::MAX_UTC, it.to_str(), &origins))
        });
        Ok(folders)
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

    /// Whether a path lies in an excluded place. Asking about the latest possible time leaves out
    /// the rules of `forget`, which all have an end.
    fn blocks_path(&self, path: &str) -> bool {
        self.blocks(&Provenance::in_folder("", Time::MAX_UTC, Some(path), &HashMap::new()))
    }

    pub fn has_a_turn_of(&self, session: &str) -> bool {
        self.0.iter().any(|rule| rule.session() == Some(session))
    }

    /// Empties the events of an admitted turn that may repeat what is blocked, and says whether
    /// there were any: lines added to an excluded file, and the title of a session that lost a turn.
    pub fn blank_events(&self, session: &str, events: &mut [Event]) -> bool {
        let blocked = events.iter_mut().filter(|event| match event.kind {
            _ if event.text.is_empty() => false,
            Kind::Edit => self.blocks_path(&event.subject),
            Kind::Title => self.has_a_turn_of(session),
            _ => false,
        });
        blocked.map(|event| event.text.clear()).count() > 0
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
