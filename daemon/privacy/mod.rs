//! What must stay out: the places that the config excludes, and the history that was forgotten.
//!
//! Whatever takes something from a log or the vault checks it against the [`Blocklist`] first.

pub mod exclusions;
mod leases;
mod modes;
mod provenance;
mod rule;
mod rule_set;
mod unsaved;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use chrono::Utc;
use itertools::Itertools;
use stillroom::time::Time;

use self::rule_set::RuleSet;
pub use self::{
    leases::{Lease, Leases},
    modes::close_default_folders,
    provenance::Provenance,
    rule::{Rule, RuleScope},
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
        privacy::{self as sql, forgotten, lookup::Lookup},
    },
};

#[derive(Clone, Debug)]
pub struct Blocklist(Vec<Arc<RuleSet>>);

impl Blocklist {
    pub fn new(rules: Vec<Rule>) -> Self {
        Self(vec![Arc::new(RuleSet::new(rules))])
    }

    /// Takes rules as they are stored.
    pub fn parse(rules: &[String]) -> Result<Self> {
        Ok(Self(vec![Arc::new(RuleSet::parse(rules)?)]))
    }

    /// What `forget` has ruled out.
    pub async fn forgotten(store: &Store) -> Result<Self> {
        Ok(Self(vec![forgotten::rules(store, RuleSet::parse).await?]))
    }

    fn and(self, other: Self) -> Self {
        Self([self.0, other.0].concat())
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
        let folders = folders.unique().map(|path| RuleScope::Folder { path });
        let remotes = privacy.exclude_repositories.iter();
        let remotes = remotes.flat_map(|it| [redact(it).to_lowercase(), it.clone()]);
        let remotes = remotes.dedup().map(|prefix| RuleScope::Remote { prefix });
        let mut places = folders.chain(remotes).collect_vec();
        let is_inside = |root: &Path| {
            privacy.exclude_folders.iter().any(|it| root.starts_with(resolve_links(it)))
        };
        places
            .extend(exclusions::folders_over_time(store, |it| is_inside(it.root.as_ref())).await?);
        let matches = sql::exclusions::matches(store, &privacy.exclude_repositories).await?;
        let roots = matches
            .into_iter()
            .map(|(_, root)| RuleScope::Repository { root: root.into(), remote: None });
        let rules = places.into_iter().chain(roots).map(|place| Rule::Excluded { place });
        let places = Self::new(rules.collect());
        let sessions = sql::exclusions::session_folders(store).await?.into_iter();
        let sessions = sessions.filter(|(_, folder)| places.blocks_path(folder));
        let sessions = Self::new(sessions.map(|(session, _)| Rule::Session { session }).collect());
        Ok(places.and(sessions))
    }

    /// Both what is forgotten and what is excluded.
    pub async fn load(store: &Store, privacy: &Privacy) -> Result<Self> {
        Ok(Self::forgotten(store).await?.and(Self::excluded(store, privacy).await?))
    }

    /// For new turns in these folders. Where a repository cannot be read, they wait.
    pub async fn for_new_turns(store: &Store, privacy: &Privacy, folders: &[&str]) -> Result<Self> {
        let mut waiting = Vec::new();
        for folder in exclusions::check(store, privacy, folders).await? {
            sql::exclusions::add_unreadable(store, folder).await?;
            waiting.push(Rule::Excluded { place: RuleScope::Exactly { path: folder.into() } });
        }
        Ok(Self::load(store, privacy).await?.and(Self::new(waiting)))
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
        let rules: Vec<_> = self.rules().map(serde_json::to_string).try_collect()?;
        forgotten::add(store, &rules).await
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.0.iter().flat_map(|rules| rules.all())
    }

    /// What finds all that it blocks. Nothing if that could be anywhere.
    pub fn lookup(&self) -> Option<Lookup> {
        rule_set::lookup(self.rules())
    }

    pub fn shares_a_place_with(&self, other: &Self) -> bool {
        let theirs = other.rules().filter_map(Rule::place).collect_vec();
        self.rules().filter_map(Rule::place).any(|place| theirs.contains(&place))
    }

    pub fn is_empty(&self) -> bool {
        self.rules().next().is_none()
    }

    pub fn blocks(&self, provenance: &Provenance) -> bool {
        self.0.iter().any(|rules| rules.covers(provenance))
    }

    /// Whether a path lies in an excluded place. Asking about the latest possible time leaves out
    /// the rules of `forget`, which all have an end.
    fn blocks_path(&self, path: &str) -> bool {
        self.blocks(&Provenance::in_folder("", Time::MAX_UTC, Some(path), &HashMap::new()))
    }

    pub fn has_a_turn_of(&self, session: &str) -> bool {
        self.0.iter().any(|rules| rules.names_session(session))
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
